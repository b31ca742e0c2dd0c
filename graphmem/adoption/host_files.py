"""Finding the files of a folder that hosts put in every prompt."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from graphmem.adoption.plan import LARGEST_FILE, HostFile
from graphmem.errors import InvalidInput
from graphmem.memory.private_passages import private_passages
from graphmem.text.decoding import clean, decode
from graphmem.text.front_matter import is_private_note, split_front_matter
from graphmem.text.host_files import HOMES, imports_in, is_loaded_by_hosts
from graphmem.text.outline import hide_code
from graphmem.text.passages import read_passages
from graphmem.workspace.importing import Passed

_READ_WHEN_CALLED_FOR = ("heartbeat.md", "bootstrap.md")
_FURTHER = (
    ".claude/rules/**/*.md",
    ".clinerules/*.md",
    ".cursor/rules/**/*.mdc",
    ".github/copilot-instructions.md",
    ".workbuddy/memory/*.md",
)
_DAILY = re.compile(r"\d{4}-\d\d-\d\d")


@dataclass
class Found:
    """`places` are the file and its twins, with links followed."""

    file: HostFile
    data: bytes
    places: list[Path]


@dataclass
class HostFiles:
    folder: Path
    found: list[Found] = field(default_factory=list)
    ignored: list[Passed] = field(default_factory=list)
    _seen: dict[Path, Found | None] = field(default_factory=dict)

    @classmethod
    def read(cls, folder: Path) -> "HostFiles":
        files = cls(folder)
        for path in _candidates(folder):
            files._add(path)
        for each in files.found:  # which grows as imports are followed
            files._follow_imports(each)
        return files

    def _add(self, path: Path, imported_by: str | None = None) -> Found | None:
        name, real = clean(path.relative_to(self.folder).as_posix()), path.resolve()
        if real not in self._seen:
            self._seen[real] = None
            try:
                self._seen[real] = self._read(name, real, imported_by)
            except (InvalidInput, OSError) as error:
                cause = error.detail if isinstance(error, InvalidInput) else f"It cannot be read: {error.strerror}."
                self.ignored.append(Passed(path=name, cause=cause))
        return self._seen[real]

    def _read(self, name: str, real: Path, imported_by: str | None) -> Found:
        if not real.is_relative_to(self.folder):
            raise InvalidInput("It is a link out of this folder, and other folders may share what it points to.")
        if real.stat().st_size > 4 * LARGEST_FILE or len(text := decode(data := real.read_bytes()).text) > LARGEST_FILE:
            raise InvalidInput(f"It holds over {LARGEST_FILE:,} characters. `graphmem import` takes it as a page.")
        if cause := _why_not(name, text):
            raise InvalidInput(cause)
        if imported_by and private_passages(text, read_passages(text)):
            raise InvalidInput("Some of it is private, so it stays imported.")
        twin = next((each for each in self.found if each.data == data and each.places[0].parent == real.parent), None)
        if twin and not imported_by:
            twin.places.append(real)
            return twin
        self.found.append(Found(HostFile(path=name, text=text, imported_by=imported_by), data, [real]))
        return self.found[-1]

    def _follow_imports(self, importer: Found) -> None:
        """An ordinary document, such as the README, is adopted and no longer imported. It is never slimmed."""
        file = importer.file
        for number, line in enumerate(hide_code(file.text).split("\n"), 1):
            targets = [path for name in imports_in(line) if (path := _imported(importer.places[0].parent, name))]
            if not targets:
                continue
            if all(each.is_relative_to(self.folder) and each.suffix.lower() == ".md" for each in targets):
                loader = file.imported_by or file.path
                added = [
                    self._add(each, None if self._is_hidden(each) and not file.imported_by else loader)
                    for each in targets
                ]
                if all(each and each.file.imported_by for each in added):
                    file.leaving.append(number)
                    continue
            file.staying.append(number)

    def _is_hidden(self, path: Path) -> bool:
        """Such as `.claude/style.md`, which is there for the host alone."""
        return path.relative_to(self.folder).parts[0].startswith(".")


def _candidates(folder: Path) -> Iterator[Path]:
    """Files before the links to them, so that each goes by its own name."""
    paths = [path for home in HOMES for path in (folder / home).glob("*") if _is_resident(path.name)]
    paths += [path for pattern in _FURTHER for path in folder.glob(pattern)]
    return iter(sorted(filter(Path.is_file, paths), key=lambda path: (path.is_symlink(), len(path.parts), path)))


def _is_resident(name: str) -> bool:
    return is_loaded_by_hosts(name) and name.lower() not in _READ_WHEN_CALLED_FOR


def _imported(beside: Path, name: str) -> Path | None:
    try:
        path = (beside / Path(name).expanduser()).resolve()
        return path if path.is_file() else None
    except (OSError, RuntimeError):  # no such user's home, or a name that is too long
        return None


def _why_not(name: str, text: str) -> str | None:
    fields = split_front_matter(text)[0]
    if name.lower().endswith(".local.md") or is_private_note(text):
        return "It is personal, and the brain is shared."
    if fields.get("paths") or (name.endswith(".mdc") and fields.get("alwaysApply") is not True):
        return "Its host loads it only when it applies."
    if _DAILY.match(Path(name).name):
        return "It is a daily record, and not in every prompt. `graphmem import` takes it as a page."
    return None if text.strip() else "It is empty."
