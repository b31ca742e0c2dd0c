"""Finds nodes by words, with FTS5, and by vector."""

import threading
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from sqlite3 import Connection
from typing import Any

import numpy as np
from cachetools import LRUCache

from graphmem.model.nodes import Kind, Node, Props
from graphmem.store.port import Entry, Found, Head, Hit, Search, partition
from graphmem.store.sqlite.database import as_list, select
from graphmem.store.sqlite.rows import NODE_PREVIEW, read_head, to_node
from graphmem.store.sqlite.vectors import Vectors

# How many postings FTS5 is given to rank, for each node that is wanted.
_MAX_POSTINGS_PER_HIT = 60
_MIN_POSTINGS_PER_HIT = 4
_RECENT_SEARCHES = 64


class WordSearch:
    """Finds nodes by words. It keeps its last results, since one turn may search for the same words twice."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._recent: LRUCache[Hashable, tuple[dict[str, int], list[str]]] = LRUCache(_RECENT_SEARCHES)

    def find(
        self, db: Connection, version: Hashable, terms: Sequence[str], sizes: Mapping[int, int], limit: int
    ) -> tuple[dict[str, int], list[str]]:
        """Return how many nodes hold each term, and the best ids. `version` is that of the partitions' kind."""
        key = version, tuple(terms), frozenset(sizes.items()), limit
        with self._lock:
            found = self._recent.get(key)
        if not found:
            frequencies = _frequencies(db, terms, sizes)
            rare_words = [word for number in sizes for word in _prefixed(number, _rarest(frequencies, limit))]
            found = frequencies, _by_words(db, rare_words, limit) if rare_words else []
            with self._lock:
                self._recent[key] = found
        return found

    def forget(self) -> None:
        with self._lock:
            self._recent.clear()


def add_entry(db: Connection, entry: Entry) -> None:
    """Index a node, unless it has changed since the entry was made."""
    node = entry.node
    if not db.execute("SELECT 1 FROM nodes WHERE id = ? AND version = ?", [node.id, node.version]).fetchone():
        return
    drop_entry(db, node.id)
    (number,) = db.execute(
        "INSERT INTO shelves (name, size) VALUES (?, 1) ON CONFLICT (name) DO UPDATE SET size = size + 1"
        " RETURNING number",
        [partition(node.scope, node.kind, node.status)],
    ).fetchone()
    row = db.execute(
        "INSERT INTO entries (node, shelf, awaiting_vector, terms) VALUES (?, ?, ?, ?)",
        [node.id, number, entry.vector is None, " ".join(entry.terms)],
    ).lastrowid
    db.execute("INSERT INTO words (rowid, terms) VALUES (?, ?)", [row, " ".join(_prefixed(number, entry.terms))])
    if entry.vector is not None:
        blob = entry.vector.astype("<f4").tobytes()
        db.execute("REPLACE INTO vectors (node, shelf, vector) VALUES (?, ?, ?)", [node.id, number, blob])


def drop_entry(db: Connection, node_id: str) -> None:
    for row in db.execute("DELETE FROM entries WHERE node = ? RETURNING *", [node_id]).fetchall():
        words = " ".join(_prefixed(row["shelf"], row["terms"].split()))
        db.execute("INSERT INTO words (words, rowid, terms) VALUES ('delete', ?, ?)", [row["number"], words])
        db.execute("UPDATE shelves SET size = size - 1 WHERE number = ?", [row["shelf"]])
        if not row["awaiting_vector"]:
            db.execute("REPLACE INTO vectors (node) VALUES (?)", [node_id])


def drop_vectors(db: Connection) -> None:
    db.execute("REPLACE INTO vectors (node) SELECT node FROM entries WHERE NOT awaiting_vector")
    db.execute("UPDATE entries SET awaiting_vector = 1")


def entries(db: Connection, where: str, given: Mapping[str, object]) -> Iterator[Entry[Any]]:
    for row in db.execute(
        f"SELECT {NODE_PREVIEW}, e.terms, v.vector FROM nodes n CROSS JOIN entries e ON e.node = n.id"
        f" LEFT JOIN vectors v ON v.node = n.id WHERE {where} ORDER BY n.key, n.scope",
        given,
    ):
        yield Entry(to_node(row), row["terms"].split(), row["vector"] and np.frombuffer(row["vector"], "<f4"))


def search(db: Connection, words: WordSearch, vectors: Vectors, asked: Search) -> dict[str, Found]:
    names = as_list(name for kind in asked.kinds for name in asked.partitions(kind))
    held = "FROM shelves WHERE size AND name IN (SELECT value FROM json_each(:names))"
    head, partitions = read_head(db), select(db, "name, number, size", held, {"names": names})
    found = {}
    for kind in asked.kinds:
        sizes = {number: size for name, number, size in partitions if name in asked.partitions(kind)}
        found[kind] = _search_kind(db, head, words, vectors, asked, kind, sizes)
    return found


def _search_kind(
    db: Connection, head: Head, words: WordSearch, vectors: Vectors, search: Search, kind: str, sizes: Mapping[int, int]
) -> Found:
    """Search the partitions of one kind, whose `sizes` are given by their numbers."""
    if not sizes:
        return Found([], 0, dict.fromkeys(search.terms, 0))
    limit = search.most(kind)
    frequencies, ids = words.find(db, head.versions_of([kind]), search.terms, sizes, limit)
    cosines = {}
    if search.vector is not None and head.model == search.model:
        cosines = vectors.compare(db, head, search.vector, list(sizes), limit, also=ids)
    chosen = "FROM entries e JOIN nodes n ON n.id = e.node WHERE e.node IN (SELECT value FROM json_each(:ids))"
    rows = select(db, f"{NODE_PREVIEW}, e.terms", chosen, {"ids": as_list({*ids, *cosines})})
    hits = [Hit(to_node(row), row[-1], cosines.get(row[0])) for row in rows]
    return Found(hits, sum(sizes.values()), frequencies)


def holding(db: Connection, kind: Kind[Props], groups: Sequence[Sequence[str]]) -> list[Node[Props]]:
    numbers = db.execute("SELECT number FROM shelves WHERE size AND name LIKE ? || '|%'", [kind]).fetchall()
    matches = [" AND ".join(map(_quoted, _prefixed(number, group))) for (number,) in numbers for group in groups]
    rows = db.execute(
        f"SELECT {NODE_PREVIEW} FROM entries e JOIN nodes n ON n.id = e.node"
        " WHERE e.number IN (SELECT words.rowid FROM json_each(?) CROSS JOIN words WHERE words MATCH value)",
        [as_list(matches)],
    )
    return [to_node(row) for row in rows]


def _frequencies(db: Connection, terms: Sequence[str], partitions: Iterable[int]) -> dict[str, int]:
    """Count the nodes of these partitions that hold each term."""
    frequencies = dict.fromkeys(terms, 0)
    words = [word for number in partitions for word in _prefixed(number, terms)]
    counted = "FROM word_counts WHERE term IN (SELECT value FROM json_each(:words))"
    for word, count in select(db, "term, doc", counted, {"words": as_list(words)}):
        frequencies[word.partition("_")[2]] += count
    return frequencies


def _rarest(frequencies: Mapping[str, int], limit: int) -> list[str]:
    """Choose the terms to rank by.

    FTS5 ranks every node that holds any term, and the commonest terms cost most and move the best nodes least.
    """
    terms, postings = [], 0
    for term in sorted(filter(frequencies.get, frequencies), key=frequencies.__getitem__):
        if postings >= _MIN_POSTINGS_PER_HIT * limit and postings + frequencies[term] > _MAX_POSTINGS_PER_HIT * limit:
            break
        terms.append(term)
        postings += frequencies[term]
    return terms


def _by_words(db: Connection, words: Iterable[str], limit: int) -> list[str]:
    # `ORDER BY rank` gives the same, but sorts every match and not only the best.
    best = "SELECT rowid FROM words WHERE words MATCH :words ORDER BY bm25(words), rowid LIMIT :limit"
    rows = select(
        db,
        "node",
        f"FROM entries WHERE number IN ({best})",
        {"words": " OR ".join(map(_quoted, words)), "limit": limit},
    )
    return [node_id for (node_id,) in rows]


def _prefixed(number: int, terms: Iterable[str]) -> list[str]:
    """Start each term with the number of its partition, as the index holds it."""
    return [f"{number}_{term}" for term in terms]


def _quoted(word: str) -> str:
    return '"' + word.replace('"', '""') + '"'
