"""Adopting a folder where it is, and taking that back. The brain, which may be a server's, never opens its files."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Protocol, Self, TypeVar

from pydantic import BaseModel, Field

from graphmem.core.operation import Performer
from graphmem.errors import Conflict, Forbidden, GraphmemError, InvalidInput, NotFound, Refused, TooLarge, Unavailable
from graphmem.files.adoption import tracking
from graphmem.files.adoption.adopting import adopt_files, unadopt_files
from graphmem.files.adoption.backup import FOLDER, Backup, Outcome, Record, Versions, remove
from graphmem.files.adoption.host_files import HostFiles, has_guides
from graphmem.files.adoption.plan import Adoption, GuideFolder
from graphmem.files.workspace.adopted import note_adoption
from graphmem.files.workspace.batches import origin_of
from graphmem.local import settings_files
from graphmem.local.project import project_of
from graphmem.review import changes
from graphmem.text.decoding import decode, encode


class Brain(Performer, Protocol):
    def acting(self, *, project: str | None = None, machine: str | None = None) -> Self: ...


AnyBrain = TypeVar("AnyBrain", bound=Brain)


class Restored(BaseModel):
    files: dict[str, Outcome] = Field(
        description="`merged`: it keeps the edits made since. `removed`: the adoption made it."
    )
    brain: changes.Undone | None = Field(description="Null if this brain does not hold that adoption.")
    backup: str | None = Field(description="If it is kept: it holds the edited files as they were found.")


def adopt(brain: Brain, folder: str | Path, *, apply: bool, scope: str | None) -> Adoption:
    workspace = _workspace(folder)
    read = HostFiles.read(workspace)
    if not read.found:
        causes = "".join(f" {each.path}: {each.cause}" for each in read.ignored)
        raise NotFound(f"{workspace} has no AGENTS.md, CLAUDE.md or other file that a host loads.{causes}")
    guides = tracking.guide_folder(workspace)
    arguments = _arguments(workspace, read, scope) | {"guides": guides.model_dump()}
    if apply:
        adoption = _apply(brain, workspace, read, guides, arguments)
    else:
        adoption = brain.perform(adopt_files, {**arguments, **Backup.next_record(workspace).names, "dry_run": True})
        adoption.unignored = tracking.exceptions(workspace, guides, _tracked(adoption, guides))
    adoption.ignored = read.ignored
    return adoption


def take_in_edits(brain: Brain, folder: str | Path) -> None:
    """Bring the brain up to date with the guides of a folder that it has adopted, in any clone. No file is changed.

    If that is refused, the import that follows stores the edited guides as pages.
    """
    workspace = Path(folder).expanduser().resolve()
    if workspace.is_dir() and has_guides(workspace):
        with suppress(Forbidden, InvalidInput, NotFound, Refused, TooLarge):
            arguments = _arguments(workspace, HostFiles.read(workspace), None) | Backup.next_record(workspace).names
            brain.perform(adopt_files, arguments | {"brain_only": True})


def undo(brain: Brain, folder: str | Path) -> Restored:
    backup = Backup.latest(_workspace(folder))
    if not backup:
        raise NotFound(f"{folder} has no adoption to undo: there is none in its {FOLDER} folder.")
    record = backup.record()
    _take_back(brain, record, dry_run=True)  # so that a caller who may not undo it changes no file either
    with _reporting("Run it again when that is mended."):
        outcomes = backup.restore()
        undone = _take_back(brain, record)
        is_kept = "merged" in outcomes.values()
        (backup.retire if is_kept else backup.discard)()
    return Restored(files=outcomes, brain=undone, backup=str(backup.folder) if is_kept else None)


def within(brain: AnyBrain, scope: str) -> AnyBrain:
    """The same brain, with this scope in play."""
    family, _, name = scope.partition(":")
    return brain.acting(project=name if family == "project" else None, machine=name if family == "machine" else None)


def _workspace(folder: str | Path) -> Path:
    path = Path(folder).expanduser().resolve()
    if not path.is_dir():
        raise InvalidInput(f"{folder} is not a folder. Name the one that holds AGENTS.md, CLAUDE.md or the like.")
    return path


def _arguments(workspace: Path, read: HostFiles, scope: str | None) -> dict[str, object]:
    project = f"project:{name}" if (name := project_of(workspace)) else None
    return {
        "files": [each.file.model_dump() for each in read.found],
        "scope": project if scope == "project" and project else scope,
        "default_scope": project,
        "origin": origin_of(workspace),
    }


def _tracked(adoption: Adoption, folder: GuideFolder) -> list[str]:
    return [guide.path for guide in adoption.guides if guide.path.startswith(f"{folder.name}/")]


def _check_writable(workspace: Path, read: HostFiles) -> None:
    for path in (workspace, *(place for each in read.found if not each.file.imported_by for place in each.places)):
        if not os.access(path, os.W_OK):
            raise InvalidInput(f"{path} is read-only, so nothing was changed. Make it writable first.")


def _apply(
    brain: Brain, workspace: Path, read: HostFiles, guides: GuideFolder, arguments: Mapping[str, object]
) -> Adoption:
    """The backup's record comes first, so that `undo` finds an adoption however it was cut short."""
    _check_writable(workspace, read)
    _take_back(brain, Backup.next_record(workspace), dry_run=True)  # a caller who may not adopt leaves no record
    with _reporting("Nothing was changed."):
        backup = Backup.begin(workspace)
    record = backup.record()
    try:
        adoption = brain.perform(adopt_files, {**arguments, **record.names})
        if adoption.status == "applied":
            with _reporting("Nothing was changed."):
                note_adoption(
                    workspace,
                    [each.path for each in adoption.files] + [each.path for each in adoption.guides],
                    adoption.scope,
                )
                adoption.unignored = tracking.exceptions(workspace, guides, _tracked(adoption, guides))
                _slim(backup, read, guides, adoption)
            adoption.backup = str(backup.folder)
            return adoption
    except GraphmemError:
        _take_back(brain, record)
        backup.discard()
        raise
    backup.discard()
    return adoption


def _slim(backup: Backup, read: HostFiles, guides: GuideFolder, adoption: Adoption) -> None:
    """Write all of the files or none, and none before its backup is on disk."""
    workspace, versions = backup.workspace, _versions(backup.workspace, read, guides, adoption)
    for path, (before, _) in versions.items():
        if settings_files.read(path) != before:
            raise Conflict(f"{path} has just been edited, so nothing was changed. Try again.")
    places = {each.file.path: each.places for each in read.found}
    sources = {workspace / guide.path: places[guide.source] for guide in adoption.guides}
    backup.fill(versions, sources)
    written = []
    try:
        for path, (before, after) in versions.items():
            settings_files.write(path, after)
            written.append(path)
            if before is None:  # as readable as the file that its text came from
                path.chmod(sources.get(path, read.found[0].places)[0].stat().st_mode & 0o666)
        tracking.check_tracked(workspace, _tracked(adoption, guides))
    except (OSError, Conflict):
        for path in reversed(written):
            if (before := versions[path][0]) is None:
                remove(path, workspace)
            else:
                settings_files.write(path, before)
        raise


def _versions(workspace: Path, read: HostFiles, guides: GuideFolder, adoption: Adoption) -> dict[Path, Versions]:
    """Return each file to write, in an order that loses and leaks nothing if the writing is cut short."""
    versions: dict[Path, Versions] = {}
    for_git = {workspace / tracking.IGNORE_FILE: adoption.unignored}
    if any(guide.path.startswith(f"{guides.local}/") for guide in adoption.guides):
        local = workspace / guides.local / tracking.IGNORE_FILE
        for_git[local] = [] if settings_files.text(local).split() == ["*"] else ["*"]
    for path, lines in for_git.items():
        if lines:
            versions[path] = settings_files.read(path), tracking.with_lines(path, lines)
    found = {each.file.path: each for each in read.found}
    for guide in adoption.guides:
        path = workspace / guide.path
        before = settings_files.read(path) if guide.path in guides.taken else None
        versions[path] = before, before or encode(guide.text, "utf-8", decode(found[guide.source].data).newline)
    for slimmed in adoption.files:
        data = found[slimmed.path].data
        if slimmed.kept is not None or slimmed.reworded:
            was = decode(data)
            after = encode(slimmed.after(was.text), was.encoding, was.newline)
            versions |= dict.fromkeys(found[slimmed.path].places, (data, after))
    return versions


def _take_back(brain: Brain, record: Record, *, dry_run: bool = False) -> changes.Undone | None:
    """None if this brain does not hold that adoption."""
    try:
        return brain.perform(unadopt_files, {"name": record.name, "dry_run": dry_run})
    except NotFound:
        return None


@contextmanager
def _reporting(advice: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Unavailable(f"{error.filename or 'A file'} cannot be used: {error.strerror}. {advice}") from error
