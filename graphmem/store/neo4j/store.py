"""Implements the port on Neo4j.

It uses real labels, relationship types and properties, so that people can query them too.
"""

import threading
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from datetime import datetime
from functools import partial
from typing import Any, Literal

from cachetools import LRUCache

from graphmem.errors import StaleVersion
from graphmem.model.links import Link, Subgraph
from graphmem.model.nodes import Kind, Node, Props, digest
from graphmem.store.neo4j import dumping, rows, surveying
from graphmem.store.neo4j.commit_visibility import CommitVisibility
from graphmem.store.neo4j.queries import query, schema
from graphmem.store.neo4j.server import Run, Server
from graphmem.store.neo4j.state import State
from graphmem.store.port import (
    PREVIEW,
    Batch,
    Dump,
    Entry,
    Filter,
    Found,
    Head,
    Hit,
    Order,
    Record,
    Search,
    Slot,
    StateEntry,
    Step,
    Survey,
    check_format,
    next_head,
)

_MAX_POPULATIONS = 10_000
_MIN_VECTOR_CANDIDATES = 100  # the vector index is approximate, and misses more when it is asked for few


class Neo4jStore:
    name, is_remote = "neo4j", True

    def __init__(self, server: Server) -> None:
        self._server = server
        self._run, self._read = server.run, server.read
        self._writer = threading.Lock()  # so that waiting writers do not each hold a connection
        self._visibility = CommitVisibility(lambda: self.head(settled=True))
        self._model, self._head = "", Head()  # as last read
        self._populations: LRUCache[Hashable, int] = LRUCache(_MAX_POPULATIONS)  # counting takes a third of a search
        self._counting = threading.Lock()
        server.check_version()
        self._query = partial(query, **server.older_forms)
        if found := self._run(query("head")):
            check_format(found[0]["head"]["format"])
        else:
            for statement in schema():
                self._run(statement)
            self._run(query("await_indexes"))
            self._run(query("create_head"), head=rows.from_head(Head()))
        self._state = State(server)

    def head(self, *, settled: bool = False) -> Head:
        # Every call begins with this. It asks the leader, so the reads that follow see what any process wrote.
        head = rows.to_head(self._run(query("lock_head" if settled else "head"))[0]["head"])
        self._model = head.model
        self._head = head = self._visibility.settled(head) if settled else self._visibility.unsettled(head)
        return head

    def write(self, work: Callable[[Head], Batch]) -> None:
        def locked(run: Run) -> Head:
            before = self._visibility.settled(rows.to_head(run(query("lock_head"))[0]["head"]))
            return _apply(run, before, work(before))

        with self._writer:
            self._head = self._visibility.settled(self._server.transaction(locked))

    def find(
        self,
        which: Filter[Props],
        *,
        order: Order = "key",
        descending: bool = False,
        limit: int | None = None,
        offset: int = 0,
        whole: bool = True,
    ) -> list[Node[Props]]:
        where, given = _where(which)
        found = self._read(
            query("find", where=where, order=f"n.{order} {'DESC' if descending else 'ASC'}"),
            **given,
            offset=offset,
            limit=rows.NO_LIMIT if limit is None else limit,
            clip=rows.NO_LIMIT if whole else PREVIEW,
        )
        return [rows.to_node(record["node"]) for record in found]

    def count(self, which: Filter) -> dict[str, int]:
        where, given = _where(which)
        return {record["kind"]: record["count"] for record in self._read(query("count", where=where), **given)}

    def links(self, ids: Collection[str], direction: Literal["out", "in"], types: Sequence[str]) -> list[Link]:
        found = self._read(query(f"links_{direction}"), ids=list(ids), types=list(types))
        return [rows.to_link(record["link"]) for record in found]

    def links_fingerprint(self, ids: Collection[str], types: Sequence[str]) -> str:
        ((by_node,),) = self._read(query("link_addresses"), ids=list(ids), types=list(types))
        return digest(*sorted(by_node))

    def entries(self, which: Filter[Props]) -> list[Entry[Props]]:
        where, given = _where(which)
        return [rows.to_entry(*record) for record in self._read(query("entries", where=where), **given, clip=PREVIEW)]

    def search(self, search: Search) -> dict[str, Found]:
        return self.gather(search, ())[0]

    def gather(self, search: Search, slots: Collection[Slot]) -> tuple[dict[str, Found], list[StateEntry]]:
        fits = search.vector is not None and (self._model == search.model or self.head().model == search.model)
        unwritten = self._state.unwritten()
        most = max(map(search.most, search.kinds), default=0)
        keys = {kind: (self._head.versions_of([kind]), *search.partitions(kind)) for kind in search.kinds}
        with self._counting:
            known = {kind: self._populations[key] for kind, key in keys.items() if key[0] and key in self._populations}
        ((self._model, found, entries),) = self._read(
            self._query("search", candidates=self._query("words_and_vector" if fits else "words_alone")),
            kinds=[{**rows.from_search(search, kind), "count": kind not in known} for kind in search.kinds],
            vector=search.vector.tolist() if fits and search.vector is not None else None,
            model=search.model,
            most=most,
            probe=max(most, _MIN_VECTOR_CANDIDATES),
            slots=[digest(*slot) for slot in slots],
            clip=PREVIEW,
        )
        by_kind = {
            kind: Found(
                [Hit(rows.to_node(node), rows.to_terms(terms), cosine) for node, terms, cosine in hits],
                known.get(kind, population),
                dict(zip(search.terms, frequencies, strict=True)),
            )
            for kind, hits, population, frequencies in found
        }
        with self._counting:
            self._populations.update({keys[kind]: each.population for kind, each in by_kind.items()})
        state = {each.slot: each for each in map(rows.to_state, entries)}
        state |= {slot: unwritten[slot] for slot in slots if slot in unwritten}
        return by_kind, list(state.values())

    def holding(self, kind: Kind[Props], groups: Sequence[Sequence[str]]) -> list[Node[Props]]:
        found = self._read(self._query("holding"), kind=kind, groups=list(map(rows.every_term, groups)), clip=PREVIEW)
        return [rows.to_node(record["node"]) for record in found]

    def walk(
        self, seeds: Collection[str], steps: Sequence[Step], scopes: Sequence[str], *, also: Collection[str] = ()
    ) -> Subgraph:
        ((nodes, links, in_degree),) = self._read(
            query("walk", steps="\n".join(query("step") for _ in steps)),
            seeds=list(seeds),
            also=list(also),
            steps=[{**vars(step), "types": list(step.types)} for step in steps],
            scopes=list(scopes),
            clip=PREVIEW,
        )
        return Subgraph(
            {node.id: node for node in map(rows.to_node, nodes)},
            [rows.to_link(link) for link in links],
            {(target, link_type): count for target, link_type, count in in_degree},
        )

    def walk_routes(self, lit: Collection[str], fitting: Collection[str], scopes: Sequence[str]) -> Subgraph:
        ((nodes, links),) = self._read(
            query("walk_routes"), lit=list(lit), fitting=list(fitting), scopes=list(scopes), clip=PREVIEW
        )
        followed = [Link(source, kind, target, scope, weight=weight) for source, kind, target, scope, weight in links]
        return Subgraph({node.id: node for node in map(rows.to_node, nodes)}, followed, {})

    def survey(self, kinds: Collection[Kind], by_label: Collection[Kind]) -> Survey:
        return surveying.survey(self._server, kinds, by_label)

    def reset_vectors(self, model: str, dimensions: int) -> None:
        # An index cannot change in a transaction that writes. So the model is named last: if this is cut short, no
        # vector is trusted, and the next start does it again.
        if self.head().model == model:
            return
        self._run(query("set_head"), head={"model": ""})
        while self._run(query("drop_some_vectors"))[0]["dropped"]:
            pass
        if [record["dimensions"] for record in self._run(query("vector_dimensions"))] != [dimensions]:
            self._run(query("drop_vector_index"))
            self._run(self._query("create_vector_index"), dimensions=dimensions)
        self._run(query("await_indexes"))
        self._run(query("set_head"), head={"model": model})

    def put_state(self, *entries: StateEntry, wait: bool = True) -> None:
        self._state.put(entries, wait=wait)

    def get_state(
        self, namespace: str, *, key: str | None = None, scopes: Sequence[str] | None = None, limit: int = 1
    ) -> list[StateEntry]:
        return self._state.find(namespace, key, scopes, limit)

    def erase(self, *, about: Collection[str] = (), before: datetime | None = None) -> None:
        self._state.erase(about, before)

    def scrub(self) -> list[str]:
        if self._server.is_private:  # its home rebuilds it
            return []
        return ["Neo4j's transaction logs and the freed space in its files, until it reuses them"]

    def dump(self) -> Dump:
        self._state.flush()
        return dumping.dump(self._server)

    def count_undumpable(self) -> int:
        return int(self._run(query("count_unfiled"))[0]["count"])

    def load(self, records: Iterable[Record]) -> None:
        self._state.flush()
        dumping.load(self._server, records)

    def close(self) -> None:
        self._state.close()
        self._server.close()
        self._visibility.close()


def _apply(run: Run, before: Head, batch: Batch) -> Head:
    def each(name: str, items: Sequence[object]) -> Sequence[Any]:
        return run(query(name), rows=items) if items else []

    created = {node.id: node for node in batch.put if node.version == 1}
    updated = [node for node in batch.put if node.version > 1]
    replaced = [link for link in batch.link if link.source not in created and link.target not in created]
    each("claim", [{"handle": handle, **rows.from_node(node)} for handle, node in batch.claim.items()])
    head = next_head(before, batch, [kind for (kind,) in each("delete", batch.delete)])
    each("unlink", [rows.link_address(link) for link in (*batch.unlink, *replaced)])
    if len(each("update", [rows.from_node(node) for node in updated])) < len(updated):
        raise StaleVersion("Another write came first. Read again, then retry.")
    each("create", [rows.from_node(node) for node in created.values()])
    each("create_link", list({link.address: rows.from_link(link) for link in batch.link}.values()))
    each("index", [rows.from_entry(entry) for entry in batch.index])
    if batch != Batch():
        run(query("set_head"), head=rows.from_head(head))
    return head


def _where(which: Filter) -> tuple[str, dict[str, Any]]:
    given = {
        name: list(value) if isinstance(value, Collection) and name != "props" else value
        for name, value in which.conditions().items()
    }
    names = [*given] if "kinds" in given else [*given, "any"]
    return " AND ".join(query(f"where_{name}") for name in names), given
