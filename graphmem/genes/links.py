"""Adds and removes the links that steer routing.

Each is a name in a field of a gene or a route, and its edge is derived from that name.
"""

import json
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from graphmem.core.context import Context
from graphmem.core.draft import Draft
from graphmem.core.name_index import Listing, Names
from graphmem.errors import Ambiguous, InvalidInput, NotFound
from graphmem.genes.derivation import POINTERS
from graphmem.genes.model import GENE, ROUTE
from graphmem.model.links import LinkType
from graphmem.model.names import name_key, path_key
from graphmem.model.nodes import PROPOSAL, Node, Props, Status, digest
from graphmem.model.scopes import reach
from graphmem.model.wire import Outcome
from graphmem.pages.documents import named_page
from graphmem.pages.model import DOCUMENTS, PAGE, SOURCE
from graphmem.skills.model import SKILL
from graphmem.store.port import Filter
from graphmem.text.form_values import LIST_LENGTH, NAME_LENGTH

FIELDS = {POINTERS[field].link_type: field for field in ("requires", "conflicts_with", "routes", "loads")}
"""For each type of routing link, the field that holds its names."""

_PAIRINGS = (
    "A gene `requires` or `conflicts_with` a gene, and `dispatches` a route."
    " A gene or a route `loads` a crystal, a skill or a page. Any other type joins two pages."
)
_QUALIFIED = re.compile(r"(gene|route|skill|crystal|page):(\S.*)")
_OPPOSITES = {"requires": "conflicts_with", "conflicts_with": "requires"}


def meanings(ctx: Context, name: str, *, deleted: bool = False) -> list[Node]:
    """Find the page, gene, route and skill that have this name, the page first. `gene:NAME` finds only the gene."""
    kind, bare = match.groups() if (match := _QUALIFIED.fullmatch(name)) else (None, name)
    kinds = [each for each in (GENE, ROUTE, SKILL) if kind in (None, each)]
    names, scopes = ctx.names(), ctx.caller.scopes
    fits = [fit for each in kinds for fit in names.resolve(bare, [each], scopes)]
    ids = [fit.id for fit in fits if name_key(bare) in fit.names]  # `crystals/cleanup` does not mean the route Cleanup
    others = ctx.find(Filter(ids=ids)) if ids else []
    if kind and others:
        return others
    try:  # a page's own title may begin like `gene:`
        return [named_page(ctx, bare if kind in DOCUMENTS else name, deleted=deleted), *others]
    except (NotFound, Ambiguous, InvalidInput) as error:
        if others:
            return others
        if isinstance(error, NotFound) and (near := names.near(bare, kinds, scopes)):
            advice = ", ".join(f"{each.kind}:{each.title}" for each in near)
            raise NotFound(f"{error.detail} Or did you mean {advice}?", **error.extra) from None
        raise


def one_meaning(ctx: Context, name: str) -> Node:
    """Find what a name means. A page comes before a gene, a route or a skill of the same name."""
    found = meanings(ctx, name)
    if len(found) > 1 and found[0].kind not in DOCUMENTS:
        raise _ambiguous(list(map(_qualified, found)))
    return found[0]


def ends(ctx: Context, from_: str, to: str, types: Collection[str], *, deleted: bool = False) -> tuple[Node, Node]:
    """Find the two nodes that the names mean: two pages, or a pair that one of these routing types can join."""
    sources, targets = meanings(ctx, from_), meanings(ctx, to, deleted=deleted)
    pairs = [
        (source, target)
        for source in sources
        for target in targets
        if {source.kind, target.kind} <= {*DOCUMENTS} or any(can_join(source, each, target) for each in types)
    ]
    if not pairs:
        raise InvalidInput(f"That link cannot lead from a {sources[0].kind} to a {targets[0].kind}. {_PAIRINGS}")
    if len(pairs) > 1 and not (pairs[0][0].kind in DOCUMENTS and pairs[0][0].key == from_):  # a slug means its page
        raise _ambiguous([f"{_qualified(source)} to {_qualified(target)}" for source, target in pairs])
    return pairs[0]


def can_join(source: Node, link_type: str, target: Node) -> bool:
    """Say whether a routing link of this type can lead from a node of the one kind to a node of the other."""
    sources = (GENE, ROUTE) if link_type == LinkType.LOADS else (GENE,)
    choices = next((POINTERS[field].choices for each, field in FIELDS.items() if each == link_type), ())
    return source.kind in sources and any(target.kind in kinds for kinds in choices)


def name_of(node: Node) -> str:
    """Return the name that a link uses for a node: a document's slug, or anything else's own name."""
    return node.key if node.kind in DOCUMENTS else node.name


def add(draft: Draft, source: Node, link_type: LinkType, target: Node) -> Outcome:
    """Add the target's name to the source's field for this type of link."""
    field, name = FIELDS[link_type], name_of(target)
    if target.scope not in reach(source.scope):
        raise InvalidInput(f"{source.name} is in {source.scope}, so it cannot lead to something in {target.scope}.")
    if not _leading_to(draft.names, source, field, [name], target) or len(name) > NAME_LENGTH:
        raise InvalidInput(f"In {source.name}, the name {name} is too long or would mean something else. Rename it.")
    node, waiting = _with_own_proposal(draft, source)
    if (other := _OPPOSITES.get(field)) and _leading_to(draft.names, node, other, node.listed(other), target):
        raise InvalidInput(f"{source.name} already has a `{other}` link to {name}. Remove that one first.")
    have = node.listed(field)
    if _leading_to(draft.names, node, field, have, target):
        return "proposed" if waiting else "unchanged"
    if len(have) >= LIST_LENGTH:
        raise InvalidInput(f"{source.name} already has {LIST_LENGTH} links of that type. Remove one first.")
    outcome = _save(draft, with_lists(node, {field: [*have, name]}), waiting)
    return "created" if outcome == "updated" else outcome


def remove(draft: Draft, source: Node, types: Collection[LinkType], target: Node) -> tuple[Outcome, list[LinkType]]:
    """Take every name for the target out of the source's fields for these types. Return the types that had one."""
    node, waiting = _with_own_proposal(draft, source)
    have = {each: node.listed(FIELDS[each]) for each in types}
    going = {each: _leading_to(draft.names, node, FIELDS[each], have[each], target) for each in types}
    lists = {FIELDS[each]: [name for name in have[each] if name not in going[each]] for each in types if going[each]}
    if not lists:
        raise NotFound(f"There is no such link. `get_links` shows those that {source.name} has.")
    return _save(draft, with_lists(node, lists), waiting), [each for each in types if going[each]]


def with_lists(node: Node[Props], lists: dict[str, list[str]]) -> Node[Props]:
    """Return a gene or a route with these fields replaced. A gene that loads nothing has no `loads`."""
    props: Any = {**node.props, **lists}  # the fields are named at run time
    if node.kind == GENE and not props.get("loads"):
        props.pop("loads", None)
    return replace(node, props=props)


def _leading_to(names: Names, source: Node, field: str, written: Sequence[str], target: Node) -> list[str]:
    """Pick the names that mean the target. A crystal answers for its source, and a deleted page has only its slug."""
    if not target.active:
        return [name for name in written if path_key(name) == target.key]
    meant = names.in_place_of(Listing.of(target, names.kinds[target.kind])).id
    return [name for name in written if (found := names.named_by(source, field, name)) and found.id == meant]


def _with_own_proposal(draft: Draft, source: Node) -> tuple[Node, Node | None]:
    """Return the node as the caller has already proposed it, and that proposal.

    A new edit builds on it, since the owner could accept only one of two proposals for the same version.
    """
    about = {"subject": digest(source.scope, source.key)}
    waiting = draft.store.find(Filter(kinds=[PROPOSAL], statuses=[Status.ACTIVE], props=about), order="seq")
    for proposal in (each for each in reversed(waiting) if each.author == draft.caller.name):
        node = Node.from_flat(json.loads(proposal.text))
        if (node.id, node.version, node.status) == (source.id, source.version + 1, Status.ACTIVE):
            return node, proposal
    return source, None


def _save(draft: Draft, node: Node, replaced_proposal: Node | None) -> Outcome:
    """Save or propose an edited node, and withdraw the proposal that it replaces."""
    if replaced_proposal:
        draft.amend(replaced_proposal, Status.DELETED)
    return draft.amend(node).outcome


def _qualified(node: Node) -> str:
    """Write a node's name with its kind, as in `gene:NAME`."""
    return f"{PAGE if node.kind == SOURCE else node.kind}:{name_of(node)}"


def _ambiguous(candidates: list[str]) -> Ambiguous:
    return Ambiguous(f"That can mean several things. Use one of: {'; '.join(candidates)}.", candidates=candidates)
