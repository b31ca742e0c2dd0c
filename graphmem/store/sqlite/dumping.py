"""Reads out all that the store holds, and reads it in again."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from sqlite3 import Connection

import numpy as np

from graphmem.errors import InvalidInput
from graphmem.model.links import Link
from graphmem.model.nodes import Node
from graphmem.store.port import UNFINISHED, Entry, Head, Record, StateEntry
from graphmem.store.sqlite import index, rows
from graphmem.store.sqlite.database import Database

_NODES = f"""
    SELECT {rows.WHOLE_NODE}, e.terms, v.vector
    FROM nodes n LEFT JOIN entries e ON e.node = n.id LEFT JOIN vectors v ON v.node = n.id
"""


@contextmanager
def dump(graph: Database, state: Database) -> Iterator[tuple[Head, Iterator[Record]]]:
    with graph.snapshot() as db, state.snapshot() as state_db:
        yield rows.read_head(db), _records(db, state_db)


def _records(db: Connection, state_db: Connection) -> Iterator[Record]:
    for row in db.execute(_NODES):
        node, vector = rows.to_node(row), np.frombuffer(row["vector"], "<f4") if row["vector"] else None
        yield node if row["terms"] is None else Entry(node, row["terms"].split(), vector)
    yield from map(rows.to_link, db.execute("SELECT * FROM links"))
    yield from map(rows.to_state, state_db.execute("SELECT * FROM jottings"))


def load(graph: Database, state: Database, records: Iterable[Record]) -> None:
    """Replace all that is stored, in one transaction for each file.

    The graph's commits first, so that it says UNFINISHED if the other fails.
    """
    try:
        with state.transaction() as state_db, graph.transaction() as db:
            _clear(db, state_db)
            for record in records:
                _add(db, state_db, record)
            rows.write_head(db, UNFINISHED)
    except sqlite3.IntegrityError as error:
        raise InvalidInput(f"These records do not make a graph: {error}.") from error
    graph.empty_log()  # or it would stay as large as the brain


def _clear(db: Connection, state_db: Connection) -> None:
    for (node_id,) in db.execute("SELECT id FROM nodes"):
        index.drop_entry(db, node_id)
    db.execute("DELETE FROM links")
    db.execute("DELETE FROM nodes")
    db.execute("DELETE FROM vectors")
    db.execute("INSERT INTO words (words) VALUES ('delete-all')")
    state_db.execute("DELETE FROM jottings")


def _add(db: Connection, state_db: Connection, record: Record) -> None:
    match record:
        case Node():
            db.execute(rows.INSERT_NODE, rows.from_node(record))
        case Entry():
            db.execute(rows.INSERT_NODE, rows.from_node(record.node))
            index.add_entry(db, record)
        case Link():
            db.execute("INSERT INTO links VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows.from_link(record))
        case StateEntry():
            state_db.execute(
                "INSERT INTO jottings VALUES (:namespace, :key, :scope, :about, :data, :at)", rows.from_state(record)
            )
