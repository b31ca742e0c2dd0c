"""One HTTP exchange over a socket. Importing `http.client` would take a quarter of a hook's time."""

import re
import socket
from collections.abc import Mapping
from io import BufferedReader
from urllib.parse import urlsplit


def exchange(url: str, body: bytes | None, headers: Mapping[str, str], seconds: float) -> tuple[int, bytes]:
    """A POST, or with no body a GET. Raises OSError or ValueError unless a whole reply comes."""
    address = urlsplit(url)
    host, is_secure = address.hostname or "", address.scheme == "https"
    sent = {"Host": address.netloc, "Connection": "close", "Content-Length": len(body or b""), **headers}
    target = f"{address.path}?{address.query}".removesuffix("?")
    head = [f"{'GET' if body is None else 'POST'} {target} HTTP/1.1", *(f"{k}: {v}" for k, v in sent.items())]
    if not all(line.isprintable() for line in head):
        raise ValueError("A header holds a control character.")
    with _connect(host, address.port or (443 if is_secure else 80), is_secure, seconds) as wire:
        wire.sendall("\r\n".join([*head, "", ""]).encode() + (body or b""))
        with wire.makefile("rb") as reply:
            return _read(reply)


def _connect(host: str, port: int, is_secure: bool, seconds: float) -> socket.socket:
    wire = socket.create_connection((host, port), seconds)
    if not is_secure:
        return wire
    import ssl

    return ssl.create_default_context().wrap_socket(wire, server_hostname=host)


def _read(reply: BufferedReader) -> tuple[int, bytes]:
    if not (status := re.match(rb"HTTP/1\.[01] (\d{3})", reply.readline())):
        raise ValueError("The reply is not HTTP.")
    lines = iter(lambda: reply.readline().strip().lower(), b"")
    headers = {name: value.strip() for name, _, value in (line.partition(b":") for line in lines)}
    if headers.get(b"transfer-encoding") == b"chunked":
        return int(status[1]), b"".join(iter(lambda: _chunk(reply), b""))
    length = headers.get(b"content-length")
    return int(status[1]), _exactly(reply, int(length)) if length else reply.read()


def _chunk(reply: BufferedReader) -> bytes:
    chunk = _exactly(reply, int(reply.readline().partition(b";")[0], 16))
    reply.readline()
    return chunk


def _exactly(reply: BufferedReader, size: int) -> bytes:
    if len(data := reply.read(size)) != size:
        raise ValueError("The reply was cut short.")
    return data
