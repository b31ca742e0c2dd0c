"""Finding pages: by words, by meaning, by name, and one hop on along the links of the best."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from itertools import islice
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from graphmem.call import Call
from graphmem.changes import history
from graphmem.graph.nodes import Kind, Node, Status
from graphmem.memory.arguments import AsOf, Name, Question, Time, Until
from graphmem.memory.links import BETWEEN_PAGES
from graphmem.operation import operation
from graphmem.recall.ranking import LEAST, Match, Ranking, fit, sure_fit
from graphmem.search.seeds import Seed, find_seeds, widening
from graphmem.store.port import Filter, Step

_LEADS = 5
_ONE_HOP = [Step(BETWEEN_PAGES, "both", fan_out=30)]

Depth = Literal["packet", "query", "deep"]
_SHELVES: dict[Depth, list[str]] = {
    "packet": [Status.ACTIVE],
    "query": [Status.ACTIVE, Status.GENERATED, Status.ARCHIVED],  # a source's words count for its crystal
    "deep": [Status.ACTIVE, Status.GENERATED, Status.ARCHIVED],
}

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
    mark: str | None = Field(default=None, description="Says so if it is an archived source, or a stale crystal.")


class Results(BaseModel):
    results: list[Result]
    notice: str | None = Field(description="Why meaning was not used, if it was not.")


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
    until: Until = None,
    as_of: AsOf = None,
    deep: Annotated[bool, Field(description="Also the archived sources of crystals, with their background.")] = False,
) -> Results:
    """Find pages by words, meaning and links, in English or Chinese. Each hit says why it came."""

    def wanted(page: Node) -> bool:
        return _is_of(types, page) and (since or page.updated_at) <= page.updated_at <= (until or page.updated_at)

    found = find_pages(call, query, offset + limit, wanted, as_of=as_of, depth="deep" if deep else "query")
    return _results(call, found[offset:], snippet_chars)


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
    """Find the pages that hold these words, archived sources too. `query` also uses meaning and links."""
    found = find_pages(call, query, offset + limit, lambda page: _is_of(types, page), words_only=True, depth="deep")
    return _results(call, found[offset:], snippet_chars)


def find_pages(
    call: Call,
    text: str,
    limit: int,
    wanted: Callable[[Node], bool] = bool,
    *,
    words_only: bool = False,
    as_of: datetime | None = None,
    depth: Depth = "packet",
    seeds: Sequence[Seed] | None = None,
) -> list[tuple[Node, Match]]:
    """Looks wider until it has enough pages, since one page may own many chunks and `wanted` may turn many away.

    `seeds` are the chunks to try first, if the caller has searched already.
    """
    scopes, names = call.caller.scopes, call.names()
    statuses = sorted({*_SHELVES[depth], *((Status.SUPERSEDED, Status.ARCHIVED) if as_of else ())})
    least, found = 0 if words_only else LEAST, list[tuple[Node, Match]]()
    for attempt, candidates in enumerate(widening(limit)):
        if attempt or seeds is None:
            seeds = find_seeds(
                call.index, text, [Kind.CHUNK], scopes, limit=candidates, statuses=statuses, meaning=not words_only
            )[Kind.CHUNK]
        chunks = [seed for seed in seeds if seed.evidence >= least]
        ranking = Ranking(names, chunks, sure_fit if depth == "packet" else fit)
        ranking.add_named(text, scopes, mentions=not words_only)
        if depth == "query" and not as_of:
            ranking.credit_crystals()
        at_hand = {} if words_only else _follow_links(call, ranking, limit)
        pages = _pages(call, ranking.best_first(), at_hand, first=limit)
        then = ((history.as_of(call.store, page, as_of), page) for page in pages)
        shown = ((old, page) for old, page in then if old and _is_within(depth, old) and wanted(old))
        found = [(old, ranking.matches[page.id].of(old, page)) for old, page in islice(shown, limit)]
        if len(found) == limit or len(chunks) < candidates:
            break
    return found


def _follow_links(call: Call, ranking: Ranking, limit: int) -> dict[str, Node]:
    """One walk, which also brings every page that can end among the first `limit`."""
    best = ranking.best_first()
    if not best:
        return {}
    graph = call.store.walk(best[:_LEADS], _ONE_HOP, call.caller.scopes, also=best[:limit])
    ranking.add_linked(best[:_LEADS], graph)
    return dict(graph.nodes)


def _pages(call: Call, ids: list[str], at_hand: dict[str, Node], *, first: int) -> Iterator[Node]:
    """In this order, fetched in growing batches as they are asked for."""
    start, size = 0, first
    while batch := ids[start : start + size]:
        if absent := [page_id for page_id in batch if page_id not in at_hand]:
            fetched = call.store.find(Filter(ids=absent, scopes=call.caller.scopes), whole=False)
            at_hand |= {page.id: page for page in fetched}
        yield from filter(None, map(at_hand.get, batch))
        start, size = start + size, size * 4


def _is_within(depth: Depth, page: Node) -> bool:
    """A name or a link can bring a page whose chunks were not searched."""
    return depth == "deep" or (page.kind != Kind.SOURCE and (depth == "query" or "generated" not in page.props))


def _is_of(types: list[str] | None, page: Node) -> bool:
    return not types or page.props["type"] in map(str.lower, types)


def _results(call: Call, found: list[tuple[Node, Match]], snippet_chars: int | None) -> Results:
    results = [
        Result.model_validate(
            {
                **page.flat(),
                "slug": page.key,
                "title": page.name,
                "chunk_text": match.excerpt(page)[:snippet_chars],
                "score": round(match.score, 4),
                "why": "; ".join(match.why),
            }
        )
        for page, match in found
    ]
    return Results(results=results, notice=call.index.notice)
