"""Detects whether a user's turn thanks the agent for the work before it, or corrects that work."""

import re
from typing import Literal

from graphmem.text.words import UNIT

Reaction = Literal["thanked", "corrected", ""]

_OPENING_LENGTH = 120  # a reaction comes first, and what follows may quote anything
_MAX_THANKS_WORDS = 8

_CORRECTS = re.compile(
    r"^\W*(?:no|nope|wait)\s*[,.!—-]+\s*"
    r"(?!(?:that'?s|it'?s) (?:fine|all|ok|good|great|it)|thank|no need|i'?m good|all good)"
    r"(?:\w+\W+){0,3}(?:not|don'?t|never|wrong|use|i (?:said|meant|asked|wanted)|should|instead)\b"
    r"|^\W*(?:wrong|incorrect|not like that|not that|undo that|revert that)\b"
    r"|\b(?:that|this|it)(?:'s| is| was) (?:(?:still|all|just|completely) )?"
    r"(?:wrong|incorrect|not (?:right|correct|it))\b"
    r"|\bnot what i (?:asked|meant|wanted|said)\b|\byou (?:broke|forgot|missed|misunderstood|shouldn'?t have)\b"
    r"|\b(?:that|it) (?:didn'?t|did not) (?:work|help|fix)|\bstill (?:fail\w*|broken|wrong|not working|doesn'?t)\b"
    r"|^\W*i (?:told you|said) (?:not|to)\b"
    r"|^\W*(?:不对|错了|不是这样|不是这个|不行)(?![吗么])|[你又搞弄改写做理解]错了(?![吗么])|你(?:忘了|漏了|弄坏了)|这(?:样|个)?不对(?![吗么])"
    r"|还是(?:不行|不对|失败|报错)|不是我(?:想)?要的|我(?:说|要)的是|不是让你|谁让你",
    re.IGNORECASE,
)
_THANKS = re.compile(
    r"(?<!\bno )(?<!\bno, )\b(?:thanks|thank you|thx)\b(?! (?:in advance|anyway|to\b|for nothing))"
    r"|^\W*(?:perfect|great|excellent|awesome|brilliant|nice|lovely|exactly|lgtm)\s*(?:[,.!—-]|$|job|work)"
    r"|\b(?:that|it) (?:worked|works|fixed it|did (?:it|the trick))\s*(?:[,.!]|$|now|great|perfectly)"
    r"|^\W*(?:works now|looks good|well done|good job)\b"
    r"|(?<!先)(?<!不用了，)(?:谢谢|多谢|感谢|谢了)|太[好棒]了|^\W*(?:完美|很好|不错|漂亮)(?:\W|$)|辛苦了|(?:可以|好用|搞定|解决|成功)了(?![吗么没])",
    re.IGNORECASE,
)
_ASKS_FOR_MORE = re.compile(r"\b(?:now \w|next|also|then|please)|再|接下来|然后|现在把|顺便", re.IGNORECASE)
_BUT = re.compile(r"\bbut\b|但是?|不过|可是", re.IGNORECASE)
_ASKS = re.compile(r"\b(?:please|(?:can|could|would) you)\b|请|帮我|麻烦|把", re.IGNORECASE)


def is_only_thanks(text: str) -> bool:
    """Say whether a turn is a short thanks that asks for nothing more."""
    return reaction_in(text) == "thanked" and word_count(text) <= _MAX_THANKS_WORDS and not _ASKS_FOR_MORE.search(text)


def word_count(text: str) -> float:
    """Count the words in a text's first 1,000 characters. Two Chinese characters count as one word."""
    return sum(1 if unit.isascii() else 0.5 for unit in UNIT.findall(text[:1000]))


def reaction_in(text: str) -> Reaction:
    """Read the reaction that opens a turn. Thanks that follow a request are only politeness, and do not count."""
    opening = text[:_OPENING_LENGTH].partition("\n")[0].replace("’", "'")
    if _CORRECTS.search(opening):
        return "corrected"
    thanks = _THANKS.search(opening)
    before = opening[: thanks.start()] if thanks else ""
    comes_first = len(before.split()) <= 3 and len(before.encode()) <= 24 and not _ASKS.search(before)
    return "thanked" if thanks and comes_first and not _BUT.search(opening) else ""
