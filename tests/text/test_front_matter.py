import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphmem.text.markdown.front_matter import split_front_matter


def read(block):
    values, body = split_front_matter(f"---\n{block}\n---\nBody\n")
    assert body == "Body\n"
    return values


@pytest.mark.parametrize("text", ["2026-03-01", "no", "1.10", "010", ".nan", "1e3", "12:30", "[[页面, b|c]]", "#a #b"])
def test_values_stay_as_written(text):
    assert read(f"标题: {text}") == {"标题": text}


def test_keeps_structure_and_plain_types():
    block = "1: {a: [1, 2.5, true, null, '3']}\nbase: &b {x: 1}\nmore: {<<: *b, y: 2}\ngrid: [[1, 2]]\nup:\n- [[x]]"
    assert read(block) == {
        "1": {"a": [1, 2.5, True, None, "3"]},
        "base": {"x": 1},
        "more": {"x": 1, "y": 2},
        "grid": [[1, 2]],
        "up": ["[[x]]"],
    }


def test_one_slip_does_not_spoil_other_entries():
    block = "title: a: b\nup: [[x]], [[y]]\ntags:\n\t- one\n\t- two\nday: {{date}}\nlist: [a, b]"
    assert read(block) == {
        "title": "a: b",
        "up": "[[x]], [[y]]",
        "tags": ["one", "two"],
        "day": "{{date}}",
        "list": ["a", "b"],
    }


@pytest.mark.parametrize(
    "content",
    [
        '---\ntitle: "unclosed\nprivate: true\n---\n',
        "---\nprivate:true\n---",
        "---\nprivate：true\n---\n",
        "---\ntitle: a\n\tprivate: true\n---\n",
        "---\nstray words\nprivate: true\n---\n",
        "\ufeff\r\n--- \r\nprivate: true\r\n...\r\nBody",
        "---\nprivate: true\n\nThe block was never closed.",
    ],
)
def test_private_is_never_missed(content):
    assert split_front_matter(content)[0]["private"] is True


@pytest.mark.parametrize(
    "content",
    ["---\nJust a line.\n---\nMore", "---\n\nText", "---\n- a\n- b\n---\n", "---\nHi there.\n\nNote: a\n---\n"],
)
def test_a_rule_stays_in_the_body(content):
    assert split_front_matter(content) == ({}, content)


def test_an_empty_block_is_front_matter():
    assert split_front_matter("---\n---\nBody") == ({}, "Body")


BOMB = "a0: &a0 [x, x]\n" + "\n".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}, *a{n - 1}]" for n in range(1, 40))


@pytest.mark.parametrize("block", [BOMB, "a: " + "[" * 100_000, "a: &a [*a]"], ids=["bomb", "deep", "cycle"])
def test_size_is_bounded(block):
    values = read(f"{block}\nprivate: true")
    assert values["private"] is True
    assert len(json.dumps(values)) < 10 * len(block) + 100


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from([*"a1:-[]{}&*!\"'#|>?\n\t \x85\ud800", ": ", "\\0", "\\ud800", "k: "])).map("".join))
def test_anything_gives_json(block):
    json.dumps(split_front_matter(f"---\n{block}\n---\n"), allow_nan=False, ensure_ascii=False).encode()
