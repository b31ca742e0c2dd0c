"""Manages the folder in which a brain lives.

That records which store holds the brain, and which server is running on it.
"""

import json
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock, Timeout

from graphmem.errors import Conflict, InvalidInput, Unavailable
from graphmem.local.atomic_write import writing_whole
from graphmem.model.progress import Progress
from graphmem.running_server import SERVER_LOCK, SERVER_RECORD, RunningServer, find_server
from graphmem.settings import Settings
from graphmem.store.occupancy import occupying
from graphmem.store.port import UNFINISHED, Store, check_format
from graphmem.store.sqlite import SqliteStore
from graphmem.store.sqlite.database import set_aside_if_damaged

if TYPE_CHECKING:
    from graphmem.store.local_neo4j import RunningNeo4j

SQLITE, LOCAL = "sqlite", "local"


@dataclass(frozen=True)
class Place:
    """Says where a brain is stored.

    `store` is `sqlite`, `local` or a URL. The password of the user's own server is never written down.
    """

    store: str
    user: str | None = None
    database: str | None = None

    @property
    def family(self) -> str:
        """Return `sqlite`, `local` or `url`. A server may move, so one URL can stand in for another."""
        return self.store if self.store in (SQLITE, LOCAL) else "url"

    @property
    def described(self) -> str:
        return {SQLITE: "SQLite", LOCAL: "a private Neo4j"}.get(self.store, f"Neo4j at {self.store}")


@dataclass(frozen=True)
class OpenStore:
    """Holds an open store, and the words that tell a user where it is."""

    store: Store
    where: str
    browser: str | None = None  # the command that opens Neo4j Browser
    local: "RunningNeo4j | None" = None

    def check_whole(self) -> None:
        """Raise Unavailable if a restore or a migration into the store has not finished."""
        if self.store.head().seq == UNFINISHED.seq:
            raise Unavailable(
                f"{self.where} holds part of a brain: a `restore` or `migrate` into it has not finished."
                " If that was cut short, run it again."
            )


class Home:
    """Reads and writes the records in a brain's folder, and opens its store."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.folder = settings.brain_folder
        self.hosts_folder, self.log = self.folder / "hosts", self.folder / "service.log"
        self.neo4j_folder, self.rebuilding_folder = self.folder / "neo4j", self.folder / "rebuilding"

    @property
    def place(self) -> Place | None:
        """Return the store that holds the brain, or None if there is no brain yet."""
        recorded = self._read("store.json")
        return Place(**recorded) if recorded else None

    @property
    def left(self) -> Place | None:
        """Return the store that the last `migrate` left."""
        recorded = self._read("left.json")
        return Place(**recorded) if recorded else None

    def make(self) -> None:
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise Unavailable(f"{self.folder} cannot be made: {error.strerror}. Set GRAPHMEM_HOME.") from error

    @contextmanager
    def open_store(self, progress: Progress) -> Iterator[OpenStore]:
        """Open the brain's store, which other processes may have open too."""
        self.make()
        moving = Unavailable(
            f"The brain in {self.folder} is being moved, restored or rebuilt. Try again when that is done."
        )
        with (
            occupying(self.folder / "open.lock", alone=False, refusal=moving),
            self.open(place := self.choose(), progress) as opened,
        ):
            opened.check_whole()
            self.settle(place)
            yield opened

    def alone(self) -> AbstractContextManager[None]:
        """Keep every other process from having this home's store open meanwhile."""
        self.make()
        server = self.server()
        who = f"The service at {server.url} (process {server.pid})" if server else "Another program"
        in_use = Conflict(f"{who} has the brain in {self.folder} open. Stop it first.")
        return occupying(self.folder / "open.lock", alone=True, refusal=in_use)

    def settle(self, place: Place, *, leaving: Place | None = None) -> None:
        """Record that the brain lives in this place from now on."""
        if leaving:
            self._write("left.json", asdict(leaving))
        if place != self.place:
            self._write("store.json", asdict(place))

    def server(self) -> RunningServer | None:
        return find_server(self.folder)

    @contextmanager
    def serving(self, server: RunningServer) -> Iterator[None]:
        """Record this server, unless another is recorded: a second one works, and commands go to the first."""
        with ExitStack() as stack:
            try:
                stack.enter_context(FileLock(self.folder / SERVER_LOCK, timeout=1))
            except Timeout:
                pass
            else:
                self._write(SERVER_RECORD, asdict(server))
                stack.callback((self.folder / SERVER_RECORD).unlink, missing_ok=True)
            yield

    def choose(self) -> Place:
        """Return the recorded store, or the one that the settings name if that loses nothing."""
        recorded = self.place
        place = self.place_named(self._settings.neo4j or (recorded.store if recorded else SQLITE))
        if not recorded or place == recorded or self._settings.demo:  # the demo is the same on any store
            return place
        left = self.left or Place("")
        if (place.store, place.database) == (left.store, left.database):
            raise Conflict(
                f"The brain in {self.folder} has moved from {left.described} to {recorded.described}. Leave out"
                " --neo4j, GRAPHMEM_NEO4J and GRAPHMEM_NEO4J_DATABASE, or name the new place in them."
            )
        if place.family != recorded.family and self._holds_memories(recorded):
            raise Conflict(
                f"The brain in {self.folder} lives in {recorded.described}. Move it with `graphmem migrate"
                f" {place.store}`, leave out --neo4j and GRAPHMEM_NEO4J, or set GRAPHMEM_HOME to another folder."
            )
        return place

    def place_named(self, store: str) -> Place:
        if store in (SQLITE, LOCAL):
            return Place(store)
        if "@" in store:
            raise InvalidInput("Leave the login out of the Neo4j URL: set GRAPHMEM_NEO4J_USER and _PASSWORD instead.")
        if "://" not in store:
            raise InvalidInput(f"{store!r} is not `sqlite`, `local` or a Neo4j URL such as bolt://127.0.0.1:7687.")
        settings, recorded = self._settings, self.place
        same = recorded if recorded and recorded.store == store else Place(store)
        return Place(store, settings.neo4j_user or same.user, settings.neo4j_database or same.database)

    @contextmanager
    def open(self, place: Place, progress: Progress) -> Iterator[OpenStore]:
        """Open any store, whether or not the brain lives there."""
        with ExitStack() as stack:
            opened = self._open(place, stack, progress)
            check_format(opened.store.head().format)
            yield opened

    def finish_rebuild(self) -> None:
        """Put a rebuilt private Neo4j in its place, if the old one has made way, and delete the old one."""
        if (self.rebuilding_folder / "replaced").exists():
            with suppress(FileNotFoundError):
                (self.rebuilding_folder / "neo4j").rename(self.neo4j_folder)
            shutil.rmtree(self.rebuilding_folder, ignore_errors=True)

    def set_aside_if_damaged(self, place: Place, aside: Path) -> Path | None:
        return aside if place.store == SQLITE and set_aside_if_damaged(self.folder, aside) else None

    def _holds_memories(self, recorded: Place) -> bool:
        if recorded.store != SQLITE:
            return True
        with closing(SqliteStore(self.folder)) as store:
            return holds_memories(store)

    def _open(self, place: Place, stack: ExitStack, progress: Progress) -> OpenStore:
        if place.store == SQLITE:
            return OpenStore(stack.enter_context(closing(SqliteStore(self.folder))), f"SQLite in {self.folder}")
        from graphmem.store.local_neo4j import local_neo4j  # the driver takes a while to import
        from graphmem.store.neo4j import Neo4jStore, Server

        settings, local = self._settings, None
        if place.store == LOCAL:
            self.finish_rebuild()
            folder = self.neo4j_folder
            local = stack.enter_context(
                local_neo4j(folder, settings.cache, progress, repository=settings.maven_repository)
            )
            server = Server(local.url, local.user, local.password, revive=local.revive)
            where = f"a private Neo4j at {local.url}, in {folder}"
        else:
            password = settings.neo4j_password.get_secret_value() if settings.neo4j_password else ""
            server = Server(place.store, place.user or "neo4j", password, place.database)
            where = place.described
        stack.callback(server.close)
        store = stack.enter_context(closing(Neo4jStore(server)))
        return OpenStore(store, where, f"graphmem browser{' --demo' * settings.demo}", local)

    def _write(self, name: str, record: dict[str, Any]) -> None:
        try:
            with writing_whole(self.folder / name) as file:
                file.write(json.dumps(record, indent=2).encode())
        except OSError as error:
            raise Unavailable(f"{self.folder / name} cannot be written: {error.strerror}.") from error

    def _read(self, name: str) -> dict[str, Any] | None:
        try:
            return dict(json.loads((self.folder / name).read_text("utf-8")))
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (OSError, ValueError) as error:
            raise Unavailable(f"{self.folder / name} cannot be read: {error}.") from error


def holds_memories(store: Store) -> bool:
    return store.head().seq > 1  # the first Change only adds the owner
