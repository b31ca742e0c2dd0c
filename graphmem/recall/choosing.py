"""Choose which of the genes that fit a task are given, by their scores and the edges among them."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from graphmem.graph.links import LinkType, Subgraph
from graphmem.recall.signals import Scores
from graphmem.recall.tables import Table

MOST_GENES = 3
_RUNNER_UP = 0.8  # of the best score: a wrong strategy is worse than none
_DEEPEST = 3  # steps of REQUIRES, which is as far as the store's walk goes


def contending(scores: Scores, threshold: float) -> NDArray[np.bool_]:
    """Mark the genes that pass the threshold and are close behind the best, or were asked for word for word."""
    strength = scores.strength
    close = strength >= _RUNNER_UP * strength.max(axis=1, keepdims=True, initial=0)
    return np.asarray((strength > 0) & (strength >= threshold) & (close | scores.asked_for))


def best_first(strength: Table, contends: NDArray[np.bool_]) -> list[int]:
    """Return the places of one task's contenders, the strongest first."""
    return sorted(np.flatnonzero(contends).tolist(), key=lambda place: -strength[place])


class Ties:
    """Tells which genes of a walk require which, and which conflict."""

    def __init__(self, graph: Subgraph) -> None:
        self.rivals = {
            frozenset((link.source, link.target)) for link in graph.links if link.type == LinkType.CONFLICTS_WITH
        }
        self.required = defaultdict(list)
        for link in (each for each in graph.links if each.type == LinkType.REQUIRES):
            self.required[link.source].append(link.target)


class Pool:
    """Gathers genes that go together: each with those it requires, and none with one it conflicts with."""

    def __init__(self, ties: Ties) -> None:
        self._ties = ties
        self.members: dict[str, int] = {}  # each with how deep its requirements were followed
        self.dropped: dict[str, str] = {}  # each with the one that it lost to

    def choose(self, fitting: Iterable[str], limit: int) -> list[str]:
        """Admit up to `limit` of these in order, and return those that were admitted."""
        chosen: list[str] = []
        for gene in fitting:
            if len(chosen) < limit and self._admit(gene, _DEEPEST):
                chosen.append(gene)
        return chosen

    def _admit(self, gene: str, depth: int) -> bool:
        if self.members.get(gene, -1) >= depth:
            return True
        for member in self.members:
            if frozenset((gene, member)) in self._ties.rivals:
                self.dropped[gene] = member
                return False
        self.members[gene] = depth
        for required in self._ties.required.get(gene, ()) if depth else ():
            self._admit(required, depth - 1)
        return True
