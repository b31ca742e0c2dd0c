"""Adds, removes and follows links: those between pages, and those that steer routing."""

from collections.abc import Mapping
from typing import Annotated

from pydantic import Field

from graphmem.core.context import Context
from graphmem.core.draft import Draft
from graphmem.core.operation import operation
from graphmem.errors import InvalidInput, NotFound
from graphmem.genes import links as routing_links
from graphmem.genes.links import FIELDS, can_join, ends, name_of, one_meaning
from graphmem.genes.model import GENE, ROUTE
from graphmem.model.arguments import FULL_PAGE, Limit, Offset, Scope, Slug, page_of
from graphmem.model.links import NAMED, Direction, Link, LinkType, named_type
from graphmem.model.nodes import Node, Status
from graphmem.model.scopes import SHARED, narrowest, reach
from graphmem.pages.documents import summary_of
from graphmem.pages.model import DOCUMENTS
from graphmem.pages.replies import (
    MOST_TRAVERSED,
    LinkAdded,
    Links,
    LinksRemoved,
    PageLink,
    PageList,
    Traversal,
    TraversedLink,
    TraversedPage,
)
from graphmem.store.port import Filter, Step

BETWEEN_PAGES = (LinkType.LINKS_TO, LinkType.MENTIONS, NAMED)

From = Annotated[Slug, Field(alias="from")]
TypeName = Annotated[
    str | None,
    Field(
        max_length=64,
        description="Between pages, any name, such as `works_at`; it never steers routing. From a gene: `requires`,"
        " `conflicts_with`, `dispatches` or `loads`. From a route: `loads`.",
    ),
]


@operation("POST /v1/links", "writer")
def add_link(
    ctx: Context,
    from_: From,
    to: Slug,
    link_type: TypeName = None,
    *,
    context: Annotated[str, Field(max_length=2000, description="Why two pages are linked.")] = "",
    link_source: Annotated[str, Field(max_length=100)] = "manual",
    scope: Scope = None,
) -> LinkAdded:
    """Link two pages, or a gene or a route to what it requires, conflicts with, dispatches or loads.

    A link between pages outlives edits, and is as private as the more private of the two. Any other is an edit of the
    gene or the route, so outside its private scope an agent's is a proposal. If a name is ambiguous, write `gene:NAME`.
    """
    name, asked = named_type(link_type or "related_to"), ctx.caller.scope(scope or SHARED)
    routing = _routing_types(name)

    def plan(draft: Draft) -> LinkAdded:
        source, target = ends(ctx, from_, to, routing)
        if source.id == target.id:
            raise InvalidInput(f"Both names mean the same {source.kind}. Link it to another.")
        if source.kind not in DOCUMENTS:
            if asked not in reach(source.scope):
                raise InvalidInput(
                    f"This link is part of {source.name}, which is in {source.scope}. Leave out `scope`."
                )
            status = routing_links.add(draft, source, routing[0], target)
            return LinkAdded(**dict(_routing_link(source, routing[0], target)), status=status)
        within = narrowest(source.scope, target.scope, asked)
        props = {"context": context, "link_source": link_source}
        link = Link(source.id, name, target.id, within, ctx.caller.name, props=props)
        status = draft.relink(source, target, draft.link_at(link), link)
        return LinkAdded(**dict(_page_link(link, {source.id: source, target.id: target})), status=status)

    return ctx.commit(plan)


@operation("DELETE /v1/links", "writer")
def remove_link(ctx: Context, from_: From, to: Slug, link_type: TypeName = None) -> LinksRemoved:
    """Remove the links of one type, or all: those that `add_link` made between pages, or a gene's or a route's."""
    routing = _routing_types(link_type)

    def plan(draft: Draft) -> LinksRemoved:
        source, target = ends(ctx, from_, to, routing, deleted=True)
        if source.kind not in DOCUMENTS:
            types = [each for each in routing if can_join(source, each, target)]
            status, removed = routing_links.remove(draft, source, types, target)
            return LinksRemoved(status=status, links=[_routing_link(source, each, target) for each in removed])
        links = ctx.store.links([source.id], "out", _types(source, link_type))
        links = [link for link in links if link.target == target.id and link.scope in ctx.caller.scopes]
        if not links:
            raise NotFound("There is no such link. `get_links` shows those that a page has.")
        if not (added := [link for link in links if not link.derived]):
            raise InvalidInput(f"That link comes from the text of {source.key}. Edit the page to remove it.")
        outcomes = {draft.relink(source, target, link, None) for link in added}
        shown = [_page_link(link, {source.id: source, target.id: target}) for link in added]
        return LinksRemoved(status="proposed" if "proposed" in outcomes else "updated", links=shown)

    return ctx.commit(plan)


@operation("GET /v1/links/{slug}")
def get_links(
    ctx: Context, slug: Slug, link_type: TypeName = None, *, limit: Limit = FULL_PAGE, offset: Offset = 0
) -> Links:
    """The links from a page, a gene or a route, the strongest first."""
    return _links_of(ctx, slug, link_type, "out", limit, offset)


@operation("GET /v1/backlinks/{slug}")
def get_backlinks(
    ctx: Context, slug: Slug, link_type: TypeName = None, *, limit: Limit = FULL_PAGE, offset: Offset = 0
) -> Links:
    """The links to a page, a gene, a route or a skill, the strongest first. For what loads a page, ask for `loads`."""
    return _links_of(ctx, slug, link_type, "in", limit, offset)


@operation("GET /v1/graph/{slug}")
def traverse_graph(
    ctx: Context,
    slug: Slug,
    *,
    depth: Annotated[int, Field(ge=1, le=10)] = 5,
    link_type: TypeName = None,
    direction: Direction = "out",
) -> Traversal:
    """What lies within some links of a page, a gene, a route or a skill, nearest first, and the links to it."""
    start = one_meaning(ctx, slug)
    step = Step(_types(start, link_type), direction, MOST_TRAVERSED)
    nodes, depths, frontier = {start.id: start}, {start.id: 0}, [start.id]
    links: dict[tuple[str, ...], tuple[Link, int]] = {}
    truncated = False
    for level in range(1, depth + 1):
        walked = ctx.store.walk(frontier, [step], ctx.caller.scopes)
        new = sorted((node for node in walked.nodes.values() if node.id not in nodes), key=lambda node: node.key)
        room = MOST_TRAVERSED - len(nodes)
        nodes |= {node.id: node for node in new[:room]}
        frontier, truncated = [node.id for node in new[:room]], len(new) > room
        depths |= dict.fromkeys(frontier, level)
        for link in _strongest_first(walked.links, walked.nodes):
            if link.source in nodes and link.target in nodes:
                links.setdefault(link.address, (link, level))
        if truncated or not frontier:
            break
    pages = {
        node.id: TraversedPage(
            slug=name_of(node),
            title=node.name,
            type=str(node.props.get("type", node.kind)),
            depth=depths[node.id],
            links=[],
        )
        for node in nodes.values()
    }
    for link, _ in links.values():
        pages[link.source].links.append(_page_link(link, nodes))
    followed = [TraversedLink(**dict(_page_link(link, nodes)), depth=level) for link, level in links.values()]
    return Traversal(nodes=list(pages.values()), links=followed, truncated=truncated)


@operation("GET /v1/orphans")
def find_orphans(ctx: Context, *, limit: Limit = 100, offset: Offset = 0) -> PageList:
    """The pages that no page links to or mentions, and that no gene or route loads."""
    visible = ctx.find(Filter(kinds=[*DOCUMENTS, GENE, ROUTE], statuses=[Status.ACTIVE]), whole=False)
    links = ctx.store.links([node.id for node in visible], "out", [*BETWEEN_PAGES, LinkType.LOADS])
    reached = {link.target for link in links if link.scope in ctx.caller.scopes}
    reached |= {node.id for node in visible if "generated" in node.props}
    orphans = [node for node in visible if node.kind in DOCUMENTS and node.id not in reached]
    return PageList(pages=list(map(summary_of, page_of(orphans, limit, offset))), total=len(orphans))


def _routing_types(link_type: str | None) -> list[LinkType]:
    """List the types of routing link that a caller's name for a type can mean. No name means all of them."""
    return [each for each in FIELDS if not link_type or each == named_type(link_type).upper()]


def _types(start: Node, link_type: str | None) -> list[str]:
    """List the types to follow. From a page, those that steer are followed only when asked for."""
    if not link_type:
        return list(BETWEEN_PAGES if start.kind in DOCUMENTS else FIELDS)
    name = named_type(link_type)
    return [name, *(each for each in (*BETWEEN_PAGES, *FIELDS) if each == name.upper())]


def _links_of(ctx: Context, name: str, link_type: str | None, direction: Direction, limit: int, offset: int) -> Links:
    """List the links from or to the node that a name means."""
    start, end = one_meaning(ctx, name), offset + limit
    walked = ctx.store.walk([start.id], [Step(_types(start, link_type), direction, end + 1)], ctx.caller.scopes)
    links = _strongest_first(walked.links, walked.nodes)
    return Links(links=[_page_link(link, walked.nodes) for link in links[offset:end]]).end_at(end, len(links))


def _strongest_first(links: list[Link], nodes: Mapping[str, Node]) -> list[Link]:
    return sorted(links, key=lambda link: (-link.weight, nodes[link.source].key, nodes[link.target].key, link.type))


def _routing_link(source: Node, link_type: LinkType, target: Node) -> PageLink:
    """Describe a routing link, which has its source's scope and author, for a reply."""
    link = Link(source.id, link_type, target.id, source.scope, source.author)
    return _page_link(link, {source.id: source, target.id: target})


def _page_link(link: Link, nodes: Mapping[str, Node]) -> PageLink:
    """Describe a link for a reply. `nodes` holds both of its ends, by id."""
    return PageLink(
        from_slug=name_of(nodes[link.source]),
        to_slug=name_of(nodes[link.target]),
        from_kind=nodes[link.source].kind,
        to_kind=nodes[link.target].kind,
        link_type=link.type.lower(),
        context=link.props.get("context", ""),
        link_source=link.props.get("link_source", "text"),
        weight=link.weight,
        scope=link.scope,
        author=link.author,
    )
