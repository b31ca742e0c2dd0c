"""A Claude Code transcript: what the user and the model said, out of all that the host logs."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from graphmem.importers.findings import Failure, Omission, Turn
from graphmem.importers.reading import Reading, guarded, json_lines, moment, named, spoken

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
_ADDED = re.compile(
    r"^[ \t]*+<(system-reminder|local-command-\w+|bash-std(?:out|err)|ide_\w+"
    r"|task-notification|user-prompt-submit-hook)>"
    r".*?(?:</\1>|\Z)|\A\[Request interrupted by user[^\]]*\]\Z",
    re.DOTALL | re.MULTILINE,
)
_TYPED = re.compile(r"<(command-name|command-args|bash-input)>(.*?)(?:</\1>|\Z)", re.DOTALL)


def is_transcript(path: Path) -> bool:
    rows = islice(json_lines(path), 50) if path.suffix == ".jsonl" and path.is_file() else ()
    return any(isinstance(row, tuple) and isinstance(row[1], dict) and "sessionId" in row[1] for row in rows)


def read_transcript(path: Path) -> Reading:
    where, left_out, seen = named(path), Counter[str](), set[str]()
    at = moment(path.stat().st_mtime)
    for line in json_lines(path):
        if isinstance(line, Failure):
            yield line
            continue
        number, row = line
        if not (said := _said(row)) or str(row.get("uuid") or number) in seen:
            continue
        seen.add(str(row.get("uuid") or number))
        at = moment(row.get("timestamp")) or at
        if text := _words(row, *said, left_out):
            fields = {"session": row.get("sessionId") or path.stem, "role": said[0], "text": text, "at": at}
            yield from guarded(f"{where}:{number}", _turn(where, fields))
    yield from (Omission(where=where, cause=cause, count=count) for cause, count in left_out.items())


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
    return not row.get("isMeta") and (not isinstance(sender, dict) or sender.get("kind", "human") == "human")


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
    texts = spoken(content)
    text = "\n".join(filter(None, map(_typed, texts) if role == "user" else texts)).strip()
    if texts and role == "user" and not text:
        left_out[_FROM_THE_HOST] += 1
    return text


def _typed(text: str) -> str:
    """A slash command or a shell command as the user typed it, and nothing that the host put around it."""
    text = _ADDED.sub("", text).strip()
    if not text.startswith(("<command-", "<bash-input>")):
        return text
    parts = dict(_TYPED.findall(text))
    if "bash-input" in parts:
        return f"!{parts['bash-input']}"
    return f"{parts.get('command-name', '')} {parts.get('command-args', '')}".strip()
