"""From a task to the genes that apply, their warnings, and the documents to load."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Annotated, NamedTuple

from pydantic import BaseModel, Field

from graphmem.call import Call
from graphmem.graph.links import LinkType
from graphmem.graph.nodes import DOCUMENTS, Kind, Node
from graphmem.memory.arguments import Question
from graphmem.operation import operation
from graphmem.recall.choosing import MOST_GENES, Pool, best_first, contending
from graphmem.recall.repertoire import Repertoire, steering_scopes
from graphmem.recall.signals import THRESHOLD, Scorer, score
from graphmem.recall.task import Task
from graphmem.recall.tunings import UNTUNED
from graphmem.search.spreading import Trail, spread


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
    author: str
    updated_at: datetime
    score: float
    path: list[PathStep]


class RoutedDocument(BaseModel):
    id: str = Field(description="For `get_document`.")
    slug: str
    kind: str
    title: str
    summary: str
    mark: str | None = Field(default=None, description="Says so if the crystal is stale.")
    tokens: int = Field(description="What it costs to load.")
    scope: str
    author: str
    updated_at: datetime
    score: float
    path: list[PathStep]


class RoutedSkill(BaseModel):
    id: str = Field(description="For `get_document`.")
    name: str
    summary: str
    tokens: int = Field(description="What it costs to load.")
    exact: bool = Field(description="The task holds its name or one of its triggers, word for word.")
    scope: str
    author: str
    updated_at: datetime
    score: float
    path: list[PathStep]


class Routing(BaseModel):
    genes: list[RoutedGene]
    constraints: list[str] = Field(description="What to avoid, each once, the strongest gene's first.")
    documents: list[RoutedDocument]
    skills: list[RoutedSkill]
    dropped: dict[str, str] = Field(description="Each gene that lost to one it conflicts with, and the winner.")
    notice: str | None = Field(description="Why meaning was not used, if it was not.")


@operation("POST /v1/route")
def route(
    call: Call,
    task: Question,
    limit: Annotated[int, Field(ge=1, le=50, description="The most genes, besides those they require.")] = MOST_GENES,
    *,
    threshold: Annotated[float, Field(ge=0, le=1, description="The least score that counts as a fit.")] = THRESHOLD,
) -> Routing:
    """The strategies, warnings, documents and skills for a task, each with its path. If nothing fits, nothing."""
    return _route(call, task, call.caller.scopes, limit, threshold)


def genes_for(call: Call, task: str, scopes: Sequence[str]) -> list[str]:
    """The names that `route` gives where these scopes are in play."""
    return [gene.name for gene in _route(call, task, scopes, MOST_GENES, THRESHOLD).genes]


class _Winner(NamedTuple):
    """One that the task itself brought. `opening` is its path, up to and with itself."""

    id: str
    strength: float
    opening: list[PathStep]
    exact: bool


def _route(call: Call, text: str, scopes: Sequence[str], limit: int, threshold: float) -> Routing:
    repertoire, task = Repertoire.of(call, steering_scopes(call, scopes)), Task.read(text, call.index.embedder)
    pool = Pool(repertoire.ties)
    winners = {
        winner.id: winner
        for scorer in repertoire.scorers(call)
        for winner in _winners(scorer, task, pool, limit, threshold)
    }
    genes, documents, skills = [], [], []
    for node, trail, onward in _reached(call, repertoire, winners, pool):
        start = winners[trail.start]
        found = {**node.flat(), "score": round(trail.strength, 3), "path": [*start.opening, *onward]}
        if node.kind == Kind.GENE:
            genes.append(RoutedGene.model_validate({**found, "strategy": node.text}))
        elif node.kind in DOCUMENTS:
            documents.append(RoutedDocument.model_validate({**found, "slug": node.key, "title": node.name}))
        elif node.kind == Kind.SKILL:
            skills.append(RoutedSkill.model_validate({**found, "exact": start.exact and not onward}))
    nodes = repertoire.graph.nodes
    return Routing(
        genes=genes,
        constraints=list(dict.fromkeys(warning for gene in genes for warning in gene.constraints)),
        documents=documents,
        skills=skills,
        dropped={nodes[loser].name: nodes[winner].name for loser, winner in pool.dropped.items()},
        notice=call.index.notice,
    )


def path_text(path: list[PathStep]) -> str:
    first, *rest = path
    return f'{first.kind} "{first.name}" (by {first.via})' + "".join(f" → {step.kind} {step.name}" for step in rest)


def _winners(scorer: Scorer, task: Task, pool: Pool, limit: int, threshold: float) -> Iterator[_Winner]:
    roster = scorer.roster
    reading = roster.read([task])
    fits = scorer.fit(reading)
    scores = score(fits, roster.kind)
    ranked = [roster.nodes[place].id for place in best_first(scores.strength[0], contending(scores, threshold)[0])]
    chosen = pool.choose(ranked, limit) if roster.kind == Kind.GENE else ranked[:limit]
    for place in (roster.places[each] for each in chosen):
        node, at, exact = roster.nodes[place], (0, place), False
        needs_examples = fits.lift[at] > 0 and scores.written[at] < THRESHOLD and not scores.asked_for[at]
        if needs_examples and (example := scorer.tunings.get(node.id, UNTUNED).nearest(task)):
            opening = [_step(example.node, "meaning"), _step(node, LinkType.TRIGGERS)]
        elif (column := scorer.strongest_lead(reading, place)) is not None:
            lead = roster.leads[column]
            by = "words" if lead.held_by(task) > 0.5 or not roster.embedded[place] else "meaning"
            opening = [_step(lead.signal.node, by), _step(node, LinkType.TRIGGERS)]
            exact = bool(reading.quoted[0, column]) and lead.link.weight == 1
        else:
            opening = [_step(node, "meaning")]
        yield _Winner(node.id, float(scores.strength[at]), opening, exact)


def _reached(
    call: Call, repertoire: Repertoire, winners: Mapping[str, _Winner], pool: Pool
) -> Iterator[tuple[Node, Trail, list[PathStep]]]:
    """The winners and what they lead to, the strongest first, each with the steps from its winner."""
    starts = {each.id: Trail(each.strength, each.id) for each in winners.values()}
    trails = spread(starts, repertoire.graph, pool.passes) if starts else {}
    nodes = {each: repertoire.graph.nodes[each] for each in trails}
    if any(node.kind == Kind.ROUTE for node in nodes.values()):
        loads = repertoire.documents(call)
        trails, nodes = spread(trails, loads, pool.passes), loads.nodes | nodes
    for each, trail in sorted(trails.items(), key=lambda item: (-item[1].strength, nodes[item[0]].key)):
        yield nodes[each], trail, [_step(nodes[link.target], link.type) for link in trail.links]


def _step(node: Node, via: str) -> PathStep:
    return PathStep(kind=node.kind, name=node.name, via=via)
