"""Counts the calls in flight, so that background work can give way to them."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

_BUSY_CALLS = 2
_MOST_SECONDS = 10  # so that background work never starves


class Traffic:
    """Counts the calls that a brain is performing. Threads may share one."""

    def __init__(self) -> None:
        self._calls, self._changed = 0, threading.Condition()

    @contextmanager
    def call(self) -> Iterator[None]:
        """Count one more call while the block lasts."""
        with self._changed:
            self._calls += 1
        try:
            yield
        finally:
            with self._changed:
                self._calls -= 1
                if not self._calls:
                    self._changed.notify_all()

    def give_way(self) -> None:
        """If several calls are in flight, wait until none is."""
        with self._changed:
            if self._calls >= _BUSY_CALLS:
                self._changed.wait(_MOST_SECONDS)
