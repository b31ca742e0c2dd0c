"""Each view, in a browser, on the demo."""

import re

import pytest
from playwright.sync_api import expect

from graphmem import Gene
from tests.console.graphs import click_node, drawn, expect_in_legend

pytestmark = pytest.mark.xdist_group("console")


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def follow(within, name):
    within.get_by_role("link", name=re.compile(f"^{name}")).first.click()


def test_explore_grows_by_click_and_by_keyboard(demo, visit):
    page = visit(demo)
    title = page.locator(".panel h2")
    expect_in_legend(page, "dispatches")
    assert {"FreeDiskSpace", "Lanternfish", "黄金查询集"} <= drawn(page)

    page.keyboard.press("/")
    page.keyboard.insert_text("FreeDiskSpace")
    page.keyboard.press("Enter")
    expect(page.locator(".panel .lead")).to_contain_text("Measure what takes the space first.")
    expect_in_legend(page, "Signal")
    before = drawn(page)
    assert "Safe clean-up" not in before
    click_node(page, "Cleanup")
    expect_in_legend(page, "Crystal")
    assert drawn(page) >= {*before, "Safe clean-up"}

    page.reload()
    expect(title).to_have_text("Cleanup")
    expect_in_legend(page, "Crystal")
    assert drawn(page) >= {*before, "Safe clean-up"}
    page.get_by_role("button", name=re.compile("^Signal")).click()
    assert "the disk is full" in before - drawn(page)
    press(page, "Communities")
    expect_in_legend(page, "FreeDiskSpace")

    page.get_by_role("application").focus()
    page.keyboard.press("ArrowLeft")
    expect(page.locator("[aria-live]")).to_have_text("Route: Cleanup")
    for key in ("ArrowLeft", "ArrowRight"):
        if (spoken := page.locator("[aria-live]").text_content()) == "Route: Cleanup":
            page.keyboard.press(key)
            spoken = page.locator("[aria-live]").text_content()
    page.keyboard.press("Enter")
    assert spoken != "Route: Cleanup"
    expect(title).to_have_text(spoken.partition(": ")[2])

    press(page, "List")
    follow(page.locator(".outline"), "Safe clean-up")
    follow(page.locator(".prose"), "build-server")
    expect(title).to_have_text("Build server")
    expect(page.locator(".links", has_text="Incoming · links to")).to_contain_text("Safe clean-up")
    page.go_back()
    expect(title).to_have_text("Safe clean-up")


def test_an_edit_outlives_a_reload_and_a_clash_and_can_be_reverted(demo, visit):
    page, brain = visit(demo, "explore?node=services/ledger&tab=edit"), demo.brain
    original = brain.get_page("services/ledger").content
    editor, mine = page.get_by_label("The text, in Markdown"), f"{original}\nIt closes at midnight.\n"
    editor.fill(mine)
    page.reload()
    expect(editor).to_have_value(mine)

    edited = original.replace("04:00", "05:30")
    brain.acting("hermes").put_page("services/ledger", edited, reasons=["stable_fact"], expect_version=1)
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("hermes changed this")
    expect(page.locator(".callout ins")).to_contain_text("05:30")
    expect(editor).to_have_value(mine)
    assert "05:30" in brain.get_page("services/ledger").content
    press(page, "Save over version 2")
    expect(page.locator(".prose")).to_contain_text("It closes at midnight.")

    follow(page.locator(".panel"), "History")
    expect(page.locator(".version[open] ins").last).to_have_text("It closes at midnight.")
    expect(page.locator(".version", has_text="v2")).to_contain_text("hermes")
    page.get_by_text("v1", exact=True).click()
    press(page, "Revert to this")
    press(page.get_by_role("dialog"), "Revert")
    expect(page.locator(".version").first).to_contain_text("v4")
    assert brain.get_page("services/ledger").content == original

    follow(page.locator(".panel"), "Edit")
    editor.fill("A slip of the hand.")
    press(page, "Discard")
    press(page.get_by_role("dialog"), "Cancel")
    expect(editor).to_have_value("A slip of the hand.")
    press(page, "Discard")
    press(page.get_by_role("dialog"), "Discard")
    expect(page.locator(".panel .tabs a").last).to_have_text("Edit")


def test_try_lights_the_path_and_takes_a_verdict(demo, visit):
    page, task = visit(demo, "try"), "磁盘满了"
    page.get_by_label("The task").fill(task)
    page.get_by_role("combobox", name="as", exact=True).select_option("codex")
    expect(page.locator(".column")).to_contain_text([task, "FreeDiskSpace", "Cleanup", "Safe clean-up"])
    expect(page.locator(".wires path")).to_have_count(page.locator(".stop").count() - 1)
    expect(page.get_by_text("What is private to codex is left out")).to_be_visible()

    packet = demo.brain.try_task(task, agent="codex").packet
    assert page.locator(".prompt").text_content().partition("\n")[2] == packet.rendered.partition("\n")[2]
    expect(page.locator(".figure b")).to_have_text(str(packet.tokens))

    def case():
        (found,) = (each for each in demo.brain.list_cases().cases if each.task == task)
        return set(found.expected), set(found.wrong)

    press(page, "Right")
    expect(page.get_by_text("Kept as a case")).to_be_visible()
    assert case() == ({"FreeDiskSpace", "RecoverableDelete"}, set())
    press(page, "Try it")
    press(page, "Wrong")
    page.get_by_label("RecoverableDelete").check()
    press(page, "Keep as a case")
    expect(page.get_by_text("Kept as a case")).to_be_visible()
    assert case() == ({"RecoverableDelete"}, {"FreeDiskSpace"})


def test_review_shows_the_evidence_and_settles(demo, visit):
    page, brain = visit(demo, "review"), demo.brain

    def settle(text, evidence, answer):
        card = page.get_by_role("article").filter(has_text=text)
        expect(card).to_contain_text(evidence)
        press(card, answer)
        expect(card).to_have_count(0)

    expect(page.locator(".count")).to_have_text("5")
    settle("QuarantineFlakyTests", "Rerun it alone", "Accept")
    settle("Add a warning", "a task that failed", "Reject")
    settle("Promotion", "Tasks in which it worked: 3", "Reject")
    settle("Settle a conflict", re.compile("30 seconds.*owner.*60 seconds.*codex"), "Keep the new")
    follow(page, "Tuning")
    settle("Tuning run", "held-out", "Accept")
    expect(page.locator(".count")).to_be_hidden()
    assert brain.list_genes("QuarantineFlakyTests").genes[0].author == "codex"
    assert len(brain.list_genes("ExpandThenContract").genes[0].constraints) == 1
    assert "60 seconds" in brain.search("payment provider times out seconds").results[0].title

    page.get_by_role("button", name="Roll back").first.click()
    expect(page.locator(".grid")).to_contain_text("Rolled back")
    assert brain.list_edits().edits[-1].status == "rolled_back"

    for agent, n in (("codex", 3), ("hermes", 1)):
        flood = [Gene(name=f"Flood{agent}{each}", signals=["flood"], strategy="Bail.") for each in range(n)]
        brain.acting(agent).put_genes(flood)
    page.goto("#/review?agent=codex")
    press(page, "Reject all 3")
    press(page.get_by_role("dialog"), "Reject all 3")
    expect(page.locator(".count")).to_have_text("1")
    assert [each.author for each in brain.list_proposals().proposals] == ["hermes"]
    brain.undo(brain.changes(newest_first=True, limit=1).changes[0].seq)
    assert len(brain.list_proposals().proposals) == 4
    brain.settle_proposals([each.id for each in brain.list_proposals().proposals], "reject")


def test_activity_undoes_a_write_and_admits_a_refusal(demo, visit):
    page, brain = visit(demo, "activity"), demo.brain
    follow(page.get_by_role("navigation", name="Agents"), "claude")
    expect(page.locator(".feed .byline b", has_text="hermes")).to_have_count(0)
    entry = page.locator(".feed > li", has_text="The staging database is refreshed")
    entry.get_by_role("button", name="Undo").click()
    expect(page.get_by_role("dialog")).to_contain_text("The staging database is refreshed")
    assert brain.search("Sunday night").results
    press(page.get_by_role("dialog"), "Undo")
    expect(page.locator(".toast")).to_have_text("Undone.")
    assert not brain.search("Sunday").results

    follow(page, "Refused by the gate")
    expect(page.locator(".feed > li")).to_have_text([re.compile("好的，收到.*It is chatter")])
    press(page, "Keep it anyway")
    press(page.get_by_role("dialog"), "Keep it")
    expect(page.locator(".toast")).to_have_text("Kept.")
    assert brain.gate_log().entries[0].gate.answers["user_asked"].by == "owner"


def test_health_counts_and_manages_tokens(demo, visit):
    brain = demo.brain
    brain.put_page("notes/loose-end", "The runbook is in [[nowhere-at-all]].", reasons=["stable_fact"])
    page = visit(demo, "health")
    expect(page.locator(".figure b")).to_have_text(str(brain.brief().tokens))
    expect(page.locator(".genes li").first).to_contain_text(brain.usage().genes[0].name)
    expect(page.locator(".findings", has_text="Broken links")).to_contain_text("[[nowhere-at-all]]")

    press(page, "Add an agent")
    page.get_by_label("Name").fill("codex")
    press(page, "Add")
    expect(page.get_by_role("alert")).to_contain_text("There is an agent called codex")
    page.get_by_label("Name").fill("小助手")
    press(page, "Add")
    added = brain.acting(token=page.locator(".secret code").text_content())
    assert added.whoami().name == "小助手"
    press(page, "Done")
    row = page.get_by_role("row").filter(has_text="小助手")
    press(row, "Revoke")
    press(page.get_by_role("dialog"), "Revoke")
    expect(row).to_contain_text("Revoked")


def test_home_and_health_both_count_what_projects_hold(bare, visit):
    bare.brain.acting(project="shop").remember("The till listens on port 4100", reasons=["stable_fact"])
    page = visit(bare, "home")
    expect(page.locator(".kinds .chip", has_text="Facts").locator(".tally")).to_have_text("1")
    page.goto("#/health")
    expect(page.locator(".totals dd").first).to_have_text("1")


def test_a_narrow_dark_window_in_chinese(demo, visit):
    demo.brain.remember("I am allergic to peanuts.", layer="knowledge", scope="personal", reasons=["user_asked"])
    page = visit(demo, "try", locale="zh-CN", scheme="dark", width=360)
    places = {
        "home": "最近",
        "home?about=Checkout": "结算页",
        "new?kind=gene": "信号",
        "explore?node=services/billing": "计费服务",
        "try?task=给客户退款": "记忆包",
        "review": "晋升",
        "activity": "撤销",
        "health": "智能体与令牌",
    }
    for place, text in places.items():
        page.goto(f"#/{place}")
        expect(page.locator("main")).to_contain_text(text)
        expect(page.locator("[aria-busy]")).to_have_count(0)
        assert page.locator("main").evaluate("(main) => main.scrollWidth") == 360, place
    expect(page.locator(".shares")).not_to_contain_text(re.compile("[a-z]"))
    expect(page.locator("html")).to_have_attribute("lang", "zh-Hans")
    expect(page.locator("body")).to_have_css("background-color", "rgb(18, 19, 25)")
    press(page, "切换深浅色")
    press(page, "English")
    expect(page.get_by_role("heading", name="Health")).to_be_visible()
    expect(page.locator("body")).to_have_css("background-color", "rgb(250, 249, 247)")
    page.goto("#/explore?node=中文分词方案")
    expect(page.locator(".prose p").first).to_have_attribute("lang", "zh-Hans")
