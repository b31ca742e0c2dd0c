"""What a task's end says of the packets that served it. Nobody stated it, so it counts for less."""

from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

from graphmem.call import Call
from graphmem.changes.read_versions import last_loaded
from graphmem.graph.links import LinkType
from graphmem.graph.nodes import Node, now
from graphmem.recall.sent import Sent, sent_in
from graphmem.store.port import Step
from graphmem.tuning.cases import CasesSaved, save_cases
from graphmem.tuning.feedback import genes_of, logged_case

_LONGEST_TASK = timedelta(hours=12)
_MOST_PACKETS = 5


class Verdicts(NamedTuple):
    helpful: set[str]
    wrong: set[str]


def verdicts(call: Call, session_id: str | None, *, since: datetime | None = None) -> Verdicts:
    """The ids of the items that feedback judged in a session's packets."""
    packets = [each for each in sent_in(call, session_id) if not since or each.at >= since]
    return Verdicts(*({item for each in packets for item in getattr(each, said)} for said in Verdicts._fields))


def note_outcome(call: Call, session_id: str | None, outcome: str, *, private: bool = False) -> None:
    """Makes cases of the packets since the last task ended, or of a private task's never any.

    It commits, so no plan may call it.
    """
    packets = [each for each in sent_in(call, session_id) if each.genes and not each.counted]
    recent = [] if private else [each for each in packets[:_MOST_PACKETS] if each.at > now() - _LONGEST_TASK]
    if cases := [case for each in recent if (case := _case(call, each, outcome))]:
        replace(call, retry=None).commit(lambda draft: CasesSaved(cases=save_cases(draft, cases)))
    for each in packets:
        replace(each, counted=True).keep(call)


def _case(call: Call, sent: Sent, outcome: str) -> Node | None:
    """A gene whose document was loaded was wanted, however the task ended."""
    genes = genes_of(call.names(), sent)
    followed = [gene for gene in genes if _was_followed(call, sent, gene.id)]
    if not (followed or (genes and outcome in ("success", "failure"))):
        return None
    judged = followed or genes[:1]
    case = (
        logged_case(call, sent, judged, []) if followed or outcome == "success" else logged_case(call, sent, [], judged)
    )
    return case and replace(case, props={**case.props, "source": "loaded" if followed else "outcome"})


def _was_followed(call: Call, sent: Sent, gene: str) -> bool:
    reached = call.store.walk([gene], [Step([LinkType.DISPATCHES]), Step([LinkType.LOADS])], sent.scopes)
    loads = (link.target for link in reached.links if link.type == LinkType.LOADS)
    times = (last_loaded(call.store, call.caller, each) for each in loads)
    return any(time and time >= sent.at for time in times)
