"""Names and phrases as they turn up in running text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from graphmem.text.words import CJK, UNIT, commonness, fold, stem

_BREAK = re.compile(r"[\n。]")
_WORD_OR_RUN = re.compile(rf"[{CJK}]+|{UNIT.pattern}")
_IS_CJK = re.compile(f"[{CJK}]")
_LONGEST_NAME = 24  # units


@dataclass(frozen=True)
class Phrase:
    """A name that others may mention."""

    written: tuple[str, ...]
    units: tuple[str, ...]
    rarity: float

    def is_meant_by(self, written: list[str]) -> bool:
        """A name made of everyday words is meant only where it keeps its capitals: `Billing`, and not `billing`."""
        pairs = zip(self.written, written, strict=True)
        return self.rarity == 1 or all(theirs[0].isupper() for ours, theirs in pairs if ours[0].isupper())


def phrase(name: str) -> Phrase | None:
    """None for a name so common, such as `On` or `方法`, that meeting it says nothing."""
    written = tuple(UNIT.findall(name))
    weight = rarity(name) if len(written) <= _LONGEST_NAME and any(map(str.isalpha, name)) else 0
    return Phrase(written, tuple(map(fold, written)), weight) if weight else None


def rarity(text: str) -> float:
    """From 0 for everyday words to 1 for words that would hardly meet by chance."""
    surprise = sum(max(7.5 - _commonness(word), 0) for word in _WORD_OR_RUN.findall(fold(text)))
    return round(min(max((surprise - 2.7) / 2.3, 0), 1), 2)


def _commonness(word: str) -> float:
    listed = commonness(word)
    if len(word) == 1:
        return max(listed, 5)
    if len(word) == 2 and _IS_CJK.match(word) and listed < 3:  # no word, so it turns up as often as its parts meet
        return max(sum(map(commonness, word)) - 7.5, 4)
    return listed


def sentences(text: str) -> Iterator[list[str]]:
    """The units of each stretch that a name cannot run across."""
    return (UNIT.findall(stretch) for stretch in _BREAK.split(text))


def spoken(text: str) -> str:
    """A form in which `spoken(phrase) in spoken(text)` finds whole words, whatever their endings."""
    return f" {' '.join(map(stem, UNIT.findall(fold(text))))} "
