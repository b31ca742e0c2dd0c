"""Fixtures. Whatever takes `store`, `settings` or `brain` runs once on SQLite and once on a real Neo4j."""

import os
from pathlib import Path

import pytest
from hypothesis import settings as hypothesis_settings
from platformdirs import user_cache_path

from graphmem.store.neo4j import Neo4jStore, Server
from graphmem.store.sqlite import SqliteStore

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")

CACHE = Path(os.environ.get("GRAPHMEM_CACHE") or user_cache_path("graphmem"))


@pytest.fixture(scope="session")
def neo4j_login(tmp_path_factory):
    """The server named in GRAPHMEM_TEST_NEO4J, or else a private one. If neither comes up, the tests fail."""
    if url := os.environ.get("GRAPHMEM_TEST_NEO4J"):
        defaults = {"user": "neo4j", "password": "", "database": None}
        named = {key: os.environ.get(f"GRAPHMEM_TEST_NEO4J_{key.upper()}", value) for key, value in defaults.items()}
        yield {"url": url, **named}
        return
    from graphmem.store.local_neo4j import local_neo4j

    with local_neo4j(tmp_path_factory.mktemp("neo4j"), CACHE) as running:
        yield {"url": running.url, "user": running.user, "password": running.password, "database": None}


@pytest.fixture(scope="session")
def neo4j_server(neo4j_login):
    server = Server(**neo4j_login)
    if server.run("MATCH (n:Graphmem) RETURN n.id LIMIT 1"):
        pytest.exit("The tests wipe their Neo4j, and this one holds a brain. Name an empty database.", returncode=1)
    yield server
    server.close()


@pytest.fixture
def neo4j(neo4j_server):
    """The server, to look behind the store's back. It is wiped after the test."""
    yield neo4j_server
    neo4j_server.run("MATCH (n:Graphmem) DETACH DELETE n")


@pytest.fixture(params=["sqlite", "neo4j"])
def login(request):
    """How to reach an empty Neo4j, or None for SQLite."""
    if request.param == "sqlite":
        return None
    request.getfixturevalue("neo4j")
    return request.getfixturevalue("neo4j_login")


@pytest.fixture
def open_store(login, tmp_path):
    """Each call opens the same store anew, as another process would."""
    opened = []

    def open_store():
        opened.append(Neo4jStore(Server(**login)) if login else SqliteStore(tmp_path))
        return opened[-1]

    yield open_store
    for store in opened:
        store.close()


@pytest.fixture
def store(open_store):
    return open_store()
