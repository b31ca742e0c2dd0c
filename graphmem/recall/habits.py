"""What recall notes about each agent: which genes it uses, and what each of its sessions has been given."""

from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import Any

from graphmem.call import Call
from graphmem.graph.nodes import digest, now, stamp
from graphmem.store.port import Jotting, Slot

_IN_PLAY_WITHOUT_SESSION = timedelta(hours=6)


def given(call: Call, session_id: str) -> dict[str, str] | None:
    """The marks of the items that a session has had since its last compaction. None for a session that is new."""
    return noted(call, "given", session_id)


def note_given(call: Call, session_id: str, marks: Mapping[str, str]) -> None:
    note(call, "given", marks, session_id)


def note_uses(call: Call, gene_ids: Iterable[str]) -> None:
    if used := Counter(set(gene_ids)):
        note(call, "uses", Counter(noted(call, "uses")) + used)


def in_play(call: Call, session_id: str | None) -> set[str]:
    """The items that recall has chosen since the last task ended: in this session, or lately in none."""
    lately = stamp(now() - _IN_PLAY_WITHOUT_SESSION)
    loose = {item for item, at in (noted(call, "in play") or {}).items() if at > lately}
    return loose.union(noted(call, "in play", session_id) or ()) if session_id else loose


def note_in_play(call: Call, session_id: str | None, ids: Iterable[str]) -> None:
    if chosen := dict.fromkeys(ids, stamp(now())):
        note(call, "in play", (noted(call, "in play", session_id or "") or {}) | chosen, session_id or "")


def clear_in_play(call: Call, session_id: str | None) -> None:
    for subject in {session_id or "", ""}:
        note(call, "in play", {}, subject)


def gene_ranks(call: Call) -> dict[str, int]:
    """Uses as of the last `rerank`, so that the brief holds still in between."""
    return noted(call, "ranks") or {}


def rerank(call: Call) -> None:
    note(call, "ranks", noted(call, "uses") or {})


def slots(call: Call, session_id: str | None) -> set[Slot]:
    """All that a recall may read."""
    subjects = {"uses": "", "ranks": "", **dict.fromkeys(("given", "opening", "in play"), session_id or "")}
    return {(book, digest(call.caller.id, subject)) for book, subject in subjects.items()}


def noted(call: Call, book: str, subject: str = "") -> dict[str, Any] | None:
    found = call.store.jottings(book, key=digest(call.caller.id, subject))
    return dict(found[0].data) if found else None


def note(call: Call, book: str, data: Mapping[str, Any], subject: str = "") -> None:
    call.store.jot(Jotting(book, digest(call.caller.id, subject), call.caller.own_scope, "", data))
