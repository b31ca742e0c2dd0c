"""The embedded store, past an exact scan's reach."""

import threading
from contextlib import closing
from dataclasses import replace
from importlib import import_module

import numpy as np
import pytest

from graphmem.model.nodes import Node
from graphmem.search.embedding.encoders import disable_telemetry
from graphmem.store.port import Batch, Entry, Search
from graphmem.store.sqlite import SqliteStore, vectors

MANY = 1000


@pytest.fixture
def points():
    drawn = np.random.default_rng(0).normal(size=(MANY + 20, 24)).astype(np.float32)
    return drawn / np.linalg.norm(drawn, axis=1, keepdims=True)


@pytest.fixture
def large(tmp_path, monkeypatch, points):
    """With its index built."""
    disable_telemetry()
    import_module("onnxruntime")  # first, as in a brain: importing it after usearch crashes the process
    monkeypatch.setattr(vectors, "SCANNED", 100)
    with closing(SqliteStore(tmp_path)) as store:
        store.reset_vectors("m", 24)
        add(store, points, range(MANY))
        for _ in range(12):
            nearest(store, points[0])
        for builder in (each for each in threading.enumerate() if each.name == "graphmem-neighbours"):
            builder.join()
        yield store


@pytest.fixture
def asked(monkeypatch):
    """The sizes of the indexes that were searched."""
    sizes, search = [], vectors.Neighbours.nearest
    monkeypatch.setattr(
        vectors.Neighbours, "nearest", lambda self, *given: sizes.append(self.size) or search(self, *given)
    )
    return sizes


def add(store, points, rows, scope="shared"):
    nodes = [Node(id=str(row), kind="note", scope=scope, key=str(row), name="") for row in rows]
    store.write(lambda _: Batch(put=nodes, index=[Entry(each, [], points[int(each.id)]) for each in nodes]))


def nearest(store, vector, scope="shared"):
    hits = store.search(Search(kinds=["note"], scopes=[scope], vector=vector, model="m", limit=10))["note"].hits
    return [int(hit.node.id) for hit in sorted(hits, key=lambda hit: -hit.cosine)]


def exactly(points, rows, vector):
    return sorted(rows, key=lambda row: -points[row] @ vector)[:10]


def test_it_finds_what_a_scan_does_and_what_came_later_and_keeps_to_scopes(large, points, asked):
    add(large, points, range(MANY, MANY + 10))
    add(large, points, private := range(MANY + 10, MANY + 20), "agent:ana")
    for vector in points[MANY - 10 :]:
        assert nearest(large, vector) == exactly(points, range(MANY + 10), vector)
        assert nearest(large, vector, "agent:ana") == exactly(points, private, vector)
    assert asked == [MANY] * 30


@pytest.mark.parametrize("deleted", [3, 100, 900])
def test_deleted_neighbours_take_no_places(large, points, deleted):
    ranked = np.argsort(-points[:MANY] @ points[0]).tolist()
    large.write(lambda _: Batch(delete=list(map(str, ranked[:deleted]))))
    assert nearest(large, points[0]) == ranked[deleted : deleted + 10]


def test_a_purge_by_another_process_drops_the_index_that_held_the_vector(large, points, asked, tmp_path):
    with closing(SqliteStore(tmp_path)) as other:
        other.write(lambda head: Batch(delete=["0"], head=replace(head, seq=1, last_purge=1)))
    assert (nearest(large, points[0]), asked) == (exactly(points, range(1, MANY), points[0]), [])
