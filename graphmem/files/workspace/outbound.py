"""Write the brain's changes into a folder.

A file is replaced only if it is as the ledger knows it, or if the user asks.
"""

import os
import posixpath
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from pathlib import Path

from graphmem.errors import GraphmemError, InvalidInput
from graphmem.files.workspace import marks
from graphmem.files.workspace.disk import Disk
from graphmem.files.workspace.folder import SCOPE_FILE
from graphmem.files.workspace.ledger import Ledger, Record, checksum, sums
from graphmem.files.workspace.model import Passed
from graphmem.files.workspace.privacy import public_bytes, with_private_of, with_secrets_of
from graphmem.files.workspace.rendering import Rendering, TargetFile
from graphmem.files.workspace.views import INDEX
from graphmem.files.workspace.workspace import Workspace
from graphmem.model.scopes import SHARED, is_agents_own, is_private
from graphmem.skills.skill_format import SKILL_FILE
from graphmem.text.decoding import decode
from graphmem.text.host_files import IN_ANY_FOLDER, NAVIGATION, is_loaded_by_hosts, is_personal, page_imports


class Obstacle(Enum):
    """A reason why a file cannot simply be overwritten."""

    NOT_OURS = auto()  # the ledger does not know it
    EDITED = auto()  # it holds what the brain has not got yet
    EDITED_VIEW = auto()  # it holds what the brain will never get
    DISPOSABLE = auto()  # a view from another brain, or definitions that may hold the user's remarks
    SECRET = auto()
    PRIVATE = auto()  # its private passages have no place in the brain's version
    THE_HOSTS = auto()  # hosts load it, and the brain does not know that


_CAUSES = {
    Obstacle.NOT_OURS: "A file of yours is there. `graphmem sync` keeps both; `--overwrite` moves yours to the trash.",
    Obstacle.EDITED: "It was edited here. `graphmem sync` brings the edit in; `--overwrite` moves it to the trash.",
    Obstacle.EDITED_VIEW: "It is written from the brain, and this edit cannot come in.",
    Obstacle.SECRET: "The brain changed a line that holds a secret",
    Obstacle.PRIVATE: "The brain's version has no place for the file's private passages",
    Obstacle.THE_HOSTS: "Hosts load it as their instructions, and its page is open to every writer",
}


@dataclass
class Step:
    """The writes and removals for one file or skill. `seen` is what was on disk when they were decided."""

    record: Record
    seen: Mapping[str, bytes]
    write: dict[str, bytes] = field(default_factory=dict)
    trash: list[str] = field(default_factory=list)
    executable: set[str] = field(default_factory=set)
    conflict: str | None = None


class Replacement:
    """Compares one of the brain's files, or one skill, with what the folder has in its place."""

    def __init__(self, disk: Disk, wanted: TargetFile, folders_scope: str | None) -> None:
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
        """Return the step to take if there is no obstacle."""
        seen, ours = self._seen, self.ours
        final = {path: self._merged(path) if path in seen else data for path, data in ours.items()}
        write = {path: data for path, data in final.items() if data != seen.get(path)}
        private = {path: seen[path] for path in seen if path not in ours and self._keeps_private(path)}
        trash = [path for path in seen if path not in ours and path not in private]
        return Step(self._record(final | private), seen, write, trash, self._wanted.executables())

    def obstacle(self, step: Step) -> tuple[Obstacle | None, list[str]]:
        """Return what stands in the way of a step, if anything does, and the paths that it concerns."""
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
    is_brains_own = record and record.placed and record.written.get(path) == checksum(data)
    return not (is_private(scope) or is_brains_own) and (is_personal(path) or public_bytes(path, data) != data)


class Outbound:
    """One run that writes the brain's files into a folder.

    `syncing` means that the folder's edits have just been taken in, and that a missing file is about to be deleted.
    """

    def __init__(self, workspace: Workspace, ledger: Ledger, *, syncing: bool = False, overwrite: bool = False) -> None:
        self._disk, self._report, self._progress = workspace.disk, workspace.report, workspace.progress
        self._ledger, self._syncing, self._overwrite = ledger, syncing, overwrite
        if self._disk.exists(SKILL_FILE):
            raise InvalidInput(
                f"{self._disk.root} is a skill, and all in it would become its files. Name another folder."
            )
        self.rendering = Rendering(workspace, ledger)

    def run(self, *, allow_deletes: bool = False) -> None:
        held_back = self._guard(allow_deletes=allow_deletes or self._overwrite)
        for record in (each for each in self.rendering.leaving if each.path not in held_back):
            with self._reporting(record.path):
                self._remove(record)
        steps = [step for step in self.steps() if step.record.path not in held_back]
        self._ledger.pending = [step.record for step in steps if step.write]
        self._ledger.save(self._disk)
        for folder, scope in self.rendering.scope_files.items():  # first, so that no file is ever without it
            line = "private\n" if is_agents_own(scope) else f"{scope}\n"
            self._disk.write(posixpath.join(folder, SCOPE_FILE), line.encode())
        for done, step in enumerate(steps, 1):
            with self._reporting(step.record.path):
                self._take(step)
            self._progress("Writing", done, len(steps))
        self._ledger.pending = []
        self._ledger.save(self._disk)
        with self._reporting(NAVIGATION[0]):
            self._point_to_index()

    def steps(self) -> list[Step]:
        steps: list[Step] = []
        for wanted in self.rendering.wanted:
            with self._reporting(wanted.path):
                steps += filter(None, [self._step(wanted)])
        return steps

    @cached_property
    def _imported_unseen(self) -> set[Path]:
        known = (path for path, record in self._ledger.records.items() if not record.generated)
        return imported_unseen(self._disk.root, known)

    def _guard(self, *, allow_deletes: bool) -> set[str]:
        """Return the user's files that must stay, because too many of their pages were deleted or emptied.

        Any writer may delete pages, and an undo deletes all of an import. The files may be the user's only copies.
        """
        rendering, guard = self.rendering, self._ledger.lost_in_brain
        own = {
            path
            for path, each in self._ledger.records.items()
            if not (each.placed or each.generated or each.is_blank or is_loaded_by_hosts(path))
        }
        deleted = {each.path for each in rendering.leaving if each.entry not in rendering.paths}
        going = own & (deleted | {each.path for each in rendering.wanted if not each.entry.text.strip()})
        if allow_deletes:
            guard.lost_at = {}
        elif not guard.holds(going, own):
            guard.note(going, own)
        else:
            self._hold_back(
                ".",
                f"The pages of {len(going)} of your files were deleted or emptied in the brain. With any others of the"
                " last day, that is most of them, so the files stay. `graphmem import` brings deleted pages back;"
                " `graphmem sync --allow-deletes` lets the files go.",
            )
            return going
        return set()

    def _step(self, wanted: TargetFile) -> Step | None:
        file = Replacement(self._disk, wanted, self._ledger.scope)
        if (old := wanted.record) and file.is_needless():
            self._report.unchanged += 1
            old.entry, old.parts = wanted.entry.id, wanted.entry.parts
            return None
        if self._syncing and file.was_deleted():
            return None
        step = file.step()
        obstacle, paths = file.obstacle(step)
        is_page_written = wanted.path in step.write and not wanted.entry.generated
        if not obstacle and is_page_written and self._disk.root / wanted.path in self._imported_unseen:
            obstacle, paths = Obstacle.THE_HOSTS, [wanted.path]
        if not obstacle:
            return step
        if self._overwrite or obstacle is Obstacle.DISPOSABLE:
            step.trash = list(dict.fromkeys([*step.trash, *paths]))
            return step
        if obstacle is Obstacle.EDITED_VIEW:
            return _with_theirs_beside(step)
        if old and obstacle in (Obstacle.SECRET, Obstacle.PRIVATE, Obstacle.THE_HOSTS):
            return self._ours_beside(Step(old, step.seen), paths[0], file.ours[paths[0]], _CAUSES[obstacle])
        if not (self._syncing and old):  # else that edit has failed, or has only just been saved
            self._hold_back(paths[0], _CAUSES[obstacle])
        return None

    def _ours_beside(self, step: Step, path: str, ours: bytes, why: str) -> Step | None:
        """Write the brain's version as a conflict copy, and leave the user's file alone.

        The record stays as it was, so that the user's next edit is known to meet one of the brain's.
        """
        copy = marks.conflict_copy(path, checksum(ours))
        cause = f"{why}, so the file was left alone. The brain's version is {copy}: merge it in, or revert the page."
        if self._disk.exists(copy):
            self._hold_back(path, cause)
            return None
        step.write, step.conflict = {copy: ours}, cause
        return step

    def _take(self, step: Step) -> None:
        """Carry out a step, unless the file has changed since it was planned."""
        if self._disk.contents({*step.seen, *step.record.files}) != step.seen:
            return  # it was saved just now, and the next run will see that
        for path in step.trash:
            self._disk.trash(path)
        for path, data in step.write.items():
            self._disk.write(path, data, executable=path in step.executable)
        self._ledger.records[step.record.path] = step.record
        self._report.trashed += [path for path in step.trash if not (step.record.generated and path in step.write)]
        self._report.written += step.write
        self._report.unchanged += not step.write and not step.trash
        self._report.conflicts += [Passed(path=step.record.path, cause=step.conflict)] if step.conflict else []

    def _remove(self, record: Record) -> None:
        """Move to the trash a file that has left the brain, unless it was edited or holds private text."""
        there = sums(contents := self._disk.contents(record.files))
        if not record.generated and any(keeps_private(record, record.scope, *file) for file in contents.items()):
            return
        may_go_edited = self._overwrite or (record.generated and self._syncing)
        if there.items() - record.files.items() and not may_go_edited:
            self._hold_back(record.path, "It has left the brain, but was edited here. Run `graphmem sync`.")
            return
        for path in there:
            self._disk.trash(path)
            self._report.trashed.append(path)
        del self._ledger.records[record.path]
        if not record.generated:
            self._ledger.remember_gone(record)

    def _point_to_index(self) -> None:
        """Point the hosts' navigation documents to the index. One that the brain wrote keeps its bytes."""
        records, index = self._ledger.records, self.rendering.paths[INDEX]
        present = [name for name in NAVIGATION if self._disk.exists(name)]
        hosts_own = [name for name in present if name not in records or not records[name].placed]
        absent = [name for name in NAVIGATION[:2] if name not in present]
        for name in hosts_own or absent:
            if not (self._disk.root / name).is_symlink():
                before = self._disk.read(name) or b""
                if (after := marks.with_pointer(before, index)) != before:
                    self._disk.write(name, after)
                    self._report.written += [name] * (name not in self._report.written)

    def _hold_back(self, path: str, cause: str) -> None:
        self._report.held_back.append(Passed(path=path, cause=cause))

    @contextmanager
    def _reporting(self, path: str) -> Iterator[None]:
        try:
            yield
        except GraphmemError as error:
            self._report.failed.append(Passed(path=path, cause=error.detail))


def _with_theirs_beside(step: Step) -> Step:
    """Extend a step so that it keeps the user's edit of a view as a conflict copy."""
    path = step.record.path
    copy = marks.conflict_copy(path, checksum(step.seen[path]))
    step.write = {copy: step.seen[path], **step.write}
    step.conflict = f"{_CAUSES[Obstacle.EDITED_VIEW]} Yours is now {copy}."
    return step


def imported_unseen(root: Path, known: Iterable[str]) -> set[Path]:
    """Return the files that hosts load only because a file that the brain lacks imports them.

    `.claude/CLAUDE.md` is such a file. `known` has the paths of the files in the brain.
    """
    seen = {root / path for path in known}
    folders = {root, root / ".claude", root / ".codebuddy", *(path.parent for path in seen)}
    hosts = {*(folder / name for folder in folders for name in IN_ANY_FOLDER), *root.glob(".claude/rules/**/*.md")}
    return _imported_by(hosts - seen) - _imported_by(path for path in seen if is_loaded_by_hosts(path.name))


def _imported_by(files: Iterable[Path]) -> set[Path]:
    found, waiting = set[Path](), list(files)
    for file in waiting:
        with suppress(OSError, ValueError, InvalidInput):
            names = page_imports(decode(file.read_bytes()).text) if file.is_file() else []
            new = {Path(os.path.normpath(file.parent / f"{name}.md")) for name in names} - found
            found |= new
            waiting += new
    return found
