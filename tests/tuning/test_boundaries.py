"""Whose cases count, and what becomes of cases and edits when something else goes."""

import pytest

from graphmem import Gene, InvalidInput
from tests.tuning.teaching import GENES, RITUAL, cases, routed


@pytest.fixture
def writer(ready):
    return ready.acting(token=ready.add_agent("ana").token)


def test_a_writers_case_neither_tips_nor_blocks_a_shared_edit(ready, writer):
    ready.put_cases(cases(RITUAL, "held_in", 1, "Release"))
    writer.put_cases(cases(RITUAL, "held_out", 1, "Release"))
    assert ready.tune().status == "unchanged"

    ready.put_cases(cases(RITUAL, "held_in", 3, "Release"))
    writer.put_cases(cases(RITUAL, "held_out", 1))
    tuned = ready.tune()
    assert ([edit.scope for edit in tuned.edits], tuned.scores["held_out"].cases) == (["shared"], 4)

    ready.revoke_agent("ana")
    ready.put_cases(cases(RITUAL, "held_out", 1), scope="private")
    tuned = ready.tune()
    assert (tuned.status, tuned.scores["held_out"].cases) == ("unchanged", 4)


def test_a_private_tasks_packets_do_not_fall_to_the_next_task(writer):
    for task, private in (("publish a new version for walrus", True), ("alter the schema of orders", False)):
        writer.append_messages("s", [{"role": "user", "content": task}])
        writer.recall(task, session_id="s")
        writer.complete_task(task, "success", session_id="s", private=private)
    assert [case.task for case in writer.list_cases().cases if case.source != "stated"] == [task]


def test_the_proposal_quotes_no_task_of_a_project(ready):
    ready.put_cases(cases(RITUAL, "held_in", 2, "Release"), scope="project:merger")
    (edit,), (proposal,) = ready.tune().edits, ready.list_proposals().proposals
    assert (len(edit.evidence), proposal.after) == (2, "Release: add 2 example signals (project:merger)")


def test_erasing_a_turn_takes_its_case_though_it_was_restated(ready, writer):
    task = "publish a new version\nfor walrus"
    writer.append_messages("s", [{"role": "user", "content": task}])
    packet = writer.recall(task, session_id="s").id
    writer.feedback(packet_id=packet, verdict="helpful")
    assert writer.feedback(packet_id=packet, task=task, expected=["Backup"]).case.status == "updated"
    ready.purge(writer.session_search("walrus").results[0].id)
    assert not any(b"walrus" in path.read_bytes() for path in ready.settings.home.rglob("*") if path.is_file())


def test_undo_leaves_an_applied_run_to_rollback(ready):
    ready.put_cases(cases(RITUAL, "held_in", 2, "Release"))
    started = ready.tune().edits[0].at
    tuned = ready.tune(apply=True)
    with pytest.raises(InvalidInput, match=f"graphmem rollback {tuned.run}"):
        ready.undo(ready.changes().cursor)
    assert ready.undo(agent="owner", since=started).undone == []
    assert (routed(ready, RITUAL), ready.list_proposals().proposals) == (["Release"], [])


def test_a_deleted_genes_cases_and_examples_wait_for_it_and_not_for_a_namesake(ready):
    taught = cases(RITUAL, "held_in", 2, "Release")
    ready.put_cases(taught)
    ready.tune(apply=True)
    ready.delete_gene("Release")
    report = ready.evaluate()
    assert (report.passed, report.failed, sorted(case.task for case in report.skipped)) == (
        20,
        [],
        sorted(case.task for case in taught),
    )
    assert len(ready.evaluate(taught).failed) == 2
    ready.put_genes(GENES)
    assert (ready.evaluate().passed, routed(ready, RITUAL)) == (22, ["Release"])

    ready.delete_gene("Release")
    ready.put_genes([Gene(name="Release", signals=["free the lock"], strategy="Unlock it in a finally block.")])
    assert (routed(ready, RITUAL), len(ready.evaluate().skipped), ready.tune().status) == ([], 2, "unchanged")
    ready.put_cases(taught)
    assert (ready.tune(apply=True).status, routed(ready, RITUAL)) == ("applied", ["Release"])


def test_a_gene_that_an_agent_proposes_under_a_deleted_ones_name_starts_afresh(ready):
    ready.put_cases(cases(RITUAL, "held_in", 2, "Release"))
    ready.tune(apply=True)
    ready.delete_gene("Release")
    other = Gene(name="Release", signals=["释放锁"], strategy="在 finally 里解锁。")
    (proposed,) = ready.acting(token=ready.add_agent("cy").token).put_genes([other]).genes
    ready.settle_proposals([proposed.proposal], "accept")
    assert (routed(ready, RITUAL), len(ready.evaluate().skipped)) == ([], 2)


def test_the_ledger_follows_an_erased_proposal_and_a_deleted_case(ready):
    taught = cases(RITUAL, "held_in", 3, "Release")
    erased, deleted, _ = ready.put_cases(taught).cases
    assert [edit.status for edit in ready.tune().edits] == ["proposed"]
    ready.purge(erased.id)
    ready.delete_case(deleted.id)
    assert [(edit.status, edit.evidence) for edit in ready.list_edits().edits] == [("rejected", [taught[2].task])]


def test_erasing_a_long_turn_takes_its_case(ready, writer):
    task = "publish a new version for walrus\n" + "                and so on\n" * 200
    writer.append_messages("s", [{"role": "user", "content": task}])
    assert writer.feedback(packet_id=writer.recall(task, session_id="s").id, expected=["Release"]).case
    ready.purge(writer.session_search("walrus").results[0].id)
    assert writer.list_cases().cases == ready.list_cases().cases
