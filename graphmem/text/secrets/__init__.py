"""Find and mask credentials with the standard library alone, so that the hosts' kit can do it too.

`graphmem.gate.secrets` adds a catalog of vendors' keys, and is what the brain uses.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from graphmem.text.secrets.labels import Label, words_of_access
from graphmem.text.secrets.nearby import nearby
from graphmem.text.secrets.sentence import in_sentences
from graphmem.text.secrets.shapes import by_shape, token_like
from graphmem.text.secrets.stated import stated
from graphmem.text.secrets.syntax import in_syntax
from graphmem.text.secrets.tables import in_columns
from graphmem.text.secrets.values import MASK, Span

__all__ = ["MASK", "Secret", "find", "mask", "mask_copies", "mask_together", "take_out", "token_like"]

Detector = Callable[[str], Iterable[Span]]

_BY_LABEL = (stated, in_columns, nearby, in_sentences)
_UNLIKELY_BY_CHANCE = 8  # characters: a value this long is masked even at the end of a word, as in `-pVALUE`

# Both keep each character in its place. Full-width commas and brackets stay as they are, since they end a value.
_NARROW = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F) if chr(code) not in "，；（）？"}
_NARROW |= {0xA0: 0x20, 0x3000: 0x20}
_SPACED = str.maketrans("-_", "  ")
_LOWER = {code: code + 32 for code in range(ord("A"), ord("Z") + 1)}


class Secret(NamedTuple):
    """Says where a secret is: `text[start:end]`, beginning on `line` (from 1). `kind` completes "It holds ..."."""

    kind: str
    start: int
    end: int
    line: int


def find(text: str, keys: Detector, under: str = "") -> list[Secret]:
    """Return the secrets of a text, in order and with no overlap.

    `keys` finds the vendors' keys that have no rule here. `under` is the text's slug or path.
    """
    # A heading ends in its label: `passwords/grafana-db` is read as "grafana db passwords".
    names = under.removesuffix(".md").removesuffix(".txt").translate(_SPACED).split("/")
    names.sort(key=lambda name: any(w.label != Label.LOGIN for w in words_of_access(name, name.translate(_LOWER))))
    head = " ".join(names) + "\n" if under else ""
    secrets = []
    line, counted = 1, 0
    for start, end, kind in _joined(_spans(head + text, keys)):
        if (start := start - len(head)) >= 0:
            line += text.count("\n", counted, start)
            counted = start
            secrets.append(Secret(kind, start, end - len(head), line))
    return secrets


def mask(text: str, keys: Detector, under: str = "") -> str:
    """Return the text with each secret replaced by `MASK`, so that `find` finds nothing in it."""
    return take_out(text, keys, under)[0]


def take_out(text: str, keys: Detector, under: str = "") -> tuple[str, set[str]]:
    """Return the masked text, and the values that were taken out of it."""
    values: set[str] = set()
    # Taking one secret out can bring another within reach of its label, so look again.
    while secrets := find(text, keys, under):
        values.update(text[secret.start : secret.end] for secret in secrets)
        starts = [0, *(secret.end for secret in secrets)]
        ends = [*(secret.start for secret in secrets), len(text)]
        text = MASK.join(text[start:end] for start, end in zip(starts, ends, strict=True))
    # The key that ends a code on a keypad is often left out when the code is repeated.
    return text, values | {value.strip("#*") for value in values if value.strip("#*").isdigit()}


def mask_copies(text: str, values: Iterable[str]) -> str:
    """Mask each copy of these secret values, with or without a label. A short value must stand as a word of its own."""
    for value in sorted((each for each in values if len(each) >= 3 and each in text), key=len, reverse=True):
        start = "" if len(value) >= _UNLIKELY_BY_CHANCE else "(?<![A-Za-z0-9])"
        text = re.sub(f"{start}{re.escape(value)}(?![A-Za-z0-9])", MASK, text)
    return text


def mask_together(texts: Iterable[str], keys: Detector) -> list[str]:
    """Mask texts that belong together, such as a prompt and its reply: a value found in one is masked in all."""
    taken = [take_out(text, keys) for text in texts]
    values = {value for _, found in taken for value in found}
    return [mask_copies(text, values) for text, _ in taken]


def _spans(text: str, keys: Detector) -> list[Span]:
    """Return what every detector finds, those that name it best coming first."""
    text = text if text.isascii() else text.translate(_NARROW)
    text = text.replace(MASK, "…" * len(MASK))  # it holds a word of access, and must never be part of a value
    lowered = text.lower() if text.isascii() else text.translate(_LOWER)
    words = words_of_access(text, lowered)
    labelled = (span for detector in _BY_LABEL for span in detector(text, lowered, words))
    return [*by_shape(text, lowered), *keys(text), *in_syntax(text, lowered), *labelled]


def _joined(spans: list[Span]) -> Iterator[Span]:
    """Yield overlapping spans as one, under the name of the first."""
    current = None
    for span in sorted(spans, key=lambda span: span.start):
        if current and span.start < current.end:
            current = current._replace(end=max(current.end, span.end))
            continue
        if current:
            yield current
        current = span
    if current:
        yield current
