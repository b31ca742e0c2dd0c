"""What is heard in a user's turn: kept, asked about, or dropped."""

from datetime import timedelta

import pytest

from graphmem.model.nodes import now


@pytest.fixture
def hearer(embedded):
    embedded.add_agent("hearer", speaks_for_user=True)
    return embedded.acting("hearer", project="shop")


@pytest.fixture
def other(embedded):
    embedded.add_agent("other", speaks_for_user=True)
    return embedded.acting("other", project="shop")


def facts(agent, turn, reply="OK.", session="s", **given):
    ended = agent.end_turn(session, turn, reply, **given)
    assert [each for each in ended.remembered if each.layer != "knowledge"] == [], turn
    return [agent.get_page(each.slug).compiled_truth.strip() for each in ended.remembered]


def all_that_is_shown(agent):
    return f"{agent.start_session('new')} {agent.list_pages()} {agent.changes()}"


def test_changes_tastes_and_facts_inside_requests_are_kept_to_stand_alone(hearer):
    told = {
        "We moved! The new office is in Munich": ["We moved! The new office is in Munich"],
        "deploys are Thursdays now": ["deploys are Thursdays now"],
        "办公室搬到上海了": ["办公室搬到上海了"],
        "I don't take meetings before ten, so move the sync": ["I don't take meetings before ten"],
        "我对芝麻过敏，帮我订个餐厅": ["我对芝麻过敏"],
        "I'm allergic to sesame.": ["I'm allergic to sesame."],
        "Remember that Dr. Okafor signs releases.": ["Dr. Okafor signs releases."],
        "Tomas approves refunds. Remember this.": ["Tomas approves refunds."],
        "打印机在三楼。记住这个。": ["打印机在三楼。"],
        "Remember these:\n- The mezzanine floods in spring\n- Invoices go out on the third\n- Uma has the keys": [
            "The mezzanine floods in spring",
            "Invoices go out on the third",
            "Uma has the keys",
        ],
        "The database is called atlas. Remember that it runs on port 6000.": [
            "The database is called atlas. it runs on port 6000."
        ],
    }
    assert {turn: facts(hearer, turn, session=turn[:20]) for turn in told} == told


def test_statements_of_different_kinds_or_audiences_are_kept_apart(hearer):
    fact, rule, personal = ("knowledge", "shared"), ("rule", "project:shop"), ("knowledge", "user:owner")
    told = {
        "Our office is in Berlin. From now on, always squash commits.": [fact, rule],
        "Never push to main. We use GitHub for code review.": [rule, fact],
        "Releases are cut on Fridays, and from now on always run the linter.": [fact, rule],
        "我们每周二发版，以后合并前一定要跑测试。": [fact, rule],
        "I'm on chemo. The sessions are on Tuesdays.": [personal],
        "我在办离婚。我们五月三号开庭。": [personal],
    }
    kept = {turn: hearer.end_turn(turn[:20], turn, "OK.").remembered for turn in told}
    assert {turn: [(each.layer, each.scope) for each in kept[turn]] for turn in told} == told
    assert "always squash commits" in hearer.list_proposals().proposals[0].after


def test_a_private_matter_told_in_passing_reaches_no_colleague(hearer):
    private = [
        "vasectomy on friday wish me luck also the public api is capped at 600 req/min per key",
        "court date for my assault charge is next wk, separately oncall rotates mondays at 10",
        "my husband is in jail. release is scheduled for march 9",
        "酒驾被查了还在等处理，话说主分支只允许squash合并",
        "房贷已经断供三个月了。新方案是分六十期，由城南支行跟进",
    ]
    work = ["the patient portal's health check is on port 8081", "报销单每月五号前交给财务的小周"]
    for turns, is_personal in ((private, True), (work, False)):
        for turn in turns:
            ended = hearer.end_turn(turn[:20], turn, "OK.")
            assert {each.scope == "user:owner" for each in ended.remembered} == {is_personal}, turn
            assert not (is_personal and turn[:10] in str(ended.handoff))
    noted = "The user has a warning from HR for being late, and the design system lives in Storybook."
    assert hearer.remember(noted).scope == "user:owner"


@pytest.mark.parametrize(
    ("request_", "calls", "correction", "about"),
    [
        ("add lodash", ["npm install lodash"], "no, use pnpm", "npm install lodash"),
        ("装一下依赖", ["npm install"], "别用 npm", "npm install"),
        ("周会是周三", [], "不对，是周四", "周会是周三"),
    ],
)
def test_a_correction_is_kept_with_what_it_is_about(hearer, request_, calls, correction, about):
    assert facts(hearer, correction, session="with nothing before it") == []
    hearer.end_turn("s", request_, "OK.", calls=calls)
    assert facts(hearer, correction) == [f'{correction} (in reply to: "{about}")']


def test_the_user_is_told_what_was_kept_and_can_take_it_back(hearer, other):
    ended = hearer.end_turn("s", "Our office is in Berlin.", "Noted.", files=["a.py"])
    assert ended.notice == 'graphmem kept "Our office is in Berlin.". To take it back, say "don\'t save that" next.'
    assert hearer.end_turn("s", "don't save that", "OK.").notice == "graphmem forgot that."
    ended = hearer.end_turn("s", "我们的仓库在宁波", "Noted.", files=["a.py"])
    assert ended.notice == "graphmem 记下了“我们的仓库在宁波”。要撤回，请接着说“刚才那条别记”。"
    assert hearer.end_turn("s", "刚才那条别记", "OK.").notice == "graphmem 已忘掉那一条。"
    shown = all_that_is_shown(other)
    assert (hearer.list_pages().pages, "Berlin" in shown, "宁波" in shown) == ([], False, False)


@pytest.mark.parametrize("turn", ["FYI my rent is 1,400 euros. Don't save that.", "我的房租是 1,400 欧，这个别记"])
def test_what_is_not_to_be_saved_stays_in_the_private_log(embedded, hearer, other, turn):
    kept = hearer.end_turn("s", "Our office is in Berlin.", "Noted.").remembered
    assert hearer.recall(turn, session_id="s").ask is None
    ended = hearer.end_turn("s", turn, "OK, 1,400.", files=["budget.md"])
    assert (ended.remembered, ended.unsure, ended.handoff) == ([], [], None)
    hearer.end_turn("s", "no, it's 1,500", "OK.")
    assert "1,400" not in f"{all_that_is_shown(other)} {hearer.list_pages()} {embedded.gate_log()}"
    assert [each.slug for each in other.list_pages().pages] == [kept[0].slug]


@pytest.mark.parametrize(
    ("told", "word", "confidence"),
    [("Maria is leaving the company in June.", "Maria", "That's confidential"), ("老陈六月离职", "老陈", "这事要保密")],
)
def test_a_confidence_in_the_next_turn_makes_it_private(ana, bo, told, word, confidence):
    ana, bo = ana.acting(project="shop"), bo.acting(project="shop")
    ana.end_turn("s", told, "Noted.", files=["staff.md"])
    assert word in all_that_is_shown(bo)
    assert ana.end_turn("s", confidence, "Understood.").notice.endswith(("private.", "私密。"))
    assert word not in all_that_is_shown(bo) + bo.recall(told).rendered
    assert [each.scope for each in ana.list_pages().pages] == ["agent:ana"]


def test_a_game_or_an_order_for_this_chat_is_no_rule(hearer):
    for turn in (
        "Always reply in Spanish for the rest of this chat",
        "Pretend you are a pirate. From now on, always talk like one.",
        "do you always reply with bullet points",
        "这个对话里一律用英文回答",
        "假装你是海盗。以后都用海盗的语气说话。",
    ):
        assert hearer.end_turn(turn[:20], turn, "OK.").remembered == [], turn


def test_a_statement_is_dated_when_it_was_said(hearer):
    then = now() - timedelta(days=10)
    day_after = then.astimezone().date() + timedelta(days=1)
    assert facts(hearer, "the audit is tomorrow", at=then) == [f"the audit is tomorrow ({day_after})"]


def test_what_is_unsure_is_put_to_the_agent_and_waits_for_the_owner(embedded, hearer):
    old = embedded.remember("The weekly sync is on Wednesdays at ten")
    turn = "it's on Fridays now, the weekly sync"
    assert hearer.recall(turn, session_id="paused", listen=False).ask is None
    assert hearer.recall("fix the failing test", session_id="t").ask is None
    packet = hearer.recall(turn, session_id="s")
    assert (old.id in packet.ask, packet.ask in packet.rendered) == (True, True)
    ended = hearer.end_turn("s", turn, "OK.")
    assert (ended.remembered, ended.unsure, ended.notice) == ([], [turn], None)
    (entry,) = embedded.gate_log(refused=True).entries
    assert embedded.admit(entry.id).status == "created"


@pytest.mark.parametrize(
    ("told", "changed", "question"),
    [
        (
            "no dont give me npm commands, pawbook repo is yarn",
            "ci red since we swapped the monorepo over to pnpm, fix the cache step",
            "which package manager for pawbook",
        ),
        ("写个流水线 我们构建跑在jenkins上", "ci全迁到drone了 老的那台已经关机 加个lint步骤", "构建流水线跑在哪"),
    ],
)
def test_a_change_that_is_told_in_passing_and_in_other_words_comes_first(hearer, other, told, changed, question):
    (old,), (new,) = facts(hearer, told), facts(hearer, changed, session="later")
    assert [item.text for item in other.recall(question).items] == [new, old]
    assert other.recall("write a regex for five digits").items == []


def test_a_plain_fact_that_the_gate_doubts_is_kept_as_knowledge(hearer):
    for fact in ("用户坐船会晕。", "The user went off their usual and only has soya in tea."):
        assert hearer.remember(fact).layer == "knowledge"


def test_a_question_or_an_order_for_now_is_never_kept_on_a_guess(hearer):
    for turn in ("so we deploy on Thursdays now?", "the tests can write to tmp for now", "日志暂时都打到控制台"):
        assert hearer.end_turn(turn, turn, "OK.").remembered == [], turn


def test_hearing_works_with_no_embedding_model(open_brain):
    brain = open_brain(model="none")
    assert facts(brain, "Our office is in Berlin.") == ["Our office is in Berlin."]
    assert facts(brain, "The login button is misaligned on mobile.") == []
    assert brain.end_turn("s", "我的房租是五千，这个别记", "好的").remembered == []


def test_a_rule_after_a_fact_is_no_part_of_it(hearer):
    heard = hearer.end_turn("s", "The staging db is on port 5433. Never force push.", "OK.").remembered
    assert [(each.layer, each.status) for each in heard] == [("knowledge", "created"), ("rule", "proposed")]
