"""Repeats a purge in the older copies of the brain that its home holds."""

import shutil
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from filelock import FileLock

from graphmem.backups import disk
from graphmem.backups.copying import KEPT, load
from graphmem.backups.file import write
from graphmem.backups.rebuilding import turn_into_backup
from graphmem.backups.withdrawals import still_held
from graphmem.call import Call, Hooks
from graphmem.changes.directory import Directory
from graphmem.changes.memo import Memo
from graphmem.changes.read_versions import ReadVersions
from graphmem.errors import GraphmemError
from graphmem.graph.agents import OWNER
from graphmem.home import LOCAL, SQLITE, Home, OpenStore, Place, holds_memories
from graphmem.memory import agents
from graphmem.memory.purging import purge_again
from graphmem.progress import silent
from graphmem.search.index import NO_MODEL, Index
from graphmem.store.port import Store
from graphmem.store.sqlite import SqliteStore


def purge_leftovers(call: Call, home: Home, ids: Collection[str]) -> Iterator[str]:
    """Purge these ids in the home's backups and in a store that `migrate` left, and name what could not be reached."""
    in_use, database = home.place.family if home.place else SQLITE, home.folder / "graph.db"
    if (left := home.left) and left.family not in (SQLITE, LOCAL):
        yield f"{left.described}, which `migrate` left"
    with FileLock(home.folder / "purge.lock"):
        if in_use != LOCAL:
            with suppress(GraphmemError, OSError):
                home.finish_rebuild()
                if home.neo4j_folder.exists():
                    turn_into_backup(home)
            if home.neo4j_folder.exists():
                yield f"{home.neo4j_folder}, which `migrate` left"
        stores = [database] if in_use != SQLITE and database.exists() else []
        for path in (*stores, *sorted((home.folder / KEPT).glob("[!.]*"))):
            try:
                if path == database:
                    _purge_sqlite(call, home, ids)
                else:
                    _purge_backup(call, path, ids)
            except (GraphmemError, OSError):  # such as the folder of a damaged store
                yield str(path)


def _purge_sqlite(call: Call, home: Home, ids: Collection[str]) -> None:
    with home.open(Place(SQLITE), silent) as left:
        left.check_whole()
        if holds_memories(left.store):
            _purge_in(call, left.store, home.folder, ids)


def _purge_backup(call: Call, path: Path, ids: Collection[str]) -> None:
    """Restore it into a scratch store, purge there, and write it anew with its old date."""
    scratch = path.with_name(".purging")
    shutil.rmtree(scratch, ignore_errors=True)  # a crash may have left it
    with disk.reading(path) as reader:
        if not any(still_held(ids, reader.records())):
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
    owner = agents.by_name(store, OWNER)
    with closing(Index(store, NO_MODEL, call.settings.cache, silent, folder / "vectors.lock")) as index:
        there = replace(call, store=store, index=index, directory=Directory(store), memo=Memo(), hooks=Hooks())
        seen = ReadVersions(store, owner, None)
        purge_again(replace(there, caller=owner, operation="purge_again", seen=seen, retry=None), ids)
