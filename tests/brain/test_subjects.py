"""Subjects: how they are made, follow their statements, are read and merged, and what recall makes of them."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from graphmem import Brain
from graphmem.errors import InvalidInput, NotFound
from graphmem.store.port import Batch
from graphmem.subjects.names import possible_names


@pytest.fixture
def plain():
    with Brain(model="none") as brain:
        yield brain


@pytest.fixture
def either(open_brain):
    return open_brain(model="none")


def say(who, text, *about, scope="shared", **more):
    reply = who.remember(text, layer="knowledge", reasons=["stable_fact"], scope=scope, about=list(about), **more)
    assert reply.status in ("created", "merged"), reply
    return reply


def page(who, slug, title, kind="person"):
    return who.put_page(slug, f"---\ntype: {kind}\n---\n# {title}\n\nOne of ours since 2020.", reasons=["stable_fact"])


def made(who, **options):
    return {each.title: each for each in who.list_pages(**options).pages if each.slug.startswith("subjects/")}


def mentions(who, statement):
    return sorted(link.to_slug for link in who.get_links(statement.slug, "mentions").links)


def current(who, name):
    return [each.text for each in who.get_page(name).statements]


def texts(who, message):
    return [item.text for item in who.recall(message).items]


@pytest.mark.parametrize("page_first", [True, False])
@pytest.mark.parametrize(
    ("slug", "content", "text"),
    [
        ("people/zelda", "She joined the payments team in 2020.", "Billing is owned by Zelda."),
        ("people/tom", "# Tom\n\nHe joined in 2020.", "Billing is owned by Tom."),
        ("people/lin-mei", "# 林梅\n\n她在杭州工作。", "计费服务由林梅负责。"),
        ("people/lin-mei", "# 林梅\n\n她在杭州工作。", "Billing is owned by Lin Mei."),
    ],
)
def test_a_statement_mentions_the_subject_that_it_names(plain, slug, content, text, page_first):
    statement = None if page_first else say(plain, text)
    plain.put_page(slug, content, reasons=["stable_fact"])
    assert mentions(plain, statement or say(plain, text)) == [slug]


def test_about_makes_a_subject_or_finds_its_page(either):
    page(either, "services/billing", "Billing", "service")
    statement = say(either, "Refunds above 500 euros need her approval.", "person/Zelda", "billing", "CI/CD")
    assert mentions(either, statement) == ["services/billing", "subjects/ci-cd", "subjects/zelda"]
    assert {name: each.type for name, each in made(either).items()} == {"Zelda": "person", "CI/CD": "subject"}
    say(either, "The pipeline has four stages.", "system/CI/CD")
    assert made(either)["CI/CD"].type == "system"
    assert mentions(either, say(either, "Invoices are sent at noon.", "services/billing")) == ["services/billing"]


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("Zelda", ["Billing is owned by Zelda.", "Zelda works from Lisbon on Mondays.", "Zelda speaks Portuguese."]),
        ("林梅", ["搜索服务由林梅负责。", "林梅在杭州工作。", "同义词表每周由林梅审核。"]),
    ],
)
def test_a_name_that_statements_keep_using_becomes_a_subject(plain, name, said):
    for text in said:
        assert not made(plain)
        say(plain, text)
    assert list(made(plain)) == [name]
    assert current(plain, name) == said[::-1]


def test_a_word_that_only_starts_sentences_is_no_subject(plain):
    for text in ("Backups run on Mondays.", "Backups are tested on Mondays.", "Backups get a label on Mondays."):
        say(plain, text)
    assert not made(plain)
    assert list(possible_names("See docs/Setup.md, `Config` and README in The Hague.")) == ["See", "Hague"]


def test_a_subject_is_never_wider_than_its_statements(either):
    ana, bo = (either.acting(either.add_agent(name).name) for name in ("ana", "bo"))
    say(ana, "The sale to Nightingale closes in May.", "project/Nightingale", scope="private")
    say(ana, "The lawyers for Nightingale sit in Leeds.", scope="private")
    say(bo, "The canteen is beside Nightingale.")
    assert made(ana)["Nightingale"].scope == "agent:ana"
    assert not made(bo, include_deleted=True)
    assert texts(bo, "What are all our projects?") == []

    say(bo, "The meeting room has eight chairs.", "Nightingale")
    assert made(ana)["Nightingale"].scope == "shared"
    assert (len(current(ana, "Nightingale")), len(current(bo, "Nightingale"))) == (4, 2)


def test_a_private_repeat_of_a_shared_statement_gives_it_no_subject(plain):
    ana = plain.acting(plain.add_agent("ana").name)
    say(plain, "The audit takes place in May.")
    say(ana, "The audit takes place in May.", "project/Nightingale", scope="private")
    assert not made(plain)


def test_statements_of_format_1_gain_their_links_and_subjects(plain):
    said = ["Billing is owned by Zelda.", "Zelda works from Lisbon.", "Zelda speaks Portuguese.", "We pay Tom."]
    page(plain, "people/tom", "Tom")
    ids = [say(plain, text).id for text in said]
    store = plain._store
    unlinked = Batch(delete=[made(plain)["Zelda"].id], unlink=store.links(ids, "out", ["MENTIONS"]))
    store.write(lambda head: replace(unlinked, head=replace(head, format=1)))
    with Brain(model="none") as upgraded:
        assert (current(upgraded, "Zelda"), current(upgraded, "Tom")) == (said[2::-1], said[3:])


def test_a_subject_goes_and_comes_back_with_its_last_statement(either):
    first, second = (say(either, text, "Nightingale") for text in ("The deal closes in May.", "Leeds has the papers."))
    either.forget(first.id)
    assert made(either)
    either.forget(second.id)
    assert not made(either)
    assert not either.query("Nightingale").results
    either.restore_memory(first.id)
    assert current(either, "Nightingale") == ["The deal closes in May."]
    either.undo(either.changes(newest_first=True).changes[0].seq)
    assert not made(either)


@pytest.mark.parametrize("forgotten_first", [True, False])
def test_a_purge_leaves_no_name_behind(plain, tmp_path, forgotten_first):
    statement = say(plain, "The deal closes in May.", "project/Nightingale")
    plain.compact()
    if forgotten_first:
        plain.forget(statement.id)
    plain.purge(statement.id)
    files = [file for file in (tmp_path / "home").rglob("*") if file.is_file()]
    assert files
    assert [file.name for file in files if b"nightingal" in file.read_bytes().lower()] == []


def test_a_subject_that_someone_wrote_in_or_linked_stays(plain):
    statement = say(plain, "They both joined in May.", "Zelda", "Marco", "Priya", "Tariq")
    zelda = plain.get_page("Zelda")
    plain.put_page(zelda.slug, zelda.content + "\nShe leads the payments team.", reasons=["stable_fact"])
    plain.add_link("Marco", "Priya", "reports_to")
    plain.forget(statement.id)
    assert set(made(plain)) == {"Zelda", "Marco", "Priya"}
    plain.remove_link("Marco", "Priya")
    assert set(made(plain)) == {"Zelda"}


def test_a_deleted_subject_stays_deleted_until_a_caller_names_it(plain):
    for text in ("We pay Acme monthly.", "The chairs came from Acme.", "Our contact at Acme is away."):
        say(plain, text)
    plain.delete_page("subjects/acme")
    say(plain, "The lease with Acme ends in 2031.")
    assert not made(plain)
    say(plain, "They deliver before noon.", "Acme")
    assert len(current(plain, "Acme")) == 5


def test_a_written_page_takes_the_place_of_a_made_subject(plain):
    statement = say(plain, "She approves all refunds.", "Zelda")
    page(plain, "team/zelda-okoro", "Zelda")
    assert not made(plain)
    assert mentions(plain, statement) == ["team/zelda-okoro"]


@pytest.mark.parametrize("by_undo", [True, False])
def test_subjects_merge_and_split_by_their_aliases(either, by_undo):
    english, chinese = "Invoices are sent at noon.", "退款需要两个人批准。"
    say(either, english, "system/Billing")
    say(either, chinese, "system/计费服务")
    page(either, "people/zelda", "Zelda")
    either.add_link("Zelda", "计费服务", "owns")

    either.set_aliases("Billing", ["计费服务"])
    assert list(made(either)) == ["Billing"]
    assert current(either, "Billing") == [chinese, english]
    assert [link.to_slug for link in either.get_links("Zelda").links] == ["subjects/billing"]

    either.undo(either.changes(newest_first=True).changes[0].seq) if by_undo else either.set_aliases("Billing", [])
    assert (current(either, "Billing"), current(either, "计费服务")) == ([english], [chinese])
    assert [link.to_slug for link in either.get_links("Zelda").links] == ["subjects/计费服务"]


def test_a_merged_subject_is_read_by_either_name(plain):
    say(plain, "Invoices are sent at noon.", "Billing", "计费服务")
    plain.set_aliases("Billing", ["计费服务"])
    assert plain.get_page("计费服务").slug == "subjects/billing"


def test_aliases_are_only_for_pages_that_are_not_statements(plain):
    with pytest.raises(InvalidInput, match="statement"):
        plain.set_aliases(say(plain, "Invoices are sent at noon.").slug, ["noon"])
    with pytest.raises(NotFound):
        plain.set_aliases("nobody", ["Zed"])


def test_subjects_survive_an_export_and_an_import(plain, tmp_path):
    say(plain, "Billing is owned by Claude.", "person/Claude")
    plain.export(tmp_path / "out")
    assert not list((tmp_path / "out" / "subjects").glob("[cC][lL][aA][uU][dD][eE].md"))
    with Brain(home=tmp_path / "other", model="none") as other:
        other.import_folder(tmp_path / "out")
        assert [each.type for each in made(other).values()] == ["person"]


@pytest.mark.parametrize(
    ("subject", "old", "new", "before", "now"),
    [
        ("Billing", "Billing is owned by Zelda.", "Marco owns Billing.", "Who owned billing before?", "Billing?"),
        ("计费服务", "计费服务由林梅负责。", "计费服务由王伟负责。", "计费服务之前由谁负责？", "计费服务由谁负责？"),
    ],
)  # fmt: skip
def test_what_was_replaced_is_in_the_timeline_and_comes_only_when_asked_for(either, subject, old, new, before, now):
    first = say(either, old, subject, at=datetime(2025, 3, 5, 12, tzinfo=UTC))
    say(either, new, subject, replaces=[first.id])
    assert current(either, subject) == [new]
    entries = either.get_timeline(subject).entries
    assert [(each.summary, each.detail) for each in entries] == [(new, ""), (old, "No longer true.")]
    assert entries[1].date.startswith("2025-03-0")
    assert texts(either, now) == [new]
    packet = either.recall(before)
    assert [item.text for item in packet.items] == [new, old]
    assert "no longer true" in packet.rendered


@pytest.mark.parametrize(
    ("names", "link_type", "question", "answer"),
    [
        (("Marco", "Priya"), "reports_to", "Who does Marco report to?", "Marco reports to Priya."),
        (("Marco", "Priya"), "reports_to", "who is marco's boss", "Marco reports to Priya."),
        (("王伟", "林梅"), "汇报给", "王伟向谁汇报？", "王伟 汇报给 林梅."),
    ],
)
def test_a_packet_states_a_typed_link(either, names, link_type, question, answer):
    for name in names:
        page(either, name, name, "note")
    either.add_link(*names, link_type)
    packet = either.recall(question)
    assert f"> {answer}" in packet.rendered
    assert "typed link" in next(item.why for item in packet.items if item.kind == "link")
    either.feedback(packet_id=packet.id, verdict="helpful")
    assert texts(either, "What is the capital of Peru?") == []


def test_a_private_link_is_stated_only_to_its_author(either):
    ana = either.acting(either.add_agent("ana").name)
    for name in ("Marco", "Priya"):
        page(either, f"people/{name}", name)
    ana.add_link("Marco", "Priya", "dislikes", scope="private")
    assert "dislikes" in ana.recall("What about Marco?").rendered
    assert "dislikes" not in either.recall("What about Marco?").rendered


@pytest.mark.parametrize(
    ("first", "second", "person", "two_steps"),
    [
        ("Billing is owned by Zelda.", "Zelda reports to Priya.", "Zelda", "Who manages the person who owns billing?"),
        ("计费服务由林梅负责。", "林梅的上级是王伟。", "林梅", "负责计费服务的人向谁汇报？"),
    ],
)
def test_recall_takes_a_second_step(embedded, first, second, person, two_steps):
    say(embedded, first, f"person/{person}")
    say(embedded, second)
    say(embedded, "The canteen closes at three.", "place/Canteen")
    packet = embedded.recall(two_steps)
    assert {item.text for item in packet.items} == {first, second}
    assert embedded.recall(two_steps, budget_tokens=packet.tokens - 5).tokens <= packet.tokens - 5
    assert texts(embedded, "How do I reverse a linked list?") == []


def test_a_second_step_says_why_and_is_taken_only_for_what_is_unanswered(either):
    say(either, "Billing is owned by Zelda.", "system/Billing", "person/Zelda")
    page(either, "people/priya", "Priya")
    either.add_link("Zelda", "Priya", "reports_to")
    *_, step = either.recall("Who manages the person who owns billing?").items
    assert (step.text, step.why) == ("Zelda reports to Priya.", "a second step, through Zelda")
    assert texts(either, "Who owns billing?") == ["Billing is owned by Zelda."]


def test_a_second_step_brings_no_old_statement_without_the_newer(embedded):
    say(embedded, "Billing is owned by Zelda.", "person/Zelda")
    old, new = "Zelda reports to Priya.", "Zelda reports to Marco now."
    say(embedded, old, at=datetime.now(UTC) - timedelta(days=9))
    say(embedded, new)
    given = texts(embedded, "Who manages the person who owns billing?")
    assert new in given
    assert old not in given[: given.index(new)]


@pytest.mark.parametrize("question", ["What are all our projects?", "list our projects", "我们有哪些项目？"])
def test_recall_lists_the_subjects_of_a_type(embedded, question):
    say(embedded, "The launch is in May.", "project/Atlas", "person/Zelda")
    page(embedded, "work/borealis", "Borealis", "project")
    assert "Atlas, Borealis" in texts(embedded, question)
    assert texts(embedded, "What are good projects for learning Haskell?") == []


@pytest.mark.parametrize("question", ["What changed this month?", "这个月有什么变化？"])
def test_recall_tells_what_changed_in_a_period(either, question):
    say(either, "The canteen closes at three.", at=datetime.now(UTC) - timedelta(days=70))
    said = {"Invoices are sent at noon.": "Billing", "The index has nine shards.": "Catalogue"}
    for text, subject in said.items():
        say(either, text, subject)
    assert texts(either, question) == list(said)[::-1]
    assert texts(either, "What changed in Billing this month?") == ["Invoices are sent at noon."]
    assert texts(either, "What changed in Kubernetes this month?") == []
