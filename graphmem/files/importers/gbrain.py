"""Read what `gbrain export` writes: a page for each slug, with its tags and timeline, and raw data beside it."""

import posixpath
import re
from pathlib import Path

from graphmem.files.importers.findings import Document, Gone
from graphmem.files.importers.model import Omission
from graphmem.files.importers.reading import PRIVATE, Reading, named, notes_in, with_holdings
from graphmem.files.provenance import origin_of
from graphmem.files.workspace.model import File
from graphmem.text.markdown.front_matter import split_front_matter

_TABLE = re.compile(r"<!--+ *gbrain:(facts|takes):begin *-+->\n?(.*?)(?:<!--+ *gbrain:\1:end *-+->|\Z)", re.DOTALL)
_CELL = re.compile(r"(?<!\\)\|")
_SUPERSEDED = re.compile(r"superseded by (?:fact )?#?\d")
_FORGOTTEN = re.compile(r"(?:^|[|;] ?)forgotten ?:")


def recognises(path: Path) -> bool:
    return (path / "gbrain.yml").is_file() or any(any(path.glob(f"{under}.raw/*.json")) for under in ("", "*/"))


def read(path: Path) -> Reading:
    folder = path if path.is_dir() else path.parent
    for note in notes_in(path, None):
        if isinstance(note, Omission):
            yield note
        elif note.path.lower().endswith(".json"):
            yield Omission(where=named(folder / note.path), cause="It is not a page.")
        else:
            yield from _page(folder / note.path, note)
    for sidecar in sorted(path.glob("**/.raw/*.json")):
        yield Omission(where=named(sidecar), cause="The raw data that a page was made from.")


def _page(path: Path, file: File) -> Reading:
    """Yield a page, and a private page with its private facts and all its takes.

    gbrain keeps those, and private pages, from remote agents, and so do we.
    """
    where = named(path)
    if str(split_front_matter(file.text)[0].get("visibility")).lower() == "private":
        file = file.model_copy(update={"scope": PRIVATE})
    held_back: list[str] = []
    forgotten: list[str] = []

    def without_private_rows(table: re.Match[str]) -> str:
        lines = [line for line in table[2].split("\n") if line.strip()]
        head, columns, shown, hidden = lines[:2], _cells("".join(lines[:1])), list[str](), list[str]()
        for row in lines[2:]:
            is_open = table[1] == "facts" and dict(zip(columns, _cells(row), strict=False)).get("visibility") == "world"
            (forgotten if _is_forgotten(row) else shown if is_open or file.scope == PRIVATE else hidden).append(row)
        if hidden:
            held_back.append("\n".join([*head, *hidden]))
        return table[0] if shown == lines[2:] else "\n".join([*head, *shown]) if shown else ""

    shown = file.model_copy(update={"text": _TABLE.sub(without_private_rows, file.text)})
    dropped = [*forgotten, *(row for table in held_back for row in table.split("\n")[2:])]
    yield Document(where=where, origin=origin_of(path), file=shown, dropped="\n".join(dropped))
    slug = posixpath.splitext(file.path)[0]
    text = "\n\n".join([f"Private facts and takes on [[{slug}]].", *held_back]) + "\n"
    private = Document(
        where=where, origin=origin_of(path), file=File(path=f"{slug}-private.md", text=text, scope=PRIVATE)
    )
    yield from with_holdings(path, iter([private if held_back else Gone(private)]))
    if forgotten:
        yield Omission(where=where, cause="Facts and takes that gbrain has forgotten.", count=len(forgotten))


def _is_forgotten(row: str) -> bool:
    """Say whether gbrain has forgotten the claim in a row.

    It strikes through a claim that is not in force. Only one that was superseded is still history.
    """
    cells = _cells(row)
    is_superseded = any(_SUPERSEDED.search(cell) for cell in cells if not cell.startswith("~~"))
    is_struck = any(cell.startswith("~~") and cell.endswith("~~") for cell in cells)
    return (is_struck and not is_superseded) or any(map(_FORGOTTEN.search, cells))


def _cells(row: str) -> list[str]:
    return [cell.strip().lower() for cell in _CELL.split(row.strip())]
