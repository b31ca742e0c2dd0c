"""A folder and a brain, seen together."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel, Field

from graphmem.core.operation import Performer
from graphmem.files.workspace.batches import origin_of
from graphmem.files.workspace.disk import Disk
from graphmem.files.workspace.exporting import export_files
from graphmem.files.workspace.files import Entry, Imported, Passed
from graphmem.files.workspace.folder import Note
from graphmem.files.workspace.importing import list_imported
from graphmem.files.workspace.ledger import Ledger, Record
from graphmem.model.progress import Progress, silent
from graphmem.model.scopes import SHARED, is_private


class SyncReport(BaseModel):
    folder: str
    two_way: bool = Field(default=False, description="The folder is opted in to the brain's changes.")
    came_in: list[Imported] = []
    deleted: list[Imported] = Field(default=[], description="In the brain, where they can be restored.")
    written: list[str] = []
    trashed: list[str] = Field(default=[], description="Moved to the folder's `.trash`.")
    unchanged: int = 0
    conflicts: list[Passed] = Field(default=[], description="Both sides had changed. Both versions are kept.")
    held_back: list[Passed] = Field(default=[], description="What was left as it is, to be safe.")
    ignored: list[Passed] = Field(default=[], description="Files and passages that were left out on purpose.")
    withdrawn: list[Imported] = Field(default=[], description="Shared before, and private now, with its history.")
    failed: list[Passed] = []
    masked: dict[str, int] = Field(default={}, description="How many secrets were masked in our copy of each file.")

    @property
    def eventful(self) -> bool:
        return any((self.came_in, self.deleted, self.withdrawn, self.written, self.trashed, self.conflicts))


class Workspace:
    def __init__(self, brain: Performer, root: str | Path, progress: Progress = silent) -> None:
        self.brain, self.disk, self.progress = brain, Disk(root), progress
        head = brain.perform(export_files, {"limit": 0})
        self.reader, self.own_scope = head.reader, head.own_scope
        self.report = SyncReport(folder=str(self.disk.root))

    @property
    def origin(self) -> str:
        return origin_of(self.disk.root)

    def ledger(self) -> Ledger | None:
        return Ledger.read(self.disk, self.reader)

    def ledger_from_imports(self) -> Ledger:
        """For a folder that has none: what the brain knows of it."""
        holds = self.brain.perform(list_imported, {"origin": self.origin}).holds
        return Ledger(reader=self.reader, records={path: Record.of(held) for path, held in holds.items()})

    def lost(self, ledger: Ledger) -> dict[str, set[str]]:
        """By path, the ids of what a file gave and the brain no longer has."""
        there = {part.id for entry in self.entries() for part in entry.parts}
        listed = (each for each in ledger.records.values() if self.lists(each) and not each.generated)
        return {each.path: ids for each in listed if (ids := {part.id for part in each.parts} - there)}

    def lists(self, record: Record) -> bool:
        """Another agent's private files are not among the entries."""
        return record.scope == self.own_scope or not is_private(record.scope)

    def entries(self) -> Iterator[Entry]:
        after: str | None = ""
        while after is not None:
            reply = self.brain.perform(export_files, {"after": after})
            yield from reply.files
            after = reply.next


def scope_given_before(ledger: Ledger, notes: list[Note]) -> str | None:
    """The `--scope` of an earlier import. New files get it too."""
    uncovered = [note.path for note in notes if not note.scope and not note.private and note.path in ledger.records]
    commonest = Counter(ledger.records[path].scope for path in uncovered).most_common(1)
    return commonest[0][0] if commonest and commonest[0][0] != SHARED else None
