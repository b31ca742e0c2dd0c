"""Making way for a backup, when the files of a store are too damaged to be read."""

import sqlite3
from contextlib import closing
from pathlib import Path

from graphmem.errors import Unavailable
from graphmem.store.port import check_format

_FILES = ("graph.db", "jottings.db")


def set_aside_if_damaged(folder: Path, aside: Path) -> bool:
    """Nobody may have the store open."""
    if not any(_is_damaged(folder / name) for name in _FILES):
        return False
    try:
        aside.mkdir(mode=0o700, parents=True)
        # Logs first: one that was left behind would be played into the next file of that name.
        for path in (folder / f"{name}{suffix}" for suffix in ("-wal", "-shm", "") for name in _FILES):
            if path.exists():
                path.rename(aside / path.name)
    except OSError as error:
        raise Unavailable(f"The damaged store cannot be moved to {aside}: {error.strerror}.") from error
    return True


def _is_damaged(path: Path) -> bool:
    if not path.exists():
        return False
    try:
        with closing(sqlite3.connect(path)) as db:
            check_format(db.execute("PRAGMA user_version").fetchone()[0])
            return db.execute("PRAGMA integrity_check(1)").fetchall() != [("ok",)]
    except sqlite3.DatabaseError as error:
        return error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
