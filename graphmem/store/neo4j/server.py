"""The connection to a Neo4j server, with the driver's errors turned into ours."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Protocol, TypeVar

from neo4j import GraphDatabase, ManagedTransaction, Record
from neo4j.exceptions import AuthError, ConfigurationError, ConstraintError, DriverError, Neo4jError

from graphmem.errors import InvalidInput, StaleVersion, Unavailable
from graphmem.store.neo4j.queries import query

T = TypeVar("T")

_OLDEST = (2026, 2)  # the first that filters inside its vector index


class Run(Protocol):
    def __call__(self, cypher: str, /, **parameters: Any) -> list[Record]: ...


class Server:
    """`database` None is the user's home database, whatever it is called."""

    def __init__(self, url: str, user: str, password: str, database: str | None = None) -> None:
        if "@" in url:
            raise InvalidInput("Leave the login out of the Neo4j URL: set GRAPHMEM_NEO4J_USER and _PASSWORD instead.")
        self.url, self._database = url, database
        try:
            self._driver = GraphDatabase.driver(
                url,
                auth=(user, password),
                telemetry_disabled=True,
                notifications_min_severity="OFF",
                connection_timeout=5,
                max_transaction_retry_time=3,
                initial_retry_delay=0.1,
            )
        except (ConfigurationError, ValueError) as error:
            raise InvalidInput(f"{url!r} is not `local` or a Neo4j URL such as bolt://127.0.0.1:7687.") from error

    def check_version(self) -> None:
        with self._translated():
            found = self._driver.execute_query(query("server_version"), database_=self._database).records[0]["version"]
        check_version(found)

    def run(self, cypher: str, /, **parameters: Any) -> list[Record]:
        """One query in a transaction of its own. It goes to the leader, so it sees every acknowledged write."""
        with self._translated():
            return self._driver.execute_query(f"CYPHER 25 {cypher}", parameters, database_=self._database).records

    def transaction(self, work: Callable[[Run], T]) -> T:
        def attempt(tx: ManagedTransaction) -> T:
            return work(lambda cypher, /, **parameters: list(tx.run(f"CYPHER 25 {cypher}", parameters)))

        with self._translated(), self._driver.session(database=self._database) as session:
            return session.execute_write(attempt)

    def close(self) -> None:
        self._driver.close()

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except ConstraintError:
            raise StaleVersion("Another write came first. Read again, then retry.") from None
        except AuthError as error:
            advice = "Check GRAPHMEM_NEO4J_USER and GRAPHMEM_NEO4J_PASSWORD."
            raise Unavailable(f"Neo4j at {self.url} refused the login. {advice}") from error
        except Neo4jError as error:
            raise Unavailable(f"Neo4j at {self.url} failed: {error.message}") from error
        except (DriverError, OSError) as error:
            raise Unavailable(f"Neo4j at {self.url} cannot be reached. Start it, or check the address.") from error


def check_version(version: str) -> None:
    """Aura's number says nothing of its features, and it is always current."""
    if "aura" not in version and tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST:
        raise Unavailable(
            f"This Neo4j is {version}. graphmem needs 2026.02 or later, which filters inside its vector index."
            " Upgrade it, or use `--neo4j local`."
        )
