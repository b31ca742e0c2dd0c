"""Defines what a store does.

Both stores pass one contract suite, and no code outside this package asks which it has.
"""

import secrets
from collections import Counter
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
    """Holds the state of the store as a whole.

    The store sets `kind_versions` as it writes, so that each process knows which of its caches still hold.
    """

    format: int = FORMAT
    seq: int = 0  # of the last Change
    last_purge: int = 0  # a cache older than this Change may hold what is gone
    model: str = ""  # what made the vectors
    demo: bool = False
    kind_versions: Mapping[str, str] = field(default_factory=dict, compare=False)  # by kind

    def versions_of(self, kinds: Iterable[str]) -> Hashable | None:
        """Return a value that stays the same while the nodes of these kinds do, vectors included.

        Return None if that cannot be told yet.
        """
        versions = tuple(map(self.kind_versions.get, kinds))
        return None if UNSETTLED in versions else (self.last_purge, self.model, versions)


@dataclass(frozen=True, kw_only=True)
class Filter(Generic[Props]):
    """Says which nodes to find. A condition that is None allows any."""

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
    """Holds the terms and the vector that a node is found by.

    It is dropped if the node has changed since, and awaits a vector if it has none.
    """

    node: Node[Props]
    terms: Sequence[str]
    vector: Vector | None = None


@dataclass
class Batch:
    """Holds one atomic write, which is applied in the order of its fields.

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
    former_kinds: Collection[str] = ()  # of the nodes that `put` replaces, since a node may change its kind


@dataclass(frozen=True, kw_only=True)
class Search:
    """Asks for each kind's best `limit` nodes by words, and its best by vector, from these scopes and statuses."""

    kinds: Sequence[str]
    scopes: Sequence[str]
    statuses: Sequence[str] = (Status.ACTIVE,)
    terms: Sequence[str] = ()
    vector: Vector | None = None
    model: str = ""  # the vector is ignored unless this model made the stored ones
    limit: int | Mapping[str, int]  # one for all kinds, or one for each

    def most(self, kind: str) -> int:
        """Return the limit for one kind."""
        return self.limit if isinstance(self.limit, int) else self.limit[kind]

    def partitions(self, kind: str) -> list[str]:
        return [partition(scope, kind, status) for scope in self.scopes for status in self.statuses]


@dataclass(frozen=True)
class Hit:
    """Holds a node that a search found, with its indexed terms and its cosine with the query."""

    node: Node
    terms: str  # parted by spaces, as they are stored: splitting them all would take longer than scoring them
    cosine: float | None


@dataclass(frozen=True)
class Found:
    """Holds hits in no order, and the statistics to score them by, which count only what was searched."""

    hits: list[Hit]
    population: int
    frequencies: dict[str, int]


@dataclass(frozen=True)
class Step:
    """Tells a walk to follow the `fan_out` heaviest links of these types from each node reached, to active nodes."""

    types: Sequence[str]
    direction: Direction = "out"
    fan_out: int = 100


@dataclass(frozen=True)
class StateEntry:
    """Holds bookkeeping, such as a log line or what an agent last read.

    It has no history and never waits on a write.
    """

    namespace: str
    key: str
    scope: str
    about: str  # the id of what it concerns, so that purging that erases it
    data: Mapping[str, Any]
    at: datetime = field(default_factory=now)

    @property
    def slot(self) -> Slot:
        return self.namespace, self.key

    def after(self, earlier: "StateEntry | None") -> "StateEntry":
        """Return what its slot holds once this entry has been written over an earlier one."""
        return self


class Increment(StateEntry):
    """Holds counts that the store adds to those in their slot, so that no other process's counts are lost."""

    def after(self, earlier: StateEntry | None) -> StateEntry:
        return replace(earlier, data=Counter(earlier.data) + Counter(self.data), at=self.at) if earlier else self


@dataclass(frozen=True)
class Survey:
    """Holds every node and link, damaged ones too. A node that has no id is given a temporary one."""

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
    """Stores the graph. Reads see only what is committed, and a store that cannot be used raises Unavailable."""

    name: str
    is_remote: bool  # its calls wait for a server, so a caller gains by making several at once

    def head(self, *, settled: bool = False) -> Head:
        """Read the head. The last write may be only partly visible, unless `settled`, which can wait for a writer."""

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
        """Count the matching nodes, by kind."""

    def links(self, ids: Collection[str], direction: Literal["out", "in"], types: Sequence[str]) -> list[Link]:
        """List these nodes' links, oldest first, in every scope and to nodes of any status.

        This is for upkeep. What callers are shown comes from `walk`.
        """

    def links_fingerprint(self, ids: Collection[str], types: Sequence[str]) -> str:
        """Return a text that changes when a link of these built-in types comes to or leaves one of these nodes.

        It sees edits made directly in the database too, in one query, and costs far less than reading the links.
        """

    def entries(self, which: Filter[Props]) -> list[Entry[Props]]:
        """List the index entries of the matching nodes that can be searched for. The nodes' texts are previews."""

    def search(self, search: Search) -> dict[str, Found]: ...

    def gather(self, search: Search, slots: Collection[Slot]) -> tuple[dict[str, Found], list[StateEntry]]:
        """Run a search and read the state entries in these slots, which hold no counts, in one round trip."""

    def holding(self, kind: Kind[Props], groups: Sequence[Sequence[str]]) -> list[Node[Props]]:
        """Find previews of the nodes that hold every term of some group. This is for upkeep, and reads every scope."""

    def walk(
        self, seeds: Collection[str], steps: Sequence[Step], scopes: Sequence[str], *, also: Collection[str] = ()
    ) -> Subgraph:
        """Follow links from the seeds, step by step.

        Seeds, links and the nodes at their ends are all held to `scopes`, before the fan-out is capped. The nodes in
        `also` come too, if they are in scope, but no step starts from them.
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

    def put_state(self, *entries: StateEntry, wait: bool = True) -> None:
        """Write state entries, each over the one in its slot.

        Without `wait`, this process reads them at once, but others may do so only a moment later.
        """

    def get_state(
        self, namespace: str, *, key: str | None = None, scopes: Sequence[str] | None = None, limit: int = 1
    ) -> list[StateEntry]:
        """Read the state entries of a namespace, newest first."""

    def erase(self, *, about: Collection[str] = (), before: datetime | None = None) -> None:
        """Drop the state entries that are about these things, and those older than this."""

    def scrub(self) -> list[str]:
        """Clear what was deleted out of the files, and name the places where it may remain."""

    def dump(self) -> Dump:
        """Read all that the store held at one moment, nodes before links. Writers go on meanwhile."""

    def count_undumpable(self) -> int:
        """Count the nodes that `dump` leaves out, because a hand has taken their id, kind, key or scope."""

    def load(self, records: Iterable[Record]) -> None:
        """Replace all that the store holds by these records.

        The head stays UNFINISHED until the caller, who checks them, writes it.
        """

    def close(self) -> None: ...


def next_head(before: Head, batch: Batch, deleted_kinds: Iterable[str]) -> Head:
    """Return the head that a batch leaves.

    Each kind that it changes gets a random version, so that a restored brain never repeats one.
    """
    written = (*batch.put, *(entry.node for entry in batch.index))
    kinds = {*deleted_kinds, *batch.former_kinds, *(node.kind for node in written)}
    renewed = dict.fromkeys([*kinds, LATEST], secrets.token_hex(6)) if kinds else {}
    return replace(batch.head or before, kind_versions={**before.kind_versions, **renewed})


def merge_state(held: dict[Slot, StateEntry], entries: Iterable[StateEntry]) -> None:
    """Write entries over those that are held in memory."""
    for entry in entries:
        held[entry.slot] = entry.after(held.get(entry.slot))


def partition(scope: str, kind: str, status: str) -> str:
    """Join a kind, a status and a scope into one value, which an index can filter on before it takes its top k."""
    return f"{kind}|{status}|{scope}"


def check_format(found: int) -> None:
    """Raise Unavailable if a store is in a format newer than this release reads."""
    if found > FORMAT:
        raise Unavailable(
            f"This brain is in format {found}, and this graphmem reads up to {FORMAT}. It was left untouched: upgrade."
        )
