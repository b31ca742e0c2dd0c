"""Translations of the words in which an English and a Chinese claim differ, found by vectors.

Vectors never decide a relation. A sentence's barely moves when "not" is added, and within one language "install" is
nearer to "uninstall" than "buy" is to "purchase". Across languages a word is nearest to its translation.
"""

from typing import TYPE_CHECKING, NamedTuple

from graphmem.gate.comparison.claims import Claim
from graphmem.gate.comparison.tokens import Token

if TYPE_CHECKING:
    from graphmem.search.embedding import Embedder

_MOST_WORDS = 5
# On the embedder's scale of closeness. Between the two lie both true translations and pairs such as "dog" and "猫".
_LIKELY, _CERTAIN = 0.65, 0.95


class Translation(NamedTuple):
    claim: Claim
    certain: bool


def translate(new: Claim, known: Claim, embedder: "Embedder") -> Translation | None:
    """`new` in the words of `known`, if all that they say differently pairs off."""
    if new.chinese == known.chinese:
        return None
    ours, theirs = _foreign_words(new, known), _foreign_words(known, new)
    if not 0 < len(ours) == len(theirs) <= _MOST_WORDS:
        return None
    vectors = embedder.embed([word.written.lower() for word in ours + theirs])
    cosines = vectors[: len(ours)] @ vectors[len(ours) :].T
    partners = cosines.argmax(axis=1)
    weakest = embedder.closeness(float(cosines.max(axis=1).min()))
    if len(set(partners)) < len(ours) or weakest < _LIKELY:
        return None
    words = {word.key: theirs[partner].key for word, partner in zip(ours, partners, strict=True)}
    return Translation(new.reworded(words), certain=weakest >= _CERTAIN)


def _foreign_words(claim: Claim, other: Claim) -> list[Token]:
    """A Latin word in a Chinese sentence is a name, and is not translated."""
    return [word for word in claim.beyond(other) if not word.family and word.written.isascii() != claim.chinese]
