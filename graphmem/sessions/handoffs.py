"""A project's shared note, so that nobody has to tell the next agent what the last one knew."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Annotated

from pydantic import Field

from graphmem.core.context import Context
from graphmem.core.draft import Draft
from graphmem.core.history import strike
from graphmem.core.operation import operation
from graphmem.errors import NotFound
from graphmem.model.arguments import Overwrite
from graphmem.model.nodes import Node, Status
from graphmem.model.scopes import SHARED
from graphmem.sessions.model import HANDOFF
from graphmem.sessions.quotations import Wording
from graphmem.sessions.replies import Handoff
from graphmem.store.port import Filter, Store
from graphmem.text.frames import one_line
from graphmem.text.tokens import clip

_LISTS = ("next", "latest", "decisions", "done", "files")
_LATEST = 3
_LONGEST_LIST = 30
_REQUEST_TOKENS, _REPLY_TOKENS = 45, 55
_WITHHELD, _MOST_WITHHELD = "withheld", 200  # the lines that quote what is forgotten, each as "ID PART LINE"

Quotes = Callable[[str], bool]
"""Picks lines of a note."""

Lines = Annotated[list[Annotated[str, Field(max_length=500)]] | None, Field(max_length=_LONGEST_LIST)]


@operation("GET /v1/handoff")
def get_handoff(ctx: Context) -> Handoff:
    """The handoff note of the project in play. With no project, the latest of any that you may use."""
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
    before: Node | None,
    *,
    goal: str | None = None,
    next: list[str] | None = None,
    **added: list[str] | None,
) -> Node:
    """With no note `before`, a new one for the project in play."""
    before = before or Node(kind=HANDOFF, scope=ctx.caller.project or SHARED, key="handoff", name="handoff")
    lists = {name: _tidy([*before.props.get(name, ()), *(added.get(name) or ())]) for name in _LISTS}
    finished = _tidy(added.get("done") or [])
    lists["next"] = [step for step in (lists["next"] if next is None else _tidy(next)) if step not in finished]
    lists["latest"] = lists["latest"][-_LATEST:]
    text = before.text if goal is None else one_line(goal)
    props = {name: value for name, value in before.props.items() if goal is None or name == _WITHHELD} | lists
    return Node(kind=before.kind, scope=before.scope, key=before.key, name=before.name, text=text, props=props)


def current_handoff(ctx: Context, *, anywhere: bool) -> Node | None:
    """`anywhere`: a host that knows no project can still take up the work that another left in one."""
    caller = ctx.caller
    scopes = [caller.project] if caller.project else None if anywhere else [SHARED]
    notes = ctx.store.find(Filter(kinds=[HANDOFF], scopes=scopes, statuses=[Status.ACTIVE]), order="seq")
    usable = [note for note in notes if caller.may_use(note.scope)]
    return usable[-1] if usable else None


def handoff_of(note: Node) -> Handoff:
    return Handoff.model_validate({**note.flat(), "goal": note.text, "last_agent": note.author})


def handoff_lines(note: Node) -> list[str]:
    """What matters most comes first, and in each list the newest, since a tight budget cuts the end."""
    lists = {name: note.props.get(name, [])[:: 1 if name == "next" else -1] for name in _LISTS}
    parts = {"goal": note.text} | {name: "; ".join(items) for name, items in lists.items()}
    return [f"{name.capitalize()}: {text}" for name, text in parts.items() if text]


def excerpt(text: str, role: str) -> str:
    """Quote the start of a turn whose secrets are masked. A note's line is traced to its turn by these very words."""
    tokens = _REQUEST_TOKENS if role == "user" else _REPLY_TOKENS
    whole = one_line(text[: 20 * tokens])
    start = clip(whole, tokens)
    return start if start == whole else f"{start}…"


def quoting(store: Store, wordings: Sequence[Wording], turns: Iterable[Node]) -> Quotes:
    """Pick the lines that tell of these statements, even in other words, or that were copied from these turns."""
    turns = [*turns, *(turn for each in wordings for turn in each.turns_when_written(store))]
    starts = {excerpt(turn.text, turn.props["role"]) for turn in turns}

    def tells(line: str) -> bool:
        is_copied = line in starts or any(f'"{each}"' in line for each in starts)
        return is_copied or any(each.is_hinted_in(line) for each in wordings)

    return tells


def copied_from_turns(note: Node) -> set[str]:
    """List the lines that `end_turn` took from requests and answers."""
    exchanges = {line for line in note.props["latest"] if line.startswith('asked "') or ' answered "' in line}
    return exchanges | ({note.text} if note.text and "opened_in" in note.props else set())


def all_notes(draft: Draft) -> list[Node]:
    found = draft.find(Filter(kinds=[HANDOFF]))
    return [draft.saved.get(note.id, note) for note in found if note.id not in draft.purged]


def withheld(note: Node, source: str, quotes: Quotes) -> Node:
    """Set aside the lines that quote a forgotten memory, until that is restored."""
    aside = _set_aside(note)
    shown = [("goal", note.text), *((name, line) for name in _LISTS for line in note.props[name])]
    going = [(source, name, line) for name, line in (*shown, *(each[1:] for each in aside)) if line and quotes(line)]
    return _with_set_aside(_without(quotes, note), [*aside, *going]) if going else note


def given_back(note: Node, source: str) -> Node:
    """Put back the lines that were set aside for this memory alone. A goal that was set meanwhile stays."""
    aside = _set_aside(note)
    staying = [each for each in aside if each[0] != source]
    for _, name, line in reversed([each for each in aside if all(each[2] != other[2] for other in staying)]):
        if name == "goal":
            note = replace(note, text=note.text or line)
        else:
            lines = _tidy([line, *note.props[name]])[-_LATEST if name == "latest" else 0 :]
            note = replace(note, props={**note.props, name: lines})
    return _with_set_aside(note, staying)


def strike_lines(draft: Draft, notes: Sequence[Node], quotes: Quotes) -> None:
    """Take lines out of these notes for good, and out of their earlier versions."""
    strike(draft, notes, partial(_without, cache(quotes)))


def _without(quotes: Quotes, note: Node) -> Node:
    lists = {name: [line for line in note.props[name] if not quotes(line)] for name in _LISTS}
    kept = replace(note, text="" if quotes(note.text) else note.text, props={**note.props, **lists})
    return _with_set_aside(kept, [each for each in _set_aside(note) if not quotes(each[2])])


def _set_aside(note: Node) -> list[tuple[str, ...]]:
    return [tuple(entry.split(" ", 2)) for entry in note.props.get(_WITHHELD, ())]


def _with_set_aside(note: Node, aside: Sequence[tuple[str, ...]]) -> Node:
    props = {name: value for name, value in note.props.items() if name != _WITHHELD}
    entries = list(dict.fromkeys(map(" ".join, aside)))[-_MOST_WITHHELD:]
    return replace(note, props=props | ({_WITHHELD: entries} if entries else {}))


def _loses_text(before: Node, after: Node) -> bool:
    """Say whether a step goes without being done, or a goal that someone stated. A goal taken from a turn may go."""
    loses_goal = before.text not in ("", after.text) and "opened_in" not in before.props
    return loses_goal or not {*before.props["next"]} <= {*after.props["next"], *after.props["done"]}


def _tidy(lines: list[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, map(one_line, lines))))[-_LONGEST_LIST:]
