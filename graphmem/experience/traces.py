"""Makes, stores and expires traces. A trace is a request with what was done, or a failure with its repair.

Traces follow from the session log, and like it have no history. Each is ABOUT the turns that it quotes, so that a purge
of one takes it too. It has the time of the first of them, so that `session_days` takes it too.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Literal, NamedTuple, TypedDict, Unpack

from graphmem.core.context import Context
from graphmem.core.draft import Draft
from graphmem.experience.commits import commit_as, derived_link, link_to_sources
from graphmem.experience.model import EPISODE, TRACE, EpisodeProps, TraceProps
from graphmem.experience.reactions import Reaction, is_only_thanks, reaction_in, word_count
from graphmem.experience.repairs import FailedCall, is_another_try, repairs
from graphmem.language.confidentiality import is_confidential
from graphmem.language.judgment import is_filler
from graphmem.model.links import LinkType
from graphmem.model.nodes import Node, Status, digest, now
from graphmem.sessions.model import MESSAGE, MessageProps
from graphmem.sessions.tool_runs import Run, runs_in
from graphmem.store.port import Filter
from graphmem.text.frames import one_line
from graphmem.text.tokens import clip

TITLE_LENGTH = 80

_REQUEST_TOKENS = 50
_REPLY_TOKENS = 40
_MAX_STEPS = 30
_MAX_COMMANDS = 8
_MAX_FILES = 4
_MAX_REMARK_WORDS = 2  # "yes", "go ahead"

_HALF_LIFE = timedelta(days=30)  # of an unused trace's value
_MIN_KEPT_VALUE = 0.1
_LESSON_VALUE = 0.5  # what a correction or a repair is worth, however its task went

Turn = Node[MessageProps]


class Traced(NamedTuple):
    """Holds a trace as it is to be stored, the turns that it quotes, and its stored version if it has one."""

    node: Node[TraceProps]
    quotes: Sequence[Turn] = ()
    stored: Node[TraceProps] | None = None


class Learned(TypedDict, total=False):
    """The props that a trace gets later, and not from its turns."""

    episode: str
    value: float
    strategy: str
    used_at: str
    wrong: bool


def from_turns(ctx: Context, turns: Sequence[Turn], task: str = "") -> list[Traced]:
    """Make the traces of these turns, in order. `task` is used for a request that the log does not hold."""
    steps, projects = _steps(turns, task)[-_MAX_STEPS:], [ctx.caller.project] if ctx.caller.project else []
    found = [_of_step(step, projects) for step in steps if step.request and not is_confidential(step.request)]
    found += [_of_repair(each, projects) for each in repairs(turns)]
    return sorted(found, key=lambda each: each.node.props["place"])


def with_stored(ctx: Context, traced: Sequence[Traced]) -> list[Traced]:
    """Join fresh traces with their stored versions. What has been learned about one outlasts a fresh reading."""
    which = Filter(kinds=[TRACE], scopes=[ctx.caller.own_scope], keys=[each.node.key for each in traced])
    known = {node.key: node for node in ctx.find(which)} if traced else {}

    def joined(fresh: Traced) -> Traced:
        if not (old := known.get(fresh.node.key)):
            return fresh
        props: TraceProps = {**old.props, **fresh.node.props}
        props["projects"], props["value"] = old.props["projects"], old.props["value"]
        return Traced(replace(old, text=fresh.node.text, props=props), fresh.quotes, old)

    return list(map(joined, traced))


def of_episode(ctx: Context, episode: Node[EpisodeProps]) -> list[Node[TraceProps]]:
    """Find an episode's traces, in order."""
    ids = [link.target for link in ctx.store.links([episode.id], "out", [LinkType.HAS])]
    return sorted(ctx.find(Filter(ids=ids, kinds=[TRACE])) if ids else [], key=lambda node: node.props["place"])


def quoted_turns(ctx: Context, nodes: Sequence[Node], *, roles: Collection[str] | None = None) -> list[str]:
    """Return the ids of the turns that these nodes are ABOUT."""
    ids = {link.target for link in ctx.store.links([each.id for each in nodes], "out", [LinkType.ABOUT])}
    turns = ctx.find(Filter(ids=ids, kinds=[MESSAGE]), whole=False) if ids else []
    return [turn.id for turn in turns if roles is None or turn.props["role"] in roles]


def put(draft: Draft, traced: Traced, **learned: Unpack[Learned]) -> Node[TraceProps] | None:
    """Draft a trace with its links, and return it. Return None if it is stored like that already."""
    trace, quotes, stored = traced
    trace = replace(trace, props={**trace.props, **learned}, version=stored.version + 1 if stored else 1)
    if stored and stored.says_the_same(trace):
        return None
    draft.log.put.append(trace)
    link_to_sources(draft, trace, (turn.id for turn in quotes))
    if (episode := trace.props.get("episode")) and not (stored and "episode" in stored.props):
        draft.log.link.append(derived_link(episode, LinkType.HAS, trace.id, trace))
        link_to_sources(draft, trace, [episode])
    return trace


def update(draft: Draft, trace: Node[TraceProps], **learned: Unpack[Learned]) -> None:
    """Draft a change to a stored trace's props."""
    put(draft, Traced(trace, stored=trace), **learned)


def expire_traces(ctx: Context) -> None:
    """Delete every agent's old traces whose value has decayed, or whose episode is gone."""

    def plan(draft: Draft) -> None:
        old = ctx.find_everywhere(Filter(kinds=[TRACE], updated_before=now() - _HALF_LIFE), whole=False)
        ids = {each.props["episode"] for each in old if "episode" in each.props}
        episodes = ctx.find_everywhere(Filter(ids=ids, kinds=[EPISODE], statuses=[Status.ACTIVE]), whole=False)
        active = {None, *(each.id for each in episodes)}
        draft.log.delete += [each.id for each in old if each.props.get("episode") not in active or _has_decayed(each)]

    commit_as(ctx, "fade_traces", plan, bulk=True)


def _has_decayed(trace: Node[TraceProps]) -> bool:
    used = datetime.fromisoformat(trace.props["used_at"]) if "used_at" in trace.props else trace.created_at
    teaches = trace.props["type"] == "repair" or trace.props["evidence"] == "corrected"
    worth, halvings = max(trace.props["value"], _LESSON_VALUE * teaches), (now() - used) / _HALF_LIFE
    return bool(halvings >= 1 and worth * 0.5**halvings < _MIN_KEPT_VALUE)


@dataclass
class _Step:
    """Holds one request and the turns that served it. After a correction, `request` is still what was first asked."""

    request: str
    turns: list[Turn]  # the user's comes first, if there is one
    quotes: list[Turn] = field(default_factory=list)
    reaction: Reaction = ""
    reaction_turn: Turn | None = None

    @property
    def evidence(self) -> str:
        """Tell how the step went. The user's reaction counts for more than any command's result."""
        runs = [run for run in runs_in(self.turns) if run.is_command]
        failures = [place for place, run in enumerate(runs) if run.failed]
        if self.reaction or not failures:
            return self.reaction
        last, *later = runs[failures[-1] :]
        return "passed" if any(is_another_try(run, last) for run in later) else "" if later else "failed"


def _steps(turns: Sequence[Turn], task: str) -> list[_Step]:
    """Split turns into steps. Each turn of the user's starts one, unless it is only a short remark."""
    steps: list[_Step] = []
    for turn in turns:
        last = steps[-1] if steps else None
        if turn.props["role"] != "user":
            if last:
                last.turns.append(turn)
            else:
                steps.append(_Step(task, [turn]))
            continue
        reaction = reaction_in(turn.text)
        if last and reaction and not last.reaction:
            last.reaction, last.reaction_turn = reaction, turn
        if reaction == "corrected":
            steps.append(_Step(last.request if last else task, [turn], [*last.quotes] if last else []))
        elif last and last.request and not last.reaction and word_count(turn.text) <= _MAX_REMARK_WORDS:
            continue
        elif is_filler(turn.text) or is_only_thanks(turn.text):
            steps.append(_Step("", [turn]))
        else:
            steps.append(_Step(_excerpt(turn.text, _REQUEST_TOKENS), [turn], [turn]))
    return steps


def _of_step(step: _Step, projects: list[str]) -> Traced:
    worked = [run for run in runs_in(step.turns) if not run.failed]
    commands = _latest([run for run in worked if run.is_command], _MAX_COMMANDS)
    edits = _latest([run for run in worked if run.is_edit], _MAX_FILES)
    replies = [turn for turn in step.turns if turn.props["role"] == "assistant"][-1:]
    correction = [step.reaction_turn] if step.reaction_turn and step.reaction == "corrected" else []
    correction = [turn for turn in correction if not is_confidential(turn.text)]
    lines = [
        f"Asked: {step.request}",
        *[f"Ran: {', '.join(f'`{run.command}`' for run in commands)}"] * bool(commands),
        *[f"Edited: {', '.join(run.command.partition(' ')[2] for run in edits)}"] * bool(edits),
        *(f"Answered: {_excerpt(turn.text, _REPLY_TOKENS)}" for turn in replies),
        *(f"The user corrected this: {_excerpt(turn.text, _REQUEST_TOKENS)}" for turn in correction),
    ]
    first = step.turns[0]
    props = _props("request", first, step.request, [run.command for run in commands], step.evidence)
    quotes = [*step.quotes, *replies, *correction, *(run.turn for run in (*commands, *edits))]
    return _traced(
        first, lines, {**props, "projects": projects, "edits": bool(edits), "answered": bool(replies)}, quotes
    )


def _of_repair(failed: FailedCall, projects: list[str]) -> Traced:
    lines = [f"`{failed.command}` failed with: {failed.error}", f"What worked: {failed.remedy}."]
    props: TraceProps = {
        **_props("repair", failed.run.turn, failed.error, failed.commands, "passed"),
        "projects": projects,
        "command": failed.command,
        "error": failed.run.error,
        "steps": digest(*(step.command for step in failed.steps if step.command != failed.command)),
        "stands_in": bool(failed.substitute),
    }
    return _traced(failed.run.turn, lines, props, failed.turns)


def _props(
    type_: Literal["request", "repair"], first: Turn, description: str, commands: list[str], evidence: str
) -> TraceProps:
    return {
        "type": type_,
        "session": first.props["session"],
        "place": first.props["place"],
        "description": description,
        "commands": commands,
        "evidence": evidence,
        "value": 0.0,
    }


def _traced(first: Turn, lines: Sequence[str], props: TraceProps, quotes: Sequence[Turn]) -> Traced:
    at = min(turn.created_at for turn in (first, *quotes))
    node = Node(
        kind=TRACE,
        scope=first.scope,
        key=digest(props["type"], first.key),
        name=props["description"][:TITLE_LENGTH],
        text="\n".join(lines),
        props=props,
        author=first.author,
    )
    return Traced(replace(node, created_at=at, updated_at=at, valid_from=at), quotes)


def _latest(runs: Sequence[Run], most: int) -> list[Run]:
    """Keep the last commands, each once and at its last place: one that was run again had not done its work."""
    return list({run.command: run for run in reversed(runs)}.values())[:most][::-1]


def _excerpt(text: str, tokens: int) -> str:
    whole = one_line(text[: 20 * tokens])
    start = clip(whole, tokens)
    return start if start == whole else f"{start}…"
