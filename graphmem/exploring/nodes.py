"""Any node that a person would want to see: finding it, and reading it with its links and its history."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from graphmem.call import Call
from graphmem.changes.directory import LISTED
from graphmem.changes.history import open_versions
from graphmem.errors import NotFound
from graphmem.exploring.forms import EDITABLE, written
from graphmem.graph.links import NAMED, Link, LinkType
from graphmem.graph.nodes import DOCUMENTS, Kind, Node, Status
from graphmem.memory.arguments import Question
from graphmem.memory.documents import missing
from graphmem.memory.forgetting import MEMORIES, is_shown
from graphmem.operation import operation
from graphmem.recall.knowledge import find_pages
from graphmem.search.seeds import find_seeds
from graphmem.store.port import Filter, Step
from graphmem.text.frames import one_line

SHOWN = (*MEMORIES, Kind.SIGNAL, Kind.CONSTRAINT, Kind.TAG, Kind.WORLD_MODEL)
_PLUMBING = (LinkType.HAS_CHUNK, LinkType.HAS, LinkType.NEXT, LinkType.MADE, LinkType.TOUCHED, LinkType.ABOUT)
FOLLOWED = (NAMED, *(each for each in LinkType if each not in _PLUMBING))

_MOST_LINKS = 200
_LONGEST_SUMMARY = 200
_LONGEST_NAME = 100
_FAIR_EVIDENCE = 0.5

Reference = Annotated[
    str, Field(min_length=1, max_length=1000, description="Its id, or the name of a page, gene, route or skill.")
]


class NodeSummary(BaseModel):
    id: str
    kind: str
    name: str
    slug: str | None = Field(description="Of a page, a crystal or a source.")
    summary: str
    scope: str
    status: str


class FoundNodes(BaseModel):
    nodes: list[NodeSummary]
    notice: str | None = Field(description="Why meaning was not used, if it was not.")


class Neighbour(BaseModel):
    type: str = Field(description="Of the link. Built-in types are in upper case.")
    direction: Literal["out", "in"]
    context: str
    node: NodeSummary


class NodeVersion(BaseModel):
    version: int
    author: str = Field(description="Who made this change.")
    at: datetime
    status: str
    content: str


class NodeDetail(NodeSummary):
    content: str = Field(description="Markdown. A gene or a route comes in the form that `edit_node` takes.")
    editable: bool = Field(description="You may use `edit_node` on it.")
    version: int
    authors: list[str]
    updated_at: datetime
    links: list[Neighbour]
    truncated: bool = Field(description=f"It has more than {_MOST_LINKS} links in one direction.")
    history: list[NodeVersion] = Field(description="Newest first. Signals, constraints and tags have none.")


@operation("POST /v1/nodes/search")
def find_nodes(call: Call, query: Question, limit: Annotated[int, Field(ge=1, le=100)] = 20) -> FoundNodes:
    """Find pages, genes, routes, skills and rules: first by name, then by words and meaning."""
    scopes, by_name = call.caller.scopes, _named_like(call, query)
    kinds = [Kind.GENE, Kind.ROUTE, Kind.SKILL, Kind.RULE]
    seeds = [seed for each in find_seeds(call.index, query, kinds, scopes, limit=3).values() for seed in each]
    scored = [(seed.evidence, seed.node) for seed in seeds if seed.evidence >= _FAIR_EVIDENCE]
    scored += [(match.score, page) for page, match in find_pages(call, query, limit)]
    by_fit = [node for _, node in sorted(scored, key=lambda pair: -pair[0])]
    found = list({node.id: node for node in (*by_name, *by_fit)}.values())
    return FoundNodes(nodes=list(map(summary_of, found[:limit])), notice=call.index.notice)


@operation("GET /v1/node")
def get_node(
    call: Call, node: Reference, *, versions: Annotated[int, Field(ge=0, le=1000, description="The most to give.")] = 20
) -> NodeDetail:
    """Read a node of any kind, with its links in both directions and its versions."""
    found = meant(call, node)
    call.seen.note_read(found)
    outward, inward = (list(_neighbours(call, found, direction)) for direction in ("out", "in"))
    history = [
        NodeVersion(version=n, author=old.by, at=old.node.updated_at, status=old.node.status, content=written(old.node))
        for n, old in [*reversed(open_versions(call.store, found).items())][:versions]
    ]
    return NodeDetail(
        **dict(summary_of(found)),
        content=written(found),
        editable=found.kind in EDITABLE and found.active and call.caller.has_role("owner"),
        version=found.version,
        authors=found.authors,
        updated_at=found.updated_at,
        links=[*outward[:_MOST_LINKS], *inward[:_MOST_LINKS]],
        truncated=max(len(outward), len(inward)) > _MOST_LINKS,
        history=history,
    )


def meant(call: Call, reference: str) -> Node:
    """An id reaches every scope that the caller may use, and a name those in play."""
    listings = call.names().resolve(reference, LISTED, call.caller.scopes)
    for node_id in (reference, *(listing.id for listing in listings[:1])):
        for node in call.store.find(Filter(ids=[node_id], kinds=SHOWN)):
            if call.caller.may_use(node.scope) and is_shown(call, node):
                return node
    near = missing(call, reference).extra["near"] if any(map(str.isalnum, reference)) else []
    advice = f"Did you mean: {', '.join(near)}?" if near else "Search for it by its words."
    raise NotFound(f"Nothing has that name or id. {advice}", near=near)


def scopes_around(call: Call, nodes: Sequence[Node]) -> list[str]:
    return list(dict.fromkeys([*call.caller.scopes, *(node.scope for node in nodes)]))


def summary_of(node: Node) -> NodeSummary:
    summary = one_line(node.props.get("summary", node.text)[:_LONGEST_SUMMARY])
    slug = node.key if node.kind in DOCUMENTS else None
    return NodeSummary.model_validate({**node.flat(), "slug": slug, "summary": summary})


def _named_like(call: Call, query: str) -> list[Node]:
    if len(query) > _LONGEST_NAME:
        return []
    names, scopes = call.names(), call.caller.scopes
    ids = [each.id for each in (*names.resolve(query, LISTED, scopes), *names.near(query, LISTED, scopes, limit=3))]
    return sorted(call.store.find(Filter(ids=ids), whole=False), key=lambda node: ids.index(node.id))


def _neighbours(call: Call, node: Node, direction: Literal["out", "in"]) -> Iterator[Neighbour]:
    def far_end(link: Link) -> str:
        return link.target if direction == "out" else link.source

    scopes = scopes_around(call, [node])
    walked = call.store.walk([node.id], [Step(FOLLOWED, direction, _MOST_LINKS + 1)], scopes)
    # A walk leaves out what is no longer active, and what was superseded never is.
    lineage = [link for link in call.store.links([node.id], direction, [LinkType.SUPERSEDES]) if link.scope in scopes]
    ends = call.store.find(Filter(ids=list(map(far_end, lineage)), scopes=scopes), whole=False)
    older = [each for each in ends if each.status != Status.DELETED]
    nodes = {each.id: each for each in (*older, *walked.nodes.values()) if each.kind in SHOWN and is_shown(call, each)}
    links = {link.address: link for link in (*lineage, *walked.links) if far_end(link) in nodes}
    for link in sorted(links.values(), key=lambda link: (link.type, -link.weight, nodes[far_end(link)].key)):
        context = link.props.get("context", "")
        yield Neighbour(type=link.type, direction=direction, context=context, node=summary_of(nodes[far_end(link)]))
