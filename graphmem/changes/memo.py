"""What was worked out from the graph, kept until the next Change."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from cachetools import LRUCache

T = TypeVar("T")


class Memo:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._seq = 0
        self._kept: LRUCache[Hashable, Any] = LRUCache(256)

    def get(self, seq: int, key: Hashable, work_out: Callable[[], T]) -> T:
        with self._lock:
            if seq > self._seq:
                self._seq = seq
                self._kept.clear()
            kept: T | None = self._kept.get((seq, key))
        if kept is None:
            kept = work_out()
            with self._lock:
                self._kept[seq, key] = kept
        return kept
