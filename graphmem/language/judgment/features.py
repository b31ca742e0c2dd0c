"""A statement's form, as the classifier sees it: its wording, and cues that English and Chinese share."""

import math
import re
import tomllib
from importlib.resources import files
from itertools import pairwise

from graphmem.text.words import CJK, fold, stem

# A commit hash or a UUID counts as one number: in pieces, it would look like a line of a log.
_HASH = re.compile(r"\b[0-9a-f]{7,}(?:-[0-9a-f]{4,})*\b", re.ASCII)
_TOKEN = re.compile(rf"[{CJK}]|[^\W\d_{CJK}]+|\d+|\n|\S")
_CUES = {
    name: re.compile(rf"\b(?:{cue['words']})\b|{cue['patterns']}" if "words" in cue else cue["patterns"], re.ASCII)
    for name, cue in tomllib.loads((files(__package__) / "cues.toml").read_text(encoding="utf-8")).items()
}
_CUE_WEIGHT = 0.2
_MOST_REPEATS = 4


def features(text: str) -> dict[str, float]:
    """Named features and their values. However long the text, its phrases together have unit length."""
    folded = _HASH.sub("0", fold(text).replace("’", "'"))
    tokens = ["0" if token.isdigit() else token for token in _TOKEN.findall(folded)]
    phrases = _phrases(tokens)
    return dict.fromkeys(phrases, 1 / math.sqrt(len(phrases))) | dict.fromkeys(_cues(text, folded, tokens), _CUE_WEIGHT)


def _phrases(tokens: list[str]) -> list[str]:
    pairs = [f"{first} {second}" for first, second in pairwise(["<start>", *tokens, "<end>"])]
    words = [token for token in tokens if len(token) > 3]
    return sorted({*tokens, *pairs, *(f"{stem(word)}-" for word in words), *(f"-{word[-2:]}" for word in words)})


def _cues(text: str, folded: str, tokens: list[str]) -> list[str]:
    cues = [f"<longer than {size}>" for size in (3, 5, 8, 12, 17, 24, 34, 48) if len(tokens) > size]
    for name, pattern in _CUES.items():
        if found := pattern.findall(folded):
            cues += (f"<{name} {count}>" for count in range(min(len(found), _MOST_REPEATS)))
            if pattern.match(folded):
                cues.append(f"<opens with {name}>")
    if text[:1].islower():
        cues.append("<lower case>")
    if re.search(r"[a-z] [A-Z]", text):
        cues.append("<proper name>")
    return cues
