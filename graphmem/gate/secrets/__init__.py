"""Finding and masking credentials. A secret's value is never kept, logged or sent anywhere."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from graphmem.gate.secrets import catalog, labelled, shapes
from graphmem.gate.secrets.catalog import warm_up
from graphmem.gate.secrets.values import MASK, Span

__all__ = ["MASK", "Secret", "find_secrets", "mask_secrets", "warm_up"]

_LONG_RUN = re.compile(r"[A-Za-z0-9_+/=.~-]{16,}")


@dataclass(frozen=True)
class Secret:
    """Where a secret is: `text[start:end]`, beginning on `line` (from 1). `kind` completes "It holds ..."."""

    kind: str
    start: int
    end: int
    line: int


def find_secrets(text: str) -> list[Secret]:
    """The secrets of a text, in order. They never overlap."""
    secrets = []
    line, counted = 1, 0
    for start, end, kind in _joined(_spans(text)):
        line += text.count("\n", counted, start)
        counted = start
        secrets.append(Secret(kind, start, end, line))
    return secrets


def mask_secrets(text: str) -> str:
    """The text with each secret replaced by `MASK`, so that `find_secrets` finds nothing in it."""
    # Taking one secret out can bring another within reach of its label, so look again.
    while secrets := find_secrets(text):
        starts = [0, *(secret.end for secret in secrets)]
        ends = [*(secret.start for secret in secrets), len(text)]
        text = MASK.join(text[start:end] for start, end in zip(starts, ends, strict=True))
    return text


def _spans(text: str) -> list[Span]:
    """What every rule finds, the rules that name it best coming first."""
    runs = list(_LONG_RUN.finditer(text))
    keys = [*shapes.private_keys(text), *shapes.vendor_keys(runs)]
    listed = catalog.scan(text) if catalog.may_apply(runs) else []
    return [*keys, *listed, *labelled.scan(text)]


def _joined(spans: list[Span]) -> Iterator[Span]:
    """Overlapping spans as one, under the name of the first."""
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
