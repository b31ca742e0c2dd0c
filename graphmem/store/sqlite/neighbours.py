"""An approximate index (HNSW, by usearch) of more vectors than a scan can read in time."""

import threading

import numpy as np
from numpy.typing import NDArray

from graphmem.store.port import Vector

_AT_ONCE = 256  # so that building stops soon when it is told to
_LINKS, _BUILD_WIDTH, _SEARCH_WIDTH = 16, 96, 400


class Neighbours:
    """Of the rows of a matrix. It is built in the background and never changes after, so threads may share it."""

    def __init__(self, matrix: Vector) -> None:
        from usearch.index import Index  # most brains never need it

        self.size, self.ready = len(matrix), False
        self._index = Index(
            ndim=matrix.shape[1],
            metric="cos",
            dtype="i8",
            connectivity=_LINKS,
            expansion_add=_BUILD_WIDTH,
            expansion_search=_SEARCH_WIDTH,
        )
        self._stopping = threading.Event()
        self._builder = threading.Thread(target=self._build, args=[matrix], name="graphmem-neighbours", daemon=True)
        self._builder.start()

    def nearest(self, vector: Vector, count: int) -> NDArray[np.intp]:
        return np.asarray(self._index.search(vector, count, threads=1).keys, np.intp)

    def stop(self) -> None:
        self._stopping.set()
        self._builder.join()

    def _build(self, matrix: Vector) -> None:
        for start in range(0, self.size, _AT_ONCE):
            if self._stopping.is_set():
                return
            some = matrix[start : start + _AT_ONCE].copy()
            held = np.flatnonzero(some.any(axis=1))
            if len(held):
                self._index.add(start + held, some[held], threads=1)
        self.ready = True
