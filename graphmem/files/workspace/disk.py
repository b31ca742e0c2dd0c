"""Read and write inside a user's folder. Nothing here leaves the root, half-writes a file, or deletes one."""

import os
import posixpath
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from graphmem.errors import InvalidInput
from graphmem.files.workspace import marks
from graphmem.local.atomic_write import USUAL, writing_whole
from graphmem.model.nodes import digest

TRASH = ".trash"  # Obsidian's own
STATE = ".graphmem"


class Disk:
    """A user's folder. All paths are POSIX, and relative to its root."""

    def __init__(self, root: str | Path) -> None:
        self.root = Path(root).expanduser().resolve()
        if self.root.exists() and not self.root.is_dir():
            raise InvalidInput(f"{self.root} is a file. Name a folder.")

    def at(self, path: str) -> Path:
        """Return the absolute path. Raise InvalidInput if it leaves the folder or passes through a link."""
        place = self.root / path
        if ".." in place.parts or not place.is_relative_to(self.root):
            raise InvalidInput(f"{path} is outside the folder.")
        steps = [place, *place.parents][: len(place.parts) - len(self.root.parts)]
        if any(os.path.islink(step) for step in steps):  # noqa: PTH114 (never raises)
            raise InvalidInput(f"{path} is behind a link, which is not followed.")
        return place

    def exists(self, path: str) -> bool:
        return os.path.lexists(self.root / path)

    def read(self, path: str) -> bytes | None:
        with self._explained(path, "read"), suppress(FileNotFoundError, NotADirectoryError):
            if not stat.S_ISREG((place := self.at(path)).stat().st_mode):
                raise InvalidInput(f"{path} is there already, and is no file.")
            return place.read_bytes()
        return None

    def contents(self, paths: Iterable[str]) -> dict[str, bytes]:
        """Read those of these files that exist, without the pointer that graphmem adds to a host's file."""
        read = ((path, self.read(path)) for path in paths)
        own = ((path, marks.without_pointer(posixpath.basename(path), data)) for path, data in read if data is not None)
        return {path: data for path, data in own if data is not None}

    def write(self, path: str, data: bytes, *, executable: bool = False) -> None:
        place = self.at(path)
        with self._explained(path, "written"):
            place.parent.mkdir(parents=True, exist_ok=True)
            with writing_whole(place, mode=USUAL, durable=place.exists(), draft=digest(place.name)) as file:
                file.write(data)
            if executable:
                place.chmod(stat.S_IMODE(place.stat().st_mode) | stat.S_IXUSR)

    def make_state_folder(self) -> None:
        if self.read(f"{STATE}/.gitignore") is None:
            self.write(f"{STATE}/.gitignore", b"*\n")

    def trash(self, path: str) -> None:
        """Move a file to the same path in the trash, with a number if that is taken, and remove emptied folders."""
        stem, ending = posixpath.splitext(f"{TRASH}/{path}")
        names = (f"{stem} {number}{ending}" if number > 1 else stem + ending for number in count(1))
        place, target = self.at(path), self.at(next(name for name in names if not self.exists(name)))
        with self._explained(path, "moved to the trash"):
            target.parent.mkdir(parents=True, exist_ok=True)
            place.rename(target)
        with suppress(OSError):  # until one is not empty
            for folder in place.parents[: path.count("/")]:
                folder.rmdir()

    @contextmanager
    def _explained(self, path: str, verb: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InvalidInput(f"{self.root / path} cannot be {verb}: {error.strerror}.") from error
