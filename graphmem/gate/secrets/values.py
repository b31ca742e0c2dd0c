"""Telling a credential from what stands in its place: a placeholder, a variable, a path."""

import re
from typing import NamedTuple

MASK = "[secret removed]"


class Span(NamedTuple):
    start: int
    end: int
    kind: str


_BLANKED = re.compile(
    r"\.\.\.|…|\*\*\*|•••|xxxxx|XXXXX|(?<![A-Za-z0-9])(?i:x{3,}|your|placeholder|redacted|removed)(?![a-z0-9])"
)
_TEMPLATE = re.compile(
    r"^(?:[<\[{(]|%\w+%$|%(?:\(\w+\))?s$|\$(?:[A-Za-z_:.]+\d?|[A-Z_\d]+)$)|\$[({]|[<{][\w -]+[>}]|你的"
)
_ONLY_WORDS = re.compile(r"[A-Za-z_ -]+")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")
_STAND_INS = re.compile(
    r"pass(?:word|wd|phrase)?|pwd?|secret|token|key|change(?:me)?|replace|example|dummy|fake|todo|here"
    r"|none|null|nil|true|false|str|string|optional|required"
)
_REFERENCE = re.compile(
    r"""[A-Za-z_][\w.:]*[(\[](?:[A-Za-z_][A-Za-z_.,=()\[\]]*|[)\]].*|\d\])?  # a call or a lookup
      | [A-Za-z_]+(?:(?:\.|::|->)[A-Za-z_][A-Za-z_-]*)+  # an attribute or a file
      | [A-Z][A-Z\d]*(?:_[A-Z][A-Z\d]*)+              # a variable's name
      | (?:~|\.{1,2})?/[\w.-]+(?:/[\w.-]*)+ | \.[a-z.]+ | [A-Za-z]:\\.* | \w+://.* | arn:.* | --?[a-z-]+
    """,
    re.VERBOSE,
)
_LETTER_MEETS_DIGIT = re.compile(r"[A-Za-z](?=\d)|\d(?=[A-Za-z])")
_UNBROKEN = re.compile(r"[A-Za-z0-9]{16}")
_CASE_CHANGE = re.compile(r"[a-z][A-Z]{2}|[A-Z][a-z][A-Z]")


def is_blanked(value: str) -> bool:
    """Whether someone has left out the part that matters, as in `sk-xxxxxxxx` or `your-key`."""
    return bool(_BLANKED.search(value))


def is_stand_in(value: str) -> bool:
    """Whether this only shows where a secret goes, or says where one is kept."""
    if is_blanked(value) or _TEMPLATE.search(value) or _REFERENCE.fullmatch(value):
        return True
    return bool(_ONLY_WORDS.fullmatch(value)) and any(_STAND_INS.fullmatch(w.lower()) for w in _WORD.findall(value))


def looks_generated(value: str) -> bool:
    """Whether a machine made this up, as opposed to a name such as `release-2024-v2` or `readAccessToken`."""
    if len(value) < 12:
        return False
    changes = len(_LETTER_MEETS_DIGIT.findall(value)) + len(_CASE_CHANGE.findall(value))
    return changes >= (1 if _UNBROKEN.search(value) else 4)
