"""Scores how well a task fits each gene, route or skill, and says which of them pass.

docs/benchmarks.md measures the constants.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphmem.model.nodes import Kind
from graphmem.routing.gene_index import Comparison, GeneIndex
from graphmem.routing.learned import UNTUNED, ExampleIndex, Tuning
from graphmem.routing.tables import ColumnGroups, Table, closeness, stack
from graphmem.skills.model import SKILL

THRESHOLD = 0.54
MAX_GENES = 3
_RUNNER_UP_SHARE = 0.8  # of the best score: a wrong strategy is worse than none
_PHRASING_WEIGHT = 0.08

# With a model. What a gene's signals mean together says more than any one of them.
_CENTROID_WEIGHT = 0.7
_WORDS_WEIGHT = 0.16
_BEST_SIGNAL_WEIGHT = 0.1
_FOREIGN_BOOST = 0.3  # in another language, meaning has to stand in for words too
_MAX_WORDS_SCORE = 2

# Without a model.
_WORDS_WEIGHT_NO_MODEL = 0.47
_BEST_SIGNAL_WEIGHT_NO_MODEL = 0.5
_EXAMPLES_WEIGHT_NO_MODEL = 0.8

# A gene with many like texts expects its tasks nearer to their mean, so a penalty is taken off its fit.
_BASE_PENALTY = 0.012
_TIGHTNESS_PENALTY = 0.3
_TEXT_COUNT_PENALTY = 0.065
# Examples cost more than written signals do, since any two requests are somewhat alike.
_EXAMPLE_TIGHTNESS_PENALTY = 0.4
_EXAMPLE_COUNT_PENALTY = 0.14
_MAX_LOSS_BY_EXAMPLES = 0.1

# Among many like genes, one fits any task somewhat. The crowd is the genes just behind the leaders.
_LEADERS = 4
_CROWD_SIZE = 8
_CROWD_PENALTY = 0.47

_SKILL_BOOST = 1.23  # a skill has a description where a gene has examples of tasks, so a true fit scores lower
_EASING = 0.25  # in a task of several parts, the runners-up and the crowd may serve other parts than the best does


class Fits(NamedTuple):
    """Says how well each gene fits, taken by itself."""

    near: Table  # by meaning and words: as it was written or with its examples, whichever is nearer
    net: Table  # with its examples, and less its penalty
    lift: Table  # the part of `net` that its examples gave
    quoted: Table  # by a signal that the task holds word for word
    quoted_alone: Table  # the same, if no other gene shared the signal
    raised: Table  # what tuning has added to its threshold


class Scores(NamedTuple):
    """Says how well each gene fits, compared with the others."""

    strength: Table  # the score that `route` gives
    written: Table  # by meaning and words, without its examples
    asked_for: NDArray[np.bool_]  # a signal that the task quotes passes the threshold by itself


class Scorer:
    """Scores the genes of an index, or `only` the one at that place, with what tuning has taught them."""

    def __init__(self, index: GeneIndex, tunings: Mapping[str, Tuning], only: int | None = None) -> None:
        self.index, self.tunings = index, tunings
        self._genes = slice(None) if only is None else slice(only, only + 1)
        self._edges = slice(None) if only is None else index.groups.of(only)
        self._groups, self._embedded = ColumnGroups(index.groups.sizes[self._genes]), index.embedded[self._genes]
        taught = [tunings.get(node.id, UNTUNED) for node in index.nodes[self._genes]]
        self._raised = np.array([tuning.raised for tuning in taught], np.float32)

        edges = zip(index.edges[self._edges], (taught[owner].weights for owner in self._groups.owners), strict=True)
        weights = [edge.link.weight * (factors.get(edge.key, 1) if factors else 1) for edge, factors in edges]
        self._weights = np.array(weights, np.float32)
        self._shared_weights = self._weights * index.shares[self._edges]

        centroids, by_gene = index.centroids[self._genes], [tuning.examples for tuning in taught]
        self._length = np.linalg.norm(centroids, axis=1)
        self._text_count = (self._groups.sizes + 1).astype(np.float32)
        vectors = stack([example.task.vector for own in by_gene for example in own], index.embedder)
        self._examples = ExampleIndex(by_gene, vectors, centroids) if any(by_gene) else None

    def fit(self, compared: Comparison) -> Fits:
        """Work out how well each task fits each gene: by meaning if the gene has its vectors, and else by words."""
        lit, quoted = compared.lit[:, self._edges], compared.quoted[:, self._edges]
        best = self._max_by_gene(lit * self._shared_weights)
        words = np.minimum(compared.words[:, self._genes], _MAX_WORDS_SCORE)
        near, net, lift = self._by_meaning(compared, best, words)
        if not self._embedded.all():
            near, net, lift = np.where(self._embedded, (near, net, lift), self._by_words(compared, best, words))
        return Fits(
            near,
            net + _PHRASING_WEIGHT * compared.phrasing[:, self._genes],
            lift,
            quoted=self._max_by_gene(quoted * self._shared_weights),
            quoted_alone=self._max_by_gene(quoted * self._weights),
            raised=np.zeros_like(near) + self._raised,
        )

    def strongest_edge(self, compared: Comparison, place: int) -> int | None:
        """Return the column of the signal that did most for this gene in the first task."""
        own = self.index.groups.of(place)
        weights = self._shared_weights[own]
        quoted, lit = ((table[0, own] * weights).tolist() for table in (compared.quoted, compared.lit))
        strongest = max(zip(quoted, lit, range(own.start, own.stop), strict=True), default=(0, 0, 0))
        return strongest[2] if any(strongest[:2]) else None

    def _max_by_gene(self, by_edge: Table) -> Table:
        return self._groups.reduce(np.maximum, by_edge)

    def _by_meaning(self, compared: Comparison, best: Table, words: Table) -> tuple[Table, Table, Table]:
        """Return `near`, `net` and `lift` for genes that have vectors. `best` is the fit of each one's best signal."""
        along, foreign = compared.along[:, self._genes], compared.foreign[:, self._genes]
        length, count = self._length, self._text_count
        worded = _WORDS_WEIGHT * words**0.75
        near = self._meaning(along, length, best, foreign) + worded
        penalty = _BASE_PENALTY + _TIGHTNESS_PENALTY * (length / count - 1) + _TEXT_COUNT_PENALTY * np.log(count / 2)
        if not self._examples:
            return near, near - penalty, np.zeros_like(near)

        more = self._examples.by_meaning(compared.tasks, compared.vectors)
        best = np.maximum(best, closeness(more.nearest, self.index.embedder))
        nearer = self._meaning(along + more.along, more.length, best, np.minimum(foreign, more.foreign)) + worded
        total = count + more.number
        tighter = more.length / total - length / count
        extra_penalty = _EXAMPLE_TIGHTNESS_PENALTY * tighter + _EXAMPLE_COUNT_PENALTY * np.log(total / count)
        # Examples on one subject must not undo what several written signals cover.
        least_lift = -_MAX_LOSS_BY_EXAMPLES / np.maximum(count - 1, 1) ** 2
        lift = np.maximum(nearer - near - extra_penalty, least_lift) * (more.number > 0)
        return np.maximum(near, nearer), near - penalty + lift, lift

    def _meaning(self, along: Table, length: Table, best: Table, foreign: Table) -> Table:
        """Combine the task's closeness to a gene's centroid with its closeness to the gene's best signal."""
        centroid = closeness(along / length.clip(min=1e-6), self.index.embedder)
        return np.asarray((_CENTROID_WEIGHT * centroid + _BEST_SIGNAL_WEIGHT * best) * (1 + _FOREIGN_BOOST * foreign))

    def _by_words(self, compared: Comparison, best: Table, words: Table) -> tuple[Table, Table, Table]:
        """Return `near`, `net` and `lift` for genes that have no vectors."""
        shared = self._examples.by_words(compared.tasks) if self._examples else np.zeros_like(best)
        lift = _EXAMPLES_WEIGHT_NO_MODEL * shared
        near = _WORDS_WEIGHT_NO_MODEL * words + _BEST_SIGNAL_WEIGHT_NO_MODEL * best + lift
        return near, near, lift


def score(fits: Fits, kind: Kind, bonus: Table | float = 0, parts: int = 1) -> Scores:
    """Turn fits into scores. A gene scores the better of its fit above the crowd and its best quoted signal."""
    boost = _SKILL_BOOST if kind == SKILL else 1
    net = (fits.net - _CROWD_PENALTY / parts**_EASING * crowd(fits.net)) * boost + bonus
    strength = np.maximum(net, fits.quoted) + 0.1 * np.maximum(np.minimum(net, fits.quoted), 0)
    asked_for = fits.quoted_alone - fits.raised >= THRESHOLD
    return Scores(np.asarray(strength - fits.raised), net - fits.lift * boost, asked_for)


def crowd(net: Table) -> Table:
    """Return the mean fit of the genes just behind the leaders."""
    behind = np.sort(net, axis=1)[:, -_LEADERS - _CROWD_SIZE : -_LEADERS]
    return np.asarray(np.maximum(behind.sum(axis=1, keepdims=True) / _CROWD_SIZE, 0))


def contending(scores: Scores, threshold: float, parts: int = 1) -> NDArray[np.bool_]:
    """Mark the genes that pass the threshold and are close behind the best, or were asked for word for word."""
    strength = scores.strength
    close = strength >= _RUNNER_UP_SHARE / parts**_EASING * strength.max(axis=1, keepdims=True, initial=0)
    return np.asarray((strength > 0) & (strength >= threshold) & (close | scores.asked_for))


def best_first(strength: Table, contends: NDArray[np.bool_]) -> list[int]:
    """Return the places of one task's contenders, the strongest first."""
    return sorted(np.flatnonzero(contends).tolist(), key=lambda place: -strength[place])
