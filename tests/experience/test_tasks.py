"""A task's end: its handoff, its lessons and its tool failures, whether it is reported or falls idle."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from graphmem import Gene
from graphmem.errors import InvalidInput, NotFound, Refused
from graphmem.experience.tasks import end_idle_tasks
from tests.experience.turns import tool, user

BACK_UP = "Back up the database before running a migration."
AT_ONCE = 1e-9  # idle minutes


def sweep(brain):
    return end_idle_tasks(brain._own_call("upkeep"))


def episodes(agent):
    return [item for change in agent.changes().changes for item in change.items if item.kind == "episode"]


def test_the_handoff_follows_a_task_from_failure_to_success(ana, bo):
    ana, bo = ana.acting(project="shop"), bo.acting(project="shop")
    task = "Move the cart to Redis"
    ana.complete_task(task, "failure", summary="Eviction loses carts.", next=["Turn on persistence"], files=["cart.py"])
    note = bo.get_handoff()
    assert (note.goal, note.next, note.done, note.files) == (task, ["Turn on persistence"], [], ["cart.py"])
    assert "Eviction loses carts." in note.latest[0]
    assert "Eviction loses carts." in ana.recall("Move the shopping cart into Redis").rendered.split("experience")[1]

    note = bo.complete_task("Benchmark the checkout page", "partial").handoff
    assert (note.goal, note.next) == (task, ["Benchmark the checkout page", "Turn on persistence"])
    bo.complete_task("Benchmark the checkout page", "success")
    note = bo.complete_task("move the cart to Redis (retry)", "success", decisions=["AOF every second"]).handoff
    assert (note.goal, note.next, note.decisions) == ("", ["Turn on persistence"], ["AOF every second"])
    assert note.done == ["Benchmark the checkout page", "move the cart to Redis (retry)"]


def test_lessons_are_sorted_and_a_report_counts_once_and_is_one_undo(ana, bo):
    fact, never = "The orders table has 40 million rows.", "Never run `alembic upgrade` on a Friday."
    lessons = [fact, BACK_UP, never, "Thanks, all done!", "别在周五下午上线", BACK_UP.lower()]
    keyed = ana.acting(idempotency_key="one")
    done = keyed.complete_task("Add an index to orders", "failure", lessons=lessons)

    assert [each.status for each in done.knowledge] == ["created", "refused"]
    assert bo.get_page(done.knowledge[0].slug).content == fact
    assert [(each.text, each.failed) for each in done.strategies] == [(BACK_UP, 0), (never, 0), (lessons[4], 0)]
    assert set(done.warnings) == {
        "forgetting to back up the database before running a migration",
        "running `alembic upgrade` on a Friday",
        "在周五下午上线",
    }
    assert [len(agent.warn("alembic upgrade head").warnings) for agent in (ana, bo)] == [1, 0]

    written = ana.changes().cursor
    assert keyed.complete_task("Add an index to orders", "failure", lessons=lessons) == done
    assert ana.complete_task("Add an index to orders", "failure", lessons=lessons).episode == done.episode
    assert not ana.changes(written).changes

    ana.undo(next(change.seq for change in ana.changes().changes if done.episode in [i.id for i in change.items]))
    assert not ana.list_strategies().strategies
    assert not ana.warn("alembic upgrade head").warnings


def test_a_private_task_shares_nothing_and_bad_input_writes_nothing(brain, ana, bo):
    brain.put_genes([Gene(name="Booking", signals=["book a table"], strategy="Ring ahead.")])
    lessons = ["The venue is Chez Marie in Lyon.", "Never book a table on a Monday."]
    before = bo.changes().cursor
    done = ana.complete_task("Book a table for the party", "failure", lessons=lessons, private=True)
    ana.append_messages("s", [user("Keep this private: book a table for my interview lunch")])
    told = ana.complete_task("Book a table for the interview lunch", "failure", lessons=lessons)

    assert (done.handoff, done.proposals, told.handoff, told.proposals) == (None, [], None, [])
    assert ana.get_page(done.knowledge[0].slug).scope == "agent:ana"
    with pytest.raises(InvalidInput, match="`task` is empty"):
        ana.complete_task(" \n", "success")
    with pytest.raises(Refused, match="secret"):
        ana.complete_task("Connect", "success", lessons=["Always use postgres://app:Zx9f8Kq2w7@db.internal/shop"])
    with pytest.raises(NotFound):
        bo.get_handoff()
    assert not bo.changes(before).changes
    assert len(episodes(ana)) == 2


def test_idleness_ends_a_task_once_and_a_late_report_still_counts(open_brain, brain, ana):
    impatient = [open_brain(idle_minutes=AT_ONCE) for _ in range(2)]
    repair = [tool("npm test", 'Exit code 1\nnpm error Missing script: "test"'), tool("pnpm test")]
    ana.append_messages("work", [user("hi"), user("Run the test suite of the storefront"), *repair])
    ana.append_messages("chat", [user("Good morning!"), {"role": "assistant", "content": "Morning."}])
    assert sweep(brain) == 0
    with ThreadPoolExecutor() as workers:
        assert sum(workers.map(sweep, impatient)) == 1

    (strategy,) = ana.list_strategies().strategies
    assert [each.name for each in episodes(ana)] == ["Run the test suite of the storefront"]
    assert (strategy.text, strategy.worked) == ("Use `pnpm test` instead of `npm test`.", 0)
    (warning,) = ana.warn("cd web && npm test").warnings
    assert warning.text == 'running `npm test`, which failed with: npm error Missing script: "test"; `pnpm test` worked'
    assert [each.worked for each in ana.complete_task("Get the suite green", "success").strategies] == [1]

    ana.append_messages("other", [user("Translate the landing page into French")])
    assert sweep(impatient[0]) == 1
    ana.undo(ana.changes().changes[-1].seq)
    assert sweep(impatient[0]) == 0


def test_a_report_finds_its_own_session_among_several(ana):
    denied = tool("./deploy.sh staging", "bash: ./deploy.sh: Permission denied")
    ana.append_messages("first", [user("Deploy the billing service to staging"), denied])
    ana.append_messages("second", [user("Rewrite the README's introduction"), tool("mdl README.md", "No such rule")])
    done = ana.complete_task("Deploy billing to staging", "failure")
    assert done.warnings == ["running `./deploy.sh staging`, which failed with: bash: ./deploy.sh: Permission denied"]
    assert ana.complete_task("Polish the docs", "success").warnings == []


def test_a_failures_warnings_are_offered_to_its_gene_sparingly_and_add_up(brain, ana, bo):
    brain.put_genes([Gene(name="Release", signals=["publish a release"], strategy="Tag it, then publish.")])
    nevers = [
        f"Never {what}." for what in ("tag a dirty tree", "reuse a version", "skip the changelog", "ship untested")
    ]
    offered = ana.complete_task("Publish a release of the SDK", "failure", lessons=nevers).proposals
    assert len(offered) == 3
    assert not bo.complete_task("Water the plants", "failure", lessons=nevers).proposals
    assert not bo.route("publish a release").constraints
    assert "AVOID: tagging a dirty tree" in brain.list_proposals().proposals[0].after

    brain.settle_proposals(offered[:1], "accept")
    brain.put_genes([Gene(name="Release", signals=["publish a release"], strategy="Tag it.", constraints=["haste"])])
    brain.settle_proposals(offered[1:2], "accept")
    brain.settle_proposals(offered[2:], "reject")
    assert bo.route("publish a release").constraints == ["haste", "reusing a version"]

    (last,) = ana.complete_task("Publish a release of the CLI", "failure", lessons=nevers).proposals
    brain.delete_gene("Release")
    assert brain.settle_proposals([last], "accept").stale == [last]
