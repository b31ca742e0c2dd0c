"""Each day's Changes in a few readable lines, for the daily record of the scope that they were made in."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import groupby

from graphmem.core.history import versions, written
from graphmem.core.kinds import Kinds
from graphmem.model.links import LinkType
from graphmem.model.nodes import CHANGE, Node, Status
from graphmem.model.scopes import SYSTEM, is_private
from graphmem.pages.daily_records import label, signed
from graphmem.pages.model import CRYSTAL
from graphmem.statements.model import RULE
from graphmem.store.port import Filter, Store

COMPACT = "compact"
_BATCH = 200
_MOST_NAMED = 3
_SECTIONS = ("Added", "Changed", "Removed", "Compacted")


@dataclass(frozen=True)
class Account:
    day: date
    scope: str
    sections: dict[str, list[str]]


def accounts(store: Store, kinds: Kinds, since: int) -> Iterator[Account]:
    """Of the Changes after this one, oldest first. A thing that changed often in a day is told once."""
    for day, changes in groupby(_changes(store, kinds, since), lambda each: each[0].created_at.astimezone().date()):
        lines: dict[str, dict[str, list[str]]] = defaultdict(lambda: {name: [] for name in _SECTIONS})
        told: dict[str, str] = {}
        for change, nodes in changes:
            news = defaultdict(list)
            for node in nodes:
                section = _section(store, kinds, change, node)
                if section and (told.get(node.id), section) not in (("Added", "Changed"), ("Changed", "Changed")):
                    told[node.id] = section
                    news[node.scope, section].append(node)
            for (scope, section), group in news.items():
                lines[scope][section] += [signed(line, change) for line in _lines(group)]
        yield from (Account(day, scope, sections) for scope, sections in lines.items())


def _changes(store: Store, kinds: Kinds, since: int) -> Iterator[tuple[Node, list[Node]]]:
    """Each with the memories as it left them. One that has since moved to another scope takes its past with it."""
    while batch := store.find(Filter(kinds=[CHANGE], seq_after=since), order="seq", limit=_BATCH, whole=False):
        since = batch[-1].seq
        public = [each for each in batch if each.scope != SYSTEM and not is_private(each.scope)]
        touches = store.links([each.id for each in public], "out", [LinkType.TOUCHED])
        present = store.find(Filter(ids={touch.target for touch in touches}, kinds=kinds.memories), whole=False)
        scopes = {node.id: node.scope for node in present if not is_private(node.scope)}
        left = defaultdict(list)
        for touch in (each for each in touches if each.target in scopes):
            if (node := written(touch)) and node.scope == scopes[node.id] and not node.props.get("generated"):
                left[touch.source].append(node)
        yield from ((each, sorted(left[each.id], key=lambda node: node.address)) for each in public if left[each.id])


def _section(store: Store, kinds: Kinds, change: Node, node: Node) -> str | None:
    """None for what is no news, and for what never got past the owner."""
    if node.version == 1:
        return "Added" if node.active else None
    earlier = versions(store, node.id).get(node.version - 1) if node.valid_from != node.updated_at else None
    was_active = earlier.node.active if earlier else True
    if node.status == Status.PROPOSED or not (node.active or was_active):
        return None
    if node.active and earlier and was_active and (node.kind not in kinds.steering or node.kind in (RULE, CRYSTAL)):
        return None  # another author, a tag or a mark
    if change.name == COMPACT and was_active:
        return None if node.key.startswith("daily/") else "Compacted"
    return "Removed" if not node.active else "Changed" if was_active else "Added"


def _lines(nodes: Sequence[Node]) -> list[str]:
    names = [label(node) for node in nodes[:_MOST_NAMED]]
    return names if len(nodes) <= _MOST_NAMED else [f"{', '.join(names)} and {len(nodes) - _MOST_NAMED} more"]
