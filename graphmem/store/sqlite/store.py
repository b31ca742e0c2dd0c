"""Implements the port on SQLite, with one file for the graph and one for state entries."""

import json
import sqlite3
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from importlib.resources import files
from pathlib import Path
from sqlite3 import Connection
from typing import Literal

from graphmem.errors import StaleVersion, Unavailable
from graphmem.model.links import Link, Subgraph
from graphmem.model.nodes import Kind, Node, Props, digest, stamp
from graphmem.store.port import (
    Batch,
    Dump,
    Entry,
    Filter,
    Found,
    Head,
    Order,
    Record,
    Search,
    Slot,
    StateEntry,
    Step,
    Survey,
    next_head,
)
from graphmem.store.sqlite import dumping, index, rows, walk
from graphmem.store.sqlite.database import Database, as_list
from graphmem.store.sqlite.state import StateFile
from graphmem.store.sqlite.vectors import Vectors

_OLDEST_SQLITE = (3, 35)  # for RETURNING
_CONDITIONS = {
    "kinds": "n.kind IN (SELECT value FROM json_each(:kinds))",
    "scopes": "n.scope IN (SELECT value FROM json_each(:scopes))",
    "statuses": "n.status IN (SELECT value FROM json_each(:statuses))",
    "ids": "n.id IN (SELECT value FROM json_each(:ids))",
    "keys": "n.key IN (SELECT value FROM json_each(:keys))",
    "props": "NOT EXISTS (SELECT 1 FROM json_each(:props) p WHERE json_extract(n.props, p.fullkey) IS NOT p.value)",
    "seq_after": "n.seq > :seq_after",
    "updated_after": "n.updated_at > :updated_after",
    "updated_before": "n.updated_at < :updated_before",
    "awaiting_vector": "n.id IN (SELECT node FROM entries WHERE awaiting_vector)",
}


class SqliteStore:
    name, is_remote = "sqlite", False

    def __init__(self, folder: Path) -> None:
        if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
            raise Unavailable(f"This Python has SQLite {sqlite3.sqlite_version}; graphmem needs 3.35 or later.")
        schemas = files(__package__)
        self._graph = Database(folder / "graph.db", (schemas / "graph.sql").read_text("utf-8"), durable=True)
        self._state_database = Database(
            folder / "jottings.db", (schemas / "state.sql").read_text("utf-8"), durable=False
        )
        self._state, self._words, self._vectors = StateFile(self._state_database), index.WordSearch(), Vectors()

    def head(self, *, settled: bool = False) -> Head:
        with self._graph.connection() as db:
            return rows.read_head(db)

    def write(self, work: Callable[[Head], Batch]) -> None:
        self._state.flush()
        with self._graph.transaction() as db:
            batch = work(before := rows.read_head(db))
            claimed = [(node.id, node.version, handle) for handle, node in batch.claim.items()]
            db.executemany("UPDATE nodes SET id = ?, version = ? WHERE id = ?", claimed)
            deleted = [kind for node_id in batch.delete for kind in _delete(db, node_id)]
            db.executemany(
                "DELETE FROM links WHERE (source, type, target, scope) = (?, ?, ?, ?)",
                [link.address for link in batch.unlink],
            )
            for node in batch.put:
                _put(db, node)
            db.executemany("REPLACE INTO links VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", map(rows.from_link, batch.link))
            for entry in batch.index:
                index.add_entry(db, entry)
            if batch != Batch():
                rows.write_head(db, next_head(before, batch, deleted))

    def find(
        self,
        which: Filter[Props],
        *,
        order: Order = "key",
        descending: bool = False,
        limit: int | None = None,
        offset: int = 0,
        whole: bool = True,
    ) -> list[Node[Props]]:
        where, given = _where(which)
        query = (
            f"SELECT {rows.WHOLE_NODE if whole else rows.NODE_PREVIEW} FROM nodes n WHERE {where}"
            f" ORDER BY n.{order} {'DESC' if descending else 'ASC'}, n.key, n.scope LIMIT :limit OFFSET :offset"
        )
        with self._graph.connection() as db:
            found = db.execute(query, {**given, "limit": -1 if limit is None else limit, "offset": offset})
            return [rows.to_node(row) for row in found]

    def count(self, which: Filter) -> dict[str, int]:
        where, given = _where(which)
        with self._graph.connection() as db:
            return dict(
                db.execute(f"SELECT kind, count(*) FROM nodes n WHERE {where} GROUP BY +kind", given).fetchall()
            )

    def links(self, ids: Collection[str], direction: Literal["out", "in"], types: Sequence[str]) -> list[Link]:
        end = "source" if direction == "out" else "target"
        query = f"SELECT * FROM links l WHERE {end} IN (SELECT value FROM json_each(:ids)) AND {walk.of_types(types)}"
        with self._graph.connection() as db:
            found = db.execute(f"{query} ORDER BY created_at", {"ids": as_list(ids), "types": as_list(types)})
            return [rows.to_link(row) for row in found]

    def links_fingerprint(self, ids: Collection[str], types: Sequence[str]) -> str:
        joined = "SELECT group_concat(source || type || target || scope) FROM links l"
        query = " UNION ALL ".join(
            f"{joined} WHERE {end} IN (SELECT value FROM json_each(:ids)) AND {walk.of_types(types)}"
            for end in ("source", "target")
        )
        with self._graph.connection() as db:
            return digest(
                *(text or "" for (text,) in db.execute(query, {"ids": as_list(ids), "types": as_list(types)}))
            )

    def entries(self, which: Filter[Props]) -> list[Entry[Props]]:
        with self._graph.connection() as db:
            return list(index.entries(db, *_where(which)))

    def search(self, search: Search) -> dict[str, Found]:
        with self._graph.snapshot() as db:
            return index.search(db, self._words, self._vectors, search)

    def gather(self, search: Search, slots: Collection[Slot]) -> tuple[dict[str, Found], list[StateEntry]]:
        return self.search(search), [each for namespace, key in slots for each in self.get_state(namespace, key=key)]

    def holding(self, kind: Kind[Props], groups: Sequence[Sequence[str]]) -> list[Node[Props]]:
        with self._graph.snapshot() as db:
            return index.holding(db, kind, groups)

    def walk(
        self, seeds: Collection[str], steps: Sequence[Step], scopes: Sequence[str], *, also: Collection[str] = ()
    ) -> Subgraph:
        with self._graph.snapshot() as db:
            return walk.walk(db, seeds, steps, scopes, also)

    def walk_routes(self, lit: Collection[str], fitting: Collection[str], scopes: Sequence[str]) -> Subgraph:
        with self._graph.snapshot() as db:
            return walk.walk_routes(db, lit, fitting, scopes)

    def survey(self, kinds: Collection[Kind], by_label: Collection[Kind]) -> Survey:
        with self._graph.snapshot() as db:
            nodes = list(map(rows.to_node, db.execute(f"SELECT {rows.WHOLE_NODE} FROM nodes n")))
            links = list(map(rows.to_link, db.execute("SELECT * FROM links")))
        return Survey(nodes, links, {node.id: node.id for node in nodes})

    def reset_vectors(self, model: str, dimensions: int) -> None:
        with self._graph.transaction() as db:
            head = rows.read_head(db)
            if head.model != model:
                index.drop_vectors(db)
                rows.write_head(db, replace(head, model=model))

    def put_state(self, *entries: StateEntry, wait: bool = True) -> None:
        self._state.put(entries)

    def get_state(
        self, namespace: str, *, key: str | None = None, scopes: Sequence[str] | None = None, limit: int = 1
    ) -> list[StateEntry]:
        return self._state.find(namespace, key, scopes, limit)

    def erase(self, *, about: Collection[str] = (), before: datetime | None = None) -> None:
        self._state.erase(about, before)

    def scrub(self) -> list[str]:
        self._words.forget()
        self._vectors.forget()
        with self._graph.transaction() as db:
            db.execute("INSERT INTO words (words) VALUES ('optimize')")
        databases = (self._graph, self._state_database)
        stale = [f"{each.path.name}, which could not be rewritten" for each in databases if not each.rewrite()]
        busy = [each for each in databases if not each.empty_log()]
        return [*stale, *(f"{each.path.name}-wal, until the process that is reading it closes" for each in busy)]

    def dump(self) -> Dump:
        return dumping.dump(self._graph, self._state_database)

    def count_undumpable(self) -> int:
        return 0  # those columns are NOT NULL

    def load(self, records: Iterable[Record]) -> None:
        dumping.load(self._graph, self._state_database, records)

    def close(self) -> None:
        self._vectors.forget()
        self._graph.close()
        self._state.close()


def _delete(db: Connection, node_id: str) -> list[str]:
    """Delete a node. Return its kind in a list, which is empty if it was not there."""
    index.drop_entry(db, node_id)
    return [kind for (kind,) in db.execute("DELETE FROM nodes WHERE id = ? RETURNING kind", [node_id])]


def _put(db: Connection, node: Node) -> None:
    try:
        written = db.execute(rows.INSERT_NODE if node.version == 1 else rows.UPDATE_NODE, rows.from_node(node)).rowcount
    except sqlite3.IntegrityError:
        written = 0
    if not written:
        raise StaleVersion("Another write came first. Read again, then retry.")
    if node.version > 1:
        index.drop_entry(db, node.id)


def _where(which: Filter) -> tuple[str, dict[str, object]]:
    given = which.conditions()
    clauses = [_CONDITIONS[name] for name in given]
    if which.ids is not None:  # the unary plus keeps the planner from preferring the index on kind
        clauses = [clause.replace("n.kind", "+n.kind") for clause in clauses]
    return " AND ".join(clauses) or "1", {name: _parameter(value) for name, value in given.items()}


def _parameter(value: object) -> object:
    if isinstance(value, datetime):
        return stamp(value)
    if isinstance(value, dict):
        return json.dumps(value)
    return as_list(value) if isinstance(value, Collection) else value
