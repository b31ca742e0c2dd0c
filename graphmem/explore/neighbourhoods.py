"""Collects the part of the graph around some nodes, small enough to draw, and finds its communities."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import chain, zip_longest
from typing import Annotated

from pydantic import Field

from graphmem.core.context import Context
from graphmem.core.operation import operation
from graphmem.explore.model import FAN_OUT, GraphLink, GraphNode, Neighbourhood
from graphmem.explore.nodes import FOLLOWED, Reference, resolve_node, scopes_around, shown_kinds, summary_of
from graphmem.genes.model import GENE, ROUTE
from graphmem.model.links import Link, LinkType
from graphmem.model.nodes import Node, Status
from graphmem.model.scopes import is_private
from graphmem.pages.model import DOCUMENTS
from graphmem.skills.model import SKILL
from graphmem.store.port import Filter, Step

_LATEST_COUNT = 24  # how many strategies, and how many documents, are drawn when none is named
_FAN_OUT_OF_LATEST = 6
_STEERING = (GENE, ROUTE, SKILL)
_WITHOUT_PARTS = [each for each in FOLLOWED if each not in (LinkType.TRIGGERS, LinkType.AVOIDS, LinkType.TAGGED)]
_LOUVAIN_RESOLUTION = 0.7  # below 1, for fewer and larger communities: the eye tells only so many colours apart


@operation("POST /v1/explore")
def explore(
    ctx: Context,
    around: Annotated[list[Reference] | None, Field(max_length=50, description="By default, the latest.")] = None,
    *,
    depth: Annotated[int, Field(ge=1, le=5, description="How many links to go from there.")] = 1,
    limit: Annotated[int, Field(ge=1, le=1000, description="The most nodes.")] = 150,
    private: Annotated[
        bool, Field(description="Include your private scope. It always is, if `around` is in it.")
    ] = True,
) -> Neighbourhood:
    """The nodes of every kind around some others, with the links between them and their communities."""
    asked = list({node.id: node for node in (resolve_node(ctx, each) for each in around or ())}.values())
    wanted = {node.scope for node in asked}
    scopes = [each for each in scopes_around(ctx, asked) if private or each in wanted or not is_private(each)]
    step = Step(FOLLOWED, "both", FAN_OUT) if asked else Step(_WITHOUT_PARTS, "both", _FAN_OUT_OF_LATEST)
    frontier = asked or _latest(ctx, scopes)
    reached, has_more = {node.id: node for node in frontier}, False
    for _ in range(depth):
        if frontier and len(reached) <= limit:
            found, more = _neighbours(ctx, frontier, step, scopes)
            frontier, has_more = [node for node in found if node.id not in reached], has_more or more
            reached |= {node.id: node for node in frontier}

    nodes = dict(list(reached.items())[:limit])
    links = [link for link in ctx.store.links(nodes, "out", FOLLOWED) if link.target in nodes and link.scope in scopes]
    links.sort(key=lambda link: (nodes[link.source].address, nodes[link.target].address, link.type))
    community = _communities(nodes, links)
    if not asked:
        nodes = _without_stragglers(nodes, community)
        links = [link for link in links if link.source in nodes and link.target in nodes]
    return Neighbourhood(
        around=[node.id for node in asked],
        nodes=[GraphNode(**dict(summary_of(node)), community=community[node.id]) for node in nodes.values()],
        links=[GraphLink.model_validate(link.flat()) for link in links],
        truncated=has_more or len(reached) > limit,
    )


def _latest(ctx: Context, scopes: Sequence[str]) -> list[Node]:
    """Find the nodes that were updated last. Strategies and documents count apart, so an import hides no gene."""
    filters = (Filter(kinds=kinds, scopes=scopes, statuses=[Status.ACTIVE]) for kinds in (_STEERING, DOCUMENTS))
    latest = (ctx.find(each, order="updated_at", descending=True, limit=_LATEST_COUNT, whole=False) for each in filters)
    return list(chain.from_iterable(latest))


def _without_stragglers(nodes: dict[str, Node], community: Mapping[str, int]) -> dict[str, Node]:
    """Leave out lone pages and pairs if enough else is there, since they would crowd out the rest."""
    sizes = Counter(community.values())
    grouped = {node_id for node_id, number in community.items() if sizes[number] > 2}
    kept = {node.id: node for node in nodes.values() if node.id in grouped or node.kind in _STEERING}
    return kept if len(grouped) >= _LATEST_COUNT else nodes


def _neighbours(ctx: Context, nodes: Sequence[Node], step: Step, scopes: Sequence[str]) -> tuple[list[Node], bool]:
    """Return the neighbours of these nodes, and whether any has more than the step's fan-out.

    They are taken from each node in turn, so that a hub cannot use up the limit.
    """
    ends: dict[str, list[Node]] = {node.id: [] for node in nodes}
    walked = ctx.store.walk(ends, [Step(step.types, step.direction, step.fan_out + 1)], scopes)
    pairs = (
        (near, walked.nodes[far], link.weight)
        for link in walked.links
        for near, far in ((link.source, link.target), (link.target, link.source))
    )
    for near, far, _ in sorted(pairs, key=lambda pair: (-pair[2], pair[1].address)):
        if near in ends and far.kind in shown_kinds(ctx):
            ends[near].append(far)
    in_turn = chain.from_iterable(zip_longest(*(each[: step.fan_out] for each in ends.values())))
    return list({node.id: node for node in in_turn if node}.values()), max(map(len, ends.values())) > step.fan_out


def _communities(ids: Collection[str], links: Sequence[Link]) -> dict[str, int]:
    """Map each node's id to the number of its Louvain community. The largest is 0."""
    import networkx  # it takes a while to import, and nothing else on an agent's path needs it

    place = {node_id: n for n, node_id in enumerate(ids)}  # numbers, since the order of a set of ids is chance
    graph: networkx.Graph[int] = networkx.empty_graph(len(place))
    graph.add_edges_from((place[link.source], place[link.target]) for link in links)
    found = networkx.community.louvain_communities(graph, resolution=_LOUVAIN_RESOLUTION, seed=0)
    ranked = sorted(found, key=lambda members: (-len(members), min(members)))
    rank = {member: n for n, members in enumerate(ranked) for member in members}
    return {node_id: rank[n] for node_id, n in place.items()}
