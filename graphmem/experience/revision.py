"""Revises an agent's experience when more is known: later turns of a session, or feedback on a packet."""

import math
from collections.abc import Sequence
from datetime import timedelta
from itertools import takewhile

from graphmem.core.context import Context
from graphmem.core.draft import Draft
from graphmem.experience import traces
from graphmem.experience.attempts import logged_turns
from graphmem.experience.commits import commit_as
from graphmem.experience.distillation import learn_from_late_calls, score
from graphmem.experience.episodes import recent_episodes
from graphmem.experience.model import EPISODE, TRACE, EpisodeProps, TraceProps
from graphmem.experience.reflection import reflect
from graphmem.experience.traces import Traced, Turn
from graphmem.model.nodes import Node, now
from graphmem.recall import session_state
from graphmem.sessions.model import SessionProps
from graphmem.sessions.own_experience import own
from graphmem.store.port import Filter

_LOOK_BACK_TIME = timedelta(days=1)
_LOOK_BACK_TURNS = 50


def follow_session(ctx: Context, session: Node[SessionProps]) -> None:
    """Learn from the turns that were just logged: trace new repairs, and revise the episodes that they add to.

    An agent reports a task before its last reply, and so before the user's thanks or correction.
    """
    if ctx.caller.project and ctx.caller.project != project_of(ctx, session.name):
        session_state.write(ctx, "project", {"project": ctx.caller.project}, session.name)
    turns = _newest_with_context(logged_turns(ctx, session))
    if traced := traces.from_turns(ctx, turns):
        changed = commit_as(ctx, "trace", lambda draft: _update_traces(ctx, draft, traced), bulk=True)
        for episode in own(ctx, EPISODE, ids=changed):
            _revise(ctx, episode, turns)


def follow_verdict(ctx: Context, packet_id: str | None = None) -> None:
    """Reflect after feedback on a packet or a forgotten trace, so that a withdrawn repair is not offered again."""
    if not packet_id or _mark_judged_traces(ctx, packet_id):
        reflect(ctx)


def revise_recent(ctx: Context) -> None:
    """Catch up, once a day, with feedback that came after a task's end and with what was forgotten or undone."""
    for episode in recent_episodes(ctx, now()):
        _revise(ctx, episode)
    reflect(ctx)


def project_of(ctx: Context, session_id: str) -> str | None:
    """Return the project that a session last worked in. When its task times out, no caller is there to say."""
    return (session_state.read(ctx, "project", session_id) or {}).get("project")


def _revise(ctx: Context, episode: Node[EpisodeProps], turns: Sequence[Turn] = ()) -> None:
    """Score an episode again, with its traces as they now are and the feedback that has come since."""

    def plan(draft: Draft) -> bool:
        for current in own(ctx, EPISODE, ids=[episode.id]):
            steps = traces.of_episode(ctx, current)
            scored = score(ctx, draft, current, [Traced(each, stored=each) for each in steps])
            learn_from_late_calls(ctx, draft, scored, _after_last_request(steps, turns))
        return not draft.empty

    if commit_as(ctx, "revise_episode", plan) or turns:
        reflect(ctx, episode.id)


def _mark_judged_traces(ctx: Context, packet_id: str) -> bool:
    """Mark a packet's traces as wrong or not, as its feedback says. Return whether it judged any."""
    if not (sent := session_state.sent_as(ctx, packet_id)):
        return False
    # An owner may judge another agent's packet, and its traces are in that agent's scope.
    judged = Filter(ids=[*sent.wrong, *sent.helpful], kinds=[TRACE], scopes=sent.scopes[:1])

    def plan(draft: Draft) -> None:
        for trace in ctx.find_everywhere(judged):
            traces.update(draft, trace, wrong=trace.id in sent.wrong)

    if found := bool(judged.ids and ctx.find_everywhere(judged, whole=False)):
        commit_as(ctx, "judge_traces", plan, bulk=True)
    return found


def _newest_with_context(turns: Sequence[Turn]) -> list[Turn]:
    """Keep the turns that have just come, and those that led up to them."""
    first = next((place for place, turn in enumerate(turns) if turn.seq == turns[-1].seq), 0)
    latest = turns[max(first - _LOOK_BACK_TURNS, 0) :]
    return [turn for turn in latest if turns[-1].created_at - turn.created_at < _LOOK_BACK_TIME]


def _after_last_request(steps: Sequence[Node[TraceProps]], turns: Sequence[Turn]) -> list[Turn]:
    """Keep the turns that follow an episode's last request, up to the user's next."""
    asked = max((each.props["place"] for each in steps if each.props["type"] == "request"), default=math.inf)
    later = (turn for turn in turns if turn.props["place"] > asked)
    return list(takewhile(lambda turn: turn.props["role"] != "user", later))


def _update_traces(ctx: Context, draft: Draft, traced: Sequence[Traced]) -> set[str]:
    """Draft the new repairs and the stored traces that have changed, and return the ids of their episodes.

    A request is not traced until its task ends. A new repair joins the episode of the request before it.
    """
    changed, episode = set(), None
    for each in traces.with_stored(ctx, traced):
        is_repair = each.node.props["type"] == "repair"
        if not is_repair:
            episode = each.node.props.get("episode")
        if each.stored or is_repair:
            trace = traces.put(draft, each, episode=episode) if episode and not each.stored else traces.put(draft, each)
            if trace and "episode" in trace.props:
                changed.add(trace.props["episode"])
    return changed
