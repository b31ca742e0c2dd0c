"""The checks of the fault runs can fail: each kind of damage is done on purpose, and must be named."""

from dataclasses import replace
from tempfile import mkdtemp

import pytest

from benchmarks.faults import Broken
from benchmarks.faults.audit import at_rest, audit
from benchmarks.faults.ledger import Ledger, Write, facts_in, page_facts
from benchmarks.faults.machine import agree
from benchmarks.faults.model import Model
from graphmem import Brain
from graphmem.model.links import Link
from graphmem.model.nodes import Node
from graphmem.store.port import Batch, Filter, StateEntry


def damages(store, head):
    """By what the audit must say of it."""

    def first(kind):
        return store.find(Filter(kinds=[kind]), order="seq")[0]

    def links(node, direction, link_type):
        return store.links([node.id], direction, [link_type])

    page, chunk, turn = first("page"), first("chunk"), first("message")
    stray = Node(kind="chunk", scope="shared", key="stray", name="stray", props={"page": page.id})
    return {
        "Change 1 is missing": Batch(delete=[first("change").id]),
        f"Change {head.seq} is one too many": Batch(head=replace(head, seq=head.seq - 1)),
        "Change 1 has no maker": Batch(unlink=links(first("change"), "in", "MADE")),
        "has the versions [1], and it is at 2": Batch(put=[replace(page, version=2)]),
        "has the versions [], and it is at 1": Batch(unlink=links(page, "in", "TOUCHED")),
        "twins": Batch(put=[replace(page, id="twin", kind="crystal")]),
        "A part is missing": Batch(delete=[chunk.id]),
        "LINKS_TO link of the page 'plan' in shared is missing": Batch(unlink=links(page, "out", "LINKS_TO")),
        "has no ground": Batch(link=[Link(page.id, "MENTIONS", turn.id, "shared", derived=True)]),
        "Nothing holds the chunk": Batch(put=[stray]),
        "There are 0 turns": Batch(delete=[turn.id]),
        "does not have the words": Batch(put=[replace(chunk, version=2)]),
    }


@pytest.fixture
def small_brain(tmp_path):
    def small_brain():
        brain = Brain(mkdtemp(dir=tmp_path), model="none")
        brain.put_page("plan", "Billing moves in May. See [[risks]].")
        brain.put_page("risks", "The ledger is not backed up.")
        brain.append_messages("s", [{"role": "user", "content": "When does billing move?"}])
        return brain

    return small_brain


def test_the_audit_names_each_kind_of_damage(small_brain):
    with small_brain() as brain:
        assert at_rest(brain, audit) == []
        store, kinds = at_rest(brain, lambda call, head: (call.store, damages(call.store, head)))
        logged = {"operation": "put_page", "status": "created", "slug": "purged"}
        store.put_state(StateEntry("gate", "k", "shared", "", logged))
        assert at_rest(brain, audit) == ["The gate's log still tells of purged."]
    for named in kinds:
        with small_brain() as brain:
            store, batches = at_rest(brain, lambda call, head: (call.store, damages(call.store, head)))
            store.write(lambda head, batch=batches[named]: batch)
            assert named in " ".join(at_rest(brain, audit))


def test_the_ledger_names_a_lost_write_and_half_of_one(small_brain):
    with small_brain() as brain:
        facts = at_rest(brain, lambda call, head: facts_in(call.store, 0))
    there, absent = page_facts("risks", 1, "The ledger is not backed up."), page_facts("costs", 1, "High.")

    def check(acknowledged, unanswered):
        ledger = Ledger()
        ledger.acknowledge(Write("first", print, acknowledged))
        return " ".join(ledger.check(facts, [Write("second", print, unanswered)]))

    assert check(there, absent) == check({}, there) == ""
    assert check(absent, {}).startswith("Lost")
    assert check({}, there | absent).startswith("Half applied")


def test_the_state_machine_notices_a_difference(monkeypatch, tmp_path):
    monkeypatch.setattr(Model, "search", lambda self, who, word: [])
    with pytest.raises(Broken, match=r"search.* and the model \[\]"):
        agree([lambda: Brain(mkdtemp(dir=tmp_path), model="none")], sequences=1, steps=1, seed=0)
