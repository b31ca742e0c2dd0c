"""Walks UPDATES links forward from a packet's items, so that an old statement never comes without the newer ones."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from graphmem.core import history
from graphmem.experience.model import EXPERIENCE
from graphmem.model.links import LinkType
from graphmem.model.nodes import Node, now
from graphmem.pages.model import PAGE
from graphmem.recall import sources
from graphmem.recall.replies import Item
from graphmem.recall.request import Request
from graphmem.statements.updates import concerns, said
from graphmem.store.port import Step

_STEPS = [Step([LinkType.UPDATES], "in", fan_out=8)] * 3
_MOST_WALKS = 3  # a long series of changes takes more than one
_NEAREST = 2  # of an item's own updates
_NEWEST = 2  # of all that follow from those
_SECTIONS = ("knowledge", "experience")


class _Updates:
    """Holds the part of the graph that leads from some items to ever newer statements."""

    def __init__(self, request: Request, quoted: Mapping[str, Item]) -> None:
        self.nodes: dict[str, Node] = {}
        self._weights = defaultdict[str, dict[str, float]](dict)  # by the older end, and then by the newer
        starts = set(quoted)
        for _ in range(_MOST_WALKS):
            if starts:
                self._walk(request, starts, quoted)
                reached = self._after(starts, len(_STEPS) - 1) | starts
                starts = self._after(starts, len(_STEPS)) - reached

    def _walk(self, request: Request, starts: set[str], quoted: Mapping[str, Item]) -> None:
        ctx, nodes = request.ctx, self.nodes
        walked = ctx.store.walk(starts, _STEPS, ctx.caller.scopes)
        then = (history.as_of(ctx.store, node, request.as_of) for node in walked.nodes.values() if walked.links)
        nodes |= {node.id: node for node in then if node and not node.ended_by(request.as_of or now())}
        for link in (each for each in walked.links if each.source in nodes and each.target in nodes):
            if concerns(link, nodes, quoted[link.target].text if link.target in quoted else ""):
                self._weights[link.target][link.source] = link.weight

    def _after(self, ids: Iterable[str], steps: int = _MOST_WALKS * len(_STEPS)) -> set[str]:
        """Return the ids of all that lies within so many steps after these."""
        found, last = set[str](), set(ids)
        for _ in range(steps):
            last = {newer for each in last for newer in self._weights[each]} - found
            found |= last
        return found

    def newer_than(self, *ids: str) -> list[str]:
        """List all that may have changed these statements, or what did, newest first."""
        return sorted(self._after(ids), key=lambda each: (said(self.nodes[each]), each), reverse=True)

    def to_bring(self, old: str) -> list[Node]:
        """Choose the nearest updates of a statement, and the last words on the matter."""
        weights = self._weights[old]
        nearest = sorted(weights, key=lambda each: (weights[each], said(self.nodes[each])))[-_NEAREST:]
        return [self.nodes[each] for each in (*nearest, *self.newer_than(*nearest)[:_NEWEST])]


def with_updates(request: Request, items: Sequence[Item]) -> list[Item]:
    """Put before each statement or page the newer statements that may have changed it, newest first, and mark both."""
    shown = {item.id: item for item in items if item.section in _SECTIONS and item.kind in (PAGE, *EXPERIENCE)}
    updates = _Updates(request, shown)
    for old in list(shown.values()):
        for node in (node for node in updates.to_bring(old.id) if node.id not in shown):
            shown[node.id] = sources.fact(request, node, 0, f"it may change {old.source}", old.layer)

    newer = {each: [other for other in updates.newer_than(each) if other in shown] for each in shown}
    ordered: list[Item] = []
    placed: set[str] = set()

    def place(item_id: str) -> None:
        if item_id not in placed:
            placed.add(item_id)
            for newer_id in newer[item_id]:
                place(newer_id)
            older = [shown[each] for each in shown if item_id in newer[each]]
            score = max(each.score for each in (shown[item_id], *older))  # the budget goes by score
            marks = {"updated_by": newer[item_id], "updates": bool(older), "score": score}
            ordered.append(shown[item_id].model_copy(update=marks))

    for item in items:
        if shown.get(item.id) is item:
            place(item.id)
        else:
            ordered.append(item)
    return ordered
