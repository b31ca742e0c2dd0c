"""Agents work for a person, and what that person says of themselves is for their agents alone."""

import pytest

from graphmem import Forbidden, GraphmemError, NotFound

PERSONAL = [
    "I'm allergic to sesame.",
    "I don't take meetings before ten",
    "The user's son has epilepsy.",
    "Maria takes home 5,200 a month.",
    "我对芝麻过敏。",
    "我十点之前不开会",
]
FOR_ALL = [
    "Latency between us and the EU region is 80 ms",
    "I own the search service.",
    "The outage on Tuesday was caused by a full disk on the queue host; rotating the logs fixed it.",
    "我们和欧洲区之间的延迟是80毫秒",
    "周二的故障是因为队列主机磁盘满了，清理日志后恢复。",
]


def agent(brain, name, user=None, **options):
    return brain.acting(token=brain.add_agent(name, user=user, **{"speaks_for_user": True, **options}).token)


def test_what_is_personal_is_in_the_brief_of_that_persons_agents_and_work_is_for_all(embedded):
    chat, booker, toms = (
        agent(embedded, "chat", "Maria"),
        agent(embedded, "booker", "maria"),
        agent(embedded, "t", "tom"),
    )
    assert {chat.remember(text, reasons=["stable_fact"]).scope for text in PERSONAL} == {"user:maria"}
    kept = [chat.remember(text, reasons=["stable_fact"]) for text in FOR_ALL]
    assert {(each.scope, each.layer) for each in kept} == {("shared", "knowledge")}
    for text in ("Nobody else should know that Maria is leaving", "别让其他人知道：小王的合同三月底到期，不再续签。"):
        assert chat.remember(text, reasons=["stable_fact"]).scope == "agent:chat"
    assert chat.remember("I tried the cache flag twice and it failed; a clean build fixed it.").scope == "agent:chat"

    lines = booker.start_session("s").rendered.splitlines()
    assert [line.partition(": ")[2].partition(" [")[0] for line in lines if line.startswith("- ")] == PERSONAL[::-1]
    assert "sesame" in booker.recall("Is the user allergic to sesame?", session_id="s").rendered
    for other in (toms, embedded):
        assert other.brief().rendered == ""
        assert "sesame" not in other.recall("Is the user allergic to sesame?").rendered
        assert "full disk" in other.recall("What caused the outage on Tuesday?").rendered
        with pytest.raises(Forbidden):
            other.remember("The user likes liquorice.", scope="user:maria")
    assert chat.remember("I can't eat walnuts.", scope="shared", reasons=["stable_fact"]).scope == "shared"


@pytest.mark.parametrize(
    ("fact", "rule"),
    [("I'm allergic to sesame.", "From now on, answer in Italian."), ("我对芝麻过敏。", "以后都用法语回答。")],
)
def test_what_is_heard_in_a_project_stays_with_the_person(embedded, fact, rule):
    chat, booker, toms = (
        agent(embedded, "chat", "maria"),
        agent(embedded, "booker", "maria"),
        agent(embedded, "t", "tom"),
    )
    for said in (fact, rule):
        chat.acting(project="shop").end_turn("s", said, f"Noted: {said}", files=["menu.py"])
    assert all(said in booker.brief().rendered for said in (fact, rule))
    theirs = toms.acting(project="shop").start_session("s")
    assert (theirs.brief.rendered, theirs.handoff.files, fact in theirs.rendered) == ("", ["menu.py"], False)


def test_the_profile_keeps_to_its_share_and_to_the_word_of_agents_that_speak_for_the_user(embedded):
    chat, booker = agent(embedded, "chat"), agent(embedded, "booker")
    for name, options in {"plain": {"speaks_for_user": False}, "limited": {"scopes": ["project:shop"]}}.items():
        writer, text = agent(embedded, name, **options), f"The user adores {name} yoghurt."
        assert writer.remember(text, layer="knowledge", scope="personal").scope == "user:owner"
        assert writer.remember(f"Always call the user Captain {name}", layer="rule").status == "proposed"
        assert (text in writer.brief().rendered, booker.brief().rendered) == (True, "")

    said = {"I play the oboe.": "2026-03-02", "I have a twin sister.": "2026-03-01", "I am colour-blind.": "2026-03-03"}
    ids = [chat.remember(text, at=day, reasons=["stable_fact"]).id for text, day in said.items()]
    brief = booker.brief(budget_tokens=100)
    assert brief.rendered.splitlines()[2:-1] == ["- 2026-03-03: I am colour-blind.", "- 2026-03-02: I play the oboe."]
    chat.forget(ids[2])
    assert "colour" not in booker.brief().rendered


@pytest.mark.parametrize(("old", "new"), [("I live in Porto.", "I live in Ghent."), ("我住在西安。", "我住在厦门。")])
def test_the_profile_marks_a_fact_that_may_have_changed(embedded, old, new):
    embedded.remember(new, at="2026-03-09", reasons=["stable_fact"])
    embedded.remember(old, at="2026-03-01", reasons=["stable_fact"])
    first, second = embedded.brief().rendered.splitlines()[2:-1]
    assert (first, second.startswith(f"- 2026-03-01: {old} [older")) == (f"- 2026-03-09: {new}", True)


@pytest.mark.parametrize("speaks", [True, False])
def test_the_profile_never_gives_alone_a_fact_that_was_updated_in_a_wider_scope(embedded, speaks):
    chat, other = agent(embedded, "chat"), agent(embedded, "other", speaks_for_user=speaks)
    chat.remember("My son Leo has his chess lesson on Wednesdays.", at="2026-03-01", reasons=["stable_fact"])
    other.remember("Leo has his chess lesson on Sundays.", scope="shared", reasons=["stable_fact"])
    days = [day for line in chat.brief().rendered.splitlines() for day in ("Sundays", "Wednesdays") if day in line]
    assert days == (["Sundays", "Wednesdays"] if speaks else [])


def test_a_preference_that_an_agent_reports_is_a_note_and_an_order_still_waits(embedded):
    chat, booker, tastes = agent(embedded, "chat"), agent(embedded, "booker"), ["Call me Robin.", "我喜欢简短的回答。"]
    assert {(kept.layer, kept.status) for kept in map(chat.remember, tastes)} == {("knowledge", "created")}
    assert chat.remember("From now on, always answer in Dutch.").status == "proposed"
    assert [text in booker.brief().rendered for text in (*tastes, "Dutch")] == [True, True, False]


def test_the_owners_profile_and_personal_rules_are_the_owners(embedded):
    chat, marias = agent(embedded, "chat"), agent(embedded, "m", "maria")
    embedded.set_profile("A baker in Lyon.")
    assert embedded.remember("Always answer in French.").scope == "user:owner"
    chat.end_turn("s", "From now on, always answer in Dutch.", "Goed.")
    assert [word in chat.brief().rendered for word in ("baker", "French", "Dutch")] == [True, True, False]
    assert marias.brief().rendered == ""


def test_a_purge_reaches_the_logs_of_that_persons_agents_only(embedded):
    said = "I'm allergic to sesame, and to most kinds of tree nut."
    chat, other, toms = agent(embedded, "chat", "maria"), agent(embedded, "other", "maria"), agent(embedded, "t", "tom")
    for each in (chat, other, toms):
        each.append_messages("s", [{"role": "user", "content": said}])
    embedded.purge(chat.remember(said).id)
    assert [len(each.session_search("sesame").results) for each in (chat, other, toms)] == [0, 0, 1]


def test_continue_outside_a_project_takes_up_only_the_same_persons_work(brain):
    coder, chat, toms = agent(brain, "coder", "maria"), agent(brain, "chat", "maria"), agent(brain, "t", "tom")
    coder.acting(project="shop").update_handoff(goal="Add coupons to the basket")
    with pytest.raises(NotFound):
        toms.get_handoff()
    toms.acting(project="ledger").update_handoff(goal="Close the books")
    assert toms.update_handoff(goal="Plan the holiday").scope == "user:tom"
    for message in ("continue", "继续"):
        (item,) = chat.recall(message).items
        assert (item.text, item.source) == ("Goal: Add coupons to the basket", "handoff of project:shop")
    assert chat.start_session("s").handoff is None
    assert chat.acting(project="ledger").get_handoff().goal == "Close the books"


def test_an_agent_keeps_its_person_until_it_is_given_another(embedded):
    assert (embedded.add_agent("a").user, embedded.invite("b", user="Maria").user) == ("owner", "maria")
    assert embedded.acting(token=embedded.add_agent("b").token).whoami().user == "maria"
    embedded.revoke_agent("b")
    assert embedded.add_agent("b", user="tom").user == "tom"
    with pytest.raises(GraphmemError, match="user"):
        embedded.add_agent("c", user="two words")


def test_an_export_holds_what_is_personal_only_on_request(embedded, tmp_path):
    kept = embedded.remember("I'm allergic to sesame.")
    embedded.put_page("diary", "The safe is behind the clock.", scope="private")
    folder = tmp_path / "out"

    def holding():
        return [each.relative_to(folder).parts[0] for each in folder.glob("[!.]*/**/*sesame.md")]

    embedded.export(folder)
    assert holding() == []
    embedded.export(folder, private=True)
    assert holding() == ["user-owner"]
    embedded.sync(folder)
    assert [(page.scope, page.slug) for page in embedded.list_pages().pages if "sesame" in page.slug] == [
        ("user:owner", kept.slug)
    ]
    embedded.forget(kept.id)
    embedded.export(folder)
    assert holding() == []
