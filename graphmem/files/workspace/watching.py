"""Waiting for a folder or the brain to change. Polling also works on network drives, where no events arrive."""

import os
import time
from collections.abc import Iterator
from pathlib import Path

from graphmem.core.operation import Performer
from graphmem.files.workspace.exporting import export_files
from graphmem.files.workspace.folder import IGNORE_FILE, SCOPE_FILE
from graphmem.files.workspace.git_ignores import GIT_IGNORE_FILE

_RULES = (IGNORE_FILE, GIT_IGNORE_FILE, SCOPE_FILE)
_PAUSE = 0.5
_MOST_PAUSES = 20  # a folder that never comes to rest is synced all the same


def changes(brain: Performer, root: Path) -> Iterator[None]:
    """Yields at once, and then whenever either has changed and the folder has come to rest."""

    def look() -> tuple[int, int]:
        started = time.monotonic()
        state = _fingerprint(root), brain.perform(export_files, {"limit": 0}).seq
        time.sleep(max(_PAUSE, 10 * (time.monotonic() - started)))  # at most a tenth of a core
        return state

    seen = _fingerprint(root), -1
    while True:
        yield
        while (now := look()) == seen:
            pass
        for _ in range(_MOST_PAUSES):
            seen, now = now, look()
            if now[0] == seen[0]:
                break
        seen = now


def _fingerprint(root: Path) -> int:
    found = []
    for folder, inside, names in os.walk(root):
        inside[:] = [name for name in inside if not name.startswith(".") and name != "node_modules"]
        for name in (each for each in names if not each.startswith(".") or each in _RULES):
            try:
                status = Path(folder, name).lstat()
            except OSError:
                continue  # it was being saved
            found.append((folder, name, status.st_mtime_ns, status.st_ctime_ns, status.st_size))
    return hash(frozenset(found))
