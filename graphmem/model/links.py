"""Defines links, and the part of the graph that a walk brings back."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any, Literal

from graphmem.errors import InvalidInput
from graphmem.model.nodes import Kind, Node, Props, is_kind, now
from graphmem.text.words import fold

Direction = Literal["out", "in", "both"]


class LinkType(StrEnum):
    """Lists the built-in types of link.

    A type that an agent names is never upper case, so it has none of their power.
    """

    TRIGGERS = "TRIGGERS"
    AVOIDS = "AVOIDS"
    REQUIRES = "REQUIRES"
    CONFLICTS_WITH = "CONFLICTS_WITH"
    DISPATCHES = "DISPATCHES"
    LOADS = "LOADS"
    DISTILLED_FROM = "DISTILLED_FROM"
    LEARNED_FROM = "LEARNED_FROM"
    PROMOTED_FROM = "PROMOTED_FROM"
    USED = "USED"
    PART_OF = "PART_OF"
    LINKS_TO = "LINKS_TO"
    MENTIONS = "MENTIONS"
    HAS_CHUNK = "HAS_CHUNK"
    TAGGED = "TAGGED"
    HAS = "HAS"
    NEXT = "NEXT"
    UPDATES = "UPDATES"
    SUPERSEDES = "SUPERSEDES"
    MADE = "MADE"
    TOUCHED = "TOUCHED"
    ABOUT = "ABOUT"


NAMED = "*"
"""In a list of link types, this stands for every type that an agent named."""


def named_type(text: str) -> str:
    """Normalise a link type that an agent names: `Works At` becomes `works_at`."""
    name = "_".join(re.findall(r"[^\W_]+", fold(text)))
    if not name:
        raise InvalidInput("A link type needs a letter or a digit, as in `works_at`.")
    return name


@dataclass(frozen=True, slots=True)
class Link:
    """Joins two nodes by their ids.

    A `derived` link follows from a node's text, and is remade when that changes. `author` asserted any other.
    """

    source: str
    type: str
    target: str
    scope: str
    author: str = field(default="", compare=False)
    weight: float = 1.0
    derived: bool = False
    props: Mapping[str, Any] = field(default_factory=dict)
    created_at: datetime = field(default_factory=now, compare=False)

    @property
    def address(self) -> tuple[str, str, str, str]:
        return self.source, self.type, self.target, self.scope

    @property
    def named(self) -> bool:
        """Say whether an agent named its type."""
        return self.type not in LinkType.__members__

    def flat(self) -> dict[str, Any]:
        """Return the link as plain values, from which `Link(**flat)` makes it anew."""
        return {name: value for name, value in asdict(self).items() if name != "created_at"}


@dataclass(frozen=True)
class Subgraph:
    """Holds the nodes and links that a walk reached.

    For a node and a link type that reached it, `in_degree` counts all visible links of that type into the node.
    """

    nodes: dict[str, Node]
    links: list[Link]
    in_degree: dict[tuple[str, str], int]

    def of_kind(self, *kinds: Kind[Props]) -> dict[str, Node[Props]]:
        """Return the nodes of these kinds, by id."""
        return {node.id: node for node in self.nodes.values() if is_kind(node, *kinds)}

    def targets(self, source: str, link_type: str, *kinds: Kind[Props]) -> list[Node[Props]]:
        """List the nodes that a node links to by this type. If kinds are given, keep only nodes of those."""
        links = (link for link in self.links if (link.source, link.type) == (source, link_type))
        found: list[Node[Any]] = [self.nodes[link.target] for link in links]
        return [node for node in found if not kinds or is_kind(node, *kinds)]
