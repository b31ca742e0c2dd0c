"""Making calls over HTTP, and reading their replies."""

import socket
from contextlib import contextmanager
from urllib.parse import urlsplit


def bearing(token):
    return {"Authorization": f"Bearer {token}"}


def signed(brain, name, role="writer"):
    return bearing(brain.add_agent(name, role).token)


def problem(response, status, code):
    body = response.json()
    assert (response.status_code, body["status"], body["code"]) == (status, status, code), body
    assert response.headers["content-type"] == "application/problem+json"
    assert body["detail"]
    assert body["request_id"] == response.headers["x-request-id"]
    return body


def over_mcp(client, headers, method, path="/mcp", **params):
    kinds = {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": "2025-06-18"}
    body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return client.post(f"{path}?tools=all", json=body, headers=headers | kinds)


@contextmanager
def announced(url, route, headers, length):
    """A request whose body has not been sent, and the status that came back: 100 if the service wants the body."""
    address = urlsplit(url)
    said = {"Host": address.netloc, "Content-Type": "application/json", "Content-Length": length, **headers}
    lines = [f"{route} HTTP/1.1", "Expect: 100-continue", *(f"{name}: {value}" for name, value in said.items())]
    with socket.create_connection((address.hostname, address.port), timeout=120) as line:
        line.sendall("\r\n".join([*lines, "", ""]).encode())
        yield line, status_on(line)


def status_on(line):
    return int(line.recv(65536).split()[1])
