"""Weighs terms as BM25 does. Search and routing both score words with these formulas, each with its own constants."""

import math
from collections.abc import Callable, Sequence, Sized
from dataclasses import dataclass

from graphmem.text.words import commonness

_TERMS_AT_EACH_END = 64


@dataclass(frozen=True)
class Bm25:
    """Holds BM25's constants: `k1` says how much a repeated term adds, and `b` how much a long text loses."""

    k1: float
    b: float

    def term_score(self, count: float, length: int, mean_length: float, weight: float = 1) -> float:
        """Score a term of this weight that occurs `count` times in a text of `length` terms."""
        damping = self.k1 * (1 - self.b + self.b * length / mean_length)
        return weight * count * (self.k1 + 1) / (count + damping)


def mean_length(texts: Sequence[Sized]) -> float:
    """Return the mean number of terms in these texts, or 1 if they have none."""
    return sum(map(len, texts)) / max(len(texts), 1) or 1


def idf(holders: int, population: int) -> float:
    """Return the inverse document frequency of a term that `holders` out of `population` texts contain."""
    return math.log(1 + (max(population - holders, 0) + 0.5) / (max(holders, 1) + 0.5))


def informativeness(term: str, commonness_of: Callable[[str], float] = commonness) -> float:
    """Say how much a word tells in the language at large, from 0.3 for an everyday word to 1 for a rare one."""
    return min(max((7.5 - commonness_of(term)) / 3.5, 0.3), 1)


def terms_at_ends(terms: list[str]) -> list[str]:
    """Drop the middle of a long message's terms, since it says what it wants at its start or its end."""
    return terms if len(terms) <= 2 * _TERMS_AT_EACH_END else terms[:_TERMS_AT_EACH_END] + terms[-_TERMS_AT_EACH_END:]
