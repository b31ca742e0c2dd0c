"""Read Hermes's two memory files, its skills, and the sessions in `state.db`."""

import hashlib
import json
import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from graphmem.errors import InvalidInput
from graphmem.files.importers.database import Row, opened
from graphmem.files.importers.findings import Turn
from graphmem.files.importers.model import Omission
from graphmem.files.importers.reading import (
    PRIVATE,
    Reading,
    guarded,
    named,
    notes_of,
    page,
    parse_time,
    read_files,
    said_in,
    skill,
    texts_in,
    with_holdings,
)
from graphmem.files.workspace.folder import read_text
from graphmem.model.nodes import digest
from graphmem.skills.skill_format import SKILL_FILE
from graphmem.text.host_additions import users_words
from graphmem.text.host_notes import Entry, is_struck

_MEMORIES = ("MEMORY.md", "USER.md")
_FILES = (*_MEMORIES, *(f"memories/{name}" for name in _MEMORIES), "SOUL.md", "state.db")
_SEPARATOR = re.compile(r"^§[ \t]*$", re.MULTILINE)
_JSON = "\0json:"
_ADDED = re.compile(
    r"<memory-context>.*?</memory-context>"
    r"|\A\[PRIOR CONTEXT — [^\]]*\]|\[END OF PRIOR CONTEXT — .*"
    r"|\A\[CONTEXT (?:COMPACTION|SUMMARY).*?(?:--- END OF CONTEXT SUMMARY[^\n]*|\Z)"
    r"|\[Your active task list was preserved .*",
    re.DOTALL,
)
_SKILL_CALL = re.compile(r'\[IMPORTANT: The user has invoked the "/?([^"]*)"')
_ASKED = re.compile(
    r".*(?:alongside the skill invocation|\nUser instruction): (.*?)(?:\n\n\[(?:Runtime note|Loaded as part).*)?",
    re.DOTALL,
)


def recognises(path: Path) -> bool:
    memories = path if path.name == "memories" else path.parent if path.name in _MEMORIES else path / "memories"
    kept_by_hermes = memories.name == "memories" and any((memories / name).is_file() for name in _MEMORIES)
    return kept_by_hermes or path.name in (".hermes", "state.db") or (path / "state.db").is_file()


def read(path: Path) -> Reading:
    path = path / ".hermes" if (path / ".hermes").is_dir() else path
    skills = path if "skills" in path.parts[-3:] or (path / SKILL_FILE).exists() else path / "skills"
    for file in [path / name for name in _FILES if (path / name).exists()] if path.is_dir() else [path]:
        yield from guarded(named(file), _read_file(file))
    if skills.is_dir():
        yield from read_files(skills, lambda file: _read_file(file) if file.name == SKILL_FILE else iter(()))
    for profile in sorted(path.glob("profiles/*/")):
        yield Omission(where=named(profile), cause="Another profile. Import it by itself, for an agent of its own.")


def _read_file(file: Path) -> Reading:
    if file.name == SKILL_FILE and _came_with_hermes(file.parent):
        yield Omission(where=named(file), cause="Skills that came with Hermes, and are as they came.")
    elif file.name == SKILL_FILE:
        yield from skill(file)
    elif file.name == "SOUL.md":
        yield from page(file, "hermes/SOUL.md", PRIVATE)
    elif file.suffix.lower() == ".md":
        texts = map(str.strip, _SEPARATOR.split(read_text(file)))
        yield from with_holdings(file, _notes(file, texts))
    else:
        yield from _sessions(file)


def _notes(file: Path, texts: Iterable[str]) -> Reading:
    """Yield the entries of a memory file, each with where and when Hermes wrote it, so that a pause can cover it."""
    home, changed = file.parent.parent if file.parent.name == "memories" else file.parent, file.stat().st_mtime
    writes: dict[str, tuple[list[str], datetime | None]] = {}
    with suppress(OSError, sqlite3.Error), opened(home / "state.db") as database:
        sessions = {row.text("id"): row for row in database.rows("sessions")}
        for row in database.rows("messages"):
            for text in _written_to_memory(row.text("tool_calls")):
                writes[text] = (
                    _folders(sessions.get(row.text("session_id"), Row()), home),
                    parse_time(row.get("timestamp")),
                )
    for text in texts:
        folders, at = writes.get(text, ([], None))
        notes = notes_of(named(file), [Entry(text, text, struck=is_struck(text))], parse_time(changed))
        yield from said_in(folders or [str(home)], notes, (at, at) if at else None)


def _written_to_memory(tool_calls: str) -> Iterator[str]:
    """Yield the entries that a message's calls of the `memory` tool wrote."""
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        for call in json.loads(tool_calls) if '"memory"' in tool_calls else ():
            if call["function"]["name"] == "memory":
                given = json.loads(call["function"]["arguments"])
                for write in given.get("operations") or [given]:
                    yield (write.get("content") or write.get("new_text") or "").strip()


def _folders(session: Row, home: Path) -> list[str]:
    """Say where a session took place, if that is known. A chat through the gateway is in no project."""
    if cwd := session.text("cwd"):
        return [cwd]
    return [] if session.text("source") in ("", "cli", "tui") else [str(home)]


def _came_with_hermes(folder: Path) -> bool:
    """Say whether a skill is as Hermes installed it, by the checksum in Hermes's manifest."""
    manifest = next(filter(Path.is_file, (above / ".bundled_manifest" for above in folder.parents[:4])), None)
    if not manifest:
        return False
    checksum = hashlib.md5(usedforsecurity=False)
    for file in sorted(file for file in folder.rglob("*") if file.is_file() and "__pycache__" not in file.parts):
        checksum.update(str(file.relative_to(folder)).encode(errors="replace") + file.read_bytes())
    return f":{checksum.hexdigest()}" in read_text(manifest)


def _sessions(path: Path) -> Reading:
    with opened(path) as database:
        if not {"sessions", "messages"} <= database.tables:
            raise InvalidInput("It has no tables `sessions` and `messages`, so it is not Hermes's state.db.")
        sessions = {row.text("id"): row for row in database.rows("sessions")}
        delegated = {name for name, row in sessions.items() if row.get("source") in ("subagent", "tool")}
        compacted: set[str] = set()

        def message(where: str, row: Row) -> Reading:
            session, role, text = row.text("session_id"), row.text("role"), _words(row.text("content"))
            text = users_words(text) if role == "user" else text
            said = digest(session, role, text.encode(errors="replace").hex())
            if session in delegated:
                yield Omission(where=where, cause="Subagents' turns.")
            elif not (row.get("active", 1) or row.get("compacted")):
                yield Omission(where=where, cause="Turns that the user took back.")
            elif role not in ("user", "assistant") or not text:
                yield Omission(where=where, cause="Tool calls, their results, summaries and the host's own messages.")
            elif said in compacted:
                yield Omission(where=where, cause="Repeats of turns from before a compaction, which copies them.")
            else:
                compacted.update([said] if row.get("compacted") else [])
                turn = {"session": session, "role": role, "text": text, "at": parse_time(row.get("timestamp"))}
                folders = _folders(sessions.get(session, Row()), path.parent)
                yield Turn.model_validate({"where": where, "folders": folders, **turn})

        yield from database.read("messages", message)


def _words(content: str) -> str:
    """Return a message as it was typed. Hermes puts a whole skill in the place of its slash command."""
    if content.startswith(_JSON):
        with suppress(ValueError, RecursionError):
            content = "\n".join(texts_in(json.loads(content.removeprefix(_JSON))))
    if call := _SKILL_CALL.match(content):
        asked = _ASKED.fullmatch(content)
        return asked[1].strip() if asked else f"/{call[1]}"
    return _ADDED.sub("", content).strip()
