"""Recognises a private matter, such as an illness, a debt or a job search, even where it is told in passing.

The tagger often misses one that shares a sentence with the work. This classifier reads a text whole, and then each
clause by itself. It needs the default embedding model. `scripts/fit_sensitivity.py` fits its weights.
"""

import re
from functools import cache
from pathlib import Path

from graphmem.language.judgment import passages_of
from graphmem.language.judgment.classifier import Classifier
from graphmem.search.embedding import Embedder
from graphmem.text.words import CJK

WEIGHTS = Path(__file__).with_name("sensitivity.npz")

# Both are low: a private matter that is shared cannot be taken back, and a team's fact that is not can be shared later.
_LEAST_CHANCE, _LEAST_CHANCE_OF_A_CLAUSE = 0.15, 0.4
_CLAUSE_END = re.compile(rf"[,;:.!?]\s|[\n，；：。！？]|(?<=[{CJK}]) (?=[{CJK}])")
_SHORTEST_TEXT, _SHORTEST_CLAUSE = 25, 15  # bytes, of which a word has about five in either language
_MOST_CLAUSES = 6  # each costs an embedding


def is_sensitive(text: str, embedder: Embedder) -> bool:
    """Say whether a text reveals something of a person's that colleagues should not learn."""

    def chance(part: str) -> float:
        return float(_classifier().chances(part, embedder.embed([part])[0])[0])

    if len((text := text.strip()).encode(errors="replace")) < _SHORTEST_TEXT:
        return False  # so few words hold one matter only, which the tagger reads more surely
    passages = passages_of(text)
    parts = (part.strip() for passage in passages for part in _CLAUSE_END.split(passage))
    clauses = [each for each in parts if len(each.encode()) >= _SHORTEST_CLAUSE][:_MOST_CLAUSES]
    return any(chance(each) > _LEAST_CHANCE for each in passages) or any(
        chance(each) > _LEAST_CHANCE_OF_A_CLAUSE for each in clauses
    )


@cache
def _classifier() -> Classifier:
    return Classifier.read(WEIGHTS)
