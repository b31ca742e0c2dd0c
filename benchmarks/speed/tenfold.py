"""A brain with several times the pages of another, written in bulk.

Each copy of a page has its text, its links and a name of its own. Its vector lies halfway to that of a chunk drawn at
random, so that vectors cluster as real ones do: an index would find nothing among vectors of pure noise.
"""

import shutil
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from graphmem.model.links import Link
from graphmem.model.nodes import Node, digest
from graphmem.pages.model import PAGE
from graphmem.store.port import Batch, Entry, Record
from graphmem.store.sqlite import SqliteStore


def multiply(source: Path, target: Path, times: int) -> None:
    target.mkdir()
    shutil.copy(source / "store.json", target)
    with closing(SqliteStore(source)) as store, store.dump() as (head, dumped):
        records = list(dumped)
    with closing(SqliteStore(target)) as store:
        store.load(_with_copies(records, times))
        store.write(lambda _: Batch(head=head))


def _with_copies(records: list[Record], times: int) -> Iterator[Record]:
    pages = [each for each in records if isinstance(each, Node) and each.kind == PAGE]
    page_ids = {page.id for page in pages}
    chunks = [each for each in records if isinstance(each, Entry) and each.node.props.get("page") in page_ids]
    ids = page_ids | {chunk.node.id for chunk in chunks}
    links = [each for each in records if isinstance(each, Link) and {each.source, each.target} <= ids]
    yield from records
    for copy in range(1, times):
        new = {old: digest(old, str(copy))[:16] for old in ids}
        for page in pages:
            yield replace(page, id=new[page.id], key=f"{page.key}-{copy}", name=f"{page.name} {copy}")
        for chunk, other in zip(chunks, np.random.default_rng(copy).permutation(len(chunks)), strict=True):
            old, between = chunk.node, np.add(chunk.vector, chunks[other].vector)
            node = replace(old, id=new[old.id], key=new[old.id], props={**old.props, "page": new[old.props["page"]]})
            yield Entry(node, chunk.terms, between / np.linalg.norm(between))
        yield from (replace(link, source=new[link.source], target=new[link.target]) for link in links)
