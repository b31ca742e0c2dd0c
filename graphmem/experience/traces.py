"""A trace is one step of an episode: a request with what was done, or a failure with its repair. Unused ones expire.

Traces follow from the session log, and like it have no history. Each is ABOUT the turns that it quotes, so that a purge
of one takes it too, and has the time of the first, so that `session_days` does.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from pydantic import BaseModel

from graphmem.core.context import Context
from graphmem.core.draft import Draft
from graphmem.experience.model import TRACE
from graphmem.experience.reactions import Reaction, is_only_thanks, length_of, reaction_in
from graphmem.experience.repairs import Mishap, is_another_try, repairs
from graphmem.language.confidentiality import is_confidential
from graphmem.language.judgment import is_filler
from graphmem.model.links import Link, LinkType
from graphmem.model.nodes import Node, Status, digest, now
from graphmem.sessions.model import MESSAGE
from graphmem.sessions.tool_runs import Run, runs_in
from graphmem.store.port import Batch, Filter
from graphmem.text.frames import one_line
from graphmem.text.tokens import clip

_REQUEST_TOKENS, _REPLY_TOKENS, _TITLE_LENGTH = 50, 40, 80
_MOST_STEPS, _MOST_COMMANDS, _MOST_FILES = 30, 8, 4
_A_REMARK = 2  # words


class Nothing(BaseModel):
    """The reply of a write that nobody asked for."""


@dataclass
class Step:
    """`turns` open with the user's, if there is one. After a correction, `request` is still what was first asked."""

    request: str
    turns: list[Node]
    quotes: list[Node] = field(default_factory=list)
    reaction: Reaction = ""
    answer: Node | None = None  # the turn that holds the reaction

    @property
    def evidence(self) -> str:
        """The user's word counts for more than any command's."""
        runs = [run for run in runs_in(self.turns) if run.is_command]
        failures = [place for place, run in enumerate(runs) if run.failed]
        if self.reaction or not failures:
            return self.reaction
        last, *later = runs[failures[-1] :]
        return "passed" if any(is_another_try(run, last) for run in later) else "" if later else "failed"


@dataclass(frozen=True)
class Traced:
    node: Node
    quotes: Sequence[Node]


def traces_of(turns: Sequence[Node], project: str | None, task: str = "") -> list[Traced]:
    """In order. `task` stands in for a request that the log does not hold."""
    steps = _steps(turns, task)[-_MOST_STEPS:]
    found = [_of_step(step) for step in steps if step.request and not is_confidential(step.request)]
    found += map(_of_repair, repairs(turns))
    where = {"projects": [project] if project else []}
    found = [replace(each, node=replace(each.node, props={**each.node.props, **where})) for each in found]
    return sorted(found, key=lambda each: each.node.props["place"])


def stored(ctx: Context, traced: Sequence[Traced]) -> dict[str, Node]:
    """By key."""
    which = Filter(kinds=[TRACE], scopes=[ctx.caller.own_scope], keys=[each.node.key for each in traced])
    return {node.key: node for node in ctx.store.find(which)} if traced else {}


def of_episode(ctx: Context, episode: Node) -> list[Node]:
    held = [link.target for link in ctx.store.links([episode.id], "out", [LinkType.HAS])]
    return sorted(ctx.store.find(Filter(ids=held)) if held else [], key=lambda node: node.props["place"])


def quoted_by(ctx: Context, nodes: Sequence[Node], *, roles: Collection[str] | None = None) -> list[str]:
    """The ids of the turns that these are ABOUT."""
    ids = {link.target for link in ctx.store.links([each.id for each in nodes], "out", [LinkType.ABOUT])}
    turns = ctx.store.find(Filter(ids=ids, kinds=[MESSAGE]), whole=False) if ids else []
    return [turn.id for turn in turns if roles is None or turn.props["role"] in roles]


def renewed(trace: Node, before: Node | None) -> Node:
    """What has been learned about a trace outlasts a fresh reading of its turns."""
    if not before:
        return trace
    kept = {name: before.props[name] for name in ("projects", "value")}
    return replace(before, text=trace.text, props={**before.props, **trace.props, **kept})


def put(batch: Batch, trace: Node, before: Node | None, quotes: Sequence[Node] = (), **props: object) -> Node:
    trace = replace(trace, props={**trace.props, **props}, version=before.version + 1 if before else 1)
    if before and before.says_the_same(trace):
        return before
    batch.put.append(trace)
    batch.link += [derived_link(trace.id, LinkType.ABOUT, turn, trace) for turn in {each.id for each in quotes}]
    if (episode := trace.props.get("episode")) and not (before and "episode" in before.props):
        batch.link.append(derived_link(episode, LinkType.HAS, trace.id, trace))
        batch.link.append(derived_link(trace.id, LinkType.ABOUT, episode, trace))
    return trace


def derived_link(source: str, link_type: LinkType, target: str, node: Node) -> Link:
    return Link(source, link_type, target, node.scope, node.author, derived=True)


def write(ctx: Context, operation: str, edit: Callable[[Batch], object]) -> None:
    """As the session log is written: no Change keeps what comes or goes."""

    def plan(draft: Draft) -> Nothing:
        edit(draft.log)
        return Nothing()

    replace(ctx, operation=operation, retry=None).commit(plan, bulk=True)


def _steps(turns: Sequence[Node], task: str) -> list[Step]:
    steps: list[Step] = []
    for turn in turns:
        last = steps[-1] if steps else None
        if turn.props["role"] != "user":
            if last:
                last.turns.append(turn)
            else:
                steps.append(Step(task, [turn]))
            continue
        reaction = reaction_in(turn.text)
        if last and reaction and not last.reaction:
            last.reaction, last.answer = reaction, turn
        if reaction == "corrected":
            steps.append(Step(last.request if last else task, [turn], [*last.quotes] if last else []))
        elif last and last.request and not last.reaction and length_of(turn.text) <= _A_REMARK:
            continue  # "yes", "go ahead"
        elif is_filler(turn.text) or is_only_thanks(turn.text):
            steps.append(Step("", [turn]))
        else:
            steps.append(Step(_excerpt(turn.text, _REQUEST_TOKENS), [turn], [turn]))
    return steps


def _of_step(step: Step) -> Traced:
    worked = [run for run in runs_in(step.turns) if not run.failed]
    commands = _latest([run for run in worked if run.is_command], _MOST_COMMANDS)
    edits = _latest([run for run in worked if run.is_edit], _MOST_FILES)
    replies = [turn for turn in step.turns if turn.props["role"] == "assistant"][-1:]
    correction = [step.answer] if step.answer and step.reaction == "corrected" else []
    correction = [turn for turn in correction if not is_confidential(turn.text)]
    lines = [
        f"Asked: {step.request}",
        *[f"Ran: {', '.join(f'`{run.command}`' for run in commands)}"] * bool(commands),
        *[f"Edited: {', '.join(run.command.partition(' ')[2] for run in edits)}"] * bool(edits),
        *(f"Answered: {_excerpt(turn.text, _REPLY_TOKENS)}" for turn in replies),
        *(f"The user corrected this: {_excerpt(turn.text, _REQUEST_TOKENS)}" for turn in correction),
    ]
    props = {
        "description": step.request,
        "commands": [run.command for run in commands],
        "evidence": step.evidence,
        "edits": bool(edits),
        "answered": bool(replies),
    }
    quotes = [*step.quotes, *replies, *correction, *(run.turn for run in (*commands, *edits))]
    return _traced("request", step.turns[0], step.request, lines, props, quotes)


def _of_repair(mishap: Mishap) -> Traced:
    lines = [f"`{mishap.command}` failed with: {mishap.error}", f"What worked: {mishap.remedy}."]
    props = {
        "description": mishap.error,
        "command": mishap.command,
        "error": mishap.run.error,
        "commands": mishap.commands,
        "steps": digest(*(step.command for step in mishap.steps if step.command != mishap.command)),
        "stands_in": bool(mishap.stand_in),
        "evidence": "passed",
    }
    return _traced("repair", mishap.run.turn, mishap.error, lines, props, mishap.turns)


def _traced(
    type_: str, first: Node, title: str, lines: Sequence[str], props: Mapping[str, object], quotes: Sequence[Node]
) -> Traced:
    at = min(turn.created_at for turn in (first, *quotes))
    place = {"session": first.props["session"], "place": first.props["place"]}
    node = Node(
        kind=TRACE,
        scope=first.scope,
        key=digest(type_, first.key),
        name=title[:_TITLE_LENGTH],
        text="\n".join(lines),
        props={"type": type_, "value": 0.0, **place, **props},
        author=first.author,
    )
    return Traced(replace(node, created_at=at, updated_at=at, valid_from=at), quotes)


def _latest(runs: Sequence[Run], most: int) -> list[Run]:
    """Each command once, at its last place: what was run again had not done its work the first time."""
    return list({run.command: run for run in reversed(runs)}.values())[:most][::-1]


def _excerpt(text: str, tokens: int) -> str:
    whole = one_line(text[: 20 * tokens])
    start = clip(whole, tokens)
    return start if start == whole else f"{start}…"


_HALF_LIFE, _FAINT = timedelta(days=30), 0.1
_A_LESSON = 0.5  # what a correction or a repair is worth, however its task went


def fade(ctx: Context) -> None:
    """Every agent's."""

    def edit(batch: Batch) -> None:
        old = ctx.store.find(Filter(kinds=[TRACE], updated_before=now() - _HALF_LIFE), whole=False)
        ids = {each.props["episode"] for each in old if "episode" in each.props}
        held = {None, *(each.id for each in ctx.store.find(Filter(ids=ids, statuses=[Status.ACTIVE]), whole=False))}
        batch.delete += [each.id for each in old if each.props.get("episode") not in held or _is_faint(each)]

    write(ctx, "fade_traces", edit)


def _is_faint(trace: Node) -> bool:
    used = datetime.fromisoformat(trace.props["used_at"]) if "used_at" in trace.props else trace.created_at
    teaches = trace.props["type"] == "repair" or trace.props["evidence"] == "corrected"
    worth, halvings = max(trace.props["value"], _A_LESSON * teaches), (now() - used) / _HALF_LIFE
    return bool(halvings >= 1 and worth * 0.5**halvings < _FAINT)
