"""Reads and writes state entries on Neo4j. Those that a read leaves are written behind it, by one thread."""

import logging
import threading
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import datetime

from graphmem.errors import GraphmemError
from graphmem.model.nodes import digest
from graphmem.store.neo4j import rows
from graphmem.store.neo4j.queries import query
from graphmem.store.neo4j.server import Run, Server
from graphmem.store.port import Increment, Slot, StateEntry, merge_state

_MAX_WAITING = 5000
_RETRY_SECONDS = 1
_PAUSE_SECONDS = 0.2  # after a write, so that a busy service's entries share the next one

log = logging.getLogger(__name__)


class State:
    """Keeps the state entries. A call that concerns one that waits writes that first, so the order always holds."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._waiting: dict[Slot, StateEntry] = {}
        self._sending: dict[Slot, StateEntry] = {}
        self._lock, self._flushing = threading.Lock(), threading.Lock()
        self._wanted, self._closing = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._keep_flushing, name="graphmem-bookkeeping", daemon=True)
        self._thread.start()

    def put(self, entries: Sequence[StateEntry], *, wait: bool) -> None:
        if wait or len(self._waiting) >= _MAX_WAITING:
            if not self.unwritten().keys().isdisjoint(each.slot for each in entries):
                self.flush()
            self._write(entries)
            return
        with self._lock:
            merge_state(self._waiting, entries)
        self._wanted.set()

    def unwritten(self) -> dict[Slot, StateEntry]:
        """Return the entries that the database may not have yet."""
        with self._lock:
            return self._sending | self._waiting

    def find(self, namespace: str, key: str | None, scopes: Sequence[str] | None, limit: int) -> list[StateEntry]:
        if any(slot[0] == namespace and key in (None, slot[1]) for slot in self.unwritten()):
            self.flush()
        found = self._server.read(
            query("state_by_namespace" if key is None else "state_by_key"),
            id=digest(namespace, key or ""),
            namespace=namespace,
            scopes=None if scopes is None else list(scopes),
            limit=limit,
        )
        return [rows.to_state(fields) for (fields,) in found]

    def erase(self, about: Collection[str], before: datetime | None) -> None:
        self.flush()
        self._server.run(query("erase"), about=list(about), before=before)

    def flush(self) -> None:
        """Write all that waits. If that fails, it waits again."""
        with self._flushing:
            with self._lock:
                self._sending, self._waiting = self._waiting, {}
            try:
                self._write(list(self._sending.values()))
                self._sending = {}
            finally:
                with self._lock:
                    merge_state(self._sending, self._waiting.values())
                    self._sending, self._waiting = {}, self._sending

    def close(self) -> None:
        self._closing.set()
        self._wanted.set()
        self._thread.join()
        with suppress(GraphmemError):
            self.flush()

    def _keep_flushing(self) -> None:
        while self._wanted.wait() and not self._closing.is_set():
            self._wanted.clear()
            try:
                self.flush()
                self._closing.wait(_PAUSE_SECONDS)
            except GraphmemError as error:
                log.warning("Bookkeeping waits: %s", error)
                self._closing.wait(_RETRY_SECONDS)
                self._wanted.set()
            if self._closing.is_set():  # its signal may have come just before `clear`
                return

    def _write(self, entries: Sequence[StateEntry]) -> None:
        in_order = sorted(entries, key=lambda each: each.slot)  # so that locks never cross

        def add(run: Run) -> None:
            found = run(query("lock_state"), ids=[digest(*each.slot) for each in in_order])
            merge_state(held := {each.slot: each for each in (rows.to_state(row) for (row,) in found)}, in_order)
            run(query("put_state"), rows=list(map(rows.from_state, held.values())))

        if any(isinstance(each, Increment) for each in entries):
            self._server.transaction(add)
        elif entries:
            self._server.run(query("put_state"), rows=list(map(rows.from_state, in_order)))
