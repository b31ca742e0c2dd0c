"""The private Neo4j. A real start is slow, so each test that needs one tells a long story."""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import neo4j
import platformdirs
import psutil
import pytest

from graphmem.errors import InvalidInput, Unavailable
from graphmem.model.progress import silent
from graphmem.store.local_neo4j import local_neo4j
from graphmem.store.local_neo4j.config import configure, last_ports
from graphmem.store.local_neo4j.jars import VERSION, Jar, fetch_jars, shipped_jars
from graphmem.store.local_neo4j.users import find_server, is_alive

CACHE = Path(os.environ.get("GRAPHMEM_CACHE") or platformdirs.user_cache_path("graphmem"))
MIRROR = os.environ.get("GRAPHMEM_MAVEN_REPOSITORY", "")
POSIX = sys.platform != "win32"

ANOTHER_USER = """
import signal, sys
from pathlib import Path
from graphmem.store.local_neo4j import local_neo4j

signal.signal(signal.SIGINT, lambda *_: print("interrupted", flush=True))
with local_neo4j(Path(sys.argv[1]), Path(sys.argv[2]), repository=sys.argv[3]) as server:
    print(server.url, flush=True)
    sys.stdin.read()
"""


@contextmanager
def another_user(folder):
    """A process that holds the server open, in a process group of its own as if in another terminal."""
    command = [sys.executable, "-c", ANOTHER_USER, folder, CACHE, MIRROR]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=Path(__file__).parents[1], start_new_session=True, **pipes) as process:
        yield process, process.stdout.readline().strip()


def cypher(server, query, password=None):
    auth = (server.user, password or server.password)
    with neo4j.GraphDatabase.driver(server.url, auth=auth, telemetry_disabled=True) as driver:
        return [record.value() for record in driver.execute_query(query).records]


def all_end(processes):
    deadline = time.monotonic() + 180
    while any(map(is_alive, processes)) and time.monotonic() < deadline:
        time.sleep(0.1)
    return not any(map(is_alive, processes))


def assert_private(server, folder):
    java = find_server(folder)
    listening = [each for each in java.net_connections() if not each.raddr]
    assert {each.laddr.ip.removeprefix("::ffff:") for each in listening} == {"127.0.0.1"}
    assert {each.laddr.port for each in listening} == set(last_ports(folder))
    assert server.password not in repr(server) + " ".join(java.cmdline())
    holders = [path for path in folder.glob("*") if path.is_file() and server.password in path.read_text()]
    assert holders == [folder / "password"]
    with pytest.raises(neo4j.exceptions.AuthError):
        cypher(server, "RETURN 1", password="neo4j")
    if POSIX:
        assert folder.stat().st_mode & 0o777 == 0o700
        assert (folder / "password").stat().st_mode & 0o777 == 0o600


def test_a_server_is_shared_and_ends_with_its_last_user(tmp_path):
    folder = tmp_path.resolve() / "team 记忆"

    def interrupt_while_the_database_is_created(*_):
        if (folder / "data" / "databases" / "system" / "neostore").exists():
            raise KeyboardInterrupt

    with (
        pytest.raises(KeyboardInterrupt),
        local_neo4j(folder, CACHE, interrupt_while_the_database_is_created, repository=MIRROR),
    ):
        pass
    assert find_server(folder) is None

    with another_user(folder) as (starter, url), local_neo4j(folder, CACHE, repository=MIRROR) as server:
        assert server.url == url
        assert_private(server, folder)
        browser = httpx.get(server.browser_url, trust_env=False)
        assert "Neo4j Browser" in browser.text
        allowed = browser.headers["content-security-policy"].replace(";", "").split()
        assert not [source for source in allowed if source.endswith((".com", ".io", "https:"))]
        java = find_server(folder)
        watchdogs = [child for child in psutil.Process(starter.pid).children() if child != java]
        if POSIX:
            os.killpg(starter.pid, signal.SIGINT)
            assert starter.stdout.readline() == "interrupted\n"
        starter.kill()
        assert all_end(watchdogs)
        cypher(server, "CREATE (:Note {text: 'outlives its starter'})")
    assert not is_alive(java)
    if POSIX:
        assert "Stopped." in (folder / "logs" / "console.log").read_text("utf-8")

    with another_user(folder) as (last, _):
        with local_neo4j(folder, CACHE, repository=MIRROR) as server:
            assert cypher(server, "MATCH (note:Note) RETURN note.text") == ["outlives its starter"]
        (folder / "password").write_text("not the password")
        with pytest.raises(Unavailable, match="refuses the password"), local_neo4j(folder, CACHE, repository=MIRROR):
            pass
        children = psutil.Process(last.pid).children(recursive=True)
        assert find_server(folder) in children
        last.kill()
        assert all_end(children)


def test_a_failed_start_names_its_cause(tmp_path):
    (tmp_path / "data" / "databases" / "system").mkdir(parents=True)
    with pytest.raises(Unavailable, match=r"password .* is missing"), local_neo4j(tmp_path, CACHE, repository=MIRROR):
        pass

    (tmp_path / "password").write_text("any password")
    (tmp_path / "data" / "databases" / "store_lock").mkdir()
    with pytest.raises(Unavailable, match="store_lock"), local_neo4j(tmp_path, CACHE, repository=MIRROR):
        pass
    assert find_server(tmp_path.resolve()) is None


def test_taken_ports_are_avoided_and_the_new_ones_remembered(tmp_path):
    def choose():
        configure(tmp_path)
        return last_ports(tmp_path)

    with ExitStack() as taken:
        first = choose()
        for port in first:
            taken.enter_context(socket.create_server(("127.0.0.1", port)))
        second = choose()
    assert len({*first, *second}) == 4
    assert choose() == second


def test_the_shipped_list_is_of_this_version():
    jars = shipped_jars()
    assert f"org.neo4j:neo4j:{VERSION}" in {jar.coordinates for jar in jars}
    assert len({jar.filename for jar in jars}) == len(jars)


class Repository:
    """A Maven repository of two small jars, as a folder and as a server that notes which jars were asked for."""

    def __init__(self, folder):
        self.folder, self.asked = folder, []
        self.files = {
            "org.example:plain:1.0": folder / "org/example/plain/1.0/plain-1.0.jar",
            "org.example:native:2.0:osx": folder / "org/example/native/2.0/native-2.0-osx.jar",
        }
        for coordinates, path in self.files.items():
            path.parent.mkdir(parents=True)
            path.write_text(coordinates)
        self.jars = [Jar.of(*file) for file in self.files.items()]

    def is_copied_to(self, lib):
        copies = {path.name: path.read_text() for path in lib.glob("*.jar")}
        return copies == {path.name: coordinates for coordinates, path in self.files.items()}


@pytest.fixture
def repository(tmp_path):
    repository = Repository(tmp_path / "repository")

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            if self.path.endswith(".jar"):
                repository.asked.append(self.path.rsplit("/")[-1])

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=repository.folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        repository.url = f"http://127.0.0.1:{server.server_port}/"
        yield repository
        server.shutdown()


@pytest.mark.parametrize("source", ["url", "folder"])
def test_jars_come_from_a_mirror_with_progress(repository, tmp_path, source):
    reports = []
    fetch_jars(repository.jars, tmp_path, lambda _, *report: reports.append(report), str(getattr(repository, source)))
    total = sum(jar.size for jar in repository.jars)
    assert repository.is_copied_to(tmp_path)
    assert (reports[0], reports[-1]) == ((0, total), (total, total))


def test_an_interrupted_download_fetches_only_what_is_not_whole(repository, tmp_path):
    fetch_jars(repository.jars, tmp_path, silent, repository.url)
    repository.asked.clear()
    unchecked = tmp_path / "unchecked/org/example/plain/1.0"
    unchecked.mkdir(parents=True)
    for leftover in (tmp_path / "plain-1.0.jar", unchecked / "plain-1.0.jar", tmp_path / "plain-0.9.jar"):
        leftover.write_text("org.exa")
    fetch_jars(repository.jars, tmp_path, silent, repository.url)
    assert repository.is_copied_to(tmp_path)
    assert repository.asked == ["plain-1.0.jar"]


def test_downloads_at_once_fetch_each_jar_once(repository, tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: fetch_jars(repository.jars, tmp_path, silent, repository.url), range(4)))
    assert repository.is_copied_to(tmp_path)
    assert len(repository.asked) == 2


def test_a_jar_with_other_bytes_is_refused(repository, tmp_path):
    repository.files["org.example:plain:1.0"].write_text("org.example:other:1.0")
    with pytest.raises(Unavailable, match=r"org\.example:plain:1\.0.*SHA-256"):
        fetch_jars(repository.jars, tmp_path, silent, repository.url)
    assert not (tmp_path / "plain-1.0.jar").exists()


def test_a_missing_jar_is_named_but_the_mirrors_password_is_not(repository, tmp_path):
    repository.files["org.example:plain:1.0"].unlink()
    with pytest.raises(Unavailable, match=r"org\.example:plain:1\.0") as raised:
        fetch_jars(repository.jars, tmp_path, silent, repository.url.replace("//", "//ana:sesame@"))
    assert "sesame" not in str(raised.value)


def test_a_mirror_that_is_neither_url_nor_folder_is_refused(repository, tmp_path):
    with pytest.raises(InvalidInput, match="GRAPHMEM_MAVEN_REPOSITORY"):
        fetch_jars(repository.jars, tmp_path, silent, str(tmp_path / "absent"))
