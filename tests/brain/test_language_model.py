"""The optional language model, over a real connection to a local server that answers as it is told."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.samples import ALL_REASONS, API_KEY

FACT = "Billing listens on 8443"
LESSON = "I tried upgrading all the nodes at once and the cluster went down; doing them one by one fixed it."


class Model(ThreadingHTTPServer):
    """`answers` maps a field of the schema that is asked for to the reply: text, a status, or None for silence."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.answers, self.requests, self.finished = {}, [], threading.Event()

    @property
    def heard(self):
        return "".join(body["messages"][1]["content"] for _, _, body in self.requests)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers["Authorization"], body))
        schema = body["messages"][0]["content"]
        answer = next((answer for field, answer in self.server.answers.items() if f'"{field}": {{' in schema), "?")
        if answer is None:
            self.server.finished.wait()
            return
        self.send_response(answer if isinstance(answer, int) else 200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": {"content": answer}}]}).encode())

    def log_message(self, *message):
        pass


@pytest.fixture
def model():
    with Model() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.finished.set()
        server.shutdown()


@pytest.fixture
def advised(open_brain, model):
    url = f"http://127.0.0.1:{model.server_port}/v1"
    return lambda **more: open_brain(llm_url=url, llm_model="small", llm_key="dummy", **{"llm_seconds": 60, **more})


def test_it_judges_but_lets_in_neither_filler_nor_secrets(advised, model):
    brain = advised()
    model.answers["layer"] = '<think>{hm}</think>```json\n{"layer": "rule", "reasons": ["decision"]}\n```'
    reply = brain.remember(FACT)
    assert (reply.layer, reply.gate.answers["decision"].answer, reply.gate.answers["decision"].by) == (
        "rule",
        True,
        "model",
    )
    path, authorization, body = model.requests[0]
    assert (path, authorization, body["model"]) == ("/v1/chat/completions", "Bearer dummy", "small")
    assert [brain.remember(text, reasons=ALL_REASONS).status for text in ("ok", f"Use {API_KEY}")] == ["refused"] * 2
    brain.recall(f"is {API_KEY} still valid?")
    assert ("still valid" in model.heard, API_KEY in model.heard) == (True, False)


@pytest.mark.parametrize(
    "answer", ["Sure! Happy to help.", '{"layer": "attic"}', '{"layer": "rule", "reasons": []}', 500, None]
)
def test_nonsense_a_failure_or_silence_costs_only_its_advice(advised, model, answer):
    model.answers = dict.fromkeys(("layer", "plan", "helpful"), answer)
    brain = advised(llm_seconds=0.5)
    reply = brain.remember(FACT)
    assert (reply.layer, reply.gate.answers["stable_fact"].by) == ("knowledge", "gate")
    assert [item.text for item in brain.recall("which port does billing listen on?").items] == [FACT]
    assert model.requests


def test_it_picks_the_plan_and_filters_the_packet(advised, model):
    brain = advised()
    brain.remember(FACT)
    for answers, expected in (
        ({"helpful": '{"helpful": []}'}, 0),
        ({"helpful": '{"helpful": [7]}'}, 1),
        ({"plan": '{"plan": "small_talk"}'}, 0),
    ):
        model.answers = answers
        assert len(brain.recall("which port does billing listen on?").items) == expected


def test_it_settles_what_the_rules_leave_open_and_never_merges_a_contradiction(advised, model):
    brain = advised()
    model.answers["relation"] = '{"relation": "repeat"}'
    brain.remember("Customers get their money back within five days", layer="knowledge")
    assert brain.remember("Refunds reach customers within five days", layer="knowledge").status == "merged"
    first = brain.remember(FACT)
    assert brain.remember("Billing listens on 9443").status == "created"
    model.answers["relation"] = '{"relation": "contradiction"}'
    assert first.id in brain.remember("Billing listens on 7443").superseded


@pytest.mark.parametrize("opted_in", [False, True])
def test_private_layers_reach_it_only_by_opt_in(advised, model, opted_in):
    brain = advised(llm_private=opted_in)
    brain.remember(LESSON)
    brain.remember("The cluster upgrade key is under the doormat", scope="private", layer="knowledge")
    brain.remember("The cluster upgrade is planned for spring")
    brain.append_messages("s", [{"role": "assistant", "content": "Shall I upgrade the cluster nodes, Bartholomew?"}])
    assert brain.recall("yes, do it", session_id="s").items
    assert "spring" in model.heard
    assert [word in model.heard for word in ("one by one", "doormat", "Bartholomew")] == [opted_in] * 3
