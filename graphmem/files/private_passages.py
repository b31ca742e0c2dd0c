"""Find the passages of a Markdown file that are confidential, and so must not be shared."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise, zip_longest

from graphmem.language.confidentiality import is_confidential, reach_of
from graphmem.text.markdown import slim_file
from graphmem.text.markdown.front_matter import is_private_note, is_public_note, split_front_matter
from graphmem.text.markdown.passages import Passage, plain, read_passages

_BOLD_OPENING = re.compile(r"^([^\w*\n]*+(?:\* )?)\*\*([^*\n]++)\*\* ?(?=\w)", re.M)
_WRAP = re.compile(r"\n(?<=.{50}\n)[ \t>]*+(?=[a-z])")  # a line break inside a sentence
_LEVELS = ("visibility", "classification", "sensitivity", "access", "密级")
_CLOSED = ("private", "confidential", "secret", "私密", "机密", "保密")
_TAG = re.compile(
    r"(?:<|(?:<!--|%%|[-=*]{3,}+)\s*+)(?:(/|end\W)|(?:begin|start)\W)?\s*+(?:private|confidential|私密|机密|保密)"
    r"(?:\W?(?:begin|start|开始|(end|结束)))?\s*+(?:(?:--)?>|%%|[-=*]{3,}+)",
    re.I,
)
_CALLOUT = re.compile(r"(?:\[!|(?<!\S)#)(?:private|confidential|私密|机密|保密)(?![^\s\]])", re.I)
_CODE = re.compile(r"`[^`]*+`")


def private_lines(text: str) -> list[range]:
    """Return the line numbers, counted from 1, of each private passage of a Markdown text, in order."""
    passages = read_passages(text)
    private = private_passages(text, passages)
    return [each.lines for each in passages if each in private]


def private_passages(text: str, passages: Sequence[Passage]) -> set[Passage]:
    """Find each passage that asks for confidence, and all that it leads, heads or points at.

    A section's opening paragraph speaks for the whole section.
    """
    if is_private_note(text) or _is_classified(text):
        return set(passages)
    if is_public_note(text):
        return set()
    asking = set(filter(_asks, passages))
    pointed_at = list(_pointed_at(asking, passages))
    asking |= {above for above, each in pairwise(passages) if each in asking and _opens(above, each)}
    asking |= {below for each, below in pairwise(passages) if each in asking and _is_opening_tag(each)}
    asking.update(pointed_at, _between_tags(passages), _folded_under(asking, passages))
    return {each for each in passages if not asking.isdisjoint((each, *each.leads, *_headings_above(each)))}


def _asks(passage: Passage) -> bool:
    """Say whether a passage asks for confidence, by its wording or by an exact mark."""
    if passage.form == "code":
        return is_confidential(passage.plain)
    said = _own_words(passage)
    return is_confidential(said) or bool(_CALLOUT.search(said)) or _has_tag(passage)


def _own_words(passage: Passage) -> str:
    """Return a passage's text without its code and emphasis. Bold words that open a line become a label."""
    return _CODE.sub("``", plain(_BOLD_OPENING.sub(r"\1\2: ", _WRAP.sub(" ", passage.text))))


def _pointed_at(asking: set[Passage], passages: Sequence[Passage]) -> Iterator[Passage]:
    """Yield what a marker such as "everything below is private" or "以上内容保密" covers, in its section or file."""
    onward: set[Passage | None] = set()  # the headings whose sections are private from here on; None for the file
    above: list[Passage] = []  # what stands between the last heading and here, and is not yet yielded
    for passage, following in zip_longest(passages, passages[1:]):
        if not onward.isdisjoint((None, *passage.trail)) and not _is_adoptions(passage):
            yield passage
        is_last = not following or following.form == "heading"
        is_worded = passage in asking and passage.form != "code" and not _has_tag(passage)
        reach = reach_of(_own_words(passage)) if is_worded else "itself"
        if reach == "beside" and passage.form in ("text", "markup") and (is_last or not passage.is_label):
            reach = "above" if is_last and any(each.form != "markup" for each in above) else "below"
        if reach == "all below":
            onward.add(None)
        elif reach == "below" and passage.form != "heading":
            onward |= {passage.heading, following or passage}
        elif reach == "above" and passage.form != "heading":
            yield from above
        if reach == "above" or passage.form == "heading":
            above = []
        else:
            above.append(passage)


def _has_tag(passage: Passage) -> bool:
    """Say whether a passage holds a tag such as `<private>`. Amid a sentence, stars are only emphasis."""
    return any(tag[0][0] != "*" or not tag.start() for tag in _TAG.finditer(_CODE.sub("", passage.text)))


def _is_classified(text: str) -> bool:
    """Say whether the front matter marks the whole note, as `confidential: true` or `visibility: private` does."""
    fields = {name.casefold(): str(value).strip().casefold() for name, value in split_front_matter(text)[0].items()}
    is_flagged = any(fields.get(name) in ("true", "yes", "是") for name in ("confidential", "机密", "保密"))
    return is_flagged or any(fields.get(name) in _CLOSED for name in _LEVELS)


def _between_tags(passages: Sequence[Passage]) -> Iterator[Passage]:
    """Yield the passages from each `<private>` or `<!-- private -->` to the tag that closes it, if one does."""
    opened: int | None = None
    for number, passage in enumerate(passages):
        for tag in _TAG.finditer(_CODE.sub("", passage.text)) if passage.form != "code" else ():
            if not (tag[1] or tag[2]):
                opened = number if opened is None else opened
            elif opened is not None:
                yield from passages[opened : number + 1]
                opened = None


def _folded_under(asking: set[Passage], passages: Sequence[Passage]) -> list[Passage]:
    """List the passages of each `<details>` block whose summary asks for confidence."""
    folded, is_inside = [], False
    for passage in passages:
        is_inside |= passage in asking and "<summary>" in passage.text
        folded += [passage] * is_inside
        is_inside &= "</details>" not in passage.text
    return folded


def _opens(above: Passage, passage: Passage) -> bool:
    """Say whether a passage is the opening paragraph under this heading."""
    return above.form == "heading" and passage.form in ("text", "markup") and not _has_tag(passage)


def _is_opening_tag(passage: Passage) -> bool:
    """Say whether a passage is only a tag such as `<!-- private -->`, and so marks what is below it."""
    tag = _TAG.fullmatch(passage.text.strip())
    return bool(tag and not (tag[1] or tag[2]))


def _headings_above(passage: Passage) -> tuple[Passage, ...]:
    """Return the headings whose privacy covers a passage."""
    return () if _is_adoptions(passage) else passage.trail


def _is_adoptions(passage: Passage) -> bool:
    """Say whether adoption added a passage, which is then no part of the section that happens to stand last."""
    nearest = passage if passage.form == "heading" else passage.heading
    return nearest is not None and nearest.words in slim_file.HEADINGS
