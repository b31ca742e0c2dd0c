"""Activation spreads along links, and each node remembers the strongest way by which it came."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from graphmem.graph.links import Link, Subgraph


@dataclass(frozen=True)
class Trail:
    strength: float
    start: str
    links: tuple[Link, ...] = ()


def spread(starts: Mapping[str, Trail], graph: Subgraph, passes: Callable[[Link], float]) -> dict[str, Trail]:
    """`passes` gives the share, from 0 to 1, of its source's activation that a link carries to its target."""
    leaving = defaultdict(list)
    for link in graph.links:
        leaving[link.source].append(link)
    trails = dict(starts)
    queue = sorted((-trail.strength, node_id) for node_id, trail in trails.items())
    while queue:
        _, node_id = heapq.heappop(queue)
        here = trails[node_id]
        for link in leaving.pop(node_id, ()):
            strength = here.strength * passes(link)
            if strength > (trails[link.target].strength if link.target in trails else 0):
                trails[link.target] = Trail(strength, here.start, (*here.links, link))
                heapq.heappush(queue, (-strength, link.target))
    return trails
