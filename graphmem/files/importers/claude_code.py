"""Read Claude Code's home, its transcripts, or a project's instructions and skills."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from graphmem.files.importers.findings import Document, Turn
from graphmem.files.importers.model import Failure, Omission
from graphmem.files.importers.reading import (
    HOSTS_FOLDERS,
    PRIVATE,
    Reading,
    guarded,
    json_lines,
    named,
    page,
    parse_time,
    read_files,
    said_in,
    skill,
    texts_in,
)
from graphmem.files.workspace.git_ignores import ignored_within
from graphmem.local.project import project_of, repository_of
from graphmem.skills.skill_format import SKILL_FILE
from graphmem.text.markdown.outline import hide_code

_FOLDER = ".claude"
_PERSONAL = "CLAUDE.local.md"
_INSTRUCTIONS = ("CLAUDE.md", "AGENTS.md", _PERSONAL)
_KEPT_IN_IT = ("projects", "skills", "rules", "commands", "agents")
_INCLUDED = re.compile(r"(?<!\S)@([\w~./-]+\.\w+)")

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


def recognises(path: Path) -> bool:
    return path.name in (_FOLDER, *_INSTRUCTIONS) or is_transcript(path) or _home_of(path) is not None


def read(path: Path) -> Reading:
    path = path / _FOLDER if _is_home(path / _FOLDER) else path
    home = _home_of(path)

    def enters(folder: Path) -> bool:
        if folder.parent == home or folder.parent.name == _FOLDER:
            return folder.name in _KEPT_IN_IT
        return bool(home) or not folder.is_symlink() or "skills" in folder.parts[-2:]

    return read_files(path, lambda file: _in_home(file, home) if home else _in_project(file, path), enters)


def _is_home(folder: Path) -> bool:
    if folder == Path.home().resolve() / _FOLDER:
        return folder.is_dir()
    logs = (next(folder.glob(pattern), None) for pattern in ("projects/*/*.jsonl", "projects/*/memory/MEMORY.md"))
    return any(log and (folder.name == _FOLDER or log.suffix == ".md" or is_transcript(log)) for log in logs)


def _home_of(path: Path) -> Path | None:
    inside = (folder.parent for folder in (path, *path.parents) if folder.name in _KEPT_IN_IT)
    return next(filter(_is_home, (path, *inside, *([path.parent] if path.is_file() else []))), None)


def _in_home(file: Path, home: Path) -> Reading:
    match file.relative_to(home).parts:
        case ("projects", _, _) if file.suffix == ".jsonl":
            yield from read_transcript(file)
        case ("projects", _, _, "subagents", *_) if file.suffix == ".jsonl":
            yield Omission(where=named(file), cause="Subagents' transcripts.")
        case ("projects", project, "memory", *rest) if file.suffix == ".md":
            memory = page(file, "/".join(["claude-code", project.strip("-")[-100:], *rest]), PRIVATE)
            yield from said_in(folders_of(home / "projects" / project), memory)
        case ("skills", *_) if file.name == SKILL_FILE:
            yield from skill(file)
        case ("CLAUDE.md" | "AGENTS.md",) | ("rules", *_) if file.suffix == ".md":
            yield from _instructions(file, f"claude-code/{file.relative_to(home).as_posix()}", PRIVATE)
        case ("commands" | "agents", *_) if file.suffix == ".md":
            yield _no_place(file)


def _in_project(file: Path, given: Path) -> Reading:
    part = next((folder.name for folder in file.parents if folder.parent.name in HOSTS_FOLDERS), None)
    if file.suffix == ".jsonl" and (file == given or (file.parent == given and is_transcript(file))):
        yield from read_transcript(file)
    elif file.name == SKILL_FILE and ("skills" in (part, given.name) or given in (file, file.parent)):
        yield from _of_project(file)
    elif file.suffix == ".md" and part in ("commands", "agents"):
        yield _no_place(file)
    elif file.name in _INSTRUCTIONS or (file.suffix == ".md" and (part == "rules" or file == given)):
        yield from _of_project(file)


def _of_project(file: Path) -> Reading:
    """Read a project's instruction file or skill into that project's scope.

    Outside a repository there is no project to share with, so it is the agent's own. So is what git ignores.
    """
    folder = next((above.parent for above in file.parents if above.name in HOSTS_FOLDERS), file.parent)
    root, project = repository_of(folder) or folder, project_of(folder)
    scope = f"project:{project}" if project and file.name != _PERSONAL else PRIVATE
    is_ignored = scope != PRIVATE and file.resolve().is_relative_to(root) and ignored_within(root, [file.resolve()])
    if scope != PRIVATE and not file.resolve().is_relative_to(root):
        yield Omission(where=named(file), cause="It is a link to somewhere outside the project.")
    elif file.name == SKILL_FILE:
        yield from skill(file, PRIVATE if is_ignored else scope)
    elif scope == PRIVATE:
        yield from _instructions(file, f"claude-code/{root.name}/{Path(os.path.relpath(file, root)).as_posix()}", scope)
    else:  # CLAUDE.md is often a link to AGENTS.md
        yield from _instructions(file, file.resolve().relative_to(root).as_posix(), PRIVATE if is_ignored else scope)


def _instructions(file: Path, name: str, scope: str) -> Reading:
    for found in page(file, name, scope):
        yield found
        for other in _INCLUDED.findall(hide_code(found.file.text)) if isinstance(found, Document) else ():
            if Path(other).name not in _INSTRUCTIONS:
                yield Omission(where=named(file), cause=f"The file that it includes as @{other}.")


def _no_place(file: Path) -> Omission:
    return Omission(where=named(file), cause="Slash commands and subagents' definitions.")


def is_transcript(path: Path) -> bool:
    rows = islice(json_lines(path), 50) if path.suffix == ".jsonl" and path.is_file() else ()
    return any(isinstance(row, tuple) and isinstance(row[1], dict) and "sessionId" in row[1] for row in rows)


def read_transcript(path: Path) -> Reading:
    """Yield what the user and the model said, out of all that the host logs, and count the rest."""
    where, left_out, seen = named(path), Counter[str](), set[str]()
    at, folders = parse_time(path.stat().st_mtime), _Folders(path)
    for line in json_lines(path):
        if isinstance(line, Failure):
            yield line
            continue
        number, row = line
        folders.follow(row)
        if not (said := _said(row)) or str(row.get("uuid") or number) in seen:
            continue
        seen.add(str(row.get("uuid") or number))
        at = parse_time(row.get("timestamp")) or at
        if text := _words(row, *said, left_out):
            fields = {"session": row.get("sessionId") or path.stem, "role": said[0], "text": text, "at": at}
            fields["folders"] = folders.of_turn(said[0])
            yield from guarded(f"{where}:{number}", _as_turn(where, fields))
    yield from (Omission(where=where, cause=cause, count=count) for cause, count in left_out.items())


def folders_of(project: Path) -> list[str]:
    """Find where the sessions in a folder under `projects/` began. Without any, its name stands for that."""
    rows = (row for log in project.glob("*.jsonl") if log.is_file() for row in islice(json_lines(log), 50))
    found = (row[1].get("cwd") for row in rows if isinstance(row, tuple) and isinstance(row[1], dict))
    return [next((cwd for cwd in found if isinstance(cwd, str)), project.name)]


class _Folders:
    """Tracks where a session began, where it is, and where its present turn has edited files, as hooks do."""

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


def _as_turn(where: str, fields: dict[str, Any]) -> Iterator[Turn]:
    yield Turn(where=where, **fields)


def _said(row: object) -> tuple[str, object] | None:
    """Return a row's speaker and content. What the user types while the model works is logged as an attachment."""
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
    """Return the text that was said in a row, and count in `left_out` what is dropped from it."""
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
    texts = [] if "tool_result" in kinds or any(map(row.get, _RESULTS)) else texts_in(content)
    text = "\n".join(filter(None, map(_typed, texts) if role == "user" else texts)).strip()
    if texts and role == "user" and not text:
        left_out[_FROM_THE_HOST] += 1
    return text


def _typed(text: str) -> str:
    """Return a message, a slash command or a shell command as the user typed it, without the host's additions."""
    text = _ADDED.sub("", text).strip()
    if not text.startswith(("<command-", "<bash-input>")):
        return "" if _ENVELOPE.fullmatch(text) else text
    parts = dict(_TYPED.findall(text))
    if "bash-input" in parts:
        return f"!{parts['bash-input']}"
    return f"{parts.get('command-name', '')} {parts.get('command-args', '')}".strip()
