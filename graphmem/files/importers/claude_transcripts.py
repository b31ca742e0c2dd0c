"""A Claude Code transcript: what the user and the model said, out of all that the host logs."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from graphmem.files.importers.findings import Failure, Omission, Turn
from graphmem.files.importers.reading import Reading, guarded, json_lines, moment, named, spoken

_BLOCKS = {
    "tool_use": "Tool calls and their results.",
    "tool_result": "Tool calls and their results.",
    "thinking": "The model's thinking.",
    "redacted_thinking": "The model's thinking.",
    "image": "Pictures and attached documents.",
    "document": "Pictures and attached documents.",
}
_FROM_THE_HOST = "Messages from the host itself, such as a command's output."
_FLAGS = {
    "isSidechain": "Subagents' turns.",
    "isCompactSummary": "Summaries made at compaction. The turns that they sum up are kept.",
    "isMeta": _FROM_THE_HOST,
    "isApiErrorMessage": _FROM_THE_HOST,
}
_RESULTS = ("toolUseResult", "sourceToolUseID")
_OUTPUT = r"(?:local-command-std(?:out|err)|bash-(?:std(?:out|err)|exit-code)|task-notification)"
# Output may hold any tag, its own closing one too, so it runs to the end of its block.
_ADDED = re.compile(
    rf"(?:^|(?<=>))[ \t]*+(?:<{_OUTPUT}>.*"
    r"|<(system-reminder|local-command-caveat|ide_\w++|[\w-]+-hook)(?: [^<>]*+)?>.*?(?:</\1>|\Z))"
    r"|<system-reminder>(?:(?!<system-reminder>).)*?</system-reminder>"
    r"|\A\[Request interrupted by user[^\]]*\]\Z",
    re.DOTALL | re.MULTILINE,
)
# The host's tags have a hyphen or an underscore, which those of HTML lack. Only some wrap what the user gave.
_ENVELOPE = re.compile(rf"<(?!pasted|command-|bash-input)([a-z]++[-_][\w-]++)[ >].*</\1>|.*</{_OUTPUT}>", re.DOTALL)
_TYPED = re.compile(r"<(command-name|command-args|bash-input)>(.*?)(?:</\1>|\Z)", re.DOTALL)


def is_transcript(path: Path) -> bool:
    rows = islice(json_lines(path), 50) if path.suffix == ".jsonl" and path.is_file() else ()
    return any(isinstance(row, tuple) and isinstance(row[1], dict) and "sessionId" in row[1] for row in rows)


def read_transcript(path: Path) -> Reading:
    where, left_out, seen = named(path), Counter[str](), set[str]()
    at, folders = moment(path.stat().st_mtime), _Folders(path)
    for line in json_lines(path):
        if isinstance(line, Failure):
            yield line
            continue
        number, row = line
        folders.follow(row)
        if not (said := _said(row)) or str(row.get("uuid") or number) in seen:
            continue
        seen.add(str(row.get("uuid") or number))
        at = moment(row.get("timestamp")) or at
        if text := _words(row, *said, left_out):
            fields = {"session": row.get("sessionId") or path.stem, "role": said[0], "text": text, "at": at}
            fields["folders"] = folders.of_turn(said[0])
            yield from guarded(f"{where}:{number}", _turn(where, fields))
    yield from (Omission(where=where, cause=cause, count=count) for cause, count in left_out.items())


def folders_of(project: Path) -> list[str]:
    """Find where the sessions in a folder under `projects/` began. Without any, its name stands for that."""
    rows = (row for log in project.glob("*.jsonl") if log.is_file() for row in islice(json_lines(log), 50))
    found = (row[1].get("cwd") for row in rows if isinstance(row, tuple) and isinstance(row[1], dict))
    return [next((cwd for cwd in found if isinstance(cwd, str)), project.name)]


class _Folders:
    """Where a session began, where it is, and where its present turn has edited files. Hooks go by the same."""

    def __init__(self, transcript: Path) -> None:
        self._project, self._began, self._here, self._edited = transcript.parent.name, "", "", set[str]()

    def follow(self, row: object) -> None:
        match row:
            case {"cwd": str(cwd)}:
                self._began, self._here = self._began or cwd, cwd
        match row:
            case {"message": {"content": list(blocks)}}:
                self._edited.update(filter(None, map(_edited_folder, blocks)))

    def of_turn(self, role: str) -> set[str]:
        if role == "user":
            self._edited.clear()
        return {self._began, self._here, *self._edited} - {""} if self._began else {self._project, *self._edited}


def _edited_folder(block: object) -> str | None:
    match block:
        case {"name": "Edit" | "MultiEdit" | "Write", "input": {"file_path": str(path)}}:
            return str(Path(path).parent)
    return None


def _turn(where: str, fields: dict[str, Any]) -> Iterator[Turn]:
    yield Turn(where=where, **fields)


def _said(row: object) -> tuple[str, object] | None:
    """Who spoke, and the content. What the user types while the model works is logged as an attachment."""
    match row:
        case {"type": "user" | "assistant" as role, "message": {"content": content}}:
            return role, content
        case {"attachment": {"type": "queued_command", "prompt": content} as queued} if _is_human(queued):
            return "user", content
    return None


def _is_human(row: dict[Any, Any]) -> bool:
    sender = row.get("origin")
    is_output = row.get("commandMode") == "task-notification"
    return not (row.get("isMeta") or is_output) and (
        not isinstance(sender, dict) or sender.get("kind", "human") == "human"
    )


def _words(row: dict[str, Any], role: str, content: object, left_out: Counter[str]) -> str:
    cause = next((cause for flag, cause in _FLAGS.items() if row.get(flag)), None)
    match row:
        case {"message": {"model": "<synthetic>"}}:
            cause = _FROM_THE_HOST
    if cause or not _is_human(row):
        left_out[cause or _FROM_THE_HOST] += 1
        return ""
    kinds = (
        [str(block.get("type")) for block in content if isinstance(block, dict)] if isinstance(content, list) else []
    )
    left_out.update(_BLOCKS.get(kind, _BLOCKS["tool_use"]) for kind in kinds if kind != "text")
    texts = [] if "tool_result" in kinds or any(map(row.get, _RESULTS)) else spoken(content)
    text = "\n".join(filter(None, map(_typed, texts) if role == "user" else texts)).strip()
    if texts and role == "user" and not text:
        left_out[_FROM_THE_HOST] += 1
    return text


def _typed(text: str) -> str:
    """A slash command or a shell command as the user typed it, and nothing that the host put around it."""
    text = _ADDED.sub("", text).strip()
    if not text.startswith(("<command-", "<bash-input>")):
        return "" if _ENVELOPE.fullmatch(text) else text
    parts = dict(_TYPED.findall(text))
    if "bash-input" in parts:
        return f"!{parts['bash-input']}"
    return f"{parts.get('command-name', '')} {parts.get('command-args', '')}".strip()
