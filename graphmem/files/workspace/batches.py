"""Send a folder's notes to the brain in batches, since the brain never opens a caller's files."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import Protocol, TypeVar

from pydantic import ValidationError

from graphmem.explore.model import Stats
from graphmem.files.workspace.folder import Note, Skipped, file_of
from graphmem.files.workspace.model import MOST_FILES, File, ImportReport, Passed
from graphmem.gate.validation import invalid
from graphmem.model.progress import Progress

_BATCH_CHARACTERS = 1_000_000


class _Sized(Protocol):
    @property
    def size(self) -> int: ...


Item = TypeVar("Item", bound=_Sized)


def send_notes(
    send: Callable[[list[File]], ImportReport], read: Iterable[Note | Skipped], scope: str | None, progress: Progress
) -> ImportReport:
    """Send the notes batch by batch, and return one report, which also names the files that were skipped."""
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
    for batch in in_batches(files):
        progress("Importing", done, len(files))
        report.take(send(batch))
        done += len(batch)
    progress("Importing", done, len(files))
    return report


def in_batches(items: Iterable[Item], most: Callable[[Item], int] = lambda item: MOST_FILES) -> Iterator[list[Item]]:
    """Split items into batches that fit in one request. `most` says how many such items a batch may hold."""
    batch: list[Item] = []
    size = 0
    for item in items:
        if batch and (len(batch) >= most(item) or size + item.size > _BATCH_CHARACTERS):
            yield batch
            batch, size = [], 0
        batch.append(item)
        size += item.size
    if batch:
        yield batch


def await_vectors(stats: Callable[[], Stats], progress: Progress) -> None:
    """Wait until all that was imported has its embedding. Return at once if there is no model."""
    most, asked = 0, time.monotonic()
    while (now := stats()).pending_embeddings and not now.notice:
        most = max(most, now.pending_embeddings)
        progress("Embedding", most - now.pending_embeddings, most)
        time.sleep(min(max(0.3, 20 * (time.monotonic() - asked)), 15))  # counting a large brain takes from the model
        asked = time.monotonic()
    progress("Embedding", most, most)
