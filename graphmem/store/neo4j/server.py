"""Connects to a Neo4j server, and turns the driver's errors into ours."""

import logging
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, Protocol, TypeVar

from neo4j import READ_ACCESS, WRITE_ACCESS, Driver, GraphDatabase, ManagedTransaction, Record, Session, unit_of_work
from neo4j.exceptions import AuthError, ConfigurationError, ConstraintError, DriverError, Neo4jError

from graphmem.errors import GraphmemError, InvalidInput, StaleVersion, Unavailable
from graphmem.store.neo4j.heartbeat import Heartbeat
from graphmem.store.neo4j.queries import older_forms, query

T = TypeVar("T")

_MIN_VERSION = (2026, 2)  # the first that filters inside its vector index
_PAUSES = (0.1, 0.2, 0.4, 0.8, 1.6)  # seconds between tries, as after a deadlock
_PAUSES_IN_A_CLUSTER = (*_PAUSES, *[2] * 21)  # 45 seconds in all, since a change of leader may take 30
_CONNECT_SECONDS = 10
_PROBE_SECONDS = 4
_REVIVE_SECONDS = 10  # between tries at starting our own server again
_MAX_WRITE_SECONDS = 300  # then the server takes the write lock back, from a process that has frozen too
# Two processes that create the schema at once can get this despite `IF NOT EXISTS`. A second try finds it there.
_RACED = re.compile(r"Neo\.ClientError\.Schema\.\w+AlreadyExists")
_HALTED = "has halted its database, as it does when its disk is full."
_REVIVING = "It is being started again."

log = logging.getLogger(__name__)


class Run(Protocol):
    def __call__(self, cypher: str, /, **parameters: Any) -> list[Record]: ...


class Server:
    """Runs queries on a Neo4j server. If `database` is None, that is the user's home database, whatever it is called.

    `revive` is for a server of our own: it starts that again if it has died or halted, and returns its URL.
    """

    def __init__(
        self,
        url: str,
        user: str,
        password: str,
        database: str | None = None,
        *,
        revive: Callable[[], str] | None = None,
    ) -> None:
        if "@" in url:
            raise InvalidInput("Leave the login out of the Neo4j URL: set GRAPHMEM_NEO4J_USER and _PASSWORD instead.")
        self.url, self._login, self._database = url, (user, password), database
        self._revive, self._next_revival, self._halted = revive, 0.0, False
        self.is_private, self._is_routed = revive is not None, url.startswith("neo4j")
        self._in_transaction = threading.local()
        self.older_forms: dict[str, str] = {}
        self._advice = _REVIVING if revive else "Start it, or check the address."
        try:
            self._driver, self._probe = self._new_driver(_CONNECT_SECONDS), self._new_driver(_PROBE_SECONDS)
        except (ConfigurationError, ValueError) as error:
            raise InvalidInput(f"{url!r} is not `local` or a Neo4j URL such as bolt://127.0.0.1:7687.") from error
        self._heartbeat = Heartbeat(self._answers, self._start_over)

    def check_version(self) -> None:
        """Raise Unavailable if the server is too old, and note which forms of Cypher it needs."""
        self.older_forms = older_forms(check_version(self._query(query("server_version"), {})[0]["version"]))

    def run(self, cypher: str, /, **parameters: Any) -> list[Record]:
        """Run one query, which must be safe to repeat, in one round trip.

        It goes to the leader, so it sees every acknowledged write.
        """
        return self._query(f"CYPHER 25 {cypher}", parameters)

    def read(self, cypher: str, /, **parameters: Any) -> list[Record]:
        """Run one query in a read transaction, in one round trip.

        In a cluster a replica answers, once it has all that this process has written or has seen on the leader. Within
        `transaction` the leader answers, since a lock that is still held has given no bookmark.
        """
        mode = WRITE_ACCESS if getattr(self._in_transaction, "is_open", False) else READ_ACCESS
        return self._query(f"CYPHER 25 {cypher}", parameters, mode)

    def transaction(self, work: Callable[[Run], T], *, seconds: float | None = _MAX_WRITE_SECONDS) -> T:
        """Run `work` in one write transaction. It may be run again."""

        @unit_of_work(timeout=seconds)
        def attempt(tx: ManagedTransaction) -> T:
            return work(lambda cypher, /, **parameters: list(tx.run(f"CYPHER 25 {cypher}", parameters)))

        def write(driver: Driver) -> T:
            with self._session(driver, WRITE_ACCESS) as session:
                return session.execute_write(attempt)

        was_open, self._in_transaction.is_open = getattr(self._in_transaction, "is_open", False), True
        try:
            return self._call(write)
        finally:
            self._in_transaction.is_open = was_open

    def close(self) -> None:
        self._heartbeat.stop()
        _close(self._probe, self._driver)

    def _query(self, cypher: str, parameters: dict[str, Any], mode: str = WRITE_ACCESS) -> list[Record]:
        def ask(driver: Driver) -> list[Record]:
            with self._session(driver, mode) as session:
                return list(session.run(cypher, parameters))

        return self._call(ask)

    def _session(self, driver: Driver, mode: str) -> Session:
        # A single server needs no bookmarks, and with them a read could wait for a large write to be applied.
        bookmarks = driver.execute_query_bookmark_manager if self._is_routed else None
        return driver.session(
            database=self._database, default_access_mode=mode, bookmark_manager=bookmarks, fetch_size=-1
        )

    def _call(self, use: Callable[[Driver], T]) -> T:
        """Use the driver, and retry on passing errors.

        The driver's own retries would go on once the server is known to be gone.
        """
        driver = self._driver
        with self._translated(driver), self._heartbeat.watching():
            for pause in _PAUSES_IN_A_CLUSTER if self._is_routed else _PAUSES:
                try:
                    return use(self._unless_lost(driver))
                except (DriverError, Neo4jError) as error:
                    if not (error.is_retryable() or _RACED.fullmatch(str(getattr(error, "code", "")))):
                        raise
                time.sleep(pause)
            return use(self._unless_lost(driver))

    def _is_lost(self, driver: Driver) -> bool:
        return self._heartbeat.silent or driver is not self._driver

    def _unless_lost(self, driver: Driver) -> Driver:
        if self._is_lost(driver):
            raise self._unreachable()
        return driver

    def _new_driver(self, timeout: float) -> Driver:
        return GraphDatabase.driver(
            self.url,
            auth=self._login,
            telemetry_disabled=True,
            notifications_min_severity="OFF",
            connection_timeout=timeout,
            connection_acquisition_timeout=timeout,
            max_transaction_retry_time=0,
        )

    def _answers(self) -> bool:
        """Say whether the server answers. A refusal is an answer too."""
        try:
            with suppress(Neo4jError):
                self._probe.verify_connectivity()
        except Exception:  # a server that is going down fails in many ways, and the watch must outlive them all
            return False
        return not self._halted

    def _start_over(self) -> None:
        self._renew_drivers()
        if not self._revive or time.monotonic() < self._next_revival:
            return
        try:
            self.url = self._revive()
        except (GraphmemError, OSError) as error:
            self._advice, self._next_revival = str(error), time.monotonic() + _REVIVE_SECONDS
            log.warning("The private Neo4j could not be started again: %s", error)
        else:
            self._advice, self._halted = _REVIVING, False
            self._renew_drivers()

    def _renew_drivers(self) -> None:
        """Replace the drivers. Closing one is the only way to end the calls that wait on its connections."""
        lost = self._driver, self._probe
        self._driver, self._probe = self._new_driver(_CONNECT_SECONDS), self._new_driver(_PROBE_SECONDS)
        _close(*lost)

    def _unreachable(self) -> Unavailable:
        return Unavailable(f"Neo4j at {self.url} {_HALTED if self._halted else 'cannot be reached.'} {self._advice}")

    def _failure(self, error: Neo4jError) -> Unavailable:
        if not has_halted(error):
            return Unavailable(f"Neo4j at {self.url} failed: {error.message}")
        if not self._revive:
            return Unavailable(f"Neo4j at {self.url} {_HALTED} See its log, make room, and restart it.")
        self._halted = self._heartbeat.silent = True
        return self._unreachable()

    @contextmanager
    def _translated(self, driver: Driver) -> Iterator[None]:
        try:
            yield
        except ConstraintError:
            raise StaleVersion("Another write came first. Read again, then retry.") from None
        except AuthError as error:
            advice = "Check GRAPHMEM_NEO4J_USER and GRAPHMEM_NEO4J_PASSWORD."
            raise Unavailable(f"Neo4j at {self.url} refused the login. {advice}") from error
        except Neo4jError as error:
            raise self._failure(error) from error
        except Exception as error:
            was_cut = self._is_lost(driver) and not isinstance(error, GraphmemError)
            if was_cut or isinstance(error, DriverError | OSError):
                raise self._unreachable() from error
            raise


def _close(*drivers: Driver) -> None:
    for driver in drivers:
        with suppress(Exception):  # it may be in use, as by a recall's source that was left out as too slow
            driver.close()


def has_halted(error: Neo4jError) -> bool:
    """Say whether an error comes from a database that has failed to write.

    It then refuses everything until its server is restarted.
    """
    return str(error.code).endswith("TransactionLogError") or "critical error" in str(error.message)


def check_version(version: str) -> tuple[int, ...]:
    """Return a Neo4j's year and month, or raise Unavailable if it is too old.

    Aura's number says nothing of its features, and it is always current.
    """
    released = (9999,) if "aura" in version else tuple(map(int, re.findall(r"\d+", version)[:2]))
    if released < _MIN_VERSION:
        raise Unavailable(
            f"This Neo4j is {version}. graphmem needs 2026.02 or later, which filters inside its vector index."
            " Upgrade it, or use `--neo4j local`."
        )
    return released
