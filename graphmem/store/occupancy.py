"""Locks a home's store, so that any number of processes may have it open, or else one may have it to itself."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from graphmem.errors import GraphmemError, Unavailable


@contextmanager
def occupying(path: Path, *, alone: bool, refusal: GraphmemError) -> Iterator[None]:
    """Hold a shared lock, or an exclusive one if `alone`. Raise `refusal` if another process is in the way.

    It is SQLite's lock on an empty file: that works on every system, any thread may release it, and it ends with the
    process.
    """
    try:
        db = sqlite3.connect(path, timeout=1, isolation_level=None, check_same_thread=False)
    except sqlite3.Error as error:
        raise Unavailable(f"{path} cannot be used: {error}.") from error
    with closing(db):
        try:
            db.execute("PRAGMA journal_mode = OFF")
            db.execute("BEGIN EXCLUSIVE" if alone else "BEGIN")
            db.execute("SELECT count(*) FROM sqlite_master").fetchall()
        except sqlite3.Error as error:
            is_taken = error.sqlite_errorcode == sqlite3.SQLITE_BUSY
            raise (refusal if is_taken else Unavailable(f"{path} cannot be used: {error}.")) from None
        yield
