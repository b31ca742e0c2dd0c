"""Read another program's SQLite database, which may be in use, and of any version."""

import json
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from graphmem.files.importers.reading import Reading, guarded, named

_ROWS_PER_PAGE = 500


class Row(dict[str, Any]):
    """A row of a table. A column that this version lacks reads as empty."""

    def text(self, column: str) -> str:
        value = self.get(column)
        return value.decode(errors="replace") if isinstance(value, bytes) else "" if value is None else str(value)

    def json(self, column: str) -> dict[str, Any]:
        try:
            value = json.loads(self.text(column))
        except (ValueError, RecursionError):
            return {}
        return value if isinstance(value, dict) else {}


class Database:
    def __init__(self, path: Path, connection: sqlite3.Connection) -> None:
        self.name, self._connection = named(path), connection
        self.tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}

    def rows(self, table: str) -> Iterator[Row]:
        """Yield a table's rows, fetched a page at a time, so that no lock is held against the program meanwhile."""
        query = f'SELECT rowid AS "#", * FROM "{table}" WHERE rowid > ? ORDER BY rowid LIMIT {_ROWS_PER_PAGE}'
        last = -(2**63)
        while table in self.tables:
            cursor = self._connection.execute(query, [last])
            columns = [column[0] for column in cursor.description]
            if not (rows := [Row(zip(columns, values, strict=True)) for values in cursor.fetchall()]):
                return
            yield from rows
            last = rows[-1]["#"]

    def read(self, table: str, reader: Callable[[str, Row], Reading]) -> Reading:
        """Pass each row to `reader`, after a label that says where it is from. A bad row fails alone."""
        where = f"{self.name} ({table})"
        each = (guarded(f"{self.name} ({table}, row {row['#']})", reader(where, row)) for row in self.rows(table))
        return guarded(where, (finding for reading in each for finding in reading))


@contextmanager
def opened(path: Path) -> Iterator[Database]:
    """Open a database read-only.

    Opening one that uses a write-ahead log makes files beside it, which a read-only backup does not allow. So it is
    opened as immutable if it has no log at present.
    """
    frozen = not Path(f"{path}-wal").exists() and _uses_a_log(path)
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro&immutable={frozen:d}", uri=True)) as connection:
        connection.text_factory = lambda data: data.decode(errors="replace")
        yield Database(path, connection)


def _uses_a_log(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(20)[18:] == b"\2\2"
