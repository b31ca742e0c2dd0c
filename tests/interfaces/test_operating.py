"""Logs, metrics, probes, workers and shutting down."""

import json
import logging
import os
import sqlite3
import stat
import threading
import warnings
from contextlib import ExitStack

import httpx
import psutil
import pytest
from graphmem_api.logs import structured_logs
from graphmem_api.server import listen, starting
from prometheus_client.parser import text_string_to_metric_families

from graphmem import Brain, Unavailable
from graphmem.background import trim_log
from graphmem.features import OPERATIONS
from graphmem.home import Home
from graphmem.settings import Settings
from tests.interfaces.calling import announced, bearing, over_mcp, problem, signed, status_on

MEMORY = "zanzibar"
FOR_METRICS = "a-token-for-prometheus"
posix_only = pytest.mark.skipif(os.name == "nt", reason="Windows has neither these signals nor these modes")


def measured(client, token=FOR_METRICS):
    text = client.get("/metrics", headers=bearing(token)).text
    samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
    return {(sample.name, *(value for _, value in sorted(sample.labels.items()))): sample.value for sample in samples}


def failing_with(error):
    def run(call, **given):
        raise error

    return run


def test_the_log_ties_each_call_to_its_id_and_holds_no_memory(door, monkeypatch, capfd):
    brain, client = door()
    ana, proxys_id = signed(brain, "ana"), "3f2a1c9e-7b7d-4c53-9a41-0d8e5f6a7b8c"
    with pytest.raises(sqlite3.OperationalError) as missing:
        sqlite3.connect(":memory:").execute(f"SELECT * FROM {MEMORY}")
    (outage := Unavailable(f"SQLite cannot store {MEMORY}.")).__cause__ = missing.value
    monkeypatch.setattr(OPERATIONS["brief"], "run", failing_with(KeyError(MEMORY)))
    monkeypatch.setattr(OPERATIONS["stats"], "run", failing_with(outage))

    with structured_logs("info"), warnings.catch_warnings(action="always"):
        text = {"content": f"The office is in {MEMORY}."}
        replies = [
            client.put(f"/v1/pages/{MEMORY}", json=text, headers=ana | {"X-Request-Id": proxys_id}),
            client.get(f"/v1/pages/{MEMORY}-x?project={MEMORY}", headers=ana | {"X-Request-Id": MEMORY * 3}),
            client.request(MEMORY, f"/{MEMORY}", headers=bearing(MEMORY)),
            client.get("/v1/brief", headers=ana),
            client.get("/v1/stats", headers=ana),
            over_mcp(client, ana, "tools/call", name="brief"),
            over_mcp(client, ana, "tools/call", name=MEMORY, arguments=MEMORY),
        ]
        client.get("/healthz")
        logging.getLogger("graphmem.anywhere").warning("Could not read %s, after %d tries.", MEMORY, 3)
        logging.getLogger("library").error(MEMORY)
        warnings.warn(MEMORY, stacklevel=1)
        (thread := threading.Thread(target=failing_with(ValueError(MEMORY)), args=[None])).start()
        thread.join()

    written = capfd.readouterr().err
    assert MEMORY not in written.lower()
    assert ana["Authorization"][7:] not in written
    lines = list(map(json.loads, written.splitlines()))
    calls = [line for line in lines if line["message"] == "request"]
    assert [line["request_id"] for line in calls] == [reply.headers["x-request-id"] for reply in replies]
    assert [(line["operation"], line.get("agent"), line["status"], line["level"]) for line in calls[:6]] == [
        ("put_page", "ana", 200, "info"),
        ("get_page", "ana", 404, "info"),
        ("unknown", None, 404, "info"),
        ("brief", "ana", 500, "error"),
        ("stats", "ana", 503, "error"),
        ("mcp.brief", "ana", 500, "error"),
    ]
    assert (calls[0]["request_id"], calls[1]["code"], calls[3]["causes"]) == (proxys_id, "not_found", ["KeyError"])
    assert any(frame.startswith("graphmem.brain:") for frame in calls[3]["frames"])
    assert calls[4]["causes"] == ["OperationalError SQLITE_ERROR"]
    assert MEMORY not in problem(replies[3], 500, "error")["detail"]
    assert [line["logger"] for line in lines[-3:-1]] == ["library", "py.warnings"]
    assert (lines[-4]["message"], lines[-1]["causes"]) == ("Could not read …, after 3 tries.", ["ValueError"])


def test_a_long_log_is_set_aside_under_its_writer():
    (home := Home(Settings.load())).make()
    with home.log.open("ab", buffering=0) as log:
        log.write(b"x" * 6_000_000)
        trim_log(home)
        log.write(b"next")
        trim_log(home)
    assert (home.log.read_bytes(), (home.folder / "service.old.log").stat().st_size) == (b"next", 6_000_000)


def test_metrics_name_nobody_and_a_service_without_its_store_is_alive_but_not_ready(door):
    brain, client = door(metrics_token=FOR_METRICS)
    agent = signed(brain, MEMORY)
    for slug in (MEMORY, f"{MEMORY}-2"):
        client.get(f"/v1/pages/{slug}", headers=agent)
    client.get(f"/{MEMORY}")
    over_mcp(client, agent, "tools/call", name="stats")
    problem(client.get("/v1/stats", headers=bearing(FOR_METRICS)), 401, "unauthorized")

    values = measured(client)
    assert {key[1:]: value for key, value in values.items() if key[0] == "graphmem_requests_total"} == {
        ("get_page", "404"): 2,
        ("unknown", "404"): 1,
        ("mcp.stats", "200"): 1,
        ("stats", "401"): 1,
    }
    assert values["graphmem_request_seconds_count", "get_page"] == 2
    assert (values["graphmem_requests_in_flight",], values["graphmem_store_up",]) == (1, 1)
    assert MEMORY not in str(values)

    assert client.get("/healthz").status_code == 200
    brain.close()
    problem(client.get("/healthz"), 503, "unavailable")
    assert (client.get("/livez").status_code, measured(client)["graphmem_store_up",]) == (200, 0)


def test_while_it_starts_it_is_alive_and_not_ready():
    with listen("127.0.0.1", 0) as listener, starting(listener):
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        with httpx.Client(base_url=url, trust_env=False, timeout=120) as client:
            replies = [client.get("/livez"), client.get("/healthz"), client.post("/v1/recall")]
    assert [(reply.status_code, reply.json().get("code")) for reply in replies] == [
        (200, None),
        (503, "unavailable"),
        (503, "unavailable"),
    ]


@posix_only
@pytest.mark.usefixtures("no_model")
def test_a_call_in_flight_finishes_and_all_that_is_written_is_private(serve, cli, tmp_path):
    (home := tmp_path / "home").mkdir()
    home.chmod(0o755)  # as a folder that the user made
    mask = os.umask(0)
    try:
        served = serve()
    finally:
        os.umask(mask)
    token, body = cli("agent", "add", "ana", "--json")["token"], b'{"content": "Ana runs billing."}'
    with announced(served.url, "PUT /v1/pages/late", bearing(token), len(body)) as (line, status):
        assert status == 100
        modes = {each.name: stat.S_IMODE(each.stat().st_mode) for each in home.iterdir() if each.stat().st_size}
        assert modes.keys() >= {"graph.db", "graph.db-wal", "jottings.db", "server.json", "store.json"}
        assert {name: oct(mode) for name, mode in modes.items() if mode & 0o077} == {}
        served.process.terminate()
        served.wait_until(lambda: served.logged("stopping, with 1 calls"))
        line.sendall(body)
        assert status_on(line) == 200
    assert served.process.wait(120) == 0
    assert cli("page", "get", "late", "--json")["author"] == "ana"
    cli("stats", "--home", tmp_path / "new")
    assert stat.S_IMODE((tmp_path / "new").stat().st_mode) == 0o700


def one_client_for_each_worker(served, token, stack):
    """A connection stays with the worker that took it."""
    clients = {}
    while len(clients) < 2:
        client = stack.enter_context(served.client(token))
        asked = client.get("/nowhere").headers["x-request-id"]
        (line,) = served.wait_until(lambda id=asked: [e for e in served.logged("request") if e["request_id"] == id])
        clients[line["pid"]] = client
    return clients


@posix_only
@pytest.mark.usefixtures("no_model")
def test_several_workers_are_one_service(settings, login, serve, monkeypatch):
    for name, value in {"WORKERS": "2", "CALLS_PER_MINUTE": "8", "METRICS_TOKEN": FOR_METRICS}.items():
        monkeypatch.setenv(f"GRAPHMEM_{name}", value)
    with Brain() as brain:
        ana, bo = (brain.add_agent(name).token for name in ("ana", "bo"))
    served = serve()
    served.wait_until(lambda: len(served.logged("ready")) == 2)
    with ExitStack() as stack:
        clients = one_client_for_each_worker(served, ana, stack)
        first, ((pid, second),) = clients.pop(served.process.pid), clients.items()
        assert first.put("/v1/pages/a", json={"content": "Ana runs billing."}).is_success
        read = over_mcp(second, {}, "tools/call", name="get_page", arguments={"slug": "a"})
        assert "Ana runs billing." in read.text
        statuses = [client.get("/v1/rules", headers=bearing(bo)).status_code for client in [first, second] * 8]
        assert (statuses[:8], 429 in statuses) == ([200] * 8, True)
        for client in (first, second):
            served.wait_until(lambda: sum(each["operation"] == "list_rules" for each in served.logged("request")) == 16)
            values = measured(client)
            assert (values["graphmem_request_seconds_count", "list_rules"], values["graphmem_workers",]) == (16, 2)

        if login:  # a start is slow, so each store sees one way to end
            served.process.terminate()
            assert (served.process.wait(120), psutil.pid_exists(pid)) == (0, False)
            return
        psutil.Process(pid).kill()
        served.wait_until(lambda: len(served.logged("ready")) == 3)
        assert measured(first)["graphmem_workers",] == 2
    others = psutil.Process(served.process.pid).children()
    served.process.kill()
    _, left = psutil.wait_procs(others, timeout=120)
    assert [each for each in left if each.status() != psutil.STATUS_ZOMBIE] == []
