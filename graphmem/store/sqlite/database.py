"""Shares one SQLite file among threads and processes, and moves damaged files aside."""

import json
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from sqlite3 import Connection
from typing import Any

import pydantic_core
from filelock import FileLock

from graphmem.errors import Unavailable
from graphmem.store.port import FORMAT, check_format

_FILES = ("graph.db", "jottings.db")
_LOCK_TIMEOUT_SECONDS = 60
_ADVICE = {
    sqlite3.SQLITE_FULL: "Make room on that disk, and try again. What was written before is safe.",
    sqlite3.SQLITE_IOERR: "See whether that disk is full or over its quota, and try again.",
    sqlite3.SQLITE_BUSY: "Another write has held it for a minute. Try again, or end the process that is stuck.",
    **dict.fromkeys(
        (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB),
        "`graphmem restore FILE --replace` moves it aside, and brings back a backup.",
    ),
}


_to_json = json.JSONEncoder(ensure_ascii=False).encode
from_json = partial(pydantic_core.from_json, cache_strings="keys")  # twice as fast as `json.loads`, and keeps no text


def set_aside_if_damaged(folder: Path, aside: Path) -> bool:
    """Move the store's files to `aside` if one is damaged, and say whether that was so.

    Nobody may have the store open.
    """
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


def as_list(values: Iterable[object]) -> str:
    """Encode values as a parameter for `IN (SELECT value FROM json_each(?))`, which has no limit on its length."""
    return _to_json(list(values))


def select(db: Connection, columns: str, rest: str, given: Mapping[str, object]) -> list[list[Any]]:
    """Return the rows of `SELECT columns rest`, in no order. They come from SQLite as one JSON value.

    Python gives up its lock for each row that it fetches, and on a busy service it must queue to get it back.
    """
    (found,) = db.execute(f"SELECT json_group_array(json_array({columns})) {rest}", given).fetchone()
    return list(from_json(found))


class Database:
    """Pools the connections to one file, and turns SQLite's errors into ours."""

    def __init__(self, path: Path, schema: str, *, durable: bool) -> None:
        self.path = path
        self._durable = durable
        self._idle: list[Connection] = []
        self._closed = False
        self._writer = threading.Lock()  # SQLite's own lock is polled; this one queues
        try:
            path.touch(mode=0o600)
            with FileLock(f"{path}.lock"), self.connection() as db:
                _set_up(db, schema)
        except OSError as error:
            raise Unavailable(f"SQLite cannot use {path}: {error.strerror}.") from error
        except Unavailable:
            self.close()
            raise

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        try:
            db = self._take()
            try:
                yield db
            finally:
                db.rollback()
                self._idle.append(db)
        except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
            raise
        except sqlite3.DatabaseError as error:
            advice = _ADVICE.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, "")
            raise Unavailable(f"SQLite cannot use {self.path}: {error}. {advice}".strip()) from error

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """Yield a connection whose reads all see the same moment."""
        with self.connection() as db:
            db.execute("BEGIN")
            yield db

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        with self._writer_lock(), self.connection() as db:
            db.execute("BEGIN IMMEDIATE")
            yield db
            db.commit()

    def rewrite(self) -> bool:
        """Write the file anew, since `secure_delete` misses the copies that moving a row between pages leaves.

        Return False if that failed, as on a full disk.
        """
        try:
            with self._writer_lock(), self.connection() as db:
                db.execute("VACUUM")
        except Unavailable:
            return False
        return True

    def empty_log(self) -> bool:
        """Empty the write-ahead log. Return False if a reader in another process prevented that."""
        with self._writer_lock(), self.connection() as db:
            return not db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]

    def close(self) -> None:
        self._closed = True
        while self._idle:
            self._idle.pop().close()

    @contextmanager
    def _writer_lock(self) -> Iterator[None]:
        """Hold this process's write lock.

        The wait has a limit, or each writer behind a stuck process would wait out its own timeout in turn.
        """
        if not self._writer.acquire(timeout=_LOCK_TIMEOUT_SECONDS):
            raise Unavailable(f"SQLite cannot use {self.path}: database is locked. {_ADVICE[sqlite3.SQLITE_BUSY]}")
        try:
            yield
        finally:
            self._writer.release()

    def _take(self) -> Connection:
        if self._closed:
            raise Unavailable("This brain has been closed. Open it again.")
        try:
            return self._idle.pop()
        except IndexError:
            db = sqlite3.connect(
                self.path, timeout=_LOCK_TIMEOUT_SECONDS, isolation_level=None, check_same_thread=False
            )
        db.row_factory = sqlite3.Row
        db.execute(f"PRAGMA synchronous = {'FULL' if self._durable else 'NORMAL'}")
        db.execute(f"PRAGMA fullfsync = {self._durable}")  # on macOS, a plain fsync stops at the drive's cache
        db.execute("PRAGMA foreign_keys = ON")
        db.execute("PRAGMA secure_delete = ON")
        return db


def _set_up(db: Connection, schema: str) -> None:
    (found,) = db.execute("PRAGMA user_version").fetchone()
    check_format(found)
    if not found:
        db.execute("PRAGMA journal_mode = WAL")
        db.executescript(f"BEGIN; {schema}; PRAGMA user_version = {FORMAT}; COMMIT")
