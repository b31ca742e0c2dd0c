"""Copies a whole store into a backup file, and a backup file into a store."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO

from graphmem.backups import disk
from graphmem.backups.file import Contents, Reader, Tally, write
from graphmem.errors import Conflict, Unavailable
from graphmem.home import Home, OpenStore, holds_memories
from graphmem.local.records import make_private_folder
from graphmem.model.progress import Progress
from graphmem.store.port import Batch, Record, Store

KEPT = "backups"  # the folder in the home that keeps the brains that were replaced
_REPORT_EVERY = 500


def save(store: Store, file: IO[bytes], progress: Progress) -> Contents:
    """Write all that a store holds to a file, as a backup."""
    progress("Reading the brain", 0, None)
    with store.dump() as (head, records):
        if head.seq < 0:
            raise Conflict("A `restore` or `migrate` has begun to overwrite this store.")
        contents = write(file, head, records)
    progress("Reading the brain", 1, 1)
    return contents


def set_aside(home: Home, store: Store, progress: Progress) -> Path | None:
    """Back up a store into the home, unless it is empty."""
    if not holds_memories(store):
        return None
    make_private_folder(folder := home.folder / KEPT)
    with disk.writing(path := disk.dated(folder, "replaced")) as file:
        save(store, file, progress)
    return path


def load(target: OpenStore, reader: Reader, contents: Contents, progress: Progress) -> None:
    """Replace what a store holds by a backup.

    The head goes in last, once all else has been read back. Until then, no brain opens on this store.
    """
    store, total = target.store, contents.tally.records
    store.load(_with_progress(reader.records(), "Writing the brain", total, progress))
    progress("Writing the brain", 1, 1)
    progress("Reading it back", 0, total + 1)
    with store.dump() as (_, records):
        found = Tally.of(_with_progress(records, "Reading it back", total, progress))
    progress("Reading it back", 1, 1)
    if found != contents.tally:
        raise Unavailable(
            f"{target.where} does not hold what was written to it ({found.records:,} records for {total:,}),"
            " so it is not used. If something else writes to it, stop that and try again."
        )
    # A store is ready for a model only once it has seen the size of its vectors.
    head = replace(contents.head, model=contents.head.model if found.counts["vectors"] else "")
    store.write(lambda _: Batch(head=head))


def _with_progress(records: Iterable[Record], task: str, total: int, progress: Progress) -> Iterator[Record]:
    for done, record in enumerate(records):
        if done % _REPORT_EVERY == 0:
            progress(task, done, total + 1)  # the last step is the store's own
        yield record
