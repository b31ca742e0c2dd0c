"""Read the statements in a host's memory file or daily note."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

WORKBUDDY_FOLDERS = (".workbuddy", ".workbuddy-ai")  # the Chinese edition's, and the international one's

_NOT_SAID = re.compile(
    r"\A---\n.*?\n---$"  # front matter
    r"|<!--\s*graphmem\W+(?:begin|start)\b.*?(?:<!--\s*graphmem\W+end\b.*?-->|\Z)"  # the block that we keep there
    r"|<!--.*?(?:-->|\Z)",
    re.DOTALL | re.MULTILINE,
)
_ITEM = re.compile(r"( *)(?:(?:[-*+•]|\d+[.)])\s+(\[[ xX]\]\s+)?|\d+、)")
_HEADING = re.compile(r" {0,3}(#{1,6})(?:\s(.*))?")
_UNDERLINE = re.compile(r"(?:={3,}|-{3,})\s*")
_BREAK = re.compile(r"[-*_=§\s]*")
_LABEL = re.compile(r"(?:\*\*[^*]+\*\*|__[^_]+__|【[^】]+】)[:：]?")
_STRUCK = re.compile(r"~~[^~]+~~[\s.。]*(?:[(（].*[)）])?")
_POINTS_AHEAD = re.compile(r"\b(?:these|following|below|follows?)\b|[以如]下|下[列面述]|这[些几]", re.IGNORECASE)
_FILE_TITLE = re.compile(  # it names the file, and says nothing of its entries
    r"(?:[\W\d_年月日]|(?:my|daily|(?:to)?day|long.term|notes?|memory|memories|log|md)\b"
    r"|长期|记忆|笔记|日志|日记|工作|今[天日])*",
    re.IGNORECASE,
)
_FULL_STOPS, _COLONS = tuple(".!?。！？"), (":", "：", ":**", "：**")
_LABEL_LEVEL = 7
_LONGEST_CONTEXT = 300  # characters; it is repeated with each entry


class Entry(NamedTuple):
    """Holds one statement of a note.

    `text` stands alone. `body` is the entry without its headings, lead-in line and checkbox.
    """

    text: str
    body: str
    lead: str = ""
    struck: bool = False

    @property
    def fragments(self) -> list[str]:
        """List the texts that version 0.1 may have made of it, starting with its own first paragraph."""
        paragraphs = [each.strip() for each in re.split(r"\n\s*\n", self.body)]
        return list(dict.fromkeys(filter(None, [*paragraphs, self.body, self.lead])))


class _Block(NamedTuple):
    lines: list[str]
    level: int = 0  # of a heading
    indent: int | None = None  # of a list item
    checkbox: str = ""
    after_gap: bool = False


def entries(markdown: str) -> list[str]:
    """Return the text of each entry that is not struck through."""
    return [entry.text for entry in read_entries(markdown) if not entry.struck]


def read_entries(markdown: str) -> list[Entry]:
    """Read each paragraph, and each list item with what is nested in it, under its headings and lead-in line."""
    found: list[Entry] = []
    headings: list[tuple[int, str]] = []
    lead, is_led = "", False
    # A heading or a lead is read once, however many entries stand under it.
    names_the_file, name_of, struck = cache(_FILE_TITLE.fullmatch), cache(_name_of), cache(is_struck)
    blocks = list(_blocks(_NOT_SAID.sub("", markdown)))
    for block, following in zip(blocks, [*blocks[1:], _Block([])], strict=False):
        body, is_item = "\n".join(block.lines).strip(), block.indent is not None
        level = block.level or _LABEL_LEVEL * bool(not is_item and _LABEL.fullmatch(body))
        if level:
            headings = [*(each for each in headings if each[0] < level), (level, body)]
        if level or not body or not (is_item or is_led):
            lead = ""
        if level or not body:
            continue
        leads_on = not is_item and _leads_on(body, following)
        if not leads_on or body.endswith(_FULL_STOPS) or "\n" in body or len(body) > _LONGEST_CONTEXT:
            titles = [title for depth, title in headings if depth > 1 or not names_the_file(title)]
            text = _in_context([*map(name_of, titles), name_of(lead)], block.checkbox + body)
            found.append(Entry(text, body, lead, any(map(struck, (*titles, lead, body)))))
        lead, is_led = (body if leads_on else lead), leads_on
    return list({entry.text: entry for entry in found}.values())


def is_struck(text: str) -> bool:
    """Say whether all of a text is struck through, but for a remark in brackets."""
    return bool(_STRUCK.fullmatch(text))


def _name_of(title: str) -> str:
    return " ".join(title.replace("**", "").split()).strip("#:：.。 ")[-_LONGEST_CONTEXT:]


def _in_context(names: list[str], body: str) -> str:
    """Write an entry after what it stands under, as in `Ledger > Never do these: Restart it`."""
    context = " > ".join(filter(None, names))
    return f"{context}:{chr(10) if body.startswith(('|', '```', '~~~')) else ' '}{body}" if context else body


def _leads_on(paragraph: str, following: _Block) -> bool:
    """Say whether a paragraph introduces what follows it."""
    if following.level or not following.lines:
        return False
    if following.indent is None:
        return paragraph.endswith(_COLONS)
    is_attached = not following.after_gap or not paragraph.endswith(_FULL_STOPS)
    return "```" not in paragraph and (is_attached or bool(_POINTS_AHEAD.search(paragraph)))


def _blocks(markdown: str) -> Iterator[_Block]:
    """Yield headings, items and paragraphs, and an empty block for a rule. Code stays with what comes before it."""
    block: _Block | None = None
    gap = fenced = False
    for line in markdown.splitlines():
        fence, new = line.lstrip().startswith(("```", "~~~")), None
        if fenced or fence:
            fenced ^= fence
            new = None if block and block.lines and not block.level else _Block([line])
        elif not line.strip():
            gap = True
            continue
        elif _UNDERLINE.fullmatch(line) and block and _is_one_line(block) and not gap:
            block = block._replace(level=1 if "=" in line else 2)
            continue
        elif _BREAK.fullmatch(line):
            new = _Block([])
        elif block and block.indent is not None and _indent(line) > block.indent:
            block.lines.extend([""] * gap)
        elif heading := _HEADING.fullmatch(line):
            new = _Block([heading[2] or ""], level=len(heading[1]))
        elif item := _ITEM.match(line):
            checkbox = f"{item[2].strip().lower()} " if item[2] else ""
            new = _Block([line[item.end() :]], indent=len(item[1]), checkbox=checkbox, after_gap=gap)
        elif gap or not block or block.level or not block.lines or _starts_anew(block, line):
            new = _Block([line])
        if new:
            yield from filter(None, [block])
            block = new
        elif block:
            block.lines.append(line)
        gap = False
    yield from filter(None, [block])


def _starts_anew(block: _Block, line: str) -> bool:
    """Say whether a line is a label for what follows, and so no part of the block above it."""
    return bool(_LABEL.fullmatch(line.strip())) or (block.indent is not None and line.rstrip().endswith(_COLONS))


def _is_one_line(block: _Block) -> bool:
    return (
        len(block.lines) == 1 and block.indent is None and not block.level and not block.lines[0].endswith(_FULL_STOPS)
    )


def _indent(line: str) -> int:
    return len(line.expandtabs(4)) - len(line.expandtabs(4).lstrip())
