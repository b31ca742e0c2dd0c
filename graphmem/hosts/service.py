"""Make HTTP requests to the service, with a deadline that nothing can stretch."""

import json
import threading
from collections.abc import Mapping
from contextlib import closing
from typing import Any
from urllib.parse import SplitResult, urlsplit

from graphmem.errors import GraphmemError, TooLarge, Unavailable
from graphmem.local.connection import Connection
from graphmem.local.records import read_record

_TOO_LARGE = 413
_JSON_HEADERS = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}


def url_of(connection: Connection) -> str:
    """Return the service's address: the connection's own, or the one that the running service has recorded."""
    url = connection.url or read_record(connection.hosts_folder.parent / "server.json").get("url")
    if not url:
        raise Unavailable("The service is not running.")
    return str(url)


def ask(
    connection: Connection, path: str, body: object, seconds: float, headers: Mapping[str, str] | None = None
) -> Any:
    """Make a POST, or with no body a GET, as this connection's agent."""
    signed = {"Authorization": f"Bearer {connection.token}", **(headers or {})}
    return request(url_of(connection), path, body, seconds, signed)


def request(url: str, path: str, body: object, seconds: float, headers: Mapping[str, str] | None = None) -> Any:
    """Make a request and return the reply's JSON. Raise the error that the service names, or `Unavailable`."""
    status, data = fetch(url, path, body, seconds, headers or {})
    if status == _TOO_LARGE:  # as a proxy may say it too
        raise TooLarge(f"{url} takes no request of that size.")
    try:
        reply = json.loads(data or "null")
    except ValueError:
        raise Unavailable(f"{url} answered {status}, and is no graphmem service.") from None
    if status < 300:
        return reply
    if isinstance(reply, dict) and "detail" in reply and "code" in reply:
        raise GraphmemError.from_problem(reply)
    raise Unavailable(f"{url} answered {status}.")


def fetch(url: str, path: str, body: object, seconds: float, headers: Mapping[str, str]) -> tuple[int, bytes]:
    """Make one request, which follows no redirect and uses no proxy, so that the token goes to `url` alone.

    It runs in a thread, since a socket's time-out covers neither a name lookup nor a reply that trickles in.
    """
    outcome: list[tuple[int, bytes] | Exception] = []
    data = None if body is None else json.dumps(body, ensure_ascii=False).encode(errors="replace")
    exchange = _exchange_locally if url.startswith("http://127.0.0.1:") else _exchange
    sent = {**_JSON_HEADERS, **headers}

    def attempt() -> None:
        try:
            address = urlsplit(url.rstrip("/") + path)
            target = f"{address.path}?{address.query}".removesuffix("?")
            outcome.append(exchange(address, "GET" if data is None else "POST", target, sent, data, seconds))
        except Exception as error:  # the caller learns only that the service is away
            outcome.append(error)

    thread = threading.Thread(target=attempt, daemon=True)
    if seconds > 0:
        thread.start()
        thread.join(seconds)
    result = outcome[0] if outcome else TimeoutError()
    if cause := getattr(result, "verify_message", None):
        raise Unavailable(f"The certificate of {url} is not trusted ({cause}). Set SSL_CERT_FILE to its authority's.")
    if isinstance(result, Exception):
        raise Unavailable(f"The service at {url} {'is slow' if isinstance(result, TimeoutError) else 'is down'}.")
    return result


def _exchange(
    address: SplitResult, method: str, target: str, headers: Mapping[str, str], data: bytes | None, seconds: float
) -> tuple[int, bytes]:
    from http.client import HTTPConnection, HTTPSConnection

    kind = HTTPSConnection if address.scheme == "https" else HTTPConnection
    with closing(kind(address.netloc, timeout=seconds)) as server:
        server.request(method, target, data, {name: value.encode() for name, value in headers.items()})
        reply = server.getresponse()
        return reply.status, reply.read()


def _exchange_locally(
    address: SplitResult, method: str, target: str, headers: Mapping[str, str], data: bytes | None, seconds: float
) -> tuple[int, bytes]:
    """Speak HTTP/1.0 to this machine's service, so that the reply simply ends with the connection.

    Importing `http.client` would take a fifth of a hook's time, on the cores that the service needs.
    """
    import socket

    fields = {**headers, "Host": address.netloc, "Content-Length": len(data or b"")}
    lines = [f"{method} {target} HTTP/1.0", *(f"{name}: {value}" for name, value in fields.items())]
    if any("\r" in line or "\n" in line for line in lines):
        raise ValueError("A header holds a line break.")
    with socket.socket() as server:
        server.settimeout(seconds)
        server.connect((address.hostname, address.port))
        server.sendall("\r\n".join([*lines, "", ""]).encode() + (data or b""))
        head, reply = server.makefile("rb").read().split(b"\r\n\r\n", 1)
    return int(head.split()[1]), reply
