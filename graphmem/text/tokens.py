"""Measure text in tokens, as a language model's context window does."""

import toktok

# GPT-4o's vocabulary. It is compiled into toktok, which unpacks it on first use.
_ENCODING = "o200k_base"
_LONGEST_TOKEN = 128  # characters


def count_tokens(text: str) -> int:
    """Count a text's tokens. A string such as `<|endoftext|>` counts as the ordinary text that it is."""
    return int(toktok.batch_count([_encodable(text)], _ENCODING, threads=1)[0])


def clip(text: str, tokens: int) -> str:
    """Return the start of the text, as far as fits in `tokens`. A character is never cut in two."""
    tokens = max(tokens, 0)
    kept = _encodable(text[: tokens * _LONGEST_TOKEN])
    # A cut can change how the last word splits, so what is kept is counted again.
    while len(shorter := toktok.truncate(kept, tokens, _ENCODING)[0]) < len(kept):
        kept = shorter
    return text[: len(kept)]


def _encodable(text: str) -> str:
    """Return a text of the same length, with a question mark for each lone surrogate."""
    return text.encode(errors="replace").decode()
