"""Reading a folder where it is, and sending it in batches: the brain never opens a caller's files."""

import platform
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from graphmem.graph.nodes import digest
from graphmem.memory.stats import Stats
from graphmem.progress import Progress
from graphmem.workspace.folder import Note, Skipped, read_folder
from graphmem.workspace.importing import MOST_FILES, File, ImportReport, Passed

_BATCH_CHARACTERS = 1_000_000
_NEWLINES = {"\n": "lf", "\r\n": "crlf", "\r": "cr"}


def import_folder(
    send: Callable[[list[File], str], ImportReport], path: Path, scope: str | None, progress: Progress
) -> ImportReport:
    read = list(read_folder(path))
    root = path.expanduser().resolve()
    origin = digest(platform.node(), str(root if root.is_dir() else root.parent).encode(errors="replace").decode())
    report = ImportReport()
    for skipped in (each for each in read if isinstance(each, Skipped)):
        (report.failed if skipped.failed else report.ignored).append(Passed(path=skipped.path, cause=skipped.cause))

    notes, done = [each for each in read if isinstance(each, Note)], 0
    for batch in _batches(notes):
        progress("Importing", done, len(notes))
        reply = send([_file(note, scope) for note in batch], origin)
        report.items += reply.items
        report.failed += reply.failed
        report.masked |= reply.masked
        done += len(batch)
    progress("Importing", done, len(notes))
    return report


def _file(note: Note, scope: str | None) -> File:
    within = note.scope or scope
    if note.private and not (within or "").startswith("agent:"):
        within = "private"
    fields = {"path": note.path, "text": note.text, "encoding": note.encoding, "newline": _NEWLINES[note.newline]}
    return File.model_validate({**fields, "scope": within and within[:250]})


def _batches(notes: list[Note]) -> Iterator[list[Note]]:
    batch: list[Note] = []
    size = 0
    for note in notes:
        if batch and (len(batch) == MOST_FILES or size + len(note.text) > _BATCH_CHARACTERS):
            yield batch
            batch, size = [], 0
        batch.append(note)
        size += len(note.text)
    if batch:
        yield batch


def await_vectors(stats: Callable[[], Stats], progress: Progress) -> None:
    """Until all that was imported can be found by meaning too, if there is a model."""
    most = 0
    while (now := stats()).pending_embeddings and not now.notice:
        most = max(most, now.pending_embeddings)
        progress("Embedding", most - now.pending_embeddings, most)
        time.sleep(0.3)
    progress("Embedding", most, most)
