"""Pages and crystals as nodes: making one from Markdown, and finding the one that a caller means."""

import posixpath
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from graphmem.core.context import Context
from graphmem.core.draft import Draft
from graphmem.errors import Ambiguous, NotFound
from graphmem.gate.secrets import mask_secrets
from graphmem.model.names import parse_slug, path_key
from graphmem.model.nodes import Node, Status
from graphmem.model.scopes import narrowness
from graphmem.pages.model import CRYSTAL, DOCUMENTS, PAGE, SOURCE
from graphmem.pages.note_format import filing, note_fault
from graphmem.pages.replies import PageSummary
from graphmem.store.port import Filter
from graphmem.text.front_matter import split_front_matter
from graphmem.text.generated import split_generated
from graphmem.text.host_files import page_imports
from graphmem.text.markdown import Document
from graphmem.text.tokens import count_tokens

OF_THE_FILE = ("origin", "path", "digest", "encoding", "newline", "quirks")
"""The props that tie a node to the file it came from."""

PROVENANCE = (*OF_THE_FILE, "former_names", "promoted_from")
"""The props that say where a node came from. They outlive edits."""

_LINEAGE = ("source", "source_digest")
_OUTLIVE_EDITS = ("added_tags", "disputed", "replaces", *_LINEAGE)
_LONGEST_TITLE = 300


def summary_of(node: Node) -> PageSummary:
    named = {"slug": node.key, "title": node.name, "archived": node.kind == SOURCE}
    return PageSummary.model_validate({**node.flat(), **named})


def provenance(node: Node | None) -> dict[str, Any]:
    return {name: value for name, value in (node.props if node else {}).items() if name in PROVENANCE}


def document_node(
    document: Document, content: str, *, slug: str, scope: str, title: str, kept: Mapping[str, Any]
) -> Node:
    """`title` serves if the text has none. `kept` are props from elsewhere than the text."""
    named = document.front_matter.get("type")
    page_type = str(named).strip().lower()[:100] if named else kept.get("type", "note")
    crystal = page_type == CRYSTAL or "crystals" in posixpath.dirname(slug).split("/")
    return Node(
        kind=CRYSTAL if crystal else PAGE,
        scope=scope,
        key=slug,
        name=(document.title or title)[:_LONGEST_TITLE],
        text=content,
        props={
            **{name: value for name, value in kept.items() if name not in _LINEAGE},
            "type": CRYSTAL if crystal else page_type,
            "summary": document.summary,
            **(_lineage(document, kept) if crystal else _as_note(slug, content)),
            **({"generated": True} if _is_all_generated(content) else {}),
            "aliases": list(document.aliases),
            "tags": list(dict.fromkeys([*document.tags, *kept.get("added_tags", ())])),
            "references": list(dict.fromkeys([*(each.target for each in document.references), *page_imports(content)])),
            "tokens": count_tokens(content),
        },
    )


def _lineage(crystal: Document, kept: Mapping[str, Any]) -> dict[str, str]:
    named, read_as = (crystal.front_matter.get(name) for name in ("distilled_from", "source_digest"))
    if not (slug := isinstance(named, str) and path_key(named.partition("|")[0]).removesuffix(".md")):
        return {name: kept[name] for name in _LINEAGE if name in kept}
    return {"source": slug, **({"source_digest": str(read_as)} if read_as else {})}


def _as_note(slug: str, content: str) -> dict[str, str]:
    if not (filed := filing(slug)) or note_fault(content, filed.type):
        return {}
    return {"memory_class": "knowledge", "note_type": filed.type.name, "type": slug.rpartition("-")[2]}


def _is_all_generated(content: str) -> bool:
    own, generated = split_generated(content)
    return bool(generated) and all(line.startswith("# ") for line in split_front_matter(own)[1].split("\n") if line)


def rewritten(ctx: Context, page: Node, content: str) -> Node:
    """A page with new content, and all else that it had. No edit settles a conflict or revives what was superseded."""
    kept = provenance(page) | {name: value for name, value in page.props.items() if name in _OUTLIVE_EDITS}
    document, title = ctx.read(content), page.name
    if page.props["type"] == "fact":
        kept |= {"type": "fact", "authors": list(dict.fromkeys([*page.authors, ctx.caller.name]))}
        title = document.summary or title
    node = document_node(document, content, slug=page.key, scope=page.scope, title=title, kept=kept)
    return node if page.status == Status.DELETED else replace(node, status=page.status)


def revised(ctx: Context, before: Node | None, content: str, *, slug: str, scope: str) -> Node:
    """The document at a slug with this content, active whether or not there was one."""
    if before:
        return replace(rewritten(ctx, before, content), status=Status.ACTIVE)
    return document_node(ctx.read(content), content, slug=slug, scope=scope, title=posixpath.basename(slug), kept={})


def drafted(draft: Draft, scope: str, slug: str) -> Node | None:
    """The document at a slug, of any status, with what the draft has done so far."""
    places = [(scope, kind, slug) for kind in DOCUMENTS]
    draft.load(places)
    return next(filter(None, map(draft.current, places)), None)


def at_slug(ctx: Context, slug: str, scope: str | None = None) -> Node | None:
    """What has exactly this slug in the narrowest scope in play, a live page before a deleted one."""
    found = ctx.store.find(
        Filter(kinds=DOCUMENTS, keys=[parse_slug(slug)], scopes=[scope] if scope else ctx.caller.scopes)
    )
    return min(found, key=lambda node: (node.status == Status.DELETED, -narrowness(node.scope)), default=None)


def exact_page(ctx: Context, slug: str, *, deleted: bool = False) -> Node:
    page = at_slug(ctx, slug)
    if not page or (page.status == Status.DELETED and not deleted):
        raise missing(ctx, slug, page)
    return page


def named_page(ctx: Context, name: str, *, deleted: bool = False, fuzzy: bool = False) -> Node:
    """By its slug, or else by its title, an alias or the end of its slug. `fuzzy` also takes the one near match."""
    page = at_slug(ctx, name)
    if page and (deleted or page.status != Status.DELETED):
        return page
    if not page:
        names, scopes = ctx.names(), ctx.caller.scopes
        fits = names.resolve(name, DOCUMENTS, scopes) or (names.near(name, DOCUMENTS, scopes) if fuzzy else [])
        if len(fits) > 1:
            slugs = [fit.key for fit in fits[:20]]
            raise Ambiguous(f"That name fits several pages. Use one of: {', '.join(slugs)}.", candidates=slugs)
        for found in ctx.store.find(Filter(ids=[fit.id for fit in fits], scopes=scopes)):
            return found
    raise missing(ctx, name, page)


def missing(ctx: Context, slug: str, deleted: Node | None = None) -> NotFound:
    if deleted:
        return NotFound("That page is deleted. `restore_page` brings it back.", near=[])
    near = [listing.key for listing in ctx.names().near(slug, DOCUMENTS, ctx.caller.scopes)]
    advice = f"Did you mean: {', '.join(near)}?" if near else "Look for it with `query`, or write it with `put_page`."
    return NotFound(f"There is no page {mask_secrets(slug)[:100]!r}. {advice}", near=near)
