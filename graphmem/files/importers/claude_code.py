"""Claude Code: its home, or a project's instructions and skills."""

import os
import re
from pathlib import Path

from graphmem.files.importers.claude_transcripts import folders_of, is_transcript, read_transcript
from graphmem.files.importers.findings import Document, Omission
from graphmem.files.importers.reading import HOSTS_FOLDERS, PRIVATE, Reading, named, page, read_files, said_in, skill
from graphmem.files.workspace.git_ignores import ignored_within
from graphmem.local.project import project_of, repository_of
from graphmem.skills.skill_format import SKILL_FILE
from graphmem.text.outline import hide_code

_FOLDER = ".claude"
_PERSONAL = "CLAUDE.local.md"
_INSTRUCTIONS = ("CLAUDE.md", "AGENTS.md", _PERSONAL)
_KEPT_IN_IT = ("projects", "skills", "rules", "commands", "agents")
_INCLUDED = re.compile(r"(?<!\S)@([\w~./-]+\.\w+)")


def is_plainly(path: Path) -> bool:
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
    """Outside a repository there is no project to share with, so it is the agent's own. So is what git ignores."""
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
