"""Writes, reads, lists and deletes knowledge pages, and goes back through their versions."""

import posixpath
from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import Field

from graphmem.core import one_node
from graphmem.core.context import Context
from graphmem.core.draft import Draft, Saved
from graphmem.core.history import open_versions
from graphmem.core.operation import operation
from graphmem.errors import InvalidInput, NotFound, Refused
from graphmem.gate.decision import screen
from graphmem.model.arguments import (
    Content,
    DryRun,
    Handle,
    Limit,
    Name,
    Offset,
    Overwrite,
    Reasons,
    Scope,
    Slug,
    Time,
    page_of,
)
from graphmem.model.links import LinkType
from graphmem.model.names import node_key, parse_slug
from graphmem.model.nodes import Node, Status
from graphmem.model.scopes import SHARED, reach
from graphmem.pages.derivation import first_passages
from graphmem.pages.documents import at_slug, document_node, exact_page, named_page, rewritten, summary_of
from graphmem.pages.duplicates import alike
from graphmem.pages.model import CRYSTAL, DOCUMENTS, TAG, DocumentProps
from graphmem.pages.replies import (
    Page,
    PageChanged,
    PageList,
    PageVersion,
    PageVersions,
    PageWritten,
    Slugs,
    Statement,
)
from graphmem.review.gate_log import log_decision
from graphmem.sessions.privacy import in_confidence
from graphmem.skills.model import SKILL
from graphmem.statements.updates import said
from graphmem.store.port import Filter, Order
from graphmem.subjects.reading import statements_on
from graphmem.text.markdown.front_matter import is_private_note, split_front_matter
from graphmem.text.markdown.timeline import split_timeline

_MOST_LINKS_CHECKED = 100
_MOST_STATEMENTS_SHOWN = 50

Sort = Literal["updated_desc", "updated_asc", "created_desc", "slug"]
_ORDERS: dict[Sort, Order] = {"updated_desc": "updated_at", "updated_asc": "updated_at", "created_desc": "created_at"}


@operation("PUT /v1/pages/{slug}", "writer", gated=True)
def put_page(
    ctx: Context,
    slug: Slug,
    content: Content,
    *,
    reasons: Reasons = None,
    scope: Scope = None,
    expect_version: Annotated[
        int | None, Field(ge=0, description="By default the version that this session last saw. 0: the page is new.")
    ] = None,
    overwrite: Overwrite = False,
    allow_empty: Annotated[bool, Field(description="Without it, empty content is refused.")] = False,
    dry_run: DryRun = False,
) -> PageWritten:
    """Create or replace a page, through the write gate. Its wikilinks, tags and mentions become links."""
    if not content.strip() and not allow_empty:
        raise InvalidInput("The content is empty. Pass `allow_empty` to blank a page, or use `delete_page`.")
    return write_page(ctx, slug, content, reasons, scope, expect_version, overwrite=overwrite, dry_run=dry_run)


@operation("GET /v1/pages/{slug}")
def get_page(
    ctx: Context,
    slug: Slug,
    *,
    fuzzy: Annotated[bool, Field(description="Take the one near match, if nothing has that name.")] = False,
    include_deleted: bool = False,
) -> Page:
    """Read a page or crystal by its slug, title or alias."""
    return _read(ctx, named_page(ctx, slug, deleted=include_deleted, fuzzy=fuzzy))


@operation("GET /v1/documents/{id}")
def get_document(ctx: Context, id: Handle) -> Page:
    """Load a document or skill that `route` or `recall` offered."""
    node = one_node.resolve(ctx, id, [*DOCUMENTS, SKILL])
    if node.status != Status.DELETED and node.scope in ctx.caller.scopes:
        return _read(ctx, node)
    raise NotFound("No document has that id. Take one from `route`, and pass the same project and machine.")


@operation("GET /v1/pages")
def list_pages(
    ctx: Context,
    *,
    type: Name | None = None,
    tag: Name | None = None,
    limit: Limit = 50,
    offset: Offset = 0,
    updated_after: Time = None,
    sort: Sort = "updated_desc",
    include_deleted: bool = False,
) -> PageList:
    """List pages and crystals, without their text."""
    every = None if ctx.caller.has_role("owner") else [each for each in Status if each != Status.PROPOSED]
    which = Filter(
        kinds=DOCUMENTS,
        statuses=every if include_deleted else [Status.ACTIVE],
        ids=_tagged(ctx, tag) if tag else None,
        props={"type": type.lower()} if type else None,
        updated_after=updated_after,
    )
    order, descending = _ORDERS.get(sort, "key"), sort.endswith("_desc")
    found = ctx.find(which, order=order, descending=descending, limit=limit, offset=offset, whole=False)
    return PageList(pages=list(map(summary_of, found)), total=sum(ctx.count(which).values()))


@operation("GET /v1/slugs")
def resolve_slugs(ctx: Context, partial: Slug) -> Slugs:
    """The slugs that a partial or mistyped name may mean, the likeliest first."""
    names, scopes = ctx.names(), ctx.caller.scopes
    fits = [*names.resolve(partial, DOCUMENTS, scopes), *names.near(partial, DOCUMENTS, scopes, limit=10)]
    return Slugs(slugs=list(dict.fromkeys(fit.key for fit in fits)))


@operation("DELETE /v1/pages/{slug}", "writer")
def delete_page(ctx: Context, slug: Slug) -> PageChanged:
    """Hide a page from search and links. `restore_page` brings it back."""
    return edit_page(ctx, lambda: exact_page(ctx, slug), one_node.delete)


@operation("POST /v1/restore/{slug}", "writer")
def restore_page(ctx: Context, slug: Slug) -> PageChanged:
    """Bring back a deleted page, with its links."""

    def last_deleted() -> Node[DocumentProps]:
        gone = Filter(kinds=DOCUMENTS, keys=[parse_slug(slug)], statuses=[Status.DELETED])
        latest = ctx.find(gone, order="seq", descending=True, limit=1)
        return latest[0] if latest else exact_page(ctx, slug)

    return edit_page(ctx, last_deleted, one_node.restore)


@operation("GET /v1/versions/{slug}")
def get_versions(ctx: Context, slug: Slug, *, limit: Limit = 50, offset: Offset = 0) -> PageVersions:
    """The versions of a page, newest first."""
    page = named_page(ctx, slug, deleted=True)
    history = open_versions(ctx.store, page)
    ctx.seen.note_read(page)
    return PageVersions(
        versions=[
            PageVersion(
                version_id=n, author=old.by, at=old.node.updated_at, status=old.node.status, content=old.node.text
            )
            for n, old in page_of([*reversed(history.items())], limit, offset)
        ],
        total=len(history),
    )


@operation("POST /v1/revert/{slug}", "writer")
def revert_version(
    ctx: Context,
    slug: Slug,
    version_id: Annotated[int, Field(description="From `get_versions`.")],
    *,
    overwrite: Overwrite = False,
) -> PageChanged:
    """Make an earlier text current again, as a new version."""

    def revert(draft: Draft, page: Node[DocumentProps]) -> Saved:
        if not (old := open_versions(ctx.store, page).get(version_id)):
            raise NotFound("The page has no such version. `get_versions` shows those that it has.")
        saved = draft.save(reverted := rewritten(ctx, page, old.node.text), was=page)
        ctx.seen.check([(page, reverted)], overwrite=overwrite, proposed=saved.outcome == "proposed")
        return saved

    return edit_page(ctx, lambda: exact_page(ctx, slug, deleted=True), revert)


def write_page(
    ctx: Context,
    slug: str,
    content: str,
    reasons: Reasons,
    scope: str | None,
    expect_version: int | None,
    *,
    overwrite: bool,
    dry_run: bool,
    path: str | None = None,
) -> PageWritten:
    """Pass a page through the write gate, save or propose it, and log the gate's decision.

    `path` is where a new page is filed in a workspace.
    """
    scope = scope or (
        "private" if is_private_note(content) or (in_confidence(ctx) and not at_slug(ctx, slug)) else None
    )
    key, asked = parse_slug(slug), ctx.caller.scope(scope) if scope else None
    secret = screen(content, under=slug, reasons=reasons)
    title = posixpath.basename(slug.strip("/ "))
    passages = [] if secret else first_passages(ctx.read(content), title)
    gate = secret or ctx.gate.on_page(ctx.read(content).body, passages, reasons)
    if not gate.passed:
        if not dry_run:
            meant, quoted = at_slug(ctx, key, asked), () if secret else (key, content)
            log_decision(ctx, gate, "refused", meant.scope if meant else asked or SHARED, *quoted)
        raise Refused(gate.reason, gate=gate.model_dump())

    def plan(draft: Draft) -> PageWritten:
        before = at_slug(ctx, key, asked)
        if before and before.status != Status.DELETED and before.text == content:
            ctx.seen.check([(before, before)])
            return PageWritten(**dict(_changed(before, Saved("unchanged", before))), gate=gate)
        if before:
            node = rewritten(ctx, before, content)
            node = replace(node, status=Status.ACTIVE) if node.status == Status.SUPERSEDED else node
        else:
            kept = {"path": path} if path else {}
            node = document_node(ctx.read(content), content, slug=key, scope=asked or SHARED, title=title, kept=kept)
        if node.scope != SHARED and draft.stored((SHARED, CRYSTAL, key)):
            node = replace(node, kind=CRYSTAL)  # it would hide one, and so needs the same consent
        saved = draft.save(node, was=before)
        proposed = saved.outcome == "proposed"
        ctx.seen.check([(before, node)], expected=expect_version, overwrite=overwrite, proposed=proposed)
        return PageWritten(**dict(_changed(before or node, saved)), gate=gate, **_unresolved_links(draft, node))

    reply = ctx.commit(plan, dry_run=dry_run)
    if not dry_run:
        log_decision(ctx, gate, reply.status, reply.scope, key)
    others = alike(ctx, ctx.read(content).body, reply.scope, passages)
    reply.similar = [each.likeness for each in others if each.node.key != key and each.node.kind in DOCUMENTS]
    return reply


def edit_page(
    ctx: Context, find: Callable[[], Node[DocumentProps]], edit: Callable[[Draft, Node[DocumentProps]], Saved]
) -> PageChanged:
    """Commit an edit to the current version of the page that `find` gives."""
    return one_node.edit_one(ctx, find, edit, _changed)


def _changed(page: Node, saved: Saved) -> PageChanged:
    """Make the reply for a write. A proposal leaves `page` as it is, and one for a new page leaves no page at all."""
    proposed = saved.outcome == "proposed"
    now = page if proposed else saved.node
    return PageChanged(
        id=now.id if now.seq else None,
        slug=now.key,
        scope=now.scope,
        status=saved.outcome,
        version=now.version if now.seq else 0,
        proposal=saved.node.id if proposed else None,
    )


def _read(ctx: Context, node: Node) -> Page:
    """Make the reply that shows a whole document, and note that the caller has seen this version."""
    ctx.seen.note_read(node)
    front_matter, body = split_front_matter(node.text)
    truth, timeline = split_timeline(body)
    return Page(
        **dict(summary_of(node)),
        content=node.text,
        frontmatter=front_matter,
        compiled_truth=truth,
        timeline=timeline,
        authors=node.authors,
        statements=[
            Statement(id=each.id, text=each.text, author=each.author, said_at=said(each))
            for each in statements_on(ctx, node)[:_MOST_STATEMENTS_SHOWN]
        ],
    )


def _unresolved_links(draft: Draft, page: Node[DocumentProps]) -> dict[str, Any]:
    """Find those of a page's links that lead to no page yet, and those that could mean several."""
    scopes = reach(page.scope)
    names = page.props["references"][:_MOST_LINKS_CHECKED]
    fits = {name: draft.names.resolve(name, DOCUMENTS, scopes, near=page.key) for name in names}
    return {
        "waiting_links": [name for name, found in fits.items() if not found],
        "ambiguous_links": {name: [fit.key for fit in found] for name, found in fits.items() if len(found) > 1},
    }


def _tagged(ctx: Context, tag: str) -> list[str]:
    """Find the ids of the nodes that have a tag."""
    tags = ctx.find(Filter(kinds=[TAG], keys=[node_key(tag.lstrip("#"))]))
    return [link.source for link in ctx.store.links([each.id for each in tags], "in", [LinkType.TAGGED])]
