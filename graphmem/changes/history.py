"""(Agent)-[:MADE]->(Change)-[:TOUCHED]->(any).

A TOUCHED link holds the node as the Change left it; what it was before is on the link before. The asserted links that a
Change made and removed are its text.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime

from graphmem.changes.draft import Draft
from graphmem.graph.links import Link, LinkType
from graphmem.graph.nodes import Kind, Node
from graphmem.graph.scopes import SYSTEM, common, reach
from graphmem.store.port import Filter, Store


def record(draft: Draft, operation: str, key: str, props: dict[str, str]) -> tuple[Node, list[Link]]:
    """The Change for a draft. Readers of one that spans scopes are shown only what they may see."""
    edits = [link for pair in draft.links for link in pair if link]
    scopes = [node.scope for node in (*draft.saved.values(), *draft.purged.values())] + [link.scope for link in edits]
    author = draft.caller.name
    change = Node(
        kind=Kind.CHANGE,
        scope=common(*scopes) if scopes else SYSTEM,
        key=key or f"{draft.seq:012}",
        name=operation,
        text=json.dumps([[link and link.flat() for link in pair] for pair in draft.links], ensure_ascii=False),
        props=props,
        author=author,
        seq=draft.seq,
    )
    touched: dict[str, dict[str, str]] = {end: {} for link in edits for end in (link.source, link.target)}
    touched |= {node.id: {"after": json.dumps(node.flat(), ensure_ascii=False)} for node in draft.saved.values()}
    links = [Link(change.id, LinkType.TOUCHED, end, change.scope, author, props=held) for end, held in touched.items()]
    return change, [Link(draft.caller.id, LinkType.MADE, change.id, change.scope, author), *links]


@dataclass(frozen=True)
class Version:
    node: Node
    by: str  # who made the Change, which for a tag or a deletion is not who wrote the text


def versions(store: Store, node_id: str) -> dict[int, Version]:
    """Every version of a node, by number, oldest first."""
    links = [link for link in store.links([node_id], "in", [LinkType.TOUCHED]) if "after" in link.props]
    found = [Version(Node.from_flat(json.loads(link.props["after"])), link.author) for link in links]
    return {each.node.version: each for each in sorted(found, key=lambda each: each.node.version)}


def open_versions(store: Store, node: Node) -> dict[int, Version]:
    """Those that the node's readers may see: what it said while it was in a narrower scope stays there."""
    return {n: each for n, each in versions(store, node.id).items() if each.node.scope in reach(node.scope)}


def as_of(store: Store, node: Node, time: datetime | None) -> Node | None:
    """The node as it stood at that time, or now; None unless it was active."""
    if time and node.updated_at > time:
        earlier = [each.node for each in open_versions(store, node).values() if each.node.updated_at <= time]
        return earlier[-1] if earlier and earlier[-1].active else None
    return node if node.active else None


def link_edits(change: Node) -> list[tuple[Link | None, Link | None]]:
    return [(before and Link(**before), after and Link(**after)) for before, after in json.loads(change.text)]


def without_purged(draft: Draft) -> Iterator[Node]:
    """The earlier Changes that quote a purged node, rewritten so that they do not. Its versions go with its links."""
    if not draft.purged:
        return
    ids = {link.source for link in draft.store.links(draft.purged, "in", [LinkType.TOUCHED])}
    for change in draft.store.find(Filter(ids=ids)):
        edits = [
            pair
            for pair in json.loads(change.text)
            if not any(link and {link["source"], link["target"]} & draft.purged.keys() for link in pair)
        ]
        yield replace(change, text=json.dumps(edits, ensure_ascii=False), props={}, version=change.version + 1)
