"""Finds what was made, edited or deleted by hand in the database, and drafts the writes that take it in.

History is the reference. A node is compared with its last recorded version, and its parts and links with what `derive`
makes of that version.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from graphmem.core.checked_store import is_sound
from graphmem.core.context import Context
from graphmem.core.derivation import derive, parts_of
from graphmem.core.draft import Draft
from graphmem.core.history import last_recorded
from graphmem.core.kinds import Kinds
from graphmem.core.name_index import Names
from graphmem.errors import Conflict, GraphmemError
from graphmem.explore.editing import EDITABLE
from graphmem.gate.secrets import mask_secrets
from graphmem.genes.links import name_of, with_lists
from graphmem.genes.model import CONSTRAINT, SIGNAL
from graphmem.lint.hand_made_edges import compare_fields, owner_of
from graphmem.lint.hand_made_nodes import LOST_IDENTITY, MADE_BY_HAND, complete, differences, first_version, merge
from graphmem.lint.model import HandEdit
from graphmem.model.links import Link, LinkType, named_type
from graphmem.model.nodes import Address, Node
from graphmem.model.scopes import SHARED, is_private, narrowest
from graphmem.pages.model import CHUNK, DOCUMENTS, GUIDELINE, PAGE, TAG
from graphmem.text.frames import one_line

_SHARED_PARTS = (SIGNAL, CONSTRAINT, TAG)
_PARTS = (*_SHARED_PARTS, CHUNK, GUIDELINE)
_MAX_NAME_LENGTH = 200
_HIDDEN = {"name": "(private)", "cause": "It is another agent's own, and differs from what graphmem wrote."}


class Snapshot:
    """Holds the whole graph as it is stored, damaged nodes too, beside what history recorded. Maps are by node id."""

    def __init__(self, ctx: Context) -> None:
        survey = ctx.store.survey(ctx.kinds.all, (*MADE_BY_HAND, *_SHARED_PARTS))
        history = last_recorded(link for link in survey.links if link.type == LinkType.TOUCHED)
        ids = {node.id: history.get(node.id, node).id for node in survey.nodes}  # one that lost its id gets it back

        self.stored = {ids[node.id]: _with_id(node, ids[node.id]) for node in survey.nodes}
        self.recorded = {node.id: node for node in history.values()}
        self.handles = {ids[node.id]: survey.handles[node.id] for node in survey.nodes}  # the database's own ids
        self.foreign = survey.foreign  # labelled like ours, but perhaps another graph's

        self.edges: defaultdict[str, list[Link]] = defaultdict(list)  # by the node that they are derived from
        for link in survey.links:
            if link.type != LinkType.TOUCHED and link.source in ids and link.target in ids:
                edge = replace(link, source=ids[link.source], target=ids[link.target])
                self.edges[owner_of(edge)].append(edge)

        self.names = Names(ctx.kinds)  # as they were recorded
        for node in self.recorded.values():
            if node.kind in ctx.kinds.named:
                self.names.update(node.id, node)


class Audit:
    """Lists every hand edit in the graph, and knows how to mend each one that can be mended."""

    def __init__(self, ctx: Context, claimed: Collection[str] = ()) -> None:
        """Compare the graph with its history. `claimed` has the ids of the nodes that `claims` has just put right."""
        self._ctx, self._claimed, self._graph = ctx, claimed, Snapshot(ctx)

        # What to report, by node id.
        self._causes: defaultdict[str, list[str]] = defaultdict(list)
        self._obstacles: dict[str, str] = {}  # why a node cannot be mended
        self._subjects: dict[str, Node] = {}  # what to show for a finding that is not about one of our nodes

        # What to write, by node id.
        self._before = dict(self._graph.recorded)  # with an empty first version for each node that was made by hand
        self._mended: dict[str, Node] = {}
        self._dropped: dict[str, Node] = {}
        self._drawn: list[Link] = []
        self._explained: set[tuple[str, str, str]] = set()  # source, type and target of the edges that fields explain

        # Each step builds on those before it.
        self._find_foreign_nodes()
        self._find_edited_nodes()
        self._find_edited_routing_edges()
        self._complete_mended_nodes()
        self._find_stale_parts_and_links()
        self._find_deleted_nodes()
        self._find_drawn_edges()

    def findings(self) -> list[HandEdit]:
        """List each node that differs, with the cause. Another agent's private node is not named."""
        nodes = self._graph.stored | self._before | self._mended | self._dropped | self._subjects
        found = [self._finding(nodes[key], causes, self._obstacles.get(key)) for key, causes in self._causes.items()]
        return sorted(found, key=lambda each: (each.kind, each.name, each.cause))

    def claims(self) -> dict[str, Node]:
        """Return the nodes that cannot be written until they get back their id and version, by their handles."""
        to_write = [*(self._before[node_id] for node_id in self._mended), *self._dropped.values()]
        return {
            self._graph.handles[node.id]: node
            for node in to_write
            if (stored := self._graph.stored.get(node.id)) and (not stored.version or stored.version != node.version)
        }

    def draft_into(self, draft: Draft) -> None:
        """Draft the mended nodes. Their parts and links are then derived as in any other write."""
        draft.assume(self._graph.names)
        for node in self._dropped.values():
            draft.purge(node)
        for node_id, node in self._mended.items():
            draft.overwrite(self._before[node_id], node)
        for link in self._drawn:
            is_built_in = link.type in self._ctx.kinds.link_ends
            if self._joins_two_documents(link):
                draft.links.append((None, self._as_named_link(link)))
                if is_built_in:
                    draft.log.unlink.append(link)
            elif is_built_in and owner_of(link) in self._mended:
                draft.log.link.append(link)  # `derive` takes it away

    def _finding(self, node: Node, causes: Iterable[str], obstacle: str | None) -> HandEdit:
        finding = HandEdit(
            kind=node.kind or "node",
            name=mask_secrets(one_line(name_of(node) or node.name or node.text or "(no name)"))[:_MAX_NAME_LENGTH],
            scope=node.scope,
            cause=mask_secrets(" ".join(dict.fromkeys(causes))),
            obstacle=obstacle,
        )
        is_another_agents = is_private(node.scope) and not self._ctx.caller.may_use(node.scope)
        return finding.model_copy(update=_HIDDEN) if is_another_agents else finding

    def _report_unmendable(self, key: str, cause: str, advice: str) -> None:
        self._causes[key].append(cause)
        self._obstacles[key] = advice

    def _find_foreign_nodes(self) -> None:
        """Report the nodes that are labelled like ours but lack the label Graphmem. They are never changed."""
        for node in self._graph.foreign:
            self._subjects[node.id] = node
            cause = "It lacks the label Graphmem, so it may belong to another graph."
            self._report_unmendable(node.id, cause, "If it is meant for graphmem, add that label.")

    def _find_edited_nodes(self) -> None:
        """Find the nodes that differ from their history, and those that should have one and do not."""
        for stored in self._graph.stored.values():
            try:
                if recorded := self._graph.recorded.get(stored.id):
                    self._compare_node(stored, recorded)
                elif stored.kind in MADE_BY_HAND:
                    self._take_in_node(stored)
                elif stored.kind not in _PARTS and not is_sound(self._ctx.kinds, stored):
                    cause = "It lacks fields that graphmem needs, and has no history."
                    advice = "graphmem ignores it. Label it Page to have it taken in, or delete it."
                    self._report_unmendable(stored.id, cause, advice)
            except GraphmemError as error:
                self._obstacles[stored.id] = error.detail

    def _compare_node(self, stored: Node, recorded: Node) -> None:
        if stored.kind not in EDITABLE and stored.version > recorded.version:
            return  # graphmem updates some kinds, such as receipts, without recording it
        changed = differences(stored, recorded)
        if not changed and stored.id in self._claimed:
            changed = [LOST_IDENTITY]
        if changed:
            self._causes[stored.id].append(f"It was edited by hand: {', '.join(changed)}.")
            self._mended[stored.id] = merge(self._ctx.kinds, stored, recorded)

    def _take_in_node(self, stored: Node) -> None:
        self._causes[stored.id].append("It was made by hand.")
        self._before[stored.id] = first = first_version(self._ctx.kinds, stored)
        self._mended[stored.id] = merge(self._ctx.kinds, replace(stored, key=first.key), first)

    def _find_edited_routing_edges(self) -> None:
        """Turn each routing edge that was cut or drawn into an edit of its gene or route."""
        latest = self._graph.stored | self._before | self._mended
        for owner in self._before.values():
            if not owner.active or owner.id in self._obstacles:
                continue
            for difference in compare_fields(owner, self._graph.edges[owner.id], latest, self._graph.names):
                self._explained.update((link.source, link.type, link.target) for link in difference.edges)
                if difference.cut or difference.added:
                    if _has_history(owner):  # a new node's edges are simply part of it
                        self._causes[owner.id].append(difference.describe())
                    node = self._mended.get(owner.id, owner)
                    names = difference.apply(node.listed(difference.field))
                    self._mended[owner.id] = with_lists(node, {difference.field: names})

    def _complete_mended_nodes(self) -> None:
        """Check each mended node as a write would, and give up on those that fail or whose name is taken."""
        taken = {_unique_name(node): node.id for node in self._before.values() if _has_history(node)}
        for node_id, node in list(self._mended.items()):
            try:
                self._mended[node_id] = complete(self._ctx, node, self._before[node_id])
                if taken.setdefault(_unique_name(node), node_id) != node_id:
                    raise Conflict(f"Another {node.kind}, perhaps a deleted one, has that name. Rename this one.")
            except GraphmemError as error:
                self._obstacles[node_id] = error.detail
                del self._mended[node_id]

    def _find_stale_parts_and_links(self) -> None:
        """Derive every recorded node again in a trial draft. Whatever that would change is out of step."""
        ctx = self._ctx
        owners = [node for node in self._before.values() if _has_history(node) and node.kind in ctx.kinds.named]
        trial = Draft(ctx.store, ctx.store.head(), self._graph.names, ctx.caller, ctx.read)
        wanted = {part.address: part for node in owners for _, part, _ in parts_of(trial, node)}
        explained = {end for source, _, target in self._explained for end in (source, target)}

        for part in self._wrong_parts(wanted):
            if part.seq or part.id in explained or part.address in wanted:
                self._dropped[part.id] = replace(part, version=1, scope=part.scope or SHARED)
            else:
                cause = "It was made by hand, and no gene, route or page has it."
                self._report_unmendable(part.id, cause, "Draw an edge between it and what it belongs to, or delete it.")

        trial.purged = dict(self._dropped)
        trial.saved = {node.id: replace(node, version=2) for node in owners}  # of a first version, nothing is looked up
        batch = derive(trial)
        changed_links = [*batch.link, *batch.unlink]
        self._rederive_owners(changed_links, self._graph.stored.keys() | {part.id for part in batch.put})

        for part_id in self._dropped.keys() - _ends(changed_links) - explained:
            if self._dropped[part_id].address not in wanted:
                self._causes[part_id].append("Nothing has it any longer.")

    def _wrong_parts(self, wanted: Mapping[Address, Node]) -> list[Node]:
        """List the parts that no edge holds, or that are not as derived. Those of an unmendable node are left."""
        edges = self._graph.edges
        left = _ends(link for owner in self._obstacles for link in edges[owner])
        attached = _ends(link for links in edges.values() for link in links)
        return [
            part
            for part in self._graph.stored.values()
            if part.kind in _PARTS and part.id not in left
            if part.id not in attached or not _is_as_derived(self._ctx.kinds, part, wanted.get(part.address))
        ]

    def _rederive_owners(self, changed_links: Iterable[Link], existing: Collection[str]) -> None:
        """Have the owner of each wrong link saved again as it is, which derives its links anew."""
        edited = set(self._mended)  # these have a cause already
        for link in changed_links:
            owner = self._before.get(owner_of(link))
            if not owner or owner.id in self._obstacles or owner.id in edited:
                continue
            if link.derived and link.source in existing and link.target in existing:
                self._causes[owner.id].append(f"Its edges of type {link.type} differ from what its text gives.")
                self._mended[owner.id] = owner

    def _find_deleted_nodes(self) -> None:
        """Find what this process knew by name and is gone, history and all. A purge clears it out of the caches."""
        for gone in self._ctx.names().listings():
            if gone.id not in self._graph.stored:
                fields = {"id": gone.id, "scope": gone.scope, "key": gone.key, "name": gone.title}
                self._dropped[gone.id] = Node.from_flat({**fields, "kind": gone.kind, "type": gone.kind})
                self._causes[gone.id].append("It was deleted by hand, with its history. Only a backup still has it.")

    def _find_drawn_edges(self) -> None:
        """Find the edges drawn by hand that no field explains. One between two pages becomes a named link."""
        for owner, links in self._graph.edges.items():
            asserted = {link.address for link in links if link.author}
            for link in filter(self._is_unexplained, links if owner in self._before else ()):
                source, target = (self._graph.stored[end].name for end in (link.source, link.target))
                cause = f"The edge {source} -{link.type}-> {target} was drawn by hand."
                if not self._joins_two_documents(link):
                    key = "/".join(link.address)  # a finding of its own, so that its owner can still be mended
                    self._subjects[key] = self._before[owner]
                    self._report_unmendable(key, cause, "graphmem has no such link between these two. Delete the edge.")
                    self._drawn.append(link)
                elif link.type in self._ctx.kinds.link_ends or self._as_named_link(link).address not in asserted:
                    self._causes[owner].append(cause)
                    self._drawn.append(link)

    def _is_unexplained(self, link: Link) -> bool:
        """Say whether an edge was drawn by hand, between nodes that can be mended, and matches no field."""
        is_ours = link.author or link.derived or (link.source, link.type, link.target) in self._explained
        return not (is_ours or link.source in self._obstacles or link.target in self._obstacles)

    def _joins_two_documents(self, link: Link) -> bool:
        """Say whether an edge can become a named link: it joins two documents, and its type has a word in it."""
        ends = (self._before.get(link.source), self._before.get(link.target))
        are_documents = all(end and end.kind in DOCUMENTS for end in ends)
        return are_documents and link.source != link.target and any(map(str.isalnum, link.type))

    def _as_named_link(self, link: Link) -> Link:
        """Make the link that `add_link` would have made in place of this edge."""
        scope = narrowest(*(self._mended.get(end, self._before[end]).scope for end in (link.source, link.target)))
        props = {"context": "", "link_source": "manual"}
        return Link(link.source, named_type(link.type), link.target, scope, self._ctx.caller.name, props=props)


def _with_id(node: Node, node_id: str) -> Node:
    """Give a node the id that its history has. Version 0 marks that the stored node lacks it."""
    return node if node.id == node_id else replace(node, id=node_id, version=0)


def _has_history(node: Node) -> bool:
    return bool(node.seq)


def _unique_name(node: Node) -> tuple[str, str, str]:
    """Return what no two nodes may share. Pages, crystals and sources share one set of slugs."""
    return node.scope, PAGE if node.kind in DOCUMENTS else node.kind, node.key


def _ends(links: Iterable[Link]) -> set[str]:
    return {end for link in links for end in (link.source, link.target)}


def _is_as_derived(kinds: Kinds, stored: Node, wanted: Node | None) -> bool:
    """Compare a part with what it should be. Genes that share a signal may each spell it in their own way."""
    if not (wanted and stored.seq and is_sound(kinds, stored)):
        return False
    if stored.kind not in _SHARED_PARTS:
        return (stored.name, stored.text, stored.status) == (wanted.name, wanted.text, wanted.status)
    shared = (part for kind in kinds.named for part in kinds[kind].shared_parts.values())
    key_of = next(part.key for part in shared if part.kind == stored.kind)
    return stored.active and not stored.text and key_of(stored.name) == stored.key
