"""From the brain into a folder. A file is replaced only if it is as the ledger knows it, or if the user asks."""

import posixpath
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from graphmem.errors import GraphmemError, InvalidInput
from graphmem.files.workspace import marks
from graphmem.files.workspace.files import Passed
from graphmem.files.workspace.folder import SCOPE_FILE
from graphmem.files.workspace.host_imports import imported_unseen
from graphmem.files.workspace.ledger import Ledger, Record, sums
from graphmem.files.workspace.rendering import Rendering, Wanted
from graphmem.files.workspace.replacing import Obstacle, Replacement, Step, keeps_private
from graphmem.files.workspace.views import INDEX
from graphmem.files.workspace.workspace import Workspace
from graphmem.model.scopes import is_private
from graphmem.skills.skill_format import SKILL_FILE
from graphmem.text.host_files import NAVIGATION, is_loaded_by_hosts

_CAUSES = {
    Obstacle.NOT_OURS: "A file of yours is there. `graphmem sync` keeps both; `--overwrite` moves yours to the trash.",
    Obstacle.EDITED: "It was edited here. `graphmem sync` brings the edit in; `--overwrite` moves it to the trash.",
    Obstacle.EDITED_VIEW: "It is written from the brain, and this edit cannot come in.",
    Obstacle.SECRET: "The brain changed a line that holds a secret",
    Obstacle.PRIVATE: "The brain's version has no place for the file's private passages",
    Obstacle.THE_HOSTS: "Hosts load it as their instructions, and its page is open to every writer",
}


class Outbound:
    """`syncing`: the folder's edits have just been taken in, and a file that is missing is about to be deleted."""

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
            line = "private\n" if is_private(scope) else f"{scope}\n"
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

    def _step(self, wanted: Wanted) -> Step | None:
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
        """The record stays as it was, so that the user's next edit is known to meet one of the brain's."""
        copy = marks.conflict_copy(path, sums({path: ours})[path])
        cause = f"{why}, so the file was left alone. The brain's version is {copy}: merge it in, or revert the page."
        if self._disk.exists(copy):
            self._hold_back(path, cause)
            return None
        step.write, step.conflict = {copy: ours}, cause
        return step

    def _take(self, step: Step) -> None:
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
            self._ledger.bury(record)

    def _point_to_index(self) -> None:
        """A navigation document that came out of the brain keeps its bytes."""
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
    path = step.record.path
    copy = marks.conflict_copy(path, sums(step.seen)[path])
    step.write = {copy: step.seen[path], **step.write}
    step.conflict = f"{_CAUSES[Obstacle.EDITED_VIEW]} Yours is now {copy}."
    return step
