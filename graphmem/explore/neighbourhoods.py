"""The part of the graph around some nodes, small enough to draw, with its communities."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import chain, zip_longest
from typing import Annotated

from pydantic import Field

from graphmem.core.context import Context
from graphmem.core.operation import operation
from graphmem.explore.model import FAN_OUT, GraphLink, GraphNode, Neighbourhood
from graphmem.explore.nodes import FOLLOWED, Reference, meant, scopes_around, shown_kinds, summary_of
from graphmem.genes.model import GENE, ROUTE
from graphmem.model.links import Link, LinkType
from graphmem.model.nodes import Node, Status
from graphmem.model.scopes import is_private
from graphmem.pages.model import DOCUMENTS
from graphmem.skills.model import SKILL
from graphmem.store.port import Filter, Step

_LATEST, _FAN_OUT_OF_LATEST = 24, 6
_STEERING = (GENE, ROUTE, SKILL)
_WITHOUT_PARTS = [each for each in FOLLOWED if each not in (LinkType.TRIGGERS, LinkType.AVOIDS, LinkType.TAGGED)]
_RESOLUTION = 0.7  # below 1, for fewer and larger communities: the eye tells only so many colours apart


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
    asked = list({node.id: node for node in (meant(ctx, each) for each in around or ())}.values())
    wanted = {node.scope for node in asked}
    scopes = [each for each in scopes_around(ctx, asked) if private or each in wanted or not is_private(each)]
    step = Step(FOLLOWED, "both", FAN_OUT) if asked else Step(_WITHOUT_PARTS, "both", _FAN_OUT_OF_LATEST)
    frontier = asked or _latest(ctx, scopes)
    reached, crowded = {node.id: node for node in frontier}, False
    for _ in range(depth):
        if frontier and len(reached) <= limit:
            found, more = _next_to(ctx, frontier, step, scopes)
            frontier, crowded = [node for node in found if node.id not in reached], crowded or more
            reached |= {node.id: node for node in frontier}

    nodes = dict(list(reached.items())[:limit])
    links = [link for link in ctx.store.links(nodes, "out", FOLLOWED) if link.target in nodes and link.scope in scopes]
    links.sort(key=lambda link: (nodes[link.source].address, nodes[link.target].address, link.type))
    community = _communities(nodes, links)
    if not asked:
        nodes = _worth_showing(nodes, community)
        links = [link for link in links if link.source in nodes and link.target in nodes]
    return Neighbourhood(
        around=[node.id for node in asked],
        nodes=[GraphNode(**dict(summary_of(node)), community=community[node.id]) for node in nodes.values()],
        links=[GraphLink.model_validate(link.flat()) for link in links],
        truncated=crowded or len(reached) > limit,
    )


def _latest(ctx: Context, scopes: Sequence[str]) -> list[Node]:
    """Steering and knowledge apart, so that an import hides no gene."""
    shelves = (Filter(kinds=kinds, scopes=scopes, statuses=[Status.ACTIVE]) for kinds in (_STEERING, DOCUMENTS))
    latest = (ctx.store.find(each, order="updated_at", descending=True, limit=_LATEST, whole=False) for each in shelves)
    return list(chain.from_iterable(latest))


def _worth_showing(nodes: dict[str, Node], community: Mapping[str, int]) -> dict[str, Node]:
    """Lone pages and pairs would crowd out the rest, once there is enough of that."""
    sizes = Counter(community.values())
    grouped = {node_id for node_id, number in community.items() if sizes[number] > 2}
    kept = {node.id: node for node in nodes.values() if node.id in grouped or node.kind in _STEERING}
    return kept if len(grouped) >= _LATEST else nodes


def _next_to(ctx: Context, nodes: Sequence[Node], step: Step, scopes: Sequence[str]) -> tuple[list[Node], bool]:
    """Each node's neighbours in turn, so that a hub cannot use up the limit; and whether any node has more."""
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
    import networkx  # it takes a while to import, and nothing else on an agent's path needs it

    place = {node_id: n for n, node_id in enumerate(ids)}  # numbers, since the order of a set of ids is chance
    graph: networkx.Graph[int] = networkx.empty_graph(len(place))
    graph.add_edges_from((place[link.source], place[link.target]) for link in links)
    found = networkx.community.louvain_communities(graph, resolution=_RESOLUTION, seed=0)
    ranked = sorted(found, key=lambda members: (-len(members), min(members)))
    rank = {member: n for n, members in enumerate(ranked) for member in members}
    return {node_id: rank[n] for node_id, n in place.items()}
