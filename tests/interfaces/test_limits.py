"""Each limit of docs/limits.md, from both sides."""

import json

import pytest

from graphmem import Client, RateLimited, TooLarge
from graphmem.errors import GraphmemError
from graphmem.features import OPERATIONS
from tests.interfaces.calling import announced, bearing, over_mcp, problem, signed

MB = 1024 * 1024
AS_JSON = {"Content-Type": "application/json"}
GENE = {"name": "Tidy", "signals": ["sort"], "strategy": "Group."}

pytestmark = pytest.mark.usefixtures("no_model")


def nested(depth):
    return json.loads("[" * depth + "1" + "]" * depth)


@pytest.mark.parametrize(
    ("name", "limit", "arguments"),
    [
        ("put_page", 5 * MB, lambda n: {"slug": "a", "content": "字" * (n // 3) + "x" * (n % 3)}),
        ("query", 100_000, lambda n: {"query": "x" * n}),
        ("remember", 4000, lambda n: {"text": "x" * n}),
        ("append_messages", 1000, lambda n: {"session_id": "s", "messages": [{"role": "user", "content": "x"}] * n}),
        ("append_messages", 10**6, lambda n: {"session_id": "s", "messages": [{"role": "user", "content": "x" * n}]}),
        ("put_genes", 1000, lambda n: {"genes": [GENE] * n}),
        ("put_routes", 1000, lambda n: {"routes": [{"name": "Filing"}] * n}),
        ("import_files", 200, lambda n: {"origin": "o", "files": [{"path": "a.md", "text": "x"}] * n}),
        ("put_skill", 500, lambda n: {"content": "x", "files": [{"path": "a", "content": "x"}] * n}),
    ],
)
def test_an_argument_is_taken_up_to_its_limit(name, limit, arguments):
    OPERATIONS[name].parse(arguments(limit))
    with pytest.raises(TooLarge):
        OPERATIONS[name].parse(arguments(limit + 1))


def test_past_a_limit_is_413_on_every_door(door):
    brain, client = door()
    client.headers.update(signed(brain, "ana"))
    for path in ("/v1/query", "/mcp"):
        problem(client.post(path, content=iter([b" " * MB] * 17), headers=AS_JSON), 413, "too_large")
    problem(client.post("/v1/query", content=b"[" * 100_000, headers=AS_JSON), 413, "too_large")
    problem(client.post("/v1/query", json={"query": "a", "types": nested(16)}), 413, "too_large")
    problem(client.post("/v1/query", json={"query": "a", "types": nested(15)}), 422, "invalid_input")
    problem(client.post("/v1/query", json=dict.fromkeys(map(str, range(100_001)), 0)), 413, "too_large")
    problem(client.get("/v1/stats", headers={"Idempotency-Key": "k" * 201}), 413, "too_large")
    problem(client.post("/v1/join", json={"code": "x", "more": " " * 17_000}), 413, "too_large")
    assert len(problem(client.post("/v1/query", json={"x" * 50_000: 1}), 422, "invalid_input")["detail"]) < 1100
    assert "100000 characters" in over_mcp(client, {}, "tools/call", name="query", arguments={"query": "x" * MB}).text
    brain.put_page("a", "Ana runs billing.")
    assert [client.get(f"/v1/graph/a?depth={depth}").status_code for depth in (10, 11)] == [200, 422]


def test_a_refusal_comes_before_the_body_is_asked_for(service):
    reader, writer = (signed(service.brain, f"a-{role}", role) for role in ("reader", "writer"))
    for route, headers, length, expected in [
        ("PUT /v1/pages/a", writer, 16 * MB, 100),
        ("PUT /v1/pages/a", writer, 16 * MB + 1, 413),
        ("PUT /v1/pages/a", reader, MB, 403),
        ("PUT /v1/pages/a", bearing("gm_wrong"), MB, 401),
        ("PUT /v1/pages/a", {}, MB, 401),
        ("POST /mcp", {}, MB, 401),
    ]:
        with announced(service.url, route, headers, length) as (_, status):
            assert status == expected


def test_an_agent_that_calls_too_often_is_told_how_long_to_wait_and_others_go_on(door, monkeypatch):
    brain, client = door(calls_per_minute=3)
    ana, bo, clock = signed(brain, "ana"), signed(brain, "bo"), [1000.0]
    monkeypatch.setattr("graphmem_api.rates.time", type("Clock", (), {"monotonic": lambda: clock[0]}))
    assert [client.get("/v1/rules", headers=ana).status_code for _ in range(3)] == [200] * 3
    for refused in (client.get("/v1/rules", headers=ana), over_mcp(client, ana, "tools/list")):
        assert (problem(refused, 429, "rate_limited")["retry_after"], refused.headers["retry-after"]) == (20, "20")
    assert client.get("/v1/rules", headers=bo).is_success
    assert isinstance(GraphmemError.from_problem(refused.json()), RateLimited)
    clock[0] += 20
    assert [client.get("/v1/rules", headers=ana).status_code for _ in range(2)] == [200, 429]

    brain, client = door(calls_per_minute=0)
    assert all(client.get("/v1/rules", headers=ana).is_success for _ in range(5))


def test_the_client_waits_as_long_as_it_is_told(monkeypatch, request):
    monkeypatch.setenv("GRAPHMEM_CALLS_PER_MINUTE", "1")
    service, waited = request.getfixturevalue("service"), []
    clock = type("Clock", (), {"monotonic": lambda: 1000.0 + sum(waited), "sleep": waited.append})
    for module in ("graphmem_api.rates", "graphmem.client"):
        monkeypatch.setattr(f"{module}.time", clock)
    with Client(service.url, "home") as client:
        assert client.list_rules() == client.list_rules()
    assert waited == [60]
