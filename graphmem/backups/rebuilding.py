"""Rebuilding the private Neo4j after a purge.

Neo4j leaves deleted text in its transaction logs, in freed records and in its indexes, and the Community edition has no
way to clear those. So the brain is copied to a new server, which takes the old one's place once it has been read back.
"""

import logging
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import IO, TYPE_CHECKING

from graphmem.backups import disk
from graphmem.backups.copying import load, save
from graphmem.backups.file import Contents, Reader
from graphmem.errors import Conflict, GraphmemError
from graphmem.home import LOCAL, Home, OpenStore, Place
from graphmem.progress import Progress
from graphmem.settings import Settings

if TYPE_CHECKING:
    from graphmem.store.neo4j import Server

_DUE = "purged"  # a file in the server's folder, which goes with that folder

log = logging.getLogger(__name__)


def ask_for_rebuild(home: Home) -> list[str]:
    """Note that a private Neo4j is due for a rebuild, and name the place where text remains until then."""
    if home.place != Place(LOCAL):
        return []
    (home.neo4j_folder / _DUE).touch()
    return [f"freed space and logs in {home.neo4j_folder}, until graphmem next stops or starts and rebuilds it"]


@contextmanager
def rebuilding_after(settings: Settings, progress: Progress) -> Iterator[None]:
    """Rebuild once the block has closed the brain, if that is due and no other program has it open."""
    home = Home(settings)
    if not ((home.neo4j_folder / _DUE).exists() and home.place == Place(LOCAL)):
        yield
        return
    with ExitStack() as running:
        try:
            source = running.enter_context(home.open(Place(LOCAL), progress))  # so that the server stays up meanwhile
        except GraphmemError:
            source = None
        yield
        try:
            with home.alone(), disk.scratch(home.folder) as file:
                if source and _may_rebuild(home, source):
                    contents = save(source.store, file, progress)
                    running.close()
                    _replace_server(settings, file, contents, progress)
        except Conflict:
            pass  # the last to close the brain will do it
        except (GraphmemError, OSError) as error:
            log.warning("Purged text stays in %s until it can be rebuilt: %s", home.neo4j_folder, error)


def holds_only_the_brain(opened: OpenStore) -> bool:
    """Tell whether a copy of the brain would leave behind nothing that someone made by hand in a private Neo4j."""
    from graphmem.store.neo4j.queries import query  # the driver takes a while to import

    with closing(_server(opened)) as server:
        return not server.run(query("made_by_hand"))[0]["found"]


def _may_rebuild(home: Home, source: OpenStore) -> bool:
    if holds_only_the_brain(source):
        return True
    log.warning("Purged text stays in %s: a rebuild would lose what was made there by hand.", home.neo4j_folder)
    (home.neo4j_folder / _DUE).unlink()
    return False


def _replace_server(settings: Settings, file: IO[bytes], contents: Contents, progress: Progress) -> None:
    """The new server gets the old one's ports and password."""
    from graphmem.store.local_neo4j.users import find_server
    from graphmem.store.neo4j.queries import query

    home = Home(settings)
    old, new = home.neo4j_folder, Home(settings.model_copy(update={"home": home.rebuilding_folder, "demo": False}))
    if find_server(old.resolve()):
        raise Conflict(f"Another program uses {old}.")
    shutil.rmtree(new.folder, ignore_errors=True)  # of a rebuild that was cut short
    new.neo4j_folder.mkdir(mode=0o700, parents=True)
    shutil.copy(old / "ports.json", new.neo4j_folder)
    with new.open(Place(LOCAL), progress) as target, closing(_server(target)) as server:
        load(target, Reader(file, "The temporary copy"), contents, progress)
        first, kept = ((folder / "password").read_text("utf-8").strip() for folder in (new.neo4j_folder, old))
        server.run(query("change_password"), old=first, new=kept)
    shutil.copy(old / "password", new.neo4j_folder)
    old.rename(new.folder / "replaced")
    home.finish_rebuild()


def _server(opened: OpenStore) -> "Server":
    from graphmem.store.neo4j import Server

    assert opened.local
    return Server(opened.local.url, opened.local.user, opened.local.password)
