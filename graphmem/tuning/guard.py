"""Few people write cases that expect nothing, so everyday small talk stands in for them."""

from collections.abc import Iterable, Sequence
from importlib.resources import files

from graphmem.graph.nodes import Node
from graphmem.recall.signals import THRESHOLD
from graphmem.tuning.bench import NO_EDIT, Attempt, Trial
from graphmem.tuning.cases import case_node

_NEARLY = THRESHOLD - 0.04  # the same thing in other words may be over the threshold


def small_talk(scopes: Iterable[str]) -> list[Node]:
    _, *lines = (files(__package__) / "small_talk.txt").read_text("utf-8").splitlines()
    return [case_node(line, [], [], scope, ()) for scope in sorted(scopes) for line in lines]


def stirs(attempt: Attempt, talk: Sequence[Trial]) -> bool:
    """Whether the edit makes its gene come, or nearly come, for a line for which it did not."""
    gene = attempt.nodes[0].props["gene"]
    for line in (each for each in talk if each.view in attempt.sheets):
        before, after = (each.sheet(line).scores.strength[line.at(gene)] for each in (NO_EDIT, attempt))
        if before < _NEARLY <= after or before < THRESHOLD <= after or line.result.met > attempt.result(line).met:
            return True
    return False
