"""Back up the files that an adoption changes, beside them and out of version control, and put them back."""

import json
import secrets
import shutil
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path

from pydantic import BaseModel, ValidationError

from graphmem.errors import InvalidInput
from graphmem.files.adoption.links import moved_back
from graphmem.files.adoption.model import Outcome
from graphmem.files.adoption.sections import users_text
from graphmem.local import settings_files
from graphmem.text.decoding import decode, encode

FOLDER = ".graphmem-backup"
Versions = tuple[bytes | None, bytes]
"""A file before an adoption, if it was there, and after."""


class Record(BaseModel):
    """Describes one adoption's backup. It is on disk before the brain is asked.

    `paths` are the files that are changed, once those are known. `guides` are the files that are made, each with the
    files that its text came from.
    """

    name: str
    follows: str | None = None
    paths: list[str] | None = None
    guides: dict[str, list[str]] = {}

    @property
    def names(self) -> dict[str, str | None]:
        return {"name": self.name, "follows": self.follows}


@dataclass(frozen=True)
class Backup:
    """One adoption's backup. Its copies have endings of their own, so that no host takes them for instructions."""

    workspace: Path
    folder: Path

    @classmethod
    def begin(cls, workspace: Path) -> "Backup":
        """Start a backup, or resume that of an adoption which was cut short."""
        record, latest = cls.next_record(workspace), cls.latest(workspace)
        if latest and latest.record() == record:
            return latest
        numbers = [int(each.name) for each in (workspace / FOLDER).glob("*") if each.name.isdecimal()]
        backup = cls(workspace, workspace / FOLDER / str(max(numbers, default=0) + 1))
        settings_files.write(workspace / FOLDER / ".gitignore", b"*\n")
        backup._note(record)
        return backup

    @classmethod
    def next_record(cls, workspace: Path) -> Record:
        last = latest.record() if (latest := cls.latest(workspace)) else None
        if last and last.paths is None:  # it was cut short
            return last
        return Record(name=secrets.token_hex(8), follows=last.name if last else None)

    @classmethod
    def latest(cls, workspace: Path) -> "Backup | None":
        return next(reversed(cls._standing(workspace)), None)

    @classmethod
    def versions(cls, workspace: Path, path: Path) -> list[tuple[str, str]]:
        """Return the text of a file before and after each adoption that slimmed it, the oldest first."""
        copies = ((each._copy(path, "before"), each._copy(path, "after")) for each in cls._standing(workspace))
        return [
            (settings_files.text(before), settings_files.text(after)) for before, after in copies if before.is_file()
        ]

    @classmethod
    def _standing(cls, workspace: Path) -> "list[Backup]":
        folders = [each.parent for each in (workspace / FOLDER).glob("*/record.json") if each.parent.name.isdecimal()]
        return [cls(workspace, folder) for folder in sorted(folders, key=lambda each: int(each.name))]

    def fill(self, versions: Mapping[Path, Versions], sources: Mapping[Path, Sequence[Path]]) -> None:
        """Keep each file as it is and as it will be. `sources` are, for each new guide, the files that it came from."""

        def name(path: Path) -> str:
            return path.relative_to(self.workspace).as_posix()

        for path, (before, after) in versions.items():
            settings_files.write(self._copy(path, "before"), before)
            settings_files.write(self._copy(path, "after"), after)
        paths = [name(path) for path in versions if path not in sources]
        guides = {name(path): list(map(name, places)) for path, places in sources.items()}
        self._note(self.record().model_copy(update={"paths": paths, "guides": guides}))

    def record(self) -> Record:
        try:
            record = Record.model_validate_json((self.folder / "record.json").read_bytes())
        except ValidationError:
            raise InvalidInput(f"The record in {self.folder} is damaged. Copy its `.before` files back.") from None
        paths = (*(record.paths or ()), *record.guides)
        if not all((self.workspace / path).resolve().is_relative_to(self.workspace) for path in paths):
            raise InvalidInput(f"The record in {self.folder} names a file outside this folder, so it was not used.")
        return record

    def restore(self) -> dict[str, Outcome]:
        """Put every file back, then remove the guides. An edit to a guide goes into the file that it came from."""
        record, edits = self.record(), defaultdict(list)
        for name, sources in record.guides.items():
            path = self.workspace / name
            now, written = settings_files.read(path), settings_files.text(self._copy(path, "after"))
            if now and settings_files.text(path) != written:
                settings_files.write(self._copy(path, "edited"), now)
            for source in sources if self._copy(path, "edited").exists() else ():
                after, edited = (settings_files.text(self._copy(path, stage)) for stage in ("after", "edited"))
                edits[source].append((moved_back(after, name, source), moved_back(edited, name, source)))
        outcomes = {name: self._restore(name, edits[name]) for name in record.paths or ()}
        for name in record.guides:
            remove(self.workspace / name, self.workspace)
        return outcomes | dict.fromkeys(record.guides, "removed")

    def _restore(self, name: str, edits: Sequence[tuple[str, str]]) -> Outcome:
        """Put one file back, and keep the edits made since. graphmem's own blocks stay, but count as no edit."""
        path = self.workspace / name
        before, after = settings_files.read(self._copy(path, "before")), self._copy(path, "after").read_bytes()
        now = settings_files.read(path)
        now = after if now is None or now == before else now
        if now == after and not edits:
            if before is None:
                remove(path, self.workspace)
                return "removed"
            settings_files.write(path, before)
            return "restored"
        if (merged := settings_files.read(self._copy(path, "merged"))) != now:  # else an undo that was cut short did it
            original = decode(before or b"")
            lines = original.text.splitlines()
            for written, found in (*edits, (decode(after).text, decode(now).text)):
                lines = _merged(lines, written.splitlines(), found.splitlines())
            merged = encode("\n".join(lines) + "\n", original.encoding, original.newline)
            settings_files.write(self._copy(path, "edited"), now)
            settings_files.write(self._copy(path, "merged"), merged)
        settings_files.write(path, merged)
        is_same = users_text(settings_files.text(self._copy(path, "edited"))) == users_text(decode(after).text)
        return "restored" if is_same and not edits else "merged"

    def discard(self) -> None:
        shutil.rmtree(self.folder)
        if [each.name for each in self.folder.parent.iterdir()] == [".gitignore"]:
            shutil.rmtree(self.folder.parent)

    def retire(self) -> None:
        """Keep the backup for a person to look at, but never undo it again."""
        (self.folder / "record.json").unlink()

    def _note(self, record: Record) -> None:
        settings_files.write(self.folder / "record.json", json.dumps(record.model_dump(), indent=2).encode())

    def _copy(self, path: Path, stage: str) -> Path:
        return self.folder / f"{path.relative_to(self.workspace)}.{stage}"


def remove(path: Path, workspace: Path) -> None:
    """Remove a file that an adoption made, and its folder if nothing else is in it."""
    path.unlink(missing_ok=True)
    if path.parent != workspace:
        with suppress(OSError):
            path.parent.rmdir()


def _merged(original: Sequence[str], slimmed: Sequence[str], edited: Sequence[str]) -> list[str]:
    """Return the original, with the edits made to lines that it shares with the slimmed file.

    Other new lines go last.
    """
    blocks = SequenceMatcher(None, slimmed, original, autojunk=False).get_matching_blocks()
    place = {a + n: b + n for a, b, size in blocks for n in range(size) if slimmed[a + n].strip()}
    lines, first, last = [[line] for line in original], list[str](), list[str]()
    for change, start, end, new_start, new_end in SequenceMatcher(None, slimmed, edited, autojunk=False).get_opcodes():
        if change == "equal":
            continue
        shared = [place[number] for number in range(start, end) if number in place]
        for number in shared:
            lines[number] = []
        anchor = shared[0] if shared else place.get(start - 1)
        (first if end == 0 else last if anchor is None else lines[anchor]).extend(edited[new_start:new_end])
    return [*first, *(line for group in lines for line in group), *([""] if last and last[0] else []), *last]
