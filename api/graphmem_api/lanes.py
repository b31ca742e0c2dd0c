"""Schedules calls, so that no read waits behind a write, and no hook behind bulk work."""

import asyncio
import os
import sys
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager
from typing import Any, Literal, TypeVar

from anyio import CapacityLimiter, to_thread
from anyio.lowlevel import RunVar
from starlette.requests import ClientDisconnect

from graphmem.core.operation import Operation

T = TypeVar("T")
Lane = Literal["hook", "read", "turn", "write", "bulk"]

_THREADS: dict[Lane, int] = {"hook": 16, "turn": 2, "read": 16, "write": 2, "bulk": 2}  # writes land one at a time
_SECONDS_YIELDED: dict[Lane, float] = {"hook": 0, "read": 1, "turn": 1.5, "write": 2, "bulk": 10}
"""For how long a call that has a thread lets hooks that came after it go first. So no lane starves."""

_READING = {"hook", "read"}
_AT_ONCE = min(max(os.cpu_count() or 1, 2), 4)  # more would only contend for Python's lock, and all finish later
_SLICE_SECONDS = 0.2
_USUAL_SWITCH_SECONDS, _QUICK_SWITCH_SECONDS = sys.getswitchinterval(), 0.0002

_LANES: dict[str, Lane] = {
    **dict.fromkeys(("recall", "warn", "list_warnings", "start_session", "brief"), "hook"),
    **dict.fromkeys(("end_turn", "append_messages", "update_handoff", "mirror_entry"), "turn"),
    **dict.fromkeys(("import_files", "import_findings", "delete_imported", "export_files"), "bulk"),
    **dict.fromkeys(("adopt_files", "unadopt_files", "crystallize", "compact", "tune", "mend_graph"), "bulk"),
}
_LARGE_BYTES = 100_000


_slow_works, _counting = 0, threading.Lock()


@contextmanager
def slow_work() -> Iterator[None]:
    """Have Python's lock change hands quickly while the block lasts.

    A read gives the lock up at each query, and beside slow work would wait 5 ms each time to get it back. But
    switching quickly all the time costs a quarter of the calls that a busy service answers.
    """

    def count(more: int) -> None:
        global _slow_works
        with _counting:
            _slow_works += more
            sys.setswitchinterval(_QUICK_SWITCH_SECONDS if _slow_works else _USUAL_SWITCH_SECONDS)

    count(1)
    try:
        yield
    finally:
        count(-1)


class _Scheduler:
    """Lets a few calls run at once, the earliest due first. A slow one stops counting, to hold up no other."""

    def __init__(self) -> None:
        self._threads = {lane: CapacityLimiter(threads) for lane, threads in _THREADS.items()}
        self._waiting: dict[asyncio.Event, tuple[float, Lane]] = {}
        self._running: dict[asyncio.Event, Lane] = {}

    @asynccontextmanager
    async def turn(self, lane: Lane) -> AsyncIterator[None]:
        """Wait for a thread of the lane and then for a turn, and hold both for the block."""
        turn = asyncio.Event()

        def overrun() -> None:
            held.enter_context(slow_work())
            self._pass_on(turn)

        async with self._threads[lane]:
            with ExitStack() as held:
                self._waiting[turn] = time.monotonic() + _SECONDS_YIELDED[lane], lane
                held.callback(self._pass_on, turn)
                self._pass_on()
                await turn.wait()
                timer = asyncio.get_running_loop().call_later(0 if lane == "bulk" else _SLICE_SECONDS, overrun)
                held.callback(timer.cancel)
                yield

    def _pass_on(self, ended: asyncio.Event | None = None) -> None:
        if ended:
            self._waiting.pop(ended, None)
            self._running.pop(ended, None)
        for turn, (_, lane) in sorted(self._waiting.items(), key=lambda each: each[1]):
            only_writes = _READING.isdisjoint(self._running.values())
            if len(self._running) < _AT_ONCE or (only_writes and lane in _READING):
                self._running[turn] = self._waiting.pop(turn)[1]
                turn.set()


_scheduler = RunVar[_Scheduler]("scheduler")  # by event loop


def lane_of(operation: Operation[..., Any], size: int) -> Lane:
    """Choose the lane of a call whose arguments take so many bytes."""
    if operation.writes and size > _LARGE_BYTES and _LANES.get(operation.name) != "turn":
        return "bulk"
    return _LANES.get(operation.name, "write" if operation.writes else "read")


async def run_in(
    lane: Lane, work: Callable[..., T], *arguments: Any, has_hung_up: Callable[[], Awaitable[bool]] | None = None
) -> T:
    """Run `work` in one of a lane's threads, once it is its turn.

    If its caller `has_hung_up` by then, it is dropped. Under overload, such calls would make all later ones late too.
    """
    if (scheduler := _scheduler.get(None)) is None:
        _scheduler.set(scheduler := _Scheduler())
    async with scheduler.turn(lane):
        if has_hung_up and await has_hung_up():
            raise ClientDisconnect
        return await to_thread.run_sync(work, *arguments, limiter=CapacityLimiter(1))
