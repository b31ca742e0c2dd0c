"""Declares the kinds of node and the operations of routing and tuning."""

from graphmem.core.kinds import Feature, KindSpec, Specs
from graphmem.routing import route
from graphmem.routing.model import CASE, EDIT, EXAMPLE, RUN
from graphmem.routing.tuning import cases, runs


class Routing(Feature):
    _kinds: Specs = (
        KindSpec(kind=CASE),
        KindSpec(kind=RUN),
        KindSpec(kind=EDIT),
        KindSpec(kind=EXAMPLE),
    )

    put_cases = cases.put_cases
    list_cases = cases.list_cases
    delete_case = cases.delete_case
    evaluate = cases.evaluate
    tune = runs.tune
    list_edits = runs.list_edits
    roll_back = runs.roll_back
    route = route.route
