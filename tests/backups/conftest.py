import pytest

from tests.backups.formats import copy_store


@pytest.fixture(autouse=True)
def no_model(apart, monkeypatch):
    """Nothing here may need one: vectors travel as they are."""
    monkeypatch.setenv("GRAPHMEM_MODEL", "none")


@pytest.fixture
def home(tmp_path):
    """The test's home, with the brain of format 1 in SQLite."""
    return copy_store(tmp_path / "home")


@pytest.fixture
def url(neo4j, neo4j_login, monkeypatch):
    """Of an empty Neo4j, whose login is set, and which no home uses unless it is told to."""
    for key in ("user", "password", "database"):
        monkeypatch.setenv(f"GRAPHMEM_NEO4J_{key.upper()}", neo4j_login[key] or "")
    return neo4j_login["url"]
