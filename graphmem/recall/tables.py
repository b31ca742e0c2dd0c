"""Provide the tables in which routing compares tasks with every gene at once. A table has a row for each task."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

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
