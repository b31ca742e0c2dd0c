"""Repeating a purge in the older copies of the brain that its home holds."""

import shutil
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from filelock import FileLock

from graphmem.backups import disk
from graphmem.backups.copying import KEPT, load, set_aside
from graphmem.backups.file import write
from graphmem.backups.rebuilding import holds_only_the_brain
from graphmem.call import Call, Hooks
from graphmem.changes.directory import Directory
from graphmem.changes.memo import Memo
from graphmem.errors import GraphmemError
from graphmem.graph.agents import OWNER
from graphmem.graph.links import Link
from graphmem.graph.nodes import Node
from graphmem.home import LOCAL, SQLITE, Home, OpenStore, Place, holds_memories
from graphmem.memory import agents
from graphmem.memory.purging import purge_again
from graphmem.progress import silent
from graphmem.search.index import NO_MODEL, Index
from graphmem.store.port import Entry, Record, Store
from graphmem.store.sqlite import SqliteStore


def purge_leftovers(call: Call, home: Home, ids: Collection[str]) -> Iterator[str]:
    """Purge these ids in the home's backups and in a store that `migrate` left, and name what could not be reached."""
    family = home.place.family if home.place else SQLITE
    if (left := home.left) and left.family not in (SQLITE, LOCAL):
        yield f"{left.described}, which `migrate` left"
    with FileLock(home.folder / "purge.lock"):
        if family != LOCAL and home.neo4j_folder.exists() and not _pack_neo4j(home):
            yield f"{home.neo4j_folder}, which `migrate` left"
        stores = [home.folder / "graph.db"] if family != SQLITE else []
        for path in (*filter(Path.exists, stores), *sorted((home.folder / KEPT).glob("[!.]*"))):
            try:
                (_purge_store if path in stores else _purge_backup)(call, path, ids)
            except (GraphmemError, OSError):  # such as the folder of a damaged store
                yield str(path)


def _pack_neo4j(home: Home) -> bool:
    """Turn the private Neo4j into a backup, since its files would keep the text. Returns whether it has gone."""
    with suppress(GraphmemError, OSError):
        with home.open(Place(LOCAL), silent) as left:
            if not holds_only_the_brain(left):
                return False
            set_aside(home, left.store, silent, "left")
        shutil.rmtree(home.neo4j_folder)
    return not home.neo4j_folder.exists()


def _purge_store(call: Call, path: Path, ids: Collection[str]) -> None:
    with closing(SqliteStore(path.parent)) as store:
        if holds_memories(store):
            _purge_in(call, store, path.parent, ids)


def _purge_backup(call: Call, path: Path, ids: Collection[str]) -> None:
    """Restore it into a scratch store, purge there, and write it anew. It keeps its date."""
    scratch = path.with_name(".purging")
    shutil.rmtree(scratch, ignore_errors=True)  # a crash may have left it
    with disk.reading(path) as reader:
        if not any(_id_of(record) in ids for record in reader.records()):
            return
    scratch.mkdir(mode=0o700)
    try:
        with closing(SqliteStore(scratch)) as store:
            with disk.reading(path) as reader:
                load(OpenStore(store, str(scratch)), reader, contents := reader.check(), silent)
            _purge_in(call, store, scratch, ids)
            with disk.writing(path) as file, store.dump() as (head, records):
                write(file, head, records, contents.made_at)
    finally:
        shutil.rmtree(scratch)


def _purge_in(call: Call, store: Store, folder: Path, ids: Collection[str]) -> None:
    with closing(Index(store, NO_MODEL, call.settings.cache, silent, folder / "vectors.lock")) as index:
        there = replace(call, store=store, index=index, directory=Directory(store), memo=Memo(), hooks=Hooks())
        purge_again(replace(there, caller=agents.by_name(store, OWNER), operation="purge", retry=None), ids)


def _id_of(record: Record) -> str | None:
    """An entry of the gate's log is known by its key."""
    node = record.node if isinstance(record, Entry) else record
    return None if isinstance(node, Link) else node.id if isinstance(node, Node) else node.key
