"""A long-term memory document, such as MEMORY.md: which passages may leave it, and what is then left."""

import posixpath
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import groupby, pairwise

from graphmem.graph.nodes import Kind, Node
from graphmem.learning.compaction.sayings import Saying
from graphmem.text.generated import split_generated
from graphmem.text.passages import Passage, read_passages

_NAMES = ("long-term-memory", "长期记忆")
_KEPT_SECTION = re.compile(
    r"\b(?:index|projects|milestones?|timeline|preferences?|profile|apis?|config\w*|settings|daily)\b"
    r"|索引|项目档案|里程碑|时间线|偏好|喜好|画像|配置|每日|(?<![a-z])api(?![a-z])",
    re.I,
)
_KEPT_ANYWHERE = re.compile(
    r"\b(?:prefer\w*|likes|dislikes|milestones?)\b|偏好|喜欢|里程碑|(?<![a-z])api(?![a-z])|https?://|\d{4}[-/年]\d\d?",
    re.I,
)
_TITLE = re.compile(r"\bmemory\b|记忆", re.I)
_TO_DO_OR_LINK = re.compile(r"[\s>]*+(?:[-*+]|\d++[.)])?[\s*]*+\[")
_NUMBERED = re.compile(r"\s*+\d++[.)、]")
_REFERS_BACK = re.compile(
    r"\W*+(?:(?:it|its|they|this|that|these|but|except\w*|unless|however|otherwise|then|because|why)\b"
    r"|它|这|但|不过|除非|例外|否则|然后|因为|原因)",
    re.I,
)


def is_long_term_memory(page: Node) -> bool:
    """A vault's note on memory is not."""
    named = posixpath.basename(page.props["path"]) == "MEMORY.md" if "path" in page.props else page.key == "memory"
    return page.kind == Kind.PAGE and (named or page.props["type"] == "memory" or page.key.endswith(_NAMES))


def is_kept(text: str) -> bool:
    """A preference, a milestone or how to reach an API stays, whoever else says it."""
    return bool(_KEPT_ANYWHERE.search(text))


def movable(text: str) -> dict[Passage, Saying]:
    """The passages that could go, if something else says them."""
    return _movable(read_passages(text), split_generated(text)[1])


def slimmed(text: str, is_said: Callable[[Passage, Saying], bool]) -> tuple[str, list[Passage]]:
    """The text without what is said elsewhere and the headings left empty; and those passages."""
    passages = read_passages(text)
    going = {each for each, saying in _movable(passages, split_generated(text)[1]).items() if is_said(each, saying)}
    while needed := going & _needed(passages, going):
        going -= needed
    emptied = {above for each in going for above in (*each.trail, *each.leads) if not _is_title(above, passages)}
    emptied -= {above for each in passages if each not in going | emptied for above in (*each.trail, *each.leads)}
    labels = {each for each in emptied if each.is_label}
    return _without(text, going | labels), [each for each in passages if each in going]


def put_back(text: str, before: str, after: str, is_wanted: Callable[[Saying], bool]) -> tuple[str, list[Passage]]:
    """Give a text the wanted ones among the passages that left it between two earlier versions, and name those."""
    present = {each.text for version in (text, after) for each in read_passages(version)}
    slim, missing = slimmed(before, lambda passage, _: passage.text not in present)
    full, unwanted = slimmed(before, lambda passage, saying: passage.text not in present and not is_wanted(saying))
    lines, base, fuller = (each.split("\n") for each in (text, slim, full))
    blocks = SequenceMatcher(None, base, lines, autojunk=False).get_matching_blocks()
    places = {old + n: new + n for old, new, size in blocks for n in range(size)}
    for step, start, _, first, last in reversed(SequenceMatcher(None, base, fuller, autojunk=False).get_opcodes()):
        if step in ("insert", "replace"):  # after the nearest line above it that is still there
            place = next((places[above] + 1 for above in reversed(range(start)) if above in places), 0)
            lines[place:place] = fuller[first:last]
    return "\n".join(lines), [each for each in missing if each.lines not in [other.lines for other in unwanted]]


def _movable(passages: Sequence[Passage], generated: str) -> dict[Passage, Saying]:
    found = {}
    for passage in passages:
        if passage.form in ("text", "item") and not passage.is_label and passage.text not in generated:
            trail = tuple(each for each in passage.trail if not _is_title(each, passages))
            saying = Saying.of(replace(passage, trail=trail))
            in_kept_section = any(map(_KEPT_SECTION.search, saying.context))
            if not (in_kept_section or is_kept(passage.text) or _TO_DO_OR_LINK.match(passage.text)):
                found[passage] = saying
    return found


def _is_title(heading: Passage, passages: Sequence[Passage]) -> bool:
    return heading is next((each for each in passages if each.form == "heading"), None) and (
        heading.text.startswith("# ") and bool(_TITLE.search(heading.text))
    )


def _needed(passages: Sequence[Passage], going: Collection[Passage]) -> set[Passage]:
    """What stays must still make sense: it keeps what it hangs from or refers to, and the rest of its steps."""
    needed = {lead for each in passages if _stays([each], going) for lead in each.leads}
    for pair in pairwise(passages):
        belong_together = "code" in (each.form for each in pair) or _REFERS_BACK.match(pair[1].words)
        if belong_together and all(each.form != "heading" for each in pair) and _stays(pair, going):
            needed.update(pair)
    for numbered, run in groupby(passages, _is_step):
        steps = list(run)
        if numbered and _stays(steps, going):
            needed.update(steps)
    return needed


def _stays(passages: Sequence[Passage], going: Collection[Passage]) -> bool:
    return any(each not in going and not each.is_label for each in passages)


def _is_step(passage: Passage) -> bool:
    return any(_NUMBERED.match(each.text) for each in (*passage.leads, passage))


def _without(text: str, going: Collection[Passage]) -> str:
    numbers = {number for passage in going for number in passage.lines}
    kept: list[str] = []
    for number, line in enumerate(text.split("\n"), 1):
        if number - 1 in numbers and not line.strip() and not (kept and kept[-1].strip()):
            numbers.add(number)  # the blank line that set it apart
        if number not in numbers:
            kept.append(line)
    return "\n".join(kept)
