"""Find the files of a folder that hosts put in every prompt, those that their tables name, and rules for paths."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from graphmem.errors import InvalidInput
from graphmem.files.adoption import recovery
from graphmem.files.adoption.backup import Backup
from graphmem.files.adoption.model import LARGEST_FILE, LARGEST_WORKSPACE, MOST_FILES, HostFile
from graphmem.files.private_passages import private_lines
from graphmem.files.workspace.git_ignores import ignored_by_git
from graphmem.files.workspace.model import Passed
from graphmem.local.project import is_repository, repository_of
from graphmem.text.decoding import clean, decode
from graphmem.text.host_files import HOMES, globs_in, imports_in, is_loaded_by_hosts
from graphmem.text.markdown.front_matter import is_private_note, split_front_matter
from graphmem.text.markdown.outline import hide_code
from graphmem.text.markdown.slim_file import folder_id_in, lacks_guides, listed_files

_READ_WHEN_CALLED_FOR = ("heartbeat.md", "bootstrap.md")
_FURTHER = (
    ".claude/rules/**/*.md",
    ".clinerules/*.md",
    ".cursor/rules/**/*.mdc",
    ".github/copilot-instructions.md",
    ".github/instructions/**/*.instructions.md",
    ".workbuddy/memory/*.md",
    ".workbuddy-ai/memory/*.md",
)
_NESTED = ("AGENTS.md", "CLAUDE.md", "CODEBUDDY.md", "GEMINI.md", "QWEN.md")
_DEEPEST = 8  # folders
_NOT_THE_PROJECTS = ("node_modules", "site-packages")
_DAILY = re.compile(r"\d{4}-\d\d-\d\d")


@dataclass
class Found:
    """A host's file as it was read. `places` are its path and those of identical copies, with links followed."""

    file: HostFile
    data: bytes
    places: list[Path]


@dataclass
class HostFiles:
    """The files of a folder that an adoption takes, and those that it leaves out."""

    folder: Path
    found: list[Found] = field(default_factory=list)
    ignored: list[Passed] = field(default_factory=list)
    _seen: dict[Path, Found | None] = field(default_factory=dict)

    @classmethod
    def read(cls, folder: Path) -> "HostFiles":
        files = cls(folder)
        for path in _candidates(folder):
            files._add(path)
        for each in files.found:  # which grows as tables and imports are followed
            if each.file.paths:
                continue
            if not each.file.imported_by:
                files._recover(each)
                files._follow_table(each)
            if not each.file.listed:
                files._follow_imports(each)
        for path in _nested(folder):
            files._add(path, nested=True)
        files._leave_out_the_excess()
        files._mark_local()
        return files

    def _add(
        self, path: Path, imported_by: str | None = None, *, listed: bool = False, nested: bool = False
    ) -> Found | None:
        name, real = clean(path.relative_to(self.folder).as_posix()), path.resolve()
        if real not in self._seen:
            self._seen[real] = None
            try:
                self._seen[real] = self._read(name, real, imported_by, listed=listed, nested=nested)
            except (InvalidInput, OSError) as error:
                cause = error.detail if isinstance(error, InvalidInput) else f"It cannot be read: {error.strerror}."
                self.ignored.append(Passed(path=name, cause=cause))
        return self._seen[real]

    def _read(self, name: str, real: Path, imported_by: str | None, *, listed: bool, nested: bool) -> Found:
        if not real.is_relative_to(self.folder):
            raise InvalidInput("It is a link out of this folder, and other folders may share what it points to.")
        if real.stat().st_size > 4 * LARGEST_FILE or len(text := decode(data := real.read_bytes()).text) > LARGEST_FILE:
            raise InvalidInput(f"It holds over {LARGEST_FILE:,} characters. `graphmem import` takes it as a page.")
        if not (listed and folder_id_in(text)):
            if cause := _why_not(name, text):
                raise InvalidInput(cause)
            if imported_by and not listed and private_lines(text):
                raise InvalidInput("Some of it is private, so it stays imported.")
            if imported_by and ignored_by_git(self.folder, [real, (self.folder / imported_by).resolve()]) == {real}:
                raise InvalidInput(f"Git ignores it, and tracks {imported_by}, which would get its rules.")
        paths = [] if imported_by else self._paths_of(name, text, nested=nested)
        twins = (each for each in self.found if each.data == data and each.places[0].parent == real.parent)
        if not imported_by and (twin := next(twins, None)):
            twin.places.append(real)
            return twin
        file = HostFile(path=name, text=text, imported_by=imported_by, listed=listed, paths=paths)
        self.found.append(Found(file, data, [real]))
        return self.found[-1]

    def _paths_of(self, name: str, text: str, *, nested: bool) -> list[str]:
        """Return the globs of the files that a host loads this one for, from the root of the repository."""
        if nested and (listed_files(text) or lacks_guides(text)):
            raise InvalidInput("Its own folder has been adopted.")
        if nested and all(map(imports_in, text.split())):
            raise InvalidInput("It only imports other files.")
        start = (self.folder / name).parent if nested else self.folder
        parts = start.relative_to(repository_of(self.folder) or self.folder).parts
        prefix = "".join("/" + re.sub(r"[][*\\{},]", "?", clean(part)) for part in parts)
        globs = ["/**"] if nested else _globs_of(text)
        return [f"{prefix}/{'**/' * ('/' not in each[:-1])}{each.lstrip('/')}" if prefix else each for each in globs]

    def _leave_out_the_excess(self) -> None:
        """Leave out the last rules for paths while there are too many, so that the other files are still adopted."""
        size = sum(len(each.file.text) for each in self.found)
        for each in [each for each in reversed(self.found) if each.file.paths]:
            if size > LARGEST_WORKSPACE or len(self.found) > MOST_FILES:
                size -= len(each.file.text)
                self.found.remove(each)
                self.ignored.append(Passed(path=each.file.path, cause="The files before it fill one adoption."))

    def _recover(self, found: Found) -> None:
        if lacks_guides(found.file.text):
            versions = [pair for pair in Backup.versions(self.folder, found.places[0]) if lacks_guides(pair[1])]
            found.file.recovered = recovery.from_backups(found.file, versions)

    def _follow_table(self, slimmed: Found) -> None:
        for name in listed_files(slimmed.file.text):
            path = Path(os.path.normpath((self.folder / slimmed.file.path).parent / name))
            if path.is_relative_to(self.folder) and path.suffix.lower() == ".md":
                self._add(path, slimmed.file.path, listed=True)

    def _follow_imports(self, importer: Found) -> None:
        """Add the files that a file imports.

        An ordinary document, such as the README, is adopted and no longer imported. It is never slimmed.
        """
        file = importer.file
        private = set().union(*private_lines(file.whole_text)) if imports_in(file.whole_text) else set()
        for number, line in enumerate(hide_code(file.whole_text).split("\n"), 1):
            targets = [path for name in imports_in(line) if (path := _imported(importer.places[0].parent, name))]
            if not targets:
                continue
            are_ours = all(each.is_relative_to(self.folder) and each.suffix.lower() == ".md" for each in targets)
            if are_ours and number not in private:
                loader = file.imported_by or file.path
                added = [
                    self._add(each, None if self._is_hidden(each) and not file.imported_by else loader)
                    for each in targets
                ]
                documents = [each.file.path for each in added if each and each.file.imported_by]
                host = next(each.file for each in self.found if each.file.path == loader)
                host.documents = dict.fromkeys(documents, number if host is file else 0) | host.documents
                if len(documents) == len(added):
                    file.leaving.append(number)
                    continue
            file.staying.append(number)

    def _mark_local(self) -> None:
        ignored = ignored_by_git(self.folder, [place for each in self.found for place in each.places])
        local = {each.file.path for each in self.found if ignored.issuperset(each.places)}
        for file in (each.file for each in self.found):
            file.local = (file.imported_by or file.path) in local

    def _is_hidden(self, path: Path) -> bool:
        """Say whether a path is a hidden one such as `.claude/style.md`, which is for the host alone."""
        return path.relative_to(self.folder).parts[0].startswith(".")


def has_guides(folder: Path) -> bool:
    """Tell whether any instruction file of a folder has a routing table."""
    return any(map(listed_files, instruction_texts(folder).values()))


def instruction_texts(folder: Path) -> dict[Path, str]:
    """Read each instruction file of a folder that can be read."""
    texts = {}
    for path in _candidates(folder):
        with suppress(InvalidInput, OSError):
            if path.stat().st_size <= 4 * LARGEST_FILE:
                texts[path] = decode(path.read_bytes()).text
    return texts


def _candidates(folder: Path) -> Iterator[Path]:
    """Yield the files that hosts load. Files come before the links to them, so that each goes by its own name."""
    paths = [path for home in HOMES for path in (folder / home).glob("*") if _is_resident(path.name)]
    paths += [path for pattern in _FURTHER for path in folder.glob(pattern)]
    return iter(sorted(filter(Path.is_file, paths), key=lambda path: (path.is_symlink(), len(path.parts), path)))


def _nested(folder: Path) -> Iterator[Path]:
    """Yield the instruction files of the folders below, but not of hidden or ignored ones, or of other repositories.

    A home, or a host's own folder, is no project: what lies below it belongs to others.
    """
    level = [] if folder.name.startswith(".") or Path.home().resolve().is_relative_to(folder) else [folder]
    for _ in range(_DEEPEST):
        below = sorted(each for parent in level for each in parent.glob("[!.]*/") if _is_of_the_project(each))
        ignored = ignored_by_git(folder, below)
        level = [each for each in below if each not in ignored]
        found = [each / name for each in level for name in _NESTED if os.path.isfile(each / name)]  # noqa: PTH113
        yield from sorted(found, key=Path.is_symlink)


def _is_of_the_project(folder: Path) -> bool:
    return not (folder.name in _NOT_THE_PROJECTS or os.path.islink(folder) or is_repository(folder))  # noqa: PTH114


def _globs_of(text: str) -> list[str]:
    """Read the globs in a rule's front matter, as Claude Code, Cursor and Copilot name them."""
    fields = split_front_matter(text)[0]
    globs = globs_in(fields.get("paths") or fields.get("globs") or fields.get("applyTo"))
    return [] if fields.get("alwaysApply") is True else globs


def _is_resident(name: str) -> bool:
    return is_loaded_by_hosts(name) and name.lower() not in _READ_WHEN_CALLED_FOR


def _imported(beside: Path, name: str) -> Path | None:
    try:
        path = (beside / Path(name).expanduser()).resolve()
        return path if path.is_file() else None
    except (OSError, RuntimeError):  # no such user's home, or a name that is too long
        return None


def _why_not(name: str, text: str) -> str | None:
    """Say why a file is not adopted, or return None if it is."""
    fields = split_front_matter(text)[0]
    if name.lower().endswith(".local.md") or is_private_note(text):
        return "It is personal, and the brain is shared."
    if name.endswith((".mdc", ".instructions.md")) and not (fields.get("alwaysApply") is True or _globs_of(text)):
        return "Its host loads it only when it is asked for."
    if _DAILY.match(Path(name).name):
        return "It is a daily record, and not in every prompt. `graphmem import` takes it as a page."
    return None if text.strip() else "It is empty."
