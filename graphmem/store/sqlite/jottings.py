"""Jottings have a file of their own, so that they never wait for the graph's write lock.

Reads jot too. So that they go on while the disk is full, what the file refuses waits in memory.
"""

import json
import threading
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import datetime

from graphmem.errors import Unavailable
from graphmem.model.nodes import stamp
from graphmem.store.port import StateEntry
from graphmem.store.sqlite.database import Database, as_list

_MOST_WAITING = 5000
_JOT = """
    INSERT INTO jottings VALUES (:book, :key, :scope, :about, :data, :at)
    ON CONFLICT (book, key) DO UPDATE SET scope = :scope, about = :about, data = :data, at = :at
"""


class Jottings:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._lock = threading.Lock()
        self._waiting: dict[tuple[str, str], StateEntry] = {}

    def put_state(self, jottings: Sequence[StateEntry]) -> None:
        with self._lock:
            try:
                with self._database.transaction() as db:
                    db.executemany(_JOT, map(_row, jottings))
                for jotting in jottings:
                    self._waiting.pop(jotting.slot, None)
            except Unavailable:
                if len(self._waiting) >= _MOST_WAITING:
                    raise
                self._waiting |= {jotting.slot: jotting for jotting in jottings}

    def flush(self) -> None:
        """Called before a write to the graph, which may rely on what was jotted: a confidence, or a version read."""
        if not self._waiting:
            return
        with self._lock:
            with self._database.transaction() as db:  # another process may have jotted something newer
                db.executemany(f"{_JOT} WHERE at <= :at", map(_row, self._waiting.values()))
            self._waiting.clear()

    def find(self, book: str, key: str | None, scopes: Sequence[str] | None, limit: int) -> list[StateEntry]:
        waiting = [
            each
            for each in [*self._waiting.values()]
            if each.book == book and key in (None, each.key) and (scopes is None or each.scope in scopes)
        ]
        found = {each.key: each for each in (*self._stored(book, key, scopes, limit), *waiting)}
        return sorted(found.values(), key=lambda each: each.at, reverse=True)[:limit]

    def erase(self, about: Collection[str], before: datetime | None) -> None:
        self.flush()
        with self._database.transaction() as db:
            db.execute(
                "DELETE FROM jottings WHERE about IN (SELECT value FROM json_each(?)) OR at < ?",
                [as_list(about), before and stamp(before)],
            )

    def close(self) -> None:
        with suppress(Unavailable):
            self.flush()
        self._database.close()

    def _stored(self, book: str, key: str | None, scopes: Sequence[str] | None, limit: int) -> list[StateEntry]:
        query = "SELECT * FROM jottings WHERE book = :book"
        if key is not None:
            query += " AND key = :key"
        if scopes is not None:
            query += " AND scope IN (SELECT value FROM json_each(:scopes))"
        given = {"book": book, "key": key, "scopes": as_list(scopes or ()), "limit": limit}
        with self._database.connection() as db:
            return [
                StateEntry(**{**row, "data": json.loads(row["data"]), "at": datetime.fromisoformat(row["at"])})
                for row in db.execute(f"{query} ORDER BY at DESC LIMIT :limit", given)
            ]


def _row(jotting: StateEntry) -> dict[str, object]:
    return {**vars(jotting), "data": json.dumps(jotting.data, ensure_ascii=False), "at": stamp(jotting.at)}
