"""The hooks' own HTTP, against replies as servers and proxies shape them."""

import socket
import subprocess
import sys
import threading
from contextlib import contextmanager

import pytest

from graphmem.hosts.kit import build_kit
from graphmem.hosts.wire import exchange

OK = b"HTTP/1.1 200 OK\r\n"


@contextmanager
def answering(reply):
    heard = []

    def answer():
        with listener.accept()[0] as peer:
            heard.append(peer.recv(4096))
            peer.sendall(reply)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=answer, daemon=True).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/brain?project=a", heard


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
        assert exchange(url, "问".encode(), {"Accept": "*/*"}, 20) == (200, b"hello")
    assert heard[0].startswith(b"POST /brain?project=a HTTP/1.1\r\n")
    assert heard[0].endswith("Content-Length: 3\r\nAccept: */*\r\n\r\n问".encode())


@pytest.mark.parametrize(
    "reply",
    [b"", b"SSH-2.0\r\n", OK + b"Content-Length: 9\r\n\r\nhel", OK + b"Transfer-Encoding: chunked\r\n\r\n2\r\nhe"],
)
def test_half_a_reply_is_none(reply):
    with answering(reply) as (url, _), pytest.raises(ValueError, match=r"not HTTP|cut short|invalid literal"):
        exchange(url, None, {}, 20)


def test_a_header_cannot_add_another():
    with answering(OK) as (url, heard), pytest.raises(ValueError, match="control character"):
        exchange(url, None, {"Accept": "a\r\nOrigin: b"}, 20)
    assert not heard


def test_a_hook_imports_nothing_slow(tmp_path):
    (kit := tmp_path / "kit.pyz").write_bytes(build_kit())
    command = [sys.executable, "-I", "-S", "-X", "importtime", kit, "hook", "none.json"]
    said = subprocess.run(command, input="{}", capture_output=True, text=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in said.splitlines()}
    assert "graphmem.hosts.wire" in imported
    assert not imported & {"dataclasses", "http.client", "ssl", "subprocess"}
