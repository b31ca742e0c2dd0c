"""Reads and writes routing tables, which say what to load for each kind of task: `| Task | Signals | Load | Note |`."""

import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from pydantic import ValidationError

from graphmem.errors import InvalidInput
from graphmem.genes.model import Route
from graphmem.text.form_values import (
    NAME_LENGTH,
    as_typed,
    explain,
    is_nothing,
    quote,
    read_name,
    read_phrases,
    split_items,
    unquote,
    write_phrases,
    write_value,
)
from graphmem.text.markdown.outline import Outline
from graphmem.text.markdown.references import LINK, WIKILINK, link_target, page_name

# Whole headers only: "CPU load" and "加载时间" head ordinary tables.
_DOCUMENTS = r"(?:doc(?:ument)?s?|files?|crystals?|pages?)"
_COLUMNS = {
    "name": re.compile(r"(?:task|route)s?(?: (?:type|name|kind))?|(?:任务|路由)(?:类型|名称|场景)?"),
    "signals": re.compile(r"signals?|triggers?|keywords?|(?:触发)?(?:信号|关键词)|触发(?:词|条件)"),
    "loads": re.compile(
        rf"loads?(?: {_DOCUMENTS})?|(?:what|{_DOCUMENTS}) to load|(?:应该?|需要?)?加载的?(?:文档|文件|内容|晶体)?"
    ),
    "note": re.compile(r"notes?|comments?|description|备注|说明"),
}
_CELL_BORDER = re.compile(r"(?<!\\)\|")
_LINE_BREAK = re.compile(r"<br\s*+/?>", re.I)
_QUANTITY = re.compile(r"[~<>]?[\d.,]++ ?(?:%|[a-z/]{1,5})?|high|medium|low|heavy|light|[高中低]", re.I)
_CODE_OR_LINK = re.compile(rf"`(?P<path>[^`]++)`|{LINK.pattern}")


@dataclass(frozen=True)
class _Table:
    """A Markdown table that was found in a text."""

    header: list[str]
    columns: list[str | None]  # the field that each column fills
    rows: dict[int, list[str]]  # by line
    lines: range


def has_routing_table(text: str) -> bool:
    """Say whether a text holds a routing table."""
    return next(_tables(as_typed(text)), None) is not None


def read_routes(text: str) -> list[Route]:
    """Read the routes of every routing table in a text. Rows for the same task are joined."""
    routes: dict[str, Route] = {}
    for table in _tables(as_typed(text)):
        for number, cells in table.rows.items():
            try:
                route = _route(table, cells)
                key = route.name.casefold()
                routes[key] = _joined(routes[key], route) if key in routes else route
            except ValidationError as error:
                name = "".join(cells[table.columns.index("name") :][:1])[:NAME_LENGTH]
                raise InvalidInput(f"Route {name!r} (line {number + 1}): {explain(error)}.") from None
    return list(routes.values())


def without_routes(text: str) -> str:
    """Return a text without its routing tables."""
    text = as_typed(text)
    return without_lines(text, {number for table in _tables(text) for number in table.lines})


def without_lines(text: str, numbers: Container[int]) -> str:
    """Return a text without the lines of these numbers, which count from 0."""
    rest = "\n".join(line for number, line in enumerate(text.split("\n")) if number not in numbers)
    return rest.strip("\n") + "\n" if rest.strip() else ""


def write_routes(routes: Sequence[Route]) -> str:
    """Write routes as one Markdown table."""
    rows = [["Task", "Signals", "Load", "Note"], ["---"] * 4, *map(_route_cells, routes)]
    return "".join("| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |\n" for row in rows)


def _route_cells(route: Route) -> list[str]:
    return [
        write_value(route.name, lambda name: read_name(name) == name),
        write_phrases(route.signals),
        ", ".join(map(write_load, route.loads)),
        route.note and write_value(route.note, lambda note: _note(note) == note),
    ]


def write_load(name: str) -> str:
    """Write a document's name as a wikilink, or in quotes if a wikilink would not read back the same."""
    is_plain = quote(name) == f'"{name}"' and not re.search(r"[\[\]`]", name)
    return f"[[{name}]]" if is_plain and list(read_loads(f"[[{name}]]")) == [name] else quote(name)


def _tables(text: str) -> Iterator[_Table]:
    """Find the routing tables among a text's tables."""
    outline = Outline(text)
    for lines in outline.tables():
        header = _cells(outline.lines[lines[0]])
        rows = {number: _row(outline.lines[number], len(header)) for number in lines[2:]}
        filled = {number: cells for number, cells in rows.items() if any(cells)}
        if _is_routing(table := _Table(header, [_column(cell) for cell in header], filled, lines)):
            yield table


def _column(header: str) -> str | None:
    """Return the field of a route that a column's header names, if any."""
    label = " ".join(re.split("[(（]", header)[0].strip("*_`:： ").casefold().split())
    return next((field for field, pattern in _COLUMNS.items() if pattern.fullmatch(label)), None)


def _is_routing(table: _Table) -> bool:
    """Say whether a table has a column of tasks and one of documents to load."""
    if "name" not in table.columns or "loads" not in table.columns:
        return False
    column = table.columns.index("loads")
    loads = [cell for cells in table.rows.values() for cell in cells[column : column + 1] if cell]
    return (
        sum(bool(_QUANTITY.fullmatch(cell)) for cell in loads) <= len(loads) / 2
    )  # else "load" means an amount of work


def _cells(line: str) -> list[str]:
    cells = _CELL_BORDER.split(line.strip().removeprefix("|"))
    return [cell.strip().replace(r"\|", "|") for cell in (cells if cells[-1] else cells[:-1])]


def _row(line: str, width: int) -> list[str]:
    """Split a row into cells. If that gives too many, take the bar in a `[[page|alias]]` as part of its link."""
    cells = _cells(line)
    return cells if len(cells) <= width else _cells(WIKILINK.sub(lambda link: _CELL_BORDER.sub(r"\\|", link[0]), line))


def _route(table: _Table, cells: list[str]) -> Route:
    """Read one row of a table as a route."""
    name = ""
    signals: list[str] = []
    loads: list[str] = []
    notes: list[str] = []
    for header, column, cell in zip_longest(
        table.header[: len(cells)], table.columns[: len(cells)], cells, fillvalue=""
    ):
        if column == "name" and not name:
            name = read_name(cell)
        elif column == "signals":
            signals += read_phrases(_LINE_BREAK.sub("\n", cell))
        elif column == "loads":
            loads += read_loads(cell)
        elif note := _note(cell):  # a column of the user's own is kept in the note
            notes.append(f"{header}: {note}" if header and column != "note" else note)
    return Route(name=name, signals=signals, loads=loads, note="; ".join(notes))


def _joined(first: Route, second: Route) -> Route:
    """Join two rows for the same task into one route."""
    note = "; ".join(dict.fromkeys(filter(None, (first.note, second.note))))
    return Route(name=first.name, signals=first.signals + second.signals, loads=first.loads + second.loads, note=note)


def _note(cell: str) -> str:
    return "" if is_nothing(cell) else unquote(cell) or _LINE_BREAK.sub(" ", cell)


def read_loads(cell: str) -> Iterator[str]:
    """Read the names of documents. A URL or an attachment is kept as written, so it can be reported as missing."""
    for item in split_items(_LINE_BREAK.sub("\n", cell)):
        if exact := unquote(item):
            yield exact
        elif marked := [
            found for found in _CODE_OR_LINK.finditer(item) if any(found.group("path", "wiki", "destination"))
        ]:
            for found in marked:
                written = found["path"] or found["wiki"] or found["destination"]
                yield (page_name(written) if found["path"] else link_target(found)) or written
        else:
            yield from (page_name(read_name(name)) or name for name in item.split(" + "))
