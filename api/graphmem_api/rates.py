"""Limits how often an agent may call. It may spend a minute's allowance at once, and the allowance refills evenly."""

import math
import time
import zlib
from ctypes import Array, c_double
from multiprocessing.sharedctypes import RawArray

from graphmem.errors import RateLimited

_MINUTE = 60
_SLOTS = 65_536  # so many that two agents hardly ever share one


class RateLimiter:
    """Keeps, for each agent, the time by which all that it has spent will have come back.

    If it is `shared`, workers that are handed this object count together. They take no lock, since a race only lets one
    more call through.
    """

    def __init__(self, per_minute: int, *, shared: bool = False) -> None:
        self._per_minute = per_minute
        self._full_at: Array[c_double] = RawArray(c_double, _SLOTS) if shared else (c_double * _SLOTS)()

    def spend(self, agent: str) -> None:
        """Count one call, or raise RateLimited."""
        if not self._per_minute:
            return
        slot, now = zlib.crc32(agent.encode()) % _SLOTS, time.monotonic()
        owed = max(self._full_at[slot] - now, 0) + _MINUTE / self._per_minute
        if owed > _MINUTE:
            wait = math.ceil(owed - _MINUTE)
            raise RateLimited(
                f"An agent may make {self._per_minute:,} calls a minute. Try again in {wait} s, or have the owner raise"
                " GRAPHMEM_CALLS_PER_MINUTE.",
                retry_after=wait,
            )
        self._full_at[slot] = now + owed
