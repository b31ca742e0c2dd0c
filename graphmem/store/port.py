"""What a store does. Both stores pass one contract suite, and no code outside this package asks which it has."""

import secrets
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Generic, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from graphmem.errors import Unavailable
from graphmem.model.links import Direction, Link, Subgraph
from graphmem.model.nodes import Kind, Node, Props, Status, now

FORMAT = 2
PREVIEW = 4000
"""Searches, walks and `find(whole=False)` cut a node's text to this many characters: a page may hold megabytes."""

Vector = NDArray[np.float32]
Order = Literal["key", "seq", "created_at", "updated_at"]
Slot = tuple[str, str]
"""The namespace and the key of a state entry."""

UNSETTLED = ""
"""Stands for the version of a kind whose last write may be only partly visible."""
LATEST = "*"
"""The key in `Head.kind_versions` of the last write's version, whatever kinds it changed."""


@dataclass(frozen=True)
class Head:
    """The state of the store as a whole."""

    format: int = FORMAT
    seq: int = 0  # of the last Change
    last_purge: int = 0  # a cache older than this Change may hold what is gone
    model: str = ""  # what made the vectors
    demo: bool = False
    kind_versions: Mapping[str, str] = field(default_factory=dict, compare=False)  # by kind

    def versions_of(self, kinds: Iterable[str]) -> Hashable | None:
        """Stays the same while the nodes of these kinds do, vectors included. None if that cannot be told yet."""
        versions = tuple(map(self.kind_versions.get, kinds))
        return None if UNSETTLED in versions else (self.last_purge, self.model, versions)


@dataclass(frozen=True, kw_only=True)
class Filter(Generic[Props]):
    """Which nodes. None means any."""

    kinds: Collection[Kind[Props]] | None = None
    scopes: Collection[str] | None = None
    statuses: Collection[str] | None = None
    ids: Collection[str] | None = None
    keys: Collection[str] | None = None
    props: Mapping[str, str | int] | None = None
    seq_after: int | None = None
    updated_after: datetime | None = None
    updated_before: datetime | None = None
    awaiting_vector: Literal[True] | None = None

    def conditions(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}


@dataclass(frozen=True)
class Entry(Generic[Props]):
    """What a node is found by. It is dropped if the node has changed since, and awaits a vector if it has none."""

    node: Node[Props]
    terms: Sequence[str]
    vector: Vector | None = None


@dataclass
class Batch:
    """One atomic write, applied in the order of its fields.

    A put expects the stored version to be one below the node's own, or raises StaleVersion. It drops the node's index
    entry. A delete takes the node's links with it. A link replaces the one at its address.
    """

    claim: dict[str, Node] = field(default_factory=dict)  # by `Survey.handles`: each gets this node's id and version
    delete: list[str] = field(default_factory=list)
    unlink: list[Link] = field(default_factory=list)
    put: list[Node] = field(default_factory=list)
    link: list[Link] = field(default_factory=list)
    index: list[Entry] = field(default_factory=list)
    head: Head | None = None


@dataclass(frozen=True, kw_only=True)
class Search:
    """For each kind, the best `limit` nodes by words and the best by vector, from these scopes and statuses alone."""

    kinds: Sequence[str]
    scopes: Sequence[str]
    statuses: Sequence[str] = (Status.ACTIVE,)
    terms: Sequence[str] = ()
    vector: Vector | None = None
    model: str = ""  # the vector is ignored unless this model made the stored ones
    limit: int | Mapping[str, int]  # one for all kinds, or one for each

    def most(self, kind: str) -> int:
        return self.limit if isinstance(self.limit, int) else self.limit[kind]

    def partitions(self, kind: str) -> list[str]:
        return [partition(scope, kind, status) for scope in self.scopes for status in self.statuses]


@dataclass(frozen=True)
class Hit:
    node: Node
    terms: list[str]
    cosine: float | None


@dataclass(frozen=True)
class Found:
    """Hits in no order, with the statistics to score them by, counted only over what was searched."""

    hits: list[Hit]
    population: int
    frequencies: dict[str, int]


@dataclass(frozen=True)
class Step:
    """From each node reached so far, follow its `fan_out` heaviest links of these types to active nodes."""

    types: Sequence[str]
    direction: Direction = "out"
    fan_out: int = 100


@dataclass(frozen=True)
class StateEntry:
    """Bookkeeping, such as a log line or what an agent last read. It has no history and never waits on a write."""

    namespace: str
    key: str
    scope: str
    about: str  # the id of what it concerns, so that purging that erases it
    data: Mapping[str, Any]
    at: datetime = field(default_factory=now)

    @property
    def slot(self) -> Slot:
        return self.namespace, self.key


@dataclass(frozen=True)
class Survey:
    """Every node and link, damaged ones too. A node that has no id is given a passing one."""

    nodes: list[Node]
    links: list[Link]
    handles: dict[str, str]  # by id: what the database itself calls each node
    foreign: Sequence[Node] = ()  # labelled like ours, but perhaps another graph's


Record = Node | Entry | Link | StateEntry
"""One item of a dump. A node that can be searched for comes as its Entry."""

Dump = AbstractContextManager[tuple[Head, Iterator[Record]]]
UNFINISHED = Head(seq=-1)
"""The head of a store that a restore or a migration has not finished filling."""


class Store(Protocol):
    """Reads see only what is committed. A store that cannot be used raises Unavailable."""

    name: str

    def head(self, *, settled: bool = False) -> Head:
        """The last write may still be coming into view, unless `settled`, which can wait for a writer."""

    def write(self, work: Callable[[Head], Batch]) -> None:
        """Take the one write lock, ask `work` what to do, and do it durably. `work` may read, and may run again."""

    def find(
        self,
        which: Filter[Props],
        *,
        order: Order = "key",
        descending: bool = False,
        limit: int | None = None,
        offset: int = 0,
        whole: bool = True,
    ) -> list[Node[Props]]: ...

    def count(self, which: Filter) -> dict[str, int]:
        """By kind."""

    def links(self, ids: Collection[str], direction: Literal["out", "in"], types: Sequence[str]) -> list[Link]:
        """Oldest first, in every scope and to nodes of any status: for upkeep. Callers are shown `walk`."""

    def links_fingerprint(self, ids: Collection[str], types: Sequence[str]) -> str:
        """Return a text that changes when a link of these built-in types comes to or leaves one of these nodes.

        It sees edits made directly in the database too, in one query, and costs far less than reading the links.
        """

    def entries(self, which: Filter[Props]) -> list[Entry[Props]]:
        """Previews of those nodes that can be searched for, with what they are found by."""

    def search(self, search: Search) -> dict[str, Found]: ...

    def gather(self, search: Search, slots: Collection[Slot]) -> tuple[dict[str, Found], list[StateEntry]]:
        """A search, and the jottings in these slots, in one round trip."""

    def holding(self, kind: Kind[Props], groups: Sequence[Sequence[str]]) -> list[Node[Props]]:
        """Previews of the nodes that hold every term of some group, in every scope: for upkeep."""

    def walk(
        self, seeds: Collection[str], steps: Sequence[Step], scopes: Sequence[str], *, also: Collection[str] = ()
    ) -> Subgraph:
        """Seeds, links and the nodes at their ends are all held to `scopes`, before the fan-out is capped.

        The nodes in `also` come too, if they are in scope, but no step starts from them.
        """

    def walk_routes(self, lit: Collection[str], fitting: Collection[str], scopes: Sequence[str]) -> Subgraph:
        """Follow routing's links in one query, among the active nodes of these scopes.

        It takes the TRIGGERS links that leave the `lit` signals or reach the `fitting` nodes. From the fitting nodes
        that are triggered it follows REQUIRES three deep and then DISPATCHES, and takes the other routing links that
        leave any node on the way. A link has only its address and weight. Of a TRIGGERS link, only a fitting end comes.
        """

    def survey(self, kinds: Collection[Kind], by_label: Collection[Kind]) -> Survey:
        """Read the whole graph, with what was made by hand in the database. A damaged node has version 0."""

    def reset_vectors(self, model: str, dimensions: int) -> None:
        """Unless `model` made them, drop all vectors and let every indexed node await a new one."""

    def put_state(self, *entries: StateEntry) -> None:
        """Each replaces the one in its slot."""

    def get_state(
        self, namespace: str, *, key: str | None = None, scopes: Sequence[str] | None = None, limit: int = 1
    ) -> list[StateEntry]:
        """Newest first."""

    def erase(self, *, about: Collection[str] = (), before: datetime | None = None) -> None:
        """Drop the jottings that are about these things, and those older than this."""

    def scrub(self) -> list[str]:
        """Clear what was deleted out of the files, and name the places where it may remain."""

    def dump(self) -> Dump:
        """All that the store held at one moment, nodes before links. Writers go on meanwhile."""

    def count_undumpable(self) -> int:
        """Count the nodes that `dump` leaves out, because a hand has taken their id, kind, key or scope."""

    def load(self, records: Iterable[Record]) -> None:
        """Hold these, and nothing else. The head stays UNFINISHED until the caller, who checks them, writes it."""

    def close(self) -> None: ...


def next_head(before: Head, batch: Batch, deleted_kinds: Iterable[str]) -> Head:
    """The head that a batch leaves. Marks are random, so that a restored brain never repeats one."""
    kinds = {*deleted_kinds, *(node.kind for node in batch.put), *(entry.node.kind for entry in batch.index)}
    renewed = dict.fromkeys([*kinds, LATEST], secrets.token_hex(6)) if kinds else {}
    return replace(batch.head or before, kind_versions={**before.kind_versions, **renewed})


def partition(scope: str, kind: str, status: str) -> str:
    """One value that an index can filter on before it takes its top k."""
    return f"{kind}|{status}|{scope}"


def check_format(found: int) -> None:
    if found > FORMAT:
        raise Unavailable(
            f"This brain is in format {found}, and this graphmem reads up to {FORMAT}. It was left untouched: upgrade."
        )
