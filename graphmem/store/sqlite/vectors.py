"""The stored vectors, mirrored in memory and searched by an exact scan."""

import threading
from collections.abc import Iterable
from sqlite3 import Connection

import numpy as np

from graphmem.store.port import Vector


class _Shelf:
    """A matrix that grows by doubling and stays dense."""

    def __init__(self, dimensions: int) -> None:
        self.ids: list[str] = []
        self.rows: dict[str, int] = {}
        self.matrix = np.empty((16, dimensions), np.float32)

    def add(self, node_id: str, vector: Vector) -> None:
        row = len(self.ids)
        if row == len(self.matrix):
            self.matrix = np.concatenate([self.matrix, np.empty_like(self.matrix)])
        self.matrix[row], self.rows[node_id] = vector, row
        self.ids.append(node_id)

    def drop(self, node_id: str) -> None:
        row, last = self.rows.pop(node_id), self.ids.pop()
        if last != node_id:
            self.matrix[row], self.ids[row], self.rows[last] = self.matrix[len(self.ids)], last, row
        self.matrix[len(self.ids)] = 0


class Vectors:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._start_over("")

    def compare(
        self, db: Connection, model: str, vector: Vector, shelves: list[int], limit: int, also: Iterable[str]
    ) -> dict[str, float]:
        """The cosines of the `limit` nearest nodes on these shelves, and of the nodes in `also`."""
        with self._lock:
            self._catch_up(db, model)
            nearest: list[tuple[float, str]] = []
            for shelf in filter(None, map(self._shelves.get, shelves)):
                cosines = shelf.matrix[: len(shelf.ids)] @ vector
                best = np.argpartition(-cosines, limit)[:limit] if len(cosines) > limit else range(len(cosines))
                nearest += [(float(cosines[row]), shelf.ids[row]) for row in best]
            found = {node_id: cosine for cosine, node_id in sorted(nearest, reverse=True)[:limit]}
            for node_id in also:
                if home := self._shelf_of.get(node_id):
                    found[node_id] = float(home.matrix[home.rows[node_id]] @ vector)
            return found

    def forget(self) -> None:
        with self._lock:
            self._start_over("")

    def _start_over(self, model: str) -> None:
        self._model, self._stamp = model, 0
        self._shelves: dict[int, _Shelf] = {}
        self._shelf_of: dict[str, _Shelf] = {}

    def _catch_up(self, db: Connection, model: str) -> None:
        if model != self._model:
            self._start_over(model)
        for stamp, node_id, number, blob in db.execute("SELECT * FROM vectors WHERE stamp > ?", [self._stamp]):
            if old := self._shelf_of.pop(node_id, None):
                old.drop(node_id)
            if blob:
                vector = np.frombuffer(blob, "<f4")
                if number not in self._shelves:
                    self._shelves[number] = _Shelf(len(vector))
                self._shelves[number].add(node_id, vector)
                self._shelf_of[node_id] = self._shelves[number]
            self._stamp = stamp
