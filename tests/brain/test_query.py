from datetime import UTC, datetime

import pytest

from graphmem.files.workspace.batches import await_vectors
from tests.samples import slugs

PAGES = {
    "backups": "The database is copied to cold storage every night, and the copies are kept for thirty days.",
    "leave": "员工每年有十五天带薪年假，需要提前一周向主管申请。",
    "deploy": "部署前先检查redis连接",
    "lunch": "The canteen serves soup on Mondays and fish on Fridays.",
}


@pytest.fixture
def team(ana):
    for slug, content in PAGES.items():
        ana.put_page(slug, content)


def test_found_by_a_paraphrase_in_either_language_and_not_at_all_by_small_talk(team, bo):
    for question, slug in {
        "how long do we retain our data snapshots?": "backups",
        "数据库多久备份一次": "backups",
        "how many vacation days do I get?": "leave",
    }.items():
        hit = bo.query(question).results[0]
        assert (hit.slug, hit.author, hit.chunk_text) == (slug, "ana", PAGES[slug])
        assert "meaning" in hit.why
    assert bo.query("who won the football match").results == []


def test_chinese_is_found_by_word_character_and_the_latin_inside_it(team, bo):
    for word in ("部署", "redis", "查"):
        assert slugs(bo.search(word)) == slugs(bo.query(word))[:1] == ["deploy"]


def test_a_query_is_never_syntax(team, bo):
    many = " ".join(f"w{n}" for n in range(3000))
    for odd in ("a/b:c", "foo AND", '"unclosed', "-x (y", "*", "", "NEAR(a b)", "\\", many):
        assert bo.search(odd).results == []
        assert slugs(bo.search(f"{odd} canteen")) == ["lunch"]
        assert len(bo.query(odd).results) <= len(PAGES)


def test_a_link_brings_a_page_that_shares_no_word_with_the_question(team, ana, bo):
    ana.put_page("lantern", "Project Lantern rewrites the checkout flow. It is led by Okonkwo.")
    ana.put_page("Okonkwo", "Born in 1984; plays the oboe.")
    hits = {hit.slug: hit.why for hit in bo.query("who leads the checkout rewrite?").results}
    assert list(hits)[:2] == ["lantern", "okonkwo"]
    assert "lantern mentions it" in hits["okonkwo"]


def test_a_name_is_known_by_its_capitals_in_full_and_in_pinyin(open_brain):
    brain = open_brain(model="none")
    titles = [
        "The Wire",
        "Haleiwa, Hawaii",
        "Procter &amp; Gamble",
        "Mercury",
        *(f"Mercury ({kind})" for kind in ("planet", "car", "band")),
        "张伟",
        "飞书",
        "嫦娥",
    ]
    for n, title in enumerate(titles):
        brain.put_page(f"p{n}", f"---\ntitle: {title}\n---\nNumber {n} of our notes.")

    def named(question):
        return {hit.title for hit in brain.query(question, 9).results if "named" in hit.why}

    assert (named("who wrote The Wire?"), named("who cut the wire?")) == ({"The Wire"}, set())
    assert named("is Procter & Gamble in Haleiwa?") == {"Haleiwa, Hawaii", "Procter &amp; Gamble"}
    assert named("who owns Mercury?") == {"Mercury"}
    assert named("Change the group: is Zhang Wei on feishu?") == {"张伟", "飞书"}


def test_filters_reach_past_the_first_candidates(brain, folder):
    notes = {f"n{n}.md": f"Anvil anvil anvil, number {n}." for n in range(70)}
    brain.import_folder(folder(notes))
    midway = datetime.now(UTC)
    brain.put_page("smith", "---\ntype: person\n---\nShe once owned a rusty old anvil, among many other tools.")
    assert slugs(brain.query("anvil", types=["person"])) == slugs(brain.query("anvil", since=midway)) == ["smith"]
    assert "smith" not in slugs(brain.query("rusty anvil", until=midway))
    first, second = (brain.search("anvil", 2, offset=offset, snippet_chars=5) for offset in (0, 2))
    assert len({*slugs(first), *slugs(second)}) == 4
    assert first.results[0].chunk_text == "Anvil"


def test_a_huge_page_answers_with_one_chunk(open_brain):
    brain = open_brain(model="none")
    filler = "\n\n".join(f"Paragraph {n} goes on about nothing much. " * 20 for n in range(2400))
    brain.put_page("huge", f"{filler}\n\n## Zeppelins\n\nThe zeppelin is moored at gate 4.")
    (hit,) = brain.query("zeppelin").results
    assert "gate 4" in hit.chunk_text
    assert len(filler) > 2_000_000 > 2000 > len(hit.chunk_text)


@pytest.mark.parametrize("model", ["none", "no-such-folder/model/here"])
def test_without_a_model_words_work_and_the_reply_says_so(open_brain, model):
    brain = open_brain(model=model)
    brain.add_starter_genes()
    brain.put_page("lunch", PAGES["lunch"])
    found = brain.query("what does the canteen serve?")
    assert (slugs(found), "Only words and the graph".lower() in found.notice.lower()) == (["lunch"], True)
    assert brain.route("please delete files or folders that are old").genes[0].name == "RecoverableDelete"
    assert brain.route("nice weather today").genes == []

    brain = open_brain()
    brain.warm_up()
    await_vectors(brain.stats, lambda *progress: None)
    assert slugs(brain.query("食堂周五吃什么")) == ["lunch"]


def test_a_changed_model_is_detected_and_the_vectors_are_rebuilt(team, brain, open_brain):
    before = brain.stats().model
    changed = open_brain(model="sentence-transformers/all-MiniLM-L6-v2")
    changed.warm_up()
    await_vectors(changed.stats, lambda *progress: None)
    assert before != changed.stats().model
    assert slugs(changed.query("how long do we retain our data snapshots?"))[0] == "backups"

    # The process that still has the first model neither compares with the new vectors nor adds to them.
    assert "meaning" not in brain.query("soup on Mondays").results[0].why
    changed.close()
    brain.put_page("parking", "Visitors park behind the library.")
    assert brain.stats().pending_embeddings == 1


@pytest.mark.parametrize(
    "spellings",
    [
        ("maxRetryCount", "max_retry_count", "MAX_RETRY_COUNT", "MaxRetryCount", "max-retry-count"),
        ("1250000", "1,250,000", "1_250_000"),
        ("数据库备份", "數據庫備份"),
    ],
)
def test_each_spelling_finds_the_others(open_brain, spellings):
    brain = open_brain(model="none")
    for number, spelling in enumerate(spellings):
        brain.put_page(f"note-{number}", f"The note {'abcde'[number] * 3} says ({spelling}).")
    for spelling in spellings:
        assert len(brain.search(spelling).results) == len(spellings), spelling


@pytest.mark.parametrize(
    ("question", "page", "word"),
    [
        ("Where is the pangolin kept?", "穿山甲养在东边的第三间屋子里。", "穿山"),
        ("Which room is Pan Junshun's?", "潘均顺住在东边的第三间屋子里。", "junshun"),
        ("Which room is Guo Lin's?", "郭林住在东边的第三间屋子里。", "guo"),
        ("穿山甲養在哪個房間？", "The pangolin is kept in the third room on the east side.", "pangolin"),
    ],
)
def test_a_rare_word_is_matched_across_languages(embedded, question, page, word):
    rivals = {
        "armadillo": "犰狳养在西边的第二间屋子里。"
        if question.isascii()
        else "The armadillo is kept in the west room.",
        "anteater": "李建国住在北边的第五间屋子里。"
        if question.isascii()
        else "The anteater is kept by the north gate.",
    }
    for slug, content in (rivals | {"right": page}).items():
        embedded.put_page(slug, content)
    first = embedded.query(question).results[0]
    assert first.slug == "right"
    assert word in first.why
    assert "right" in [item.source for item in embedded.recall(question).items]
    assert embedded.recall("set a timer for ten minutes").items == embedded.search(question).results == []


@pytest.mark.parametrize(
    ("question", "page", "names", "asked"),
    [
        ("Which room is {}'s?", "{}住在三楼。", ["皮凯蒂", "弗雷斯诺"], ["Piketty", "Fresno"]),
        ("{}住在哪个房间？", "{} has a room upstairs.", ["Piketty", "Lindisfarne"], ["皮凯蒂", "林迪斯法恩"]),
        ("Where do we track {}?", "{}记在表格里。", ["败血症"], ["septicemia"]),  # the dictionary has "septicaemia"
    ],
)
def test_a_word_that_the_dictionary_lacks_is_matched_by_its_sound_or_root(embedded, question, page, names, asked):
    for number, name in enumerate(names):
        embedded.put_page(f"p{number}", page.format(name))
    for number, name in enumerate(asked):
        first = embedded.query(question.format(name)).results[0]
        assert first.slug == f"p{number}"
        assert names[number].lower()[:2] in first.why
