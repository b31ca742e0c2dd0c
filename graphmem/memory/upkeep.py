"""Dropping what is past keeping."""

import time
from dataclasses import replace
from datetime import datetime, timedelta

from pydantic import BaseModel

from graphmem.call import Call
from graphmem.changes.draft import Draft
from graphmem.changes.history import strike, versions
from graphmem.graph.nodes import Kind, Node, now
from graphmem.graph.scopes import SYSTEM
from graphmem.memory import handoffs
from graphmem.memory.ledger import case_key, case_text, copies_of
from graphmem.memory.purging import finish_purges
from graphmem.memory.sessions import kept_since
from graphmem.store.port import Filter, Jotting

_JOTTINGS_LAST = timedelta(days=90)
_EVERY_SECONDS = 3600
_SWEPT = "expiry"  # the book and the key of how far copies of turns have been dropped
_UNNAMED_TASK = "(its turns have expired)"


class _Expired(BaseModel):
    dropped: int = 0


class Upkeep:
    def __init__(self) -> None:
        self._due = time.monotonic()

    def run_if_due(self, call: Call) -> None:
        if time.monotonic() < self._due:
            return
        self._due = time.monotonic() + _EVERY_SECONDS
        call.store.erase(before=now() - _JOTTINGS_LAST)
        finish_purges(call)
        if cutoff := kept_since(call):
            while _expire_turns(call, cutoff):
                pass
            _expire_copies(call, cutoff)


def _expire_turns(call: Call, cutoff: datetime) -> int:
    """Drop a thousand of the turns that are past `session_days`, with their traces and the cases in their words."""

    def plan(draft: Draft) -> _Expired:
        old = call.store.find(Filter(kinds=[Kind.MESSAGE, Kind.SESSION, Kind.TRACE], updated_before=cutoff), limit=1000)
        asked = {(each.scope, case_key(case_text(each.text))) for each in old if each.props.get("role") == "user"}
        cases = draft.find(Filter(kinds=[Kind.CASE], keys={key for _, key in asked})) if asked else []
        cases = [case for case in cases if (case.scope, case.key) in asked]
        draft.log.delete += [node.id for node in (*old, *cases, *copies_of(draft, cases))]
        return _Expired(dropped=len(old))

    return call.commit(plan).dropped


def _expire_copies(call: Call, cutoff: datetime) -> None:
    """Take the words of such turns out of episodes and handoffs, and drop the cases that a task's end made of them."""
    swept = next((datetime.fromisoformat(each.data["until"]) for each in call.store.jottings(_SWEPT, key=_SWEPT)), None)
    aged = Filter(updated_after=swept, updated_before=cutoff)

    def plan(draft: Draft) -> _Expired:
        episodes = draft.find(replace(aged, kinds=[Kind.EPISODE]))
        strike(draft, [each for each in episodes if each != _without_request(each)], _without_request)
        cases = [case for case in draft.find(replace(aged, kinds=[Kind.CASE])) if case.props["source"] != "stated"]
        draft.log.delete += [node.id for node in (*cases, *copies_of(draft, cases))]
        for note in handoffs.all_notes(draft):
            old = (each.node for each in versions(call.store, note.id).values() if each.node.updated_at < cutoff)
            if lines := {line for each in old for line in handoffs.copied_from_turns(each)}:
                handoffs.strike_lines(draft, [note], lines.__contains__)
        return _Expired()

    call.commit(plan, bulk=True)
    call.store.jot(Jotting(_SWEPT, _SWEPT, SYSTEM, "", {"until": cutoff.isoformat()}))


def _without_request(episode: Node) -> Node:
    """An episode that ended by idleness is named in the user's words."""
    name = _UNNAMED_TASK if episode.props["idle"] else episode.name
    return replace(episode, name=name, props={**episode.props, "request": ""})
