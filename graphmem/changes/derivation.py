"""What follows from a node: its parts (chunks, tags, signals, constraints) and its links to whatever it names.

The node alone is the truth and has history. The rest is remade from it here, so an edit, an undo and an accepted
proposal all leave the same graph, whatever order they came in.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from graphmem.changes.directory import LISTED, POINTERS, Listing
from graphmem.changes.draft import Draft
from graphmem.graph.links import Link, LinkType
from graphmem.graph.names import node_key
from graphmem.graph.nodes import DOCUMENTS, Kind, Node, Status, digest
from graphmem.graph.scopes import reach
from graphmem.store.port import Batch, Filter
from graphmem.text.generated import split_generated
from graphmem.text.guidelines import cut_guidelines
from graphmem.text.words import fold, query_terms


def _wording(text: str) -> str:
    """Punctuation counts: `rm -rf /` and `rm -rf *` are two warnings."""
    return " ".join(fold(text).split()).rstrip(".。") or text


SHARED_PARTS: dict[str, tuple[Kind, LinkType, Callable[[str], str]]] = {
    "signals": (Kind.SIGNAL, LinkType.TRIGGERS, _wording),
    "constraints": (Kind.CONSTRAINT, LinkType.AVOIDS, _wording),
    "tags": (Kind.TAG, LinkType.TAGGED, node_key),
}
_MOST_KEYWORDS = 50  # every chunk of the page carries them
_TO_PARTS = (LinkType.HAS_CHUNK, LinkType.AVOIDS, LinkType.TAGGED)
_TO_NAMED = (LinkType.MENTIONS, LinkType.DISTILLED_FROM, *(link_type for link_type, _ in POINTERS.values()))
DERIVED_TYPES = (LinkType.TRIGGERS, *_TO_PARTS, *_TO_NAMED)


def _shared_part(prop: str, text: str, scope: str) -> Node:
    kind, _, key = SHARED_PARTS[prop]
    return Node(kind=kind, scope=scope, key=key(text), name=text)


def as_linked(node: Node, prop: str, parts: Iterable[Node]) -> list[str]:
    """List the signals or constraints that a node has edges to, in its own order and words. Unlisted ones come last."""
    names, key = {part.key: part.name for part in parts}, SHARED_PARTS[prop][2]
    listed = {text: key(text) for text in node.props.get(prop, ())}
    unlisted = sorted(names.keys() - listed.values())
    return [*(text for text in listed if listed[text] in names), *(names[each] for each in unlisted)]


def derive(draft: Draft) -> Batch:
    """The parts and derived links to add and to drop, for the draft's nodes and for those that name them."""
    changed = [node for node in draft.saved.values() if node.kind in LISTED]
    neighbours = _neighbours(draft)
    new_parts, wanted = _parts(draft, changed)
    wanted += [link for node in (*changed, *neighbours) for link in _links_by_name(draft, node)]

    existing = [node.id for node in changed if node.version > 1] + list(draft.purged)
    stored = _links(draft, existing, _TO_PARTS + _TO_NAMED) + _links(draft, [node.id for node in neighbours], _TO_NAMED)
    stored += draft.store.links(existing, "in", [LinkType.TRIGGERS]) if existing else []
    have = {link.address: link for link in stored}
    keep = {link.address: link for link in wanted}

    unlink = [link for link in stored if link.address not in keep]
    link = [new for address, new in keep.items() if have.get(address) != new]
    return Batch(delete=_orphans(draft, unlink, link), unlink=unlink, put=new_parts, link=link)


def _links(draft: Draft, ids: list[str], types: Iterable[str]) -> list[Link]:
    return draft.store.links(ids, "out", list(types)) if ids else []


def _parts(draft: Draft, nodes: list[Node]) -> tuple[list[Node], list[Link]]:
    owned = [(node, link_type, part) for node in nodes for link_type, part in parts_of(draft, node)]
    draft.load(part.address for node, _, part in owned if node.version > 1 or part.kind != Kind.CHUNK)
    new: dict[tuple[str, str, str], Node] = {}
    weights, links = {node.id: _weights(node) for node in nodes}, []
    for node, link_type, part in owned:
        stored = None if node.version == 1 and part.kind == Kind.CHUNK else draft.current(part.address)
        part = stored or new.setdefault(part.address, replace(part, author=node.author, seq=draft.seq))
        source, target = (part, node) if link_type == LinkType.TRIGGERS else (node, part)
        weight = weights[node.id].get(part.key, 1.0) if link_type == LinkType.TRIGGERS else 1.0
        links.append(Link(source.id, link_type, target.id, node.scope, node.author, weight, derived=True))
    return list(new.values()), links


def _weights(node: Node) -> dict[str, float]:
    """Of its signals, by key, if it weighs them."""
    return dict(zip(map(_wording, node.props.get("signals", ())), node.props.get("weights", ()), strict=False))


def parts_of(draft: Draft, node: Node) -> Iterator[tuple[LinkType, Node]]:
    """Make the parts that a node should have, each with the type of its link."""
    if node.status == Status.DELETED:
        return
    for prop, (_, link_type, _) in SHARED_PARTS.items():
        yield from ((link_type, _shared_part(prop, text, node.scope)) for text in node.props.get(prop, ()))
    if node.kind in DOCUMENTS:
        yield from ((LinkType.HAS_CHUNK, chunk) for chunk in _chunks(draft, node))
    if node.kind == Kind.CRYSTAL and node.active:
        yield from ((LinkType.HAS_CHUNK, guideline) for guideline in _guidelines(draft, node))


def _chunks(draft: Draft, page: Node) -> Iterator[Node]:
    """Keyed by content, so that an edit embeds only the chunks that it touched."""
    keywords = [*page.props.get("aliases", ()), *page.props.get("tags", ())][:_MOST_KEYWORDS]
    for status, heading, text in list(_pieces(draft, page)) or [(page.status, "", "")]:
        name = heading if heading.startswith(page.name) else " > ".join(filter(None, (page.name, heading)))
        key = digest(page.id, status, name, text, *keywords)
        props = {"page": page.id, "keywords": keywords}
        yield Node(kind=Kind.CHUNK, scope=page.scope, key=key, name=name, text=text, props=props, status=status)


def _pieces(draft: Draft, page: Node) -> Iterator[tuple[str, str, str]]:
    """A chunk's status is its shelf, so what a search leaves out takes none of its top places."""
    own, generated = split_generated(page.text)
    for status, part in ((Status.ACTIVE, "" if page.props.get("generated") else own), (Status.GENERATED, generated)):
        shelf = page.status if not page.active else Status.ARCHIVED if page.kind == Kind.SOURCE else status
        yield from ((shelf, chunk.heading, chunk.text) for chunk in (draft.read(part).chunks if part else ()))


def _guidelines(draft: Draft, crystal: Node) -> Iterator[Node]:
    for each in cut_guidelines(draft.read(crystal.text)):
        key, name = digest(crystal.id, crystal.key, each.heading, each.text), each.heading or crystal.name
        props = {"page": crystal.id, "slug": crystal.key}
        yield Node(kind=Kind.GUIDELINE, scope=crystal.scope, key=key, name=name, text=each.text, props=props)


def _links_by_name(draft: Draft, node: Node) -> Iterator[Link]:
    if not node.active:
        return
    document = draft.read(node.text) if node.kind in DOCUMENTS else None
    contexts = {each.target: {"context": each.context} for each in document.references} if document else {}
    scopes, linked = reach(node.scope), {node.id}

    def link(link_type: str, target: str, weight: float, props: dict[str, str]) -> Link:
        return Link(node.id, link_type, target, node.scope, node.author, weight, derived=True, props=props)

    for prop, (link_type, _) in POINTERS.items():
        for name in node.props.get(prop, ()):
            if (target := draft.names.named_by(node, prop, name)) and target.id != node.id:
                linked.add(target.id)
                yield link(link_type, target.id, 1.0, contexts.get(name, {}))
    if node.kind == Kind.SKILL and "strategy" in node.props:
        yield link(LinkType.PROMOTED_FROM, node.props["strategy"], 1.0, {})
    if "source_id" in node.props:
        yield link(LinkType.DISTILLED_FROM, node.props["source_id"], 1.0, {})
    mentioned = draft.names.mentioned(draft.read(split_generated(node.text)[0]).prose, scopes) if document else {}
    yield from (
        link(LinkType.MENTIONS, target, weight, {}) for target, weight in mentioned.items() if target not in linked
    )


def _neighbours(draft: Draft) -> list[Node]:
    """The untouched nodes that use a name which the draft adds or takes away."""
    altered: list[Listing] = []
    for node_id in (*draft.saved, *draft.purged):
        before, after = draft.names_before.get(node_id), draft.names.get(node_id)
        if not (before and after and before.answers_like(after)):
            altered += filter(None, (before, after))
        elif after.kind == Kind.SOURCE:  # another crystal may answer for it now
            altered.append(after)
    scopes = {listing.scope for listing in altered}
    phrases = {" ".join(each.units) for listing in altered for each in listing.phrases}
    groups = list(filter(None, map(query_terms, phrases)))
    wanting = draft.names_before.wanting({name for listing in altered for name in listing.names})
    users = [(listing.id, listing.scope) for listing in wanting]
    users += [(chunk.props["page"], chunk.scope) for chunk in draft.store.holding(Kind.CHUNK, groups)] if groups else []
    ids = {node_id for node_id, scope in users if scopes.intersection(reach(scope))}
    ids -= {*draft.saved, *draft.purged}
    return draft.store.find(Filter(ids=ids)) if ids else []


def _orphans(draft: Draft, unlinked: list[Link], linked: list[Link]) -> list[str]:
    """A part lasts as long as something has it."""
    gone = {link.address for link in unlinked}
    parts = {link.target for link in unlinked if link.type in _TO_PARTS}
    signals = [link.source for link in unlinked if link.type == LinkType.TRIGGERS]
    holders = _links(draft, signals, [LinkType.TRIGGERS]) + (draft.store.links(parts, "in", _TO_PARTS) if parts else [])
    held = [link for link in holders if link.address not in gone] + linked
    return list({*parts, *signals} - {end for link in held for end in (link.source, link.target)})
