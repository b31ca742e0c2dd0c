"""What the gate decided. A refused or merged text is kept here for a while, unless it held a secret."""

import secrets
from collections.abc import Callable
from dataclasses import replace

from graphmem.core.context import Context
from graphmem.core.operation import operation
from graphmem.gate.decision import screen
from graphmem.model.arguments import Limit
from graphmem.model.nodes import digest
from graphmem.model.scopes import SHARED, is_private
from graphmem.model.wire import Decision, Outcome
from graphmem.review.model import GateEntry, GateLog
from graphmem.store.port import StateEntry

BOOK = "gate"
_LONGEST_TEXT = 4000
_MOST_READ, _MOST_SEARCHED = 10_000, 1_000_000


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
    """A purge of the node `about`, or else of the page at `slug`, takes the entry with it."""
    unstored = status in ("refused", "merged")
    if unstored and screen(slug, text):
        slug = text = ""
    data = {"agent": ctx.caller.name, "operation": ctx.operation, "scope": scope, "slug": slug or None}
    data |= {"status": status, "text": text[:_LONGEST_TEXT] if unstored and text else None}
    readers = scope if is_private(scope) else SHARED  # the owner reads every project's decisions
    ctx.store.put_state(
        StateEntry(
            BOOK, secrets.token_hex(8), readers, about or digest(scope, slug), {**data, "gate": gate.model_dump()}
        )
    )


def entry(ctx: Context, entry_id: str) -> GateEntry | None:
    found = ctx.store.get_state(BOOK, key=entry_id, scopes=[SHARED, ctx.caller.own_scope])
    return GateEntry(id=entry_id, at=found[0].at, **found[0].data) if found else None


def holding(ctx: Context, quotes: Callable[[str], bool]) -> list[str]:
    """Find the ids of the entries, in any scope, whose text is picked by `quotes`."""
    logged = ctx.store.get_state(BOOK, limit=_MOST_SEARCHED)
    return [each.key for each in logged if each.data["text"] and quotes(each.data["text"])]


def blank(ctx: Context, entry_id: str) -> None:
    """Keep an entry's decision, and drop what it was about."""
    for jotting in ctx.store.get_state(BOOK, key=entry_id):
        ctx.store.put_state(replace(jotting, data={**jotting.data, "slug": None, "text": None}))


@operation("GET /v1/gate/log", "writer")
def gate_log(ctx: Context, *, refused: bool = False, limit: Limit = 50) -> GateLog:
    """The gate's decisions of the last 90 days, newest first: your own, or for an owner all but the private ones."""
    caller = ctx.caller
    jottings = ctx.store.get_state(BOOK, scopes=[SHARED, caller.own_scope], limit=_MOST_READ)
    entries = (
        GateEntry(id=each.key, at=each.at, **each.data)
        for each in jottings
        if (caller.has_role("owner") or each.data["agent"] == caller.name)
        and (not refused or each.data["status"] == "refused")
    )
    return GateLog(entries=[entry for _, entry in zip(range(limit), entries, strict=False)])
