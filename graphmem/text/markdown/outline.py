"""Find where a Markdown text has code, comments, headings and tables. markdown-it-py parses its blocks.

What must not be searched is overwritten with HIDDEN, character for character, so that a position in the result is
a position in the source. The parser gives no positions within a line, so code spans and comments are found here.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, takewhile

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, fence, paragraph
from markdown_it.token import Token

HIDDEN = "\0"  # never in clean text
BULLET = re.compile(r"[ \t]*+(?:[-*+][ \t]++|•[ \t]*+|\d{1,3}[.)][ \t]++)")
RULE = re.compile(r"[ \t]*+(?:[-*_=][ \t]*+){3,}+$")

_DEEPEST = 40
_MAY_HAVE_CODE = re.compile(r"```|~~~|^(?: {4}|\t)", re.M)
_WIDE_GAP = re.compile(r"(?<=#)[\xa0\u3000]")
# People seldom count the columns of the line under a table's head, so the parser is shown a table of one column.
_TABLE_HEAD = re.compile(r"^([ \t>]*+)(?=.*\|).++\n([ \t>]*+)(?=.*\|)[ \t|:]*+-[ \t|:-]*+$", re.M)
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


@dataclass(frozen=True)
class Heading:
    """Holds a heading, with its offset in the text and the lines that it takes up."""

    level: int
    title: str
    start: int
    lines: range


def hide(text: str) -> str:
    """Return a text as long as `text` and with the same lines, but with nothing to find."""
    return "\n".join(HIDDEN * len(line) for line in text.split("\n"))


def hide_code(text: str) -> str:
    """Hide code blocks, code spans and comments."""
    return Outline(text).visible


class Outline:
    """Finds the blocks of one text, which is parsed at most once. Lines are counted from 0."""

    def __init__(self, text: str) -> None:
        self.text, self.lines = text, text.split("\n")

    @cached_property
    def code(self) -> list[range]:
        """List the lines of each code block."""
        return [lines for _, lines in self._blocks("fence", "code_block")] if _MAY_HAVE_CODE.search(self.text) else []

    @cached_property
    def without_code_blocks(self) -> str:
        coded = {number for block in self.code for number in block}
        return "\n".join(hide(line) if number in coded else line for number, line in enumerate(self.lines))

    @cached_property
    def visible(self) -> str:
        """Return the text with code blocks, code spans and comments hidden."""
        return _INLINE.sub(lambda found: found["escaped"] or hide(found[0]), self.without_code_blocks)

    @property
    def open_fence(self) -> str:
        """Return the fence of a code block that would take in whatever is added to the text, or ""."""
        longer = Outline(f"{self.text}\nx")._blocks("fence") if self.code else ()
        return next((token.markup for token, lines in longer if lines.stop > len(self.lines)), "")

    def headings(self) -> Iterator[Heading]:
        """Yield the headings that stand at the margin, and not in a quotation or a comment."""
        starts = [0, *accumulate(len(line) + 1 for line in self.lines)]
        for token, lines in self._blocks("heading_open"):
            title, seen = self.lines[lines[0]].strip(), self.visible[starts[lines[0]] : starts[lines.stop]]
            if token.markup.startswith("#"):
                is_heading, title = bool(re.match(r" {0,3}#++[^\S\n]", seen)), title.lstrip("#").strip()
            else:  # under a longer paragraph, a line of dashes is meant as a rule
                is_heading = len(lines) == 2 and not token.level and RULE.match(seen.split("\n")[1]) is not None
            if is_heading:
                unclosed = title.rstrip("#")  # `## Title ##`, but not `## C#`
                title = unclosed.strip() if unclosed.endswith(" ") else title
                yield Heading(int(token.tag[1]), title, starts[lines[0]], lines)

    def tables(self) -> Iterator[range]:
        """Yield the lines of each table that is not in a quotation or a comment. It ends at a line with no bar."""
        if not _TABLE_HEAD.search(self.text):
            return
        seen = self.visible.split("\n")
        for _, lines in self._blocks("table_open"):
            height = len([*takewhile(lambda number: "|" in seen[number], lines)])
            if height > 1 and ">" not in seen[lines[1]]:
                yield lines[:height]

    def _blocks(self, *kinds: str) -> Iterator[tuple[Token, range]]:
        return ((token, range(*token.map)) for token in self._tokens if token.type in kinds and token.map)

    @cached_property
    def _tokens(self) -> list[Token]:
        source = _TABLE_HEAD.sub(r"\1|x|\n\2|-|", _WIDE_GAP.sub(" ", self.text))
        _PARSER.block.parse(source, _PARSER, {}, tokens := _Tokens())
        return tokens


class _Tokens(list[Token]):
    """Keeps only the tokens that are read, since all those of a long list would take a thousand times its size."""

    def append(self, token: Token) -> None:
        if token.type in ("fence", "code_block", "heading_open", "table_open"):
            super().append(token)


def _indented_code(state: StateBlock, start: int, end: int, _: bool) -> bool:
    """Take indented text for code only where it stands on its own. In notes it is far more often part of an outline."""
    line = state.src[state.bMarks[start] : state.eMarks[start]]
    if state.level or state.sCount[start] < 4 or BULLET.match(line) or line.lstrip().startswith(("```", "~~~")):
        return False
    lines = takewhile(lambda number: state.sCount[number] >= 4 or state.isEmpty(number), range(start, end))
    state.line = max(number for number in lines if not state.isEmpty(number)) + 1
    state.push("code_block", "code", 0).map = [start, state.line]
    return True


def _fence(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Let code in a list be indented less than its item. Otherwise its closing fence would hide the rest as code."""
    indent, state.blkIndent = state.blkIndent, 0
    found = fence(state, start, end, silent)
    state.blkIndent = indent
    return found


_PARSER = MarkdownIt("commonmark", {"maxNesting": 2 * _DEEPEST}).enable("table")
_PARSER.disable(["code", "html_block", "reference"])  # Markdown right under a tag such as `<details>` still counts
_PARSER.block.ruler.at("fence", _fence, {"alt": ["paragraph", "blockquote", "list"]})
_PARSER.block.ruler.before("table", "indented_code", _indented_code)
# At its own limit of depth the parser would skip the rest of the text.
_PARSER.block.ruler.before(
    "table", "too_deep", lambda state, *place: state.level > _DEEPEST and paragraph(state, *place)
)
# A quotation ends at its first line without `>`. Looking further ahead takes quadratic time.
_PARSER.block.ruler.push("quote_end", lambda state, *_: state.parentType == "blockquote", {"alt": ["blockquote"]})
