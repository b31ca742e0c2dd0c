"""Splits English and Chinese text into the words that carry its content, names that no dictionary lists included."""

import re
from collections.abc import Iterator
from itertools import groupby

from graphmem.text.words import CJK, STOP_WORDS, commonness, fold

_RUN = re.compile(rf"([{CJK}]+)|([^\W_{CJK}]{{3,}})")
_LONGEST_WORD = 4  # Chinese characters
_LISTED = 3.0  # on the Zipf scale: the least that the dictionary lists
_FUNCTION_WORD = 5.9  # on the Zipf scale: 的, 是, 在 and 我们 are more common than this


def content_words(text: str) -> list[str]:
    """Return each content word once, folded. A run of Chinese characters that belong to no listed word is one word."""
    words = []
    for chinese, word in _RUN.findall(fold(text)):
        for is_loose, group in groupby(_segments(chinese), key=lambda each: len(each) == 1 and _has_content(each)):
            pieces = list(group)
            words += ["".join(pieces)] if is_loose else pieces
        words.append(word)
    return [word for word in dict.fromkeys(words) if len(word) > 1 and word not in STOP_WORDS and _has_content(word)]


def _segments(run: str) -> Iterator[str]:
    """Cut Chinese text into listed words and single characters, taking the longest word first."""
    while run:
        size = next((n for n in range(_LONGEST_WORD, 1, -1) if commonness(run[:n]) >= _LISTED), 1)
        yield run[:size]
        run = run[size:]


def _has_content(word: str) -> bool:
    return commonness(word) < _FUNCTION_WORD
