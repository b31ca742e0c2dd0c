"""Find any node, and show it with its links, its history and the one text in which a person edits it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field

from graphmem.core.context import Context
from graphmem.core.history import open_versions
from graphmem.core.one_node import is_shown
from graphmem.core.operation import operation
from graphmem.errors import Conflict, InvalidInput, NotFound
from graphmem.experience.model import WORLD_MODEL
from graphmem.explore.model import MOST_LINKS, FoundNodes, Neighbour, NodeDetail, NodeSummary, NodeVersion
from graphmem.genes.formats import read_genes, write_genes
from graphmem.genes.model import CONSTRAINT, GENE, ROUTE, SIGNAL
from graphmem.genes.operations import gene_node, gene_of
from graphmem.genes.routes import route_node, route_of
from graphmem.genes.routing_table import read_routes, write_routes
from graphmem.model.arguments import Question
from graphmem.model.links import NAMED, Link, LinkType
from graphmem.model.nodes import Kind, Node, Status
from graphmem.pages.documents import missing, provenance, rewritten
from graphmem.pages.model import DOCUMENTS, TAG
from graphmem.recall.page_search import find_pages
from graphmem.search.seeds import find_seeds
from graphmem.skills.model import SKILL
from graphmem.skills.operations import files_of, skill_nodes
from graphmem.statements import rules
from graphmem.statements.filing import CONFIRMED, statement_node
from graphmem.statements.model import IDENTITY, PROFILE, RULE
from graphmem.statements.profiles import profile_node
from graphmem.store.port import Filter, Step
from graphmem.text.frames import one_line

EDITABLE = frozenset({*DOCUMENTS, GENE, ROUTE, SKILL, RULE, IDENTITY, PROFILE})
"""The kinds that have a text form for the editor."""


def written(node: Node) -> str:
    if node.kind == GENE:
        return write_genes([gene_of(node)])
    if node.kind == ROUTE:
        return write_routes([route_of(node)])
    return node.text


def reworded(ctx: Context, node: Node, content: str) -> Node:
    if node.kind == GENE:
        return _in_place_of(node, [gene_node(gene, node.scope) for gene in read_genes(content)])
    if node.kind == ROUTE:
        return _in_place_of(node, [route_node(route, node.scope) for route in read_routes(content)])
    if node.kind == SKILL:
        return _in_place_of(node, skill_nodes(content, files_of(ctx.store, node), node.scope, node.name)[:1])
    if node.kind in (IDENTITY, PROFILE):
        return _in_place_of(node, [profile_node(Kind(node.kind), node.scope, content)])
    if node.kind == RULE:
        return _rule(ctx, node, content.strip())
    return rewritten(ctx, node, content)


def _in_place_of(node: Node, read: list[Node]) -> Node:
    """Others refer to it by name, so a new name would leave them pointing at nothing."""
    if [each.key for each in read] != [node.key]:
        raise InvalidInput(f"The text must hold one {node.kind}, still called {node.name}, in the form that it had.")
    return replace(read[0], props={**provenance(node), **read[0].props})


def _rule(ctx: Context, rule: Node, text: str) -> Node:
    name, confirmed = statement_node(ctx, RULE, text, rule.scope).name, CONFIRMED if "heard" in rule.props else {}
    new = replace(rule, name=name, text=text, props={**rule.props, **confirmed})
    present = rules.callers_rules(ctx, [*ctx.caller.scopes, rule.scope])
    if (going := rules.to_make_room(present, new, ())) is not None:
        raise Conflict(rules.full_advice(going))
    return new


_PLUMBING = (LinkType.HAS_CHUNK, LinkType.HAS, LinkType.NEXT, LinkType.MADE, LinkType.TOUCHED, LinkType.ABOUT)
FOLLOWED = (NAMED, *(each for each in LinkType if each not in _PLUMBING))

_LONGEST_SUMMARY = 200
_LONGEST_NAME = 100
_FAIR_EVIDENCE = 0.5

Reference = Annotated[
    str, Field(min_length=1, max_length=1000, description="Its id, or the name of a page, gene, route or skill.")
]


@operation("POST /v1/nodes/search")
def find_nodes(ctx: Context, query: Question, limit: Annotated[int, Field(ge=1, le=100)] = 20) -> FoundNodes:
    """Find pages, genes, routes, skills and rules: first by name, then by words and meaning."""
    scopes, by_name = ctx.caller.scopes, _named_like(ctx, query)
    kinds = [GENE, ROUTE, SKILL, RULE]
    seeds = [seed for each in find_seeds(ctx.index, query, kinds, scopes, limit=3).values() for seed in each]
    scored = [(seed.evidence, seed.node) for seed in seeds if seed.evidence >= _FAIR_EVIDENCE]
    scored += [(match.score, page) for page, match in find_pages(ctx, query, limit)]
    by_fit = [node for _, node in sorted(scored, key=lambda pair: -pair[0])]
    found = list({node.id: node for node in (*by_name, *by_fit)}.values())
    return FoundNodes(nodes=list(map(summary_of, found[:limit])), notice=ctx.index.notice)


@operation("GET /v1/node")
def get_node(
    ctx: Context,
    node: Reference,
    *,
    versions: Annotated[int, Field(ge=0, le=1000, description="The most to give.")] = 20,
) -> NodeDetail:
    """Read a node of any kind, with its links in both directions and its versions."""
    found = meant(ctx, node)
    ctx.seen.note_read(found)
    outward, inward = (list(_neighbours(ctx, found, direction)) for direction in ("out", "in"))
    history = [
        NodeVersion(version=n, author=old.by, at=old.node.updated_at, status=old.node.status, content=written(old.node))
        for n, old in [*reversed(open_versions(ctx.store, found).items())][:versions]
    ]
    return NodeDetail(
        **dict(summary_of(found)),
        content=written(found),
        editable=found.kind in EDITABLE and found.active and ctx.caller.has_role("owner"),
        version=found.version,
        authors=found.authors,
        updated_at=found.updated_at,
        links=[*outward[:MOST_LINKS], *inward[:MOST_LINKS]],
        truncated=max(len(outward), len(inward)) > MOST_LINKS,
        history=history,
    )


def meant(ctx: Context, reference: str) -> Node:
    """An id reaches every scope that the caller may use, and a name those in play."""
    listings = ctx.names().resolve(reference, ctx.kinds.named, ctx.caller.scopes)
    for node_id in (reference, *(listing.id for listing in listings[:1])):
        for node in ctx.store.find(Filter(ids=[node_id], kinds=shown_kinds(ctx))):
            if ctx.caller.may_use(node.scope) and is_shown(ctx, node):
                return node
    near = missing(ctx, reference).extra["near"] if any(map(str.isalnum, reference)) else []
    advice = f"Did you mean: {', '.join(near)}?" if near else "Search for it by its words."
    raise NotFound(f"Nothing has that name or id. {advice}", near=near)


def shown_kinds(ctx: Context) -> tuple[Kind, ...]:
    """List the kinds of node that a person would want to see."""
    return (*ctx.kinds.memories, SIGNAL, CONSTRAINT, TAG, WORLD_MODEL)


def scopes_around(ctx: Context, nodes: Sequence[Node]) -> list[str]:
    return list(dict.fromkeys([*ctx.caller.scopes, *(node.scope for node in nodes)]))


def summary_of(node: Node) -> NodeSummary:
    summary = one_line(node.props.get("summary", node.text)[:_LONGEST_SUMMARY])
    slug = node.key if node.kind in DOCUMENTS else None
    return NodeSummary.model_validate({**node.flat(), "slug": slug, "summary": summary})


def _named_like(ctx: Context, query: str) -> list[Node]:
    if len(query) > _LONGEST_NAME:
        return []
    names, scopes = ctx.names(), ctx.caller.scopes
    ids = [
        each.id
        for each in (
            *names.resolve(query, ctx.kinds.named, scopes),
            *names.near(query, ctx.kinds.named, scopes, limit=3),
        )
    ]
    return sorted(ctx.store.find(Filter(ids=ids), whole=False), key=lambda node: ids.index(node.id))


def _neighbours(ctx: Context, node: Node, direction: Literal["out", "in"]) -> Iterator[Neighbour]:
    def far_end(link: Link) -> str:
        return link.target if direction == "out" else link.source

    scopes = scopes_around(ctx, [node])
    walked = ctx.store.walk([node.id], [Step(FOLLOWED, direction, MOST_LINKS + 1)], scopes)
    # A walk leaves out what is no longer active, and what was superseded never is.
    lineage = [link for link in ctx.store.links([node.id], direction, [LinkType.SUPERSEDES]) if link.scope in scopes]
    ends = ctx.store.find(Filter(ids=list(map(far_end, lineage)), scopes=scopes), whole=False)
    older = [each for each in ends if each.status != Status.DELETED]
    nodes = {
        each.id: each
        for each in (*older, *walked.nodes.values())
        if each.kind in shown_kinds(ctx) and is_shown(ctx, each)
    }
    links = {link.address: link for link in (*lineage, *walked.links) if far_end(link) in nodes}
    for link in sorted(links.values(), key=lambda link: (link.type, -link.weight, nodes[far_end(link)].key)):
        context = link.props.get("context", "")
        yield Neighbour(type=link.type, direction=direction, context=context, node=summary_of(nodes[far_end(link)]))
