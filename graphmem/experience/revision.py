"""What a session's latest turns teach at once: a repair, or more about a task that has ended already."""

import math
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from itertools import takewhile

from pydantic import BaseModel

from graphmem.core.context import Context
from graphmem.core.draft import Draft
from graphmem.experience import episodes, traces
from graphmem.experience.distillation import learn_from_tools, score
from graphmem.experience.model import EPISODE
from graphmem.experience.reflection import reflect
from graphmem.experience.traces import Traced
from graphmem.experience.withdrawal import note_verdicts
from graphmem.model.nodes import Node, now
from graphmem.recall import session_state
from graphmem.sessions.model import SessionProps
from graphmem.sessions.own_experience import own
from graphmem.store.port import Batch

_ONE_SITTING, _LOOK_BACK = timedelta(days=1), 50


class _Revised(BaseModel):
    changed: bool


def follow_session(ctx: Context, session: Node[SessionProps]) -> None:
    """An agent reports a task before its last reply, and so before the user's thanks or correction."""
    if ctx.caller.project and ctx.caller.project != project_of(ctx, session.name):
        session_state.note(ctx, "project", {"project": ctx.caller.project}, session.name)
    turns = _in_view(episodes.latest_logged(ctx, session))
    if not (found := traces.traces_of(turns, ctx.caller.project)):
        return
    grown: set[str] = set()
    traces.write(ctx, "trace", lambda batch: grown.update(_bring_up_to_date(ctx, batch, found)))
    for episode in own(ctx, EPISODE, ids=grown):
        revise(ctx, episode, turns)


def follow_verdict(ctx: Context, packet_id: str | None = None) -> None:
    """After feedback on a packet, or a trace forgotten: what was withdrawn is not offered once more."""
    if not packet_id or note_verdicts(ctx, packet_id):
        reflect(ctx)


def project_of(ctx: Context, session_id: str) -> str | None:
    """For a task that falls idle, when no caller is there to say."""
    return (session_state.noted(ctx, "project", session_id) or {}).get("project")


def catch_up(ctx: Context) -> None:
    """Once a day: with feedback that came after a task's end, and with what has been forgotten or undone."""
    for episode in episodes.recent_episodes(ctx, now()):
        revise(ctx, episode)
    reflect(ctx)


def revise(ctx: Context, episode: Node, turns: Sequence[Node] = ()) -> None:
    """Score it again, with its traces as they now stand and the feedback that has come since."""

    def plan(draft: Draft) -> _Revised:
        for current in own(ctx, EPISODE, ids=[episode.id]):
            held = traces.of_episode(ctx, current)
            scored = score(ctx, draft, current, [(each, each, ()) for each in held])
            learn_from_tools(ctx, draft, scored, _last_step(held, turns))
        return _Revised(changed=not draft.empty)

    if replace(ctx, operation="revise_episode", retry=None).commit(plan).changed or turns:
        reflect(ctx, episode.id)


def _in_view(turns: Sequence[Node]) -> list[Node]:
    """Those that have just come, and what led up to them."""
    first = next((place for place, turn in enumerate(turns) if turn.seq == turns[-1].seq), 0)
    return [
        turn for turn in turns[max(first - _LOOK_BACK, 0) :] if turns[-1].created_at - turn.created_at < _ONE_SITTING
    ]


def _last_step(held: Sequence[Node], turns: Sequence[Node]) -> list[Node]:
    """The turns that follow an episode's last request, up to the user's next."""
    asked = max((each.props["place"] for each in held if each.props["type"] == "request"), default=math.inf)
    return list(
        takewhile(lambda turn: turn.props["role"] != "user", (each for each in turns if each.props["place"] > asked))
    )


def _bring_up_to_date(ctx: Context, batch: Batch, found: Sequence[Traced]) -> set[str]:
    """A request is not traced until its task ends. Returns the ids of the episodes that have grown."""
    known, grown, episode = traces.stored(ctx, found), set(), None
    for each in found:
        before, is_repair = known.get(each.node.key), each.node.props["type"] == "repair"
        if not is_repair:
            episode = before and before.props.get("episode")
        if before or is_repair:
            late = {"episode": episode} if episode and not before else {}
            trace = traces.put(batch, traces.renewed(each.node, before), before, each.quotes, **late)
            if trace is not before and "episode" in trace.props:
                grown.add(trace.props["episode"])
    return grown
