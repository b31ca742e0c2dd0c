"""Leaving out what was said where, or while, capture was paused."""

import re
from collections.abc import Sequence
from functools import cache
from math import inf
from pathlib import Path

from graphmem.files.importers.findings import Finding, Omission, Turn
from graphmem.files.importers.reading import Reading
from graphmem.local.pausing import Pause

_STILL_PAUSED = "What was said where capture is paused."
_WAS_PAUSED = "What was said while capture was paused."


def without_paused(reading: Reading, pauses: Sequence[Pause]) -> Reading:
    """Replace each finding that a pause covers by an omission. A pause that lasts covers the past too.

    A turn whose folder is not known may have been said in any, so its time alone decides.
    """
    covers = cache(_covers)
    unanswered: dict[str, Pause | None] = {}  # by session, the pause that covered its last turn

    def pause_of(found: Finding) -> Pause | None:
        during = (found.at, found.at) if isinstance(found, Turn) and found.at else found.during
        for pause in pauses if isinstance(found, Turn) or found.folders else ():
            is_there = not pause.folder or any(covers(pause, folder) for folder in found.folders)
            is_then = during and during[0].timestamp() <= (pause.until or inf) and during[1].timestamp() >= pause.since
            if (is_there and pause.until is None) or (is_then and (is_there or not found.folders)):
                return pause
        return None

    for found in reading:
        pause = pause_of(found) if isinstance(found, Finding) else None
        if isinstance(found, Turn):  # a reply repeats what it answers, even if it comes after `resume`
            pause = pause or (unanswered.get(found.session) if found.role == "assistant" else None)
            unanswered[found.session] = pause
        if pause and isinstance(found, Finding):
            yield Omission(where=found.where, cause=_STILL_PAUSED if pause.until is None else _WAS_PAUSED)
        else:
            yield found


def _covers(pause: Pause, folder: str) -> bool:
    """A folder may be known only by Claude Code's name for it, which has a hyphen for each sign in its path."""
    if Path(folder).is_absolute():
        return pause.covers(Path(folder))
    return f"{folder}-".casefold().startswith(re.sub(r"[^a-zA-Z0-9]", "-", f"{pause.folder}/").casefold())
