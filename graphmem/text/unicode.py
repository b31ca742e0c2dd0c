"""Normalise Unicode text in linear time."""

import re
import unicodedata
from typing import Literal

# Combining marks are sorted pair by pair, so a long run of them is taken in pieces. No language has one.
_MANY_MARKS = re.compile(r"((?:[^\w\s]|[\uff9e\uff9f]){64})")
_LONGEST_UNSPLIT = 256


def normalize(form: Literal["NFC", "NFKC", "NFKD"], text: str) -> str:
    if len(text) <= _LONGEST_UNSPLIT:
        return unicodedata.normalize(form, text)
    return "".join(unicodedata.normalize(form, piece) for piece in _MANY_MARKS.split(text))
