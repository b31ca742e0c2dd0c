"""Dropping what is past keeping."""

import time
from datetime import timedelta

from graphmem.call import Call
from graphmem.graph.nodes import now
from graphmem.memory.purging import finish_purges
from graphmem.memory.sessions import expire_sessions

_JOTTINGS_LAST = timedelta(days=90)
_EVERY_SECONDS = 3600


class Upkeep:
    def __init__(self) -> None:
        self._due = time.monotonic()

    def run_if_due(self, call: Call) -> None:
        if time.monotonic() < self._due:
            return
        self._due = time.monotonic() + _EVERY_SECONDS
        call.store.erase(before=now() - _JOTTINGS_LAST)
        finish_purges(call)
        while expire_sessions(call).dropped:
            pass
