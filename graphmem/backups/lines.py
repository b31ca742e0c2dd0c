"""Each record as one line of JSON. Equal records make equal lines, whichever store they came from."""

import base64
import json
from collections.abc import Mapping
from datetime import datetime
from typing import Any

import numpy as np

from graphmem.graph.links import Link
from graphmem.graph.nodes import FIELDS, TIMES, Node, stamp
from graphmem.store.port import Entry, Jotting, Record, Vector

_FLOATS = "<f4"
_json = json.JSONEncoder(ensure_ascii=False, sort_keys=True, separators=(",", ":")).encode


def as_line(sort: str, fields: Mapping[str, Any]) -> bytes:
    return f"{_json({sort: fields})}\n".encode()


def read_line(line: bytes) -> tuple[str, dict[str, Any]]:
    ((sort, fields),) = json.loads(line).items()
    return sort, dict(fields)


def encode(record: Record) -> bytes:
    match record:
        case Node():
            return as_line("node", _node(record))
        case Entry():
            vector = None if record.vector is None else _packed(record.vector)
            return as_line("node", {**_node(record.node), "terms": " ".join(record.terms), "vector": vector})
        case Link():
            own = {name: getattr(record, name) for name in ("source", "type", "target", "scope", "author", "derived")}
            more = {"weight": float(record.weight), "created_at": stamp(record.created_at)}
            return as_line("link", {**own, **more, "props": _props(record.props)})
        case Jotting():
            return as_line("jotting", {**vars(record), "at": stamp(record.at)})


def decode(sort: str, fields: dict[str, Any]) -> Record:
    fields |= {name: datetime.fromisoformat(fields[name]) for name in (*TIMES, "at") if fields.get(name)}
    if sort != "node":
        record: Record = {"link": Link, "jotting": Jotting}[sort](**fields)
        return record
    if "terms" not in fields:
        return Node(**fields)
    terms, vector = fields.pop("terms").split(), fields.pop("vector")
    return Entry(Node(**fields), terms, np.frombuffer(base64.b64decode(vector), _FLOATS) if vector else None)


def _node(node: Node) -> dict[str, Any]:
    own = {name: getattr(node, name) for name in FIELDS}
    return {**own, **{name: stamp(own[name]) for name in TIMES if own[name]}, "props": _props(node.props)}


def _packed(vector: Vector) -> str:
    return base64.b64encode(vector.astype(_FLOATS).tobytes()).decode()


def _props(props: Mapping[str, Any]) -> dict[str, Any]:
    """As every store can hold them: with no nulls, and with the numbers in a list of one type."""
    return {name: _uniform(value) for name, value in props.items() if value is not None}


def _uniform(value: Any) -> Any:
    mixed = isinstance(value, list | tuple) and set(map(type, value)) == {int, float}
    return list(map(float, value)) if mixed else value
