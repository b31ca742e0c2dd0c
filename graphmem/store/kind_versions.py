"""How a write marks the kinds of node that it changes, so that each process knows which of its caches still hold."""

import secrets
from collections.abc import Iterable
from dataclasses import replace

from graphmem.store.port import Batch, Head

LATEST = "*"
"""Among the kinds: the mark of the last write."""


def next_head(before: Head, batch: Batch, deleted_kinds: Iterable[str]) -> Head:
    """The head that a batch leaves. Marks are random, so that a restored brain never repeats one."""
    kinds = {*deleted_kinds, *(node.kind for node in batch.put), *(entry.node.kind for entry in batch.index)}
    renewed = dict.fromkeys([*kinds, LATEST], secrets.token_hex(6)) if kinds else {}
    return replace(batch.head or before, kind_versions={**before.kind_versions, **renewed})
