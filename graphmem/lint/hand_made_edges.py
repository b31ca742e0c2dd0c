"""Reads a gene's or a route's fields back from its edges, which may have been cut or drawn by hand."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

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
    """How the edges of one type differ from the field that they were derived from."""

    field: str
    link_type: str
    cut: list[str]
    added: list[str]
    edges: list[Link]  # all that the field accounts for

    def applied_to(self, names: Sequence[str]) -> list[str]:
        """Edit the field's names. A gene needs a signal, and a page's tags are in its text, so those are not cut."""
        edited = list(dict.fromkeys([*(name for name in names if name not in self.cut), *self.added]))
        is_needed = self.field == "tags" or (self.field == "signals" and not edited)
        return list(dict.fromkeys([*names, *self.added])) if is_needed else edited

    def __str__(self) -> str:
        said = [f"{word} {name!r}" for word, names in (("lack", self.cut), ("have", self.added)) for name in names]
        return f"Its `{self.field}` and its {self.link_type} edges differ: the edges {' and '.join(said)}."


def owner_of(link: Link) -> str:
    """Return the id of the end that a link is derived from."""
    return link.target if link.type == LinkType.TRIGGERS else link.source


def compare(owner: Node, edges: Sequence[Link], nodes: Mapping[str, Node], names: Names) -> Iterator[Difference]:
    """Compare each field of a recorded node with the edges that it owns now."""
    ends = [(link, nodes[link.source if link.type == LinkType.TRIGGERS else link.target]) for link in edges]
    for field in _PART_FIELDS.get(owner.kind, ()):
        kind, link_type, key, _ = names.kinds[owner.kind].shared_parts[field]
        found = [
            (link, end.text or end.name or end.key) for link, end in ends if (link.type, end.kind) == (link_type, kind)
        ]
        listed = {text: key(text) for text in owner.props.get(field, ())}
        difference = _difference(field, link_type, listed, [(link, key(text), text) for link, text in found])
        is_legible = all(text for _, text in found)  # a part that has lost its words may have been any of them
        yield difference if is_legible else replace(difference, cut=[], added=[])
    for link_type, field in FIELDS.items() if owner.kind in (GENE, ROUTE) else ():
        meant = {name: names.named_by(owner, field, name) for name in owner.props.get(field, ())}
        listed = {name: found.id for name, found in meant.items() if found and found.id != owner.id}
        joined = [
            (link, end.id, name_of(end))
            for link, end in ends
            if link.type == link_type and can_join(owner, link_type, end)
            if (end.id != owner.id and end.scope in reach(owner.scope)) or end.id in listed.values()
        ]
        yield _difference(field, link_type, listed, joined)


def _difference(
    field: str, link_type: str, listed: Mapping[str, str], found: list[tuple[Link, str, str]]
) -> Difference:
    """`listed` maps each name in the field to what it means. `found` has each edge, what it leads to, and its name."""
    have, wanted = {meaning: name for _, meaning, name in found}, set(listed.values())
    cut = [name for name, meaning in listed.items() if meaning not in have]
    added = [name for meaning, name in have.items() if meaning not in wanted]
    return Difference(field, link_type, cut, added, [link for link, _, _ in found])
