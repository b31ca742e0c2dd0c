"""Dropping what is past keeping."""

import time
from dataclasses import replace
from datetime import datetime, timedelta

from pydantic import BaseModel

from graphmem.core.context import Context
from graphmem.core.draft import Draft
from graphmem.core.history import strike, versions
from graphmem.experience.model import EPISODE, TRACE
from graphmem.genes.tuning_edits import case_key, case_text, copies_of
from graphmem.model.nodes import Node, now
from graphmem.model.scopes import SYSTEM
from graphmem.review.purging import finish_purges
from graphmem.routing.model import CASE
from graphmem.sessions import handoffs
from graphmem.sessions.log import kept_since
from graphmem.sessions.model import MESSAGE, SESSION
from graphmem.store.port import Filter, StateEntry

_JOTTINGS_LAST = timedelta(days=90)
_EVERY_SECONDS = 3600
_SWEPT = "expiry"  # the book and the key of how far copies of turns have been dropped
_UNNAMED_TASK = "(its turns have expired)"


class _Expired(BaseModel):
    dropped: int = 0


class Upkeep:
    def __init__(self) -> None:
        self._due = time.monotonic()

    def run_if_due(self, ctx: Context) -> None:
        if time.monotonic() < self._due:
            return
        self._due = time.monotonic() + _EVERY_SECONDS
        ctx.store.erase(before=now() - _JOTTINGS_LAST)
        finish_purges(ctx)
        if cutoff := kept_since(ctx):
            while _expire_turns(ctx, cutoff):
                pass
            _expire_copies(ctx, cutoff)


def _expire_turns(ctx: Context, cutoff: datetime) -> int:
    """Drop a thousand of the turns that are past `session_days`, with their traces and the cases in their words."""

    def plan(draft: Draft) -> _Expired:
        old = ctx.store.find(Filter(kinds=[MESSAGE, SESSION, TRACE], updated_before=cutoff), limit=1000)
        asked = {(each.scope, case_key(case_text(each.text))) for each in old if each.props.get("role") == "user"}
        cases = draft.find(Filter(kinds=[CASE], keys={key for _, key in asked})) if asked else []
        cases = [case for case in cases if (case.scope, case.key) in asked]
        draft.log.delete += [node.id for node in (*old, *cases, *copies_of(draft, cases))]
        return _Expired(dropped=len(old))

    return ctx.commit(plan).dropped


def _expire_copies(ctx: Context, cutoff: datetime) -> None:
    """Take the words of such turns out of episodes and handoffs, and drop the cases that a task's end made of them."""
    swept = next((datetime.fromisoformat(each.data["until"]) for each in ctx.store.get_state(_SWEPT, key=_SWEPT)), None)
    aged = Filter(updated_after=swept, updated_before=cutoff)

    def plan(draft: Draft) -> _Expired:
        episodes = draft.find(replace(aged, kinds=[EPISODE]))
        strike(draft, [each for each in episodes if each != _without_request(each)], _without_request)
        cases = [case for case in draft.find(replace(aged, kinds=[CASE])) if case.props["source"] != "stated"]
        draft.log.delete += [node.id for node in (*cases, *copies_of(draft, cases))]
        for note in handoffs.all_notes(draft):
            old = (each.node for each in versions(ctx.store, note.id).values() if each.node.updated_at < cutoff)
            if lines := {line for each in old for line in handoffs.copied_from_turns(each)}:
                handoffs.strike_lines(draft, [note], lines.__contains__)
        return _Expired()

    ctx.commit(plan, bulk=True)
    ctx.store.put_state(StateEntry(_SWEPT, _SWEPT, SYSTEM, "", {"until": cutoff.isoformat()}))


def _without_request(episode: Node) -> Node:
    """An episode that ended by idleness is named in the user's words."""
    name = _UNNAMED_TASK if episode.props["idle"] else episode.name
    return replace(episode, name=name, props={**episode.props, "request": ""})
