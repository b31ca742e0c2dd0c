import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphmem.errors import InvalidInput
from graphmem.genes.model import Route
from graphmem.genes.routing_table import has_routing_table, read_routes, without_routes, write_routes

ROUTE = Route(name="Release", signals=["ship it", "发版"], loads=["a b", "dir/c"], note="Tuesdays")
HEAD = "| Task | Signals | Load | Note |\n| --- | --- | --- | --- |\n"
TABLE = HEAD + "| Release | ship it, 发版 | [[a b]], [[dir/c]] | Tuesdays |\n"


def test_writes_the_plain_form():
    assert write_routes([ROUTE]) == TABLE


@pytest.mark.parametrize(
    "text",
    [
        TABLE.replace("\n", "\r\n"),
        HEAD + "| **Release** | ship it<br>发版 | [[a b|x]] and [[dir/c\\|y]] | Tuesdays |\n| | | | |",
        HEAD + "| Release | ship it | [x](a%20b.md) | Tuesdays\n| release | 发版 | `dir/c.md` | - |",
        "备注 | 加载文档 | **任务类型** | 触发信号\n:-|:-:|-|-:\nTuesdays | a b.md、dir/c | Release | ship it，发版",
    ],
)
def test_tables_as_people_type_them(text):
    assert has_routing_table(text)
    assert read_routes(text) == [ROUTE]


@pytest.mark.parametrize(
    "text",
    [
        "| Task | Owner |\n|-|-|\n| Ship | Ana |",
        "| Route | Load time |\n|-|-|\n| /home | fast |",
        "| Route | Load |\n|-|-|\n| /home | 80% |",
        f"```\n{TABLE}```",
        f"<!--\n{TABLE}-->",
    ],
)
def test_other_tables_are_left_alone(text):
    assert not has_routing_table(text)
    assert without_routes(text) == text + "\n"


def test_other_columns_and_text_are_kept():
    text = "# Routes\n| Task | Load | Owner |\n|-|-|-|\n| Ship | none | Ana |\nAfter"
    assert read_routes(text) == [Route(name="Ship", note="Owner: Ana")]
    assert without_routes(text) == "# Routes\nAfter\n"


def test_a_bad_row_is_named():
    with pytest.raises(InvalidInput, match=r"line 4\): name"):
        read_routes(TABLE + "| | a | b | |")


PIECES = [*'a字1,;|"`[]()*#-\\ ', "none", "[[", "]]", ".md", "<br>", "<!--", "-->", "%%", " + "]
TEXT = st.lists(st.sampled_from(PIECES), max_size=7).map("".join)
LIST = st.lists(TEXT, max_size=3)
ROUTES = st.builds(Route, name=TEXT.filter(str.strip), signals=LIST, loads=LIST, note=TEXT)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(ROUTES, max_size=2, unique_by=lambda route: route.name.casefold()))
def test_every_route_comes_back(routes):
    assert read_routes(write_routes(routes)) == routes
