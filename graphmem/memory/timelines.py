"""The dated entries below a page's compiled truth."""

import datetime
from typing import Annotated

from pydantic import BaseModel, Field

from graphmem.call import Call
from graphmem.changes.draft import Draft, Saved
from graphmem.graph.nodes import Node
from graphmem.memory.arguments import Limit, Slug, page_sized
from graphmem.memory.documents import named_page, rewritten
from graphmem.memory.pages import PageChanged, edit_page
from graphmem.operation import operation
from graphmem.text.timeline import Entry, add_entry, read_timeline, split_timeline

Bound = Annotated[datetime.date | None, Field(description="That day counts too.")]


class Timeline(BaseModel):
    entries: list[Entry]


@operation("POST /v1/timeline/{slug}", "writer")
def add_timeline_entry(
    call: Call,
    slug: Slug,
    date: datetime.date,
    summary: Annotated[str, Field(max_length=2000, pattern=r"\S")],
    *,
    detail: Annotated[str, Field(max_length=100_000)] = "",
    source: Annotated[str, Field(max_length=500)] = "",
) -> PageChanged:
    """Add a dated entry to a page's timeline. Entries that agents add at once all land."""
    entry = Entry(date.isoformat(), summary, detail, source)

    def append(draft: Draft, page: Node) -> Saved:
        content = page_sized(add_entry(page.text, entry))
        return draft.save(rewritten(call, page, content)) if content != page.text else Saved("unchanged", page)

    return edit_page(call, lambda: named_page(call, slug), append)


@operation("GET /v1/timeline/{slug}")
def get_timeline(call: Call, slug: Slug, *, after: Bound = None, before: Bound = None, limit: Limit = 100) -> Timeline:
    """A page's timeline, newest first."""
    _, timeline = split_timeline(call.read(named_page(call, slug).text).body)
    first, last = (after or datetime.date.min).isoformat(), (before or datetime.date.max).isoformat()
    entries = [entry for entry in read_timeline(timeline) if first <= entry.date <= last]
    return Timeline(entries=sorted(entries, key=lambda entry: entry.date, reverse=True)[:limit])
