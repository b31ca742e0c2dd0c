"""Tracks the processes that use a folder's server, so that the last of them stops it, however that process ends.

Each user holds a lock file, which the operating system releases even after `kill -9`. Each also has a watchdog, which
clears up if its owner cannot. The watchdog runs this file as a script and stays small by importing nothing of graphmem.
"""

import subprocess
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil
from filelock import FileLock, Timeout

# Out of reach of the terminal's Ctrl-C, so that an interrupted user can still finish its writes.
DETACHED: dict[str, Any]
if sys.platform == "win32":
    DETACHED = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
else:
    DETACHED = {"start_new_session": True}

_SECONDS_TO_STOP = 60


def turn(folder: Path) -> FileLock:
    """Return the lock that is held to join, start or stop the server."""
    return FileLock(folder / "server.lock")


def home_argument(folder: Path) -> str:
    return f"--home-dir={folder}"


def find_server(folder: Path) -> psutil.Process | None:
    """Find the running server by its command line. Unlike a pid file, that is never stale."""
    for pid in psutil.pids():
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            if process.name() in ("java", "java.exe") and home_argument(folder) in process.cmdline():
                return process
    return None


def is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@contextmanager
def using(folder: Path) -> Iterator[None]:
    """Count as a user of the folder's server."""
    lease = FileLock(folder / "users" / f"{uuid.uuid4().hex}.lock", thread_local=False)
    with turn(folder):
        lease.acquire()
    watchdog = subprocess.Popen(
        [sys.executable, "-P", __file__, folder, lease.lock_file],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        **DETACHED,
    )
    try:
        yield
    finally:
        lease.release()
        _stop_if_unused(folder)
        with watchdog:
            watchdog.kill()


def _stop_if_unused(folder: Path) -> None:
    with turn(folder):
        for lease in list((folder / "users").glob("*.lock")):
            try:
                with FileLock(lease, blocking=False):
                    pass
            except Timeout:
                return
            lease.unlink(missing_ok=True)
        if server := find_server(folder):
            stop(server)


def stop(server: psutil.Process) -> None:
    """End the server, and kill it if it does not end in time."""
    for signal in (server.terminate, server.kill):
        with suppress(psutil.NoSuchProcess):
            signal()
        deadline = time.monotonic() + _SECONDS_TO_STOP
        while is_alive(server) and time.monotonic() < deadline:
            time.sleep(0.05)


def _watch(folder: Path, lease: Path) -> None:
    sys.stdin.read()  # Returns when the owner is gone.
    with FileLock(lease):  # A dying process may lose its pipe a moment before its lock.
        pass
    _stop_if_unused(folder)


if __name__ == "__main__":
    _watch(*map(Path, sys.argv[1:]))
