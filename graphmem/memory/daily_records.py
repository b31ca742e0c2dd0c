"""A page for each day, on which the brain notes what it did. `query` finds it; recall leaves it out."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date

from graphmem.call import Call
from graphmem.changes.draft import Draft, Saved
from graphmem.gate.secrets import mask_secrets
from graphmem.graph.nodes import Node, now
from graphmem.graph.scopes import SHARED
from graphmem.memory.documents import drafted, revised
from graphmem.text.frames import one_line
from graphmem.text.generated import split_generated, with_generated

_LONGEST_LINE = 1200
_SLUG = re.compile(r"daily/(\d{4}-\d\d-\d\d)(?:-record)?")
_MOST_LINES = 200
_CUT = "- (More than fits here. `graphmem changes` has it all.)"


def today() -> date:
    """Where the brain runs."""
    return now().astimezone().date()


def record_slugs(day: date) -> tuple[str, str]:
    """The second is for a day on which the user has a file of their own at the first."""
    return f"daily/{day}", f"daily/{day}-record"


def record_day(page: Node) -> date | None:
    """Tell the day of a daily record. Any other page has none, nor has a daily note with no generated part."""
    if (slug := _SLUG.fullmatch(page.key)) and split_generated(page.text)[1]:
        with suppress(ValueError):
            return date.fromisoformat(slug[1])
    return None


def record_slug(draft: Draft, day: date, scope: str) -> str:
    usual, beside = record_slugs(day)
    page = drafted(draft, scope, usual)
    return beside if page and "origin" in page.props and not split_generated(page.text)[1] else usual


def note_in_record(
    call: Call, draft: Draft, day: date, section: str, lines: Sequence[str], scope: str = SHARED
) -> Saved | None:
    """Add lines under a heading, each only once. Whoever has `scope` in play reads them: give it nothing narrower."""
    if not (bullets := [f"- {_plain(line)}" for line in lines if line.strip()]):
        return None
    slug = record_slug(draft, day, scope)
    before = drafted(draft, scope, slug)
    text = before.text if before and before.active else f"---\ntype: daily\n---\n\n# {day}\n"
    sections = _sections(split_generated(text)[1])
    heading = f"## {_plain(section)}"
    listed = list(dict.fromkeys([*sections.get(heading, ()), *bullets]))
    sections[heading] = listed if len(listed) <= _MOST_LINES else [*listed[:_MOST_LINES], _CUT]
    generated = "\n\n".join("\n".join([name, "", *below]).strip() for name, below in sections.items())
    return draft.save(revised(call, before, with_generated(text, generated), slug=slug, scope=scope), was=before)


def _plain(line: str) -> str:
    return one_line(mask_secrets(line)).removeprefix("- ")[:_LONGEST_LINE].rstrip()


def _sections(generated: str) -> dict[str, list[str]]:
    parts = [list(filter(None, part.split("\n"))) for part in re.split(r"\n(?=## )", generated)]
    return {lines[0]: lines[1:] for lines in parts if lines}
