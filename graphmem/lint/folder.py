"""What needs mending in a workspace. Nothing is written."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from graphmem.core.operation import Performer
from graphmem.errors import InvalidInput
from graphmem.files.workspace import marks
from graphmem.files.workspace.folder import Note, Skipped, read_folder
from graphmem.files.workspace.inbound import A_COPY, Inbound
from graphmem.files.workspace.ledger import Ledger
from graphmem.files.workspace.outbound import Outbound
from graphmem.files.workspace.workspace import Workspace, scope_given_before
from graphmem.lint.model import Problem
from graphmem.text.host_files import is_loaded_by_hosts

_LOST = "What it gave has left the brain. Take it out here too, or bring it back with `graphmem import`."
_AT_HOME_IN_A_ROOT = re.compile(
    r"(?:skill|readme|licen[cs]e|changelog|contributing|index)(?:[.-][\w.-]+)?|desktop\.ini|thumbs\.db",
    re.I,
)


def folder_problems(brain: Performer, folder: str | Path) -> Iterator[Problem]:
    workspace = Workspace(brain, folder)
    if not workspace.disk.root.is_dir():
        raise InvalidInput(f"There is no folder {workspace.disk.root}.")
    read, ledger = list(read_folder(workspace.disk.root)), workspace.ledger()
    for each in (each for each in read if isinstance(each, Skipped)):
        if each.failed:
            yield Problem(code="unreadable", subject=each.path, message=each.cause)
        elif marks.is_conflict_copy(each.path):
            message = "It holds the other side of a conflict. Merge what you need, then delete it."
            yield Problem(code="conflict", subject=each.path, message=message)
    for path in Inbound(workspace, ledger or Ledger(reader=workspace.reader), read).copies:
        yield Problem(code="conflict", subject=path, message=A_COPY)
    steps = _since_sync(workspace, ledger, read) if ledger else _since_import(workspace, read)
    cures = {path: f"{how} Run `graphmem sync`." for path, how in steps.items()}
    for path, cure in (dict.fromkeys(workspace.lost(ledger) if ledger else (), _LOST) | cures).items():
        yield Problem(code="out_of_step", subject=path, message=cure)
    yield from _loose(workspace.disk.root, ledger)


def _since_sync(workspace: Workspace, ledger: Ledger, read: Sequence[Note | Skipped]) -> dict[str, str]:
    inbound, found = Inbound(workspace, ledger, read), dict[str, str]()
    if ledger.out:
        outbound = Outbound(workspace, ledger, syncing=True)
        steps = [step for step in outbound.steps() if step.write or step.trash]
        found |= {step.record.path: "The brain has a newer version." for step in steps}
        found |= {step.record.path: "It is not in the folder." for step in steps if not step.seen}
        found |= {
            step.record.path: step.conflict for step in steps if step.conflict and step.record.path not in step.write
        }
        found |= {record.path: "It has left the brain." for record in outbound.rendering.leaving}
    found |= {record.path: "It was deleted or moved here." for record in inbound.missing()}
    for note in inbound.changed:
        found[note.path] = "It was edited here." if note.path in ledger.records else "It is not in the brain."
    return found


def _since_import(workspace: Workspace, read: Sequence[Note | Skipped]) -> dict[str, str]:
    """A folder that the brain has never seen cannot be out of step with it."""
    ledger = workspace.ledger_from_imports()
    if not ledger.records:
        return {}
    ledger.scope = scope_given_before(ledger, [note for note in read if isinstance(note, Note)])
    inbound = Inbound(workspace, ledger, read)
    items = inbound.send(dry_run=True).items
    found = {item.path: "It has changed since the import." for item in items if item.status != "unchanged"}
    return found | {record.path: "It was deleted here." for record in inbound.missing()}


def _loose(root: Path, ledger: Ledger | None) -> Iterator[Problem]:
    """An export puts imported files back where they were, and that is not held against it."""
    placed = {path for path, record in ledger.records.items() if record.placed} if ledger else set()
    for name in sorted(child.name for child in root.iterdir() if child.is_file()):
        belongs = name.startswith(".") or is_loaded_by_hosts(name) or _AT_HOME_IN_A_ROOT.fullmatch(name)
        if not (belongs or name in placed or marks.is_conflict_copy(name)):
            yield Problem(
                code="loose_file", subject=name, message="A workspace's root is for folders. Move it into one."
            )
