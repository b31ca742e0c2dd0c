"""From packets, verdicts and outcomes to cases, and cases as a brain's own tests."""

from dataclasses import replace

import pytest

from graphmem import Client, Gene, InvalidInput, NotFound, Route
from graphmem.agents import accounts
from graphmem.experience.feedback import note_outcome, verdicts
from graphmem.genes.case_format import Case, read_cases, write_cases
from tests.services import Service
from tests.tuning.teaching import GENES, RITUAL, cases, passing

TASK = "Please copy the database to the walrus server"


def said(agent):
    return [(case.task, case.expected, case.wrong, case.source) for case in agent.list_cases().cases]


def turn(agent, text, session="s"):
    packet = agent.recall(text, session_id=session)
    agent.append_messages(session, [{"role": "user", "content": text}])
    return packet.id


def call_of(brain, name):
    return replace(brain._own_call("test"), caller=accounts.by_name(brain._store, name))


def test_a_packets_id_leads_back_to_its_task_and_items(brain, ana, bo):
    brain.put_genes(GENES)
    packet = turn(ana, TASK)
    own, owners = ana.get_packet(packet), brain.get_packet(packet)
    assert (own.task, owners.task, owners.agent) == (TASK, None, "ana")
    assert [item.name for item in own.items] == [item.name for item in owners.items] == ["Backup"]
    with pytest.raises(NotFound):
        bo.feedback(packet_id=packet, verdict="wrong")

    assert ana.feedback(packet_id=packet, verdict="helpful").case.scope == "agent:ana"
    assert said(ana) == [(TASK, ["Backup"], [], "stated")]
    brain.feedback(packet_id=packet, verdict="wrong", items=["backup"], expected=["Migrate"])
    assert (said(ana), said(brain)) == ([(TASK, ["Migrate"], ["Backup"], "stated")], [])
    assert verdicts(call_of(brain, "ana"), "s") == (set(), {own.items[0].id})
    assert verdicts(call_of(brain, "ana"), "other") == (set(), set())

    brain.purge(ana.session_search("walrus").results[0].id)
    assert said(ana) == []


def test_recall_keeps_no_text_and_writes_no_change(plain):
    head = plain._store.head()
    packet = plain.recall(TASK, session_id="paused").id
    noted = plain.feedback(packet_id=packet, verdict="helpful")
    assert (noted.case, plain._store.head(), "`task`" in noted.notice) == (None, head, True)
    assert not any(b"walrus" in path.read_bytes() for path in plain.settings.home.rglob("*") if path.is_file())
    assert plain.feedback(packet_id=packet, verdict="helpful", task=TASK).case.scope == "shared"


def test_feedback_is_checked_masked_and_added_up(plain):
    for wrong in (
        {},
        {"task": TASK},
        {"expected": []},
        {"task": TASK, "verdict": "wrong"},
        {"task": " ", "expected": []},
    ):
        with pytest.raises(InvalidInput):
            plain.feedback(**wrong)
    with pytest.raises(NotFound, match="Did you mean: Backup"):
        plain.feedback(task=TASK, expected=["Backups"])
    with pytest.raises(InvalidInput, match="not in that packet"):
        plain.feedback(packet_id=plain.recall(TASK).id, verdict="wrong", items=["Release"])

    plain.feedback(task=TASK, expected=["backup"])
    plain.feedback(task=TASK, verdict="wrong", items=["Migrate"])
    plain.feedback(task="log in to postgres://ana:hunter2secret@db/shop", expected=[])
    first, masked = said(plain)
    assert (first, "hunter2" in masked[0]) == ((TASK, ["Backup"], ["Migrate"], "stated"), False)

    plain.put_genes([Gene(name="Mine", signals=["my own"], strategy="Mine.")], scope="private")
    assert plain.feedback(task="whatever", expected=["Mine"]).case.scope == "agent:owner"


def test_loading_and_outcomes_count_for_less_than_a_verdict(plain):
    plain.put_page("crystals/dumps", "# Dumps\nThe dump goes to cold storage each night.", reasons=["stable_fact"])
    plain.put_routes([Route(name="Dumps", loads=["crystals/dumps"])])
    plain.put_genes([GENES[1].model_copy(update={"routes": ["Dumps"]})])
    ana = plain.acting(token=plain.add_agent("ana").token)
    call, release, migrate = call_of(plain, "ana"), "Please publish a new version", "Please alter the schema"

    turn(ana, release)
    note_outcome(call, "s", "success")
    turn(ana, TASK), turn(ana, migrate)
    ana.get_document(ana.route(TASK).documents[0].id)
    note_outcome(call, "s", "failure")
    assert sorted(said(ana)) == [
        (migrate, [], ["Migrate"], "outcome"),
        (TASK, ["Backup"], [], "loaded"),
        (release, ["Release"], [], "outcome"),
    ]
    assert "1 of the 20" in plain.tune().notice

    ana.feedback(task=migrate, expected=["Migrate"])
    turn(ana, migrate, "t")
    note_outcome(call, "t", "failure")
    assert (migrate, ["Migrate"], [], "stated") in said(ana)


def test_the_file_form():
    text = "\ufeff# ours\r\n\r\nrename a -> b -> Release, not Backup\r\n"
    text += "- 你好 → 无\r\n发版 => Release，Backup\r\n- #7 -> nothing"
    read = read_cases(text)
    assert read == [
        Case(task="rename a -> b", expected=["Release"], wrong=["Backup"]),
        Case(task="你好"),
        Case(task="发版", expected=["Release", "Backup"]),
        Case(task="#7"),
    ]
    assert read_cases(write_cases(read)) == read
    for bad in ("no arrow", "no answer ->", "-> Release"):
        with pytest.raises(InvalidInput, match="Line 2"):
            read_cases(f"a -> B\n{bad}")


def test_the_commands(plain, cli, tmp_path):
    assert "no cases" in cli("eval", status=1)
    file = tmp_path / "cases.txt"
    file.write_text(write_cases([*passing(), *cases(RITUAL, "held_in", 2, "Release"), Case(task="你好")]), "utf-16")
    assert "expected Release; got nothing" in cli("eval", file, status=1)
    assert "Created 23 cases" in cli("case", "put", file)
    assert "Deleted" in cli("case", "delete", "你好")
    assert "Noted" in cli("feedback", "--task", "ship it", "--expected", "Release")
    assert "ship it" in cli("case", "list")
    cli("case", "delete", "ship it")
    assert "Release: add 2 example signals" in cli("tune", "--apply")
    assert "22 passed, 0 failed" in cli("eval")
    assert RITUAL in cli("ledger")
    assert "1 edit" in cli("rollback", cli("ledger", "--json")["edits"][0]["run"])
    assert "Backup" in cli("packet", cli("recall", TASK, "--json")["id"])
    cli("eval", status=1)


def test_over_http(plain):
    service = Service(plain)
    try:
        with Client(service.url, plain.add_agent("boss", "owner").token) as client:
            client.put_cases(passing())
            for case in cases(RITUAL, "held_in", 2):
                client.feedback(task=case.task, expected=["Release"])
            assert (len(client.evaluate().failed), client.tune(apply=True).status) == (2, "applied")
            assert client.evaluate().failed == []
    finally:
        service.stop()
