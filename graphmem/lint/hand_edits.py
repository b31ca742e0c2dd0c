"""Compares the stored graph with what history recorded, and with what `derive` makes of that."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

from graphmem.core.checked_store import is_sound
from graphmem.core.context import Context
from graphmem.core.derivation import derive, parts_of
from graphmem.core.draft import Draft
from graphmem.core.history import last_recorded
from graphmem.core.kinds import Kinds
from graphmem.core.name_index import Names
from graphmem.errors import Conflict, GraphmemError
from graphmem.explore.nodes import EDITABLE
from graphmem.gate.secrets import mask_secrets
from graphmem.genes.derivation import PARTS
from graphmem.genes.links import name_of, with_lists
from graphmem.genes.model import CONSTRAINT, SIGNAL
from graphmem.lint import hand_made_edges, hand_made_nodes
from graphmem.lint.model import HandEdit
from graphmem.model.links import Link, LinkType, named_type
from graphmem.model.nodes import Node
from graphmem.model.scopes import SHARED, is_private, narrowest
from graphmem.pages.derivation import TAGS
from graphmem.pages.model import CHUNK, DOCUMENTS, GUIDELINE, PAGE, TAG
from graphmem.text.frames import one_line

_SOUGHT_BY_LABEL = (*hand_made_nodes.MADE_BY_HAND, SIGNAL, CONSTRAINT, TAG)
_PARTS = (SIGNAL, CONSTRAINT, TAG, CHUNK, GUIDELINE)
_UNSHOWN = {"name": "(private)", "cause": "It is another agent's own, and differs from what graphmem wrote."}
_SENSELESS = "graphmem has no such link between these two. Delete the edge."


class Review:
    """Finds what was done to the graph by hand, and drafts the writes that take it in."""

    def __init__(self, ctx: Context, claimed: Collection[str] = ()) -> None:
        """`claimed` has the ids of the nodes that were just given back a label, an id or a version."""
        self._ctx, self._claimed, survey = ctx, claimed, ctx.store.survey(ctx.kinds.all, _SOUGHT_BY_LABEL)
        history = last_recorded(link for link in survey.links if link.type == LinkType.TOUCHED)
        ids = {node.id: history.get(node.id, node).id for node in survey.nodes}  # one that lost its id gets it back
        self._handles = {ids[node.id]: survey.handles[node.id] for node in survey.nodes}
        self._stored = {ids[node.id]: _with_id(node, ids[node.id]) for node in survey.nodes}
        self._recorded = {node.id: node for node in history.values()}
        self._edges: defaultdict[str, list[Link]] = defaultdict(list)  # by owner
        for link in (each for each in survey.links if each.type != LinkType.TOUCHED):
            if link.source in ids and link.target in ids:
                edge = replace(link, source=ids[link.source], target=ids[link.target])
                self._edges[hand_made_edges.owner_of(edge)].append(edge)

        self._causes: defaultdict[str, list[str]] = defaultdict(list)
        self._obstacles: dict[str, str] = {}
        self._mended: dict[str, Node] = {}
        self._explained: set[tuple[str, str, str]] = set()  # the edges that fields account for
        self._dropped: dict[str, Node] = {}
        self._drawn: list[Link] = []
        self._names = Names(ctx.kinds)
        for node in (each for each in self._recorded.values() if each.kind in self._ctx.kinds.named):
            self._names.update(node.id, node)

        for node in survey.foreign:
            self._causes[node.id].append("It lacks the label Graphmem, so it may belong to another graph.")
            self._obstacles[node.id] = "If it is meant for graphmem, add that label."
        self._shown = {node.id: node for node in survey.foreign}
        self._compare_nodes()
        self._compare_edges()
        self._complete()
        self._compare_derived()
        self._find_deleted()
        self._find_drawn()

    def findings(self) -> list[HandEdit]:
        """List each node that differs, with the cause."""
        known = self._stored | self._recorded | self._mended | self._dropped | self._shown
        found = [
            HandEdit(
                kind=(node := known[node_id]).kind or "node",
                name=mask_secrets(one_line(name_of(node) or node.name or node.text or "(no name)"))[:200],
                scope=node.scope,
                cause=mask_secrets(" ".join(dict.fromkeys(causes))),
                obstacle=self._obstacles.get(node_id),
            )
            for node_id, causes in self._causes.items()
        ]
        found = [each if self._may_show(each.scope) else each.model_copy(update=_UNSHOWN) for each in found]
        return sorted(found, key=lambda each: (each.kind, each.name, each.cause))

    def claims(self) -> dict[str, Node]:
        """Return the nodes that cannot be written until they have an id and a version, by their handles."""
        wanted = [*(self._recorded[each] for each in self._mended), *self._dropped.values()]
        stored = ((node, self._stored[node.id]) for node in wanted if node.id in self._stored)
        return {self._handles[node.id]: node for node, old in stored if not old.version or old.version != node.version}

    def draft_into(self, draft: Draft) -> None:
        """Draft the mended nodes. Their parts and links are then derived as in any other write."""
        draft.assume(self._names)
        for node in self._dropped.values():
            draft.purge(node)
        for node_id, node in self._mended.items():
            draft.overwrite(self._recorded[node_id], node)
        for link in self._drawn:
            if self._is_between_documents(link):
                draft.links.append((None, self._as_named(link)))
                draft.log.unlink += [link] if link.type in self._ctx.kinds.link_ends else []
            elif link.type in self._ctx.kinds.link_ends and hand_made_edges.owner_of(link) in self._mended:
                draft.log.link.append(link)  # `derive` takes it away

    def _may_show(self, scope: str) -> bool:
        return not is_private(scope) or self._ctx.caller.may_use(scope)

    def _compare_nodes(self) -> None:
        """Find the nodes that differ from their history, and those that should have one and do not."""
        for stored in self._stored.values():
            recorded = self._recorded.get(stored.id)
            try:
                if recorded:
                    has_moved_on = stored.kind not in EDITABLE and stored.version > recorded.version  # as receipts do
                    changed = hand_made_nodes.differences(stored, recorded) or ["its label, id or version"] * (
                        stored.id in self._claimed
                    )
                    if has_moved_on or not changed:
                        continue
                    self._causes[stored.id].append(f"It was edited by hand: {', '.join(changed)}.")
                    self._mended[stored.id] = hand_made_nodes.merged(self._ctx.kinds, stored, recorded)
                elif stored.kind in hand_made_nodes.MADE_BY_HAND:
                    self._causes[stored.id].append("It was made by hand.")
                    self._recorded[stored.id] = first = hand_made_nodes.blank(self._ctx.kinds, stored)
                    self._mended[stored.id] = hand_made_nodes.merged(
                        self._ctx.kinds, replace(stored, key=first.key), first
                    )
                elif stored.kind not in _PARTS and not is_sound(self._ctx.kinds, stored):
                    self._causes[stored.id].append("It lacks fields that graphmem needs, and has no history.")
                    self._obstacles[stored.id] = "graphmem ignores it. Label it Page to have it taken in, or delete it."
            except GraphmemError as error:
                self._obstacles[stored.id] = error.detail

    def _compare_edges(self) -> None:
        """Make each routing edge that was cut or drawn an edit of its gene or route."""
        latest = self._stored | self._recorded | self._mended
        for recorded in (each for each in self._recorded.values() if each.active and each.id not in self._obstacles):
            for difference in hand_made_edges.compare(recorded, self._edges[recorded.id], latest, self._names):
                self._explained.update(link.address[:3] for link in difference.edges)
                if difference.cut or difference.added:
                    self._causes[recorded.id] += [str(difference)] if recorded.seq else []
                    node = self._mended.get(recorded.id, recorded)
                    names = difference.applied_to(node.props.get(difference.field, ()))
                    self._mended[node.id] = with_lists(node, {difference.field: names})

    def _complete(self) -> None:
        def place(node: Node) -> tuple[str, str, str]:
            return node.scope, PAGE if node.kind in DOCUMENTS else node.kind, node.key

        taken = {place(node): node.id for node in self._recorded.values() if node.seq}
        for node_id, node in list(self._mended.items()):
            try:
                self._mended[node_id] = hand_made_nodes.completed(self._ctx, node, self._recorded[node_id])
                if taken.setdefault(place(node), node_id) != node_id:
                    raise Conflict(f"Another {node.kind}, perhaps a deleted one, has that name. Rename this one.")
            except GraphmemError as error:
                self._obstacles[node_id] = error.detail
                del self._mended[node_id]

    def _compare_derived(self) -> None:
        """Find the parts and links that are not what `derive` makes of the recorded nodes."""
        call, listed = (
            self._ctx,
            [each for each in self._recorded.values() if each.seq and each.kind in self._ctx.kinds.named],
        )
        probe = Draft(call.store, call.store.head(), self._names, call.caller, call.read)
        wanted = {part.address: part for node in listed for _, part, _ in parts_of(probe, node)}
        held_back = {
            end for owner in self._obstacles for each in self._edges[owner] for end in (each.source, each.target)
        }
        attached = {end for links in self._edges.values() for each in links for end in (each.source, each.target)}
        explained = {end for source, _, target in self._explained for end in (source, target)}
        for part in (each for each in self._stored.values() if each.kind in _PARTS and each.id not in held_back):
            if part.id not in attached or not _is_as_derived(self._ctx.kinds, part, wanted.get(part.address)):
                if part.seq or part.id in explained or part.address in wanted:
                    probe.purged[part.id] = self._dropped[part.id] = replace(
                        part, version=1, scope=part.scope or SHARED
                    )
                else:
                    self._causes[part.id].append("It was made by hand, and no gene, route or page has it.")
                    self._obstacles[part.id] = "Draw an edge between it and what it belongs to, or delete it."

        probe.saved = {node.id: replace(node, version=2) for node in listed}  # of a first version, nothing is looked up
        batch, owned, stale = derive(probe), set(), set()
        known = self._stored.keys() | {part.id for part in batch.put}
        for link in (*batch.link, *batch.unlink):
            owned |= {link.source, link.target}
            owner = self._recorded.get(hand_made_edges.owner_of(link))
            if owner and link.derived and {link.source, link.target} <= known and owner.id not in self._obstacles:
                if owner.id not in self._mended or owner.id in stale:
                    self._causes[owner.id].append(f"Its edges of type {link.type} differ from what its text gives.")
                    stale.add(owner.id)
                self._mended.setdefault(owner.id, owner)
        for part in (self._dropped[each] for each in self._dropped.keys() - owned - explained):
            if part.address not in wanted:
                self._causes[part.id].append("Nothing has it any longer.")

    def _find_deleted(self) -> None:
        """Find what this process knew by name and is gone, history and all. A purge clears it out of the caches."""
        for listing in (each for each in self._ctx.names().listings() if each.id not in self._stored):
            kind, scope, key, name = listing.kind, listing.scope, listing.key, listing.title
            self._dropped[listing.id] = Node(
                id=listing.id, kind=kind, scope=scope, key=key, name=name, props={"type": kind}
            )
            self._causes[listing.id].append("It was deleted by hand, with its history. Only a backup still has it.")

    def _find_drawn(self) -> None:
        """Find the edges drawn by hand that no field accounts for. One between two pages becomes a named link."""
        for owner, links in self._edges.items():
            addresses = {link.address for link in links if link.author}
            for link in (
                each for each in links if not (each.author or each.derived or each.address[:3] in self._explained)
            ):
                if link.source in self._obstacles or link.target in self._obstacles or owner not in self._recorded:
                    continue
                source, target = (self._stored[end].name for end in (link.source, link.target))
                cause = f"The edge {source} -{link.type}-> {target} was drawn by hand."
                if not self._is_between_documents(link):
                    key = "/".join(link.address)
                    self._shown[key], self._obstacles[key] = self._recorded[owner], _SENSELESS
                    self._causes[key].append(cause)
                elif link.type in self._ctx.kinds.link_ends or self._as_named(link).address not in addresses:
                    self._causes[owner].append(cause)
                else:
                    continue
                self._drawn.append(link)

    def _is_between_documents(self, link: Link) -> bool:
        ends = [self._recorded.get(end) for end in {link.source, link.target}]
        return (
            len(ends) == 2 and all(end and end.kind in DOCUMENTS for end in ends) and any(map(str.isalnum, link.type))
        )

    def _as_named(self, link: Link) -> Link:
        scope = narrowest(*(self._mended.get(end, self._recorded[end]).scope for end in (link.source, link.target)))
        props = {"context": "", "link_source": "manual"}
        return Link(link.source, named_type(link.type), link.target, scope, self._ctx.caller.name, props=props)


def _with_id(node: Node, node_id: str) -> Node:
    return node if node.id == node_id else replace(node, id=node_id, version=0)


def _is_as_derived(kinds: Kinds, stored: Node, wanted: Node | None) -> bool:
    """Compare a part with what it should be. Genes that share a signal may each spell it in their own way."""
    if not (wanted and stored.seq and is_sound(kinds, stored)):
        return False
    if stored.kind in (CHUNK, GUIDELINE):
        return (stored.name, stored.text, stored.status) == (wanted.name, wanted.text, wanted.status)
    key = next(part.key for part in (*PARTS.values(), TAGS) if part.kind == stored.kind)
    return stored.active and not stored.text and key(stored.name) == stored.key
