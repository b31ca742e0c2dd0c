"""The private part of a task's end: its episode, what it taught, and the strategies that it put to the test."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from graphmem.core.context import Context
from graphmem.core.draft import Draft
from graphmem.experience import episodes, strategies, traces
from graphmem.experience.episodes import Attempt, TaskOutcome
from graphmem.experience.feedback import verdicts
from graphmem.experience.lessons import Notebook, mistakes_in, warnings_in
from graphmem.experience.model import EPISODE, TRACE
from graphmem.experience.repairs import Mishap, mishaps
from graphmem.model.links import LinkType
from graphmem.model.nodes import Node, stamp
from graphmem.recall import session_state
from graphmem.sessions.own_experience import own
from graphmem.sessions.privacy import is_confidential_session
from graphmem.text.commands import destroys

_MOST_MISHAPS = 3
_LONGEST_TASK = timedelta(days=1)

Held = tuple[Node, Node | None, Sequence[Node]]
"""A trace, what is stored of it, and the turns that it quotes."""


@dataclass(frozen=True, kw_only=True)
class Ending:
    task: str
    outcome: TaskOutcome
    at: datetime
    summary: str = ""
    advice: Sequence[str] = ()  # the lessons that are no facts
    followed: Sequence[Node | str] = ()  # the strategies that the agent names: known ones, or new ones in words
    private: bool = False
    report: str = ""  # a digest of all that the agent said. Idleness says nothing.


def distil(ctx: Context, draft: Draft, attempt: Attempt, ending: Ending, recent: Sequence[Node]) -> Node:
    """Draft the episode, and all that follows from it. `recent` are the episodes that it may be a retry of."""
    offered = session_state.in_play(ctx, attempt.session_id)
    episode = _episode(ctx, draft, attempt, ending, recent)
    found = traces.traces_of(attempt.own_turns, ctx.caller.project, ending.task)
    known = traces.stored(ctx, found)
    steps = [(traces.renewed(each.node, before := known.get(each.node.key)), before, each.quotes) for each in found]
    episode = score(ctx, draft, episode, [step for step in steps if "episode" not in step[0].props])
    notebook = Notebook(ctx, draft, episode)
    notebook.quotes(episode, [turn.id for turn in attempt.said if attempt.request == episodes.as_request(turn.text)])
    _note_uses(ctx, draft, offered, ending.at)

    used = _in_play(ctx, offered, attempt, recent)
    used += [
        notebook.add_strategy(each, warnings_in(each)) if isinstance(each, str) else each for each in ending.followed
    ]
    learned = _learn(notebook, ending) + _from_tools(notebook, mishaps(attempt.own_turns))
    if ending.outcome in ("success", "unknown"):  # what a setback taught was not on trial in it
        used += learned
    _put_on_trial(notebook, used)
    episodes.close(draft, attempt)
    return episode


def score(ctx: Context, draft: Draft, episode: Node, steps: Sequence[Held]) -> Node:
    """Draft the episode with its reward, and its traces with their values."""
    said = _verdicts(ctx, episode)
    props = {**episode.props, **said}
    nodes = [trace for trace, _, _ in steps]
    episode = draft.amend(episode, props={**said, "reward": episodes.reward(props, nodes)}).node
    for (trace, before, quotes), value in zip(steps, episodes.values(nodes, episode.props["reward"]), strict=True):
        traces.put(draft.log, trace, before, quotes, episode=episode.id, value=value)
    for wrong in own(ctx, TRACE, ids=set(props.get("wrong", ())) - {each.id for each in nodes}):
        traces.put(draft.log, wrong, wrong, wrong=True)
    return episode


def learn_from_tools(ctx: Context, draft: Draft, episode: Node, turns: Sequence[Node]) -> None:
    """For the calls that were logged only after the task's end."""
    late = [each for each in mishaps(turns) if each.stand_in and each.steps[-1].turn.seq > episode.props["last_seq"]]
    episode = draft.amend(episode, props={"last_seq": draft.head.seq}).node if late else episode
    notebook = Notebook(ctx, draft, episode)
    learned = _from_tools(notebook, late)
    _put_on_trial(notebook, learned if episode.props["outcome"] in ("success", "unknown") else [])


def _verdicts(ctx: Context, episode: Node) -> dict[str, list[str]]:
    """Feedback on its session's packets, while it is the session's last episode."""
    if episode.seq and not episodes.is_sessions_last(ctx, episode):
        return {}
    since = datetime.fromisoformat(episode.props["began_at"])
    told = verdicts(ctx, episode.props.get("session"), since=since)
    return {name: sorted(ids) for name, ids in told._asdict().items() if ids}


def _note_uses(ctx: Context, draft: Draft, offered: Collection[str], at: datetime) -> None:
    """A trace that recall offers does not fade."""
    for trace in own(ctx, TRACE, ids=set(offered) - {each.id for each in draft.log.put}):
        traces.put(draft.log, trace, trace, used_at=stamp(at))


def _put_on_trial(notebook: Notebook, used: Sequence[Node]) -> None:
    draft, episode = notebook.draft, notebook.episode
    for strategy in {each.id: draft.saved.get(each.id, each) for each in used}.values():
        if strategy.active:
            draft.link(episode, LinkType.USED, strategy)
            if episode.props["outcome"] == "success" and episodes.of(episode, {strategy.id}) > 0:
                notebook.widen(strategy)


def _episode(ctx: Context, draft: Draft, attempt: Attempt, ending: Ending, recent: Sequence[Node]) -> Node:
    key, earlier = f"{draft.seq:012}", episodes.retried(ctx, ending.task, attempt, recent)
    is_confided = attempt.confidential or is_confidential_session(ctx, attempt.session_id or "")
    known = {
        "session": attempt.session_id,
        "project": ctx.caller.project,
        "report": ending.report,
    }
    props = {
        "outcome": ending.outcome,
        "task": earlier.props["task"] if earlier else key,
        "request": attempt.request,
        "began_at": stamp(_beginning(attempt, ending, recent)),
        "ended_at": stamp(ending.at),
        "last_seq": draft.head.seq,
        "idle": not ending.report,
        "private": ending.private or is_confided or bool(earlier and earlier.props["private"]),
        **{name: value for name, value in known.items() if value},
    }
    scope = ctx.caller.own_scope
    return Node(
        kind=EPISODE,
        scope=scope,
        key=key,
        name=ending.task,
        text=ending.summary,
        props=props,
        author=ctx.caller.name,
    )


def _beginning(attempt: Attempt, ending: Ending, recent: Sequence[Node]) -> datetime:
    before = (each for each in recent if each.props.get("session") == attempt.session_id)
    return max(map(episodes.ended_at, before), default=ending.at - _LONGEST_TASK)


def _in_play(ctx: Context, offered: set[str], attempt: Attempt, recent: Sequence[Node]) -> list[Node]:
    """Those that recall chose, for this attempt or for the one that it takes up."""
    earlier = episodes.resumed(attempt, recent)
    links = ctx.store.links([earlier.id], "out", [LinkType.USED]) if earlier else []
    return strategies.among(ctx, offered | {link.target for link in links})


def _learn(notebook: Notebook, ending: Ending) -> list[Node]:
    """Returns the strategies."""
    failed = ending.outcome == "failure"
    if failed and ending.summary and not ending.advice:
        notebook.add_failure()
    return [
        notebook.add_strategy(text, mistakes_in(notebook.ctx, text) if failed else warnings_in(text))
        for text in ending.advice
    ]


def _from_tools(notebook: Notebook, found: Sequence[Mishap]) -> list[Node]:
    """Returns the strategies. A stand-in that destroys is none."""
    failed = notebook.episode.props["outcome"] == "failure"
    found = [each for each in found if not destroys(each.stand_in)]
    telling = {each.command: each for each in found if each.is_the_commands_fault and (each.stand_in or failed)}
    return list(filter(None, map(notebook.add_mishap, [*telling.values()][-_MOST_MISHAPS:])))
