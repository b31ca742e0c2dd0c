"""Drafts the private part of a task's end: its episode, what it taught, and the strategies that it tested."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from graphmem.core.context import Context
from graphmem.core.draft import Draft
from graphmem.experience import episodes, traces
from graphmem.experience.attempts import Attempt, as_request, close_attempt, resumed_episode, retried_episode
from graphmem.experience.commits import link_to_sources
from graphmem.experience.feedback import verdicts
from graphmem.experience.lessons import LessonWriter, mistakes_in, warnings_in
from graphmem.experience.model import EPISODE, TRACE, EpisodeProps, StrategyProps
from graphmem.experience.repairs import FailedCall, failed_calls
from graphmem.experience.replies import TaskOutcome
from graphmem.experience.strategies import strategies_behind
from graphmem.experience.traces import Traced, Turn
from graphmem.model.links import LinkType
from graphmem.model.nodes import Node, stamp
from graphmem.recall import session_state
from graphmem.sessions.own_experience import own
from graphmem.sessions.privacy import is_confidential_session
from graphmem.text.commands import destroys

_MAX_FAILED_CALLS = 3  # that one episode learns from
_MAX_TASK_DURATION = timedelta(days=1)


@dataclass(frozen=True, kw_only=True)
class Ending:
    """Tells how a task ended, as its agent reported it or as the idle timeout found it."""

    task: str
    outcome: TaskOutcome
    at: datetime
    summary: str = ""
    advice: Sequence[str] = ()  # the lessons that are not facts
    followed: Sequence[Node[StrategyProps] | str] = ()  # the strategies that the agent names: known, or new in words
    private: bool = False
    report: str = ""  # a digest of all that the agent said; empty after a timeout


def distil(
    ctx: Context, draft: Draft, attempt: Attempt, ending: Ending, recent: Sequence[Node[EpisodeProps]]
) -> Node[EpisodeProps]:
    """Draft the episode, and all that follows from it. `recent` are the episodes that it may be a retry of."""
    recalled = session_state.in_play(ctx, attempt.session_id)
    episode = _new_episode(ctx, draft, attempt, ending, recent)
    traced = traces.with_stored(ctx, traces.from_turns(ctx, attempt.own_turns, ending.task))
    episode = score(ctx, draft, episode, [each for each in traced if "episode" not in each.node.props])
    link_to_sources(
        draft, episode, (turn.id for turn in attempt.user_turns if attempt.request == as_request(turn.text))
    )
    _note_uses(ctx, draft, recalled, ending.at)

    writer = LessonWriter(ctx, draft, episode)
    used = _recalled_strategies(ctx, recalled, attempt, recent)
    used += [
        writer.add_strategy(each, warnings_in(each)) if isinstance(each, str) else each for each in ending.followed
    ]
    learned = _learn_from_report(writer, ending) + _learn_from_calls(writer, failed_calls(attempt.own_turns))
    _count_trials(writer, used, learned)
    close_attempt(draft, attempt)
    return episode


def score(ctx: Context, draft: Draft, episode: Node[EpisodeProps], traced: Sequence[Traced]) -> Node[EpisodeProps]:
    """Draft the episode with its feedback and its reward, and its traces with their values."""
    props, steps = _with_feedback(ctx, episode), [each.node for each in traced]
    reward = episodes.reward(props, steps)
    episode = draft.amend(replace(episode, props=props), props={"reward": reward}).node
    for each, value in zip(traced, episodes.trace_values(steps, reward), strict=True):
        traces.put(draft, each, episode=episode.id, value=value)
    for wrong in own(ctx, TRACE, ids=set(props.get("wrong", ())) - {each.id for each in steps}):
        traces.update(draft, wrong, wrong=True)
    return episode


def learn_from_late_calls(ctx: Context, draft: Draft, episode: Node[EpisodeProps], turns: Sequence[Turn]) -> None:
    """Learn from the failed tool calls whose substitutes were logged only after the task's end."""
    replaced = (each for each in failed_calls(turns) if each.substitute)
    if late := [each for each in replaced if each.steps[-1].turn.seq > episode.props["last_seq"]]:
        writer = LessonWriter(ctx, draft, draft.amend(episode, props={"last_seq": draft.head.seq}).node)
        _count_trials(writer, [], _learn_from_calls(writer, late))


def _new_episode(
    ctx: Context, draft: Draft, attempt: Attempt, ending: Ending, recent: Sequence[Node[EpisodeProps]]
) -> Node[EpisodeProps]:
    key, earlier = f"{draft.seq:012}", retried_episode(ctx, ending.task, attempt, recent)
    is_confided = attempt.confidential or is_confidential_session(ctx, attempt.session_id or "")
    in_session = (each for each in recent if each.props.get("session") == attempt.session_id)
    props: EpisodeProps = {
        "outcome": ending.outcome,
        "reward": 0.0,
        "task": earlier.props["task"] if earlier else key,
        "request": attempt.request,
        "began_at": stamp(max(map(episodes.ended_at, in_session), default=ending.at - _MAX_TASK_DURATION)),
        "ended_at": stamp(ending.at),
        "last_seq": draft.head.seq,
        "idle": not ending.report,
        "private": ending.private or is_confided or bool(earlier and earlier.props["private"]),
    }
    if attempt.session_id:
        props["session"] = attempt.session_id
    if ctx.caller.project:
        props["project"] = ctx.caller.project
    if ending.report:
        props["report"] = ending.report
    scope, author = ctx.caller.own_scope, ctx.caller.name
    return Node(kind=EPISODE, scope=scope, key=key, name=ending.task, text=ending.summary, props=props, author=author)


def _with_feedback(ctx: Context, episode: Node[EpisodeProps]) -> EpisodeProps:
    """Return an episode's props with the feedback on its session's packets, while it is the session's last episode."""
    props = episode.props.copy()
    if not episode.seq or episodes.is_last_of_session(ctx, episode):
        helpful, wrong = verdicts(ctx, props.get("session"), since=datetime.fromisoformat(props["began_at"]))
        if helpful:
            props["helpful"] = sorted(helpful)
        if wrong:
            props["wrong"] = sorted(wrong)
    return props


def _note_uses(ctx: Context, draft: Draft, recalled: Collection[str], at: datetime) -> None:
    """Mark the recalled traces as used, which keeps them from expiring."""
    for trace in own(ctx, TRACE, ids=set(recalled) - {each.id for each in draft.log.put}):
        traces.update(draft, trace, used_at=stamp(at))


def _recalled_strategies(
    ctx: Context, recalled: set[str], attempt: Attempt, recent: Sequence[Node[EpisodeProps]]
) -> list[Node[StrategyProps]]:
    """Find the strategies that recall chose, for this attempt or for the one that it continues."""
    earlier = resumed_episode(attempt, recent)
    links = ctx.store.links([earlier.id], "out", [LinkType.USED]) if earlier else []
    return strategies_behind(ctx, recalled | {link.target for link in links})


def _learn_from_report(writer: LessonWriter, ending: Ending) -> list[Node[StrategyProps]]:
    """Draft the lessons that the agent reported, and return the strategies among them."""
    failed = ending.outcome == "failure"
    if failed and ending.summary and not ending.advice:
        writer.add_failed_task()
    return [
        writer.add_strategy(text, mistakes_in(writer.ctx, text) if failed else warnings_in(text))
        for text in ending.advice
    ]


def _learn_from_calls(writer: LessonWriter, calls: Sequence[FailedCall]) -> list[Node[StrategyProps]]:
    """Draft the lessons of failed calls, and return the strategies among them. A destructive substitute gives none."""
    failed = writer.episode.props["outcome"] == "failure"
    harmless = (each for each in calls if not destroys(each.substitute))
    telling = {each.command: each for each in harmless if each.is_the_commands_fault and (each.substitute or failed)}
    return list(filter(None, map(writer.add_failed_call, [*telling.values()][-_MAX_FAILED_CALLS:])))


def _count_trials(
    writer: LessonWriter, used: Sequence[Node[StrategyProps]], learned: Sequence[Node[StrategyProps]]
) -> None:
    """Link the episode by USED to each strategy that it tested. What a setback taught was not tested in it."""
    episode, outcome = writer.episode, writer.episode.props["outcome"]
    tested = [*used, *learned] if outcome in ("success", "unknown") else used
    for strategy in {each.id: writer.draft.newest(each) for each in tested}.values():
        if strategy.active:
            writer.draft.link(episode, LinkType.USED, strategy)
            if outcome == "success" and episodes.reward_for(episode, {strategy.id}) > 0:
                writer.add_signal(strategy)
