"""Read and add the dated entries below a page's separator.

They have the form that gbrain uses: `- **2026-03-01** | source — summary`.
"""

import datetime
import re
from dataclasses import astuple, dataclass
from textwrap import dedent

from graphmem.errors import InvalidInput
from graphmem.text.decoding import clean
from graphmem.text.markdown.front_matter import split_front_matter
from graphmem.text.markdown.outline import RULE, Outline

_MARKER = re.compile(
    r"^ {0,3}(?:<!--[ \t]*+timeline[ \t]*+-->|-{3,}+[ \t]*+timeline[ \t]*+-{3,}+)[ \t]*+$", re.I | re.M
)
_HEADING = re.compile(r"^(?= {0,3}##[ \t]++(?:timeline|history|时间线)[ \t:：#]*+$)", re.I | re.M)
_ANY_HEADING = re.compile(r"#{1,6}\s")

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]{{0,6}}\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_DATES = (  # not 01/02/2026, which means two different days
    r"(?P<year>\d{4}) ?[-/.年] ?(?P<month>\d\d?) ?[-/.月] ?(?P<day>\d\d?)(?: ?[日号])?",
    rf"{_MONTH} {_DAY},? (?P<year>\d{{4}})",
    rf"{_DAY}[ -]{_MONTH},?[ -](?P<year>\d{{4}})",
)
_LEAD = r"(?P<indent>[ \t]*+)(?P<lead>[-*+•|]|#{2,6}|\d{1,3}[.)](?= ))??[ \t]*+[*_\[(【]{0,4}"
_GAP = r"(?!\d)[:：]?[*_\])】]{0,4}+\s*+(?P<gap>[|｜:：,，]|[-–—]++(?!\d))?(?P<rest>.*)"
_LINES = tuple(re.compile(_LEAD + date + _GAP, re.I) for date in _DATES)
_SOURCE_FIRST = re.compile(r"((?:\[[^\[\]]*+\]++|\([^()]*+\)|[^—\[(])++)(?<= )— (.+)")
_SOURCE_LAST = re.compile(r"[\[(（](?:source|来源)[:：]([^\[\]()（）]++)[\])）]$", re.I)
_ENTITY = re.compile(r"&#([0-9]{1,7});")
_AMBIGUOUS = re.compile(r"(?P<link>\[\[[\w /-]++\]\])|[\n—&`~<(（\[]|^\W")


@dataclass(frozen=True)
class Entry:
    """Holds something that happened on a day, which is an ISO date."""

    date: str
    summary: str
    detail: str = ""
    source: str = ""


@dataclass(frozen=True)
class _Placed:
    """Holds an entry, and the lines that it takes up."""

    entry: Entry
    start: int
    end: int
    indent: str


def split_timeline(body: str) -> tuple[str, str]:
    """Split a page into the compiled truth and the timeline.

    A marker line belongs to neither; a heading belongs to the timeline.
    """
    separator = _separator(body)
    if not separator:
        return body.strip(), ""
    truth = body[: separator.start()].strip()
    above, _, last_line = truth.rpartition("\n")
    return above.strip() if RULE.match(last_line) else truth, body[separator.end() :].lstrip("\n").rstrip()


def read_timeline(timeline: str) -> list[Entry]:
    """Return the entries in the order written. Lines under an entry are its detail."""
    return [placed.entry for placed in _read(clean(timeline))]


def add_entry(content: str, entry: Entry) -> str:
    """Return the page with this entry, trimmed, in date order: newest first if the timeline already runs that way."""
    entry = _checked(entry)
    page = clean(content)
    body = split_front_matter(page)[1]
    separator = _separator(body)
    if not separator:
        return f"{_finished(page)}<!-- timeline -->\n\n## Timeline\n\n{_write(entry)}\n"
    cut = len(page) - len(body) + separator.end()
    timeline = page[cut:]
    known = _read(timeline)
    if any(placed.entry == entry for placed in known):
        return content
    if not known:
        return f"{_finished(page)}{_write(entry)}\n"
    newest_first = known[0].entry.date > known[-1].entry.date
    later = (old for old in known if (old.entry.date < entry.date if newest_first else old.entry.date > entry.date))
    following = next(later, None)
    lines = timeline.split("\n")
    at = following.start if following else known[-1].end
    if Outline("\n".join(lines[:at])).open_fence:
        return f"{_finished(page)}{_write(entry)}\n"
    lines[at:at] = (line and (following or known[-1]).indent + line for line in _write(entry).split("\n"))
    return page[:cut] + "\n".join(lines)


def _separator(body: str) -> re.Match[str] | None:
    visible = Outline(body).without_code_blocks
    return _MARKER.search(visible) or _HEADING.search(visible)


def _finished(page: str) -> str:
    """Return the page ready for another block, closing an open fence that would swallow it."""
    fence = Outline(split_front_matter(page)[1]).open_fence
    return f"{page.rstrip()}\n{fence}".rstrip() + "\n\n" if page.strip() else ""


def _checked(entry: Entry) -> Entry:
    """Return an entry trimmed. Raise `InvalidInput` if it lacks a summary or a date."""
    date, summary, detail, source = (clean(field).replace("\ufeff", "").strip() for field in astuple(entry))
    if not summary:
        raise InvalidInput("A timeline entry needs a summary.")
    try:
        return Entry(datetime.date.fromisoformat(date).isoformat(), summary, detail, source)
    except ValueError:
        raise InvalidInput(f"{date[:40]!r} is not a date. Write it as YYYY-MM-DD.") from None


def _write(entry: Entry) -> str:
    """Write an entry as plainly as will read back the same.

    What would not is written as character references, such as `&#10;`.
    """
    for gap in "|—":  # only after a bar is the text before a dash a source
        block = _block(gap, *astuple(entry))
        if read_timeline(block) == [entry] and not Outline(block).open_fence and not _separator(block):
            return block
    return _block("|", entry.date, *(_AMBIGUOUS.sub(_as_entity, field) for field in astuple(entry)[1:]))


def _block(gap: str, date: str, summary: str, detail: str, source: str) -> str:
    line = f"- **{date}** {gap} {source} — {summary}" if source else f"- **{date}** {gap} {summary}"
    return "\n".join([line, *(f"  {part}" if part else "" for part in detail.split("\n"))]).rstrip("\n")


def _as_entity(found: re.Match[str]) -> str:
    return found["link"] or f"&#{ord(found[0])};"


def _from_entity(found: re.Match[str]) -> str:
    code = int(found[1])
    return chr(code) if 0 < code < 0xD800 or 0xDFFF < code <= 0x10FFFF else found[0]


def _read(timeline: str) -> list[_Placed]:
    lines, visible = timeline.split("\n"), Outline(timeline).without_code_blocks.split("\n")
    found: list[_Placed] = []
    start = 0
    while start < len(lines):
        end = start + 1
        if head := _head(visible[start]):
            end = _end(lines, visible, start, head)
            if entry := _entry(head, dedent("\n".join(lines[start + 1 : end])).strip()):
                found.append(_Placed(entry, start, end, head["indent"]))
        start = end
    return found


def _head(line: str) -> re.Match[str] | None:
    return next(filter(None, (pattern.match(line) for pattern in _LINES)), None)


def _end(lines: list[str], visible: list[str], start: int, head: re.Match[str]) -> int:
    """Find the line after an entry's last.

    An entry takes in the lines that touch it or are indented under it. A heading takes in its section.
    """
    end = start + 1
    for number in range(start + 1, len(lines)):
        line = lines[number]
        if not line.strip():
            continue
        if len(line) - len(line.lstrip()) <= len(head["indent"]):
            is_apart = number > end and "#" not in (head["lead"] or "")
            if is_apart or _head(visible[number]) or _ANY_HEADING.match(visible[number]) or RULE.match(visible[number]):
                break
        end = number + 1
    return end


def _entry(head: re.Match[str], detail: str) -> Entry | None:
    month = int(head["month"]) if head["month"].isdigit() else _MONTHS.index(head["month"].casefold()) + 1
    try:
        date = datetime.date(int(head["year"]), month, int(head["day"]))
    except ValueError:
        return None
    summary, source = head["rest"].strip(), ""
    if head["lead"] == "|":
        summary, _, cells = (part.strip(" |") for part in summary.partition(" | "))
        detail = f"{cells}\n{detail}"
    elif head["gap"] == "|" and (sourced := _SOURCE_FIRST.fullmatch(summary)):
        source, summary = sourced.groups()
    elif cited := _SOURCE_LAST.search(summary, 1):
        source, summary = cited[1], summary[: cited.start()]
    if not summary:  # the date stands alone, above what happened
        summary, _, detail = detail.removeprefix("- ").partition("\n")
    fields = (_ENTITY.sub(_from_entity, field.strip()) for field in (summary, detail, source))
    return Entry(date.isoformat(), *fields) if summary else None
