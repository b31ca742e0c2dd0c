"""Record which genes each agent uses, and what each of its sessions and packets was given."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from datetime import datetime, timedelta
from typing import Any

from graphmem.core.context import Context
from graphmem.genes.model import GENE
from graphmem.model.nodes import digest, now, stamp
from graphmem.recall.replies import Item
from graphmem.sessions.log import gist
from graphmem.store.port import Slot, StateEntry
from graphmem.text.frames import without_frames

_IN_PLAY_WITHOUT_SESSION = timedelta(hours=6)


def given(ctx: Context, session_id: str) -> dict[str, str] | None:
    """The marks of the items that a session has had since its last compaction. None for a session that is new."""
    return noted(ctx, "given", session_id)


def note_given(ctx: Context, session_id: str, marks: Mapping[str, str]) -> None:
    note(ctx, "given", marks, session_id)


def note_uses(ctx: Context, gene_ids: Iterable[str]) -> None:
    if used := Counter(set(gene_ids)):
        note(ctx, "uses", Counter(noted(ctx, "uses")) + used)


def in_play(ctx: Context, session_id: str | None) -> set[str]:
    """The items that recall has chosen since the last task ended: in this session, or lately in none."""
    lately = stamp(now() - _IN_PLAY_WITHOUT_SESSION)
    loose = {item for item, at in (noted(ctx, "in play") or {}).items() if at > lately}
    return loose.union(noted(ctx, "in play", session_id) or ()) if session_id else loose


def note_in_play(ctx: Context, session_id: str | None, ids: Iterable[str]) -> None:
    if chosen := dict.fromkeys(ids, stamp(now())):
        note(ctx, "in play", (noted(ctx, "in play", session_id or "") or {}) | chosen, session_id or "")


def clear_in_play(ctx: Context, session_id: str | None) -> None:
    for subject in {session_id or "", ""}:
        note(ctx, "in play", {}, subject)


def gene_ranks(ctx: Context) -> dict[str, int]:
    """Uses as of the last `rerank`, so that the brief holds still in between."""
    return noted(ctx, "ranks") or {}


def rerank(ctx: Context) -> None:
    note(ctx, "ranks", noted(ctx, "uses") or {})


def slots(ctx: Context, session_id: str | None) -> set[Slot]:
    """All that a recall may read."""
    subjects = {"uses": "", "ranks": "", **dict.fromkeys(("given", "opening", "in play"), session_id or "")}
    return {(book, digest(ctx.caller.id, subject)) for book, subject in subjects.items()}


def noted(ctx: Context, book: str, subject: str = "") -> dict[str, Any] | None:
    found = ctx.store.get_state(book, key=digest(ctx.caller.id, subject))
    return dict(found[0].data) if found else None


def note(ctx: Context, book: str, data: Mapping[str, Any], subject: str = "") -> None:
    ctx.store.put_state(StateEntry(book, digest(ctx.caller.id, subject), ctx.caller.own_scope, "", data))


PACKETS = "packets"
_LATEST = 200


@dataclass(frozen=True, kw_only=True)
class Sent:
    id: str
    agent: str
    scopes: list[str]  # that were in play, the agent's own first
    session: str
    asked: str  # tells the message among the logged turns, if it was logged
    items: list[str]
    genes: list[str]  # as routed, with those that the agent had already
    helpful: list[str] = field(default_factory=list)
    wrong: list[str] = field(default_factory=list)
    counted: bool = False  # its task has ended
    at: datetime = field(default_factory=now)

    def answers(self, message: str) -> bool:
        return self.asked == _fingerprint(self.id, message)

    def keep(self, ctx: Context) -> None:
        data = {name: value for name, value in asdict(self).items() if name != "at"}
        ctx.store.put_state(StateEntry(PACKETS, self.id, self.scopes[0], "", data, self.at))


def note_sent(
    ctx: Context, packet_id: str, session_id: str | None, task: str | None, items: Sequence[Item], found: Sequence[Item]
) -> None:
    Sent(
        id=packet_id,
        agent=ctx.caller.name,
        scopes=list(ctx.caller.scopes),
        session=digest(session_id or ""),
        asked=_fingerprint(packet_id, task) if task else "",
        items=list(dict.fromkeys(item.id for item in items)),
        genes=[item.id for item in found if item.kind == GENE],
    ).keep(ctx)


def sent_as(ctx: Context, packet_id: str) -> Sent | None:
    """Whoever's it was."""
    return next((Sent(**each.data, at=each.at) for each in ctx.store.get_state(PACKETS, key=packet_id)), None)


def sent_in(ctx: Context, session_id: str | None) -> list[Sent]:
    """The caller's latest packets in a session, or in none, newest first."""
    found = ctx.store.get_state(PACKETS, scopes=[ctx.caller.own_scope], limit=_LATEST)
    return [Sent(**each.data, at=each.at) for each in found if each.data["session"] == digest(session_id or "")]


def _fingerprint(packet_id: str, message: str) -> str:
    return digest(packet_id, gist("user", without_frames(message).strip()))
