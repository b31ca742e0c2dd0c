"""Converts nodes, links and searches to Cypher parameters, and back."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from datetime import datetime
from typing import Any

import numpy as np

from graphmem.model.links import Link
from graphmem.model.nodes import FIELDS, TIMES, Node, digest, stamp
from graphmem.store.port import Entry, Head, Search, StateEntry, partition

NO_LIMIT = 2**31 - 1
"""Stands for "all" where a query needs a number of rows or of characters."""

_TYPES = {name: int if name in ("version", "seq") else str for name in FIELDS if name not in TIMES}
_ALWAYS = {*TIMES} - {"valid_to"}
_SCALARS = (str, int, float)


def to_head(fields: dict[str, Any]) -> Head:
    own = {name: value for name, value in fields.items() if name in Head.__dataclass_fields__}
    return Head(**own, kind_versions=json.loads(fields.get("marks", "{}")))


def from_head(head: Head) -> dict[str, Any]:
    fields = asdict(head)
    fields["marks"] = json.dumps(fields.pop("kind_versions"))
    return fields


def from_node(node: Node) -> dict[str, Any]:
    return {"label": label_of(node.kind), "fields": node.flat()}


def label_of(kind: str) -> str:
    return kind.title().replace("_", "")


def to_node(fields: dict[str, Any]) -> Node[Any]:
    """Read a node. If a hand removed one of its own fields or changed its type, that is blank and its version is 0."""
    props = {name: _plain(value) for name, value in fields.items() if value is not None}
    found = {name: props.pop(name, None) for name in FIELDS}
    times = {name: time for name in TIMES if (time := _time(found[name]))}
    plain = {name: found[name] if type(found[name]) is of_type else of_type() for name, of_type in _TYPES.items()}
    if any(plain[name] is not found[name] for name in plain) or not times.keys() >= _ALWAYS:
        plain |= {name: _as_text(found[name]) for name in ("name", "text")} | {"version": 0}
    own: dict[str, Any] = {**plain, **times, "props": props}
    return Node(**own)


def to_terms(terms: object) -> str:
    return terms if isinstance(terms, str) else ""


def _plain(value: Any) -> Any:
    """Turn Neo4j's dates, durations and points into text, so that history and backups can hold them."""
    if type(value) is list and value and not isinstance(value[0], _SCALARS):
        return list(map(str, value))
    return value if isinstance(value, (*_SCALARS, list)) else str(value)


def _time(text: str | None) -> datetime | None:
    try:
        time = datetime.fromisoformat(text) if text else None
    except ValueError:
        return None
    return time if time and time.tzinfo else None


def _as_text(value: object) -> str:
    return "\n".join(map(str, value)) if isinstance(value, list) else "" if value is None else str(value)


def to_link(fields: dict[str, Any]) -> Link:
    """Read a link. Of one that was drawn by hand, only the address and the weight count."""
    own = {name: fields.pop(name) for name in ("source", "type", "target", "scope", "weight")}
    if not all(name in fields for name in ("named", "author", "derived")) or not fields["created_at"]:
        return Link(**own)
    del fields["named"]
    own |= {name: fields.pop(name) for name in ("author", "derived")}
    return Link(**own, created_at=datetime.fromisoformat(fields.pop("created_at")), props=fields)


def link_address(link: Link) -> dict[str, Any]:
    return dict(zip(("source", "type", "target", "scope"), link.address, strict=True))


def from_link(link: Link) -> dict[str, Any]:
    own = {name: getattr(link, name) for name in ("scope", "author", "weight", "derived", "named")}
    return {**link_address(link), "fields": {**link.props, **own, "created_at": stamp(link.created_at)}}


def from_entry(entry: Entry) -> dict[str, Any]:
    node = entry.node
    return {
        "id": node.id,
        "version": node.version,
        "partition": partition(node.scope, node.kind, node.status),
        "terms": " ".join(entry.terms),
        "vector": None if entry.vector is None else entry.vector.tolist(),
    }


def to_entry(node: dict[str, Any], terms: str, vector: list[float] | None) -> Entry[Any]:
    return Entry(to_node(node), to_terms(terms).split(), None if vector is None else np.array(vector, np.float32))


def from_state(entry: StateEntry) -> dict[str, Any]:
    return {**vars(entry), "id": digest(*entry.slot), "data": json.dumps(entry.data, ensure_ascii=False)}


def to_state(fields: dict[str, Any]) -> StateEntry:
    return StateEntry(**{**fields, "data": json.loads(fields["data"]), "at": datetime.fromisoformat(fields["at"])})


def from_search(search: Search, kind: str) -> dict[str, Any]:
    partitions = search.partitions(kind)

    def lucene(terms: Iterable[str]) -> str:
        return f"+shelf:({' '.join(map(_quoted, partitions))})^0 +terms:({' '.join(map(_quoted, terms))})"

    return {
        "kind": kind,
        "partitions": partitions,
        "limit": search.most(kind),
        "all_terms": [lucene(search.terms)] if search.terms else [],
        "each_term": [lucene([term]) for term in search.terms],
    }


def every_term(terms: Iterable[str]) -> str:
    """Return the Lucene query for the nodes that hold all these terms."""
    return " ".join(f"+terms:{_quoted(term)}" for term in terms)


def _quoted(term: str) -> str:
    return '"' + term.replace("\\", "\\\\").replace('"', '\\"') + '"'
