"""Finds and ranks pages by words, meaning and name, and one step further along the links of the best."""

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
from graphmem.model.nodes import Node, Status, is_kind
from graphmem.pages.links import BETWEEN_PAGES
from graphmem.pages.model import CHUNK, DOCUMENTS, SOURCE, ChunkProps, DocumentProps
from graphmem.recall.replies import Result, Results
from graphmem.search.across_languages import with_translations
from graphmem.search.seeds import Seed, find_seeds, widening
from graphmem.store.port import PREVIEW, Filter, Step
from graphmem.text.markdown.chunks import estimate_tokens
from graphmem.text.words import query_terms, term_commonness

_MIN_EVIDENCE = 0.2
_MAX_NAMESAKES = 50  # pages that bear the whole query as their name
_LEADS = 5  # the best pages, whose links are followed
_ONE_HOP = [Step(BETWEEN_PAGES, "both", fan_out=30)]

# docs/benchmarks.md measures these.
_NAME_BONUS = 0.45  # for a page that the query names
_FULL_NAME_SHARE = 0.3  # of the query's words; a name that is less of it earns less
_PINYIN_START_RANK = 20  # a page that is named only in pinyin starts from the score at this rank
_LINK_PULL = 0.9  # how far a link pulls a page towards the score of a better one
_BACKLINK_SHARE = 0.8  # of that pull, against the link's direction, and less if many pages link there
_HUB_DAMPING = 0.15
_SOURCE_SHARE = 0.9  # of a source's score, which its crystal gets
_MOSTLY_FOREIGN = 0.8
_QUERY_FOREIGN_WEIGHT = 0.2
_QUERY_TRANSLATION_WEIGHT = 0.7
_PACKET_WORDS_WEIGHT = 0.45
_PACKET_MEANING_WEIGHT = 0.65
_PACKET_FOREIGN_WEIGHT = 0.1
_PACKET_UNTRANSLATED_WEIGHT = 0.04
_PACKET_TRANSLATION_WEIGHT = 0.6
_EVERYDAY_ZIPF = 5
_RARE_ZIPF = 3
_EVERYDAY_WORD_WEIGHT = 0.3
_PARAGRAPH_TOKENS = 100

Page = Node[DocumentProps]
Depth = Literal["packet", "query", "deep"]
_STATUSES_BY_DEPTH: dict[Depth, list[str]] = {
    "packet": [Status.ACTIVE],
    "query": [Status.ACTIVE, Status.GENERATED, Status.ARCHIVED],  # a source's words count for its crystal
    "deep": [Status.ACTIVE, Status.GENERATED, Status.ARCHIVED],
}

Limit = Annotated[int, Field(ge=1, le=200, description="The most pages to return.")]
Offset = Annotated[int, Field(ge=0, le=1000, description="How many to skip.")]
Types = Annotated[list[Name] | None, Field(max_length=100, description="Only pages of these types.")]
Snippet = Annotated[int | None, Field(ge=1, description="Cut `chunk_text` to this many characters.")]


def _query_score(chunk: Seed) -> float:
    """Score a chunk for a caller who asks for pages. Across scripts meaning counts for more, since words cannot."""
    across = _QUERY_FOREIGN_WEIGHT * max(chunk.meaning or 0, 0) + _QUERY_TRANSLATION_WEIGHT * (chunk.translated or 0)
    return chunk.evidence + chunk.foreign * across


def packet_score(chunk: Seed) -> float:
    """Score a chunk for a packet, which nobody asked for.

    Everyday words count for less: some long page holds "date" and "tomorrow", so that proves little.
    """
    if chunk.meaning is None:
        return chunk.evidence
    tokens = estimate_tokens(chunk.node.text)
    words = sum(share * _rarity(term, tokens) for term, share in chunk.shares.items())
    meaning = max(chunk.meaning, 0)
    # Meaning stands in for the words that the dictionary lacks, which in a third language is all of them.
    stand_in = _PACKET_FOREIGN_WEIGHT if chunk.translated is None else _PACKET_UNTRANSLATED_WEIGHT
    across = stand_in * meaning + _PACKET_TRANSLATION_WEIGHT * (chunk.translated or 0)
    return _PACKET_WORDS_WEIGHT * min(words, 1) + _PACKET_MEANING_WEIGHT * meaning + chunk.foreign * across


def _rarity(term: str, tokens: float) -> float:
    """Weigh a word by how seldom a text of this length holds it by chance."""
    chance = term_commonness(term) + math.log10(max(tokens / _PARAGRAPH_TOKENS, 0.1))
    return min(max((_EVERYDAY_ZIPF - chance) / (_EVERYDAY_ZIPF - _RARE_ZIPF), _EVERYDAY_WORD_WEIGHT), 1)


@dataclass
class Match:
    """Holds the evidence for a page: its score, its best chunk, and the reasons."""

    score: float = 0
    chunk: Seed[ChunkProps] | None = None
    reasons: list[str] = field(default_factory=list)  # besides the chunk's
    pulled: float = 0  # the part of the score that a link brought
    has_typed_link: bool = False  # as far as the one step from the best pages shows

    @property
    def why(self) -> list[str]:
        return [*(self.chunk.why if self.chunk else ()), *self.reasons]

    @property
    def packet_score(self) -> float:
        """Return the score with a link's part halved, since in a packet nobody asked to see more."""
        return self.score - self.pulled / 2

    def for_version(self, version: Node, current: Node) -> "Match":
        """Return the match for some version of the page. The chunk is today's, so it is dropped if the text differs."""
        is_same = version.text[:PREVIEW] == current.text[:PREVIEW]
        return self if is_same else replace(self, chunk=None, reasons=self.why)

    def excerpt(self, page: Page) -> str:
        """Return the text of the best chunk, or else the page's summary."""
        return self.chunk.node.text if self.chunk else page.props["summary"]


class _Ranking:
    """Ranks the pages of some chunks, each by its best chunk. Its methods bring more pages, and more reasons."""

    def __init__(self, names: Names, chunks: Sequence[Seed[ChunkProps]], score_of: Callable[[Seed], float]) -> None:
        self._names = names
        best_last = sorted(((score_of(chunk), chunk) for chunk in chunks), key=lambda each: each[0])
        by_page = {chunk.node.props["page"]: Match(score, chunk) for score, chunk in best_last}
        self.matches = defaultdict(Match, by_page)

    def best_first(self) -> list[str]:
        """Return the pages' ids by score. Ties go by slug, so that the stores agree and paging repeats no page."""
        slugs = {page_id: each.key if (each := self._names.get(page_id)) else page_id for page_id in self.matches}
        return sorted(slugs, key=lambda page_id: (-self.matches[page_id].score, slugs[page_id]))

    def add_named(self, text: str, scopes: Sequence[str], *, mentions: bool) -> None:
        """Give a bonus to the pages whose name is the whole text and, with `mentions`, to those that it mentions."""
        mentioned = self._names.mentioned(text, scopes) if mentions else {}
        bonuses = {page_id: weight * self._name_bonus(page_id, text) for page_id, weight in mentioned.items()}
        if len(text) < 300:
            bonuses |= {
                each.id: 2 * _NAME_BONUS for each in self._names.resolve(text, DOCUMENTS, scopes)[:_MAX_NAMESAKES]
            }
        for page_id, bonus in bonuses.items():
            self.matches[page_id].score += bonus
            self.matches[page_id].reasons.append("named in the query")

    def _name_bonus(self, page_id: str, text: str) -> float:
        """Work out a mentioned page's bonus.

        It is less for a name that is a small part of what is asked, as "Obsidian" is in a vault that is all about it.
        """
        listing, match = self._names.get(page_id), self.matches.get(page_id)
        title = listing.title if listing else ""
        if match and match.chunk:
            share = sum(match.chunk.shares.get(term, 0) for term in query_terms(title))
            return _NAME_BONUS * min(share / _FULL_NAME_SHARE or 1, 1)
        if text.isascii() and not title.isascii():  # it is named in pinyin, which no search by words finds
            scores = sorted((each.score for each in self.matches.values()), reverse=True)
            return _NAME_BONUS + max(scores[_PINYIN_START_RANK:], default=0)
        return _NAME_BONUS

    def credit_crystals(self) -> None:
        """Put each archived source's crystal in its place, with most of the source's score if that is the better."""
        for source in [each for each in map(self._names.get, self.matches) if each and each.kind == SOURCE]:
            score = _SOURCE_SHARE * self.matches.pop(source.id).score
            crystal = self.matches[self._names.in_place_of(source).id]
            if score > crystal.score:
                crystal.score = score
                crystal.reasons.append(f"its source {source.key} fits better, and `deep` searches that")

    def add_linked(self, leads: Sequence[str], graph: Subgraph) -> None:
        """Pull each page that is linked with a lead towards the lead's score, never past it. Hubs count for less."""
        matches = self.matches
        own = defaultdict(float, {page_id: match.score for page_id, match in matches.items()})
        out_degree = Counter(link.source for link in graph.links)
        pulls: dict[str, tuple[float, str]] = {}
        for link in graph.links:
            in_degree = graph.in_degree[link.target, link.type]
            share = _LINK_PULL * link.weight / (in_degree * out_degree[link.source]) ** _HUB_DAMPING
            back = share * _BACKLINK_SHARE / math.sqrt(in_degree)
            verb = link.type.lower().replace("_", " ")
            for lead, other, pull, why in (
                (link.source, link.target, share, f"{graph.nodes[link.source].key} {verb} it"),
                (link.target, link.source, back, f"it {verb} {graph.nodes[link.target].key}"),
            ):
                if lead in leads and own[lead] > own[other]:
                    pulled = own[other] + pull * (own[lead] - own[other])
                    pulls[other] = max(pulls.get(other, (0, "")), (pulled, why))
        for page_id, (score, why) in pulls.items():
            if score >= _MIN_EVIDENCE:
                matches[page_id].score, matches[page_id].pulled = score, score - own[page_id]
                matches[page_id].reasons.append(f"link: {why}")
        for page_id in matches.keys() & {
            end for link in graph.links if link.named for end in (link.source, link.target)
        }:
            matches[page_id].has_typed_link = True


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

    def wanted(page: Page) -> bool:
        return _has_type(types, page) and (since or page.updated_at) <= page.updated_at <= (until or page.updated_at)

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
    found = find_pages(ctx, query, offset + limit, lambda page: _has_type(types, page), words_only=True, depth="deep")
    return _results(ctx, found[offset:], snippet_chars)


def find_pages(
    ctx: Context,
    text: str,
    limit: int,
    wanted: Callable[[Page], bool] = bool,
    *,
    words_only: bool = False,
    as_of: datetime | None = None,
    depth: Depth = "packet",
    seeds: Sequence[Seed[ChunkProps]] | None = None,
) -> list[tuple[Page, Match]]:
    """Find the best pages for a text, each with its evidence. `query`, `search`, `find_nodes` and recall all use it.

    It looks wider until it has enough pages, since one page may own many chunks and `wanted` may turn many away.
    `seeds` are the chunks to try first, if the caller has searched already.
    """
    scopes, names = ctx.caller.scopes, ctx.names()
    statuses = sorted({*_STATUSES_BY_DEPTH[depth], *((Status.SUPERSEDED, Status.ARCHIVED) if as_of else ())})
    least, found = 0 if words_only else _MIN_EVIDENCE, list[tuple[Page, Match]]()
    for attempt, candidates in enumerate(widening(limit)):
        if attempt or seeds is None:
            seeds = find_seeds(
                ctx.index, text, [CHUNK], scopes, limit=candidates, statuses=statuses, meaning=not words_only
            )[CHUNK]
        if depth == "query" and not attempt and sum(seed.foreign for seed in seeds) > _MOSTLY_FOREIGN * len(seeds):
            continue  # meaning alone found these, so the dictionary needs more to choose from
        chunks = [seed for seed in with_translations(text, seeds) if seed.evidence >= least * _ease(seed, depth)]
        ranking = _Ranking(names, chunks, packet_score if depth == "packet" else _query_score)
        ranking.add_named(text, scopes, mentions=not words_only)
        if depth == "query" and not as_of:
            ranking.credit_crystals()
        at_hand = {} if words_only else _follow_links(ctx, ranking, limit)
        pages = _pages(ctx, ranking.best_first(), at_hand, first=limit)
        then = ((history.as_of(ctx.store, page, as_of), page) for page in pages)
        shown = ((old, page) for old, page in then if old and _is_within(depth, old) and wanted(old))
        found = [(old, ranking.matches[page.id].for_version(old, page)) for old, page in islice(shown, limit)]
        if len(found) == limit or len(chunks) < candidates:
            break
    return found


def _ease(chunk: Seed, depth: Depth) -> float:
    """Halve the evidence that a packet's candidate in the other language needs, since it leaves translations out."""
    return 0.5 if depth == "packet" and chunk.translated is not None else 1


def _follow_links(ctx: Context, ranking: _Ranking, limit: int) -> dict[str, Page]:
    """Add linked pages to the ranking. The same walk brings and returns every page that can end among the first."""
    best = ranking.best_first()
    if not best:
        return {}
    graph = ctx.store.walk(best[:_LEADS], _ONE_HOP, ctx.caller.scopes, also=best[:limit])
    ranking.add_linked(best[:_LEADS], graph)
    return graph.of_kind(*DOCUMENTS)


def _pages(ctx: Context, ids: list[str], at_hand: dict[str, Page], *, first: int) -> Iterator[Page]:
    """Yield pages in this order. Those that are not at hand are fetched in growing batches, as they are asked for."""
    start, size = 0, first
    while batch := ids[start : start + size]:
        if absent := [page_id for page_id in batch if page_id not in at_hand]:
            fetched = ctx.find(Filter(ids=absent), whole=False)
            at_hand |= {page.id: page for page in fetched if is_kind(page, *DOCUMENTS)}
        yield from filter(None, map(at_hand.get, batch))
        start, size = start + size, size * 4


def _is_within(depth: Depth, page: Page) -> bool:
    """Say whether a search of this depth shows a page. A name or a link can bring one that was not searched."""
    return depth == "deep" or (page.kind != SOURCE and (depth == "query" or "generated" not in page.props))


def _has_type(types: list[str] | None, page: Page) -> bool:
    return not types or page.props["type"] in map(str.lower, types)


def _results(ctx: Context, found: list[tuple[Page, Match]], snippet_chars: int | None) -> Results:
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
