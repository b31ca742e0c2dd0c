"""From a task to the genes that apply, their warnings, and the documents to load."""

from typing import Annotated

from pydantic import BaseModel, Field

from graphmem.call import Call
from graphmem.graph.links import Link, LinkType, Subgraph
from graphmem.graph.nodes import DOCUMENTS, Kind, Node
from graphmem.memory.arguments import Question
from graphmem.operation import operation
from graphmem.recall.signals import THRESHOLD, light, trigger
from graphmem.search.seeds import find_seeds
from graphmem.search.spreading import Trail, spread
from graphmem.store.port import Step

_CANDIDATES = 40
_RUNNER_UP = 0.75  # of the best score: a wrong strategy is worse than none
_ONWARD: dict[str, float] = {LinkType.REQUIRES: 0.95, LinkType.DISPATCHES: 0.95, LinkType.LOADS: 1.0}
_WALK = [
    Step([LinkType.TRIGGERS]),
    Step([LinkType.REQUIRES]),
    Step([LinkType.REQUIRES]),
    Step([LinkType.REQUIRES]),
    Step([LinkType.CONFLICTS_WITH, LinkType.DISPATCHES]),
    Step([LinkType.LOADS]),
]


class PathStep(BaseModel):
    kind: str
    name: str
    via: str = Field(description="The link that led here. For the first step, `words` or `meaning`.")


class RoutedGene(BaseModel):
    id: str
    name: str
    strategy: str
    constraints: list[str]
    scope: str
    score: float
    path: list[PathStep]


class RoutedDocument(BaseModel):
    id: str = Field(description="For `get_document`.")
    slug: str
    kind: str
    title: str
    summary: str
    tokens: int = Field(description="What it costs to load.")
    score: float
    path: list[PathStep]


class Routing(BaseModel):
    genes: list[RoutedGene]
    constraints: list[str] = Field(description="What to avoid, each once, the strongest gene's first.")
    documents: list[RoutedDocument]
    dropped: dict[str, str] = Field(description="Each gene that lost to one it conflicts with, and the winner.")
    notice: str | None = Field(description="Why meaning was not used, if it was not.")


@operation("POST /v1/route")
def route(
    call: Call,
    task: Question,
    limit: Annotated[int, Field(ge=1, le=50, description="The most genes, besides those that they require.")] = 3,
    *,
    threshold: Annotated[float, Field(ge=0, le=1, description="The least score that counts as a fit.")] = THRESHOLD,
) -> Routing:
    """The strategies, warnings and documents for a task, each with its path. A task that fits nothing gets nothing."""
    scopes = call.caller.scopes
    seeds = find_seeds(call.index, task, [Kind.SIGNAL, Kind.GENE, Kind.ROUTE], scopes, limit=_CANDIDATES)
    lit, wholes = light(task, seeds[Kind.SIGNAL]), [*seeds[Kind.GENE], *seeds[Kind.ROUTE]]
    graph = call.store.walk([*lit, *(seed.node.id for seed in wholes)], _WALK, scopes)
    names = call.names()

    def in_force(node: Node) -> bool:
        return all(
            found.id == node.id for found in names.resolve(node.key, [node.kind], scopes) if found.key == node.key
        )

    triggered = {
        node_id: trail for node_id, trail in trigger(lit, wholes, graph).items() if in_force(graph.nodes[node_id])
    }
    pool = _Pool(graph)
    chosen = pool.choose(_fitting(triggered, graph, Kind.GENE, threshold), limit)
    chosen |= dict(list(_fitting(triggered, graph, Kind.ROUTE, threshold).items())[:limit])
    trails = sorted(
        spread(chosen, graph, pool.passes).items(), key=lambda item: (-item[1].strength, graph.nodes[item[0]].key)
    )

    def path(trail: Trail) -> list[PathStep]:
        start = graph.nodes[trail.start]
        first = PathStep(kind=start.kind, name=start.name, via=lit[start.id].by if start.id in lit else "meaning")
        ends = [(graph.nodes[link.target], link.type) for link in trail.links]
        return [first, *(PathStep(kind=node.kind, name=node.name, via=via) for node, via in ends)]

    reached = [
        (graph.nodes[node_id], {"score": round(trail.strength, 3), "path": path(trail)}) for node_id, trail in trails
    ]
    genes = [
        RoutedGene.model_validate({**node.flat(), "strategy": node.text, **found})
        for node, found in reached
        if node.kind == Kind.GENE
    ]
    documents = [
        RoutedDocument.model_validate({**node.flat(), "slug": node.key, "title": node.name, **found})
        for node, found in reached
        if node.kind in DOCUMENTS
    ]
    constraints = list(dict.fromkeys(text for gene in genes for text in gene.constraints))
    return Routing(
        genes=genes, constraints=constraints, documents=documents, dropped=pool.dropped, notice=call.index.notice
    )


def _fitting(triggered: dict[str, Trail], graph: Subgraph, kind: Kind, threshold: float) -> dict[str, Trail]:
    """Strongest first."""
    ranked = [(node_id, trail) for node_id, trail in triggered.items() if graph.nodes[node_id].kind == kind]
    ranked.sort(key=lambda item: (-item[1].strength, graph.nodes[item[0]].key))
    least = max(threshold, _RUNNER_UP * min(ranked[0][1].strength, 0.8)) if ranked else 0
    return {node_id: trail for node_id, trail in ranked if trail.strength >= least}


class _Pool:
    """The genes that go together: each with those it requires, and none with one it conflicts with."""

    def __init__(self, graph: Subgraph) -> None:
        self._graph = graph
        self._rivals = {
            frozenset((link.source, link.target)) for link in graph.links if link.type == LinkType.CONFLICTS_WITH
        }
        self._members: list[str] = []
        self.dropped: dict[str, str] = {}

    def choose(self, fitting: dict[str, Trail], limit: int) -> dict[str, Trail]:
        chosen: dict[str, Trail] = {}
        for gene, trail in fitting.items():
            if len(chosen) < limit and self._admit(gene):
                chosen[gene] = trail
        return chosen

    def passes(self, link: Link) -> float:
        if link.type == LinkType.REQUIRES and link.target not in self._members:
            return 0
        return _ONWARD.get(link.type, 0) * link.weight

    def _admit(self, gene: str) -> bool:
        if gene in self._members:
            return True
        for member in self._members:
            if frozenset((gene, member)) in self._rivals:
                self.dropped[self._graph.nodes[gene].name] = self._graph.nodes[member].name
                return False
        self._members.append(gene)
        for required in self._graph.targets(gene, LinkType.REQUIRES):
            self._admit(required.id)
        return True
