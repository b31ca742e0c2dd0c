"""What the readers share: files, skills, notes and JSON lines, where one that is bad costs only itself."""

import json
import os
import platform
import posixpath
import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError

from graphmem.errors import GraphmemError, InvalidInput
from graphmem.graph.nodes import digest
from graphmem.hosts.wiring.block import without_block
from graphmem.importers.findings import Document, Failure, Finding, Omission, Statement
from graphmem.memory.likeness import LONGEST_STATEMENT
from graphmem.operation import invalid
from graphmem.progress import silent
from graphmem.text.decoding import clean, decode
from graphmem.text.frames import without_frames
from graphmem.text.skill_form import SKILL_FILE
from graphmem.workspace.batches import send_notes
from graphmem.workspace.files import File, ImportReport
from graphmem.workspace.folder import LARGEST_FILE, read_folder

Reading = Iterator[Finding | Omission]

PRIVATE = "private"
HOSTS_FOLDERS = (".claude", ".agents")
_NOT_ENTERED = ("node_modules", "__pycache__", "vendor")
_ESCAPED_BYTE = re.compile("[\udc80-\udcff]")


def named(path: Path) -> str:
    return clean(str(path))


def origin(path: Path) -> str:
    return digest(platform.node(), clean(os.path.realpath(path)))


def guarded(where: str, reading: Reading) -> Reading:
    try:
        yield from reading
    except ValidationError as error:
        yield Failure(where=where, cause=invalid(error.errors()).detail)
    except GraphmemError as error:
        yield Failure(where=where, cause=error.detail)
    except OSError as error:
        yield Failure(where=where, cause=f"{error.strerror}.")
    except sqlite3.Error as error:
        yield Failure(where=where, cause=f"SQLite cannot read it: {error}.")


def read_files(
    path: Path, reader: Callable[[Path], Reading], enters: Callable[[Path], bool] = lambda folder: True
) -> Reading:
    """Each file at or under a path, in order. A skill is its `SKILL.md` alone. Links are followed, as hosts do."""
    entered: set[Path] = set()

    def visit(here: Path) -> Reading:
        if not here.is_dir():
            yield from reader(here)
        elif (here == path or (_is_ordinary(here) and enters(here))) and here.resolve() not in entered:
            entered.add(here.resolve())
            for child in [here / SKILL_FILE] if (here / SKILL_FILE).is_file() else sorted(here.iterdir()):
                yield from guarded(named(child), visit(child))

    return guarded(named(path), visit(path))


def _is_ordinary(folder: Path) -> bool:
    hidden = folder.name.startswith(".") and folder.name not in HOSTS_FOLDERS
    return not (hidden or folder.name in _NOT_ENTERED or (folder / "pyvenv.cfg").exists())


def text_of(path: Path) -> str:
    if not path.is_file():
        raise InvalidInput("It is not a regular file.")
    if path.stat().st_size > LARGEST_FILE:
        raise InvalidInput(f"It is larger than {LARGEST_FILE // 1024**2} MB. Split it.")
    return decode(path.read_bytes()).text


def notes_in(path: Path, scope: str | None) -> Iterator[File | Omission]:
    """As the Markdown import reads them, so scope files and ignore files count."""
    files: list[File] = []

    def collect(batch: list[File]) -> ImportReport:
        files.extend(batch)
        return ImportReport()

    report, folder = send_notes(collect, read_folder(path), scope, silent), path if path.is_dir() else path.parent
    yield from (Failure(where=named(folder / each.path), cause=each.cause) for each in report.failed)
    yield from (Omission(where=named(folder / each.path), cause=each.cause) for each in report.ignored)
    yield from files


def page(path: Path, name: str, scope: str) -> Reading:
    """A Markdown file under this name, less the block that we keep in it. No scope file widens a private one."""
    for note in notes_in(path, scope):
        if isinstance(note, Omission):
            yield note
        elif (text := without_block(note.text)).strip():
            changed = {"path": clean(name), "text": text} | ({"scope": PRIVATE} if scope == PRIVATE else {})
            yield Document(where=named(path), origin=origin(path), file=note.model_copy(update=changed))


def skill(path: Path, scope: str | None = None) -> Reading:
    """From its `SKILL.md`, with all else in its folder."""
    for note in notes_in(path.parent, scope):
        if isinstance(note, Omission):
            yield note
        else:
            file = note.model_copy(update={"path": posixpath.join(clean(path.resolve().parent.name), SKILL_FILE)})
            yield Document(where=named(path), origin=origin(path), file=file)


def note(
    where: str,
    text: str,
    layer: Literal["knowledge", "strategy", "experience"] = "knowledge",
    at: datetime | None = None,
) -> Reading:
    """A statement, or a private page if it is too long for one."""
    if len(text := without_frames(clean(text)).strip()) > LONGEST_STATEMENT:
        file = File(path=f"notes/{digest(text)[:8]}.md", text=text, scope=PRIVATE)
        yield Document(where=where, origin=digest(text), file=file)
    elif text:
        yield Statement(where=where, text=text, layer=layer, at=at)


def json_lines(path: Path) -> Iterator[tuple[int, Any] | Failure]:
    """Each row after its line's number, read one by one."""
    for number, line in enumerate(_lines(path), 1):
        try:
            if line.strip():
                yield number, json.loads(line)
        except (ValueError, RecursionError):
            yield Failure(where=f"{named(path)}:{number}", cause="The line is not JSON. It may be half written.")


def _lines(path: Path) -> Iterable[str]:
    if not path.is_file():
        raise InvalidInput("It is not a regular file.")
    with path.open("rb") as file:
        encoding = json.detect_encoding(file.read(4))
    with path.open(encoding=encoding, errors="surrogateescape" if encoding == "utf-8" else "replace") as lines:
        yield from map(_in_any_encoding, lines)


def _in_any_encoding(line: str) -> str:
    """A line that was no UTF-8 still has its bytes."""
    if not _ESCAPED_BYTE.search(line):
        return line
    data = line.encode(errors="surrogateescape")
    try:
        return decode(data).text
    except InvalidInput:
        return data.decode(errors="replace")


def moment(value: object, *, per_second: int = 1) -> datetime | None:
    """From ISO text or a count since 1970. None if it is no time."""
    try:
        if isinstance(value, int | float):
            return datetime.fromtimestamp(value / per_second, UTC)
        return datetime.fromisoformat(value) if isinstance(value, str) else None
    except (ValueError, OverflowError, OSError):
        return None


def spoken(content: object) -> list[str]:
    """The texts of a message, which is a string or a list of blocks."""
    blocks = content if isinstance(content, list) else [content]
    texts = (block.get("text") if isinstance(block, dict) else block for block in blocks)
    return [text for text in texts if isinstance(text, str)]
