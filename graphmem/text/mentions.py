"""Find names and phrases as they turn up in running text."""

import html
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

from anyascii import anyascii

from graphmem.text.words import CJK, STOP_WORDS, UNIT, commonness, fold, stem

_BREAK = re.compile(r"[\n。]")
_WORD_OR_RUN = re.compile(rf"[{CJK}]+|{UNIT.pattern}")
_IS_CJK = re.compile(f"[{CJK}]")
_QUALIFIER = re.compile(r"[(（][^()（）]*[)）]$|, [A-Z].*")  # as in "Mercury (planet)" or "Haleiwa, Hawaii"
_CHINESE_NAME = re.compile("[\u4e00-\u9fff]{2,4}")
_LONGEST_NAME = 24  # units
_MOST_NAMESAKES = 3
_LEAST_PROPER = 0.2  # the weight of a proper name that is also a common word
_CAPITAL = 2  # on the Zipf scale: about one word in a hundred has a capital that it does not need


@dataclass(frozen=True, slots=True, order=True)
class Phrase:
    """Holds a name that others may mention.

    It is `shortened` if it leaves out a title's qualifier, or its characters.
    """

    written: tuple[str, ...]
    units: tuple[str, ...]
    rarity: float
    everyday: bool
    shortened: bool

    def is_meant_by(self, written: list[str]) -> bool:
        """Say whether these words, as written, mean this name.

        A name made of everyday words is meant only where it keeps its capitals: `Billing`, and not `billing`.
        """
        pairs = zip(self.written, written, strict=True)
        return not self.everyday or all(theirs[0].isupper() for ours, theirs in pairs if ours[0].isupper())


def phrases(title: str, aliases: Iterable[str], *, proper: bool = False) -> frozenset[Phrase]:
    """Return the names by which a document may be mentioned. A `proper` name counts even if it is a common word."""
    title = html.unescape(title)  # front matter that was clipped from a web page may hold `&amp;`
    short = _QUALIFIER.sub("", title)
    found = [phrase(name, proper=proper) for name in (title, *aliases)]
    found += [phrase(short, shortened=True)] if short != title else []
    found += [phrase(spelling, shortened=True) for spelling in _in_pinyin(short.strip())]
    return frozenset(filter(None, found))


def _in_pinyin(name: str) -> set[str]:
    """Return the ways in which English spells a Chinese name: `Feishu`, `Wu Zetian`, `Sima Yan`."""
    if not _CHINESE_NAME.fullmatch(name) or not rarity(name):
        return set()
    syllables = list(map(anyascii, name))
    spellings = {f"{''.join(syllables[:cut])} {''.join(syllables[cut:])}".title().strip() for cut in range(3)}
    return set(filter(rarity, spellings))  # 嫦娥 is not meant by every "Change"


def phrase(name: str, *, shortened: bool = False, proper: bool = False) -> Phrase | None:
    """Build the phrase for a name, or None if it is so common, such as `On` or `方法`, that meeting it says nothing.

    Capitals that no sentence would start with make it rarer: `The Wire` is a name, though its words are common.
    """
    written = tuple(UNIT.findall(name))
    if len(written) > _LONGEST_NAME or not any(map(str.isalpha, name)):
        return None
    surprise = _surprise(name)
    weight = _scaled(surprise + _CAPITAL * sum(unit[0].isupper() for unit in written[1:]))
    if proper and len(name) > 1 and fold(name) not in STOP_WORDS:
        weight = max(weight, _LEAST_PROPER)
    return Phrase(written, tuple(map(fold, written)), weight, _scaled(surprise) < 1, shortened) if weight else None


def share_out(meant: Collection[tuple[str, Phrase]]) -> dict[str, float]:
    """Divide a mention's weight among the pages that have the name.

    Those that have it in full do not share with those that have it only shortened.
    """
    bearers, in_full = {who for who, _ in meant}, {who for who, name in meant if not name.shortened}
    rivals = ((who, name, len(in_full if who in in_full else bearers)) for who, name in meant)
    return dict(sorted((who, name.rarity / count) for who, name, count in rivals if count <= _MOST_NAMESAKES))


def rarity(text: str) -> float:
    """Score a text from 0 for everyday words to 1 for words that would hardly meet by chance."""
    return _scaled(_surprise(text))


def _surprise(text: str) -> float:
    return sum(max(7.5 - _commonness(word), 0) for word in _WORD_OR_RUN.findall(fold(text)))


def _scaled(surprise: float) -> float:
    return round(min(max((surprise - 2.7) / 2.3, 0), 1), 2)


def _commonness(word: str) -> float:
    listed = commonness(word)
    if len(word) == 1:
        return max(listed, 5)
    if len(word) == 2 and _IS_CJK.match(word) and listed < 3:  # no word, so it turns up as often as its parts meet
        return max(sum(map(commonness, word)) - 7.5, 4)
    return listed


def sentences(text: str) -> Iterator[list[str]]:
    """Yield the words and characters of each stretch of text that a name cannot run across."""
    return (UNIT.findall(stretch) for stretch in _BREAK.split(text))


def spoken(text: str) -> str:
    """Return a form in which `spoken(phrase) in spoken(text)` finds whole words, whatever their endings."""
    return f" {' '.join(map(stem, UNIT.findall(fold(text))))} "
