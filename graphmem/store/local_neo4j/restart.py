"""Restarts the server while programs are using it."""

import shutil
from contextlib import suppress

import neo4j
from neo4j.exceptions import DriverError, Neo4jError

from graphmem.errors import Unavailable
from graphmem.model.progress import silent
from graphmem.store.local_neo4j.config import LOOPBACK, last_ports
from graphmem.store.local_neo4j.server import USER, Server
from graphmem.store.local_neo4j.users import find_server, stop, turn
from graphmem.store.neo4j.server import has_halted

_FREE_BYTES_TO_START = 32 << 20


def revive(server: Server) -> str:
    """Start the server if it has died, or has halted its database, and return its URL.

    All its users may try at once.
    """
    if shutil.disk_usage(server.folder).free < _FREE_BYTES_TO_START:
        raise Unavailable(
            f"The disk of {server.folder} is full. It starts again once {_FREE_BYTES_TO_START >> 20} MB are free."
        )
    with turn(server.folder):
        if (process := find_server(server.folder)) and _is_halted(server):
            stop(process)
    return f"bolt://{LOOPBACK}:{server.start(silent).bolt}"


def _is_halted(server: Server) -> bool:
    url, auth = f"bolt://{LOOPBACK}:{last_ports(server.folder).bolt}", (USER, server.password())
    with (
        suppress(DriverError),
        neo4j.GraphDatabase.driver(url, auth=auth, telemetry_disabled=True, connection_acquisition_timeout=3) as driver,
        driver.session() as session,
    ):
        try:
            session.run("RETURN 1").consume()
        except Neo4jError as error:
            return has_halted(error)
    return False
