import json

import pytest
from fastapi.testclient import TestClient
from graphmem_api import create_app
from openapi_spec_validator import validate

from graphmem.features import OPERATIONS
from tests.interfaces.calling import problem, signed
from tests.samples import API_KEY


@pytest.fixture
def connect(brain):
    app = create_app(brain)
    return lambda *agent: TestClient(app, base_url="http://127.0.0.1:7411", headers=signed(brain, *agent))


def test_the_contract(connect, brain):
    ana, bo = connect("ana"), connect("bo", "reader")
    brain.add_starter_genes()
    text = "The database is copied to cold storage every night."
    put = ana.put("/v1/pages/ops/备份 C%23", json={"content": text, "reasons": ["stable_fact"]}).json()
    assert (put["slug"], put["status"], put["version"], put["gate"]["passed"]) == ("ops/备份-c#", "created", 1, True)
    ana.put("/v1/pages/dba", json={"content": "Tom looks after it.", "scope": "project", "project": "shop"})
    link = ana.post("/v1/links?project=shop", json={"from": "dba", "to": put["slug"], "link_type": "owns"}).json()
    assert (link["from_slug"], link["link_type"], link["scope"]) == ("dba", "owns", "project:shop")

    page = bo.get("/v1/pages/ops/备份-c%23").json()
    assert (page["content"], page["version"], page["author"]) == (text, 1, "ana")
    problem(bo.get("/v1/pages/dba"), 404, "not_found")
    assert bo.get("/v1/pages/dba", params={"project": "shop"}).status_code == 200
    (hit,) = bo.post("/v1/query", json={"query": "how is our data backed up?"}).json()["results"]
    assert (hit["slug"], hit["chunk_text"]) == (put["slug"], text)
    routed = bo.post("/v1/route", json={"task": "delete the old build folders"}).json()
    assert (routed["genes"][0]["name"], len(routed["constraints"])) == ("RecoverableDelete", 2)
    assert bo.get("/v1/stats").json()["nodes"]["page"] == 1
    assert ana.post("/v1/remember", json={"text": "ok"}).json()["status"] == "refused"
    turn = {"id": "m1", "role": "user", "content": "Meet me at the monastery", "at": "2026-03-05T10:00:00"}
    assert ana.post("/v1/sessions/a/b/messages", json={"messages": [turn]}).json() == {"added": 1}
    (said,) = ana.post("/v1/sessions/search", json={"query": "monastery"}).json()["results"]
    assert (said["session_id"], said["message_id"], said["content"]) == ("a/b", "m1", turn["content"])
    packet = bo.post("/v1/recall", json={"message": "how is the database backed up?", "budget_tokens": 200}).json()
    assert [(item["kind"], item["layer"]) for item in packet["items"]] == [("page", "knowledge")]
    assert bo.get("/v1/brief").json()["rendered"] == ana.post("/v1/sessions/a/b/start").json()["rendered"] != ""
    removed = ana.delete("/v1/links", params={"from": "dba", "to": put["slug"], "project": "shop"})
    assert removed.json()["status"] == "updated"


@pytest.mark.usefixtures("no_model")
def test_errors_are_problem_details(connect):
    ana = connect("ana")
    ana.put("/v1/pages/a", json={"content": "Ana runs billing."})
    as_json = {"Content-Type": "application/json"}

    assert not problem(ana.put("/v1/pages/b", json={"content": "ok"}), 422, "refused")["gate"]["passed"]
    stale = ana.put("/v1/pages/a", json={"content": "Bo runs billing.", "expect_version": 7})
    assert problem(stale, 409, "stale_version")["current"]["content"] == "Ana runs billing."
    problem(ana.get("/v1/stats", headers={"Authorization": ""}), 401, "unauthorized")
    problem(ana.get("/v1/stats", headers={"Authorization": "Bearer nope"}), 401, "unauthorized")
    problem(ana.get("/v1/stats", headers={"Graphmem-As": "owner"}), 403, "forbidden")
    problem(ana.get("/v1/nowhere"), 404, "not_found")
    problem(ana.post("/v1/query", content=b'{"query": "a"}'), 422, "invalid_input")
    problem(ana.post("/v1/query?limit=1", json={"query": "a"}), 422, "invalid_input")
    problem(ana.put("/v1/pages/a", json={"slug": "b", "content": "Bo runs billing."}), 422, "invalid_input")
    for body in (b"{", b"[]", b"\xff", b'{"query": 1}', b'{"query": "a", "limit": NaN}', b""):
        problem(ana.post("/v1/query", content=body, headers=as_json), 422, "invalid_input")
    misspelt = problem(ana.put("/v1/pages/a", json={"content": API_KEY, "expected_version": 1}), 422, "invalid_input")
    assert ("expected_version" in misspelt["detail"], API_KEY in json.dumps(misspelt)) == (True, False)

    assert ana.put(
        "/v1/pages/c", content=rb'{"content": "The \ud800 box\u0000 is in Oslo."}', headers=as_json
    ).is_success
    assert ana.get("/v1/pages/c").json()["content"] == "The \ufffd box is in Oslo."


def test_a_repeat_with_the_same_idempotency_key_gets_the_first_reply(connect):
    ana = connect("ana")
    first, second = (
        ana.post("/v1/remember", json={"text": "Billing listens on 8443"}, headers={"Idempotency-Key": "7"}).json()
        for _ in range(2)
    )
    assert (first["status"], second) == ("created", first)


def test_every_operation_is_described(door):
    description = door()[1].get("/openapi.json").json()
    validate(description)
    schemas = description["components"]["schemas"]
    assert ("subject" in schemas["Problem"]["required"], "detail" in schemas["ProblemDetails"]["required"]) == (
        True,
        True,
    )
    for operation in OPERATIONS.values():
        described = description["paths"][operation.path][operation.method.lower()]
        assert described["description"].startswith(operation.description[:20])
        assert described["security"]
        assert "$ref" in described["responses"]["200"]["content"]["application/json"]["schema"]
        assert list(described["responses"]["422"]["content"]) == ["application/problem+json"]
