"""Reading a folder where it is, and sending it in batches: the brain never opens a caller's files."""

import base64
import platform
import posixpath
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from pydantic import ValidationError

from graphmem.explore.model import Stats
from graphmem.files.workspace.files import MOST_FILES, NEWLINES, File, Imported, ImportReport, Passed
from graphmem.files.workspace.folder import GIT_IGNORES, Attachment, Note, Skipped
from graphmem.gate.validation import invalid
from graphmem.model.nodes import digest
from graphmem.model.progress import Progress
from graphmem.text.decoding import clean

_BATCH_CHARACTERS = 1_000_000
_NEWLINES = {characters: name for name, characters in NEWLINES.items()}


def origin_of(path: Path) -> str:
    root = path.expanduser().resolve()
    return digest(platform.node(), clean(str(root if root.is_dir() else root.parent)))


def left_behind(report: ImportReport, stored: ImportReport) -> list[Imported]:
    """A file that was moved, ignored or cut down may have been meant to leave the brain too. The owner decides."""
    given = {(item.kind, item.name, item.scope) for item in report.items}
    unread = tuple(each.path for each in report.failed)
    return [
        each
        for each in stored.items
        if (each.kind, each.name, each.scope) not in given and not each.path.startswith(unread)
    ]


def send_notes(
    send: Callable[[list[File]], ImportReport], read: Iterable[Note | Skipped], scope: str | None, progress: Progress
) -> ImportReport:
    read = list(read)
    report = ImportReport()
    for skipped in (each for each in read if isinstance(each, Skipped)):
        (report.failed if skipped.failed else report.ignored).append(Passed(path=skipped.path, cause=skipped.cause))

    files, done = [], 0
    for note in (each for each in read if isinstance(each, Note)):
        try:
            files.append(file_of(note, scope))
        except ValidationError as error:
            report.failed.append(Passed(path=note.path, cause=invalid(error.errors()).detail))
    for batch in _batches(files):
        progress("Importing", done, len(files))
        reply = send(batch)
        report.items += reply.items
        report.failed += reply.failed
        report.withdrawn += reply.withdrawn
        report.masked |= reply.masked
        report.holds |= reply.holds
        done += len(batch)
    progress("Importing", done, len(files))
    return report


def scope_for(note: Note, default: str | None) -> str | None:
    within = note.scope or default
    return "private" if note.private and not (within or "").startswith("agent:") else within


def without_git_ignored(note: Note) -> tuple[Note, list[Passed]]:
    """Withhold a note that git ignores, or drop such files of a skill. Also return what was left out."""
    if note.git_ignored:
        return replace(note, withhold=True), [Passed(path=note.path, cause=GIT_IGNORES)]
    folder, ignored = posixpath.dirname(note.path), [each for each in note.attachments if each.git_ignored]
    kept = replace(note, attachments=tuple(each for each in note.attachments if not each.git_ignored))
    return kept, [Passed(path=posixpath.join(folder, each.path), cause=GIT_IGNORES) for each in ignored]


def file_of(note: Note, scope: str | None) -> File:
    if note.withhold:
        return File(path=note.path, text="", scope=scope_for(note, scope), withhold=True)
    fields = {"path": note.path, "text": note.text, "encoding": note.encoding, "newline": _NEWLINES[note.newline]}
    more = {"quirks": note.quirks, "withhold": note.withhold, "attachments": list(map(_attached, note.attachments))}
    return File.model_validate({**fields, **more, "scope": scope_for(note, scope)})


def _attached(attachment: Attachment) -> dict[str, object]:
    """As text if nothing in it would be cleaned away, so that it comes out with the same bytes."""
    text = attachment.data.decode(errors="replace")
    as_text = clean(text).encode() == attachment.data
    content = text if as_text else base64.b64encode(attachment.data).decode()
    return {
        "path": attachment.path,
        "content": content,
        "encoding": "text" if as_text else "base64",
        "executable": attachment.executable,
    }


def _batches(files: list[File]) -> Iterator[list[File]]:
    batch: list[File] = []
    size = 0
    for file in files:
        if batch and (len(batch) == MOST_FILES or size + file.size > _BATCH_CHARACTERS):
            yield batch
            batch, size = [], 0
        batch.append(file)
        size += file.size
    if batch:
        yield batch


def await_vectors(stats: Callable[[], Stats], progress: Progress) -> None:
    """Until all that was imported can be found by meaning too, if there is a model."""
    most, asked = 0, time.monotonic()
    while (now := stats()).pending_embeddings and not now.notice:
        most = max(most, now.pending_embeddings)
        progress("Embedding", most - now.pending_embeddings, most)
        time.sleep(min(max(0.3, 20 * (time.monotonic() - asked)), 15))  # counting a large brain takes from the model
        asked = time.monotonic()
    progress("Embedding", most, most)
