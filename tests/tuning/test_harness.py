"""What `tune` promises."""

import os
import subprocess
import sys

import pytest

from graphmem import Brain, Forbidden, Gene, NotFound
from graphmem.genes.case_format import Case
from graphmem.genes.tuning_edits import LEARNED
from graphmem.model.nodes import Status
from graphmem.routing.model import CASE
from graphmem.routing.tuning.bench import Bench, small_talk
from graphmem.routing.tuning.harness import MAX_EXAMPLES, clusters, helps, proposals
from graphmem.store.port import Filter
from tests.tuning.teaching import GENES, RITUAL, cases, passing, routed

SQUIRREL = "squirrel away the acorns"


def bench_of(brain):
    ctx = brain._own_call("test")
    cases, learned = (ctx.store.find(Filter(kinds=kinds, statuses=[Status.ACTIVE])) for kinds in ([CASE], LEARNED))
    return Bench(ctx, cases, learned)


def teach_two(brain):
    brain.put_cases([*cases(RITUAL, "held_in", 3, "Release"), *cases(SQUIRREL, "held_in", 2, "Backup")])


def test_neither_score_may_fall_and_one_must_rise():
    after = [(0.6, 0.5), (0.5, 0.6), (0.5, 0.5), (0.9, 0.49), (0.49, 0.9)]
    assert [helps((0.5, 0.5), each) for each in after] == [True, True, False, False, False]


def test_too_few_cases_change_nothing(plain):
    plain.put_cases(cases(RITUAL, "held_in", 19, "Release"))
    seq = plain._store.head().seq
    tuned = plain.tune(apply=True)
    assert (tuned.status, tuned.edits, plain._store.head().seq) == ("too_few", [], seq)
    assert "19 of the 20" in tuned.notice
    plain.put_cases(cases(RITUAL, "held_in", 25, "Release"))
    assert "sealed" in plain.tune().notice


def test_the_split_is_stable(ready):
    before = {case.task: case.part for case in ready.list_cases().cases}
    ready.put_cases([Case(task=f"chore {n}") for n in range(300)])
    ready.put_cases([Case(task=task, expected=["Release"]) for task in before], scope="private")
    after = ready.list_cases().cases
    assert all(before.get(case.task, case.part) == case.part for case in after)
    parts = [case.part for case in after]
    assert [round(parts.count(part) / len(parts), 1) for part in ("held_in", "held_out", "sealed")] == [0.8, 0.1, 0.1]


def test_a_run_is_one_proposal_and_leaves_the_genes_as_written(ready):
    teach_two(ready)
    ready.put_cases(cases(RITUAL, "sealed", 2, "Release"))
    genes, first = ready.list_genes(), ready.tune()
    assert ready.settle_proposals([first.proposal], "reject").rejected
    assert ({edit.status for edit in ready.list_edits().edits}, routed(ready, RITUAL)) == ({"rejected"}, [])

    ready.tune()
    tuned = ready.tune()
    (proposal,) = ready.list_proposals().proposals
    assert (tuned.status, proposal.id, routed(ready, RITUAL)) == ("proposed", tuned.proposal, [])
    assert "Release: add 3 example signals" in proposal.after
    assert "sealed: 3 → 5 of 5 cases pass" in proposal.evidence
    assert [(edit.gene, edit.action, edit.cases) for edit in tuned.edits] == [
        ("Release", "add", 3),
        ("Backup", "add", 2),
    ]
    edit = tuned.edits[0]
    assert set(edit.evidence) == {case.task for case in cases(RITUAL, "held_in", 3)}
    assert edit.held_in[0] < edit.held_in[1]
    assert edit.held_out[0] == edit.held_out[1]

    ready.settle_proposals([proposal.id], "accept")
    routing = ready.route(RITUAL)
    assert ([step.kind for step in routing.genes[0].path], routing.constraints) == (
        ["example", "gene"],
        ["skipping CI"],
    )
    assert (ready.list_genes(), ready.evaluate().failed, ready.tune().status) == (genes, [], "unchanged")
    ready.undo(ready.changes().cursor)
    assert (routed(ready, RITUAL), [each.stale for each in ready.list_proposals().proposals]) == ([], [False])


def test_failures_are_clustered_by_gene(ready):
    teach_two(ready)
    ready.put_cases(cases("terraform is a fine word", "held_in", 2))
    found = [(each.gene.name, each.missed, len(each.failures)) for each in clusters(bench_of(ready).trials)]
    assert found == [("Release", True, 3), ("Backup", True, 2), ("Migrate", False, 2)]


def test_a_case_is_no_evidence_for_its_own_signal(ready):
    ready.put_cases(cases(RITUAL, "held_in", 1, "Release"))
    tuned = ready.tune(apply=True)
    assert (tuned.status, tuned.steps, routed(ready, RITUAL)) == ("unchanged", 1, [])

    ready.put_cases(cases(RITUAL, "held_out", 1, "Release"))
    tuned = ready.tune(apply=True)
    (edit,) = tuned.edits
    assert edit.evidence == [cases(RITUAL, "held_in", 1)[0].task]
    assert edit.held_in[0] == edit.held_in[1]
    assert edit.held_out[0] < edit.held_out[1]


@pytest.mark.parametrize(
    ("part", "status", "sealed"), [("held_out", "unchanged", (3, 3)), ("sealed", "applied", (4, 3))]
)
def test_a_held_out_case_can_refuse_an_edit_and_a_sealed_one_only_reports(ready, part, status, sealed):
    ready.put_cases([*cases(RITUAL, "held_in", 3, "Release"), *cases(RITUAL, part, 1)])
    ready.put_cases(cases(SQUIRREL, "sealed", 3, "Backup"))
    tuned = ready.tune(apply=True)
    scores = tuned.scores["sealed"]
    assert (tuned.status, (scores.before.passed, scores.after.passed), routed(ready, SQUIRREL)) == (status, sealed, [])


def test_no_edit_may_answer_small_talk(ready):
    line = max((case.text for case in small_talk({"shared"})), key=len)
    ready.put_cases(cases(line, "held_in", 3, "Release"))
    assert (ready.tune(apply=True).status, routed(ready, line)) == ("unchanged", [])


def test_a_signal_is_reweighed_or_dropped_and_a_threshold_moves(ready):
    mars = "can we terraform the dusty planet mars with mirrors and comets"
    ready.put_cases(cases(mars, "held_in", 2))
    assert routed(ready, mars) == ["Migrate"]
    trials = bench_of(ready).trials
    tried = list(proposals(clusters(trials)[0], trials))
    assert [edit.action for edit in tried][:2] == ["reweigh", "drop"]
    (edit,) = ready.tune(apply=True).edits
    assert (edit.signal, routed(ready, mars), routed(ready, "alter the schema")) == ("terraform", [], ["Migrate"])

    near = "which version did they publish before lunch"
    ready.put_cases(cases(near, "held_in", 2, wrong=["Release"]))
    (edit,) = ready.tune(apply=True).edits
    assert (edit.action, ready.evaluate().failed) == ("threshold", [])
    assert routed(ready, "publish a new version") == ["Release"]


def test_steps_and_examples_have_caps(ready):
    ready.put_cases([case for n in range(40) for case in cases(f"wrangle{n} beast{n}", "held_in", 3, "Release")])
    capped = ready.tune(steps=1)
    assert (capped.steps, len(capped.edits), "cap" in capped.notice) == (1, 1, True)
    tuned = ready.tune(apply=True)
    assert (tuned.notice, sum(edit.cases for edit in tuned.edits)) == (None, MAX_EXAMPLES)


def test_a_killed_run_resumes(ready):
    teach_two(ready)
    dies_after_a_step = """if True:
        import os
        from graphmem import Brain
        from graphmem.routing.tuning.bench import Bench
        Bench.accept = lambda *_: os._exit(9)
        Brain().tune(apply=True)"""
    assert subprocess.run([sys.executable, "-c", dies_after_a_step], env=os.environ, check=False).returncode == 9
    (first,) = ready.list_edits().edits
    assert (first.status, routed(ready, RITUAL), ready.list_proposals().proposals) == ("proposed", [], [])

    tuned = ready.tune(apply=True)
    assert (tuned.resumed, tuned.run, [edit.step for edit in tuned.edits]) == (True, first.run, [1, 2])
    assert (tuned.scores["held_in"].before.passed, tuned.scores["held_in"].after.passed) == (14, 19)
    assert (routed(ready, RITUAL), routed(ready, SQUIRREL)) == (["Release"], ["Backup"])


def test_a_case_that_goes_during_a_run_does_not_become_a_signal(ready, monkeypatch):
    teach_two(ready)
    accept = Bench.accept

    def meanwhile(*arguments):
        ready.delete_case(cases(SQUIRREL, "held_in", 1)[0].task)
        accept(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Bench, "accept", meanwhile)
        tuned = ready.tune(apply=True)
    assert ([edit.gene for edit in tuned.edits], tuned.notice, routed(ready, SQUIRREL)) == (["Release"], None, [])


def test_an_edit_or_a_run_is_rolled_back(ready):
    teach_two(ready)
    once = ready.acting(idempotency_key="k")
    tuned = once.tune(apply=True)
    assert once.tune(apply=True) == tuned
    with Brain() as other_process:
        assert routed(other_process, RITUAL) == ["Release"]
        assert ready.roll_back(tuned.edits[0].id).edits == 1
        assert (routed(other_process, RITUAL), routed(other_process, SQUIRREL)) == ([], ["Backup"])
    assert (ready.roll_back(tuned.run).edits, routed(ready, SQUIRREL)) == (1, [])
    assert {edit.status for edit in ready.list_edits(run=tuned.run).edits} == {"rolled_back"}
    with pytest.raises(NotFound):
        ready.roll_back("nothing")


def test_an_agents_cases_teach_it_alone(ready):
    ana, bo = (ready.acting(token=ready.add_agent(name).token) for name in ("ana", "bo"))
    ana.put_genes([Gene(name="Quokka", signals=["marsupial"], strategy="Smile.")], scope="private")
    ana.put_cases([*cases(RITUAL, "held_in", 2, "Release"), *cases(SQUIRREL, "held_in", 2, "Quokka")])
    with pytest.raises(Forbidden):
        ana.put_cases(cases(RITUAL, "held_in", 1, "Release"), scope="shared")
    with pytest.raises(Forbidden):
        ana.tune()

    tuned = ready.tune()
    shown = [tuned, ready.list_proposals(), ready.list_edits(), ready.list_cases(), ready.changes()]
    ready.settle_proposals([tuned.proposal], "accept")
    assert {(edit.gene, edit.scope) for edit in tuned.edits} == {
        ("Release", "private to ana"),
        (None, "private to ana"),
    }
    assert not any(
        word in reply.model_dump_json().lower() for reply in shown for word in ("pumpkin", "acorn", "quokka")
    )
    assert [routed(each, RITUAL) for each in (ana, bo, ready)] == [["Release"], [], []]
    assert routed(ana, SQUIRREL) == ["Quokka"]


def test_what_was_learned_outlives_the_genes_file_and_goes_with_its_case(ready, tmp_path):
    ready.export(tmp_path / "out")
    before = {path: path.read_bytes() for path in (tmp_path / "out").rglob("*.md")}
    teach_two(ready)
    ready.tune(apply=True)
    ready.export(tmp_path / "out")
    assert {path: path.read_bytes() for path in (tmp_path / "out").rglob("*.md")} == before
    (file,) = (path for path, content in before.items() if path.name == "genes.md")
    file.write_bytes(before[file].replace(b"Tag it, then", b"Sign it, then"))
    ready.sync(tmp_path / "out")
    ready.import_folder(tmp_path / "out")
    assert [gene.strategy for gene in ready.route(RITUAL).genes] == ["Sign it, then upload."]

    ready.put_cases(cases(RITUAL, "held_in", 2, "Migrate"))
    ready.delete_case(cases(RITUAL, "held_in", 3)[2].task)
    assert routed(ready, RITUAL) == []
    ready.delete_gene("Backup")
    assert (routed(ready, SQUIRREL), len(ready.evaluate().failed)) == ([], 2)


def test_purging_a_case_leaves_none_of_its_words(ready):
    teach_two(ready)
    ready.settle_proposals([ready.tune().proposal], "accept")
    for case in ready.list_cases().cases:
        if "pumpkin" in case.task:
            ready.purge(case.id)
    assert (routed(ready, RITUAL), routed(ready, SQUIRREL)) == ([], ["Backup"])
    assert not any(b"pumpkin" in path.read_bytes() for path in ready.settings.home.rglob("*") if path.is_file())


def test_the_harness_scores_as_route_does_and_learns_by_meaning(brain):
    brain.put_genes(
        [*GENES, Gene(name="Careful", signals=["copy the database"], strategy="Ask.", conflicts_with=["Backup"])]
    )
    wordings = ["the customers are waiting, ship it out", "get this out the door to customers", "客户在等，赶紧发货"]
    brain.put_cases([*passing(), *(cases(each, "held_in", 1, "Release")[0] for each in wordings)])
    unseen = "our clients are waiting, get it shipped"
    assert routed(brain, unseen) == []
    assert brain.tune(apply=True).status == "applied"
    assert (routed(brain, unseen), routed(brain, "what a lovely morning")) == (["Release"], [])

    brain.put_cases([Case(task=task) for task in (unseen, "ship the database", "publish a new version, terraform")])
    examples = {task for edit in brain.list_edits().edits for task in edit.evidence}
    trials = [each for each in bench_of(brain).trials if each.case.text not in examples]
    assert unseen in [trial.case.text for trial in trials]
    for trial in trials:
        genes = brain.route(trial.case.text).genes
        assert [gene.id for gene in genes] == trial.result.genes
        for gene in brain.route(trial.case.text, threshold=0).genes:
            assert gene.score == pytest.approx(trial.strength(gene.id), abs=1e-3)
