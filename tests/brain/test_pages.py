from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime

import pytest

from graphmem import Ambiguous, Conflict, Forbidden, InvalidInput, NotFound, StaleVersion, TooLarge
from graphmem.files.workspace.batches import await_vectors
from tests.samples import arrows, slugs, stored_anywhere


def test_a_page_comes_back_as_written_with_its_author(ana, bo):
    content = (
        "---\ntitle: Ana Duarte\ntype: Person\nborn: 1990-04-01\nteams: {billing: [lead, 1.10]}\ntags: [staff]\n---\n"
        "She leads billing. #lisbon\n\n<!-- timeline -->\n- **2026-01-05** | hr — Joined\n"
    )
    written = ana.put_page("People/Ana Duarte", content)
    assert (written.slug, written.status, written.version, written.gate.passed) == (
        "people/ana-duarte",
        "created",
        1,
        True,
    )

    page = bo.get_page("people/ana-duarte")
    assert (page.content, page.title, page.type, page.author) == (content, "Ana Duarte", "person", "ana")
    assert page.frontmatter["born"] == "1990-04-01"
    assert page.frontmatter["teams"] == {"billing": ["lead", "1.10"]}
    assert (page.compiled_truth.strip(), page.tags) == ("She leads billing. #lisbon", ["staff", "lisbon"])
    assert "Joined" in page.timeline
    assert ana.put_page("people/ana-duarte", content).status == "unchanged"


def test_names_that_differ_are_pages_that_differ(brain):
    titles = ["C", "C++", "C#", "公式", "攻势"]
    for title in titles:
        brain.put_page(title, f"Notes on {title} for the team.")
    assert [brain.get_page(title).title for title in titles] == titles
    assert [slugs(brain.query(title))[0] for title in titles] == [title.lower() for title in titles]


def test_a_page_answers_to_its_spellings_and_aliases_and_an_ambiguous_name_is_reported(brain):
    brain.put_page("docs/My Note", "---\naliases: [备忘]\n---\nThe first of two notes.")
    for name in ("My Note", "my-note", "my_note", "备忘", "DOCS/my note"):
        assert brain.get_page(name).slug == "docs/my-note"
    brain.put_page("old/my-note", "The second of two notes.")
    with pytest.raises(Ambiguous) as raised:
        brain.get_page("My Note")
    assert sorted(raised.value.extra["candidates"]) == ["docs/my-note", "old/my-note"]


def test_a_mistyped_name_offers_near_matches(brain):
    brain.put_page("services/billing", "Billing sends the invoices.")
    with pytest.raises(NotFound) as raised:
        brain.get_page("biling")
    assert raised.value.extra["near"] == brain.resolve_slugs("bill").slugs == ["services/billing"]
    assert brain.get_page("biling", fuzzy=True).slug == "services/billing"


@pytest.mark.parametrize(
    ("slug", "content", "error"),
    [
        ("../etc", "Some text here.", InvalidInput),
        ("?!", "Some text here.", InvalidInput),
        ("x" * 256, "Some text here.", InvalidInput),
        ("a", " \n", InvalidInput),
        ("a", "字" * 2_000_000, TooLarge),
    ],
    ids=["climbing", "no letters", "long", "empty", "large"],
)
def test_bad_input_is_refused(brain, slug, content, error):
    with pytest.raises(error):
        brain.put_page(slug, content)
    assert brain.list_pages().total == 0


def test_surrogates_and_nuls_are_cleaned_and_a_page_is_blanked_only_on_purpose(brain):
    brain.put_page("a\x00", "The \ud800 server\x00 is in Oslo.")
    assert brain.get_page("a").content == "The \ufffd server is in Oslo."
    assert brain.put_page("a", "", allow_empty=True).version == 2


def test_listing(brain):
    brain.put_page("b", "---\ntype: person\n---\nBo runs search. #staff")
    brain.put_page("a", "---\ntype: person\n---\nAna runs billing.")
    midway = datetime.now(UTC)
    brain.put_page("c", "The office is in Lisbon. #Staff")
    brain.put_page("d", "The old office was in Porto.")
    brain.delete_page("d")
    assert slugs(brain.list_pages()) == ["c", "a", "b"]
    assert slugs(brain.list_pages(type="person", sort="slug")) == ["a", "b"]
    assert slugs(brain.list_pages(tag="#staff", sort="updated_asc")) == ["b", "c"]
    assert slugs(brain.list_pages(updated_after=midway, include_deleted=True)) == ["d", "c"]
    page = brain.list_pages(sort="slug", offset=1, limit=1)
    assert (slugs(page), page.total) == (["b"], 3)


def test_a_deleted_page_is_hidden_and_comes_back_with_its_links(brain):
    brain.put_page("zebra", "Zebras have stripes, unlike a [[horse]].")
    brain.put_page("horse", "Horses pull carts. See [[zebra]].")
    brain.add_link("horse", "zebra", "cousin_of")
    before = arrows(brain.traverse_graph("horse"))

    brain.delete_page("zebra")
    with pytest.raises(NotFound, match="restore_page"):
        brain.get_page("zebra")
    assert "zebra" not in slugs(brain.query("stripes"))
    assert brain.get_links("horse").links == brain.get_backlinks("horse").links == []
    assert brain.get_page("zebra", include_deleted=True).status == "deleted"

    brain.restore_page("zebra")
    assert slugs(brain.query("stripes"))[0] == "zebra"
    assert arrows(brain.traverse_graph("horse")) == before


def test_history_and_revert(ana, bo):
    ana.put_page("port", "Billing listens on 8443.")
    bo.put_page("port", "Billing listens on 9443.", overwrite=True)
    assert ana.revert_version("port", 1, overwrite=True).version == 3
    history = [(old.version_id, old.author, old.content[-5:]) for old in bo.get_versions("port").versions]
    assert history == [(3, "ana", "8443."), (2, "bo", "9443."), (1, "ana", "8443.")]
    assert (slugs(bo.search("9443")), slugs(bo.search("8443"))) == ([], ["port"])
    with pytest.raises(NotFound):
        ana.revert_version("port", 9)


def test_tags_outlive_edits_and_go_with_their_last_page(brain):
    brain.put_page("a", "Ana runs billing. #staff")
    brain.add_tag("a", "#Lisbon")
    assert brain.add_tag("a", "lisbon").status == "unchanged"
    brain.put_page("a", "Ana runs billing and search. #lead")
    assert brain.get_tags("a").tags == ["lead", "Lisbon"]
    brain.remove_tag("a", "lisbon")
    assert (brain.get_tags("a").tags, brain.stats().nodes["tag"]) == (["lead"], 1)


def test_timeline_entries_that_arrive_at_once_all_land(brain):
    brain.put_page("a", "Ana runs billing.")
    with ThreadPoolExecutor(4) as pool:
        list(
            pool.map(
                lambda day: brain.add_timeline_entry("a", date(2026, 1, day), f"Day {day}", source="log"), range(1, 7)
            )
        )
    found = brain.get_timeline("a", after=date(2026, 1, 2), before=date(2026, 1, 5), limit=3).entries
    assert [(each.summary, each.source) for each in found] == [("Day 5", "log"), ("Day 4", "log"), ("Day 3", "log")]
    assert len(brain.get_timeline("a").entries) == 6
    assert brain.get_page("a").compiled_truth.strip() == "Ana runs billing."


def test_a_long_page_is_chunked_by_heading_and_an_edit_embeds_only_what_changed(brain):
    sections = [f"## Part {n}\n\n" + f"Machine{n} hums along quietly in the cellar. " * 25 for n in range(24)]
    brain.put_page("manual", "\n\n".join(sections))
    assert brain.search("machine17").results[0].chunk_text.startswith("## Part 17")
    await_vectors(brain.stats, lambda *progress: None)
    chunks = brain.stats().nodes["chunk"]
    brain.put_page("manual", "\n\n".join(sections).replace("Machine17", "Engine17"))
    assert (brain.stats().nodes["chunk"], brain.stats().pending_embeddings) == (chunks, 0)


class TestManyWriters:
    def test_the_version_last_read_is_expected(self, ana, bo):
        ana.put_page("plan", "We ship in May.")
        ana.get_page("plan")
        ana.put_page("plan", "We ship in June.")
        bo.add_tag("plan", "release")
        ana.put_page("plan", "We ship in July.")
        bo.put_page("plan", "We ship in August.", overwrite=True)
        for _ in range(2):
            with pytest.raises(StaleVersion) as raised:
                ana.put_page("plan", "We ship in September.")
        current = raised.value.extra["current"]
        assert (current["content"], current["author"]) == ("We ship in August.", "bo")
        assert ana.put_page("plan", "We ship in September.", expect_version=current["version"]).status == "updated"
        with pytest.raises(StaleVersion):
            bo.put_page("plan", "This page is new.", expect_version=0)

    def test_no_line_of_eight_agents_vanishes(self, brain, open_brain):
        brain.put_page("list", "The team's shopping list:")
        brains = [brain, open_brain()]
        agents = [brains[n % 2].acting(brain.add_agent(f"agent{n}").name) for n in range(8)]
        read = [agent.get_page("list").content for agent in agents]

        def add_line(n):
            text, expected, refusals = read[n], None, 0
            while True:
                try:
                    agents[n].put_page("list", f"{text}\n- item {n}", expect_version=expected)
                    return refusals
                except StaleVersion as stale:
                    text, expected, refusals = (
                        stale.extra["current"]["content"],
                        stale.extra["current"]["version"],
                        refusals + 1,
                    )

        with ThreadPoolExecutor(8) as pool:
            refusals = list(pool.map(add_line, range(8)))
        assert sorted(brain.get_page("list").content.splitlines()[1:]) == [f"- item {n}" for n in range(8)]
        assert refusals.count(0) == 1

    def test_a_request_sent_again_is_not_done_again(self, ana, bo):
        once = ana.acting(idempotency_key="k1")
        first = once.put_page("plan", "We ship in May.")
        bo.put_page("plan", "We ship in June.", overwrite=True)
        assert once.put_page("plan", "We ship in May.") == first
        assert bo.get_page("plan").content == "We ship in June."
        with pytest.raises(InvalidInput, match="different request"):
            once.put_page("plan", "We ship in July.")
        assert bo.acting(idempotency_key="k1").put_page("plan", "We ship in July.").status == "updated"


class TestPurge:
    def test_nothing_keeps_the_text(self, brain, ana, request, tmp_path):
        word, once = "xylophonic", ana.acting(idempotency_key="k")
        brain.put_page("other", "Another page, about the [[launch]].")
        once.put_page("launch", f"---\ntags: [{word}]\n---\n# The {word} launch\nIt is {word}. See [[other]].")
        ana.put_page("launch", f"# The {word} launch\nIt is very {word}.")
        ana.add_link("other", "launch", context=f"so {word}")
        ana.put_page("launch", f"---\ntype: crystal\n---\nAlways be {word}.")
        brain.query(word)
        assert stored_anywhere(request, tmp_path / "home", "xylophon")

        with pytest.raises(Forbidden):
            ana.purge_page("launch")
        assert "backups and exports" in brain.purge_page("launch").out_of_reach
        assert stored_anywhere(request, tmp_path / "home", "xylophon") == []
        assert (
            brain.resolve_slugs(word).slugs == brain.get_links("other").links == brain.list_proposals().proposals == []
        )
        with pytest.raises(NotFound):
            brain.get_versions("launch")
        with pytest.raises(Conflict, match="purged"):
            once.put_page("launch", f"---\ntags: [{word}]\n---\n# The {word} launch\nIt is {word}. See [[other]].")

    def test_a_purged_fact_leaves_the_log_and_other_processes(self, brain, ana, bo, open_brain, request, tmp_path):
        other = open_brain()
        slug = ana.remember("The xylophone is stored in room 12.").slug
        assert bo.remember("The xylophone is stored in room 12").status == "merged"
        assert other.resolve_slugs("xylophone").slugs == [slug]
        brain.purge_page(slug)
        assert other.resolve_slugs("xylophone").slugs == other.query("xylophone").results == []
        assert stored_anywhere(request, tmp_path / "home", "xylophon") == []
