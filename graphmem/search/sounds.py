"""Compares names by sound, since Chinese spells a foreign name with characters that sound like it: 尼克松 for Nixon."""

import re
from functools import lru_cache

from anyascii import anyascii
from rapidfuzz import fuzz

_LEAST_RATIO = 80  # of 100
_SHORTEST_NAME = 4  # letters
_SHORTEST_PART = 5
# Chinese has no bare consonants, so it adds a vowel to each. 尔 stands for an "r" or "l" that is hardly heard.
_IN_PINYIN = {"^er$": "", "^(x|q|ch?)": "s", "(?<=^[sz])i$|(?<=^[sz]h)i$|(?<=^[dtgk])e$|(?<=^[fbpm])u$|(?<=n)g$": ""}
_ALIKE = {
    "ph|[vw]": "f",
    r"ng\b": "n",
    "c(?=[eiy])|[cszt]h|[zj]": "s",
    "x": "ks",
    "[cgq]": "k",
    "b": "p",
    "d": "t",
    "(?<=[aeiouy])r(?![aeiouyr])": "",
    "r": "l",
    "[ey]": "i",
    "u": "o",
    r"(.)\1+": r"\1",
}


def sound_alike(english: str, chinese: str) -> bool:
    """Say whether an English name sounds like a run of characters, which may take in a few around the name."""
    name, run = _sound(english), _sound(chinese)
    compare = fuzz.partial_ratio if _SHORTEST_PART <= len(name) < len(run) else fuzz.ratio
    return len(name) >= _SHORTEST_NAME and compare(name, run) >= _LEAST_RATIO


@lru_cache(maxsize=5000)
def _sound(name: str) -> str:
    """Spell a name with one letter for all the sounds that the two languages confuse."""
    spelt = name.lower() if name.isascii() else "".join(_respelt(anyascii(each).lower(), _IN_PINYIN) for each in name)
    return _respelt(spelt, _ALIKE)


def _respelt(word: str, rules: dict[str, str]) -> str:
    for old, new in rules.items():
        word = re.sub(old, new, word)
    return word
