"""Calls that wait take no thread that a more urgent call needs."""

import threading
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial

import anyio
import httpx
import pytest
from fastapi.testclient import TestClient
from graphmem_api import create_app, lanes, routes

from benchmarks.faults.services import wait_until
from graphmem.search.traffic import Traffic
from graphmem.store.port import Batch


@pytest.mark.usefixtures("no_model")
def test_reads_are_answered_while_writers_wait_for_the_lock(embedded):
    client = TestClient(create_app(embedded, "home"), "http://127.0.0.1", headers={"Authorization": "Bearer home"})
    embedded.put_page("plan", "Billing moves in May.")
    locked, released = threading.Event(), threading.Event()

    def hold(head):
        locked.set()
        released.wait()
        return Batch()

    with client, ThreadPoolExecutor(64) as pool:
        pool.submit(embedded._store.write, hold)
        try:
            locked.wait()
            put = [partial(client.put, f"/v1/pages/p{n}", json={"content": f"Invoice {n} is paid."}) for n in range(48)]
            writes = list(map(pool.submit, put))
            wait_until(lambda: "graphmem_requests_in_flight 49" in client.get("/metrics").text, "the writers")
            assert client.get("/healthz").status_code == 200
            assert client.post("/v1/recall", json={"message": "When does billing move?"}).status_code == 200
            assert client.post("/v1/sessions/s/start").status_code == 200
            assert client.post("/v1/warnings", json={"action": "rm -rf build", "session_id": "s"}).status_code == 200
            assert client.get("/v1/pages").json()["total"] == 1
        finally:
            released.set()
        assert {each.result().status_code for each in writes} == {200}


def started_in_order(*queued, running):
    """Queue calls behind two that are running, and let one of those end. Return what happened, in order."""
    started, ends = [], [threading.Event() for _ in running]

    async def crowd():
        async with anyio.create_task_group() as calls:
            for lane, end in zip(running, ends, strict=True):
                calls.start_soon(lanes.run_in, lane, end.wait)
            for lane in queued:
                await anyio.wait_all_tasks_blocked()
                calls.start_soon(lanes.run_in, lane, started.append, lane)
            await anyio.sleep(0.1)
            started.append("one ends")
            ends[0].set()
            while len(started) <= len(queued):
                await anyio.sleep(0.01)
            ends[1].set()

    anyio.run(crowd)
    return started


@pytest.mark.parametrize(
    ("running", "expected"),
    [
        (["hook", "hook"], ["one ends", "hook", "read", "write", "bulk"]),
        (["turn", "turn"], ["read", "hook", "one ends", "write", "bulk"]),  # no read waits for a write
    ],
)
def test_queued_calls_start_by_urgency(monkeypatch, running, expected):
    monkeypatch.setattr(lanes, "_AT_ONCE", 2)
    monkeypatch.setattr(lanes, "_SLICE_SECONDS", 60)
    assert started_in_order("bulk", "write", "read", "hook", running=running) == expected


def test_slow_calls_hold_up_no_other():
    waits, released = [], threading.Event()

    async def crowd():
        async with anyio.create_task_group() as calls:
            for _ in range(lanes._AT_ONCE):
                calls.start_soon(lanes.run_in, "read", lambda: waits.append(released.wait(30)))
            await anyio.wait_all_tasks_blocked()
            await lanes.run_in("bulk", released.set)

    anyio.run(crowd)
    assert waits == [True] * lanes._AT_ONCE


def test_a_recall_whose_hook_gave_up_in_the_queue_is_not_run(service, monkeypatch):
    begun, released = [], threading.Event()
    monkeypatch.setitem(lanes._THREADS, "hook", 1)
    monkeypatch.setattr(routes, "_perform", lambda *call: begun.append(call[-1]) or (released.wait() and b"{}"))
    client = httpx.Client(base_url=service.url, headers={"Authorization": "Bearer home"}, timeout=60, trust_env=False)
    with client, ThreadPoolExecutor(1) as pool:
        try:
            pool.submit(client.post, "/v1/recall", content="first")
            wait_until(lambda: begun, "the first call")
            with pytest.raises(httpx.ReadTimeout):
                client.post("/v1/recall", content="given up", timeout=httpx.Timeout(60, read=0.1))
            wait_until(lambda: "graphmem_requests_in_flight 3" in client.get("/metrics").text, "the queue")
        finally:
            released.set()
        client.post("/v1/recall", content="last")
    assert begun == [b"first", b"last"]


def test_background_work_waits_until_a_busy_brain_has_no_calls():
    traffic = Traffic()
    with ThreadPoolExecutor(1) as background:
        with traffic.call():
            background.submit(traffic.give_way).result(5)
            with traffic.call():
                waiting = background.submit(traffic.give_way)
                assert not wait([waiting], 0.1).done
            assert not wait([waiting], 0.1).done
        waiting.result(5)
