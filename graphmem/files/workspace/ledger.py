"""Record when each file of a folder and the brain last agreed, and guard against mass deletion."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime, timedelta
from hashlib import blake2b
from typing import Self

from filelock import FileLock, Timeout
from pydantic import BaseModel, Field, ValidationError

from graphmem.errors import Conflict, InvalidInput
from graphmem.files.workspace.disk import STATE, Disk
from graphmem.files.workspace.model import Held
from graphmem.model.nodes import digest, now
from graphmem.model.scopes import is_private
from graphmem.skills.model import FILE

_MOST_GONE = 1000
_LOCK_SECONDS = 120
_BLANK_DIGESTS = {digest(text) for text in ("", "\n", "\n\n", " ")}
_HARMLESS_LOSSES = 5
_REMEMBERED_FOR = timedelta(days=1)


class DeletionGuard(BaseModel):
    """Counts the files lost in one direction in the last day, since a mishap may take a few at a time."""

    lost_at: dict[str, datetime] = {}

    def lately(self, intact: Collection[str]) -> set[str]:
        """Return the paths that were lost in the last day, and are not `intact` again."""
        since = now() - _REMEMBERED_FOR
        return {path for path, at in self.lost_at.items() if at > since and path not in intact}

    def holds(self, going: Collection[str], intact: Collection[str]) -> bool:
        """Say whether these files, out of the `intact` ones, would make the day's losses most of the folder."""
        earlier = len(self.lately(intact))
        lost, known = len(going) + earlier, len(intact) + earlier
        return bool(going) and (lost > max(_HARMLESS_LOSSES, known / 2) or lost == known)

    def note(self, going: Collection[str], intact: Collection[str]) -> None:
        self.lost_at = {path: self.lost_at[path] for path in sorted(self.lately(intact))} | dict.fromkeys(going, now())


def checksum(data: bytes) -> str:
    return blake2b(data, digest_size=12).hexdigest()


def sums(contents: Mapping[str, bytes]) -> dict[str, str]:
    """Return the checksum of each file, by its path."""
    return {path: checksum(data) for path, data in contents.items()}


class Record(Held):
    """What the ledger knows of one file."""

    entry: str = ""  # which of the brain's files this is
    files: dict[str, str] = Field(default_factory=dict)  # its digest on disk, and those of a skill's other files
    written: dict[str, str] = Field(default_factory=dict)  # the same as the brain gave them, until the user edits it
    placed: bool = False  # graphmem put it there
    generated: bool = False
    scoped: bool = False  # by a scope file or its front matter
    left_out: bool | None = None  # whether part of it is private, and not in the brain; None until that is known

    @classmethod
    def of(cls, held: Held) -> Self:
        whole = [part.id for part in held.parts if part.kind == FILE]
        return cls(**dict(held), entry=next(iter([*whole, *(part.id for part in held.parts)]), ""))

    def forgetting(self, ids: Collection[str]) -> Self:
        """Return a copy without the digests of these parts, so that what the file says of them counts as new."""
        parts = [part.model_copy(update={"digest": "-"}) if part.id in ids else part for part in self.parts]
        return self.model_copy(update={"parts": parts})

    def is_clear(self, contents: Mapping[str, bytes]) -> bool:
        """Say whether these are the very bytes that were found to keep nothing private, or that the brain wrote."""
        clear = self.files if self.left_out is False else self.written if self.placed else None
        return not is_private(self.scope) and clear == sums(contents)

    @property
    def is_blank(self) -> bool:
        return all(part.digest in _BLANK_DIGESTS for part in self.parts)

    @property
    def held(self) -> Held:
        return Held(path=self.path, scope=self.scope, parts=self.parts)


class Ledger(BaseModel):
    """A folder's settings and the records of its files, for one caller of one brain."""

    reader: str
    out: bool = False
    private: bool = False
    portable: bool = False
    scope: str | None = None
    records: dict[str, Record] = {}
    gone: dict[str, Record] = {}  # so that a file that comes back is the same page
    pending: list[Record] = []  # about to be written when this was saved
    lost_here: DeletionGuard = Field(default_factory=DeletionGuard)
    lost_in_brain: DeletionGuard = Field(default_factory=DeletionGuard)

    @classmethod
    def read(cls, disk: Disk, reader: str) -> Self | None:
        """Load the ledger, if there is one, and recover the records of a run that was cut short."""
        if (data := disk.read(path := f"{STATE}/{reader}.json")) is None:
            return None
        try:
            ledger = cls.model_validate_json(data)
        except ValidationError:
            raise InvalidInput(
                f"{disk.root / path} is damaged. Delete it, and files are matched by their paths."
            ) from None
        for record in ledger.pending:  # a run was cut short
            if sums(disk.contents(record.files)) == record.files:
                ledger.records[record.path] = record
        ledger.pending = []
        return ledger

    def remember_gone(self, record: Record) -> None:
        """Remember a file that has gone, so that it is the same page if it comes back."""
        self.gone[record.path] = record.forgetting({part.id for part in record.parts})
        self.gone = dict(list(self.gone.items())[-_MOST_GONE:])

    def save(self, disk: Disk) -> None:
        data = self.model_dump_json(exclude_defaults=True).encode()
        if disk.read(path := f"{STATE}/{self.reader}.json") != data:
            disk.write(path, data)


@contextmanager
def locked(disk: Disk) -> Iterator[None]:
    """Hold the folder's lock, so that one run at a time changes it."""
    disk.make_state_folder()
    try:
        with FileLock(disk.at(f"{STATE}/lock"), timeout=_LOCK_SECONDS):
            yield
    except Timeout:
        raise Conflict(f"Another export or sync is at work in {disk.root}. Try again when it is done.") from None
