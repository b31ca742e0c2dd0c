"""Describe each cue in a text, such as "not", "only" or "保密", by the words around it and by their classes."""

import re
import tomllib
from collections.abc import Iterator
from importlib.resources import files
from itertools import combinations, takewhile

from graphmem.text.words import CJK

_WORDS = tomllib.loads((files(__package__) / "words.toml").read_text("utf-8"))
_MARKS = {
    ".": ".!?;。！？；\n",
    ",": ",，、 ",
    ":": ":：",
    "-": "-—–",
    "(": "(（[【〔<《",
    ")": ")）]】〕>》",
    "|": "|",
}
_SPELLINGS = {mark: name for name, marks in _MARKS.items() for mark in marks} | dict.fromkeys("“”「」'", '"')
_CLASSES = dict.fromkeys([*_MARKS, "^", "$"], "stop") | {'"': "quote", "`": "quote"}
_CLASSES |= {word: name for table in _WORDS.values() for name, words in table.items() for word in words.split()}
_LONGEST_FIRST = sorted(_CLASSES, key=len, reverse=True)
_PHRASES = "|".join(word.replace("-", "[ -]") for word in _LONGEST_FIRST if "-" in word.strip("-"))
_CHINESE = "|".join(word for word in _LONGEST_FIRST if not word.isascii())
_TOKEN = re.compile(
    rf"(?:{_PHRASES})(?![a-z])|[a-z0-9_]++(?:\.[a-z0-9_]++)*+|(?=[{CJK}])(?:{_CHINESE}|.)|(?<=[{CJK}]) (?=[{CJK}])"
    r"|(?<= )--[a-z]++"  # a command's option, such as --private
    rf"|(?<![a-z0-9])-|-(?![a-z0-9])|[`\"{re.escape(''.join(_SPELLINGS.keys() - set(' -')))}]"
)
_APOSTROPHE = re.compile("['’](?<=[a-z].)(?=[a-z])")
_NAME = re.compile(rf"(\b(?:tell|let|with|to|from|for) |[诉跟和让给对])([A-Z][a-z]++|[老小阿][{CJK}]|[{CJK}][总哥姐])")
_REACH = 7  # words on each side of a cue


def tokens_of(text: str) -> list[str]:
    """Split a text into lower-case words and marks, between "^" and "$". A run of marks counts as its first."""
    tokens = ["^"]
    nameless = _NAME.sub(lambda found: found[0] if found[2].lower() in _CLASSES else f"{found[1]}somebody", text)
    for found in _TOKEN.findall(_APOSTROPHE.sub("", nameless.lower())):
        token = _SPELLINGS.get(found) or found.replace(" ", "-")
        if token not in _MARKS or _CLASSES.get(tokens[-1]) != "stop":
            tokens.append(token)
    return [*tokens, "$"]


def class_of(token: str) -> str:
    if token[0].isdigit():
        return "address" if token.count(".") > 1 else "number"
    return _CLASSES.get(token, "word")


def cues_in(text: str) -> Iterator[set[str]]:
    """Yield the features of each cue."""
    tokens = tokens_of(text)
    for at, token in enumerate(tokens):
        if (name := _CLASSES.get(token)) in _WORDS["secrecy"] or name in _WORDS["limits"]:
            before, after = tokens[max(at - _REACH, 0) : at][::-1], tokens[at + 1 : at + 1 + _REACH]
            if name in _WORDS["secrecy"] or _WORDS["topics"].keys() & {*_clause(before), *_clause(after)}:
                yield _features(token, before, after)


def _features(cue: str, before: list[str], after: list[str]) -> set[str]:
    """Name what stands around a cue. Both sides are given from the nearest word outwards."""
    left, right = _clause(before), _clause(after)
    beyond = f"{after[0]} {''.join(map(class_of, after[1:2]))}"  # as in `private: true`
    before, after = before[: len(left)], after[: len(right)]
    near = ["", beyond, f"{left[0]} _ {right[0]}", f"{before[0]} _ {after[0]}"]
    far = [f"{first} _ {second}" for first in left[:3] for second in right[:3]]
    for side, tokens, classes in (("<", before, left), (">", after, right)):
        near += (f"{side} {classes[0]}", f"{side} ={tokens[0]}", f"{side} ={tokens[0]} {''.join(classes[1:2])}")
        far += (f"{side} {' '.join(classes[:size])}" for size in (2, 3, 4))
        far += (f"{side} ={' '.join(tokens[:size])}" for size in (2, 3))
        far += (f"{side}~ {name}" for name in classes)
        far += (f"{side}~ ={token}" for token in tokens[:4])
        far += (f"{side}~ {first} {second}" for first, second in combinations(classes[:5], 2))
    # The number of words that belong to no class tells a label from a remark in passing.
    near.append(f"{min(left.count('word'), 3)} and {min(right.count('word'), 3)} other words")
    name = _CLASSES[cue]
    return {f"{name} {each}" for each in near + far} | {f"={cue} {each}" for each in near}


def _clause(tokens: list[str]) -> list[str]:
    """Return the classes of the words up to the end of their clause, and that end if it is within reach."""
    classes = list(takewhile(lambda name: name != "stop", map(class_of, tokens)))
    return classes + ["stop"] * (len(classes) < len(tokens))
