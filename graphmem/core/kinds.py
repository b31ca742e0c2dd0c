"""Defines what a feature declares about each of its kinds of node, so that the core can handle them all alike."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, NamedTuple

from graphmem.model.links import LinkType
from graphmem.model.nodes import FIELDS, Kind, Node, Props, Searchable
from graphmem.text.mentions import Phrase

if TYPE_CHECKING:
    from graphmem.core.draft import Draft

OWN_PART_LINK = LinkType.HAS_CHUNK
"""The type of the link from a node to a part that is only its own."""


class Pointer(NamedTuple):
    """Describes a prop that lists the names of other nodes. A name becomes a link once some node bears it."""

    link_type: LinkType
    choices: Sequence[Sequence[Kind]]  # the kinds to look among; a later group only if the earlier ones have no match


class SharedPart(NamedTuple):
    """Describes a prop that lists texts. Each text becomes a node, which all its holders in a scope share."""

    kind: Kind
    link_type: LinkType
    key: Callable[[str], str]  # equal for texts that are the same part
    points_to_holder: bool = False


class Edge(NamedTuple):
    """Describes a derived link, without the node that it starts at."""

    type: str
    target: str
    weight: float = 1.0
    props: Mapping[str, str] = {}


@dataclass(frozen=True, kw_only=True)
class KindSpec(Generic[Props]):
    """Tells the core how to treat one kind.

    With the defaults, its nodes are only stored, each write with its history.
    """

    kind: Kind[Props]

    # What callers can do with it:
    is_memory: bool = False
    """A caller can forget it by its id, and an owner can purge it. It shows in the feed and in the console."""
    searchable: Searchable = "no"
    """Says whether it is indexed by words and meaning. Many nodes that come `in bulk` get their vectors later."""
    steers: bool = False
    """It tells agents what to do, so outside a private scope it changes only with the owner's consent."""
    why_it_steers: Callable[["Draft", Node[Props]], str | None] = lambda draft, node: None
    """For a kind of which only some nodes steer: says why this one does, in words that follow "which"."""

    # How it is written:
    authored: Sequence[str] | None = None
    """Lists the props that its author wrote beside its text. Unless this is None, a write is refused if it would
    replace text, or such props, that the writer has not seen."""
    is_shown_to_writer: bool = False
    """Whoever writes it gets all of it in the reply, and so has seen it."""
    starts_afresh: bool = False
    """If different text is written under the name of a deleted one, that is a new one with its own `created_at`."""
    prepare: Callable[["Draft", Node[Props]], Node[Props]] = lambda draft, node: node
    """Completes a node as it is saved."""
    dependents: Callable[["Draft", Node[Props]], Iterable[Node]] = lambda draft, node: ()
    """Finds the nodes that must be prepared again when this one changes."""
    check: Callable[["Draft", Node[Props], Node[Props] | None], None] = lambda draft, node, before: None
    """Raises InvalidInput if a new text may not be saved. It also gets the version before, if there is one."""
    is_valid: Callable[[Node[Props]], bool] = lambda node: True
    """Says whether a stored node, which someone may have edited by hand, is within the kind's limits."""

    # How other nodes refer to it:
    is_named: bool = False
    """Other nodes can refer to it by name. Only such a kind has derived parts and links."""
    is_document: bool = False
    """It is Markdown under a slug."""
    phrases: Callable[[Node[Props]], frozenset[Phrase]] = lambda node: frozenset()
    """Gives the names by which other texts can mention it."""
    has_summary: bool = False
    """Another node may name it in the prop `source`, and is then loaded in its place."""
    owner_prop: str | None = None
    """For a part that holds its owner's text: names the prop with the owner's id. Mentions are sought in such parts."""

    # What is derived from it:
    pointers: Mapping[str, Pointer] = field(default_factory=dict)
    """Maps each prop that lists other nodes' names to the links that it makes."""
    shared_parts: Mapping[str, SharedPart] = field(default_factory=dict)
    """Maps each prop that lists texts to the nodes that those texts become."""
    own_parts: Callable[["Draft", Node[Props]], Iterable[Node]] = lambda draft, node: ()
    """Makes the parts that only this node has. It links to them by `OWN_PART_LINK`."""
    edges: Callable[["Draft", Node[Props]], Iterable[Edge]] = lambda draft, node: ()
    """Finds its other links. If they include a pointer's type, they take the place of that pointer's links."""
    edge_targets: Mapping[str, Collection[Kind]] = field(default_factory=dict)
    """Maps each type of link that `own_parts` and `edges` make to the kinds that it may lead to."""


Specs = Sequence[KindSpec[Any]]

_UNDECLARED: KindSpec[Any] = KindSpec(kind=Kind(""))


class Feature:
    """Holds a package's kinds of node and, as further attributes, its operations."""

    _kinds: Specs = ()


class Kinds:
    """Holds the specs of all features' kinds."""

    def __init__(self, features: Iterable[type[Feature]]) -> None:
        self._specs: dict[str, KindSpec[Any]] = {spec.kind: spec for each in features for spec in each._kinds}
        self.all = self.where(lambda spec: True)
        for kind in self.all:  # history and Neo4j keep props beside the fields, where a namesake would be lost
            if clashes := kind.model.__annotations__.keys() & FIELDS:
                raise TypeError(f"The kind {kind} needs another name for its prop {min(clashes)}: every node has that.")
        self.memories = self.where(lambda spec: spec.is_memory)
        self.steering = self.where(lambda spec: spec.steers)
        self.named = self.where(lambda spec: spec.is_named)

    def __getitem__(self, kind: str) -> KindSpec[Any]:
        """Return a kind's spec. A kind that no feature declares, such as one made by hand, gets the defaults."""
        return self._specs.get(kind, _UNDECLARED)

    def searchable(self, kind: str) -> Searchable:
        return self[kind].searchable

    def where(self, holds: Callable[[KindSpec[Any]], object]) -> tuple[Kind, ...]:
        """List the kinds whose spec passes this test."""
        return tuple(spec.kind for spec in self._specs.values() if holds(spec))

    @cached_property
    def link_ends(self) -> dict[str, set[tuple[str, str]]]:
        """Map each type of derived link to the pairs of kinds that it may join."""
        ends: dict[str, set[tuple[str, str]]] = {}
        for kind, spec in self._specs.items():
            for part in spec.shared_parts.values():
                ends.setdefault(part.link_type, set()).add(
                    (part.kind, kind) if part.points_to_holder else (kind, part.kind)
                )
            named = [(each.link_type, group) for each in spec.pointers.values() for group in each.choices]
            for link_type, targets in (*named, *spec.edge_targets.items()):
                ends.setdefault(link_type, set()).update((kind, target) for target in targets)
        return ends

    @cached_property
    def part_links(self) -> dict[str, bool]:
        """Map each type of link between a node and its parts to whether it starts at the part."""
        shared = (part for spec in self._specs.values() for part in spec.shared_parts.values())
        return {OWN_PART_LINK: False} | {part.link_type: part.points_to_holder for part in shared}
