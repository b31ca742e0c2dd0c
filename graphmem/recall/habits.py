"""What recall notes about each agent: which genes it uses, and what each of its sessions has been given."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from graphmem.call import Call
from graphmem.graph.nodes import digest
from graphmem.store.port import Jotting


def given(call: Call, session_id: str) -> dict[str, str] | None:
    """The marks of the items that a session has had since its last compaction. None for a session that is new."""
    return _read(call, "given", session_id)


def note_given(call: Call, session_id: str, marks: Mapping[str, str]) -> None:
    _write(call, "given", marks, session_id)


def note_uses(call: Call, gene_ids: Iterable[str]) -> None:
    if used := Counter(set(gene_ids)):
        _write(call, "uses", Counter(_read(call, "uses")) + used)


def gene_ranks(call: Call) -> dict[str, int]:
    """Uses as of the last `rerank`, so that the brief holds still in between."""
    return _read(call, "ranks") or {}


def rerank(call: Call) -> None:
    _write(call, "ranks", _read(call, "uses") or {})


def _read(call: Call, book: str, subject: str = "") -> dict[str, Any] | None:
    found = call.store.jottings(book, key=digest(call.caller.id, subject))
    return dict(found[0].data) if found else None


def _write(call: Call, book: str, data: Mapping[str, Any], subject: str = "") -> None:
    call.store.jot(Jotting(book, digest(call.caller.id, subject), call.caller.own_scope, "", data))
