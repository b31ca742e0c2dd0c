"""Plan the changes that connect or disconnect a host.

They are worked out by reading, then shown or applied as a whole.
"""

import difflib
import re
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path

from graphmem.errors import Conflict, Unavailable
from graphmem.hosts.wiring import receipt
from graphmem.hosts.wiring.host import Edit, Host, Launch
from graphmem.hosts.wiring.receipt import Receipt
from graphmem.local import settings_files
from graphmem.text.decoding import decode

_WORD = re.compile(r"""[^\s"',:=\[\]{}]+""")
_HIDDEN = re.compile(r"""\0(?:[\s"',:=\[\]{}]*\0)*""")


@dataclass(frozen=True)
class Change:
    """Holds a file's bytes before and after a change. `None` stands for no file."""

    path: Path
    before: bytes | None = field(repr=False)
    after: bytes | None = field(repr=False)

    def diff(self) -> Iterator[str]:
        """Yield the changed lines only.

        Even those may hold a secret, so words that are neither added nor removed are hidden.
        """
        old, new = (decode(data or b"").text for data in (self.before, self.after))
        were, are = Counter(_WORD.findall(old)), Counter(_WORD.findall(new))
        yield f"{self.path} ({'new' if self.before is None else 'removed' if self.after is None else 'changed'})"
        for line in list(difflib.unified_diff(old.splitlines(), new.splitlines(), n=0))[2:]:
            masked = _WORD.sub(lambda word: "\0" if were[word[0]] == are[word[0]] else word[0], line[1:])
            if line[0] != "@" and ("\0" not in masked or _WORD.search(masked.replace("\0", ""))):
                yield line[0] + _HIDDEN.sub("…", masked)


@dataclass(frozen=True)
class Plan:
    """Holds the changes to a host's files.

    `changes` is empty when all is as it should be. `notes` say what the user must still do.
    """

    changes: list[Change]
    notes: list[str] = field(default_factory=list)
    _receipt: Change | None = None
    _folders: list[Path] = field(default_factory=list)  # to be removed, if they end up empty

    def diff(self) -> str:
        return "\n\n".join("\n".join(change.diff()) for change in self.changes)

    def apply(self, backups: Path) -> None:
        """Make every change or none, after copying the files to a new folder in `backups`."""
        try:
            self._back_up(backups)
        except OSError as error:
            raise Unavailable(f"No backup can be made in {backups}: {error.strerror}. Nothing was changed.") from error
        with ExitStack() as undo:
            for change in filter(None, [self._receipt, *self.changes]):
                _make(change)
                undo.callback(settings_files.write, change.path, change.before)
            undo.pop_all()
        for folder in self._folders:
            with suppress(OSError):
                folder.rmdir()

    def _back_up(self, backups: Path) -> None:
        if existing := [change for change in self.changes if change.before is not None]:
            backups.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder = Path(tempfile.mkdtemp(dir=backups, prefix=time.strftime("%Y%m%d-%H%M%S-")))
            for number, change in enumerate(existing):
                copy = folder / change.path.name
                settings_files.write(copy.with_name(f"{number}-{copy.name}") if copy.exists() else copy, change.before)


def plan_connect(host: Host, home: Path, launch: Launch) -> Plan:
    """Work out the changes that add our entries to a host. Nothing is written."""
    before = settings_files.read(home / receipt.NAME)
    record = Receipt.parse(home, before)
    changes = [change for edit in host.edits(home) if (change := _added(edit, launch, record))]
    kept = Change(home / receipt.NAME, before, record.dump()) if changes else None
    return Plan(changes, host.notes(home, launch), kept)


def plan_disconnect(host: Host, home: Path) -> Plan:
    """Work out the changes that take our entries out of a host. Nothing is written."""
    before = settings_files.read(home / receipt.NAME)
    record = Receipt.parse(home, before)
    changes = [change for edit in host.edits(home) if (change := _removed(edit, record))]
    return Plan(changes, [], Change(home / receipt.NAME, before, None), record.made())


def _added(edit: Edit, launch: Launch, record: Receipt) -> Change | None:
    before = settings_files.read(edit.path)
    after = settings_files.rewrite(edit.path, before, lambda text: edit.add(text, launch))
    if after == before:
        return None
    is_original = settings_files.rewrite(edit.path, before, edit.remove) == before  # nothing of ours is there
    if is_original:
        record.record(edit.path, before, settings_files.rewrite(edit.path, after, edit.remove) or b"")
    return Change(edit.path, before, after)


def _removed(edit: Edit, record: Receipt) -> Change | None:
    before = settings_files.read(edit.path)
    stripped = settings_files.rewrite(edit.path, before, edit.remove)
    return None if stripped == before else Change(edit.path, before, record.restore(edit.path, stripped or b""))


def _make(change: Change) -> None:
    if settings_files.read(change.path) != change.before:
        raise Conflict(f"{change.path} has just been changed by something else. Nothing was done: try again.")
    try:
        settings_files.write(change.path, change.after)
    except OSError as error:
        raise Unavailable(f"{change.path} cannot be written: {error.strerror}. Nothing was changed.") from error
