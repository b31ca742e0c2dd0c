"""Cut a crystal of standing instructions into guidelines: a rule or two each, which a packet can hold whole."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise

from graphmem.text.frames import one_line
from graphmem.text.markdown.chunks import Chunk, estimate_tokens
from graphmem.text.markdown.document import Document
from graphmem.text.markdown.passages import LONGEST_LEAD, Passage, bare_title, read_passages

FIELD = "guidelines"
"""In a crystal's front matter, `guidelines: true` has recall bring its rules, and not only offer the whole."""

_GUIDELINE_TOKENS = 55  # `benchmarks/adoption.py` measures it
_MOST_CODE_TOKENS = 160
_ORDINAL = re.compile(r"\s*+(\d++\. )")

_Lines = tuple[str, ...]


def cut_guidelines(document: Document) -> Iterator[Chunk]:
    """Yield a crystal's guidelines. Each opens with the lines that lead to it, such as `Before a release:`."""
    if document.front_matter.get(FIELD) is not True:
        return
    passages = read_passages(document.body)
    leads = {passage.lead for passage in passages}
    for trail, section in groupby(passages, lambda passage: passage.trail):
        below_the_title = [above for above in trail if above is not passages[0] or not above.text.startswith("# ")]
        heading = " > ".join(above.plain[:LONGEST_LEAD] for above in (below_the_title or trail)[-2:])
        for lead, run in groupby(section, lambda passage: passage.lead):
            above = [_line(each)[:LONGEST_LEAD] for each in (*lead.leads, lead)] if lead else []
            pieces = (piece for each in run if not (each.is_label and each in leads) for piece in _pieces(each))
            yield from (Chunk(heading, "\n".join([*above, *lines])) for lines in _packed(pieces))


def write_guidelines(guidelines: Iterable[Chunk]) -> list[str]:
    """Write guidelines as a line for each heading. A line that leads to several is written once."""
    by_heading = defaultdict(list)
    for each in guidelines:
        by_heading[each.heading].append(each.text.split("\n"))
    written = []
    for heading, texts in by_heading.items():
        pairs = pairwise([[], *sorted(texts)])
        lines = (line for before, text in pairs for n, line in enumerate(text, 1) if text[:n] != before[:n])
        title = " > ".join(map(bare_title, heading.split(" > ")))
        written.append(one_line(f"- [{title}] {' / '.join(lines)}"))
    return written


def _line(passage: Passage) -> str:
    ordinal = _ORDINAL.match(passage.text)
    return ordinal[1] + passage.plain if ordinal else passage.plain


def _pieces(passage: Passage) -> Iterator[_Lines]:
    """Yield the parts of a passage that a guideline can hold.

    Code comes apart at its blank lines, which stand between commands.
    """
    if passage.is_prose:
        yield (_line(passage),)
    elif passage.form == "code" and estimate_tokens(passage.text) <= _MOST_CODE_TOKENS:
        for part in passage.text.split("\n\n"):
            yield tuple(
                line for line in map(one_line, part.split("\n")) if line and not line.startswith(("```", "~~~"))
            )


def _packed(pieces: Iterable[_Lines]) -> Iterator[_Lines]:
    held: _Lines = ()
    for piece in pieces:
        if held and sum(map(estimate_tokens, held + piece)) > _GUIDELINE_TOKENS:
            yield held
            held = ()
        held += piece
    if held:
        yield held
