"""Finds the nodes that a search starts from.

Their evidence is on absolute scales, so that a search can also find nothing.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, overload

from graphmem.model.nodes import Kind, Node, Props, Status
from graphmem.search.bm25 import Bm25, idf, informativeness, terms_at_ends
from graphmem.search.embedding import Embedder
from graphmem.search.index import Index
from graphmem.search.topics import topic_of
from graphmem.store.port import Found, Search, Store
from graphmem.text.words import query_terms, with_identifiers_apart

_WEIGHT_OF_WORDS = 0.4
_WEIGHT_OF_MEANING = 0.6
_BM25 = Bm25(k1=1.2, b=0.75)  # the usual constants
# A word that nothing holds is often no word at all: a typo, or a Chinese pair across two words.
_WEIGHT_OF_ABSENT_TERM = 0.5
_MIN_MEANING_SHOWN = 0.2
_MAX_TERMS_SHOWN = 6
_FIRST_CANDIDATES = 30
_ENOUGH_CANDIDATES = 3200


@dataclass(frozen=True, slots=True)
class Seed(Generic[Props]):
    """Holds a node that a search found, and the evidence for it.

    `words` is BM25 as a share of what the query asks for. `meaning` is 0 if unrelated and 1 for a paraphrase. `shares`
    has each matched term's part of `words`, the weightiest term first. `foreign` is the share of the query that is in
    another script than the node, so that its words could hardly have matched. `translated` is like `words`, but
    through a dictionary, and `translations` are the node's words that it matched. See `across_languages.py`.
    """

    node: Node[Props]
    words: float
    meaning: float | None
    shares: Mapping[str, float]
    cosine: float | None = None
    foreign: float = 0
    indexed: str = ""  # the node's terms, parted by spaces
    translated: float | None = None
    translations: tuple[str, ...] = ()

    @property
    def terms(self) -> list[str]:
        return self.indexed.split()

    @property
    def matched(self) -> tuple[str, ...]:
        """List the node's terms that the query matched, as they are or in translation."""
        return tuple(dict.fromkeys([*self.shares, *self.translations]))

    @property
    def evidence(self) -> float:
        """Combine words and meaning into one score. A stray word in common counts for less than its share."""
        if self.meaning is None:
            return self.words
        return _WEIGHT_OF_WORDS * self.words * min(0.5 + self.words, 1) + _WEIGHT_OF_MEANING * max(self.meaning, 0)

    @property
    def why(self) -> list[str]:
        """Say in a few words what matched."""
        by_words = [f"words: {', '.join(self.matched[:_MAX_TERMS_SHOWN])}"] if self.matched else []
        return by_words + (
            [f"meaning: {self.meaning:.2f}"] if self.meaning and self.meaning > _MIN_MEANING_SHOWN else []
        )


class Seeds(dict[str, list[Seed]]):
    """Holds the seeds that a search found, by kind. Indexing by a `Kind` tells mypy the nodes' props."""

    @overload
    def __getitem__(self, kind: Kind[Props]) -> list[Seed[Props]]: ...
    @overload
    def __getitem__(self, kind: str) -> list[Seed]: ...
    def __getitem__(self, kind: str) -> list[Seed[Any]]:
        return super().__getitem__(kind)


def find_seeds(
    index: Index,
    text: str,
    kinds: Sequence[str],
    scopes: Sequence[str],
    *,
    limit: int | Mapping[str, int],
    statuses: Sequence[str] = (Status.ACTIVE,),
    meaning: bool = True,
    parts: Sequence[str] = (),
    by_topic: bool = False,
    store: Store | None = None,
) -> Seeds:
    """Search for a text among these kinds and scopes, and score what is found.

    The stores only supply candidates. Scoring is here, so that they agree and no scope shifts the scores of another.
    Given `parts` of the text, its meaning is theirs together. `store` is a call's own view of the index's store.
    `by_topic` looks for statements on the same matter, rather than for the same meaning.
    """
    embedder = index.embedder if meaning else None
    vector = embedder.mean(parts or [text]) if embedder else None
    search = Search(
        kinds=kinds,
        scopes=scopes,
        statuses=statuses,
        terms=terms_at_ends(query_terms(with_identifiers_apart(text))),
        vector=topic_of(embedder, vector) if embedder and vector is not None and by_topic else vector,
        model=embedder.id if embedder else "",
        limit=limit,
    )
    return Seeds({kind: _score(found, embedder) for kind, found in (store or index.store).search(search).items()})


def widening(wanted: int) -> Iterator[int]:
    """Yield how many candidates to ask for, try after try, while a filter leaves too few."""
    candidates = max(_FIRST_CANDIDATES, 2 * wanted)
    while candidates < _ENOUGH_CANDIDATES:
        yield candidates
        candidates *= 4
    yield candidates


def _score(found: Found, embedder: Embedder | None) -> list[Seed]:
    if not found.hits:
        return []
    weights = {term: _weight(term, count, found.population) for term, count in found.frequencies.items()}
    asked = sum(weights.values()) or 1
    lengths = [hit.terms.count(" ") + 1 for hit in found.hits]
    usual_length = sum(lengths) / len(lengths)
    heaviest_first = [(term, f" {term} ") for term in sorted(weights, key=lambda term: (-weights[term], term))]
    in_latin = sum(weight for term, weight in weights.items() if term.isascii()) / asked
    seeds = []
    for hit, length in zip(found.hits, lengths, strict=True):
        held = f" {hit.terms.replace(' ', '  ')} "  # each with its own spaces, or a doubled term would count once
        shares = {
            term: _BM25.term_score(count, length, usual_length, weights[term]) / asked
            for term, spaced in heaviest_first
            if (count := held.count(spaced))
        }
        meaning = embedder.closeness(hit.cosine) if embedder and hit.cosine is not None else None
        foreign = 1 - in_latin if hit.terms.isascii() or is_latin(hit.terms.split()) else in_latin
        seeds.append(Seed(hit.node, sum(shares.values()), meaning, shares, hit.cosine, foreign, hit.terms))
    return seeds


def is_latin(terms: Sequence[str]) -> bool:
    """Say whether most of a text's terms are in the Latin script."""
    sample = terms[:: len(terms) // 16 + 1]
    return 2 * sum(map(str.isascii, sample)) >= len(sample)


def _weight(term: str, holders: int, population: int) -> float:
    """Weigh a term by how rare it is, both here and in the language at large.

    A small brain cannot tell by itself that `today` says little.
    """
    return idf(holders, population) * informativeness(term) * (1 if holders else _WEIGHT_OF_ABSENT_TERM)
