"""Fixtures. Whatever takes `store`, `settings` or `brain` runs once on SQLite and once on a real Neo4j."""

import json
import os
from contextlib import ExitStack
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings as hypothesis_settings
from platformdirs import user_cache_path

from graphmem import Brain
from graphmem.cli import main
from graphmem.search import embedding, index
from graphmem.store.local_neo4j import config, local_neo4j
from graphmem.store.neo4j import Neo4jStore, Server
from graphmem.store.sqlite import SqliteStore
from tests.language_model import Model
from tests.services import Service

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")

os.environ.setdefault("JDK_JAVA_OPTIONS", "-XX:TieredStopAtLevel=1")  # no test's Neo4j lives to repay the slow compiler

CACHE = Path(os.environ.get("GRAPHMEM_CACHE") or user_cache_path("graphmem"))
MAVEN_REPOSITORY = os.environ.get("GRAPHMEM_MAVEN_REPOSITORY")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The tests that need Neo4j share one server and wipe it, so one worker runs them all, and starts on them first.

    Neo4j forgets its query plans when an index changes, and takes half a minute to make them again. So the tests that
    change one come before the others.
    """
    items.sort(key=lambda item: not item.get_closest_marker("changes_indexes"))
    for item in items:
        if "neo4j" in item.fixturenames or (hasattr(item, "callspec") and item.callspec.params.get("login") == "neo4j"):
            item.add_marker(pytest.mark.xdist_group("neo4j"))


@pytest.fixture(scope="session")
def neo4j_login(tmp_path_factory):
    """The server named in GRAPHMEM_TEST_NEO4J, or else a private one. If neither comes up, the tests fail."""
    if url := os.environ.get("GRAPHMEM_TEST_NEO4J"):
        defaults = {"user": "neo4j", "password": "", "database": None}
        named = {key: os.environ.get(f"GRAPHMEM_TEST_NEO4J_{key.upper()}", value) for key, value in defaults.items()}
        yield {"url": url, **named}
        return
    with ExitStack() as stack:
        with pytest.MonkeyPatch.context() as patch:
            patch.setitem(config._SETTINGS, "initial.dbms.default_database", "team")  # it need not be `neo4j`
            # Each wipe changes the statistics, so Neo4j would plan every query again every ten seconds.
            patch.setitem(config._SETTINGS, "dbms.cypher.min_replan_interval", "1h")
            running = stack.enter_context(
                local_neo4j(tmp_path_factory.mktemp("neo4j"), CACHE, repository=MAVEN_REPOSITORY)
            )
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


@pytest.fixture(scope="session")
def loaded_models():
    return {}


@pytest.fixture(autouse=True)
def apart(monkeypatch, tmp_path, loaded_models):
    """No test meets the settings or the brain of whoever runs it. The real model is loaded once for them all."""
    for name in [name for name in os.environ if name.startswith("GRAPHMEM_") and "TEST" not in name]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GRAPHMEM_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("GRAPHMEM_CACHE", str(CACHE))
    monkeypatch.setenv("GRAPHMEM_RECALL_SECONDS", "300")  # so that no result depends on how busy the machine is
    monkeypatch.setenv("GRAPHMEM_HOOK_SECONDS", "25")
    monkeypatch.chdir(tmp_path)

    def load_once(model, cache, progress):
        if model not in loaded_models:
            loaded_models[model] = embedding.load_embedder(model, cache, progress)
        return loaded_models[model]

    monkeypatch.setattr(index, "load_embedder", load_once)


@pytest.fixture
def settings(login, monkeypatch):
    """Points every brain of this test at its store, those of child processes too."""
    for key, value in (login or {}).items():
        monkeypatch.setenv("GRAPHMEM_NEO4J" if key == "url" else f"GRAPHMEM_NEO4J_{key.upper()}", value or "")


@pytest.fixture
def open_brain(settings):
    with ExitStack() as stack:
        yield lambda **given: stack.enter_context(Brain(**given))


@pytest.fixture
def brain(open_brain):
    """As the owner."""
    return open_brain()


@pytest.fixture
def embedded():
    """A brain on SQLite alone, for what no store has a part in."""
    with Brain() as brain:
        yield brain


@pytest.fixture
def service(embedded):
    service = Service(embedded)
    yield service
    service.stop()


@pytest.fixture
def llm():
    with Model() as model:
        yield model


@pytest.fixture
def advised(llm):
    """Opens a brain, on SQLite, that has this language model."""
    with ExitStack() as stack:
        given = {"llm_url": llm.url, "llm_model": "small", "llm_key": "dummy", "llm_seconds": 600}
        yield lambda **more: stack.enter_context(Brain(**given | more))


@pytest.fixture
def cli():
    """Runs a command and returns what it printed, parsed if it was asked for JSON."""

    def run(*arguments, status=0, stdin=None):
        result = CliRunner().invoke(main, list(map(str, arguments)), input=stdin, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return json.loads(result.stdout) if "--json" in arguments else result.output

    return run


@pytest.fixture
def ana(brain):
    """A writer that speaks for the user, as a connected host does. `bo` is a plain writer."""
    return brain.acting(token=brain.add_agent("ana", speaks_for_user=True).token)


@pytest.fixture
def bo(brain):
    return brain.acting(token=brain.add_agent("bo").token)


@pytest.fixture
def folder(tmp_path):
    """Writes files, text or bytes by path, into a folder and returns it."""

    def write(files, name="notes"):
        for path, content in files.items():
            (file := tmp_path / name / path).parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write
