"""Tracks whether the last commit is wholly visible.

In Neo4j a commit becomes visible piece by piece, and only the release of its lock says that all of it has.
"""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from graphmem.errors import GraphmemError
from graphmem.store.port import LATEST, UNSETTLED, Head


class CommitVisibility:
    """Knows the last write that is wholly visible. `wait` takes the write lock, and so learns of a later one."""

    def __init__(self, wait: Callable[[], object]) -> None:
        self._wait = wait
        self._visible_version: str | None = None
        self._waiting = threading.Lock()

    def settled(self, head: Head) -> Head:
        """Note a head that was read under the lock, or that this process has committed, and return it."""
        self._visible_version = head.kind_versions.get(LATEST)
        return head

    def unsettled(self, head: Head) -> Head:
        """Return a head that was read without the lock, less the versions of another process's last write.

        A thread waits for that write to end, so that no read has to.
        """
        latest = head.kind_versions.get(LATEST)
        if latest == self._visible_version:
            return head
        if self._waiting.acquire(blocking=False):
            threading.Thread(target=self._settle, name="graphmem-settling", daemon=True).start()
        return replace(
            head,
            kind_versions={
                kind: UNSETTLED if version == latest else version for kind, version in head.kind_versions.items()
            },
        )

    def _settle(self) -> None:
        try:
            with suppress(GraphmemError):
                self._wait()
        finally:
            self._waiting.release()

    def close(self) -> None:
        with self._waiting:
            self._wait = lambda: None
