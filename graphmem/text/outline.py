"""Where a Markdown text has code, comments and headings.

What must not be searched is overwritten with HIDDEN, character for character, so that a position in the result is
a position in the source. A CommonMark parser gives no such positions, and is too slow for pages of megabytes.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

HIDDEN = "\0"  # never in clean text
BULLET = re.compile(r"[ \t]*+(?:[-*+][ \t]++|•[ \t]*+|\d{1,3}[.)][ \t]++)")
RULE = re.compile(r"[ \t]*+(?:[-*_=][ \t]*+){3,}+$")

_MAY_HAVE_BLOCKS = re.compile(r"```|~~~|^(?: {4}|\t)", re.M)
_FENCE = re.compile(r"[ \t>]*+(?:(?:[-*+]|\d{1,3}[.)])[ \t]++)?(`{3,}+(?!.*`)|~{3,}+)")
_INLINE = re.compile(
    r"""
    (?P<escaped>\\[\\`])
    | (?<!`)(?P<ticks>`{1,4}+)(?!`)                                  # a span may wrap, but not into another block
      (?:[^`\n\0]++ | \n(?![ \t]*+[\n\#*|>+-]) | (?!(?P=ticks)(?!`))`++)*+ (?P=ticks)
    | <!--(?:[^<-]++ | <(?!!--) | -(?!->))*+-->
    | (?<!\S)%%(?:[^%]++ | %(?!%))*+%%
    | <(?P<tag>pre|code|script|style)\b(?:[^<]++ | <(?!/?(?P=tag)\b))*+</(?P=tag)>
    """,
    re.X,
)
_HEADING = re.compile(
    r"^ {0,3}(?P<hashes>#{1,6})[ \t\xa0\u3000]++(?P<title>.*)"
    r"|^(?<![^\n]\n)(?P<underlined>[^\s\0#>|*-].*+)\n(?P<line>={3,}+|-{3,}+)[ \t]*+$",
    re.M,
)


@dataclass(frozen=True)
class Heading:
    level: int
    title: str
    start: int
    end: int


def hide(text: str) -> str:
    """As long as `text` and with the same lines, but with nothing to find."""
    return "\n".join(HIDDEN * len(line) for line in text.split("\n"))


def hide_code_blocks(text: str) -> str:
    return _scan_blocks(text)[0] if _MAY_HAVE_BLOCKS.search(text) else text


def hide_code(text: str) -> str:
    """With code blocks, code spans and comments hidden."""
    return _INLINE.sub(lambda found: found["escaped"] or hide(found[0]), hide_code_blocks(text))


def open_fence(text: str) -> str:
    """The fence of a code block that the text leaves open, or ""."""
    return _scan_blocks(text)[1]


def headings(text: str, visible: str) -> Iterator[Heading]:
    """The headings of `text`, given `hide_code(text)`."""
    for found in _HEADING.finditer(visible):
        group = "title" if found["hashes"] else "underlined"
        level = len(found["hashes"]) if found["hashes"] else 1 if "=" in found["line"] else 2
        title = text[found.start(group) : found.end(group)].strip()
        unclosed = title.rstrip("#")  # `## Title ##`, but not `## C#`
        yield Heading(level, unclosed.strip() if unclosed.endswith(" ") else title, *found.span())


def _scan_blocks(text: str) -> tuple[str, str]:
    lines = text.split("\n")
    fence, quoted = "", False
    in_list = in_paragraph = False
    for number, line in enumerate(lines):
        if fence and quoted and not line.lstrip().startswith(">"):
            fence = ""  # a block in a quotation ends with it
        if fence:
            bare = line.strip(" \t>")
            fence = "" if bare.startswith(fence) and not bare.strip(fence[0]) else fence
        elif not line.strip():
            in_paragraph = False
            continue
        elif opening := _FENCE.match(line):
            fence, quoted, in_paragraph = opening[1], ">" in opening[0], False
        elif in_list or in_paragraph or not line.startswith(("    ", "\t")) or BULLET.match(line):
            # Indented text is code only on its own: in notes it is far more often part of an outline.
            in_list = bool(BULLET.match(line)) or (in_list and (in_paragraph or line[0] in " \t"))
            in_paragraph = True
            continue
        lines[number] = HIDDEN * len(line)
    return "\n".join(lines), "" if quoted else fence
