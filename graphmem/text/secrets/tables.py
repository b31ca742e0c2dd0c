"""Find secrets in a table's column, which only the head of the column names: Markdown, CSV, tabs or aligned spaces."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from graphmem.text.secrets.labels import ATTRIBUTE, Label, Tie, Word, is_secret
from graphmem.text.secrets.patterns import lazy
from graphmem.text.secrets.values import Span

_LONGEST_ROW = 1000  # characters
_LONGEST_HEADING = 30
_NEXT_LINE = lazy(r"\r?\n([^\r\n]+)")
_DIVIDERS = {  # by what the row of headings must hold
    "|": lazy(r"(?<!\\)\|"),
    "</t": lazy(r"(?:</?t[dhr]>\s{0,9})++"),
    "\t": lazy("\t"),
    ",": lazy(","),
    "，": lazy("，"),
    ";": lazy(";"),
    "  ": lazy("  +"),
    " ": lazy(" +"),
}
_AROUND_A_VALUE = " \t`\"'*"


def in_columns(text: str, lowered: str, words: Sequence[Word]) -> Iterator[Span]:
    """Yield the secrets in each column whose heading is a label."""
    labels = (word for word in words if word.label != Label.LOGIN)
    reached = 0
    for start, in_line in groupby(
        labels, lambda word: text.rfind("\n", max(0, word.start - _LONGEST_ROW), word.start) + 1
    ):
        end = text.find("\n", start, start + _LONGEST_ROW)
        if start < reached or end < 0:
            continue
        divider = next((each for each in _DIVIDERS if each in text[start:end].strip()), "")
        headings = _cells(lowered, start, end, divider) if divider else []
        if not (columns := _columns(headings, list(in_line))) or (divider == " " and len(headings) > 5):
            continue
        while row := _NEXT_LINE.match(text, end):
            if row[1].strip("|-+:= "):
                if len(cells := _cells(text, *row.span(1), divider)) != len(headings):
                    break
                for place, label in columns.items():
                    yield from _in_cell(*cells[place], label, Tie.IMPLIED if divider == " " else Tie.STATED)
            reached = end = row.end()


def _columns(headings: list[tuple[int, str]], words: list[Word]) -> dict[int, Label]:
    """Return the label of each column that has one. A row with a long cell or a setting in it is no row of headings."""
    if any(len(cell.strip()) > _LONGEST_HEADING or not set(cell).isdisjoint("=:{") for _, cell in headings):
        return {}
    return {
        place: word.label
        for place, (start, cell) in enumerate(headings)
        for word in words
        if 0 <= word.start - start < len(cell) and not ATTRIBUTE.search(cell, word.end - start)
    }


def _cells(text: str, start: int, end: int, divider: str) -> list[tuple[int, str]]:
    """Return each cell of a row with the place where it begins. Markdown's outer bars are optional."""
    row = text[start:end]
    start, end = end - len(row.lstrip(" ").removeprefix("|")), start + len(row.rstrip(" \r").removesuffix("|"))
    edges = [each.span() for each in _DIVIDERS[divider].finditer(text, start, end)]
    starts, ends = [start, *(right for _, right in edges)], [*(left for left, _ in edges), end]
    return [(left, text[left:right]) for left, right in zip(starts, ends, strict=True)]


def _in_cell(start: int, cell: str, label: Label, tie: Tie) -> Iterator[Span]:
    """Yield the cell if it is a secret, or else any word of it that looks like one, as in `hunter2 (old)`."""
    values = [word.strip(_AROUND_A_VALUE) for word in cell.split()]
    for value in values[:4]:
        if is_secret(value[:200], label, tie if len(values) == 1 else Tie.IMPLIED):
            at = start + cell.index(value)
            yield Span(at, at + len(value), label.kind)
