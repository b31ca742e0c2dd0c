"""A page's tags: those in its text, and those added beside it."""

from typing import Annotated

from pydantic import BaseModel, Field

from graphmem.call import Call
from graphmem.changes.draft import Draft, Saved
from graphmem.graph.names import node_key
from graphmem.graph.nodes import Node
from graphmem.memory.arguments import Slug
from graphmem.memory.documents import named_page
from graphmem.memory.pages import PageChanged, edit_page
from graphmem.operation import operation

Tag = Annotated[str, Field(max_length=200, pattern=r"[^#\s]", description="With or without its `#`.")]


class Tags(BaseModel):
    tags: list[str]


@operation("GET /v1/tags/{slug}")
def get_tags(call: Call, slug: Slug) -> Tags:
    """A page's tags."""
    return Tags(tags=named_page(call, slug).props["tags"])


@operation("POST /v1/tags/{slug}", "writer")
def add_tag(call: Call, slug: Slug, tag: Tag) -> PageChanged:
    """Tag a page without changing its text. The tag outlives later edits."""

    def add(draft: Draft, page: Node) -> Saved:
        if node_key(_bare(tag)) in map(node_key, page.props["tags"]):
            return Saved("unchanged", page)
        return draft.amend(
            page, props={prop: [*page.props.get(prop, ()), _bare(tag)] for prop in ("tags", "added_tags")}
        )

    return edit_page(call, lambda: named_page(call, slug), add)


@operation("DELETE /v1/tags/{slug}", "writer")
def remove_tag(call: Call, slug: Slug, tag: Tag) -> PageChanged:
    """Take a tag off a page. One that stands in the text comes back with the next edit that keeps it."""

    def remove(draft: Draft, page: Node) -> Saved:
        props = page.props.keys() & {"tags", "added_tags"}
        key = node_key(_bare(tag))
        return draft.amend(
            page, props={prop: [each for each in page.props[prop] if node_key(each) != key] for prop in props}
        )

    return edit_page(call, lambda: named_page(call, slug), remove)


def _bare(tag: str) -> str:
    return tag.strip().lstrip("#")
