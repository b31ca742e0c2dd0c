"""Knowledge notes, and daily records."""

from datetime import date

import pytest

from graphmem import Gene, InvalidInput, Refused, StaleVersion
from graphmem.core.operation import operation
from graphmem.model.wire import Input
from graphmem.pages.daily_records import note_in_record, today
from graphmem.pages.note_format import note_length
from tests.samples import API_KEY, slugs

TEXT = "A write-ahead log makes a change durable before the pages that it touches are written."


@pytest.fixture
def brain(open_brain):
    return open_brain(model="none")


def note(agent, topic="Write-ahead log", type="concept", content=TEXT, **given):
    return agent.put_note(topic, type, content, **given)


def index(agent):
    return agent.list_notes().markdown


@pytest.mark.parametrize(
    ("text", "length"),
    [
        ("用Redis做缓存，别用 in-memory dict。", 9),
        ("---\ntitle: not counted\n---\n1. **Don't** read [this](https://example.com/a/b) — or `x_y`!", 5),
        ("See https://example.com/a?b=c，好。", 3),
    ],
)
def test_a_character_and_a_word_each_count_as_one(text, length):
    assert note_length(text) == length


def test_a_note_is_filed_and_its_index_follows(brain, ana, bo):
    made = note(ana)
    assert made.path == f"概念与方法论/{today()}_Write-ahead-log_概念.md"
    assert note(ana, "发版/回滚", "流程", "字" * 499 + " word").path == f"工作流程/{today()}_发版-回滚_流程.md"
    note(ana, "Quokka", "经验", scope="private")
    assert f"## 概念与方法论\n\n- {today()} [[{made.path[:-3]}|Write-ahead log]] (概念): A write-ahead" in index(bo)
    assert "Quokka" in index(ana)
    assert "Quokka" not in index(bo)
    assert slugs(bo.query("durable change")) == [made.slug]

    with pytest.raises(StaleVersion):
        note(bo, content="A log is replayed after a crash.")
    assert note(bo, content="A log is replayed after a crash.", expect_version=1).version == 2
    assert "replayed" in index(bo)
    bo.delete_page(made.slug)
    assert "Write-ahead" not in index(bo)

    for error, words, given in [
        (InvalidInput, "has 501 字. Distil it", {"content": "字" * 250 + " word" * 251}),
        (InvalidInput, "one of concept", {"type": "gene"}),
        (InvalidInput, "needs a topic", {"topic": "?!"}),
        (Refused, "chatter", {"content": "ok"}),
        (Refused, "secret", {"content": f"Use {API_KEY}"}),
    ]:
        with pytest.raises(error, match=words):
            note(ana, **given)


@pytest.mark.parametrize("login", [None])
def test_folders_in_english(open_brain):
    brain = open_brain(model="none", note_language="en")
    assert note(brain, type="技术").path == f"technical-knowledge/{today()}_Write-ahead-log_technique.md"


def test_a_note_stays_one_by_every_door(brain, folder):
    slug = note(brain).slug
    gene = "## Gene: Log\n**SIGNALS**: a crash\n**STRATEGY**: Replay it."
    for words, edit in [
        ("501 字", lambda: brain.put_page(slug, "word " * 501)),
        ("Distil it", lambda: brain.add_timeline_entry(slug, "2026-01-01", "x", detail="word " * 500)),
        ("under the type concept", lambda: brain.put_page(slug, f"---\ntype: crystal\n---\n{TEXT}")),
        ("gene pool", lambda: brain.put_page(slug, gene)),
        ("gene pool", lambda: brain.put_genes([Gene(name="Log", signals=["a crash"], strategy=TEXT.lower())])),
    ]:
        with pytest.raises(InvalidInput, match=words):
            edit()
    assert brain.put_page("long", "A fact. " * 600).status == "created"

    short, long = "项目经验/2026-01-01_短_经验.md", "项目经验/2026-01-01_长_经验.md"
    assert not brain.import_folder(folder({short: "先备份。", long: "字" * 600})).failed
    assert ("_短_" in index(brain), "_长_" in index(brain)) == (True, False)
    report = brain.import_folder(folder({short: "字" * 600, "other.md": "Another page."}))
    assert [(each.path, "600 字" in each.cause) for each in report.failed] == [(short, True)]
    assert (brain.get_page(short).content, brain.get_page("other").version) == ("先备份。", 1)


@operation("POST /record", "writer", gated=True)
def record(call, section: str, lines: list[str]) -> Input:
    def plan(draft):
        note_in_record(call, draft, date(2026, 3, 1), section, lines)
        return Input()

    return call.commit(plan)


def test_a_daily_record_is_found_and_stays_out_of_the_way(brain, ana):
    for section, lines in [("Done", ["Billing listens on 8443"]), ("Failed", [f"a\n## b {API_KEY}"])] * 2:
        brain.perform(record, {"section": section, "lines": lines})
    page = ana.get_page("daily/2026-03-01")
    assert (page.type, page.version, API_KEY in page.content) == ("daily", 2, False)
    assert "## Done\n\n- Billing listens on 8443\n\n## Failed\n\n- a ## b" in page.content
    assert slugs(ana.query("billing 8443")) == [page.slug]
    assert ana.recall("Which port is it that billing listens on, 8443?").items == []
    assert ana.remember("Billing listens on 9443").status == "created"

    brain.put_page(page.slug, page.content + "\nThe auditors come from Lisbon.\n")
    brain.perform(record, {"section": "Done", "lines": ["One more"]})
    assert "Lisbon" in ana.recall("Where do the auditors come from?").rendered
