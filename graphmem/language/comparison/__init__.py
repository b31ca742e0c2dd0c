"""Decide whether a new statement repeats a known one, contradicts it, or stands beside it, with no language model.

Vectors never decide a relation. A sentence's barely moves when "not" is added, and within one language "install" is
nearer to "uninstall" than "buy" is to "purchase". Across languages a word is nearest to its translation.

A repeat is dropped and a contradiction supersedes, so both need positive evidence. Another value alone is none: "closed
on 25 December" and "closed on 1 January" are both true.
"""

from typing import TYPE_CHECKING, NamedTuple

from graphmem.language.comparison.claims import Claim, claims
from graphmem.language.comparison.rules import of_two_things, relate
from graphmem.language.comparison.tokens import Token
from graphmem.model.relations import Relation

if TYPE_CHECKING:
    from graphmem.search.embedding import Embedder

_MOST_WORDS = 5
# On the embedder's scale of closeness. Between the two lie both true translations and pairs such as "dog" and "猫".
_LIKELY, _CERTAIN = 0.65, 0.95


class Translation(NamedTuple):
    claim: Claim
    certain: bool


def translate(new: Claim, known: Claim, embedder: "Embedder") -> Translation | None:
    """Return `new` in the words of `known`, if all the words in which they differ are translations of each other."""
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
    """Return the words of a claim to translate. A Latin word in a Chinese sentence is a name, and is left out."""
    return [word for word in claim.beyond(other) if not word.family and word.written.isascii() != claim.chinese]


__all__ = ["Relation", "compare", "is_about_another"]

# Past these a text is a document and not a statement, and only a copy of it is a repeat.
_LONGEST_TEXT = 4_000
_MOST_CLAIMS = 40
_IN_DOUBT = {Relation.REPEAT: Relation.DISTINCT, Relation.CONTRADICTION: Relation.UNSURE}


def compare(new: str, known: str, embedder: "Embedder | None") -> Relation:
    """Decide how `new` relates to `known`. Without an embedder, few translations are recognised."""
    if new.split() == known.split():
        return Relation.REPEAT
    if max(len(new), len(known)) > _LONGEST_TEXT:
        return Relation.DISTINCT
    ours, theirs = claims(new), claims(known)
    if not ours or not theirs or max(len(ours), len(theirs)) > _MOST_CLAIMS:
        return Relation.DISTINCT
    if embedder and len(ours) == len(theirs) == 1 and (translation := translate(ours[0], theirs[0], embedder)):
        relation = relate(translation.claim, theirs[0])
        return relation if translation.certain else _IN_DOUBT.get(relation, relation)
    return _overall(ours, theirs)


def is_about_another(new: str, known: str) -> bool:
    """Say whether two statements, however near, are plainly about different things."""
    ours, theirs = claims(new), claims(known)
    return len(ours) == len(theirs) == 1 and of_two_things(ours[0], theirs[0])


def _overall(ours: tuple[Claim, ...], theirs: tuple[Claim, ...]) -> Relation:
    table = [[relate(new, known) for known in theirs] for new in ours]
    if len(ours) > 1 and set(table[0]) == {Relation.DISTINCT} and len(theirs) > 1:
        return Relation.DISTINCT  # they open on different things, so "the port" of one is not the other's
    repeated = [row.index(Relation.REPEAT) for row in table if Relation.REPEAT in row]
    if len(repeated) == len(ours):
        # In another order, the same sentences may stand under other headings.
        return Relation.REPEAT if repeated == sorted(repeated) else Relation.DISTINCT
    news = [row for row in table if Relation.REPEAT not in row]
    open_columns = [column for index, column in enumerate(zip(*news, strict=True)) if index not in repeated]
    # Superseding retires the whole of the known text, so every part of it must be restated or overturned.
    if open_columns and all(Relation.CONTRADICTION in column for column in open_columns):
        return Relation.CONTRADICTION
    clash = any(relation is not Relation.DISTINCT for column in open_columns for relation in column)
    return Relation.UNSURE if clash else Relation.DISTINCT
