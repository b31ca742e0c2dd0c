"""Converts nodes, links, state entries and the head to rows, and back."""

import json
from dataclasses import asdict
from datetime import datetime
from sqlite3 import Connection, Row
from typing import Any

from graphmem.model.links import Link
from graphmem.model.nodes import FIELDS, Node, stamp
from graphmem.store.port import PREVIEW, Head, StateEntry
from graphmem.store.sqlite.database import from_json

_BUT_TEXT = "n.id, n.kind, n.scope, n.key, n.name, n.status, n.version, n.author, n.seq, n.props"
_TIMES = "n.created_at, n.updated_at, n.valid_from, n.valid_to"
WHOLE_NODE = f"{_BUT_TEXT}, {_TIMES}, n.text"
NODE_PREVIEW = f"{_BUT_TEXT}, {_TIMES}, substr(n.text, 1, {PREVIEW})"
EXACT_WEIGHT = "json(quote(weight))"  # JSON would round it to 15 digits
LINK = f"source, type, target, scope, author, {EXACT_WEIGHT}, derived, named, created_at, props"
_COLUMNS = (*FIELDS, "props")
INSERT_NODE = f"INSERT INTO nodes ({', '.join(_COLUMNS)}) VALUES ({', '.join(f':{name}' for name in _COLUMNS)})"
UPDATE_NODE = (
    f"UPDATE nodes SET {', '.join(f'{name} = :{name}' for name in _COLUMNS if name != 'id')}"
    " WHERE id = :id AND version = :version - 1"
)

_time = datetime.fromisoformat


def read_head(db: Connection) -> Head:
    state = {name: value for (row,) in db.execute("SELECT state FROM head") for name, value in from_json(row).items()}
    return Head(kind_versions=state.pop("marks", {}), **state)


def write_head(db: Connection, head: Head) -> None:
    """Write the head.

    The kinds' versions only serve caches, so they have a row of their own, which a reader of the format may pass over.
    """
    state = asdict(head)
    marks = {"marks": state.pop("kind_versions")}
    db.execute("REPLACE INTO head (rowid, state) VALUES (1, ?), (2, ?)", [json.dumps(state), json.dumps(marks)])
    if db.execute("PRAGMA user_version").fetchone()[0] != head.format:
        db.execute(f"PRAGMA user_version = {head.format:d}")


def to_node(row: Row | list[Any]) -> Node[Any]:
    """Read a node from a row's first columns.

    That is done by position for speed: a search makes a hundred nodes, and a start thousands.
    """
    node_id, kind, scope, key, name, status, version, author, seq, props, created, updated, since, until, text = row[
        :15
    ]
    return Node(
        id=node_id,
        kind=kind,
        scope=scope,
        key=key,
        name=name,
        text=text,
        props=from_json(props),
        status=status,
        version=version,
        author=author,
        seq=seq,
        created_at=_time(created),
        updated_at=_time(updated),
        valid_from=_time(since),
        valid_to=until and _time(until),
    )


def from_node(node: Node) -> dict[str, Any]:
    return {**node.flat(), "props": json.dumps(node.props, ensure_ascii=False)}


def to_link(row: Row | list[Any]) -> Link:
    source, link_type, target, scope, author, weight, derived, _, created, props = row
    return Link(source, link_type, target, scope, author, weight, bool(derived), from_json(props), _time(created))


def from_link(link: Link) -> tuple[object, ...]:
    props = json.dumps(link.props, ensure_ascii=False)
    return *link.address, link.author, link.weight, link.derived, link.named, stamp(link.created_at), props


def to_state(row: Row) -> StateEntry:
    return StateEntry(row["book"], row["key"], row["scope"], row["about"], json.loads(row["data"]), _time(row["at"]))


def from_state(entry: StateEntry) -> dict[str, object]:
    return {**vars(entry), "data": json.dumps(entry.data, ensure_ascii=False), "at": stamp(entry.at)}
