"""Read the database of MemOS's local plug-in, in its present form or its first. All of it is one agent's."""

import re
import sqlite3
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from graphmem.errors import InvalidInput
from graphmem.files.importers.database import Database, Row, opened
from graphmem.files.importers.findings import Document, Turn
from graphmem.files.importers.model import Omission
from graphmem.files.importers.reading import (
    PRIVATE,
    Reading,
    gone,
    guarded,
    named,
    note,
    parse_time,
    texts_in,
    with_holdings,
)
from graphmem.files.workspace.model import File
from graphmem.model.nodes import digest
from graphmem.skills.skill_format import SKILL_FILE, write_skill
from graphmem.text.decoding import clean

_PLACES = ("memos.db", "data/memos.db", "memos-plugin/data/memos.db", "memos-local/memos.db")
_IN_USE = ("active", "completed")
_NOT_KEPT = {"episodes": "Episodes' rewards.", "feedback": "Feedback scores."}


def recognises(path: Path) -> bool:
    return any(file.name == "memos.db" for file in _databases(path))


def host(path: Path) -> str:
    """Return the name of the host that ran the plug-in, since the memories are that host's."""
    hosts: Counter[str] = Counter()
    for file in _databases(path):
        with suppress(sqlite3.Error, OSError), opened(file) as database:
            hosts.update(row.text("agent") for row in database.rows("sessions"))
    return next((name for name, _ in hosts.most_common() if re.fullmatch(r"\w[\w.-]{0,63}", name)), "memos")


def read(path: Path) -> Reading:
    for file in _databases(path):
        yield from with_holdings(file, guarded(named(file), _read_database(file)))


def _databases(path: Path) -> list[Path]:
    return [file for file in (path, *(path / place for place in _PLACES)) if file.is_file()]


def _read_database(path: Path) -> Reading:
    with opened(path) as database:
        if not database.tables & {"traces", "policies", "chunks"}:
            raise InvalidInput("It has no table `traces` or `chunks`, so it is not from MemOS's local plug-in.")
        texts = {row.text("skill_id"): row.text("content") for row in _versions(database)}
        readers: dict[str, Callable[[str, Row], Reading]] = {
            "policies": _policy,
            "decision_repairs": _repair,
            "world_model": _world_model,
            "skills": lambda where, row: _skill(where, row, texts.get(row.text("id"))),
            "tasks": _task,
            "traces": _trace,
            "chunks": _chunk,
        }
        for table, reader in readers.items():
            yield from database.read(table, _if_in_use(reader))
        for table, cause in _NOT_KEPT.items():
            if count := sum(1 for _ in database.rows(table)):
                yield Omission(where=f"{database.name} ({table})", cause=cause, count=count)
        if len(owners := _owners(database)) > 1:
            cause = f"Which of its profiles ({', '.join(owners)}) each memory belonged to. One agent gets them all."
            yield Omission(where=database.name, cause=cause)


def _versions(database: Database) -> list[Row]:
    return sorted(database.rows("skill_versions"), key=lambda row: row.text("version").zfill(9))


def _owners(database: Database) -> list[str]:
    rows = (row for table in ("sessions", "tasks") for row in database.rows(table))
    return sorted({row.text("owner_profile_id") or row.text("owner") for row in rows} - {""})


def _if_in_use(reader: Callable[[str, Row], Reading]) -> Callable[[str, Row], Reading]:
    def read_row(where: str, row: Row) -> Reading:
        if (status := row.text("status") or row.text("dedup_status") or "active") in _IN_USE:
            yield from reader(where, row)
        else:
            yield Omission(where=where, cause=f"What MemOS marks as {status}.")
            yield from gone(guarded(where, reader(where, row)))

    return read_row


def _policy(where: str, row: Row) -> Reading:
    guidance = row.json("decision_guidance_json")
    parts = {
        "When": row.text("trigger"),
        "Do": row.text("procedure"),
        "Check": row.text("verification"),
        "Limits": row.text("boundary"),
        "Prefer": "; ".join(texts_in(guidance.get("preference"))),
        "AVOID": "; ".join(texts_in(guidance.get("antiPattern"))),
    }
    return note(where, f"{row.text('title')}\n{_labelled(parts)}", "strategy", _time(row))


def _repair(where: str, row: Row) -> Reading:
    parts = {"Prefer": row.text("preference"), "AVOID": row.text("anti_pattern")}
    return note(where, _labelled(parts), "experience", _time(row))


def _world_model(where: str, row: Row) -> Reading:
    yield _page(where, row, "world", row.text("body"))


def _task(where: str, row: Row) -> Reading:
    if row.text("summary").strip():
        yield _page(where, row, "tasks", row.text("summary"))


def _skill(where: str, row: Row, whole: str | None) -> Reading:
    name, guide = row.text("name"), row.text("invocation_guide")
    description = str(row.json("procedure_json").get("summary") or row.text("description") or name.replace("_", " "))
    yield _document(
        where, row, f"{name.replace('/', '-')}/{SKILL_FILE}", whole or write_skill(name, description, guide)
    )


def _trace(where: str, row: Row) -> Reading:
    """Read a trace, which is one step. Only a turn's first has the user's words, and only its last the reply."""
    for role, column in (("user", "user_text"), ("assistant", "agent_text")):
        if text := row.text(column).strip():
            yield _turn(where, row.text("session_id"), role, text, row)
    if row.text("tool_calls_json") not in ("", "[]"):
        yield Omission(where=where, cause="Tool calls and their results.")
    if row.text("summary") or row.text("agent_thinking"):
        yield Omission(where=where, cause="Steps' summaries and the model's thinking. The turns themselves are kept.")
    yield from note(where, row.text("reflection"), "experience", _time(row))


def _chunk(where: str, row: Row) -> Reading:
    if (role := row.text("role")) in ("user", "assistant"):
        yield _turn(where, row.text("session_key"), role, row.text("content"), row)
    else:
        yield Omission(where=where, cause="Tool calls and their results.")


def _turn(where: str, session: str, role: str, text: str, row: Row) -> Turn:
    return Turn.model_validate({"where": where, "session": session, "role": role, "text": text, "at": _time(row)})


def _page(where: str, row: Row, folder: str, body: str) -> Document:
    title = " ".join(row.text("title").split()) or row.text("id")
    text = body if body.startswith("# ") else f"# {title}\n\n{body}\n"
    return _document(where, row, f"memos/{folder}/{title[:100].replace('/', '-')}.md", text)


def _document(where: str, row: Row, path: str, text: str) -> Document:
    file = File(path=clean(path), text=clean(text), scope=PRIVATE)
    return Document(where=where, origin=digest("memos", row.text("id")), file=file)


def _labelled(parts: dict[str, str]) -> str:
    return "\n".join(f"{label}: {text.strip()}" for label, text in parts.items() if text.strip())


def _time(row: Row) -> datetime | None:
    return parse_time(row.get("ts") or row.get("created_at"), per_second=1000)
