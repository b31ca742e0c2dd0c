"""A task as routing reads it, and the tables in which it is compared with every gene at once."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from graphmem.search.bm25 import informativeness, terms_at_ends
from graphmem.search.embedding import Embedder
from graphmem.store.port import Vector
from graphmem.text.mentions import spoken
from graphmem.text.words import query_terms

Table = NDArray[np.float32]


class Runs:
    """Groups neighbouring columns by their owner, as signals or examples belong to genes."""

    def __init__(self, sizes: Iterable[int]) -> None:
        self.sizes = np.fromiter(sizes, int)
        self.owners = np.repeat(np.arange(len(self.sizes)), self.sizes)
        self._starts = np.cumsum(self.sizes) - self.sizes
        self._filled = np.flatnonzero(self.sizes)

    def of(self, owner: int) -> slice:
        return slice(self._starts[owner], self._starts[owner] + self.sizes[owner])

    def reduce(self, how: np.ufunc, table: Table, empty: float = 0) -> Table:
        """Reduce the columns of each owner to one."""
        reduced = np.full((len(table), len(self.sizes)), empty, np.float32)
        if len(self._filled):
            reduced[:, self._filled] = how.reduceat(table, self._starts[self._filled], axis=1)
        return reduced


class Postings:
    """Indexes texts by their weighted terms."""

    def __init__(self, texts: Sequence[Mapping[str, float]]) -> None:
        self._count = len(texts)
        self._holders: defaultdict[str, list[tuple[int, float]]] = defaultdict(list)
        for place, text in enumerate(texts):
            for term, weight in text.items():
                self._holders[term].append((place, weight))

    def holders(self, term: str) -> int:
        return len(self._holders.get(term, ()))

    def match(self, tasks: Sequence[Mapping[str, float]]) -> Table:
        """Return the dot product of each task with each text."""
        table = np.zeros((len(tasks), self._count), np.float32)
        for row, task in zip(table, tasks, strict=True):
            sums: defaultdict[int, float] = defaultdict(float)
            for term, asked in task.items():
                for place, weight in self._holders.get(term, ()):
                    sums[place] += asked * weight
            row[list(sums)] = list(sums.values())
        return table


@dataclass(frozen=True)
class Task:
    """Holds a task's text and vector. If the task is a tuning case, `key` is the key of that case."""

    text: str
    vector: Vector | None
    key: str = ""

    @classmethod
    def read(cls, text: str, embedder: Embedder | None, key: str = "") -> "Task":
        return cls(text, embedder.embed([text])[0] if embedder else None, key)

    @cached_property
    def terms(self) -> list[str]:
        return query_terms(self.text)

    @cached_property
    def asking(self) -> dict[str, float]:
        """Weigh the terms at the start and the end of the text, where a long message says what it wants."""
        return {term: informativeness(term) for term in terms_at_ends(self.terms)}

    @cached_property
    def words(self) -> dict[str, float]:
        """Weigh the terms for comparing two tasks when there is no model."""
        return of_unit_length({term: weight**2 for term, weight in self.asking.items()})

    @cached_property
    def spoken(self) -> str:
        return spoken(self.text)

    @cached_property
    def script(self) -> float:
        return script_of(self.terms)


def script_of(terms: Sequence[str]) -> float:
    """Return the share of the terms that are not ASCII: 0 for English, 1 for Chinese."""
    return sum(not term.isascii() for term in terms) / max(len(terms), 1)


def of_unit_length(weights: Mapping[str, float]) -> dict[str, float]:
    length = math.hypot(*weights.values())
    return {term: weight / length for term, weight in weights.items()}
