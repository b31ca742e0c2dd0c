"""Provides the arrays in which tasks are compared with all genes at once. A table has a row for each task."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from graphmem.search.embedding import Embedder
from graphmem.store.port import Vector

Table = NDArray[np.float32]


class ColumnGroups:
    """Groups neighbouring columns by their owner, as signals or examples belong to genes."""

    def __init__(self, sizes: Iterable[int]) -> None:
        self.sizes = np.fromiter(sizes, int)
        self.owners = np.repeat(np.arange(len(self.sizes)), self.sizes)
        self._starts = np.cumsum(self.sizes) - self.sizes
        self._filled = np.flatnonzero(self.sizes)

    def of(self, owner: int) -> slice:
        """Return the columns of one owner."""
        return slice(self._starts[owner], self._starts[owner] + self.sizes[owner])

    def reduce(self, how: np.ufunc, table: Table, empty: float = 0) -> Table:
        """Reduce the columns of each owner to one. An owner with no columns gets `empty`."""
        reduced = np.full((len(table), len(self.sizes)), empty, np.float32)
        if len(self._filled):
            reduced[:, self._filled] = how.reduceat(table, self._starts[self._filled], axis=1)
        return reduced


class InvertedIndex:
    """Indexes texts by their weighted terms."""

    def __init__(self, texts: Sequence[Mapping[str, float]]) -> None:
        self._count = len(texts)
        self._postings: defaultdict[str, list[tuple[int, float]]] = defaultdict(list)
        for column, text in enumerate(texts):
            for term, weight in text.items():
                self._postings[term].append((column, weight))

    def holders(self, term: str) -> int:
        """Count the texts that hold a term."""
        return len(self._postings.get(term, ()))

    def match(self, tasks: Sequence[Mapping[str, float]]) -> Table:
        """Return the dot product of each task with each text."""
        table = np.zeros((len(tasks), self._count), np.float32)
        for row, task in zip(table, tasks, strict=True):
            sums: defaultdict[int, float] = defaultdict(float)
            for term, asked in task.items():
                for column, weight in self._postings.get(term, ()):
                    sums[column] += asked * weight
            row[list(sums)] = list(sums.values())
        return table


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


def of_unit_length(weights: Mapping[str, float]) -> dict[str, float]:
    """Scale the weights of some terms so that, as a vector, they have length 1."""
    length = math.hypot(*weights.values())
    return {term: weight / length for term, weight in weights.items()}
