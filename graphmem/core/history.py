"""Records each write as a Change, and reads earlier versions back.

The graph is (Agent)-[:MADE]->(Change)-[:TOUCHED]->(any node). A TOUCHED link holds the node as the Change left it; what
it was before is on the link before. A Change's text lists the asserted links that it made and removed.
"""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Generic

from graphmem.core.draft import Draft
from graphmem.model.links import Link, LinkType
from graphmem.model.nodes import CHANGE, ChangeProps, Node, Props
from graphmem.model.scopes import SYSTEM, common, reach
from graphmem.store.port import Filter, Store


def record(
    draft: Draft, operation: str, key: str, props: ChangeProps, asked: Collection[str]
) -> tuple[Node, list[Link]]:
    """Make the Change for a draft, and its links. Readers of one that spans scopes are shown only what they may see.

    `asked` has the ids of the nodes that the operation itself saved. The others are copies that followed those.
    """
    edits = [link for pair in draft.links for link in pair if link]
    own = [node for node in draft.saved.values() if node.id in asked]
    scopes = [node.scope for node in (*own, *draft.purged.values())] + [link.scope for link in edits]
    author = draft.caller.name
    if draft.purged:
        props = {**props, "purged": sorted(draft.purged)}
    change = Node(
        kind=CHANGE,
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
    for copy in draft.saved.keys() - asked:
        touched[copy]["follows"] = "true"
    links = [Link(change.id, LinkType.TOUCHED, end, change.scope, author, props=held) for end, held in touched.items()]
    return change, [Link(draft.caller.id, LinkType.MADE, change.id, change.scope, author), *links]


@dataclass(frozen=True)
class Version(Generic[Props]):
    """Holds one version of a node, and who made it."""

    node: Node[Props]
    by: str  # who made the Change; if that left the text alone, another may have written it


def versions(store: Store, node_id: str) -> dict[int, Version[Any]]:
    """Return every version of a node by its number, oldest first."""
    links = [link for link in store.links([node_id], "in", [LinkType.TOUCHED]) if "after" in link.props]
    found = [Version(_version_on(link), link.author) for link in links]
    return {each.node.version: each for each in sorted(found, key=lambda each: each.node.version)}


def last_recorded(touches: Iterable[Link]) -> dict[str, Node]:
    """Read the newest version of each node off these TOUCHED links, by the id that they lead to."""
    newest: dict[str, Node] = {}
    for touch in (each for each in touches if "after" in each.props):
        node = _version_on(touch)
        newest[touch.target] = max(node, newest.get(touch.target, node), key=lambda each: each.version)
    return newest


def open_versions(store: Store, node: Node[Props]) -> dict[int, Version[Props]]:
    """Return the versions that the node's readers may see.

    What it said while it was in a narrower scope stays there.
    """
    return {n: each for n, each in versions(store, node.id).items() if each.node.scope in reach(node.scope)}


def as_of(store: Store, node: Node[Props], time: datetime | None) -> Node[Props] | None:
    """Return the node as it stood at that time, or now. Return None if it was not active then."""
    if time and node.updated_at > time:
        earlier = [each.node for each in open_versions(store, node).values() if each.node.updated_at <= time]
        return earlier[-1] if earlier and earlier[-1].active else None
    return node if node.active else None


def written(touch: Link) -> Node | None:
    """Read the node that a Change wrote off its TOUCHED link. A copy that only followed is no news, and gives None."""
    is_news = "after" in touch.props and "follows" not in touch.props
    return _version_on(touch) if is_news else None


def strike(draft: Draft, nodes: Sequence[Node[Props]], edit: Callable[[Node[Props]], Node[Props]]) -> None:
    """Edit these nodes as they are and in every earlier version, so that what the edit takes out is nowhere."""
    ids = [node.id for node in nodes]
    redone = {link.address: link for link in draft.log.link if link.type == LinkType.TOUCHED}
    for stored in draft.store.links(ids, "in", [LinkType.TOUCHED]) if ids else ():
        touch = redone.get(stored.address, stored)
        if "after" in touch.props and (new := edit(old := _version_on(touch))) != old:
            after = json.dumps(new.flat(), ensure_ascii=False)
            draft.log.link.append(replace(touch, props={**touch.props, "after": after}))
    for node in nodes:
        draft.save(edit(draft.newest(node)), author=node.author, consented=True)


def link_edits(change: Node) -> list[tuple[Link | None, Link | None]]:
    """List a Change's edits of asserted links, each as the link before and the link after."""
    return [(before and Link(**before), after and Link(**after)) for before, after in json.loads(change.text)]


def without_purged(draft: Draft) -> Iterator[Node]:
    """Rewrite the earlier Changes that quote what is purged or struck. A node's versions go with its links."""
    touches = [*draft.log.link, *(draft.store.links(draft.purged, "in", [LinkType.TOUCHED]) if draft.purged else ())]
    ids = {link.source for link in touches if link.type == LinkType.TOUCHED}
    for change in draft.store.find(Filter(ids=ids, kinds=[CHANGE])) if ids else ():
        edits = [
            pair
            for pair in json.loads(change.text)
            if not any(link and {link["source"], link["target"]} & draft.purged.keys() for link in pair)
        ]
        kept: ChangeProps = {"purged": change.props["purged"]} if "purged" in change.props else {}
        yield replace(change, text=json.dumps(edits, ensure_ascii=False), props=kept, version=change.version + 1)


def _version_on(touch: Link) -> Node[Any]:
    return Node.from_flat(json.loads(touch.props["after"]))
