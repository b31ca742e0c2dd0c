"""Reads a text as claims: what each sentence is about, whether it is denied, and whether it tells of a change."""

import re
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import pairwise

from graphmem.language.comparison import lexicon
from graphmem.language.comparison.tokens import Token, tokens
from graphmem.text.unicode import normalize
from graphmem.text.words import CJK

_BREAK = re.compile(
    r"(?<!\be\.g)(?<!\bi\.e)[.!](?:\s|$)|[。;\n]|, (?:and|but) |(?= because )|,(?=因为)|,(?:但是?|并且)"
)
_SHORTHAND = re.compile(r"[A-Z]{1,2}")
_CHINESE = re.compile(f"[{CJK}]")
IS = Token("is", "is")


@dataclass(frozen=True)
class Claim:
    words: tuple[Token, ...]
    """In order, with the ties between them ("on", "is") but no filler."""
    denials: tuple[str, ...]
    """The word that each negation stands before."""
    past: bool
    changed: bool
    adds: bool
    person: str
    chinese: bool

    @cached_property
    def content(self) -> list[Token]:
        return [word for word in self.words if word.key not in lexicon.TIES]

    @cached_property
    def keys(self) -> frozenset[str]:
        return frozenset(word.key for word in self.content)

    @property
    def denied(self) -> bool:
        return len(self.denials) % 2 == 1

    def beyond(self, other: "Claim") -> list[Token]:
        """Return the tokens that this claim has and the other lacks."""
        return [word for word in self.content if word.key not in other.keys and word.key not in lexicon.IMPLIED]

    def before(self, word: Token) -> list[str]:
        return [earlier.key for earlier in self.words[: self.words.index(word)]]

    def after(self, word: Token) -> list[str]:
        return [later.key for later in self.words[self.words.index(word) + 1 :]]

    def reworded(self, synonyms: dict[str, str]) -> "Claim":
        words = tuple(word._replace(key=synonyms.get(word.key, word.key)) for word in self.words)
        return replace(self, words=words, denials=tuple(synonyms.get(key, key) for key in self.denials))


@lru_cache(maxsize=32)  # a statement is compared with several, one after another
def claims(text: str) -> tuple[Claim, ...]:
    found: list[Claim] = []
    for sentence in _BREAK.split(normalize("NFKC", text)):
        claim = _claim(sentence.strip())
        if found and claim.content and claim.content[0].key in lexicon.PRONOUNS:
            # "It" is taken for whatever the sentence before began with.
            claim = replace(claim, words=(found[-1].content[0], *claim.words))
        if claim.content:
            found.append(claim)
    return tuple(found)


def _claim(sentence: str) -> Claim:
    written = tokens(sentence)
    pieces = [piece for piece, following in pairwise([*written, IS]) if not _reports_change(piece, following)]
    changed = len(pieces) < len(written)
    words: list[Token] = []
    denied_at = []
    for index, piece in enumerate(pieces):
        if piece.key in lexicon.NEGATIONS or piece.key in lexicon.NEGATED:
            denied_at.append(len(words))
            piece = piece._replace(key=lexicon.NEGATED.get(piece.key, "a"))
        if _is_letter_name(pieces, index):
            words.append(piece._replace(key=piece.written))
        elif piece.key in lexicon.COPULAS or piece.key in (":", "="):
            words.append(IS)
        elif piece.key not in lexicon.FILLER:
            words.append(piece)
    keys = {piece.key for piece in pieces}
    return Claim(
        words=tuple(words),
        denials=tuple(_next_content(words[at:]) for at in denied_at),
        past=not changed and (bool(keys & lexicon.PAST) or _has_past_verb(pieces)),
        changed=changed,
        adds=bool(keys & lexicon.ADDITIONS),
        person=" ".join(person for person, pronouns in lexicon.PERSONS.items() if keys & pronouns),
        chinese=bool(_CHINESE.search(sentence)),
    )


def _next_content(words: list[Token]) -> str:
    return next((word.key for word in words if word.key not in lexicon.TIES), "")


def _reports_change(piece: Token, following: Token) -> bool:
    return piece.key in lexicon.CHANGES or (piece.written.lower() in lexicon.MOVES and following.key in ("to", "from"))


def _is_letter_name(pieces: list[Token], index: int) -> bool:
    """Say whether a word is a name, as in "team A", "A calls B" and "US region", and not the article."""
    written = pieces[index].written
    if not _SHORTHAND.fullmatch(written) or written in ("I", "NO", "DO") or pieces[index].key != written.lower():
        return False
    following = pieces[index + 1].written if index + 1 < len(pieces) else "s"
    return written != "A" or index > 0 or following.endswith("s") or not following.isascii()


def _has_past_verb(pieces: list[Token]) -> bool:
    """Say whether a verb in -ed has no "is" before it: "the deploy failed", but not "logs are rotated"."""
    for index, piece in enumerate(pieces):
        if piece.key in lexicon.COPULAS or piece.key in ("be", "get"):
            break
        if index and re.fullmatch(r"[a-z]{2,}[^e]ed", piece.written):
            return True
    return False
