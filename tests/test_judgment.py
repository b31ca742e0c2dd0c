import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from platformdirs import user_cache_path

from graphmem.language.judgment import Judge, is_filler, reports_status
from graphmem.language.judgment.examples import KINDS, read_examples
from graphmem.search.embedding import load_embedder
from graphmem.settings import DEFAULT_MODEL

CACHE = Path(os.environ.get("GRAPHMEM_CACHE") or user_cache_path("graphmem"))

FILLER = [
    *("ok", "OK!", "HEARTBEAT_OK", "Running tests now...", "ok thanks", "Sure, one moment.", "👍", "...", "", " \n"),
    *("Thanks! Let me know if you need anything else.", "Installing packages…", "Uploading 45%", "hi there 👋"),
    *("好的，收到", "嗯嗯", "好的好的谢谢", "正在运行测试……", "处理中，请稍候", "哈哈哈哈"),
]
PAGES = [
    *("Billing listens on 8443", "Redis", "# Ana\nEngineer", "v2", "first draft", "C++", "42", "# Hello", "Nook"),
    *("Running shoes", "Testing strategy", "Building 7 is closed now", "ok, billing moved to 9443", "No tabs"),
    *("Reading list: Dune, Emma...", "Loading takes 40%", "周五要发版", "好感度", "行程", "收到货后七天内可退"),
]
KEPT = {
    "Billing listens on 8443": "knowledge",
    "We deploy on Tuesdays": "knowledge",
    "Deploys happen every Tuesday": "knowledge",
    "Ana maintains billing": "knowledge",
    "The token lives in .env": "knowledge",
    "Release 4.2 was built from commit 8f14e45fceea167a5a36dedd4bea2543c1b2a9d7": "knowledge",
    "The production workspace is 123e4567-e89b-12d3-a456-426614174000": "knowledge",
    "周五要发版": "knowledge",
    "周五不要发版": "knowledge rule",
    "Use tabs in Makefiles": "rule",
    "Never use tabs in Makefiles": "rule",
    "以后用中文回答": "rule",
    "From now on, keep your answers short": "rule",
    "Always push to main": "rule",
    "以后回答简短一点": "rule",
    "To renew a library card, log in, open Account, confirm your address, then pay the fee.": "skill",
    "When a choice is hard, list what you would regret rather than what you would gain.": "strategy",
    "导出一直超时，加内存没用，后来发现是少了分页，加上就好了。": "experience",
}


@pytest.fixture(scope="module")
def judge():
    return Judge(load_embedder(DEFAULT_MODEL, CACHE), CACHE)


@pytest.fixture(scope="module")
def by_form():
    return Judge(None, CACHE)


@pytest.fixture(params=["judge", "by_form"])
def either(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("text", FILLER)
def test_filler_is_chatter(by_form, text):
    assert is_filler(text)
    assert by_form.judge(text).chatter


@pytest.mark.parametrize("text", PAGES)
def test_a_short_page_is_not_filler(text):
    assert not is_filler(text)


def test_examples_are_distinct_and_none_worth_keeping_is_filler():
    examples = list(read_examples())
    assert len({example.text for example in examples}) == len(examples)
    assert [text for text, kind, _ in examples if KINDS[kind].layer != "none" and is_filler(text)] == []


@pytest.mark.parametrize(("text", "layers"), KEPT.items())
def test_what_lasts_is_kept_in_its_layer(either, text, layers):
    assert text not in {example.text for example in read_examples()}
    assert either.judge(text).layer in layers.split()


@pytest.mark.parametrize(
    "text", ["what's the weather like in Rome?", "Let me open that folder and check.", "帮我把这张图裁一下", "困死我了"]
)
def test_what_passes_is_refused(either, text):
    assert either.judge(text).layer == "none"


@pytest.mark.parametrize("text", ["never mind the header", "we can leave that for later", "那个以后再说"])
def test_a_dismissal_is_not_a_rule(either, text):
    assert either.judge(text).layer == "none"


@pytest.mark.parametrize("text", ["the disk is full", "the build is broken again", "磁盘满了"])
def test_a_trouble_report_is_neither_kept_nor_small_talk(either, text):
    judgment = either.judge(text)
    assert (judgment.layer, judgment.small_talk) == ("none", False)


@pytest.mark.parametrize("text", ["Remember that I feel sleepy", "Please remember: the blue one", "记住，今天好热"])
def test_a_request_to_remember_is_a_reason(by_form, text):
    assert "user_asked" in by_form.judge(text).reasons


@pytest.mark.parametrize(
    "text", ["Do you remember that film?", "remember that time we got lost lol", "记住了", "记住：好的"]
)
def test_the_word_remember_is_not_a_request(by_form, text):
    assert "user_asked" not in by_form.judge(text).reasons


def test_a_decision_with_its_reason_answers_both_questions(judge):
    assert judge.judge("We decided on Fastly because it purges faster.").reasons == {"decision", "rationale"}


def test_a_long_text_is_judged_by_its_best_part(judge):
    thanks = "Thanks so much, it was lovely to talk! Hope you have a great evening. " * 8
    facts = (
        "The ledger service stores amounts in cents. Its database is in Dublin and belongs to the finance team. " * 6
    )
    assert judge.judge(thanks).layer == "none"
    assert judge.judge(f"{thanks}\n\n{facts * 3000}").layer == "knowledge"
    assert judge.judge("2025-01-01T10:00:00Z INFO GET /ping status=200 3ms\n" * 40_000).layer == "none"


@settings(derandomize=True, deadline=None)
@given(st.text(st.characters(exclude_categories=())) | st.sampled_from(["a\0b", "x\ud800", "ha" * 79 + "x", *KEPT]))
def test_any_text_gets_a_consistent_judgment(judge, text):
    judgment = judge.judge(text)
    assert bool(judgment.reasons) == (judgment.layer != "none")
    assert judgment.best_layer != "none"
    assert judgment.layer in ("none", judgment.best_layer)
    assert not judgment.chatter or judgment.layer == "none"


@pytest.mark.parametrize(
    ("text", "passing"),
    [
        ("the migration is still running", True),
        ("staging is down until Friday", True),
        ("The invoice hasn't been paid yet", True),
        ("目前由 Ana 值班", True),
        ("Billing listens on 8443", False),
        ("If staging is down, use the replica", False),
        ("Stir until smooth", False),
        ("如果主库宕机，就切到从库", False),
    ],
)
def test_reports_status(text, passing):
    assert reports_status(text) is passing


def test_judges_fit_side_by_side_then_read_the_cache_and_mend_it(tmp_path):
    def start(_=None):
        steps = []
        judge = Judge(None, tmp_path, lambda task, done, total: steps.append(done / total))
        return judge.judge("Ana maintains billing"), steps[-1:]

    with ThreadPoolExecutor() as pool:
        (judgment, _), (other, _) = pool.map(start, range(2))
    assert other == judgment
    assert start() == (judgment, [])
    (saved,) = (tmp_path / "judgment").iterdir()
    saved.write_bytes(saved.read_bytes()[:1000])
    assert start() == (judgment, [1])


def test_a_cached_judge_needs_no_heavy_library(by_form):
    script = (
        "import sys, pathlib; from graphmem.language.judgment import Judge;"
        "Judge(None, pathlib.Path(sys.argv[1])).judge('Ana maintains billing');"
        "assert not {'scipy', 'sklearn', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, CACHE], check=True)


def test_the_default_model_needs_no_fitting(tmp_path):
    """If this fails, run scripts/fit_gate.py."""
    tasks = []
    Judge(load_embedder(DEFAULT_MODEL, CACHE), tmp_path, lambda task, done, total: tasks.append(task))
    assert tasks == []
