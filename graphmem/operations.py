"""Defines what `Brain` and `Client` have in common: `acting`, and the methods that work on a folder.

A client must not load the server's code, so each folder method imports its modules when it is called.
"""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from graphmem.model.progress import Progress, silent
from graphmem.model.wire import Reply, every, new_session_id

if TYPE_CHECKING:
    from graphmem.core.operation import Operation
    from graphmem.features import Features as OperationMethods
    from graphmem.files.adoption.model import Adoption, Restored
    from graphmem.files.importers.model import Intake
    from graphmem.files.workspace.model import ImportReport, SkillsExported, SyncReport
    from graphmem.lint.model import Problems
else:
    OperationMethods = object  # `Brain` gets them from `Features`, and a client from `RemoteMethods`


@dataclass(frozen=True, kw_only=True)
class CallOptions:
    """Holds what goes with every call. With neither a token nor an agent, the caller is the owner."""

    agent: str | None = None
    token: str | None = None
    project: str | None = None
    machine: str | None = None
    idempotency_key: str | None = None
    session: str | None = None


class Calls(OperationMethods):
    """Has each operation as a method, which is awaited if `perform` is."""

    _context = CallOptions()

    def acting(
        self,
        agent: str | None = None,
        *,
        token: str | None = None,
        project: str | None = None,
        machine: str | None = None,
        idempotency_key: str | None = None,
        session: str | None = None,
    ) -> Self:
        """Return the same brain as this agent calls it, with this project and machine in play.

        What is not given stays as it was. A write may replace only text that its `session` has seen. Giving a token
        starts a new session.
        """
        session = session or (new_session_id() if token else None)
        given = CallOptions(
            agent=agent, token=token, project=project, machine=machine, idempotency_key=idempotency_key, session=session
        )
        view = copy.copy(self)
        view._context = replace(
            self._context, **{name: value for name, value in vars(given).items() if value is not None}
        )
        return view


class Operations(Calls, ABC):
    """Adds the methods that read and write the caller's own files."""

    def import_folder(
        self, path: str | Path, *, scope: str | None = None, dry_run: bool = False, progress: Progress = silent
    ) -> ImportReport:
        """Import a folder of Markdown, or one file. `scope` is for the files that no `.graphmemscope` covers."""
        from graphmem.files.adoption import folder as adoption
        from graphmem.files.workspace import syncing

        if not dry_run:
            adoption.take_in_edits(self, path)
        return syncing.import_folder(self, path, scope=scope, dry_run=dry_run, progress=progress)

    def import_from(
        self,
        source: str,
        path: str | Path,
        *,
        agent: str | None = None,
        me: str | None = None,
        dry_run: bool = False,
        progress: Progress = silent,
    ) -> Intake:
        """Import the memory of a program, such as `claude-code`, `hermes` or `mem0`. `me` is your user id in mem0."""
        from graphmem.files.importers import sources

        return sources.import_from(self, source, Path(path), agent, self._hosts_folder(), dry_run, progress, me)

    @abstractmethod
    def _hosts_folder(self) -> Path:
        """Return the folder in which the caller's machine records its pauses."""

    def export(
        self,
        folder: str | Path,
        *,
        private: bool = False,
        portable: bool = False,
        overwrite: bool = False,
        progress: Progress = silent,
    ) -> SyncReport:
        """Write the brain as a workspace. A file of the user's goes to the trash on `overwrite`, and else stays."""
        from graphmem.files.workspace import syncing

        return syncing.export(self, folder, private=private, portable=portable, overwrite=overwrite, progress=progress)

    def sync(
        self,
        folder: str | Path,
        *,
        out: bool | None = None,
        scope: str | None = None,
        allow_deletes: bool = False,
        progress: Progress = silent,
    ) -> SyncReport:
        """Take in a folder's edits, moves and deletes. `out` opts it in to the brain's changes, and is remembered."""
        from graphmem.files.adoption import folder as adoption
        from graphmem.files.workspace import syncing

        adoption.take_in_edits(self, folder)
        return syncing.sync(self, folder, out=out, scope=scope, allow_deletes=allow_deletes, progress=progress)

    def lint(self, folder: str | Path | None = None, *, ignore: Collection[str] = ()) -> Problems:
        """Report what needs mending in the brain, and in this workspace."""
        from graphmem.lint.folder import lint

        return lint(self, folder, ignore=ignore)

    def adopt(self, folder: str | Path, *, apply: bool = False, scope: str | None = None) -> Adoption:
        """Plan to slim the instruction files that hosts load from this folder. Nothing changes without `apply`."""
        from graphmem.files.adoption import folder as adoption

        return adoption.adopt(self, folder, apply=apply, scope=scope)

    def undo_adoption(self, folder: str | Path) -> Restored:
        """Restore the files that `adopt` last slimmed there, and take back what it gave the brain."""
        from graphmem.files.adoption import folder as adoption

        return adoption.undo(self, folder)

    def export_skills(self, folder: str | Path, *names: str, overwrite: bool = False) -> SkillsExported:
        """Write these skills, or all, as a folder each. A file that differs is replaced only on `overwrite`."""
        from graphmem.files.workspace import syncing

        wanted = names or [skill.name for skill in every(self.list_skills, lambda page: page.skills)]
        return syncing.export_skills(wanted, self.get_skill, Path(folder), overwrite=overwrite)

    @abstractmethod
    def perform(self, operation: Operation[..., Reply], arguments: Mapping[str, Any]) -> Reply:
        """Carry out one operation and return its reply. Every other method comes down to this one."""

    @abstractmethod
    def warm_up(self) -> None: ...

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
