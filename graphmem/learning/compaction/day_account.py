"""Each day's Changes in a few readable lines, for the daily record of the scope that they were made in."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import groupby

from graphmem.changes.history import versions, written
from graphmem.graph.links import LinkType
from graphmem.graph.nodes import STEERING, Kind, Node, Status
from graphmem.graph.scopes import SYSTEM, is_private
from graphmem.memory.forgetting import MEMORIES
from graphmem.memory.record_lines import label, signed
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


def accounts(store: Store, since: int) -> Iterator[Account]:
    """Of the Changes after this one, oldest first. A thing that changed often in a day is told once."""
    for day, changes in groupby(_changes(store, since), lambda each: each[0].created_at.astimezone().date()):
        lines: dict[str, dict[str, list[str]]] = defaultdict(lambda: {name: [] for name in _SECTIONS})
        told: dict[str, str] = {}
        for change, nodes in changes:
            news = defaultdict(list)
            for node in nodes:
                section = _section(store, change, node)
                if section and (told.get(node.id), section) not in (("Added", "Changed"), ("Changed", "Changed")):
                    told[node.id] = section
                    news[node.scope, section].append(node)
            for (scope, section), group in news.items():
                lines[scope][section] += [signed(line, change) for line in _lines(group)]
        yield from (Account(day, scope, sections) for scope, sections in lines.items())


def _changes(store: Store, since: int) -> Iterator[tuple[Node, list[Node]]]:
    """Each with the memories as it left them. One that has since moved to another scope takes its past with it."""
    while batch := store.find(Filter(kinds=[Kind.CHANGE], seq_after=since), order="seq", limit=_BATCH, whole=False):
        since = batch[-1].seq
        public = [each for each in batch if each.scope != SYSTEM and not is_private(each.scope)]
        touches = store.links([each.id for each in public], "out", [LinkType.TOUCHED])
        present = store.find(Filter(ids={touch.target for touch in touches}, kinds=MEMORIES), whole=False)
        scopes = {node.id: node.scope for node in present if not is_private(node.scope)}
        left = defaultdict(list)
        for touch in (each for each in touches if each.target in scopes):
            if (node := written(touch)) and node.scope == scopes[node.id] and not node.props.get("generated"):
                left[touch.source].append(node)
        yield from ((each, sorted(left[each.id], key=lambda node: node.address)) for each in public if left[each.id])


def _section(store: Store, change: Node, node: Node) -> str | None:
    """None for what is no news, and for what never got past the owner."""
    if node.version == 1:
        return "Added" if node.active else None
    earlier = versions(store, node.id).get(node.version - 1) if node.valid_from != node.updated_at else None
    was_active = earlier.node.active if earlier else True
    if node.status == Status.PROPOSED or not (node.active or was_active):
        return None
    if node.active and earlier and was_active and (node.kind not in STEERING or node.kind in (Kind.RULE, Kind.CRYSTAL)):
        return None  # another author, a tag or a mark
    if change.name == COMPACT and was_active:
        return None if node.key.startswith("daily/") else "Compacted"
    return "Removed" if not node.active else "Changed" if was_active else "Added"


def _lines(nodes: Sequence[Node]) -> list[str]:
    names = [label(node) for node in nodes[:_MOST_NAMED]]
    return names if len(nodes) <= _MOST_NAMED else [f"{', '.join(names)} and {len(nodes) - _MOST_NAMED} more"]
