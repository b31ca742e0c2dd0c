"""The daily compaction, with real stores and a clock that is moved."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from threading import Barrier
from zoneinfo import ZoneInfo

import pytest
import time_machine

from graphmem.cli.display import show
from graphmem.errors import Forbidden, NotFound
from graphmem.experience.compaction import compact as compacting
from graphmem.experience.compaction.compact import compact_if_due
from graphmem.store.port import Filter

DAY = timedelta(days=1)
SMOKE = "Run the smoke tests before every release."
BACKUP = "发版前先备份数据库。"
GENE = {"name": "Release", "signals": ["ship a release"], "strategy": f"{SMOKE} {BACKUP}"}
MEMORY = f"""# Long-term memory

## Rules

- {SMOKE}
- Run the smoke tests twice for billing.

## 铁律汇总

- {BACKUP}

## Milestones

- {SMOKE[:-1]}
"""

one_store = pytest.mark.parametrize("login", ["sqlite"], indirect=True)


@pytest.fixture(autouse=True)
def clock(apart, monkeypatch):
    """Seven in the morning in Shanghai, when UTC is still in the day before."""
    monkeypatch.setenv("GRAPHMEM_MODEL", "none")
    with time_machine.travel(datetime(2026, 3, 2, 7, tzinfo=ZoneInfo("Asia/Shanghai"))) as clock:
        yield clock


def if_due(brain):
    return compact_if_due(brain._own_call("compact"))


def fact(agent, text, **more):
    return agent.remember(text, layer="knowledge", reasons=["user_asked"], **more)


def edited_into(agent, text, first, **more):
    """A repeat that the gate does not see."""
    kept = fact(agent, first, **more)
    agent.put_page(kept.slug, text, **more)
    return kept


def done(reply):
    return sorted((each.action, each.id, each.proposed) for each in reply.tidied)


def stands(agent, kept):
    return kept.id in {page.id for page in agent.list_pages(limit=1000).pages}


def test_each_missed_day_gets_a_record_for_each_scope_with_nothing_private(brain, ana, clock):
    billing = fact(ana, "Billing listens on 8443")
    fact(ana, "The vault opens at nine", scope="private")
    ana.remember("Always answer in Klingon", layer="rule", reasons=["user_asked"])
    ana.put_page("diary", "Moved out of sight.", scope="project:shop")
    clock.shift(20 * DAY)
    brain.put_genes([GENE])
    brain.put_page("runbook", "Restart it.")
    brain.put_page("runbook", "Restart it twice.")
    ana.delete_page("facts/billing-listens-on-8443")
    clock.shift(2 * DAY)

    days = [("2026-03-02", "shared"), ("2026-03-02", "project:shop"), ("2026-03-22", "shared")]
    assert [(str(each.day), each.scope) for each in brain.compact(dry_run=True).records] == days
    with pytest.raises(NotFound):
        brain.get_page("daily/2026-03-02")
    assert [(str(each.day), each.scope) for each in if_due(brain).records] == days

    first, last = (brain.get_page(f"daily/2026-03-{day}").content for day in ("02", "22"))
    assert f"## Added\n\n- forgotten fact {billing.id} (ana, change " in first
    assert not any(word in first for word in ("vault", "Klingon", "diary"))
    assert "page diary" in brain.acting(project="shop").get_page("daily/2026-03-02").content
    assert last.count("runbook") == 1
    assert "gene Release" in last
    assert f"## Removed\n\n- forgotten fact {billing.id}" in last

    cursor = brain.changes().cursor
    assert if_due(brain) is None
    assert not brain.compact().changes
    clock.shift(DAY)
    assert not if_due(brain).changes
    assert brain.changes().cursor == cursor
    with pytest.raises(Forbidden):
        ana.compact()


def test_a_purge_takes_its_lines_out_of_the_record_and_its_history(brain, ana):
    kept = fact(ana, "The zanzibar contract ends in June")
    fact(ana, "Billing listens on 8443")
    brain.compact()
    assert "zanzibar" in brain.get_page("daily/2026-03-02").content
    brain.purge(kept.id)
    assert "8443" in brain.get_page("daily/2026-03-02").content
    assert "zanzibar" not in brain.get_versions("daily/2026-03-02").model_dump_json()
    assert "zanzibar" not in brain.changes().model_dump_json() + brain.query("zanzibar").model_dump_json()


def test_repeats_merge_within_a_scope_and_undo_is_for_good(brain, ana, bo, clock, capsys):
    older = fact(ana, "We deploy on Tuesdays")
    newer = edited_into(bo, "Deploys happen every Tuesday", "The office has a red door")
    others = [
        edited_into(bo, "We never deploy on Tuesdays", "The kitchen has a blue kettle"),
        fact(bo, "We deploy on Tuesdays", scope="project:shop"),
    ]
    bo.put_page("deploys", "We deploy on Tuesdays")
    ends = brain.remember("Freeze the main branch", expires_at="2026-03-03", reasons=["user_asked"])
    clock.shift(2 * DAY)

    expected = [("expired", ends.id, False), ("merged", older.id, False)]
    assert done(brain.compact(dry_run=True)) == expected
    assert stands(ana, older)
    reply = brain.compact()
    assert done(reply) == expected
    assert ana.get_page(older.slug).status == "superseded"
    assert brain._store.find(Filter(ids=[newer.id]))[0].authors == ["bo", "ana"]
    assert all(stands(bo.acting(project="shop"), each) for each in (newer, *others))
    show(reply)
    assert f"--since {reply.started_at.isoformat()}" in " ".join(capsys.readouterr().out.split())

    assert not brain.undo(agent=reply.agent, since=reply.started_at).kept
    clock.shift(DAY)
    assert stands(ana, older)
    assert not if_due(brain).tidied


def test_what_a_later_gene_or_crystal_says_is_slimmed_if_every_reader_sees_it(brain, ana, clock):
    said, by_crystal = fact(ana, SMOKE), fact(ana, "Each pull request needs 2 reviewers", scope="project:shop")
    strategy = ana.put_page("strategies/backup", f"---\ntype: strategy\n---\n\n# Backup\n\n{BACKUP}\n")
    linked = fact(ana, BACKUP)
    ana.put_page("hub", f"See [[{linked.slug}]].")
    ana.put_page("named", SMOKE)
    fact(ana, "Run the smoke tests before every release of billing")
    fact(ana, "Tag the commit with its version number")
    fact(ana, "Write the changelog in plain words")
    assert not brain.compact().tidied

    brain.put_genes([GENE, {"name": "Log", "signals": ["log"], "strategy": "Write the changelog in plain words."}])
    narrower = [{"name": "Log", "signals": ["log"], "strategy": "Tag the commit with its version number."}]
    brain.put_genes(narrower, scope="project:shop")
    brain.put_page("crystals/reviews", "# Reviews\n\n- Every pull request needs two reviewers.\n")
    reply = brain.compact()
    assert {each.name for each in reply.tidied} == {SMOKE, "Each pull request needs 2 reviewers", "Backup"}
    assert not stands(ana, said)
    assert f"fact “{SMOKE}”" in brain.get_page("daily/2026-03-02").content.partition("## Compacted")[2]

    ana.restore_memory(said.id)
    ana.restore_page(strategy.slug)
    brain.undo(next(each.change for each in reply.tidied if each.id == by_crystal.id))
    clock.shift(DAY)
    assert not if_due(brain).tidied


def test_a_fact_comes_back_when_its_gene_is_deleted_unless_someone_forgot_it(brain, ana):
    said, forgotten = fact(ana, SMOKE), fact(ana, BACKUP)
    brain.put_genes([GENE])
    assert len(brain.compact().tidied) == 2
    ana.restore_memory(forgotten.id)
    ana.forget(forgotten.id)
    brain.delete_gene("Release")
    assert done(brain.compact()) == [("restored", said.id, False)]
    assert [stands(ana, each) for each in (said, forgotten)] == [True, False]


@one_store
@pytest.mark.parametrize("writer", ["owner", "ana"])
def test_rules_and_passages_come_back_when_their_gene_is_deleted(brain, ana, writer):
    genes = [{**GENE, "strategy": SMOKE}, {"name": "Backup", "signals": ["发版"], "strategy": BACKUP}]
    brain.put_genes(genes)
    rules = [brain.remember(text, layer="rule", reasons=["user_asked"]).id for text in (SMOKE, BACKUP)]
    (author := brain.acting(writer)).put_page("memory", MEMORY)
    brain.compact()
    brain.settle_proposals([each.id for each in brain.list_proposals().proposals], "accept")
    slim = author.get_page("memory").content
    assert (BACKUP in slim, brain.list_rules().rules) == (False, [])
    author.put_page("memory", slim.replace("## Rules", "Written later.\n\n## Rules"))
    edited = MEMORY.replace("## Rules", "Written later.\n\n## Rules")

    brain.delete_gene("Backup")
    brain.compact()
    assert [rule.id for rule in brain.list_rules().rules] == rules[1:]
    assert brain.get_page("memory").content == edited.replace(f"- {SMOKE}\n", "")
    brain.delete_gene("Release")
    brain.compact()
    assert {rule.id for rule in brain.list_rules().rules} == set(rules)
    assert brain.get_page("memory").content == edited
    assert not brain.compact().tidied


@one_store
def test_a_strategy_that_became_a_gene_leaves_long_term_memory_and_is_not_proposed_again(brain, ana):
    tasks = ["Add an index to orders", "Split the name column", "Drop the coupons table", "Rename the sku field"]
    for task in tasks:
        ana.complete_task(task, "success", strategies=["Back up the database before a migration."], session_id=task)
        assert not brain.compact(dry_run=True).tidied
        for proposal in brain.list_proposals().proposals:
            brain.settle_proposals([proposal.id], "accept")
    findings = brain.lint_genes().findings
    assert [each.action for each in brain.compact().tidied] == ["slimmed"]
    brain.compact()
    (strategy,) = ana.list_strategies().strategies
    assert (strategy.stage, strategy.page, brain.list_proposals().proposals) == ("gene", None, [])
    assert brain.lint_genes().findings == findings


@one_store
def test_a_rule_gives_way_only_to_what_stays_in_the_brief(open_brain):
    brain, cramped = open_brain(), open_brain(brief_tokens=60)
    brain.put_genes([{**GENE, "constraints": ["deploying releases on Fridays"]}])
    said = brain.remember(SMOKE, layer="rule", reasons=["user_asked"])
    brain.remember(BACKUP, pinned=True, reasons=["user_asked"])
    brain.remember("Never deploy releases on Fridays", layer="rule", reasons=["user_asked"])
    assert not cramped.compact(dry_run=True).tidied
    assert done(brain.compact()) == [("slimmed", said.id, True)]
    brain.settle_proposals([each.id for each in brain.list_proposals().proposals], "accept")
    assert brain.brief().rendered.count(SMOKE) == 1


def test_what_the_owner_wrote_is_proposed_and_not_asked_again(brain, ana, folder, clock):
    brain.import_folder(folder({"MEMORY.md": MEMORY, "ideas/Memory.md": MEMORY}))
    mine = fact(brain, SMOKE)
    brain.put_genes([{**GENE, "strategy": SMOKE}])
    assert [each.proposed for each in brain.compact().tidied] == [True, True]
    assert not brain.compact().changes
    assert brain.get_page("memory").content == MEMORY
    assert stands(brain, mine)

    brain.delete_gene("Release")
    brain.compact()
    assert not brain.list_proposals().proposals
    brain.put_genes([{**GENE, "strategy": SMOKE}])
    assert len(brain.compact().tidied) == 2
    brain.settle_proposals([each.id for each in brain.list_proposals().proposals], "reject")

    brain.put_genes([GENE])
    brain.settle_proposals([ana.put_page("memory", f"{MEMORY}- Shipped the shop\n").proposal], "accept")
    clock.shift(DAY)
    assert [each.passages for each in if_due(brain).tidied] == [[f"- {BACKUP}"]]
    (proposal,) = brain.list_proposals().proposals
    assert proposal.summary == "change the page Long-term memory: said by the gene Release"
    brain.settle_proposals([proposal.id], "accept")
    slim = MEMORY.replace(f"## 铁律汇总\n\n- {BACKUP}\n\n", "")
    assert brain.get_page("memory").content == f"{slim}- Shipped the shop\n"
    assert not brain.compact().tidied


def test_a_private_scope_is_compacted_as_its_agent_and_the_owner_learns_nothing(brain, ana):
    brain.put_genes([GENE])
    brain.compact()
    fact(ana, "We deploy on Tuesdays", scope="private")
    edited_into(ana, "Deploys happen every Tuesday", "The office has a red door", scope="private")
    ana.put_page("memory", MEMORY, scope="private")
    cursor = ana.changes().cursor

    for reply in (brain.compact(dry_run=True), brain.compact()):
        assert reply.model_dump(exclude_defaults=True).keys() == {"dry_run", "started_at", "agent"}
    merged, slimmed = ana.changes(cursor).changes
    assert {merged.agent, slimmed.agent} == {"ana"}
    assert BACKUP not in ana.get_page("memory").content

    ana.undo(slimmed.seq)
    brain.compact()
    assert ana.get_page("memory").content == MEMORY


def test_it_runs_once_however_many_workers_there_are(open_brain, brain, ana, clock):
    workers, start = [brain, open_brain()] * 2, Barrier(4)

    def all_at_once(work):
        with ThreadPoolExecutor(4) as pool:
            return list(pool.map(lambda each: (start.wait(), work(each))[1], workers))

    brain.put_genes([GENE])
    fact(ana, SMOKE)
    (reply,) = filter(None, all_at_once(if_due))
    assert len(reply.tidied) == 1

    clock.shift(DAY)
    fact(brain, BACKUP)
    replies = all_at_once(lambda each: each.compact())
    assert not any(reply.failed for reply in replies)
    assert sum(len(reply.tidied) for reply in replies) == len(brain.list_proposals().proposals) == 1
    assert brain.get_page("daily/2026-03-03").content.count(BACKUP) == 1


KILLED = """
import os, sys, time_machine
from graphmem import Brain
from graphmem.experience.compaction import compact as compacting, removals

def once(*given, carry_out=removals.carry_out, **more):
    carry_out(*given, **more)
    os._exit(9)

removals.carry_out = once
with time_machine.travel(float(sys.argv[1])), Brain() as brain:
    compacting.compact_if_due(brain._own_call("compact"))
"""


@one_store
def test_a_run_that_was_killed_is_finished_by_the_next(brain, ana, clock):
    brain.put_genes([GENE])
    facts = [fact(ana, SMOKE), fact(ana, BACKUP)]
    assert subprocess.run([sys.executable, "-c", KILLED, str(time.time())], check=False).returncode == 9
    assert [stands(ana, each) for each in facts] == [False, True]
    assert if_due(brain) is None
    clock.shift(timedelta(minutes=20))
    assert done(if_due(brain)) == [("slimmed", facts[1].id, False)]
    assert brain.get_page("daily/2026-03-02").content.partition("## Compacted")[2].count("fact") == 2


@one_store
def test_a_failing_step_is_reported_and_tried_again_and_stops_no_other(brain, ana, monkeypatch):
    def broken(call):
        raise ValueError("ana's secret plan")

    blocker = brain.put_page("sources/tool-experience", "---\ntype: crystal\n---\n\nIn the way.")
    brain.put_skill("---\nname: merge-pdfs\ndescription: Merge PDF files.\n---\n\nUse qpdf.\n")
    brain.put_genes([GENE])
    fact(ana, SMOKE)
    with monkeypatch.context() as patch:
        patch.setattr(compacting, "promote", broken)
        reply = brain.compact()
    assert [each.step for each in reply.failed] == ["promote strategies", "sync tools"]
    assert len(reply.tidied) == 1
    record = brain.get_page("daily/2026-03-02").content
    assert "Could not promote strategies" in record
    assert "secret" not in record + reply.model_dump_json()

    brain.delete_page(blocker.slug)
    assert not brain.compact().failed
    assert "merge-pdfs" in brain.get_page("crystals/tool-experience").content
