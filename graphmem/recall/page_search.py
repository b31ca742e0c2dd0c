"""Find and rank pages by words, meaning and name, and one step further along the links of the best."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import islice
from typing import Annotated, Literal

from pydantic import Field

from graphmem.core import history
from graphmem.core.context import Context
from graphmem.core.name_index import Names
from graphmem.core.operation import operation
from graphmem.model.arguments import AsOf, Name, Question, Time, Until
from graphmem.model.links import Subgraph
from graphmem.model.nodes import Node, Status
from graphmem.pages.links import BETWEEN_PAGES
from graphmem.pages.model import CHUNK, DOCUMENTS, SOURCE
from graphmem.recall.replies import Result, Results
from graphmem.search.seeds import Seed, find_seeds, widening
from graphmem.store.port import PREVIEW, Filter, Step
from graphmem.text.chunks import estimate_tokens
from graphmem.text.words import query_terms, term_commonness

LEAST = 0.2
_MOST_NAMESAKES = 50

# docs/benchmarks.md measures these.
_NAMED, _TELLING_NAME, _ALSO_RAN = 0.45, 0.3, 40
_PULL, _BACKWARD, _HUB_DAMPING = 0.9, 0.4, 0.15
_THROUGH_SOURCE = 0.9
_IN_PLACE_OF_WORDS = 0.2
_SURE_WORDS, _SURE_MEANING, _SURE_FOREIGN = 0.45, 0.65, 0.1
_EVERYDAY, _RARE, _OF_EVERYDAY = 5, 3, 0.3  # on the Zipf scale, and what an everyday word still counts for
_PARAGRAPH = 100  # tokens


def fit(chunk: Seed) -> float:
    """For whoever asks for pages. Across scripts meaning counts for more, since words cannot."""
    return chunk.evidence + _IN_PLACE_OF_WORDS * chunk.foreign * max(chunk.meaning or 0, 0)


def sure_fit(chunk: Seed) -> float:
    """For a packet, which nobody asked for. Some long page holds "date" and "tomorrow", so that proves little."""
    if chunk.meaning is None:
        return chunk.evidence
    tokens = estimate_tokens(chunk.node.text)
    words = sum(share * _rarity(term, tokens) for term, share in chunk.shares.items())
    return _SURE_WORDS * min(words, 1) + (_SURE_MEANING + _SURE_FOREIGN * chunk.foreign) * max(chunk.meaning, 0)


def _rarity(term: str, tokens: float) -> float:
    """By how often a text of this length holds the word by chance."""
    chance = term_commonness(term) + math.log10(max(tokens / _PARAGRAPH, 0.1))
    return min(max((_EVERYDAY - chance) / (_EVERYDAY - _RARE), _OF_EVERYDAY), 1)


@dataclass
class Match:
    """A page and the evidence for it."""

    score: float = 0
    chunk: Seed | None = None
    why: list[str] = field(default_factory=list)
    pulled: float = 0  # the part of the score that a link brought

    @property
    def own_and_linked(self) -> float:
        """For a packet, where a link is less of a reason: nobody asked to see more."""
        return self.score - self.pulled / 2

    def of(self, version: Node, current: Node) -> "Match":
        """The chunk is today's, and says nothing of an earlier text."""
        return self if version.text[:PREVIEW] == current.text[:PREVIEW] else replace(self, chunk=None)

    def excerpt(self, page: Node) -> str:
        return self.chunk.node.text if self.chunk else str(page.props["summary"])


class Ranking:
    """The pages of these chunks, each by its best. The methods bring more pages, and more reasons."""

    def __init__(self, names: Names, chunks: Sequence[Seed], worth: Callable[[Seed], float]) -> None:
        self._names = names
        best_last = sorted(((worth(chunk), chunk) for chunk in chunks), key=lambda each: each[0])
        by_page = {chunk.node.props["page"]: Match(score, chunk, chunk.why) for score, chunk in best_last}
        self.matches = defaultdict(Match, by_page)

    def best_first(self) -> list[str]:
        """Ties go by slug, so that the stores agree and no page shows on two pages of results."""
        slugs = {page_id: each.key if (each := self._names.get(page_id)) else page_id for page_id in self.matches}
        return sorted(slugs, key=lambda page_id: (-self.matches[page_id].score, slugs[page_id]))

    def add_named(self, text: str, scopes: Sequence[str], *, mentions: bool) -> None:
        mentioned = self._names.mentioned(text, scopes) if mentions else {}
        lifts = {page_id: weight * self._lift_of_name(page_id, text) for page_id, weight in mentioned.items()}
        if len(text) < 300:
            lifts |= {each.id: 2 * _NAMED for each in self._names.resolve(text, DOCUMENTS, scopes)[:_MOST_NAMESAKES]}
        for page_id, lift in lifts.items():
            self.matches[page_id].score += lift
            self.matches[page_id].why.append("named in the query")

    def _lift_of_name(self, page_id: str, text: str) -> float:
        """Less for a name that is a small part of what is asked, as "Obsidian" is in a vault that is all about it."""
        listing, match = self._names.get(page_id), self.matches.get(page_id)
        title = listing.title if listing else ""
        if match and match.chunk:
            share = sum(match.chunk.shares.get(term, 0) for term in query_terms(title))
            return _NAMED * min(share / _TELLING_NAME or 1, 1)
        if (
            text.isascii() and not title.isascii()
        ):  # in pinyin, which no search by words finds: it starts as an also-ran
            scores = sorted((each.score for each in self.matches.values()), reverse=True)
            return _NAMED + max(scores[_ALSO_RAN:], default=0)
        return _NAMED

    def credit_crystals(self) -> None:
        for source in [each for each in map(self._names.get, self.matches) if each and each.kind == SOURCE]:
            score = _THROUGH_SOURCE * self.matches.pop(source.id).score
            crystal = self.matches[self._names.in_place_of(source).id]
            if score > crystal.score:
                crystal.score = score
                crystal.why.append(f"its source {source.key} fits better, and `deep` searches that")

    def add_linked(self, leads: Sequence[str], graph: Subgraph) -> None:
        """A link pulls a page towards the score of a better one, and never past it. Hubs pull, and are pulled, less."""
        matches = self.matches
        own = defaultdict(float, {page_id: match.score for page_id, match in matches.items()})
        fans = Counter(link.source for link in graph.links)
        pulls: dict[str, tuple[float, str]] = {}
        for link in graph.links:
            share = _PULL * link.weight / (graph.in_degree[link.target, link.type] * fans[link.source]) ** _HUB_DAMPING
            verb = link.type.lower().replace("_", " ")
            for lead, other, pull, why in (
                (link.source, link.target, share, f"{graph.nodes[link.source].key} {verb} it"),
                (link.target, link.source, share * _BACKWARD, f"it {verb} {graph.nodes[link.target].key}"),
            ):
                if lead in leads and own[lead] > own[other]:
                    pulled = own[other] + pull * (own[lead] - own[other])
                    pulls[other] = max(pulls.get(other, (0, "")), (pulled, why))
        for page_id, (score, why) in pulls.items():
            if score >= LEAST:
                matches[page_id].score, matches[page_id].pulled = score, score - own[page_id]
                matches[page_id].why.append(f"link: {why}")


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


@operation("POST /v1/query")
def query(
    ctx: Context,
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

    found = find_pages(ctx, query, offset + limit, wanted, as_of=as_of, depth="deep" if deep else "query")
    return _results(ctx, found[offset:], snippet_chars)


@operation("POST /v1/search")
def search(
    ctx: Context,
    query: Question,
    limit: Limit = 20,
    *,
    offset: Offset = 0,
    types: Types = None,
    snippet_chars: Snippet = None,
) -> Results:
    """Find the pages that hold these words, archived sources too. `query` also uses meaning and links."""
    found = find_pages(ctx, query, offset + limit, lambda page: _is_of(types, page), words_only=True, depth="deep")
    return _results(ctx, found[offset:], snippet_chars)


def find_pages(
    ctx: Context,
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
    scopes, names = ctx.caller.scopes, ctx.names()
    statuses = sorted({*_SHELVES[depth], *((Status.SUPERSEDED, Status.ARCHIVED) if as_of else ())})
    least, found = 0 if words_only else LEAST, list[tuple[Node, Match]]()
    for attempt, candidates in enumerate(widening(limit)):
        if attempt or seeds is None:
            seeds = find_seeds(
                ctx.index, text, [CHUNK], scopes, limit=candidates, statuses=statuses, meaning=not words_only
            )[CHUNK]
        chunks = [seed for seed in seeds if seed.evidence >= least]
        ranking = Ranking(names, chunks, sure_fit if depth == "packet" else fit)
        ranking.add_named(text, scopes, mentions=not words_only)
        if depth == "query" and not as_of:
            ranking.credit_crystals()
        at_hand = {} if words_only else _follow_links(ctx, ranking, limit)
        pages = _pages(ctx, ranking.best_first(), at_hand, first=limit)
        then = ((history.as_of(ctx.store, page, as_of), page) for page in pages)
        shown = ((old, page) for old, page in then if old and _is_within(depth, old) and wanted(old))
        found = [(old, ranking.matches[page.id].of(old, page)) for old, page in islice(shown, limit)]
        if len(found) == limit or len(chunks) < candidates:
            break
    return found


def _follow_links(ctx: Context, ranking: Ranking, limit: int) -> dict[str, Node]:
    """One walk, which also brings every page that can end among the first `limit`."""
    best = ranking.best_first()
    if not best:
        return {}
    graph = ctx.store.walk(best[:_LEADS], _ONE_HOP, ctx.caller.scopes, also=best[:limit])
    ranking.add_linked(best[:_LEADS], graph)
    return dict(graph.nodes)


def _pages(ctx: Context, ids: list[str], at_hand: dict[str, Node], *, first: int) -> Iterator[Node]:
    """In this order, fetched in growing batches as they are asked for."""
    start, size = 0, first
    while batch := ids[start : start + size]:
        if absent := [page_id for page_id in batch if page_id not in at_hand]:
            fetched = ctx.store.find(Filter(ids=absent, scopes=ctx.caller.scopes), whole=False)
            at_hand |= {page.id: page for page in fetched}
        yield from filter(None, map(at_hand.get, batch))
        start, size = start + size, size * 4


def _is_within(depth: Depth, page: Node) -> bool:
    """A name or a link can bring a page whose chunks were not searched."""
    return depth == "deep" or (page.kind != SOURCE and (depth == "query" or "generated" not in page.props))


def _is_of(types: list[str] | None, page: Node) -> bool:
    return not types or page.props["type"] in map(str.lower, types)


def _results(ctx: Context, found: list[tuple[Node, Match]], snippet_chars: int | None) -> Results:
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
    return Results(results=results, notice=ctx.index.notice)
