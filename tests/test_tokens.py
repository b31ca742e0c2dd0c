import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphmem.text.tokens import clip, count_tokens


# The counts are those of OpenAI's tiktoken, with o200k_base.
@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("", 0),
        ("hello world", 2),
        ("部署前先检查redis连接", 6),
        ("def f(x):\n    return x ** 2  # ERR_42", 15),
        ("<|endoftext|>", 7),
        ("🧠\0", 4),
        ("a" * 100_000, 12500),
        ("部" * 100_000, 100000),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_counts_are_those_of_a_real_model(text, tokens):
    assert count_tokens(text) == tokens


def test_a_lone_surrogate_is_counted_and_kept():
    assert count_tokens("a \ud800 b") == 3
    assert clip("a \ud800 b", 2) == "a \ud800"


@pytest.mark.parametrize(
    ("text", "tokens", "kept"),
    [
        ("one two three", 2, "one two"),
        ("one two three", 3, "one two three"),
        ("one two three", 0, ""),
        ("one two three", -1, ""),
        ("🧠🧠", 4, "🧠"),
    ],
)
def test_clip_keeps_what_fits(text, tokens, kept):
    assert clip(text, tokens) == kept


def test_clip_fills_the_budget_from_a_huge_text():
    assert count_tokens(clip("部署前先检查 redis. " * 200_000, 300)) == 300
    assert count_tokens(clip(" " * 2_000_000, 300)) == 300


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.text() | st.text(" \n\tab'1部署🧠\ud800"), st.integers(0, 30))
def test_a_clipped_text_is_a_prefix_within_the_budget(text, tokens):
    kept = clip(text, tokens)
    assert text.startswith(kept)
    assert count_tokens(kept) <= tokens
    assert (kept == text) == (count_tokens(text) <= tokens)
