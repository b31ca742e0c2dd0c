"""Tells a server that is busy from one that is gone. Left to itself, the driver waits minutes for either."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_BEAT_SECONDS = 0.5
_SLOW_SECONDS = 1
_PROBES = 2  # one may have been held up in this process


class Heartbeat:
    """Asks in a thread, while a call is slow, whether the server `answers` at all.

    If not, it is `silent` until it does.

    `on_silence` runs before each further try, in that thread.
    """

    def __init__(self, answers: Callable[[], bool], on_silence: Callable[[], None]) -> None:
        self.silent = False
        self._answers, self._on_silence = answers, on_silence
        self._calls: dict[object, float] = {}
        self._heard = 0.0
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._keep_watch, name="graphmem-neo4j", daemon=True)
        self._thread.start()

    @contextmanager
    def watching(self) -> Iterator[None]:
        call = object()
        self._calls[call] = time.monotonic()
        try:
            yield
            self._heard = time.monotonic()
        finally:
            del self._calls[call]

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()

    def _keep_watch(self) -> None:
        while not self._stopping.wait(_BEAT_SECONDS):
            if self.silent or self._is_slow():
                self.silent = not self._is_alive()
            if self.silent and not self._stopping.is_set():
                self._on_silence()

    def _is_slow(self) -> bool:
        waiting = [*self._calls.values()]
        return bool(waiting) and time.monotonic() - max(min(waiting), self._heard) > _SLOW_SECONDS

    def _is_alive(self) -> bool:
        asked = time.monotonic()
        return any(self._answers() or self._heard > asked for _ in range(1 if self.silent else _PROBES))
