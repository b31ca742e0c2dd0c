"""Write a file atomically: it is whole, or as it was. The kit uses this too, so it keeps to the standard library."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

PRIVATE, USUAL = 0o600, 0o666


@contextmanager
def writing_whole(path: Path, *, mode: int = PRIVATE, durable: bool = True, draft: str = "") -> Iterator[BinaryIO]:
    """Open a file that replaces `path` once it is written in full.

    A new file gets `mode`, less the umask, and one that is replaced keeps its own.

    Until the end it is written beside `path`, as `draft` or under a name that no other writer has.
    """
    unfinished = path.with_name(f".graphmem-{draft or os.urandom(6).hex()}.tmp")
    unfinished.unlink(missing_ok=True)  # left by a run that was killed
    try:
        with open(unfinished, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            with suppress(FileNotFoundError):
                unfinished.chmod(path.stat().st_mode & 0o7777)
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)
