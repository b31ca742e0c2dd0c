"""Synonyms and translations that the lexicon lacks, found by vectors.

A sentence's vector barely moves when "8443" becomes "9443" or "not" is added, so vectors never decide a relation.
They only pair off the words in which two claims differ, and the rules decide as before.
"""

from typing import TYPE_CHECKING

from graphmem.gate.comparison.claims import Claim
from graphmem.gate.comparison.tokens import Token

if TYPE_CHECKING:
    from graphmem.search.embedding import Embedder

_MOST_WORDS = 5
_SAME_WORD = 0.8


def synonyms(new: Claim, known: Claim, embedder: "Embedder") -> dict[str, str]:
    """For each word of `new` that `known` says differently, the known word. Empty unless all of them pair off."""
    ours, theirs = _open_words(new, known), _open_words(known, new)
    if not 0 < len(ours) == len(theirs) <= _MOST_WORDS:
        return {}
    vectors = embedder.embed([word.written.lower() for word in ours + theirs])
    cosines = vectors[: len(ours)] @ vectors[len(ours) :].T
    partners = cosines.argmax(axis=1)
    weakest = embedder.closeness(float(cosines.max(axis=1).min()))
    if len(set(partners)) < len(ours) or weakest < _SAME_WORD:
        return {}
    return {word.key: theirs[partner].key for word, partner in zip(ours, partners, strict=True)}


def _open_words(claim: Claim, other: Claim) -> list[Token]:
    return [word for word in claim.beyond(other) if not word.family and word.written.isalpha()]
