"""Declares how signals, warnings and links are derived from a gene or a route, and checks a stored one's limits."""

from collections.abc import Iterable

from graphmem.core.kinds import Pointer, SharedPart
from graphmem.genes.model import CONSTRAINT, GENE, ROUTE, SIGNAL
from graphmem.model.links import LinkType
from graphmem.model.nodes import Node
from graphmem.pages.model import CRYSTAL, DOCUMENTS, PAGE, SOURCE
from graphmem.skills.model import SKILL
from graphmem.text.form_values import LIST_LENGTH, NAME_LENGTH, PHRASE_LENGTH, TEXT_LENGTH
from graphmem.text.words import fold


def _part_key(text: str) -> str:
    """Make the key of a signal or a warning. Punctuation counts: `rm -rf /` and `rm -rf *` are two warnings."""
    return " ".join(fold(text).split()).rstrip(".。") or text


PARTS = {
    "signals": SharedPart(SIGNAL, LinkType.TRIGGERS, _part_key, points_to_holder=True),
    "constraints": SharedPart(CONSTRAINT, LinkType.AVOIDS, _part_key),
}
"""The props whose texts become nodes of their own."""

POINTERS = {
    "loads": Pointer(LinkType.LOADS, [[CRYSTAL], [SKILL], [PAGE, SOURCE]]),  # so that no page takes a crystal's place
    "routes": Pointer(LinkType.DISPATCHES, [[ROUTE]]),
    "requires": Pointer(LinkType.REQUIRES, [[GENE]]),
    "conflicts_with": Pointer(LinkType.CONFLICTS_WITH, [[GENE]]),
    "promoted_from": Pointer(LinkType.PROMOTED_FROM, [DOCUMENTS]),
}
"""The props whose names become links."""

LISTS = ("signals", "constraints", "requires", "conflicts_with", "routes", "loads")
"""The lists that a gene's author writes. A route has the first and the last."""


def as_linked(node: Node, prop: str, parts: Iterable[Node]) -> list[str]:
    """List the signals or constraints that a node has edges to, in its own order and words. Unlisted ones come last."""
    names = {part.key: part.name for part in parts}
    listed = {text: _part_key(text) for text in node.listed(prop)}
    unlisted = sorted(names.keys() - listed.values())
    return [*(text for text in listed if listed[text] in names), *(names[each] for each in unlisted)]


def is_within_limits(node: Node) -> bool:
    """Check the limits of the Gene and Route models, which are too slow to run at every read."""
    if node.kind == GENE and not (node.text.strip() and any(map(str.strip, node.listed("signals")))):
        return False
    for name in LISTS:
        items, longest = node.listed(name), PHRASE_LENGTH if name in PARTS else NAME_LENGTH
        if len(items) > LIST_LENGTH or max(map(len, items), default=0) > longest:
            return False
    return 0 < len(node.name.strip()) <= NAME_LENGTH and len(node.text) <= TEXT_LENGTH
