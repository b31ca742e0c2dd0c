"""Nodes, links and searches as Cypher parameters, and back."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from datetime import datetime
from typing import Any

import numpy as np

from graphmem.graph.links import Link
from graphmem.graph.nodes import Node, digest, stamp
from graphmem.store.port import Entry, Head, Jotting, Search, shelf


def to_head(fields: dict[str, Any]) -> Head:
    own = {name: value for name, value in fields.items() if name in Head.__dataclass_fields__}
    return Head(**own | {"marks": json.loads(own.get("marks", "{}"))})


def from_head(head: Head) -> dict[str, Any]:
    return asdict(head) | {"marks": json.dumps(head.marks)}


def from_node(node: Node) -> dict[str, Any]:
    return {"label": node.kind.title().replace("_", ""), "fields": node.flat()}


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
        "shelf": shelf(node.scope, node.kind, node.status),
        "terms": " ".join(entry.terms),
        "vector": None if entry.vector is None else entry.vector.tolist(),
    }


def to_entry(node: dict[str, Any], terms: str, vector: list[float] | None) -> Entry:
    return Entry(Node.from_flat(node), terms.split(), None if vector is None else np.array(vector, np.float32))


def from_jotting(jotting: Jotting) -> dict[str, Any]:
    return {**vars(jotting), "id": digest(*jotting.slot), "data": json.dumps(jotting.data, ensure_ascii=False)}


def to_jotting(fields: dict[str, Any]) -> Jotting:
    return Jotting(**{**fields, "data": json.loads(fields["data"]), "at": datetime.fromisoformat(fields["at"])})


def from_search(search: Search, kind: str) -> dict[str, Any]:
    shelves = search.shelves(kind)

    def lucene(terms: Iterable[str]) -> str:
        return f"+shelf:({' '.join(map(_quoted, shelves))})^0 +terms:({' '.join(map(_quoted, terms))})"

    return {
        "kind": kind,
        "shelves": shelves,
        "limit": search.most(kind),
        "all_terms": [lucene(search.terms)] if search.terms else [],
        "each_term": [lucene([term]) for term in search.terms],
    }


def every_term(terms: Iterable[str]) -> str:
    return " ".join(f"+terms:{_quoted(term)}" for term in terms)


def _quoted(term: str) -> str:
    return '"' + term.replace("\\", "\\\\").replace('"', '\\"') + '"'
