"""What counts for a strategy, and what the owner is asked about it."""

from datetime import timedelta

import pytest

from graphmem.core.checked_store import wrong_props
from graphmem.experience.gene_drafts import as_gene
from graphmem.experience.model import STRATEGY
from graphmem.experience.tasks import end_idle_tasks
from graphmem.features import KINDS
from graphmem.model.nodes import now
from graphmem.store.port import Filter

BACK_UP = "Back up the database before running a migration."
TASKS = ["Add an index to orders", "Split the name column", "Drop the legacy coupons table", "Rename the sku field"]


def use(agent, tasks, outcome="success", text=BACK_UP, **more):
    """The strategy as it stands after these tasks."""
    for task in tasks:
        (strategy,) = agent.complete_task(task, outcome, strategies=[text], **more).strategies
    return strategy


def only(agent):
    (strategy,) = agent.list_strategies().strategies
    return strategy


def test_a_strategy_that_has_served_no_task_is_not_taken_for_damaged(embedded):
    assert embedded.remember(BACK_UP, layer="strategy").status == "created"
    (strategy,) = embedded._store.find(Filter(kinds=[STRATEGY]))
    assert wrong_props(KINDS, strategy) == {}


def test_only_different_tasks_that_succeeded_count(brain, ana, bo):
    assert use(ana, TASKS[:1], "failure").failed == 1
    strategy = use(ana, [TASKS[0], "Add the index to orders (attempt 3)"])
    assert (strategy.worked, strategy.failed) == (1, 0)
    ana.append_messages("s", [{"role": "user", "content": "还是不行，再试一次"}])
    assert use(ana, ["Make the order lookups fast"], text=strategy.id).worked == 1
    use(ana, ["Partition the events log"], "unknown")
    use(ana, ["Archive last year's invoices"], "partial")
    assert not bo.complete_task(TASKS[1], "success", strategies=[strategy.id, "RecoverableDelete"]).strategies

    strategy = use(ana, TASKS[1:2], text="Take a backup of the database before you run a migration")
    assert (strategy.worked, strategy.lacks, strategy.proposal) == (2, ["success in 1 more task"], None)
    third = ana.complete_task(TASKS[2], "success", lessons=[BACK_UP], private=True)
    (proposal,) = brain.list_proposals().proposals
    assert (third.strategies[0].proposal, proposal.author) == (proposal.id, "ana")
    assert BACK_UP in proposal.after
    assert TASKS[1] in str(proposal.evidence)
    assert "coupons" not in proposal.model_dump_json()

    ana.forget(third.episode)
    end_idle_tasks(brain._own_call("upkeep"))
    assert not brain.list_proposals().proposals
    brain.settle_proposals([use(ana, TASKS[3:]).proposal], "reject")
    assert use(ana, ["Merge the two address tables"]).proposal is None
    assert not brain.list_proposals().proposals


def test_one_that_mostly_fails_is_not_proposed_and_its_contrary_inherits_nothing(brain, ana):
    text = "Always run migrations inside a transaction."
    use(ana, ["Vacuum the sessions table", "Rebuild the search index", "Add an enum value"], "failure", text)
    strategy = use(ana, TASKS[:3], text=text)
    assert (strategy.worked, strategy.failed, strategy.lacks) == (3, 3, ["more successes than failures"])
    assert not brain.list_proposals().proposals

    ana.complete_task("Reindex concurrently", "failure", lessons=["Never run migrations inside a transaction."])
    assert (only(ana).text[:5], only(ana).worked, only(ana).failed) == ("Never", 0, 0)


def test_the_users_request_skips_the_trials_but_no_confirmation(open_brain, brain):
    boss = brain.acting(token=brain.add_agent("boss", "owner").token)
    text = "迁移数据库之前先备份，不要直接在生产库上执行。"
    boss.remember(text, layer="strategy")
    assert only(boss).lacks == ["success in 3 more tasks"]
    boss.remember(text, layer="strategy", reasons=["user_asked"])
    assert (only(boss).stage, only(boss).lacks) == ("experience", ["the owner's confirmation"])
    brain.settle_proposals([only(boss).proposal], "accept")
    assert text in brain.get_page(only(boss).page).content

    boss.recall("迁移数据库之前要做什么", session_id="old")
    boss.append_messages("old", [{"role": "user", "content": "迁移数据库", "at": now() - timedelta(days=40)}])
    assert end_idle_tasks(open_brain(idle_minutes=1e-9)._own_call("upkeep")) == 1
    strategy = use(boss, ["给订单表加索引", "拆分用户姓名字段"], text=text, session_id="new")
    assert strategy.lacks == ["use in 1 more task within 30 days"]

    note = brain.put_note("迁移", "经验", text)
    assert use(boss, ["删除旧的优惠券表"], text=text).lacks == ["a gene's shape: it is what a knowledge note says"]
    brain.delete_page(note.slug)
    proposal = use(boss, ["合并两张地址表"], text=text).proposal
    assert not brain.list_genes().genes
    brain.settle_proposals([proposal], "accept")
    assert (only(boss).stage, only(boss).gene) == ("gene", "迁移数据库之前先备份")
    (link,) = brain._store.links([brain.get_page(only(boss).page).id], "in", ["PROMOTED_FROM"])
    assert link.source == brain.route("迁移数据库").genes[0].id
    assert boss.complete_task("清理日志表", "failure", strategies=[only(boss).gene]).strategies[0].failed == 1


def test_a_gene_needs_another_session_and_what_is_shared_is_not_proposed_again(brain, ana, bo):
    brain.settle_proposals([use(ana, TASKS[:3], session_id="one").proposal], "accept")
    assert (only(ana).stage, only(ana).lacks) == ("long_term", ["use in 1 more session"])
    assert use(bo, TASKS[:3]).lacks == [f"anything that the page {only(ana).page} does not say"]

    brain.settle_proposals([use(ana, TASKS[3:], session_id="two").proposal], "reject")
    assert use(ana, ["Merge the two address tables"], session_id="three").proposal is None
    assert (only(ana).stage, brain.list_genes().genes) == ("long_term", [])


def test_a_repair_becomes_its_projects_gene_without_what_the_tool_printed(embedded):
    ana = embedded.acting(token=embedded.add_agent("ana").token, project="shop")
    turns = [("npm test\nFailed: missing /home/priya/x", True), ("pnpm test\nSucceeded.", False)]
    for task in ("Test the storefront", "Check the admin app", "Verify the cart's totals"):
        ana.append_messages(task, [{"role": "tool", "content": said, "failed": failed} for said, failed in turns])
        ana.complete_task(task, "success", session_id=task)
    for _ in ("long_term", "gene"):
        embedded.settle_proposals([only(ana).proposal], "accept")
    (gene,) = ana.list_genes().genes
    assert not embedded.acting(project="blog").list_genes().genes
    assert (gene.name, gene.constraints) == ("UsePnpmTest", ["running `npm test`"])


@pytest.mark.parametrize(
    ("text", "name", "occasions"),
    [
        ("Before cutting a release, always run the smoke tests.", "RunSmokeTests", ["cutting a release"]),
        ("When a flaky test fails, rerun it alone with -p no:randomly.", "RerunAlone", ["flaky test fails"]),
        ("Don't forget to bump the version.", "BumpVersion", []),
        ("Don't edit generated files.", "NeverEditGeneratedFiles", []),
        ("Use `pnpm test` instead of `npm test`.", "UsePnpmTest", []),
        ("修改配置文件时，先复制一份再改。", "修改配置文件时先复制一份再改", ["修改配置文件"]),
    ],
)
def test_a_gene_is_named_for_what_it_does_and_has_short_signals(text, name, occasions):
    gene = as_gene(text, [], ["Add an index to the orders table in the production database, and check the plan", "Go"])
    assert (gene.name, gene.signals, gene.strategy) == (name, [*occasions, "add an index to the orders table"], text)
