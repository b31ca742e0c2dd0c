"""Every route and tool against every kind of caller. What is expected stands in access.txt, and not in the code."""

import re
from pathlib import Path
from typing import NamedTuple

import pytest
from fastapi.routing import iter_route_contexts

from graphmem import Forbidden, GraphmemError, Unauthorized
from graphmem.features import OPERATIONS
from tests.interfaces.calling import bearing, over_mcp, problem, signed

IN = "let in"
CALLERS = ("no token", "a wrong token", "a revoked owner", "reader", "writer", "owner")
EXPECTED = {
    "anyone": (IN, IN, IN, IN, IN, IN),
    "reader": (401, 401, 401, IN, IN, IN),
    "writer": (401, 401, 401, 403, IN, IN),
    "owner": (401, 401, 401, 403, 403, IN),
}


class Row(NamedTuple):
    method: str
    path: str
    who: str
    tool: str | None = None


LINES = Path(__file__).with_name("access.txt").read_text("utf-8").splitlines()
ROWS = [Row(*line.split()) for line in LINES if line and not line.startswith("#")]


@pytest.fixture
def doors(door):
    """The service has met the revoked token while it held."""
    brain, client = door()
    revoked = brain.add_agent("former", "owner").token
    assert client.get("/v1/agents", headers=bearing(revoked)).is_success
    brain.revoke_agent("former")
    tokens = ["", "gm_wrong", revoked, *(brain.add_agent(f"a-{role}", role).token for role in CALLERS[3:])]
    return brain, client, dict(zip(CALLERS, tokens, strict=True))


def headers_of(token):
    return bearing(token) if token else {}


def test_every_route(doors):
    _, client, tokens = doors
    served = {
        (method, route.path_format)
        for route in iter_route_contexts(client.app.routes)
        for method in set(route.methods or ["POST"]) - {"HEAD"}
    }
    assert served == {(row.method, row.path) for row in ROWS}

    def outcome(row, token):
        reply = client.request(row.method, re.sub(r"\{\w+\}", "x", row.path), headers=headers_of(token))
        assert reply.status_code < 500, (row, reply.text)
        return reply.status_code if reply.status_code in (401, 403) else IN

    for row in (row for row in ROWS if row.path != "/openapi.json"):  # slow, and test_http.py reads it with no token
        assert tuple(outcome(row, token) for token in tokens.values()) == EXPECTED[row.who], row


def test_every_method_in_python(doors):
    brain, _, tokens = doors
    least = {(row.method, row.path): row.who for row in ROWS}

    def outcome(operation, token):
        with pytest.raises(GraphmemError) as raised:
            brain.acting(token=token).perform(operation, {"no such argument": 1})
        return raised.value.status if isinstance(raised.value, Unauthorized | Forbidden) else IN

    for name, operation in OPERATIONS.items():
        expected = EXPECTED[least[operation.method, operation.path]]
        assert tuple(outcome(operation, token) for token in tokens.values()) == expected, name


def test_every_tool(doors):
    _, client, tokens = doors
    tools = {row.tool: row.who for row in ROWS if row.tool}
    listed = over_mcp(client, bearing(tokens["owner"]), "tools/list").json()["result"]["tools"]
    assert {tool["name"] for tool in listed} == set(tools)

    def outcome(tool, token):
        reply = over_mcp(client, headers_of(token), "tools/call", name=tool, arguments={"no such argument": 1})
        if not reply.is_success:
            return reply.status_code
        said = reply.json()["result"]["content"][0]["text"]
        return IN if "no such argument" in said else 403 if "needs the role" in said else said

    for tool, who in tools.items():
        assert tuple(outcome(tool, token) for token in tokens.values()) == EXPECTED[who], tool
    for name in OPERATIONS.keys() - tools:
        assert outcome(name, tokens["owner"]).startswith("There is no such tool")
    for method in ("initialize", "tools/list", "resources/list", "resources/read"):
        assert [over_mcp(client, headers_of(tokens[each]), method).status_code for each in CALLERS[:3]] == [401] * 3


def test_only_the_homes_token_acts_as_another(door):
    brain, client = door()
    brain.add_agent("ana")
    for role in ("writer", "owner"):
        headers = signed(brain, f"a-{role}", role)
        assert client.get("/v1/stats", headers=headers).is_success
        problem(client.get("/v1/stats", headers=headers | {"Graphmem-As": "ana"}), 403, "forbidden")
        problem(over_mcp(client, headers | {"Graphmem-As": "ana"}, "tools/list"), 403, "forbidden")


@pytest.mark.parametrize(
    ("settings", "answered", "refused"),
    [
        ({}, ["localhost:7411", "[::1]:7411"], ["evil.example:7411", "192.0.2.7", "[", ""]),
        ({"allowed_hosts": "Brain.example"}, ["brain.example", "127.0.0.1"], ["evil.example", "192.0.2.7"]),
        ({"host": "0.0.0.0", "allowed_hosts": "brain.example"}, ["brain.example", "192.0.2.7:80"], ["evil.example"]),
        ({"host": "0.0.0.0"}, ["anything.example"], []),
    ],
)
def test_a_web_page_cannot_call_the_port(door, settings, answered, refused):
    brain, client = door(**settings)
    client.headers.update(signed(brain, "ana"))
    for host in answered:
        assert client.get("/v1/stats", headers={"Host": host, "Origin": f"https://{host}"}).is_success
        for origin in ("https://evil.example", "null", "http://localhost:3000"):
            problem(client.get("/v1/stats", headers={"Host": host, "Origin": origin}), 403, "forbidden")
    for host in refused:
        problem(client.get("/v1/stats", headers={"Host": host}), 403, "forbidden")
