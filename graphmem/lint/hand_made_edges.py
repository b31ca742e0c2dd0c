"""Reads a gene's or a route's fields back from its edges, which may have been cut or drawn by hand."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from graphmem.core.name_index import Names
from graphmem.genes.links import FIELDS, can_join, name_of
from graphmem.genes.model import GENE, ROUTE
from graphmem.model.links import Link, LinkType
from graphmem.model.nodes import Node
from graphmem.model.scopes import reach
from graphmem.pages.model import DOCUMENTS

_PART_FIELDS: dict[str, Sequence[str]] = {
    GENE: ("signals", "constraints"),
    ROUTE: ("signals",),
    **dict.fromkeys(DOCUMENTS, ("tags",)),
}


@dataclass(frozen=True)
class Difference:
    """Says how the edges of one type differ from the field that they were derived from."""

    field: str
    link_type: str
    cut: list[str]  # the names in the field that have no edge
    added: list[str]  # the names that edges lead to, and the field lacks
    edges: list[Link]  # all those that the field explains

    def apply(self, names: Sequence[str]) -> list[str]:
        """Edit the field's names. A gene needs a signal, and a page's tags are in its text, so those are not cut."""
        edited = list(dict.fromkeys([*(name for name in names if name not in self.cut), *self.added]))
        is_needed = self.field == "tags" or (self.field == "signals" and not edited)
        return list(dict.fromkeys([*names, *self.added])) if is_needed else edited

    def describe(self) -> str:
        said = [f"{word} {name!r}" for word, names in (("lack", self.cut), ("have", self.added)) for name in names]
        return f"Its `{self.field}` and its {self.link_type} edges differ: the edges {' and '.join(said)}."


def owner_of(link: Link) -> str:
    """Return the id of the end that a link is derived from."""
    return link.target if link.type == LinkType.TRIGGERS else link.source


class _End(NamedTuple):
    """Pairs an edge with what is at its far end."""

    link: Link
    identity: str  # a part's key, or a node's id
    name: str  # as a field would list it


def compare_fields(owner: Node, edges: Sequence[Link], nodes: Mapping[str, Node], names: Names) -> Iterator[Difference]:
    """Compare each field of a recorded node with the edges that it owns now."""
    far_ends = [(link, nodes[link.source if link.type == LinkType.TRIGGERS else link.target]) for link in edges]
    for field in _PART_FIELDS.get(owner.kind, ()):
        yield _compare_parts(owner, field, far_ends, names)
    if owner.kind in (GENE, ROUTE):
        for link_type, field in FIELDS.items():
            yield _compare_pointers(owner, field, link_type, far_ends, names)


def _compare_parts(owner: Node, field: str, far_ends: Sequence[tuple[Link, Node]], names: Names) -> Difference:
    """Compare a list of signals, constraints or tags with the edges to such parts."""
    part = names.kinds[owner.kind].shared_parts[field]
    found = [
        _End(link, part.key(text := end.text or end.name or end.key), text)
        for link, end in far_ends
        if link.type == part.link_type and end.kind == part.kind
    ]
    difference = _difference(field, part.link_type, {text: part.key(text) for text in owner.listed(field)}, found)
    is_legible = all(end.name for end in found)  # a part that has lost its words may have been any of them
    return difference if is_legible else replace(difference, cut=[], added=[])


def _compare_pointers(
    owner: Node, field: str, link_type: str, far_ends: Sequence[tuple[Link, Node]], names: Names
) -> Difference:
    """Compare a list of names, such as `requires`, with the edges to the nodes that it could name."""
    targets = {name: names.named_by(owner, field, name) for name in owner.listed(field)}
    listed = {name: target.id for name, target in targets.items() if target and target.id != owner.id}
    found = [
        _End(link, end.id, name_of(end))
        for link, end in far_ends
        if link.type == link_type and can_join(owner, link_type, end)
        if (end.id != owner.id and end.scope in reach(owner.scope)) or end.id in listed.values()
    ]
    return _difference(field, link_type, listed, found)


def _difference(field: str, link_type: str, listed: Mapping[str, str], found: Sequence[_End]) -> Difference:
    """Work out which names were cut and added. `listed` maps each name in the field to its identity."""
    reached, wanted = {end.identity: end.name for end in found}, set(listed.values())
    cut = [name for name, identity in listed.items() if identity not in reached]
    added = [name for identity, name in reached.items() if identity not in wanted]
    return Difference(field, link_type, cut, added, [end.link for end in found])
