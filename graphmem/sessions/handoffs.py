"""Reads and updates a project's handoff: the shared note that tells the next agent where the work stands."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Annotated, NamedTuple, cast

from pydantic import Field

from graphmem.agents.accounts import agents_in
from graphmem.core.context import Context
from graphmem.core.draft import Draft
from graphmem.core.history import strike
from graphmem.core.operation import operation
from graphmem.errors import NotFound
from graphmem.model.arguments import Overwrite
from graphmem.model.nodes import Node, Status
from graphmem.model.scopes import SHARED
from graphmem.sessions.model import HANDOFF, HandoffProps, MessageProps
from graphmem.sessions.quotations import Wording
from graphmem.sessions.replies import Handoff
from graphmem.store.port import Filter, Store
from graphmem.text.frames import one_line
from graphmem.text.tokens import clip

_LISTS = ("next", "latest", "decisions", "done", "files")
_MOST_EXCHANGES = 3  # in the list `latest`
_LONGEST_LIST = 30
_MOST_WITHHELD = 200
_REQUEST_TOKENS = 45  # how much of a request is quoted
_REPLY_TOKENS = 55

LineFilter = Callable[[str], bool]
"""Says whether a line of a handoff is to go."""

Lines = Annotated[list[Annotated[str, Field(max_length=500)]] | None, Field(max_length=_LONGEST_LIST)]


class _Withheld(NamedTuple):
    """A line that is set aside for as long as a memory is forgotten."""

    memory_id: str
    part: str  # `goal`, or the name of a list
    line: str


@operation("GET /v1/handoff")
def get_handoff(ctx: Context) -> Handoff:
    """The handoff note of the project in play. With no project, the latest that an agent of your person left."""
    if note := current_handoff(ctx, anywhere=True):
        ctx.seen.note_read(note)
        return handoff_of(note)
    raise NotFound("There is no handoff note yet. Start one with `update_handoff`.")


@operation("POST /v1/handoff", "writer")
def update_handoff(
    ctx: Context,
    *,
    goal: Annotated[str | None, Field(max_length=1000, description="Replaces the goal.")] = None,
    decisions: Annotated[Lines, Field(description="Added to those there.")] = None,
    done: Annotated[Lines, Field(description="Added to those there, and taken off `next`.")] = None,
    next: Annotated[Lines, Field(description="Replaces the next steps.")] = None,
    files: Annotated[Lines, Field(description="Added to those there.")] = None,
    fresh: Annotated[bool, Field(description="Start a new note. The old one stays in history.")] = False,
    overwrite: Overwrite = False,
) -> Handoff:
    """Update the project's handoff note. What agents add at once all lands; each list keeps its latest 30.

    With no project in play and no goal, it is the note that `get_handoff` gives.
    """

    def plan(draft: Draft) -> Handoff:
        before = None if fresh else current_handoff(ctx, anywhere=goal is None)
        note = revised_handoff(ctx, before, goal=goal, next=next, decisions=decisions, done=done, files=files)
        is_safe = overwrite or not (before and _loses_text(before, note))
        ctx.seen.check([(before, note)], overwrite=is_safe, show=lambda notes: "\n".join(handoff_lines(notes[0])))
        return handoff_of(draft.save(note).node)

    return ctx.commit(plan)


def revised_handoff(
    ctx: Context,
    before: Node[HandoffProps] | None,
    *,
    goal: str | None = None,
    next: list[str] | None = None,
    **added: list[str] | None,
) -> Node[HandoffProps]:
    """Return a handoff with these changes. If there is none `before`, start one for the project in play."""
    no_lines = HandoffProps(next=[], latest=[], decisions=[], done=[], files=[])
    scope = ctx.caller.project or ctx.caller.user_scope
    before = before or Node(kind=HANDOFF, scope=scope, key="handoff", name="handoff", props=no_lines)
    lists = {name: _tidy([*before.listed(name), *(added.get(name) or ())]) for name in _LISTS}
    finished = _tidy(added.get("done") or [])
    lists["next"] = [step for step in (lists["next"] if next is None else _tidy(next)) if step not in finished]
    lists["latest"] = lists["latest"][-_MOST_EXCHANGES:]
    text, props = (before.text, before.props) if goal is None else (one_line(goal), no_lines)
    note = Node(kind=HANDOFF, scope=before.scope, key=before.key, name=before.name, text=text, props=props)
    return _with_withheld(_with_lists(note, lists), _withheld_lines(before))


def current_handoff(ctx: Context, *, anywhere: bool) -> Node[HandoffProps] | None:
    """Return the handoff of the project in play, or with no project that of the caller's person.

    With `anywhere` and no project, return the latest that one of that person's agents left, so that a host which knows
    no project can still take up the work that another left in one.
    """
    caller = ctx.caller
    scopes = [caller.project] if caller.project else None if anywhere else [caller.user_scope, SHARED]  # as in format 1
    notes = ctx.find_everywhere(Filter(kinds=[HANDOFF], scopes=scopes, statuses=[Status.ACTIVE]), order="seq")
    usable = [note for note in notes if caller.may_use(note.scope)]
    if usable and not caller.project:
        same_person = {agent.name for agent in agents_in(ctx.store, caller.user_scope)}
        usable = [note for note in usable if note.author in same_person]
    return usable[-1] if usable else None


def handoff_of(note: Node[HandoffProps]) -> Handoff:
    """Turn a stored handoff into its reply."""
    return Handoff.model_validate({**note.flat(), "goal": note.text, "last_agent": note.author})


def handoff_lines(note: Node) -> list[str]:
    """Render a handoff as lines, the most important and the newest first, since a tight budget cuts the end."""
    lists = {name: note.listed(name)[:: 1 if name == "next" else -1] for name in _LISTS}
    parts = {"goal": note.text} | {name: "; ".join(items) for name, items in lists.items()}
    return [f"{name.capitalize()}: {text}" for name, text in parts.items() if text]


def excerpt(text: str, role: str) -> str:
    """Quote the start of a masked turn. A handoff's line is traced back to its turn by these very words."""
    tokens = _REQUEST_TOKENS if role == "user" else _REPLY_TOKENS
    whole = one_line(text[: 20 * tokens])
    start = clip(whole, tokens)
    return start if start == whole else f"{start}…"


def quoting(store: Store, wordings: Sequence[Wording], turns: Iterable[Node[MessageProps]]) -> LineFilter:
    """Pick the lines that tell of these statements, even in other words, or that were copied from these turns."""
    turns = [*turns, *(turn for each in wordings for turn in each.turns_when_written(store))]
    starts = {excerpt(turn.text, turn.props["role"]) for turn in turns}

    def tells(line: str) -> bool:
        is_copied = line in starts or any(f'"{each}"' in line for each in starts)
        return is_copied or any(each.is_hinted_in(line) for each in wordings)

    return tells


def copied_from_turns(note: Node[HandoffProps]) -> set[str]:
    """List the lines that `end_turn` took from requests and answers."""
    exchanges = {line for line in note.props["latest"] if line.startswith('asked "') or ' answered "' in line}
    return exchanges | ({note.text} if note.text and "opened_in" in note.props else set())


def all_notes(draft: Draft) -> list[Node[HandoffProps]]:
    """Return the handoffs of all scopes, as the draft has left them so far."""
    found = draft.find(Filter(kinds=[HANDOFF]))
    return [draft.newest(note) for note in found if note.id not in draft.purged]


def withheld(note: Node[HandoffProps], memory_id: str, quotes: LineFilter) -> Node[HandoffProps]:
    """Return the handoff with the lines that tell of a forgotten memory set aside, until that is restored."""
    aside = _withheld_lines(note)
    lines = [("goal", note.text), *((name, line) for name in _LISTS for line in note.listed(name))]
    lines += [(each.part, each.line) for each in aside]
    going = [_Withheld(memory_id, part, line) for part, line in lines if line and quotes(line)]
    return _with_withheld(_without(quotes, note), [*aside, *going]) if going else note


def given_back(note: Node[HandoffProps], memory_id: str) -> Node[HandoffProps]:
    """Put back the lines that were set aside for this memory alone. A goal that was set meanwhile stays."""
    aside = _withheld_lines(note)
    staying = [each for each in aside if each.memory_id != memory_id]
    for _, part, line in reversed([each for each in aside if all(each.line != other.line for other in staying)]):
        if part == "goal":
            note = replace(note, text=note.text or line)
        else:
            lines = _tidy([line, *note.listed(part)])
            note = _with_lists(note, {part: lines[-_MOST_EXCHANGES:] if part == "latest" else lines})
    return _with_withheld(note, staying)


def strike_lines(draft: Draft, notes: Sequence[Node[HandoffProps]], quotes: LineFilter) -> None:
    """Take lines out of these handoffs for good, and out of their earlier versions."""
    strike(draft, notes, partial(_without, cache(quotes)))


def _without(quotes: LineFilter, note: Node[HandoffProps]) -> Node[HandoffProps]:
    lists = {name: [line for line in note.listed(name) if not quotes(line)] for name in _LISTS}
    kept = _with_lists(replace(note, text="" if quotes(note.text) else note.text), lists)
    return _with_withheld(kept, [each for each in _withheld_lines(note) if not quotes(each.line)])


def _with_lists(note: Node[HandoffProps], lists: Mapping[str, list[str]]) -> Node[HandoffProps]:
    return replace(note, props=cast(HandoffProps, {**note.props, **lists}))


def _withheld_lines(note: Node[HandoffProps]) -> list[_Withheld]:
    return [_Withheld(*entry.split(" ", 2)) for entry in note.props.get("withheld", ())]


def _with_withheld(note: Node[HandoffProps], aside: Sequence[_Withheld]) -> Node[HandoffProps]:
    props = note.props.copy()
    props.pop("withheld", None)
    if aside:
        props["withheld"] = list(dict.fromkeys(map(" ".join, aside)))[-_MOST_WITHHELD:]
    return replace(note, props=props)


def _loses_text(before: Node[HandoffProps], after: Node[HandoffProps]) -> bool:
    """Say whether a change drops a step that is not done, or a goal that was stated and not taken from a turn."""
    loses_goal = before.text not in ("", after.text) and "opened_in" not in before.props
    return loses_goal or not {*before.props["next"]} <= {*after.props["next"], *after.props["done"]}


def _tidy(lines: list[str]) -> list[str]:
    """Return the latest of these entries, each once and on one line."""
    return list(dict.fromkeys(filter(None, map(one_line, lines))))[-_LONGEST_LIST:]
