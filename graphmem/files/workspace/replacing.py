"""One of the brain's files, or one skill, against what the folder has in its place."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from graphmem.files.workspace import marks
from graphmem.files.workspace.disk import Disk
from graphmem.files.workspace.ledger import Record, sums
from graphmem.files.workspace.masks import with_secrets_of
from graphmem.files.workspace.privacy import public_bytes, with_private_of
from graphmem.files.workspace.rendering import Wanted
from graphmem.model.scopes import SHARED, is_private
from graphmem.text.host_files import is_loaded_by_hosts, is_personal


class Obstacle(Enum):
    """Why a file cannot simply be written over."""

    NOT_OURS = auto()  # the ledger does not know it
    EDITED = auto()  # it holds what the brain has not got yet
    EDITED_VIEW = auto()  # it holds what the brain will never get
    DISPOSABLE = auto()  # a view from another brain, or definitions that may hold the user's remarks
    SECRET = auto()
    PRIVATE = auto()  # its private passages have no place in the brain's version
    THE_HOSTS = auto()  # hosts load it, and the brain does not know that


@dataclass
class Step:
    """What to do. `seen` is what was on disk when that was decided."""

    record: Record
    seen: Mapping[str, bytes]
    write: dict[str, bytes] = field(default_factory=dict)
    trash: list[str] = field(default_factory=list)
    executable: set[str] = field(default_factory=set)
    conflict: str | None = None


class Replacement:
    def __init__(self, disk: Disk, wanted: Wanted, folders_scope: str | None) -> None:
        self._wanted, self._entry, self._old = wanted, wanted.entry, wanted.record
        self._folders_scope = folders_scope or SHARED
        self._known = self._old.files if self._old else {}
        self.ours = wanted.contents()
        self._seen = disk.contents({*self.ours, *self._known})
        self._losing: dict[str, Obstacle] = {}  # the files that hold what the brain does not, and cannot keep it

    def is_needless(self) -> bool:
        if not self._old or sums(self._seen) != self._known:
            return False
        return self._wanted.in_users_words or self._old.written == sums(self.ours)

    def was_deleted(self) -> bool:
        return bool(self._known.keys() - self._seen.keys()) and not self._entry.generated

    def step(self) -> Step:
        """If nothing is in the way."""
        seen, ours = self._seen, self.ours
        final = {path: self._merged(path) if path in seen else data for path, data in ours.items()}
        write = {path: data for path, data in final.items() if data != seen.get(path)}
        private = {path: seen[path] for path in seen if path not in ours and self._keeps_private(path)}
        trash = [path for path in seen if path not in ours and path not in private]
        return Step(self._record(final | private), seen, write, trash, self._wanted.executables())

    def obstacle(self, step: Step) -> tuple[Obstacle | None, list[str]]:
        """With the paths that it concerns."""
        old, replaced = self._old, [path for path in self._seen if path in step.write]
        changed = (path for path, said in sums(self._seen).items() if said != self._known.get(path))
        if edited := [path for path in changed if path in step.write or path in step.trash]:
            return self._whose_edit(), edited
        if self._losing:
            return next(iter(self._losing.values())), list(self._losing)
        if replaced and is_loaded_by_hosts(self._wanted.path) and not is_loaded_by_hosts(self._entry.path):
            return Obstacle.THE_HOSTS, replaced
        if replaced and old and old.generated and not old.written:
            return Obstacle.DISPOSABLE, replaced
        return None, []

    def _merged(self, path: str) -> bytes:
        """Return the brain's version of a file, with the secrets and private passages that only the file has."""
        theirs, ours = self._seen[path], self.ours[path]
        if theirs == ours:
            return ours
        public = public_bytes(path, theirs) if self._keeps_private(path) else theirs
        if (merged := with_secrets_of(public, ours, path)) is None:
            self._losing[path] = Obstacle.SECRET
        elif public != theirs and (merged := with_private_of(path, theirs, merged)) is None:
            self._losing[path] = Obstacle.PRIVATE
        return ours if merged is None else merged

    def _keeps_private(self, path: str) -> bool:
        return not self._entry.generated and keeps_private(self._old, self._entry.scope, path, self._seen[path])

    def _whose_edit(self) -> Obstacle:
        there = self._seen.get(self._wanted.path, b"").decode("utf-8-sig", errors="replace")
        if not self._old:
            return Obstacle.DISPOSABLE if self._entry.generated and marks.is_view(there) else Obstacle.NOT_OURS
        return Obstacle.EDITED_VIEW if self._entry.generated and not marks.is_definitions(there) else Obstacle.EDITED

    def _record(self, final: Mapping[str, bytes]) -> Record:
        entry, old, path = self._entry, self._old, self._wanted.path
        return Record(
            path=path,
            scope=entry.scope,
            parts=entry.parts,
            entry=entry.id,
            files=sums(final),
            written=sums(self.ours),
            placed=old.placed if old else path not in self._seen,
            generated=entry.generated,
            scoped=old.scoped if old else entry.scope != self._folders_scope,
            left_out=old.left_out if old and old.files == sums(self._seen) else None,
        )


def keeps_private(record: Record | None, scope: str, path: str, data: bytes) -> bool:
    """Say whether a file holds private text of the user's, which is not to be written over or trashed."""
    is_brains_own = record and record.placed and record.written.get(path) == sums({path: data})[path]
    return not (is_private(scope) or is_brains_own) and (is_personal(path) or public_bytes(path, data) != data)
