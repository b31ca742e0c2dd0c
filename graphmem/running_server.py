"""Finds the server that is running on a home, without loading the code of any store."""

import json
import os
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock, Timeout

from graphmem.errors import Unavailable

SERVER_RECORD, SERVER_LOCK = "server.json", "server.lock"


@dataclass(frozen=True)
class RunningServer:
    """What a server records about itself in its home.

    `token` lets whoever can read the home, and so the store itself, act through this server as the owner.
    """

    url: str
    token: str = field(repr=False)
    pid: int = field(default_factory=os.getpid)
    version: str = field(default_factory=lambda: version("graphmem"))
    everywhere: bool = False  # it listens on every address of this machine


def find_server(folder: Path) -> RunningServer | None:
    """Return the server that is recorded in a brain's folder, if it is still running.

    A server holds its lock while it lives, so a record with a free lock was left by one that was killed.
    """
    try:
        recorded = dict(json.loads((folder / SERVER_RECORD).read_text("utf-8")))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError) as error:
        raise Unavailable(f"{folder / SERVER_RECORD} cannot be read: {error}.") from error
    try:
        with FileLock(folder / SERVER_LOCK, timeout=0):
            return None
    except Timeout:
        return RunningServer(**recorded) if recorded else None
