"""Writes and reads the backup file: gzipped JSON lines, between a header and a trailer.

docs/backups.md describes it.
"""

import base64
import gzip
import hashlib
import json
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from importlib.metadata import version
from typing import IO, Any

import numpy as np

from graphmem.errors import InvalidInput
from graphmem.model.links import Link
from graphmem.model.nodes import FIELDS, TIMES, Node, now, stamp
from graphmem.store.port import FORMAT, Entry, Head, Record, StateEntry, Vector

_VECTOR_DTYPE = "<f4"
_json = json.JSONEncoder(ensure_ascii=False, sort_keys=True, separators=(",", ":")).encode
_HEADER = "graphmem_backup"
_TRAILER = "end"
_MAX_HEADER_BYTES = 2**16
_MAX_LINE_BYTES = 2**28
_HEAD_FIELDS = {"seq": int, "last_purge": int, "model": str, "demo": bool}
_GZIP_MAGIC = b"\x1f\x8b"


def as_line(line_type: str, fields: Mapping[str, Any]) -> bytes:
    return f"{_json({line_type: fields})}\n".encode()


def read_line(line: bytes) -> tuple[str, dict[str, Any]]:
    ((line_type, fields),) = json.loads(line).items()
    return line_type, dict(fields)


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
        case StateEntry():
            own = {name: getattr(record, name) for name in ("key", "scope", "about", "data")}
            return as_line("jotting", {**own, "book": record.namespace, "at": stamp(record.at)})


def decode(line_type: str, fields: dict[str, Any]) -> Record:
    fields |= {name: datetime.fromisoformat(fields[name]) for name in (*TIMES, "at") if fields.get(name)}
    if line_type == "link":
        return Link(**fields)
    if line_type == "jotting":
        return StateEntry(fields.pop("book"), **fields)
    if line_type != "node":
        raise ValueError(line_type)
    if "terms" not in fields:
        return Node(**fields)
    terms, vector = fields.pop("terms").split(), fields.pop("vector")
    return Entry(Node(**fields), terms, np.frombuffer(base64.b64decode(vector), _VECTOR_DTYPE) if vector else None)


def _node(node: Node) -> dict[str, Any]:
    own = {name: getattr(node, name) for name in FIELDS}
    return {**own, **{name: stamp(own[name]) for name in TIMES if own[name]}, "props": _props(node.props)}


def _packed(vector: Vector) -> str:
    return base64.b64encode(vector.astype(_VECTOR_DTYPE).tobytes()).decode()


def _props(props: Mapping[str, Any]) -> dict[str, Any]:
    """Return props as every store can hold them: with no nulls, and with the numbers in a list all of one type."""
    return {name: _uniform(value) for name, value in props.items() if value is not None}


def _uniform(value: Any) -> Any:
    mixed = isinstance(value, list | tuple) and set(map(type, value)) == {int, float}
    return list(map(float, value)) if mixed else value


@dataclass
class Tally:
    """Counts and hashes records. It does not depend on their order, so two stores can be compared by it."""

    counts: dict[str, int] = field(default_factory=lambda: dict.fromkeys(("nodes", "vectors", "links", "jottings"), 0))
    fingerprint: int = 0

    def add(self, record: Record) -> bytes:
        """Count a record, and return its line."""
        line = encode(record)
        self.counts[{Node: "nodes", Entry: "nodes", Link: "links", StateEntry: "jottings"}[type(record)]] += 1
        self.counts["vectors"] += isinstance(record, Entry) and record.vector is not None
        self.fingerprint += int.from_bytes(hashlib.sha256(line).digest())
        return line

    @property
    def records(self) -> int:
        return sum(self.counts.values()) - self.counts["vectors"]

    @classmethod
    def of(cls, records: Iterable[Record]) -> "Tally":
        tally = cls()
        for record in records:
            tally.add(record)
        return tally


@dataclass(frozen=True)
class Contents:
    """Describes what a backup holds."""

    head: Head
    made_at: datetime
    tally: Tally


def write(file: IO[bytes], head: Head, records: Iterable[Record], made_at: datetime | None = None) -> Contents:
    """Write a head and its records to a file, as a backup."""
    contents, checksum = Contents(head, made_at or now(), Tally()), hashlib.sha256()
    state = {name: getattr(head, name) for name in _HEAD_FIELDS}
    header = {"format": head.format, "made_by": version("graphmem"), "made_at": stamp(contents.made_at), "head": state}
    with gzip.GzipFile("", "wb", compresslevel=1, fileobj=file) as packed:  # higher levels gain little on vectors

        def put(line: bytes) -> None:
            checksum.update(line)
            packed.write(line)

        put(as_line(_HEADER, header))
        for record in records:
            put(contents.tally.add(record))
        packed.write(as_line(_TRAILER, {**contents.tally.counts, "sha256": checksum.hexdigest()}))
    return contents


def _head(state: dict[str, Any], format_: object) -> Head:
    """Read and check a header's head.

    A restore writes it last and does not read it back, so a wrong one would leave a store that no restore could mend.
    """
    if {name: type(value) for name, value in state.items()} != _HEAD_FIELDS or state["seq"] < 0:
        raise ValueError(state)
    if not isinstance(format_, int) or format_ < 1:
        raise ValueError(format_)
    return Head(format_, **state)


class Reader:
    """Reads a backup.

    Each pass starts at the top of the file, and ends with an error unless all of it is as it was written.
    """

    def __init__(self, file: IO[bytes], name: str) -> None:
        self._file, self._name = file, name

    def is_backup(self) -> bool:
        try:
            return self._unpacked().readline(_MAX_HEADER_BYTES).lstrip(b"{ ").startswith(f'"{_HEADER}"'.encode())
        except (EOFError, zlib.error, gzip.BadGzipFile):
            return False

    def check(self) -> Contents:
        """Read the whole file and describe it, or raise InvalidInput."""
        if not self.is_backup():
            raise InvalidInput(f"{self._name} is not a graphmem backup. `graphmem backup` makes one.")
        with self._reporting_damage():
            _, header = read_line(self._unpacked().readline(_MAX_HEADER_BYTES))
            if header["format"] > FORMAT:
                raise InvalidInput(
                    f"{self._name} is in format {header['format']}, and this graphmem reads up to {FORMAT}: upgrade."
                )
            head, made_at = _head(header["head"], header["format"]), datetime.fromisoformat(header["made_at"])
            tally, trailer = Tally(), dict[str, Any]()
            for record in self._records(trailer):
                tally.add(record)
            if any(trailer[name] != count for name, count in tally.counts.items()):
                raise self._damaged("its counts do not match")
        return Contents(head, made_at, tally)

    def records(self) -> Iterator[Record]:
        with self._reporting_damage():
            yield from self._records({})

    def _records(self, trailer: dict[str, Any]) -> Iterator[Record]:
        stream = self._unpacked()
        checksum = hashlib.sha256(stream.readline(_MAX_HEADER_BYTES))
        for line in iter(partial(stream.readline, _MAX_LINE_BYTES), b""):
            line_type, fields = read_line(line)
            if line_type == _TRAILER:
                trailer |= fields
                break
            checksum.update(line)
            yield decode(line_type, fields)
        if not trailer:
            raise EOFError
        if trailer["sha256"] != checksum.hexdigest() or stream.read(1):
            raise self._damaged("its checksum does not match")

    def _unpacked(self) -> IO[bytes] | gzip.GzipFile:
        """Return the file's lines from the start, gzipped or not: some programs unpack what they download."""
        self._file.seek(0)
        is_packed = self._file.read(len(_GZIP_MAGIC)) == _GZIP_MAGIC
        self._file.seek(0)
        return gzip.GzipFile(mode="rb", fileobj=self._file) if is_packed else self._file

    @contextmanager
    def _reporting_damage(self) -> Iterator[None]:
        try:
            yield
        except EOFError:
            raise self._damaged("it is cut short") from None
        except (zlib.error, gzip.BadGzipFile):
            raise self._damaged("it cannot be unpacked") from None
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError, OverflowError):
            raise self._damaged("a line of it cannot be read") from None
        except OSError as error:
            raise self._damaged(str(error.strerror)) from error

    def _damaged(self, cause: str) -> InvalidInput:
        return InvalidInput(f"{self._name} is damaged: {cause}. Use another copy of it, or an earlier backup.")
