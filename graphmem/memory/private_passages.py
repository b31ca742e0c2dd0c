"""The passages of a file that are for its own host alone, and that the brain is never given."""

import re
from collections.abc import Sequence
from itertools import pairwise

from graphmem.memory.confidence import is_confidential
from graphmem.text import slim_file
from graphmem.text.front_matter import is_private_note
from graphmem.text.passages import Passage, bare_title, read_passages

_PRIVATE_HEADING = re.compile(
    r"\b(?:private|confidential)(?: (?:notes?|info\w*|details|context|matters|stuff|life|section|memor\w+))?"
    r"\s*+(?:$|[:,—])"
    r"|^(?:my )?personal(?: (?:notes?|matters|life|stuff))?$|\b(?:do not|don['’]t|not to be) shared?(?: this)?\W*+$"
    r"|私[人密]|[机機]密|保密(?![规規协協要原制])|勿(?:外[传傳]|分享)|不(?:要|可)?(?:公[开開]|分享|共享|外[传傳])\W*+$",
    re.I,
)
_ASIDE = re.compile(r"[(（\[]([^()（）\[\]]++)")


def private_lines(text: str) -> list[range]:
    """Return the line numbers, counted from 1, of each private passage of a Markdown text, in order."""
    passages = read_passages(text)
    private = private_passages(text, passages)
    return [each.lines for each in passages if each in private]


def private_passages(text: str, passages: Sequence[Passage]) -> set[Passage]:
    """Find each passage that asks for confidence, and all that it leads or heads.

    A section's opening paragraph speaks for the whole section.
    """
    if is_private_note(text):
        return set(passages)
    asking = set(filter(_asks, passages))
    asking |= {above for above, each in pairwise(passages) if each in asking and _opens(above, each)}
    return {each for each in passages if not asking.isdisjoint((each, *each.leads, *_headings_above(each)))}


def _asks(passage: Passage) -> bool:
    said = passage.plain.removeprefix("<!--")
    names = (bare_title(said), *_ASIDE.findall(said)) if passage.is_label else ()
    return is_confidential(said) or any(map(_PRIVATE_HEADING.search, names))


def _opens(above: Passage, passage: Passage) -> bool:
    return above.form == "heading" and passage.form in ("text", "markup")


def _headings_above(passage: Passage) -> tuple[Passage, ...]:
    """What adoption adds to a file is no part of the section that happens to stand last in it."""
    nearest = (passage,) if passage.form == "heading" else passage.trail[-1:]
    return () if any(each.words in slim_file.HEADINGS for each in nearest) else passage.trail
