"""Finding pages: by words, by meaning, by name, and one hop on along the links of the best."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, Field

from graphmem.call import Call
from graphmem.changes.directory import Names
from graphmem.graph.links import Subgraph
from graphmem.graph.nodes import DOCUMENTS, Kind, Node
from graphmem.memory.arguments import Name, Question, Time
from graphmem.memory.links import BETWEEN_PAGES
from graphmem.operation import operation
from graphmem.search.seeds import Seed, find_seeds
from graphmem.store.port import Filter, Step

_CANDIDATES = 50
_MOST_CANDIDATES = 3200
_LEADS = 5
_FAN_OUT = 30

# `benchmarks/search.py` measures these.
_WORDS, _MEANING, _NAMED = 0.4, 0.6, 0.35
_PULL, _BACKWARD, _HUB_DAMPING = 0.9, 0.4, 0.15
_LEAST = 0.2

Limit = Annotated[int, Field(ge=1, le=200, description="The most pages to return.")]
Offset = Annotated[int, Field(ge=0, le=1000, description="How many to skip.")]
Types = Annotated[list[Name] | None, Field(max_length=100, description="Only pages of these types.")]
Snippet = Annotated[int | None, Field(ge=1, description="Cut `chunk_text` to this many characters.")]


class Result(BaseModel):
    id: str
    slug: str
    title: str
    type: str
    chunk_text: str = Field(description="The part of the page that fits best.")
    score: float
    why: str
    scope: str
    author: str
    updated_at: datetime


class Results(BaseModel):
    results: list[Result]
    notice: str | None = Field(description="Why meaning was not used, if it was not.")


@dataclass
class Match:
    """A page and the evidence for it."""

    score: float = 0
    chunk: Seed | None = None
    why: list[str] = field(default_factory=list)


@operation("POST /v1/query")
def query(
    call: Call,
    query: Question,
    limit: Limit = 5,
    *,
    offset: Offset = 0,
    types: Types = None,
    snippet_chars: Snippet = None,
    since: Time = None,
    until: Time = None,
) -> Results:
    """Find pages by words, meaning and links, in English or Chinese. Each hit says why it came."""

    def wanted(page: Node) -> bool:
        return _is_of(types, page) and (since or page.updated_at) <= page.updated_at <= (until or page.updated_at)

    return _results(call, find_pages(call, query, offset + limit, wanted)[offset:], snippet_chars)


@operation("POST /v1/search")
def search(
    call: Call,
    query: Question,
    limit: Limit = 20,
    *,
    offset: Offset = 0,
    types: Types = None,
    snippet_chars: Snippet = None,
) -> Results:
    """Find the pages that hold these words. `query` also uses meaning and links."""
    found = find_pages(call, query, offset + limit, lambda page: _is_of(types, page), words_only=True)
    return _results(call, found[offset:], snippet_chars)


def find_pages(
    call: Call, text: str, limit: int, wanted: Callable[[Node], bool], *, words_only: bool = False
) -> list[tuple[Node, Match]]:
    """Looks wider until it has enough pages, since one page may own many chunks and `wanted` may turn many away."""
    scopes, candidates = call.caller.scopes, max(_CANDIDATES, 2 * limit)
    names = call.names()
    while True:
        seeds = find_seeds(call.index, text, [Kind.CHUNK], scopes, limit=candidates, meaning=not words_only)[Kind.CHUNK]
        matches = _by_chunk(seeds, 0 if words_only else _LEAST)
        exhausted = sum(_evidence(seed) >= _LEAST or words_only for seed in seeds) < candidates
        _add_named(names, text, scopes, matches, mentions=not words_only)
        pages: dict[str, Node] = {}
        if not words_only:
            pages = _add_linked(call, _ranked(matches, names)[:_LEADS], matches).nodes
        found = _best(call, _ranked(matches, names), pages, limit, wanted)
        if len(found) == limit or exhausted or candidates >= _MOST_CANDIDATES:
            return [(page, matches[page.id]) for page in found]
        candidates *= 4


def _ranked(matches: Mapping[str, Match], names: Names) -> list[str]:
    """Ties go by slug, so that the stores agree and no page shows on two pages of results."""
    slugs = {page_id: listing.key for page_id in matches if (listing := names.get(page_id))}
    return sorted(slugs, key=lambda page_id: (-matches[page_id].score, slugs[page_id]))


def _evidence(seed: Seed) -> float:
    """A stray word in common counts for less than its share."""
    if seed.meaning is None:
        return seed.words
    return _WORDS * seed.words * min(0.5 + seed.words, 1) + _MEANING * max(seed.meaning, 0)


def _by_chunk(seeds: Sequence[Seed], least: float) -> defaultdict[str, Match]:
    matches: defaultdict[str, Match] = defaultdict(Match)
    for seed in sorted(seeds, key=_evidence):
        if _evidence(seed) >= least:
            why = [f"words: {', '.join(seed.matched[:6])}"] if seed.matched else []
            why += [f"meaning: {seed.meaning:.2f}"] if seed.meaning is not None and seed.meaning > 0.2 else []
            matches[seed.node.props["page"]] = Match(_evidence(seed), seed, why)
    return matches


def _add_named(
    names: Names, text: str, scopes: Sequence[str], matches: defaultdict[str, Match], *, mentions: bool
) -> None:
    named = names.mentioned(text, scopes) if mentions else {}
    if len(text) < 300:
        named |= {listing.id: 2 for listing in names.resolve(text, DOCUMENTS, scopes)[:_CANDIDATES]}
    for page_id, weight in named.items():
        matches[page_id].score += _NAMED * weight
        matches[page_id].why.append("named in the query")


def _add_linked(call: Call, leads: list[str], matches: defaultdict[str, Match]) -> Subgraph:
    """A link pulls a page towards the score of a better one, and never past it. Hubs pull, and are pulled, less."""
    graph = call.store.walk(leads, [Step(BETWEEN_PAGES, "both", _FAN_OUT)], call.caller.scopes)
    own = defaultdict(float, {page_id: match.score for page_id, match in matches.items()})
    fans = Counter(link.source for link in graph.links)
    pulls: dict[str, tuple[float, str]] = {}
    for link in graph.links:
        share = _PULL * link.weight / (graph.crowds[link.target, link.type] * fans[link.source]) ** _HUB_DAMPING
        verb = link.type.lower().replace("_", " ")
        for lead, other, pull, why in (
            (link.source, link.target, share, f"{graph.nodes[link.source].key} {verb} it"),
            (link.target, link.source, share * _BACKWARD, f"it {verb} {graph.nodes[link.target].key}"),
        ):
            if lead in leads and own[lead] > own[other]:
                pulled = own[other] + pull * (own[lead] - own[other])
                pulls[other] = max(pulls.get(other, (0, "")), (pulled, why))
    for page_id, (score, why) in pulls.items():
        if score >= _LEAST:
            matches[page_id].score = score
            matches[page_id].why.append(f"link: {why}")
    return graph


def _best(
    call: Call, ranked: list[str], have: dict[str, Node], limit: int, wanted: Callable[[Node], bool]
) -> list[Node]:
    found: list[Node] = []
    start, size = 0, limit
    while start < len(ranked) and len(found) < limit:
        ids = ranked[start : start + size]
        if absent := [page_id for page_id in ids if page_id not in have]:
            have |= {
                page.id: page for page in call.store.find(Filter(ids=absent, scopes=call.caller.scopes), whole=False)
            }
        found += [
            have[page_id] for page_id in ids if page_id in have and have[page_id].active and wanted(have[page_id])
        ]
        start, size = start + size, size * 4
    return found[:limit]


def _is_of(types: list[str] | None, page: Node) -> bool:
    return not types or page.props["type"] in map(str.lower, types)


def _results(call: Call, found: list[tuple[Node, Match]], snippet_chars: int | None) -> Results:
    results = [
        Result.model_validate(
            {
                **page.flat(),
                "slug": page.key,
                "title": page.name,
                "chunk_text": (match.chunk.node.text if match.chunk else page.props["summary"])[:snippet_chars],
                "score": round(match.score, 4),
                "why": "; ".join(match.why),
            }
        )
        for page, match in found
    ]
    return Results(results=results, notice=call.index.notice)
