import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphmem.errors import InvalidInput
from graphmem.text.markdown.front_matter import split_front_matter
from graphmem.text.markdown.timeline import Entry, add_entry, read_timeline, split_timeline

DAY = "2026-03-01"


def entries(page):
    return read_timeline(split_timeline(split_front_matter(page)[1])[1])


@pytest.mark.parametrize("marker", ["<!-- timeline -->", "<!--Timeline-->", "--- timeline ---"])
def test_a_marker_separates(marker):
    assert split_timeline(f"## History\nTruth\n\n{marker}\n\nLater\n") == ("## History\nTruth", "Later")


@pytest.mark.parametrize("heading", ["## Timeline", "## history", "## 时间线"])
def test_a_heading_separates(heading):
    assert split_timeline(f"Truth\n\n---\n\n{heading}\nLater") == ("Truth", f"{heading}\nLater")


@pytest.mark.parametrize("body", ["```\n## Timeline\n```", "`<!-- timeline -->`", "## History of tea", "a\n\n---\nb"])
def test_nothing_else_separates(body):
    assert split_timeline(body) == (body, "")


@pytest.mark.parametrize(
    "line",
    [
        "- **2026-03-01** | Shipped",
        "**2026-03-01** -- Shipped",
        "* 2026-03-01: Shipped",
        "- **2026-03-01:** Shipped",
        "1. 2026/3/1 Shipped",
        "- 2026年3月1日：Shipped",
        "- [[2026-03-01]] — Shipped",
        "- March 1st, 2026 - Shipped",
        "- 1 Mar 2026, Shipped",
        "### 2026-03-01\n\n- Shipped",
        "| Date | Event |\n|---|---|\n| 2026-03-01 | Shipped |",
    ],
)
def test_entries_as_people_type_them(line):
    assert read_timeline(line) == [Entry(DAY, "Shipped")]


def test_source_and_detail():
    timeline = f"- **{DAY}** | call — Agreed — at last\n  One\n\n  - {DAY} two\n- {DAY} Paid [Source: mail]\n\nAside"
    assert read_timeline(timeline) == [
        Entry(DAY, "Agreed — at last", f"One\n\n- {DAY} two", "call"),
        Entry(DAY, "Paid", source="mail"),
    ]


def test_what_is_no_entry():
    assert read_timeline(f"- 2026-13-45 | No\n- 01/02/2026 No\n```\n- {DAY} No\n```") == []


def test_adds_a_separator_and_adds_once():
    entry = Entry(DAY, "Shipped", "All regions.", "Ana")
    page = add_entry("# Billing\n", entry)
    assert page == f"# Billing\n\n<!-- timeline -->\n\n## Timeline\n\n- **{DAY}** | Ana — Shipped\n  All regions.\n"
    assert add_entry(page, entry) == page


@pytest.mark.parametrize("days", [("01", "02", "03"), ("03", "02", "01")])
def test_keeps_the_order_of_the_page(days):
    first, middle, last = (f"- **2026-03-{day}** | x\n" for day in days)
    page = add_entry(f"## Timeline\n{first}{last}\n## Links\n", Entry("2026-03-02", "x"))
    assert page == f"## Timeline\n{first}{middle}{last}\n## Links\n"


@pytest.mark.parametrize(("entry", "cause"), [(Entry("March", "x"), "YYYY-MM-DD"), (Entry(DAY, " "), "summary")])
def test_refuses_a_bad_entry(entry, cause):
    with pytest.raises(InvalidInput, match=cause):
        add_entry("", entry)


PIECES = [*"a字|-*[]()（）#\n\t \u2028", " — ", "```", "&#10;", f"- {DAY} x", "[Source: a]", "<!-- timeline -->", "[["]
TEXT = st.lists(st.sampled_from(PIECES), max_size=8).map("".join).map(str.strip)
PAGES = ["", "```\nopen", "---\na: 1\n---", "## History\nProse", f"## Timeline\n  - {DAY} a\n  - 2026-04-01 b\n"]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.sampled_from(PAGES),
    st.lists(st.builds(Entry, st.dates().map(str), TEXT.filter(bool), TEXT, TEXT), max_size=3),
)
def test_any_text_comes_back(page, added):
    expected = {*entries(page), *added}
    for entry in added:
        page = add_entry(page, entry)
    assert set(entries(page)) == expected
