"""Read a task into the words and the vector that routing compares."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from graphmem.search.embedding import Embedder
from graphmem.search.seeds import telling
from graphmem.store.port import Vector
from graphmem.text.mentions import spoken
from graphmem.text.words import query_terms

_AT_EACH_END = 64


@dataclass(frozen=True)
class Task:
    """Holds a task's text and vector. If the task is a tuning case, `key` is the key of that case."""

    text: str
    vector: Vector | None
    key: str = ""

    @classmethod
    def read(cls, text: str, embedder: Embedder | None, key: str = "") -> "Task":
        return cls(text, embedder.embed([text])[0] if embedder else None, key)

    @cached_property
    def terms(self) -> list[str]:
        return query_terms(self.text)

    @cached_property
    def asking(self) -> dict[str, float]:
        """Weigh the terms at the start and the end of the text, where a long message says what it wants."""
        return {term: telling(term) for term in (*self.terms[:_AT_EACH_END], *self.terms[-_AT_EACH_END:])}

    @cached_property
    def words(self) -> dict[str, float]:
        """Weigh the terms for comparing two tasks when there is no model."""
        return of_unit_length({term: weight**2 for term, weight in self.asking.items()})

    @cached_property
    def spoken(self) -> str:
        return spoken(self.text)

    @cached_property
    def script(self) -> float:
        return script_of(self.terms)


def script_of(terms: Sequence[str]) -> float:
    """Return the share of the terms that are not ASCII: 0 for English, 1 for Chinese."""
    return sum(not term.isascii() for term in terms) / max(len(terms), 1)


def of_unit_length(weights: Mapping[str, float]) -> dict[str, float]:
    length = math.hypot(*weights.values())
    return {term: weight / length for term, weight in weights.items()}
