"""Score how well a task fits each gene, route or skill, and choose which of them come."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphmem.model.links import LinkType, Subgraph
from graphmem.model.nodes import Kind
from graphmem.routing.gene_index import GeneIndex, Reading, closeness, stack
from graphmem.routing.learned import UNTUNED, Examples, Tuning
from graphmem.routing.task import Runs, Table
from graphmem.skills.model import SKILL

THRESHOLD = 0.54

# What a gene's signals mean together says more than any one of them. docs/benchmarks.md measures these shares.
_TOGETHER, _WORDS, _BEST_SIGNAL = 0.7, 0.16, 0.1
_FOREIGN = 0.3  # in another language, meaning has to stand in for words too
_TIGHT, _MANY, _LEAST_DEMAND = 0.3, 0.065, 0.012
_AGREEING, _ASKING = 0.4, 0.14  # the same for examples, but more: any two requests are somewhat alike
_MOST_LOST = 0.1
_WORDS_ALONE, _SIGNAL_ALONE, _EXAMPLES_ALONE = 0.47, 0.5, 0.8
_MOST_WORDS = 2
_DESCRIBED = 1.23  # a skill has a description where a gene has examples of tasks, so a true fit scores lower
_LEADERS, _ALSO_RANS, _CROWDING = 4, 8, 0.47


class Fits(NamedTuple):
    """Says how well each gene fits, taken by itself."""

    near: Table  # by meaning and words: as it was written or with its examples, whichever is nearer
    meant: Table  # with its examples, and less what it demands of any task
    lift: Table  # the part of that which its examples gave
    quoted: Table  # by a signal that the task holds word for word
    alone: Table  # the same, if no other gene shared the signal
    raised: Table


class Scores(NamedTuple):
    """Says how well each gene fits, compared with the others."""

    strength: Table
    written: Table  # by meaning and words, without its examples
    asked_for: NDArray[np.bool_]  # in so many words


class Scorer:
    """Scores the genes of an index, or `only` one of them, with what tuning has taught them."""

    def __init__(self, index: GeneIndex, tunings: Mapping[str, Tuning], only: int | None = None) -> None:
        self.index, self.tunings = index, tunings
        self._genes = slice(None) if only is None else slice(only, only + 1)
        self._edges = slice(None) if only is None else index.runs.of(only)
        self._runs, self._embedded = Runs(index.runs.sizes[self._genes]), index.embedded[self._genes]
        taught = [tunings.get(node.id, UNTUNED) for node in index.nodes[self._genes]]
        self._raised = np.array([tuning.raised for tuning in taught], np.float32)

        edges = zip(index.edges[self._edges], (taught[owner].weights for owner in self._runs.owners), strict=True)
        weights = [edge.link.weight * (moved.get(edge.key, 1) if moved else 1) for edge, moved in edges]
        self._weights = np.array(weights, np.float32)
        self._worth = self._weights * index.shares[self._edges]

        centroids, by_gene = index.centroids[self._genes], [tuning.examples for tuning in taught]
        self._length, self._count = np.linalg.norm(centroids, axis=1), (self._runs.sizes + 1).astype(np.float32)
        vectors = stack([example.task.vector for own in by_gene for example in own], index.embedder)
        self._examples = Examples(by_gene, vectors, centroids) if any(by_gene) else None

    def fit(self, reading: Reading) -> Fits:
        lit, quoted = reading.lit[:, self._edges], reading.quoted[:, self._edges]
        best, words = self._most(lit * self._worth), np.minimum(reading.words[:, self._genes], _MOST_WORDS)
        near, meant, lift = self._by_meaning(reading, best, words)
        if not self._embedded.all():
            by_words = self._by_words(reading, best, words)
            near, meant, lift = np.where(self._embedded, (near, meant, lift), by_words)
        raised = np.zeros_like(near) + self._raised
        return Fits(near, meant, lift, self._most(quoted * self._worth), self._most(quoted * self._weights), raised)

    def strongest_edge(self, reading: Reading, place: int) -> int | None:
        """Return the column of the signal that did most for this gene in the first task."""
        own = self.index.runs.of(place)
        quoted, lit = ((table[0, own] * self._worth[own]).tolist() for table in (reading.quoted, reading.lit))
        strongest = max(zip(quoted, lit, range(own.start, own.stop), strict=True), default=(0, 0, 0))
        return strongest[2] if any(strongest[:2]) else None

    def _most(self, by_edge: Table) -> Table:
        return self._runs.reduce(np.maximum, by_edge)

    def _by_meaning(self, reading: Reading, best: Table, words: Table) -> tuple[Table, Table, Table]:
        along, foreign = reading.along[:, self._genes], reading.foreign[:, self._genes]
        worded = _WORDS * words**0.75
        near = self._meaning(along, self._length, best, foreign) + worded
        written = near - _demand(self._length, self._count)
        if not self._examples:
            return near, written, np.zeros_like(near)
        more = self._examples.by_meaning(reading.tasks, reading.vectors)
        best = np.maximum(best, closeness(more.nearest, self.index.embedder))
        foreign = np.minimum(foreign, more.foreign)
        nearer, count = (
            self._meaning(along + more.along, more.length, best, foreign) + worded,
            self._count + more.number,
        )
        asked = _AGREEING * (more.length / count - self._length / self._count) + _ASKING * np.log(count / self._count)
        # Examples on one subject must not undo what several written signals cover.
        lift = np.maximum(nearer - near - asked, -_MOST_LOST / np.maximum(self._count - 1, 1) ** 2) * (more.number > 0)
        return np.maximum(near, nearer), written + lift, lift

    def _meaning(self, along: Table, length: Table, best: Table, foreign: Table) -> Table:
        together = closeness(along / length.clip(min=1e-6), self.index.embedder)
        return np.asarray((_TOGETHER * together + _BEST_SIGNAL * best) * (1 + _FOREIGN * foreign))

    def _by_words(self, reading: Reading, best: Table, words: Table) -> tuple[Table, Table, Table]:
        lift = _EXAMPLES_ALONE * self._examples.by_words(reading.tasks) if self._examples else np.zeros_like(best)
        near = _WORDS_ALONE * words + _SIGNAL_ALONE * best + lift
        return near, near, lift


def score(fits: Fits, kind: Kind) -> Scores:
    factor = _DESCRIBED if kind == SKILL else 1
    meant = (fits.meant - _CROWDING * _crowd(fits.meant)) * factor
    strength = np.maximum(meant, fits.quoted) + 0.1 * np.maximum(np.minimum(meant, fits.quoted), 0)
    return Scores(np.asarray(strength - fits.raised), meant - fits.lift * factor, fits.alone - fits.raised >= THRESHOLD)


def _demand(length: Table, count: Table) -> Table:
    """Return what is taken off each gene's fit. A gene with many like texts expects its tasks nearer to their mean."""
    return np.asarray(_LEAST_DEMAND + _TIGHT * (length / count - 1) + _MANY * np.log(count / 2))


def _crowd(meant: Table) -> Table:
    """Return the mean fit of the genes just behind the leaders. Among many like genes, one fits any task somewhat."""
    also_rans = np.sort(meant, axis=1)[:, -_LEADERS - _ALSO_RANS : -_LEADERS]
    return np.asarray(np.maximum(also_rans.sum(axis=1, keepdims=True) / _ALSO_RANS, 0))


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
