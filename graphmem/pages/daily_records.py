"""Writes daily records, a page for each day, and keeps them in line with what is forgotten or purged later.

A line names the Change that it tells of, by which it is found again.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

from graphmem.core.context import Context
from graphmem.core.draft import Draft, Saved
from graphmem.core.history import strike
from graphmem.gate.secrets import mask_secrets
from graphmem.model.links import LinkType
from graphmem.model.nodes import Node, Status, now
from graphmem.model.scopes import SHARED
from graphmem.pages.documents import drafted, revised, rewritten
from graphmem.pages.model import DOCUMENTS, DocumentProps
from graphmem.sessions.model import HANDOFF
from graphmem.sessions.quotations import is_forgotten
from graphmem.statements.model import PROFILE, RULE
from graphmem.store.port import Filter
from graphmem.text.frames import one_line
from graphmem.text.markdown.generated import split_generated, with_generated

_LONGEST_LINE = 1200
_SLUG = re.compile(r"daily/(\d{4}-\d\d-\d\d)(?:-record)?")
_MOST_LINES = 200
_OVERFLOW_LINE = "- (More than fits here. `graphmem changes` has it all.)"
_SIGNED_LINE = re.compile(r"^- .* \(\S+, change (\d+)\)\n", re.M)
_FORGOTTEN = re.compile(r"\bforgotten \w+ ([0-9a-f]{16})\b")
_LINKING = re.compile(r"[\[\]<>]|(?<!\S)#+(?=\w)")  # what is quoted brings no links or tags into the record
_DAY_SHIFTS = [timedelta(days=days) for days in (-1, 0, 1)]  # a record's day is local, and a node's times are UTC


def today() -> date:
    """Return the date where the brain runs."""
    return now().astimezone().date()


def record_slugs(day: date) -> tuple[str, str]:
    """Return the two slugs that a day's record can have. The second is for when the user has a file at the first."""
    return f"daily/{day}", f"daily/{day}-record"


def record_day(page: Node) -> date | None:
    """Return the day of a daily record, or None for any other page, and for a daily note with no generated part."""
    if (slug := _SLUG.fullmatch(page.key)) and split_generated(page.text)[1]:
        with suppress(ValueError):
            return date.fromisoformat(slug[1])
    return None


def record_slug(draft: Draft, day: date, scope: str) -> str:
    """Choose the slug for a day's record, so that it never writes into a daily note that the user imported."""
    usual, beside = record_slugs(day)
    page = drafted(draft, scope, usual)
    return beside if page and "origin" in page.props and not split_generated(page.text)[1] else usual


def note_in_record(
    ctx: Context, draft: Draft, day: date, section: str, lines: Sequence[str], scope: str = SHARED
) -> Saved | None:
    """Add lines under a heading in a day's record, each only once.

    Whoever has `scope` in play reads them, so they must hold nothing from a narrower scope.
    """
    if not (bullets := [f"- {_safe_line(line)}" for line in lines if line.strip()]):
        return None
    slug = record_slug(draft, day, scope)
    before = drafted(draft, scope, slug)
    text = before.text if before and before.active else f"---\ntype: daily\n---\n\n# {day}\n"
    sections = _sections(split_generated(text)[1])
    heading = f"## {_safe_line(section)}"
    listed = list(dict.fromkeys([*sections.get(heading, ()), *bullets]))
    sections[heading] = listed if len(listed) <= _MOST_LINES else [*listed[:_MOST_LINES], _OVERFLOW_LINE]
    generated = "\n\n".join("\n".join([name, "", *below]).strip() for name, below in sections.items())
    return draft.save(revised(ctx, before, with_generated(text, generated), slug=slug, scope=scope), was=before)


def _safe_line(line: str) -> str:
    """Make a text fit for a record: one line, shortened, with secrets masked."""
    return one_line(mask_secrets(line)).removeprefix("- ")[:_LONGEST_LINE].rstrip()


def _sections(generated: str) -> dict[str, list[str]]:
    """Map each heading of a record's generated part to the lines under it."""
    parts = [list(filter(None, part.split("\n"))) for part in re.split(r"\n(?=## )", generated)]
    return {lines[0]: lines[1:] for lines in parts if lines}


def signed(line: str, change: Node) -> str:
    """End a line with the author and the number of the Change that it tells of."""
    return f"{line} ({change.author}, change {change.seq})"


def label(node: Node) -> str:
    """Name a memory as a daily record does."""
    kind = _kind_name(node)
    if kind in (PROFILE, HANDOFF):
        return f"the {kind}"
    if kind in ("fact", RULE):
        return _LINKING.sub("", f"{kind} “{node.name}{'…' * (len(node.text) > len(node.name))}”")
    return _LINKING.sub("", f"{kind} {(node.key if node.kind in DOCUMENTS else node.name)[:120]}")


def follow_in_records(ctx: Context, draft: Draft, changed: Sequence[Node]) -> None:
    """Make the daily records name each of these by its id alone if it is forgotten, and in words if it is not."""
    history = _versions(draft, changed)
    _relabel(ctx, draft, _records_of(draft, history), changed, history)


def check_record(ctx: Context, draft: Draft, record: Node[DocumentProps]) -> None:
    """Relabel forgotten and restored memories in a daily record that is being saved.

    Its text may come from history, or from a file that is out of date.
    """
    if day := record_day(record):
        since = datetime(day.year, day.month, day.day, tzinfo=UTC) + _DAY_SHIFTS[0]
        deleted = Filter(scopes=[record.scope], statuses=[Status.DELETED], updated_after=since)
        ids = {*(node.id for node in draft.store.find(deleted, whole=False)), *_FORGOTTEN.findall(record.text)}
        named = [node for node in draft.latest(ids) if node.scope == record.scope]
        _relabel(ctx, draft, [record], named, _versions(draft, named))


def strike_from_records(ctx: Context, draft: Draft, *gone: Node) -> None:
    """Take the lines about what is purged, or made private, out of the daily records and their earlier versions."""
    history = _versions(draft, gone)
    numbers, ids = {str(each.seq) for each in history}, {node.id for node in gone}
    records = [record for record in _records_of(draft, history) if record.id not in ids]
    strike(draft, records, _line_editor(ctx, lambda line: "" if line[1] in numbers else line[0]))


def _relabel(
    ctx: Context, draft: Draft, records: Sequence[Node[DocumentProps]], nodes: Sequence[Node], history: Sequence[Node]
) -> None:
    """Swap each node's label for its id in these records if it is forgotten, and the id for the label if it is not.

    `history` holds every version of the nodes, since a line uses the name that its node had then.
    """
    forgotten = {node.id for node in nodes if is_forgotten(node)}
    swaps = defaultdict[str, list[tuple[str, str]]](list)
    for version in (each for each in history if each.kind not in (PROFILE, HANDOFF)):
        by_id, plain = f"forgotten {_kind_name(version)} {version.id}", one_line(label(version))
        shown = one_line(mask_secrets(plain))
        swaps[str(version.seq)] += [(plain, by_id), (shown, by_id)] if version.id in forgotten else [(by_id, shown)]

    def swapped(line: re.Match[str]) -> str:
        text = line[0]
        for old, new in (swap for swap in swaps.get(line[1], ()) if swap[0] in text):
            whole_name = rf"(?:(?<=^- )|(?<=, )){re.escape(old)}(?=, | and \d+ more| \(\S+, change )"
            text = new.join(re.split(whole_name, text))
        return text

    for record in map(_line_editor(ctx, swapped), records):
        draft.save(record, author=record.author, consented=True)


def _line_editor(
    ctx: Context, edit: Callable[[re.Match[str]], str]
) -> Callable[[Node[DocumentProps]], Node[DocumentProps]]:
    """Make a function that applies `edit` to each signed line of a record."""

    def edited(record: Node[DocumentProps]) -> Node[DocumentProps]:
        text = _SIGNED_LINE.sub(edit, record.text)
        return record if text == record.text else replace(record, text=text, props=rewritten(ctx, record, text).props)

    return edited


def _versions(draft: Draft, nodes: Sequence[Node]) -> list[Node]:
    """Read every version of these nodes from history."""
    touches = draft.store.links([node.id for node in nodes], "in", [LinkType.TOUCHED]) if nodes else []
    return [Node.from_flat(json.loads(touch.props["after"])) for touch in touches if "after" in touch.props]


def _records_of(draft: Draft, versions: Iterable[Node]) -> list[Node[DocumentProps]]:
    """Find the daily records, in any scope, that may tell of these versions."""
    days = {(each.updated_at + shift).date() for each in versions for shift in _DAY_SHIFTS}
    slugs = [slug for day in days for slug in record_slugs(day)]
    found = draft.find(Filter(kinds=DOCUMENTS, keys=slugs)) if slugs else []
    return [draft.newest(each) for each in found if each.id not in draft.purged]


def _kind_name(node: Node) -> str:
    return "fact" if node.props.get("type") == "fact" else node.kind
