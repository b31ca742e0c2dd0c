"""Runs further processes that answer on the same port. They end with the first one, however it ends."""

import logging
import multiprocessing
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess

from graphmem_api.metrics import forget_worker, pooled_metrics

_SECONDS_BETWEEN_STARTS = 5  # so that workers that cannot start do not take the machine

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Lifeline:
    """Holds a worker's end of a pipe. The other end closes when the first worker stops, or is killed."""

    pipe: Connection

    def tend(self, stopping: bool) -> bool:
        """Say whether this worker should stop."""
        try:
            return stopping or self.pipe.poll()
        except OSError:  # as Windows says it
            return True


class Workers:
    """Keeps a number of worker processes running."""

    def __init__(self, count: int, work: Callable[..., None], arguments: tuple[object, ...]) -> None:
        theirs, self._ours = multiprocessing.Pipe(duplex=False)
        self._count, self._work, self._arguments = count, work, (Lifeline(theirs), *arguments)
        self._running: list[BaseProcess] = []
        self._next_start = 0.0

    def tend(self, stopping: bool) -> bool:
        """Start the workers that are missing, or tell them all to stop. Return whether to stop."""
        if stopping:
            self._ours.close()
            return True
        for dead in [each for each in self._running if not each.is_alive()]:
            log.error("Worker %d has ended with status %d. Another takes its place.", dead.pid, dead.exitcode)
            self._running.remove(dead)
            forget_worker(dead.pid)
        if len(self._running) < self._count and time.monotonic() >= self._next_start:
            self._next_start = time.monotonic() + _SECONDS_BETWEEN_STARTS
            self._running += [self._start() for _ in range(self._count - len(self._running))]
        return False

    def wait(self) -> None:
        self._ours.close()
        for each in self._running:
            each.join()

    def _start(self) -> BaseProcess:
        process = multiprocessing.get_context("spawn").Process(target=self._work, args=self._arguments)
        process.start()
        return process


@contextmanager
def other_workers(count: int, work: Callable[..., None], *arguments: object) -> Iterator[Workers]:
    """Provide `count` workers for the block, each of which runs `work(lifeline, *arguments)`."""
    with ExitStack() as stack:
        if count:
            stack.enter_context(pooled_metrics())
        stack.callback((workers := Workers(count, work, arguments)).wait)
        yield workers
