"""The kit: its requests, against replies as servers and proxies shape them, and what it carries and imports."""

import re
import socket
import subprocess
import sys
import threading
import zipfile
from contextlib import contextmanager, suppress

import pytest

from graphmem import Unavailable
from graphmem.hosts.kit import build_kit, kit_version
from graphmem.hosts.service import fetch

OK = b"HTTP/1.1 200 OK\r\n"


@contextmanager
def answering(reply, host="localhost"):
    heard = []

    def answer():
        with suppress(OSError), listener.accept()[0] as peer:
            heard.append(peer.recv(4096))
            peer.sendall(reply)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=answer, daemon=True).start()
        yield f"http://{host}:{listener.getsockname()[1]}/brain", heard


@pytest.mark.parametrize(
    "reply",
    [
        OK + b"Content-Length: 5\r\n\r\nhello",
        OK + b"transfer-encoding: Chunked\r\n\r\n2;x=1\r\nhe\r\n3\r\nllo\r\n0\r\n\r\n",
        b"HTTP/1.0 200 OK\r\n\r\nhello",
    ],
)
def test_a_reply_is_read_however_its_end_is_marked(reply):
    with answering(reply) as (url, heard):
        assert fetch(url, "/v1?project=a", None, 20, {"Agent": "林梅"}) == (200, b"hello")
    assert heard[0].startswith(b"GET /brain/v1?project=a HTTP/1.1\r\n")
    assert "Agent: 林梅\r\n".encode() in heard[0]


@pytest.mark.parametrize(
    "reply",
    [b"", b"SSH-2.0\r\n", OK + b"Content-Length: 9\r\n\r\nhel", OK + b"Transfer-Encoding: chunked\r\n\r\n2\r\nhe"],
)
def test_half_a_reply_is_none(reply):
    with answering(reply) as (url, _), pytest.raises(Unavailable, match="is down"):
        fetch(url, "/", None, 20, {})


def test_a_token_follows_no_redirect_and_no_proxy(monkeypatch):
    with answering(OK + b"\r\n") as (elsewhere, overheard):
        monkeypatch.setenv("http_proxy", elsewhere)
        with answering(f"HTTP/1.1 307 Moved\r\nLocation: {elsewhere}\r\n\r\n".encode()) as (url, _):
            assert fetch(url, "/", None, 20, {"Authorization": "Bearer token"})[0] == 307
    assert not overheard


def test_this_machines_service_is_asked_in_http_1_0():
    with answering(OK + b"Content-Length: 9\r\n\r\nhel\r\n\r\nlo", "127.0.0.1") as (url, heard):
        assert fetch(url, "/v1", "林", 20, {"Agent": "林梅"}) == (200, b"hel\r\n\r\nlo")
    assert heard[0].startswith(b"POST /brain/v1 HTTP/1.0\r\n")
    assert heard[0].endswith('Content-Length: 5\r\n\r\n"林"'.encode())
    for reply in (b"", b"SSH-2.0\r\n", OK):
        with answering(reply, "127.0.0.1") as (url, _), pytest.raises(Unavailable, match="is down"):
            fetch(url, "/", None, 20, {})


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1"])
def test_a_header_cannot_add_another_and_its_value_is_not_repeated(host):
    with answering(OK, host) as (url, heard), pytest.raises(Unavailable) as raised:
        fetch(url, "/", None, 20, {"Authorization": "Bearer token\r\nOrigin: b"})
    assert "token" not in raised.value.detail
    assert not heard


def test_a_hook_imports_nothing_slow(tmp_path):
    (kit := tmp_path / "kit.pyz").write_bytes(build_kit())
    command = [sys.executable, "-I", "-S", "-X", "importtime", kit, "hook", "none.json"]
    said = subprocess.run(command, input="{}", capture_output=True, text=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in said.splitlines()}
    assert "graphmem.hosts.service" in imported
    assert not imported & {"dataclasses", "http.client", "ssl", "subprocess", "charset_normalizer", "tomlkit", "ruamel"}


def test_the_kit_holds_all_that_it_imports_and_the_names_that_connected_hosts_use(tmp_path):
    (kit := tmp_path / "kit.pyz").write_bytes(build_kit())
    with zipfile.ZipFile(kit) as packed:
        names = [name for name in packed.namelist() if re.match(r"graphmem/(hosts|local)/.*\.py$", name)]
        code = "\n".join(packed.read(name).decode() for name in names)
    imports = {
        *re.findall(r"^ *(from graphmem\S* import (?:\([^)]*\)|.*))", code, re.MULTILINE),  # inside functions too
        "from graphmem.hosts.command import main",
        "from graphmem.hosts.hermes_provider import Provider",
        "from graphmem.hosts.hermes_guard import register_hook",
    }
    script = "\n".join(["import sys; sys.path.insert(0, sys.argv[1]); import graphmem.hosts", *imports])
    said = subprocess.run([sys.executable, "-I", "-S", "-", kit], input=script, capture_output=True, text=True)
    assert (said.returncode, said.stderr) == (0, "")


@pytest.mark.parametrize(
    ("host", "name"), [("hermes", "config.yaml"), ("codex", "config.toml"), ("openclaw", "openclaw.json")]
)
def test_the_kit_edits_settings_with_nothing_installed_and_copies_itself(tmp_path, host, name):
    (kit := tmp_path / "kit.pyz").write_bytes(build_kit())
    (config := tmp_path / name).write_bytes(
        original := f"{'//' if 'json' in name else '#'} 我的设置\r\n".encode("gb18030")
    )
    script = f"""
import sys
sys.path.insert(0, sys.argv[1])
from pathlib import Path
from graphmem.hosts.kit import kit_version
from graphmem.hosts.wiring import HOSTS, Launch, plan_connect, plan_disconnect
home, host = Path(sys.argv[1]).parent, HOSTS["{host}"]
plan_connect(host, home, Launch("python", home / "kit.pyz", home / "c.json")).apply(home / "backups")
assert b"graphmem" in (home / "{name}").read_bytes()
plan_disconnect(host, home).apply(home / "backups")
print(kit_version())
"""
    said = subprocess.run([sys.executable, "-I", "-S", "-c", script, kit], capture_output=True, text=True)
    assert (said.stderr, said.stdout.strip(), config.read_bytes()) == ("", kit_version(), original)
    licences = [each for each in zipfile.Path(kit, "libraries/").iterdir() if "LICENSE" in each.name]
    assert len(licences) == 3
