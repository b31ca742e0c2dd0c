"""The genes in force as they were written, laid out so that a task meets them all at once. Or routes, or skills."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from graphmem.graph.links import Link
from graphmem.graph.nodes import Kind, Node, digest
from graphmem.recall.headings import headings
from graphmem.recall.tables import Postings, Runs, Table
from graphmem.recall.task import Task, of_unit_length, script_of
from graphmem.search.embedding import Embedder
from graphmem.store.port import Entry, Vector
from graphmem.text.mentions import rarity, spoken
from graphmem.text.words import query_terms, terms

_QUOTED = 0.8
_K1, _B = 0.7, 0.5  # of BM25: in so short a text, a word's second use says little
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


@dataclass(frozen=True)
class Lead:
    """A signal, and its link to one gene."""

    signal: Entry
    link: Link

    @cached_property
    def key(self) -> str:
        return signal_key(self.signal.node)

    @cached_property
    def words(self) -> dict[str, float]:
        """Each as a share of them all."""
        asked = query_terms(self.signal.node.name)
        return {term: 1 / len(asked) for term in asked}

    @cached_property
    def _quotation(self) -> tuple[str, float]:
        name = self.signal.node.name
        return spoken(name), _QUOTED * (0.7 + 0.3 * rarity(name))

    def quoted_in(self, task: Task) -> float:
        """What it is worth alone, if the task holds it word for word."""
        said, worth = self._quotation
        return worth if said in task.spoken else 0

    def held_by(self, task: Task) -> float:
        return sum(share for term, share in self.words.items() if term in task.asking)


@dataclass(frozen=True)
class Reading:
    """How tasks meet a roster, before any tuning. The columns of `lit` and `quoted` are leads; of the rest, genes."""

    tasks: Sequence[Task]
    vectors: Table
    along: Table  # the dot product with its heading
    words: Table
    foreign: Table  # how far the task is in a language that none of its signals is
    lit: Table
    quoted: Table


class Roster:
    """`leads` are by the id of their gene. One whose vectors are not all there yet goes by words alone."""

    def __init__(
        self, kind: Kind, entries: Sequence[Entry], leads: Mapping[str, Sequence[Lead]], embedder: Embedder | None
    ) -> None:
        self.kind, self.embedder, self.nodes = kind, embedder, [entry.node for entry in entries]
        self.places = {node.id: place for place, node in enumerate(self.nodes)}
        self.leads = [lead for node in self.nodes for lead in leads.get(node.id, ())]
        self.runs = Runs(len(leads.get(node.id, ())) for node in self.nodes)

        sharers = Counter(lead.link.source for lead in self.leads)
        self.shares = np.array([sharers[lead.link.source] ** -0.25 for lead in self.leads], np.float32)
        self._words = Postings(_bm25([[*entry.terms, *_name_terms(entry.node.name)] for entry in entries]))
        self._by_longest_term = defaultdict(list)
        for column, lead in enumerate(self.leads):
            self._by_longest_term[max(lead.signal.terms, key=len, default="")].append(column)
        scripts = np.array([[script_of(lead.signal.terms) for lead in self.leads]], np.float32)
        self._scripts = self.runs.reduce(np.minimum, scripts), self.runs.reduce(np.maximum, scripts, 1)

        self._zero = embedder.closeness(0) if embedder else 0
        self._scale = embedder.closeness(1) - self._zero if embedder else 1
        wholes = self.stack([entry.vector for entry in entries])
        self._signals = self.stack([lead.signal.vector for lead in self.leads])
        self.embedded = np.asarray(wholes.any(axis=1))
        self.embedded[self.runs.owners[~self._signals.any(axis=1)]] = False
        self.headings = headings(wholes, self._signals, self.runs, self._scale) if self.embedded.any() else wholes

    def read(self, tasks: Sequence[Task]) -> Reading:
        vectors, scripts = self.stack([task.vector for task in tasks]), np.array([[task.script] for task in tasks])
        lit = np.maximum(self.closeness(vectors @ self._signals.T), 0)
        if not self.embedded.all():
            held = self._signal_words.match([dict.fromkeys(task.asking, 1) for task in tasks])
            lit = np.where(self.embedded[self.runs.owners], lit, held)
        least, most = self._scripts
        return Reading(
            tasks,
            vectors,
            along=vectors @ self.headings.T,
            words=self._words.match([self._weighed(task) for task in tasks]),
            foreign=np.maximum(np.maximum(least - scripts, scripts - most), 0, dtype=np.float32),
            lit=lit,
            quoted=self._quoted(tasks),
        )

    def closeness(self, cosines: Table) -> Table:
        return np.asarray(cosines * self._scale + self._zero, np.float32)

    def stack(self, vectors: Sequence[Vector | None]) -> Table:
        """With zeros for those that are missing."""
        table = np.zeros((len(vectors), self.embedder.dimensions if self.embedder else 0), np.float32)
        for row, vector in zip(table, vectors, strict=True):
            if vector is not None and len(vector) == len(row):
                row[:] = vector
        return table

    @cached_property
    def _signal_words(self) -> Postings:
        return Postings([lead.words for lead in self.leads])

    def _weighed(self, task: Task) -> dict[str, float]:
        """Of unit length, rather than a share: a long task may hold a clear request."""

        def rareness(holders: int) -> float:
            return math.log(1 + (len(self.nodes) - holders + 0.5) / (max(holders, 1) + 0.5))

        return of_unit_length({term: says * rareness(self._words.holders(term)) for term, says in task.asking.items()})

    def _quoted(self, tasks: Sequence[Task]) -> Table:
        table = np.zeros((len(tasks), len(self.leads)), np.float32)
        for row, task in zip(table, tasks, strict=True):
            for column in (each for term in task.terms for each in self._by_longest_term.get(term, ())):
                row[column] = self.leads[column].quoted_in(task)
        return table


def signal_key(signal: Node) -> str:
    """How an edit names a signal, without its words."""
    return digest(signal.key)


def _name_terms(name: str) -> list[str]:
    """The words inside a name such as `FreeDiskSpace`."""
    return terms(apart) if (apart := _HUMP.sub(" ", name)) != name else []


def _bm25(texts: Sequence[Sequence[str]]) -> list[dict[str, float]]:
    usual = sum(map(len, texts)) / max(len(texts), 1) or 1

    def saturated(text: Sequence[str]) -> dict[str, float]:
        damping = _K1 * (1 - _B + _B * len(text) / usual)
        return {term: count * (_K1 + 1) / (count + damping) for term, count in Counter(text).items()}

    return list(map(saturated, texts))
