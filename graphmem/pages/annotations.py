"""Reads and edits a page's tags and its timeline."""

import datetime
from typing import Annotated

from pydantic import Field

from graphmem.core.context import Context
from graphmem.core.draft import Draft, Saved
from graphmem.core.operation import operation
from graphmem.model.arguments import FULL_PAGE, Limit, Offset, Slug, page_of, page_sized
from graphmem.model.names import node_key
from graphmem.model.nodes import Node
from graphmem.pages.documents import named_page, rewritten
from graphmem.pages.model import DocumentProps
from graphmem.pages.operations import edit_page
from graphmem.pages.replies import PageChanged, Tags, Timeline
from graphmem.statements.updates import said
from graphmem.subjects.reading import statements_on
from graphmem.text.markdown.timeline import Entry, add_entry, read_timeline, split_timeline

Tag = Annotated[str, Field(max_length=200, pattern=r"[^#\s]", description="With or without its `#`.")]
Bound = Annotated[datetime.date | None, Field(description="That day counts too.")]

_TAG_PROPS = ("tags", "added_tags")


@operation("GET /v1/tags/{slug}")
def get_tags(ctx: Context, slug: Slug, *, limit: Limit = FULL_PAGE, offset: Offset = 0) -> Tags:
    """A page's tags."""
    tags = named_page(ctx, slug).props["tags"]
    return Tags(tags=page_of(tags, limit, offset), total=len(tags))


@operation("POST /v1/tags/{slug}", "writer")
def add_tag(ctx: Context, slug: Slug, tag: Tag) -> PageChanged:
    """Tag a page without changing its text. The tag outlives later edits."""

    def add(draft: Draft, page: Node[DocumentProps]) -> Saved:
        if node_key(_bare(tag)) in map(node_key, page.props["tags"]):
            return Saved("unchanged", page)
        return draft.amend(page, props={prop: [*page.listed(prop), _bare(tag)] for prop in _TAG_PROPS})

    return edit_page(ctx, lambda: named_page(ctx, slug), add)


@operation("DELETE /v1/tags/{slug}", "writer")
def remove_tag(ctx: Context, slug: Slug, tag: Tag) -> PageChanged:
    """Take a tag off a page. One that stands in the text comes back with the next edit that keeps it."""

    def remove(draft: Draft, page: Node) -> Saved:
        key, props = node_key(_bare(tag)), page.props.keys() & _TAG_PROPS
        kept = {prop: [each for each in page.listed(prop) if node_key(each) != key] for prop in props}
        return draft.amend(page, props=kept)

    return edit_page(ctx, lambda: named_page(ctx, slug), remove)


@operation("POST /v1/timeline/{slug}", "writer")
def add_timeline_entry(
    ctx: Context,
    slug: Slug,
    date: datetime.date,
    summary: Annotated[str, Field(max_length=2000, pattern=r"\S")],
    *,
    detail: Annotated[str, Field(max_length=100_000)] = "",
    source: Annotated[str, Field(max_length=500)] = "",
) -> PageChanged:
    """Add a dated entry to a page's timeline. Entries that agents add at once all land."""
    entry = Entry(date.isoformat(), summary, detail, source)

    def append(draft: Draft, page: Node[DocumentProps]) -> Saved:
        content = page_sized(add_entry(page.text, entry))
        return draft.save(rewritten(ctx, page, content)) if content != page.text else Saved("unchanged", page)

    return edit_page(ctx, lambda: named_page(ctx, slug), append)


@operation("GET /v1/timeline/{slug}")
def get_timeline(
    ctx: Context, slug: Slug, *, after: Bound = None, before: Bound = None, limit: Limit = 100, offset: Offset = 0
) -> Timeline:
    """A page's timeline, newest first. A subject's also has the statements that name it, replaced ones too."""
    page = named_page(ctx, slug)
    _, timeline = split_timeline(ctx.read(page.text).body)
    stated = [
        Entry(f"{said(each).astimezone():%Y-%m-%d}", each.text, "" if each.active else "No longer true.", each.author)
        for each in statements_on(ctx, page, superseded=True)
    ]
    first, last = (after or datetime.date.min).isoformat(), (before or datetime.date.max).isoformat()
    entries = [entry for entry in (*read_timeline(timeline), *stated) if first <= entry.date <= last]
    entries.sort(key=lambda entry: entry.date, reverse=True)
    return Timeline(entries=page_of(entries, limit, offset), total=len(entries))


def _bare(tag: str) -> str:
    """Return a tag without its `#`."""
    return tag.strip().lstrip("#")
