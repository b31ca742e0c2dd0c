"""Opens backup files. One that is written is private to the user, and appears whole or not at all."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import IO

from graphmem.backups.file import Reader
from graphmem.errors import Conflict, InvalidInput, Unavailable
from graphmem.local.atomic_write import PRIVATE, writing_whole


def dated(folder: Path, stem: str, suffix: str = ".jsonl.gz") -> Path:
    """Return a path in the folder that is free, and whose name sorts by time."""
    name = f"{stem}-{datetime.now().astimezone():%Y%m%d-%H%M%S}"
    paths = (folder / f"{name}{f'_{n}' * (n > 1)}{suffix}" for n in range(1, sys.maxsize))
    return next(path for path in paths if not path.exists())


@contextmanager
def reading(path: Path) -> Iterator[Reader]:
    if path.exists() and not path.is_file():  # it is read twice, which a pipe cannot be
        raise InvalidInput(f"{path} is not a file. Name one that `graphmem backup` wrote.")
    try:
        file = path.open("rb")
    except OSError as error:
        raise InvalidInput(f"{path} cannot be read: {error.strerror}.") from error
    with file:
        yield Reader(file, str(path))


@contextmanager
def writing(path: Path) -> Iterator[IO[bytes]]:
    """Open a backup file for writing. It may take the place of an earlier backup, and of nothing else."""
    try:
        if path.exists() and not _may_replace(path):
            raise Conflict(f"{path} exists, and is not a graphmem backup. Choose another name.")
        with writing_whole(path) as file:
            Path(file.name).chmod(PRIVATE)  # even in place of a file that was not
            yield file
        _fsync_folder(path.parent)
    except OSError as error:
        raise Unavailable(f"{path} cannot be written: {error.strerror}.") from error


@contextmanager
def scratch(folder: Path) -> Iterator[IO[bytes]]:
    """Open a temporary file that goes with its process, however that ends."""
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            yield file
    except OSError as error:
        raise Unavailable(f"{folder} cannot take a temporary file: {error.strerror}.") from error


def _may_replace(path: Path) -> bool:
    if not path.is_file():
        return False
    with reading(path) as reader:
        return not path.stat().st_size or reader.is_backup()


def _fsync_folder(folder: Path) -> None:
    if sys.platform != "win32":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
