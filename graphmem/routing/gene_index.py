"""Compares a task with all the genes, routes or skills in force at once, by meaning, by words and by quotation."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from graphmem.model.links import Link
from graphmem.model.nodes import Kind, Node, digest
from graphmem.routing.tables import ColumnGroups, InvertedIndex, Table, closeness, of_unit_length, stack
from graphmem.search.bm25 import Bm25, idf, informativeness, mean_length, terms_at_ends
from graphmem.search.embedding import Embedder
from graphmem.search.embedding.calibration import Vectors, unit
from graphmem.store.port import Entry, Vector
from graphmem.text.mentions import rarity, spoken
from graphmem.text.words import humps, query_terms, stop_words, terms

_QUOTED_SIGNAL_SCORE = 0.8  # of a rare signal that a task holds word for word
_MIN_CLOSENESS_TO_LIGHT = 0.5  # for a signal that the task does not quote
_MAX_LIT_BY_CLOSENESS = 8
_BM25 = Bm25(k1=0.7, b=0.5)  # in so short a text, a word's second use says little
_PHRASING_BM25 = Bm25(k1=1.2, b=0.75)
_ENOUGH_STOP_WORDS = 20  # in a gene's signals, for them to show how its tasks are phrased
_USUAL_PHRASING = 0.7  # of the best gene's score for it

_SOFTMAX_SHARPNESS = 8  # on the scale of closeness
_STEP_PER_TEXT = 0.14  # how far one text may move the centroids
_MAX_STEP_PER_GENE = 1.5  # the same for all the texts of one gene together
_TEXTS_PER_BATCH = 2048


@dataclass(frozen=True)
class Task:
    """Holds a task's text and vector. If the task is a tuning case, `key` is the key of that case."""

    text: str
    vector: Vector | None
    key: str = ""

    @classmethod
    def read(cls, text: str, embedder: Embedder | None, key: str = "") -> "Task":
        """Make a task of a text, which is embedded if there is a model."""
        return cls(text, embedder.embed([text])[0] if embedder else None, key)

    @cached_property
    def terms(self) -> list[str]:
        return query_terms(self.text)

    @cached_property
    def term_weights(self) -> dict[str, float]:
        """Weigh the terms at the start and the end of the text, where a long message says what it wants."""
        return {term: informativeness(term) for term in terms_at_ends(self.terms)}

    @cached_property
    def word_vector(self) -> dict[str, float]:
        """Weigh the terms for comparing two tasks when there is no model."""
        return of_unit_length({term: weight**2 for term, weight in self.term_weights.items()})

    @cached_property
    def spoken(self) -> str:
        return spoken(self.text)

    @cached_property
    def script(self) -> float:
        return _script_of(self.terms)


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
        return sum(share for term, share in _word_shares(self.signal).items() if term in task.term_weights)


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
        nearest = np.argsort(-near)[:_MAX_LIT_BY_CLOSENESS].tolist()
        close = [column for column in nearest if near[column] >= _MIN_CLOSENESS_TO_LIGHT]
        return [self._entries[column].node.id for column in {*close, *np.flatnonzero(self.quoted([task])).tolist()}]

    def nearness(self, tasks: Sequence[Task], by_meaning: NDArray[np.bool_]) -> Table:
        """Measure how near each task is to each signal: by meaning in the given columns, and by words in the rest."""
        vectors = stack([task.vector for task in tasks], self._embedder)
        near = np.maximum(closeness(vectors @ self.vectors.T, self._embedder), 0)
        if by_meaning.all():
            return near
        return np.where(by_meaning, near, self._words.match([dict.fromkeys(task.term_weights, 1) for task in tasks]))

    def quoted(self, tasks: Sequence[Task]) -> Table:
        """Give what each signal is worth alone where a task holds it word for word, and 0 elsewhere."""
        table = np.zeros((len(tasks), len(self._entries)), np.float32)
        for row, task in zip(table, tasks, strict=True):
            for column in (each for term in task.terms for each in self._by_longest_term.get(term, ())):
                wording, worth = self._quotation(column)
                row[column] = worth if wording in task.spoken else 0
        return table

    def _quotation(self, column: int) -> tuple[str, float]:
        """Return a signal's wording, and what a task scores by quoting it. A rarer signal is worth more."""
        if column not in self._quotations:
            name = self._entries[column].node.name
            self._quotations[column] = spoken(name), _QUOTED_SIGNAL_SCORE * (0.7 + 0.3 * rarity(name))
        return self._quotations[column]

    @cached_property
    def _words(self) -> InvertedIndex:
        return InvertedIndex(list(map(_word_shares, self._entries)))


@dataclass(frozen=True)
class Comparison:
    """Says how tasks compare with an index, before tuning. Columns are edges in `lit` and `quoted`, and else genes."""

    tasks: Sequence[Task]
    vectors: Table  # the tasks' own
    along: Table  # the dot product with the gene's centroid
    words: Table  # BM25
    phrasing: Table  # above 0 if the task has the same stop words as the gene's signals, and else below
    foreign: Table  # how far the task is in a language that none of the gene's signals is
    lit: Table  # how near the task is to the signal
    quoted: Table  # what the signal is worth, if the task holds it word for word


class GeneIndex:
    """Compares tasks with the genes in force, or the routes, or the skills. A gene's `place` is its column.

    `edges` are by the id of their gene. A gene whose vectors are not all there yet is compared by words alone.
    """

    def __init__(
        self, kind: Kind, entries: Sequence[Entry], edges: Mapping[str, Sequence[SignalEdge]], embedder: Embedder | None
    ) -> None:
        self.kind, self.embedder, self.nodes = kind, embedder, [entry.node for entry in entries]
        self.places = {node.id: place for place, node in enumerate(self.nodes)}
        self.edges = [edge for node in self.nodes for edge in edges.get(node.id, ())]
        self.groups = ColumnGroups(len(edges.get(node.id, ())) for node in self.nodes)

        sharers = Counter(edge.link.source for edge in self.edges)  # a signal of many genes says less of each
        self.shares = np.array([sharers[edge.link.source] ** -0.25 for edge in self.edges], np.float32)
        self._words = InvertedIndex(_term_scores([[*entry.terms, *_name_terms(entry.node.name)] for entry in entries]))
        small = [stop_words(" ".join(edge.signal.node.name for edge in edges.get(node.id, ()))) for node in self.nodes]
        self._stop_words = InvertedIndex(_term_scores(small, _PHRASING_BM25))
        self._phrased = np.array([min(len(each) / _ENOUGH_STOP_WORDS, 1) for each in small], np.float32)
        scripts = np.array([[_script_of(edge.signal.terms) for edge in self.edges]], np.float32)
        self._script_range = self.groups.reduce(np.minimum, scripts), self.groups.reduce(np.maximum, scripts, 1)

        means = stack([entry.vector for entry in entries], embedder)
        self._signals = SignalIndex([edge.signal for edge in self.edges], embedder)
        self.embedded = np.asarray(means.any(axis=1))
        self.embedded[self.groups.owners[~self._signals.embedded]] = False
        self.centroids = means
        if embedder and self.embedded.any():
            scale = embedder.closeness(1) - embedder.closeness(0)
            self.centroids = _centroids(means, self._signals.vectors, self.groups, scale)

    def compare(self, tasks: Sequence[Task]) -> Comparison:
        """Compare each task with every gene and every signal."""
        vectors = stack([task.vector for task in tasks], self.embedder)
        scripts = np.array([[task.script] for task in tasks])
        least, most = self._script_range
        return Comparison(
            tasks,
            vectors,
            along=vectors @ self.centroids.T,
            words=self._match(self._words, [task.term_weights for task in tasks]),
            phrasing=self._phrasing(tasks),
            foreign=np.maximum(np.maximum(least - scripts, scripts - most), 0, dtype=np.float32),
            lit=self._signals.nearness(tasks, self.embedded[self.groups.owners]),
            quoted=self._signals.quoted(tasks),
        )

    def _phrasing(self, tasks: Sequence[Task]) -> Table:
        """Compare stop words, which are all that tells "what is my name" from "what is your name"."""
        scores = self._match(self._stop_words, [dict.fromkeys(stop_words(task.text), 1) for task in tasks])
        return np.asarray((scores - _USUAL_PHRASING * scores.max(axis=1, keepdims=True, initial=0)) * self._phrased)

    def _match(self, index: InvertedIndex, tasks: Sequence[Mapping[str, float]]) -> Table:
        """Score terms, weighed by rarity. A task's have unit length, since a long task may hold a clear request."""
        genes = len(self.nodes)
        weighed = ({term: weight * idf(index.holders(term), genes) for term, weight in task.items()} for task in tasks)
        return index.match(list(map(of_unit_length, weighed)))


def signal_key(signal: Node) -> str:
    """Return the key by which a tuning edit names a signal without holding its words."""
    return digest(signal.key)


def _centroids(means: Vectors, signals: Vectors, groups: ColumnGroups, scale: float) -> Vectors:
    """Move the genes' mean vectors apart by one gradient step of a softmax classifier. More steps gain nothing.

    Each centroid is as long as the sum of the gene's texts, so that an example can be added to it as one more text.
    """
    own, lengths = _own_vectors(means, groups.reduce(np.add, signals.T).T)
    texts, owners = np.vstack([own, signals]), np.concatenate([np.arange(len(means)), groups.owners])
    steps = np.minimum(_STEP_PER_TEXT, _MAX_STEP_PER_GENE / (groups.sizes[owners, None] + 1)).astype(np.float32)
    moved = means.copy()
    for start in range(0, len(texts), _TEXTS_PER_BATCH):
        batch = slice(start, start + _TEXTS_PER_BATCH)
        logits = _SOFTMAX_SHARPNESS * scale * texts[batch] @ means.T
        moved -= _softmax_gradient(logits, owners[batch]).T @ (steps[batch] * texts[batch])
    return unit(moved) * lengths


def _own_vectors(means: Vectors, signal_sums: Vectors) -> tuple[Vectors, Vectors]:
    """Recover the vector of a gene's name and strategy, which is not stored, from its own and its signals' vectors.

    Also return the length of the sum of all the gene's texts.
    """
    along = (means * signal_sums).sum(axis=1, keepdims=True)
    aside = (signal_sums**2).sum(axis=1, keepdims=True) - along**2
    lengths = along + np.sqrt(np.maximum(1 - aside, 0))
    return means * lengths - signal_sums, lengths


def _softmax_gradient(logits: Vectors, owners: NDArray[np.int_]) -> Vectors:
    """Return the gradient of the cross-entropy by the logits, where each row's right class is its owner."""
    chances: Vectors = np.exp(logits - logits.max(axis=1, keepdims=True))
    chances /= chances.sum(axis=1, keepdims=True)
    chances[np.arange(len(owners)), owners] -= 1
    return chances


def _script_of(terms: Sequence[str]) -> float:
    """Return the share of the terms that are not ASCII: 0 for English, 1 for Chinese."""
    return sum(not term.isascii() for term in terms) / max(len(terms), 1)


def _word_shares(signal: Entry) -> dict[str, float]:
    """Give each word of a signal an equal share of it."""
    words = query_terms(signal.node.name)
    return {term: 1 / len(words) for term in words}


def _name_terms(name: str) -> list[str]:
    """Split out the words inside a name such as `FreeDiskSpace`."""
    return terms(apart) if (apart := humps(name)) != name else []


def _term_scores(texts: Sequence[Sequence[str]], bm25: Bm25 = _BM25) -> list[dict[str, float]]:
    """Score each term of each text as BM25 does, before the term is weighed by its rarity."""
    usual = mean_length(texts)
    return [{term: bm25.term_score(n, len(text), usual) for term, n in Counter(text).items()} for text in texts]
