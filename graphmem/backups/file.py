"""The backup file: gzipped JSON lines, between a header and a trailer. docs/backups.md describes it."""

import gzip
import hashlib
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from importlib.metadata import version
from typing import IO, Any

from graphmem.backups import lines
from graphmem.errors import InvalidInput
from graphmem.graph.links import Link
from graphmem.graph.nodes import Node, now, stamp
from graphmem.store.port import FORMAT, Entry, Head, Jotting, Record

_HEADER, _TRAILER = "graphmem_backup", "end"
_LONGEST_HEADER, _LONGEST_LINE = 2**16, 2**28
_HEAD = {"seq": int, "last_purge": int, "model": str, "demo": bool}
_GZIP = b"\x1f\x8b"


@dataclass
class Tally:
    """What some records come to. It does not depend on their order, so two stores can be compared by it."""

    counts: dict[str, int] = field(default_factory=lambda: dict.fromkeys(("nodes", "vectors", "links", "jottings"), 0))
    fingerprint: int = 0

    def add(self, record: Record) -> bytes:
        """Returns its line."""
        line = lines.encode(record)
        self.counts[{Node: "nodes", Entry: "nodes", Link: "links", Jotting: "jottings"}[type(record)]] += 1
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
    head: Head
    made_at: datetime
    tally: Tally


def write(file: IO[bytes], head: Head, records: Iterable[Record], made_at: datetime | None = None) -> Contents:
    contents, checksum = Contents(head, made_at or now(), Tally()), hashlib.sha256()
    state = {name: getattr(head, name) for name in _HEAD}
    header = {"format": head.format, "made_by": version("graphmem"), "made_at": stamp(contents.made_at), "head": state}
    with gzip.GzipFile("", "wb", compresslevel=1, fileobj=file) as packed:  # higher levels gain little on vectors

        def put(line: bytes) -> None:
            checksum.update(line)
            packed.write(line)

        put(lines.as_line(_HEADER, header))
        for record in records:
            put(contents.tally.add(record))
        packed.write(lines.as_line(_TRAILER, {**contents.tally.counts, "sha256": checksum.hexdigest()}))
    return contents


def _head(state: dict[str, Any], format_: object) -> Head:
    """It is written last, and not read back. A wrong one would leave a store that no restore could mend."""
    if {name: type(value) for name, value in state.items()} != _HEAD or state["seq"] < 0:
        raise ValueError(state)
    if not isinstance(format_, int) or format_ < 1:
        raise ValueError(format_)
    return Head(format_, **state)


class Reader:
    """Each pass reads the file from its start, and ends with an error unless all of it is as it was written."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        self._file, self._name = file, name

    def is_backup(self) -> bool:
        try:
            return self._unpacked().readline(_LONGEST_HEADER).lstrip(b"{ ").startswith(f'"{_HEADER}"'.encode())
        except (EOFError, zlib.error, gzip.BadGzipFile):
            return False

    def check(self) -> Contents:
        if not self.is_backup():
            raise InvalidInput(f"{self._name} is not a graphmem backup. `graphmem backup` makes one.")
        with self._damage():
            _, header = lines.read_line(self._unpacked().readline(_LONGEST_HEADER))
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
        with self._damage():
            yield from self._records({})

    def _records(self, trailer: dict[str, Any]) -> Iterator[Record]:
        stream = self._unpacked()
        checksum = hashlib.sha256(stream.readline(_LONGEST_HEADER))
        for line in iter(partial(stream.readline, _LONGEST_LINE), b""):
            sort, fields = lines.read_line(line)
            if sort == _TRAILER:
                trailer |= fields
                break
            checksum.update(line)
            yield lines.decode(sort, fields)
        if not trailer:
            raise EOFError
        if trailer["sha256"] != checksum.hexdigest() or stream.read(1):
            raise self._damaged("its checksum does not match")

    def _unpacked(self) -> IO[bytes] | gzip.GzipFile:
        """Some programs unpack what they download."""
        self._file.seek(0)
        is_packed = self._file.read(len(_GZIP)) == _GZIP
        self._file.seek(0)
        return gzip.GzipFile(mode="rb", fileobj=self._file) if is_packed else self._file

    @contextmanager
    def _damage(self) -> Iterator[None]:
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
