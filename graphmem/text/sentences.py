"""Split English and Chinese text into sentences."""

import re
from itertools import pairwise

from graphmem.text.markdown.outline import hide_code

_NO_TITLE = "".join(rf"(?<!\b{title}\.)" for title in ("Dr", "Mr", "Mrs", "Ms", "Prof", "dr", r"e\.g", r"i\.e", "vs"))
_END = re.compile(rf"(?<=[.!?]){_NO_TITLE}\s+|(?<=[。！？])|\n")
_SENTENCE_END = re.compile(
    r"""(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\betc)(?<!\b\d)[.!?][*_"”')]*+\s++(?![a-z—–-])|[。！？][*”」）]*+\s*+"""
)
_ASIDE = re.compile(r'"[^"]{0,200}+"|“[^”]{0,200}+”|\([^()]{0,200}+\)|（[^（）]{0,200}+）')


def split_sentences(text: str) -> list[str]:
    """Split a text at each sentence's end and line break.

    Bullets and quotation marks at the start of a line are left off.
    """
    return list(filter(None, (each.strip().lstrip("-*> ") for each in _END.split(text))))


def whole_sentences(line: str) -> list[str]:
    """Split a line into sentences, but never inside code, quotation marks or brackets, or at an abbreviation."""
    visible = _ASIDE.sub(lambda found: re.sub("[.!?。！？]", "_", found[0]), hide_code(line))
    cuts = [0, *(end.end() for end in _SENTENCE_END.finditer(visible)), len(line)]
    return [line[a:b].strip() for a, b in pairwise(cuts) if a < b]
