"""Handle an outage of the service.

Hooks stop waiting for it, the user is told once, and on its own machine it is started.
"""

import os
import sys
import time
from pathlib import Path
from typing import Any

from graphmem.errors import GraphmemError, Unavailable
from graphmem.local.connection import Connection
from graphmem.local.records import read_record, write_record

START_FILE = "start.json"
"""`graphmem start` leaves it in the home, and `graphmem stop` takes it away."""

_BACKOFF_SECONDS = 20
_START_SECONDS = 60


class Outage:
    """Keeps the state of an outage in a file, so that each hook's process sees it."""

    def __init__(self, connection: Connection) -> None:
        self._connection, self._path = connection, connection.folder / "outage.json"

    @property
    def is_backing_off(self) -> bool:
        """Say whether the service was slow so recently that it should not be asked."""
        return 0 < float(read_record(self._path).get("until", 0)) - time.time() <= _BACKOFF_SECONDS

    def note(self, error: GraphmemError, waited: float) -> str | None:
        """Record a failure, and return what to tell the user if they have not been told.

        Hooks back off only from a slow service, since one that is down costs them no time.
        """
        known, slow = read_record(self._path), waited > self._connection.seconds / 2
        woken = known.get("woken", 0)
        if isinstance(error, Unavailable) and not slow and time.time() - woken > _START_SECONDS:
            woken = time.time() if wake(self._connection) else 0
        write_record(self._path, {"until": time.time() + _BACKOFF_SECONDS if slow else 0, "woken": woken})
        if known:
            return None
        mend = "It is being started." if woken else "`graphmem doctor` says more." if not self._connection.url else ""
        return f"graphmem: {error.detail} Your turns wait on disk until it answers. {mend}".strip()

    def end(self) -> None:
        self._path.unlink(missing_ok=True)


def wake(connection: Connection) -> bool:
    """Start the service, and say whether that was tried with success.

    Only a service of this machine is started, and only if it was started in the background and not stopped since.
    """
    start = {} if connection.url else read_record(connection.hosts_folder.parent / START_FILE)
    if not start:
        return False
    import subprocess  # seldom needed, and a hook must start fast

    others = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    quiet: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    folder = start["folder"] if Path(start["folder"]).is_dir() else connection.hosts_folder
    try:
        subprocess.Popen(start["command"], cwd=folder, env=others | start["variables"], **(detached() | quiet))
    except OSError:
        return False
    return True


def detached() -> dict[str, Any]:
    """Return the `Popen` arguments for a process that outlives this one and its terminal."""
    no_window_and_own_group = 0x08000000 | 0x00000200
    return {"creationflags": no_window_and_own_group} if sys.platform == "win32" else {"start_new_session": True}
