"""Turn text into search terms: English stems, Chinese characters and pairs, and identifiers (`C++`, `ERR_42`)."""

import gzip
import math
import re
import threading
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

import Stemmer

from graphmem.text.unicode import normalize

CJK = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\U00020000-\U0002ffff"
_LETTERS = rf"[^\W_{CJK}]+"
_WORD = rf"{_LETTERS}(?:[_.]{_LETTERS})*(?:(?:\+\+|#)(?![a-zA-Z]))?"
_RUN = re.compile(rf"([{CJK}]+)|({_WORD})")
UNIT = re.compile(rf"[{CJK}]|{_WORD}")
"""The smallest piece that a name or a phrase can begin or end with: a word, or one Chinese character."""

_ACCENT = re.compile("[\u0300-\u036f]")
_THOUSANDS = re.compile(r",(?<=\d,)(?=\d{3}(?!\d))")  # the comma comes first, so that the search can skip to it
# `maxRetries` or `FreeDiskSpace`. `JavaScript` and `iPhone` are names, and are not about Java or phones.
_CAMEL_CASE = re.compile(r"(?<![A-Za-z])(?:[a-z]{2,}|[A-Z][a-z]+[A-Z][a-z]+)[A-Z][a-z][A-Za-z]*")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_LONGEST_TERM = 64
_UNLISTED_COMMONNESS = 2.5  # on the Zipf scale

STOP_WORDS = frozenset(
    """a about am an and any are as at be been being but by can could d did do does for from had has have he her him his
    how i if in into is it its ll m me my of on or our re s she should so some t than that the their them then there
    these they this those to us ve was we were what when where which who whom whose why will with would you your
    """.split()  # noqa: SIM905
)

_stemmer = Stemmer.Stemmer("english", 0)
_stemmer_lock = threading.Lock()


def fold(text: str) -> str:
    """Remove the differences that people do not mean: case, accents and full-width forms."""
    if text.isascii():
        return text.lower()
    return normalize("NFC", _ACCENT.sub("", normalize("NFKD", text))).casefold()


def simplified(text: str) -> str:
    """Replace each traditional Chinese character by its simplified form."""
    return text if text.isascii() else text.translate(_simplified_forms())


def humps(name: str) -> str:
    """Put spaces between the words of a name such as `FreeDiskSpace`."""
    return _HUMP.sub(" ", name)


def with_identifiers_apart(text: str) -> str:
    """Add to a text the words inside its camel-case identifiers, so that a search meets them however they are spelt."""
    return " ".join([text, *map(humps, _CAMEL_CASE.findall(text))])


@lru_cache(maxsize=100_000)
def stem(word: str) -> str:
    with _stemmer_lock:
        return str(_stemmer.stemWord(word))


def terms(text: str) -> list[str]:
    """Return the terms by which a text is indexed, in order and with repeats."""
    return list(_terms(text, characters=True))


def query_terms(text: str) -> list[str]:
    """Return the terms that a query searches for, each once.

    A Chinese character counts alone only where it stands alone.
    """
    return list(dict.fromkeys(_terms(text, characters=False)))


def stop_words(text: str) -> list[str]:
    """Return the words that `terms` leaves out, in order and with repeats."""
    return [word for word in UNIT.findall(fold(text)) if word in STOP_WORDS]


def _terms(text: str, *, characters: bool) -> Iterator[str]:
    for run, word in _RUN.findall(_THOUSANDS.sub("_", fold(text))):
        if run:
            run = simplified(run)
            if characters or len(run) == 1:
                yield from run
            yield from (run[i : i + 2] for i in range(len(run) - 1))
        elif word.isalnum():  # most are, and need no splitting
            if word not in STOP_WORDS:
                yield stem(word[:_LONGEST_TERM])
        else:
            parts = re.split(r"[_.]", word)
            if len(parts) > 1:
                # Without its underscores, `max_retries` is `maxRetries`, and `1,250,000` is `1250000`.
                whole = word.replace("_", "")[:_LONGEST_TERM]
                yield stem(whole) if whole.isalnum() else whole
            yield from (stem(part[:_LONGEST_TERM]) for part in parts if part not in STOP_WORDS)


def jaccard(one: set[str], other: set[str]) -> float:
    """Return the share of all the members of two sets that is in both."""
    return len(one & other) / (len(one | other) or 1)


def commonness(word: str) -> float:
    """Return how usual a folded word is in English or Chinese at large.

    On this Zipf scale, 7 is "the", and 3 or less is rare.
    """
    return _zipf_scale().get(word, _UNLISTED_COMMONNESS)


def term_commonness(term: str) -> float:
    """Return the commonness of the most usual word with this stem.

    That is `remind` for "reminder", but `definit` is no word.
    """
    return _zipf_of_stems().get(term, _UNLISTED_COMMONNESS)


@cache
def _simplified_forms() -> dict[int, str]:
    return dict(_wordfreq_table("_chinese_mapping"))


@cache
def _zipf_of_stems() -> dict[str, float]:
    scale = _zipf_scale()
    rarest_first = sorted(scale, key=scale.__getitem__)
    with _stemmer_lock:
        pairs = zip(rarest_first, map(_stemmer.stemWord, rarest_first), strict=True)
        return {word if word == root else root: scale[word] for word, root in pairs}  # most need no second string


@cache
def _zipf_scale() -> dict[str, float]:
    scale: dict[str, float] = {}
    for language in ("zh", "en"):
        _, *bins = _wordfreq_table(f"small_{language}")  # a header, and then the words, each bin a centibel rarer
        for centibels, words in enumerate(bins):
            scale.update(dict.fromkeys(words, math.log10(10 ** (-centibels / 100)) + 9))
    return scale


def _wordfreq_table(name: str) -> Any:
    """Read one of wordfreq's files. Importing the package would take longer than that, and keep 10 MB."""
    from importlib.metadata import distribution

    import msgpack

    with gzip.open(str(distribution("wordfreq").locate_file(f"wordfreq/data/{name}.msgpack.gz"))) as packed:
        return msgpack.load(packed, strict_map_key=False)
