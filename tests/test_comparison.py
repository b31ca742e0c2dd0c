import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from platformdirs import user_cache_path

from graphmem.language.comparison import compare
from graphmem.model.relations import Relation
from graphmem.search.embedding import load_embedder
from graphmem.settings import DEFAULT_MODEL

REPEAT, CONTRADICTION, UNSURE, DISTINCT = Relation

# The known statement, the new one, and how the new one stands to it.
CASES = [
    ("We deploy on Tuesdays", "Deploys happen every Tuesday", REPEAT),
    ("We deploy on Tuesdays", "On Tuesdays, we deploy.", REPEAT),
    ("Ana maintains billing", "Billing is maintained by Ana", REPEAT),
    ("The timeout is 120s", "The timeout is two minutes", REPEAT),
    ("Never squash merges", "Don't squash merges", REPEAT),
    ("Search uses Redis. Ana owns the index.", "Ana owns the index", REPEAT),
    ("超时是三十秒", "超时为 ３０ 秒", REPEAT),
    ("小王负责计费", "计费由小王负责", REPEAT),
    ("Use tabs in Makefiles", "Never use tabs in Makefiles", CONTRADICTION),
    ("Billing listens on 8443", "Billing listens on 9443", UNSURE),
    ("Billing listens on 8443", "Billing moved to port 9443", UNSURE),
    ("Service 1 listens on 8001", "Service 1 listens on 8002", UNSURE),
    ("We use Python 3.11", "We use Python 3.12", UNSURE),
    ("We deploy on Tuesdays", "We deploy on Thursdays", UNSURE),
    ("The audit is on 3 May", "The audit is on June 4", UNSURE),
    ("Logs live in /var/log/app", "Logs live in /srv/logs", UNSURE),
    ("The default shell is Bash", "The default shell is PowerShell", UNSURE),
    ("The cache holds 18 items", "The cache holds 20 items", UNSURE),
    ("Enable tracing", "Disable tracing", UNSURE),
    ("Prefer tabs over spaces", "Prefer spaces over tabs", UNSURE),
    ("We use Travis", "We switched from Travis to Buildkite", CONTRADICTION),
    ("Ana maintains billing", "Ana no longer maintains billing", CONTRADICTION),
    ("周五要发版", "周五不要发版", CONTRADICTION),
    ("最多重试三次", "最多重试 5 次", UNSURE),
    ("端口是 8080", "端口从 8080 改成 9090", CONTRADICTION),
    ("The default branch is main", "The default branch is protected", UNSURE),
    ("A calls B", "B calls A", UNSURE),
    ("Ana maintains Bob's fork", "Ana's fork is maintained by Bob", UNSURE),
    ("Use tabs in Makefiles", "Never use tabs", UNSURE),
    ("We use Redis for queues", "We use Kafka for queues", DISTINCT),
    ("Billing may listen on 8443", "Billing may listen on 9443", UNSURE),
    ("Billing listens on 8443. Ana owns the code.", "Billing listens on 9443", UNSURE),
    ("Ana maintains billing", "Ana maintains search", DISTINCT),
    ("Billing listens on 8443", "Search listens on 9443", DISTINCT),
    ("Billing listens on 8443", "Billing listens on 8443 with TLS", DISTINCT),
    ("Billing listens on 8443 in staging", "Billing listens on 9443 in production", DISTINCT),
    ("Never deploy on Friday", "Never deploy on Monday", DISTINCT),
    ("We support Python 3.11", "We support Python 3.12", DISTINCT),
    ("The job failed on Monday", "The job failed on Tuesday", DISTINCT),
    ("Billing is in Go. The port is 8443.", "Search is in Rust. The port is 9443.", DISTINCT),
    ("测试环境的端口是 8080", "生产环境的端口是 9090", DISTINCT),
]
NEARLY_THE_SAME = [
    ("My name is Sam", "Your name is Sam"),
    ("Ana is a doctor", "Ana has a doctor"),
    ("The order is build, test, deploy", "The order is deploy, build, test"),
    ("Fly to Berlin", "Fly in Berlin"),
    ("Assert x = 1", "Assert x != 1"),
    ("Keep x < 5", "Keep x > 5"),
    ("The engine is in C", "The engine is in C++"),
    ("The offset is 5", "The offset is -5"),
    ("It is in /srv/App", "It is in /srv/app"),
    ("Billing was slow", "Billing is slow"),
    ("The build is green", "The build is green?"),
    ("Ask Ana and Bob", "Ask Ana or Bob"),
    ("Install the agent", "Uninstall the agent"),
    ("Tell Ana not to review the patch", "Do not tell Ana to review the patch"),
    ("上午开会", "下午开会"),
    ("任务导入订单", "The job exports orders"),
    ("The user likes dogs", "用户喜欢猫"),
]
TEMPLATES = [
    "Service {0} listens on 800{0}",
    "Ticket 4{0} is closed",
    "The blue widget {0} works",
    "Widget {0} weighs {0} kg",
    "The port of gateway {0} is 800{0}",
    "The cache for widget {0} holds 30 items",
    "Ana owns widget {0}",
    "Fact number {0} about the system",
    "svc-{0} listens on 800{0}",
    "工单 {0} 已关闭",
    "{0}号机器的端口是 800{0}",
]


@pytest.fixture(scope="module")
def model():
    return load_embedder(DEFAULT_MODEL, user_cache_path("graphmem"))


@pytest.mark.parametrize(("known", "new", "relation"), CASES)
def test_relation_with_and_without_a_model(known, new, relation, model):
    assert compare(new, known, None) is relation
    assert compare(new, known, model) is relation


@pytest.mark.parametrize(("one", "other"), NEARLY_THE_SAME)
def test_a_small_difference_in_meaning_is_never_merged(one, other, model):
    assert REPEAT not in (compare(one, other, model), compare(other, one, model))


@pytest.mark.parametrize("template", TEMPLATES)
def test_one_template_about_different_things(template):
    assert compare(template.format(2), template.format(1), None) is DISTINCT


@pytest.mark.parametrize(
    ("new", "relation"),
    [("缓存保留三天", REPEAT), ("缓存保留五天", UNSURE), ("订单保留五天", DISTINCT)],
)
def test_a_model_sees_across_languages(new, relation, model):
    assert compare(new, "Keep the cache for 3 days", model) is relation
    assert compare(new, "Keep the cache for 3 days", None) is DISTINCT


def test_a_long_document_repeats_only_as_a_copy():
    document = " ".join(f"Service {n} listens on {8000 + n}." for n in range(5000))
    assert compare(document + "\n", document, None) is REPEAT
    assert compare(document + " Ana owns them.", document, None) is DISTINCT


WORDS = sorted({word for known, new, _ in CASES for word in f"{known} {new}".split()})
texts = st.lists(st.sampled_from(WORDS) | st.text(max_size=3), max_size=6).map(" ".join)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(texts, texts)
def test_a_new_detail_is_never_a_repeat(shared, more):
    assert compare(shared, shared, None) is REPEAT
    assert compare(f"{shared} zebra", f"{shared} {more}", None) is not REPEAT
