"""The copy that a dump builds up, in a temporary file that goes with its process."""

import pickle
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from graphmem.errors import Unavailable
from graphmem.graph.links import Link
from graphmem.graph.nodes import Node
from graphmem.store.port import Record

Sort = type[Node] | type[Link]

_SCHEMA = """
    PRAGMA journal_mode = OFF;
    CREATE TABLE wanted (sort TEXT, tag TEXT);
    CREATE TABLE kept (sort TEXT, tag TEXT, record BLOB, UNIQUE (sort, tag));
"""


class Copy:
    """Records by their tags. Each round names all the tags that it wants, and supplies the records that are lacking."""

    def __init__(self) -> None:
        self._db = sqlite3.connect("")
        self._db.executescript(_SCHEMA)
        self._model = ""

    def start_round(self, model: str) -> None:
        with _translated():
            self._db.execute("DELETE FROM wanted")
            if model != self._model:  # a tag says nothing of the vector
                self._db.execute("DELETE FROM kept")
        self._model = model

    def want(self, sort: Sort, tags: Iterable[str]) -> None:
        with _translated():
            self._db.executemany("INSERT INTO wanted VALUES (?, ?)", ((sort.__name__, tag) for tag in tags))

    def lacking(self, sort: Sort, at_a_time: int) -> Iterator[list[str]]:
        query = "SELECT tag FROM wanted LEFT JOIN kept USING (sort, tag) WHERE sort = ? AND kept.rowid IS NULL"
        with _translated():
            found = self._db.execute(query, [sort.__name__])
            while tags := found.fetchmany(at_a_time):
                yield [tag for (tag,) in tags]

    def keep(self, sort: Sort, records: Mapping[str, Record]) -> None:
        pickled = ((sort.__name__, tag, pickle.dumps(record)) for tag, record in records.items())
        with _translated():
            self._db.executemany("REPLACE INTO kept VALUES (?, ?, ?)", pickled)

    def records(self) -> Iterator[Record]:
        """Those that the last round wanted, nodes first."""
        query = "SELECT record FROM wanted CROSS JOIN kept USING (sort, tag) WHERE sort = ?"
        with _translated():
            for sort in (Node, Link):
                yield from (pickle.loads(record) for (record,) in self._db.execute(query, [sort.__name__]))

    def close(self) -> None:
        self._db.close()


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise Unavailable(f"The temporary copy failed: {error}. Set TMPDIR to a folder with room for it.") from error
