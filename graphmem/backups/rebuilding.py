"""Clears purged text out of the files of a private Neo4j.

Neo4j leaves deleted text in its transaction logs, in freed records and in its indexes, and the Community edition has no
way to clear those. So the brain is copied out, and the server's folder is replaced. One rename ends the old folder, and
it comes only after the copy is on disk. `Home.finish_rebuild` does what follows it, also after a crash.
"""

import logging
import os
import shutil
from contextlib import closing
from pathlib import Path
from typing import IO

from graphmem.backups import disk
from graphmem.backups.copying import KEPT, load, save
from graphmem.backups.file import Contents, Reader
from graphmem.errors import Conflict, GraphmemError, Refused
from graphmem.home import LOCAL, Home, Place
from graphmem.local.records import make_private_folder
from graphmem.model.progress import Progress, silent
from graphmem.settings import Settings

_DUE = "purged"  # this file in the server's folder asks for a rebuild, and is deleted with that folder

log = logging.getLogger(__name__)


def ask_for_rebuild(home: Home) -> list[str]:
    """Note that the private Neo4j in use is due for a rebuild, and name the place where text remains until then."""
    if home.place != Place(LOCAL):
        return []
    (home.neo4j_folder / _DUE).touch()
    return [f"freed space and logs in {home.neo4j_folder}, until graphmem next stops or starts and rebuilds it"]


def rebuild_if_due(settings: Settings, progress: Progress) -> None:
    """Move the brain to a new database, if there has been a purge and no other program has the brain open."""
    home = Home(settings)
    if not (due := home.neo4j_folder / _DUE).exists():
        return
    new = Home(settings.model_copy(update={"home": home.rebuilding_folder, "demo": False}))
    try:
        _check_stopped(home.neo4j_folder, new.neo4j_folder)
        with home.alone(), disk.scratch(home.folder) as file:
            try:
                contents = _copy_out(home, file, progress)
                shutil.copytree(home.neo4j_folder, new.neo4j_folder, symlinks=True, ignore=_database_and_logs)
                with new.open(Place(LOCAL), progress) as target:
                    load(target, Reader(file, "The temporary copy"), contents, progress)
                _replace_folder(home)
            finally:
                if due.exists():  # the old folder is still in its place, and the disk may be full
                    shutil.rmtree(new.folder, ignore_errors=True)
    except Conflict:
        pass  # the last program to close the brain will do it
    except (GraphmemError, OSError) as error:
        log.warning("Purged text stays in the files of %s, which cannot be rebuilt: %s", home.neo4j_folder, error)
        if isinstance(error, Refused):  # it would be each time
            due.unlink()


def turn_into_backup(home: Home) -> None:
    """Replace the private Neo4j that `migrate` left with a backup of it, in which a purge can be repeated."""
    make_private_folder(folder := home.folder / KEPT)
    with disk.writing(disk.dated(folder, "left")) as file:
        _copy_out(home, file, silent)
    _replace_folder(home)


def _copy_out(home: Home, file: IO[bytes], progress: Progress) -> Contents:
    """Write the brain to a file, and leave the server stopped and the folder for the rebuild empty."""
    from graphmem.store.neo4j import Server  # the driver takes a while to import
    from graphmem.store.neo4j.surveying import made_by_hand

    with home.open(Place(LOCAL), progress) as old:
        assert old.local
        with closing(Server(old.local.url, old.local.user, old.local.password)) as server:
            if things := made_by_hand(server):
                raise Refused(f"It holds {' and '.join(things)} that were made by hand, which a copy would lack.")
        if home.rebuilding_folder.exists():  # from a rebuild that was cut short
            shutil.rmtree(home.rebuilding_folder)
        make_private_folder(home.rebuilding_folder)
        contents = save(old.store, file, progress)
    _check_stopped(home.neo4j_folder)
    return contents


def _database_and_logs(folder: str, names: list[str]) -> list[str]:
    """Pick what the new server must not get. It keeps the ports, and the `system` database with the passwords."""
    if Path(folder).name in ("databases", "transactions"):
        return [name for name in names if name != "system"]
    return [name for name in names if name in ("logs", _DUE)]


def _replace_folder(home: Home) -> None:
    _check_stopped(home.neo4j_folder)
    if hasattr(os, "sync"):  # so that a power loss finds the copied files whole
        os.sync()
    home.neo4j_folder.rename(home.rebuilding_folder / "replaced")
    home.finish_rebuild()


def _check_stopped(*folders: Path) -> None:
    from graphmem.store.local_neo4j.users import find_server

    for folder in folders:
        if find_server(folder.resolve()):
            raise Conflict(f"Another program uses {folder}.")
