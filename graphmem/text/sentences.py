"""Sentences, in English and Chinese."""

import re

_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n")


def split_sentences(text: str) -> list[str]:
    """A line break ends one too. Bullets and quotation marks at the start of a line are left off."""
    return list(filter(None, (each.strip().lstrip("-*> ") for each in _END.split(text))))
