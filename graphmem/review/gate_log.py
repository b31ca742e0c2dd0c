"""Logs what the write gate decided. A refused or merged text is kept here for a while, unless it held a secret."""

import secrets
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from graphmem.core.context import Context
from graphmem.core.operation import operation
from graphmem.gate.decision import doubted, screen
from graphmem.model.arguments import Limit, Offset
from graphmem.model.nodes import Status, digest
from graphmem.model.scopes import SHARED, is_private
from graphmem.model.wire import Decision, Outcome
from graphmem.review.model import GateEntry, GateLog
from graphmem.store.port import Filter, StateEntry

NAMESPACE = "gate"
LONGEST_TEXT = 4000
_MOST_READ = 10_000
_MOST_SEARCHED = 1_000_000


def log_decision(
    ctx: Context,
    gate: Decision,
    status: Outcome,
    scope: str,
    slug: str = "",
    text: str = "",
    *,
    about: str | None = None,
) -> None:
    """Log one decision of the gate. A purge of the node `about`, or else of the page at `slug`, erases the entry."""
    unstored = status in ("refused", "merged")
    if unstored and screen(slug, text):
        slug = text = ""
    data: dict[str, object] = {
        "agent": ctx.caller.name,
        "operation": ctx.operation,
        "scope": scope,
        "slug": slug or None,
    }
    data |= {"status": status, "text": text[:LONGEST_TEXT] if unstored and text else None}
    readers = scope if is_private(scope) else SHARED  # the owner reads every project's decisions
    data["gate"] = gate.model_dump()
    ctx.store.put_state(StateEntry(NAMESPACE, secrets.token_hex(8), readers, about or digest(scope, slug), data))


def entry(ctx: Context, entry_id: str) -> GateEntry | None:
    """Find an entry by its id, unless it is private to another agent or person."""
    found = ctx.store.get_state(NAMESPACE, key=entry_id, scopes=ctx.caller.scopes)
    return next(_entries(ctx, found), None)


def note_admission(ctx: Context, entry_id: str, node_id: str) -> None:
    """Note which memory an owner made of a refused text."""
    for logged in ctx.store.get_state(NAMESPACE, key=entry_id):
        ctx.store.put_state(replace(logged, data={**logged.data, "admitted_as": node_id}))


def _entries(ctx: Context, logged: Sequence[StateEntry]) -> Iterator[GateEntry]:
    """Read entries. One whose admission has been undone counts as refused again."""
    ids = [each.data["admitted_as"] for each in logged if "admitted_as" in each.data]
    gone = ctx.find_everywhere(Filter(ids=ids, statuses=[Status.DELETED]), whole=False) if ids else ()
    undone, doubt = {node.id for node in gone}, doubted().reason
    for each in logged:
        data = {**each.data, "admitted_as": None} if each.data.get("admitted_as") in undone else each.data
        yield GateEntry(id=each.key, at=each.at, unsure=each.data["gate"]["reason"] == doubt, **data)


def holding(ctx: Context, quotes: Callable[[str], bool]) -> list[str]:
    """Find the ids of the entries, in any scope, for whose text `quotes` is true."""
    logged = ctx.store.get_state(NAMESPACE, limit=_MOST_SEARCHED)
    return [each.key for each in logged if each.data["text"] and quotes(each.data["text"])]


def blank(ctx: Context, entry_id: str) -> None:
    """Keep an entry's decision, and drop what it was about."""
    for logged in ctx.store.get_state(NAMESPACE, key=entry_id):
        ctx.store.put_state(replace(logged, data={**logged.data, "slug": None, "text": None}))


@operation("GET /v1/gate/log", "writer")
def gate_log(ctx: Context, *, refused: bool = False, limit: Limit = 50, offset: Offset = 0) -> GateLog:
    """The gate's decisions of the last 90 days, newest first: your own, or for an owner all but the private ones."""
    caller, end = ctx.caller, offset + limit
    is_filtered = refused or not caller.has_role("owner")
    logged = ctx.store.get_state(NAMESPACE, scopes=caller.scopes, limit=_MOST_READ if is_filtered else end + 1)
    own = [each for each in logged if caller.has_role("owner") or each.data["agent"] == caller.name]
    entries = _entries(ctx, [each for each in own if not refused or each.data["status"] == "refused"])
    shown = list(islice((each for each in entries if not (refused and each.admitted_as)), end + 1))
    return GateLog(entries=shown[offset:end]).end_at(end, len(shown))
