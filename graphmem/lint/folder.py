"""Finds what needs mending in a workspace, and reports it together with the brain's faults. Nothing is written."""

import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from graphmem.core.operation import Performer
from graphmem.errors import InvalidInput
from graphmem.files.adoption.host_files import instruction_texts
from graphmem.files.workspace import marks
from graphmem.files.workspace.folder import Note, Skipped, read_folder
from graphmem.files.workspace.inbound import A_COPY, Inbound
from graphmem.files.workspace.ledger import Ledger
from graphmem.files.workspace.outbound import Outbound
from graphmem.files.workspace.workspace import Workspace, scope_given_before
from graphmem.lint.brain import lint_brain
from graphmem.lint.model import CODES, Problem, Problems
from graphmem.model.wire import every
from graphmem.text.host_files import is_loaded_by_hosts
from graphmem.text.markdown.slim_file import lacks_guides

_LOST = "What it gave has left the brain. Take it out here too, or bring it back with `graphmem import`."
_BELONGS_IN_ROOT = re.compile(
    r"(?:skill|readme|licen[cs]e|changelog|contributing|index)(?:[.-][\w.-]+)?|desktop\.ini|thumbs\.db",
    re.I,
)


def lint(brain: Performer, folder: str | Path | None = None, *, ignore: Collection[str] = ()) -> Problems:
    """Report the faults of the brain and of a workspace, the gravest first."""
    if unknown := set(ignore) - set(CODES):
        raise InvalidInput(f"There is no check {min(unknown)!r}. There are: {', '.join(CODES)}.")
    in_folder = () if folder is None else (*_folder_problems(brain, folder), *_files_without_guides(folder))
    found = [*in_folder, *every(lambda **page: brain.perform(lint_brain, page), lambda page: page.findings)]
    kept = sorted((each for each in found if each.code not in ignore), key=lambda each: CODES.index(each.code))
    return Problems(findings=kept, total=len(kept))


def _files_without_guides(folder: str | Path) -> Iterator[Problem]:
    """Report each slimmed instruction file whose moved text is not in the folder."""
    root = Path(folder).expanduser().resolve()
    for path in (path for path, text in instruction_texts(root).items() if lacks_guides(text)):
        message = "A clone lacks the text that was moved out of it. Run `graphmem adopt --apply` here, and commit."
        yield Problem(code="no_guides", subject=path.relative_to(root).as_posix(), message=message)


def _folder_problems(brain: Performer, folder: str | Path) -> Iterator[Problem]:
    """Report files that are unreadable, in conflict, out of step with the brain, or loose in the root."""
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
    messages = {path: f"{how} Run `graphmem sync`." for path, how in steps.items()}
    for path, message in (dict.fromkeys(workspace.lost(ledger) if ledger else (), _LOST) | messages).items():
        yield Problem(code="out_of_step", subject=path, message=message)
    yield from _loose_files(workspace.disk.root, ledger)


def _since_sync(workspace: Workspace, ledger: Ledger, read: Sequence[Note | Skipped]) -> dict[str, str]:
    """Map each path that the next sync would act on to what has happened to it."""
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
    """Map each path that has changed since it was imported to what has happened to it.

    A folder that the brain has never seen cannot be out of step with it.
    """
    ledger = workspace.ledger_from_imports()
    if not ledger.records:
        return {}
    ledger.scope = scope_given_before(ledger, [note for note in read if isinstance(note, Note)])
    inbound = Inbound(workspace, ledger, read)
    items = inbound.send(dry_run=True).items
    found = {item.path: "It has changed since the import." for item in items if item.status != "unchanged"}
    return found | {record.path: "It was deleted here." for record in inbound.missing()}


def _loose_files(root: Path, ledger: Ledger | None) -> Iterator[Problem]:
    """Report files in the workspace's root. An imported file that an export put back there is not reported."""
    placed = {path for path, record in ledger.records.items() if record.placed} if ledger else set()
    for name in sorted(child.name for child in root.iterdir() if child.is_file()):
        belongs = name.startswith(".") or is_loaded_by_hosts(name) or _BELONGS_IN_ROOT.fullmatch(name)
        if not (belongs or name in placed or marks.is_conflict_copy(name)):
            yield Problem(
                code="loose_file", subject=name, message="A workspace's root is for folders. Move it into one."
            )
