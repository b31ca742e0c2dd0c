"""A page's history."""

from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, Field

from graphmem.call import Call
from graphmem.changes.draft import Draft, Saved
from graphmem.changes.history import open_versions
from graphmem.errors import NotFound
from graphmem.graph.nodes import Node
from graphmem.memory.arguments import Limit, Overwrite, Slug
from graphmem.memory.documents import exact_page, named_page, rewritten
from graphmem.memory.pages import PageChanged, edit_page
from graphmem.operation import operation


class PageVersion(BaseModel):
    version_id: int
    author: str = Field(description="Who made this change.")
    at: datetime
    status: str
    content: str


class PageVersions(BaseModel):
    versions: list[PageVersion]


@operation("GET /v1/versions/{slug}")
def get_versions(call: Call, slug: Slug, *, limit: Limit = 50) -> PageVersions:
    """The versions of a page, newest first."""
    page = named_page(call, slug, deleted=True)
    history = open_versions(call.store, page)
    call.seen.note_read(page)
    return PageVersions(
        versions=[
            PageVersion(
                version_id=n, author=old.by, at=old.node.updated_at, status=old.node.status, content=old.node.text
            )
            for n, old in [*reversed(history.items())][:limit]
        ]
    )


@operation("POST /v1/revert/{slug}", "writer")
def revert_version(
    call: Call,
    slug: Slug,
    version_id: Annotated[int, Field(description="From `get_versions`.")],
    *,
    overwrite: Overwrite = False,
) -> PageChanged:
    """Make an earlier text current again, as a new version."""

    def revert(draft: Draft, page: Node) -> Saved:
        if not (old := open_versions(call.store, page).get(version_id)):
            raise NotFound("The page has no such version. `get_versions` shows those that it has.")
        saved = draft.save(reverted := rewritten(call, page, old.node.text), was=page)
        call.seen.check([(page, reverted)], overwrite=overwrite, proposed=saved.outcome == "proposed")
        return saved

    return edit_page(call, lambda: exact_page(call, slug, deleted=True), revert)
