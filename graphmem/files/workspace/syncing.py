"""Import, export and sync a folder, for a brain in this process or behind a server."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from pydantic import BaseModel

from graphmem.core.operation import Performer
from graphmem.errors import Conflict, InvalidInput
from graphmem.files.workspace import marks
from graphmem.files.workspace.batches import left_behind
from graphmem.files.workspace.disk import Disk
from graphmem.files.workspace.files import Imported, ImportReport, Passed
from graphmem.files.workspace.folder import OURS, Note, read_folder
from graphmem.files.workspace.importing import list_imported
from graphmem.files.workspace.inbound import Inbound
from graphmem.files.workspace.layout import in_full, portable
from graphmem.files.workspace.ledger import Ledger, locked, sums
from graphmem.files.workspace.outbound import Outbound
from graphmem.files.workspace.workspace import SyncReport, Workspace, scope_given_before
from graphmem.model.names import node_key
from graphmem.model.progress import Progress, silent
from graphmem.model.scopes import SHARED
from graphmem.skills.model import Skill
from graphmem.skills.skill_format import SKILL_FILE

__all__ = ["SyncReport", "export", "import_folder", "sync"]


def import_folder(
    brain: Performer, path: str | Path, *, scope: str | None = None, dry_run: bool = False, progress: Progress = silent
) -> ImportReport:
    """Deletes nothing, and writes nothing into the folder but a ledger that it has already."""
    read, path = list(read_folder(Path(path))), Path(path).expanduser().resolve()
    workspace = Workspace(brain, path if path.is_dir() else path.parent, progress)

    def send(ledger: Ledger) -> ImportReport:
        return _import(Inbound(workspace, ledger, read, scope, path.is_dir(), workspace.lost(ledger)), dry_run)

    if not (ledger := workspace.ledger()):
        inbound = Inbound(workspace, workspace.ledger_from_imports(), read, scope or SHARED, path.is_dir())
        report = _import(inbound, dry_run)
    elif dry_run:
        report = send(ledger)
    else:
        with locked(workspace.disk):
            report = send(ledger := workspace.ledger() or ledger)
            ledger.save(workspace.disk)
    if path.is_dir() and not dry_run:
        report.left_behind = left_behind(report, brain.perform(list_imported, {"origin": workspace.origin}))
    report.holds = {}
    return report


def _import(inbound: Inbound, dry_run: bool) -> ImportReport:
    report = inbound.send(dry_run=dry_run)
    cause = "It is empty, and most of the folder is empty or gone. Its page stays until `sync --allow-deletes`."
    report.failed += [Passed(path=path, cause=cause) for path in sorted(inbound.emptied & inbound.held_back)]
    return report


def export(
    brain: Performer,
    folder: str | Path,
    *,
    private: bool = False,
    portable: bool = False,
    overwrite: bool = False,
    progress: Progress = silent,
) -> SyncReport:
    workspace = Workspace(brain, folder, progress)
    with locked(workspace.disk):
        ledger = workspace.ledger() or Ledger(reader=workspace.reader)
        ledger.out, ledger.private, ledger.portable = True, ledger.private or private, ledger.portable or portable
        Outbound(workspace, ledger, overwrite=overwrite).run()
    workspace.report.two_way = True
    return workspace.report


def sync(
    brain: Performer,
    folder: str | Path,
    *,
    out: bool | None = None,
    scope: str | None = None,
    allow_deletes: bool = False,
    progress: Progress = silent,
) -> SyncReport:
    workspace = Workspace(brain, folder, progress)
    disk, report = workspace.disk, workspace.report
    if not disk.root.is_dir():
        raise InvalidInput(
            f"There is no folder {disk.root}. If its drive is not mounted, mount it. Nothing was changed."
        )
    if not any(disk.root.iterdir()) and not allow_deletes and (not out or workspace.ledger_from_imports().records):
        cause = "It is empty. If its drive is not mounted, mount it; `graphmem export` fills it."
        report.held_back.append(Passed(path=".", cause=cause))
        return report
    with locked(disk):
        read = list(read_folder(disk.root))
        if not (ledger := workspace.ledger()):
            ledger = workspace.ledger_from_imports()
            ledger.scope = scope_given_before(ledger, [note for note in read if isinstance(note, Note)])
        ledger.scope = in_full(scope, workspace.own_scope) if scope else ledger.scope
        report.two_way = ledger.out = ledger.out if out is None else out
        _take_in(workspace, Inbound(workspace, ledger, read, scope, allow_deletes=allow_deletes))
        ledger.save(disk)
        if ledger.out:
            report.unchanged = 0  # they are counted on the way out
            Outbound(workspace, ledger, syncing=True).run(allow_deletes=allow_deletes)
    return report


def _take_in(workspace: Workspace, inbound: Inbound) -> None:
    report = workspace.report
    report.unchanged = len(inbound.notes) - len(inbound.changed) - len(inbound.withheld)
    sent = inbound.send()
    report.came_in = [item for item in sent.items if item.status != "unchanged"]
    report.failed, report.masked = sent.failed, sent.masked
    report.ignored, report.withdrawn = [each for each in sent.ignored if each.cause != OURS], sent.withdrawn
    _keep_both(workspace, report.came_in)

    if inbound.held_back:
        cause = (
            f"{len(inbound.held_back)} files have gone or were emptied. With any others of the last day, that is most"
            " of the folder, so their pages stay. `--allow-deletes` lets them go."
        )
        report.held_back.append(Passed(path=".", cause=cause))
    gone = inbound.delete()
    report.deleted = gone.deleted
    for item in gone.stayed:
        report.conflicts.append(
            Passed(path=item.path, cause=f"The {item.kind} {item.name} was deleted here, but stays: {item.note}")
        )


def _keep_both(workspace: Workspace, came_in: Sequence[Imported]) -> None:
    """The file's version is current. The brain's is in its history, and beside the file if the folder takes any."""
    by_file = defaultdict(list)
    for item in (each for each in came_in if each.displaced is not None):
        by_file[item.path].append(item)
    for path, items in by_file.items():
        text = "\n".join(item.displaced or "" for item in items)
        cause = f"Both sides changed {', '.join(item.name for item in items)}. Yours is current, and the brain's is "
        if workspace.report.two_way and text:
            copy = marks.conflict_copy(path, sums({path: text.encode()})[path])
            workspace.disk.write(copy, text.encode())
            cause += f"in {copy}: merge what you need, then delete that."
        else:
            cause += "in its history."
        workspace.report.conflicts.append(Passed(path=path, cause=cause))


class SkillsExported(BaseModel):
    folders: list[str]


def export_skills(names: Iterable[str], get: Callable[[str], Skill], root: Path, *, overwrite: bool) -> SkillsExported:
    """Nothing is written unless all of it can be, without changing a file that is there or leaving `root`."""
    disk, folders = Disk(root), []
    files: dict[str, tuple[bytes, bool]] = {}
    for skill in map(get, names):
        key = node_key(skill.name)
        folders.append(folder := f"{key}-skill" if portable(key) != key else key)
        files[f"{folder}/{SKILL_FILE}"] = skill.content.encode(), False
        for file in skill.files:
            name = portable(file.path) if os.name == "nt" else file.path
            files[f"{folder}/{name}"] = file.as_bytes(), file.executable
    for path, (content, _) in files.items():
        if disk.read(path) not in (None, content) and not overwrite:
            raise Conflict(
                f"{disk.root / path} differs from ours, so nothing was written. Import it first, or pass `overwrite`."
            )
    for path, (content, executable) in files.items():
        disk.write(path, content, executable=executable)
    return SkillsExported(folders=[str(disk.root / folder) for folder in folders])
