"""The genes, routes or skills in force, laid out as arrays so that a task is compared with all of them at once."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from graphmem.model.links import Link
from graphmem.model.nodes import Kind, Node, digest
from graphmem.routing.task import Postings, Runs, Table, Task, of_unit_length, script_of
from graphmem.search.bm25 import Bm25, idf, mean_length
from graphmem.search.embedding import Embedder
from graphmem.search.embedding.calibration import Vectors, unit
from graphmem.store.port import Entry, Vector
from graphmem.text.mentions import rarity, spoken
from graphmem.text.words import query_terms, terms

_SHARPNESS = 8  # of the softmax, on the scale of closeness
_PULL, _MOST_PULL = 0.14, 1.5  # of one text, and of all of one gene's
_AT_ONCE = 2048


def centroids(wholes: Vectors, signals: Vectors, runs: Runs, scale: float) -> Vectors:
    """Move the genes' means by one step of a softmax classifier. More steps gain nothing.

    Each centroid is as long as the sum of the gene's texts, so that an example can be added to it as one more text.
    """
    own, lengths = _own_texts(wholes, runs.reduce(np.add, signals.T).T)
    texts, owners = np.vstack([own, signals]), np.concatenate([np.arange(len(wholes)), runs.owners])
    pulls = np.minimum(_PULL, _MOST_PULL / (runs.sizes[owners, None] + 1)).astype(np.float32)
    moved = wholes.copy()
    for start in range(0, len(texts), _AT_ONCE):
        some = slice(start, start + _AT_ONCE)
        moved -= _mistakes(_SHARPNESS * scale * texts[some] @ wholes.T, owners[some]).T @ (pulls[some] * texts[some])
    return unit(moved) * lengths


def _own_texts(wholes: Vectors, sums: Vectors) -> tuple[Vectors, Vectors]:
    """Recover the vector of a gene's name and strategy, which is not stored, from its own and its signals' vectors."""
    along = (wholes * sums).sum(axis=1, keepdims=True)
    aside = (sums**2).sum(axis=1, keepdims=True) - along**2
    lengths = along + np.sqrt(np.maximum(1 - aside, 0))
    return wholes * lengths - sums, lengths


def _mistakes(logits: Vectors, owners: NDArray[np.int_]) -> Vectors:
    chances: Vectors = np.exp(logits - logits.max(axis=1, keepdims=True))
    chances /= chances.sum(axis=1, keepdims=True)
    chances[np.arange(len(owners)), owners] -= 1
    return chances


_QUOTED = 0.8
_LIT, _MOST_LIT = 0.5, 8  # the least closeness at which a signal lights by itself, and how many may
_BM25 = Bm25(k1=0.7, b=0.5)  # in so short a text, a word's second use says little
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


@dataclass(frozen=True)
class SignalEdge:
    """Joins a signal to one gene that it triggers."""

    signal: Entry
    link: Link

    @cached_property
    def key(self) -> str:
        return signal_key(self.signal.node)

    def held_by(self, task: Task) -> float:
        """Return the share of the signal's words that the task holds."""
        return sum(share for term, share in _word_shares(self.signal).items() if term in task.asking)


class SignalIndex:
    """Compares tasks with signals, one by one. Each table has a column for each signal."""

    def __init__(self, signals: Sequence[Entry], embedder: Embedder | None) -> None:
        self._entries, self._embedder = signals, embedder
        self.ids = {signal.node.id for signal in signals}
        self.vectors = stack([signal.vector for signal in signals], embedder)
        self.embedded = np.asarray(self.vectors.any(axis=1))
        self._quotations: dict[int, tuple[str, float]] = {}
        self._by_longest_term = defaultdict(list)
        for column, signal in enumerate(signals):
            self._by_longest_term[max(signal.terms, key=len, default="")].append(column)

    def lit_by(self, task: Task) -> list[str]:
        """Return the ids of the signals that the task quotes, and of the few nearest to it."""
        near = self.nearness([task], self.embedded)[0]
        nearest = [column for column in np.argsort(-near)[:_MOST_LIT].tolist() if near[column] >= _LIT]
        return [self._entries[column].node.id for column in {*nearest, *np.flatnonzero(self.quoted([task])).tolist()}]

    def nearness(self, tasks: Sequence[Task], by_meaning: NDArray[np.bool_]) -> Table:
        """Measure how near each task is to each signal: by meaning in the given columns, and by words in the rest."""
        vectors = stack([task.vector for task in tasks], self._embedder)
        near = np.maximum(closeness(vectors @ self.vectors.T, self._embedder), 0)
        if by_meaning.all():
            return near
        return np.where(by_meaning, near, self._words.match([dict.fromkeys(task.asking, 1) for task in tasks]))

    def quoted(self, tasks: Sequence[Task]) -> Table:
        """Give what each signal is worth alone where a task holds it word for word, and 0 elsewhere."""
        table = np.zeros((len(tasks), len(self._entries)), np.float32)
        for row, task in zip(table, tasks, strict=True):
            for column in (each for term in task.terms for each in self._by_longest_term.get(term, ())):
                said, worth = self._quotation(column)
                row[column] = worth if said in task.spoken else 0
        return table

    def _quotation(self, column: int) -> tuple[str, float]:
        if column not in self._quotations:
            name = self._entries[column].node.name
            self._quotations[column] = spoken(name), _QUOTED * (0.7 + 0.3 * rarity(name))
        return self._quotations[column]

    @cached_property
    def _words(self) -> Postings:
        return Postings(list(map(_word_shares, self._entries)))


@dataclass(frozen=True)
class Reading:
    """Says how tasks compare with an index, before tuning. Columns are edges in `lit` and `quoted`, and else genes."""

    tasks: Sequence[Task]
    vectors: Table
    along: Table  # the dot product with its centroid
    words: Table
    foreign: Table  # how far the task is in a language that none of its signals is
    lit: Table
    quoted: Table


class GeneIndex:
    """Compares tasks with the genes in force, or the routes, or the skills.

    `edges` are by the id of their gene. A gene whose vectors are not all there yet is compared by words alone.
    """

    def __init__(
        self, kind: Kind, entries: Sequence[Entry], edges: Mapping[str, Sequence[SignalEdge]], embedder: Embedder | None
    ) -> None:
        self.kind, self.embedder, self.nodes = kind, embedder, [entry.node for entry in entries]
        self.places = {node.id: place for place, node in enumerate(self.nodes)}
        self.edges = [edge for node in self.nodes for edge in edges.get(node.id, ())]
        self.runs = Runs(len(edges.get(node.id, ())) for node in self.nodes)

        sharers = Counter(edge.link.source for edge in self.edges)
        self.shares = np.array([sharers[edge.link.source] ** -0.25 for edge in self.edges], np.float32)
        self._words = Postings(_bm25([[*entry.terms, *_name_terms(entry.node.name)] for entry in entries]))
        scripts = np.array([[script_of(edge.signal.terms) for edge in self.edges]], np.float32)
        self._scripts = self.runs.reduce(np.minimum, scripts), self.runs.reduce(np.maximum, scripts, 1)

        wholes = stack([entry.vector for entry in entries], embedder)
        self._signals = SignalIndex([edge.signal for edge in self.edges], embedder)
        self.embedded = np.asarray(wholes.any(axis=1))
        self.embedded[self.runs.owners[~self._signals.embedded]] = False
        self.centroids = wholes
        if embedder and self.embedded.any():
            scale = embedder.closeness(1) - embedder.closeness(0)
            self.centroids = centroids(wholes, self._signals.vectors, self.runs, scale)

    def read(self, tasks: Sequence[Task]) -> Reading:
        vectors = stack([task.vector for task in tasks], self.embedder)
        scripts = np.array([[task.script] for task in tasks])
        least, most = self._scripts
        return Reading(
            tasks,
            vectors,
            along=vectors @ self.centroids.T,
            words=self._words.match([self._weighed(task) for task in tasks]),
            foreign=np.maximum(np.maximum(least - scripts, scripts - most), 0, dtype=np.float32),
            lit=self._signals.nearness(tasks, self.embedded[self.runs.owners]),
            quoted=self._signals.quoted(tasks),
        )

    def _weighed(self, task: Task) -> dict[str, float]:
        """Weigh a task's terms by rarity. They have unit length, since a long task may hold a clear request."""
        holders, genes = self._words.holders, len(self.nodes)
        return of_unit_length({term: says * idf(holders(term), genes) for term, says in task.asking.items()})


def closeness(cosines: Table, embedder: Embedder | None) -> Table:
    """Put cosines on the scale that all models share."""
    zero, one = (embedder.closeness(0), embedder.closeness(1)) if embedder else (0, 1)
    return np.asarray(cosines * (one - zero) + zero, np.float32)


def stack(vectors: Sequence[Vector | None], embedder: Embedder | None) -> Table:
    """Make a table of vectors, with zeros for those that are missing."""
    table = np.zeros((len(vectors), embedder.dimensions if embedder else 0), np.float32)
    for row, vector in zip(table, vectors, strict=True):
        if vector is not None and len(vector) == len(row):
            row[:] = vector
    return table


def _word_shares(signal: Entry) -> dict[str, float]:
    asked = query_terms(signal.node.name)
    return {term: 1 / len(asked) for term in asked}


def signal_key(signal: Node) -> str:
    """Return the key by which a tuning edit names a signal without holding its words."""
    return digest(signal.key)


def _name_terms(name: str) -> list[str]:
    """Split out the words inside a name such as `FreeDiskSpace`."""
    return terms(apart) if (apart := _HUMP.sub(" ", name)) != name else []


def _bm25(texts: Sequence[Sequence[str]]) -> list[dict[str, float]]:
    usual = mean_length(texts)
    return [{term: _BM25.term_score(n, len(text), usual) for term, n in Counter(text).items()} for text in texts]
