"""Carries out what the compaction decides, each thing in a Change of its own. What is the owner's is only proposed."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import dropwhile

from graphmem.agents.accounts import has_owner
from graphmem.core.context import Context
from graphmem.core.draft import Draft
from graphmem.core.history import versions
from graphmem.experience.commits import commit_as
from graphmem.experience.replies import Action, Tidied
from graphmem.gate.consent import propose_node
from graphmem.model.links import NAMED, LinkType
from graphmem.model.nodes import PROPOSAL, Node, ProposalProps, Status, digest
from graphmem.model.scopes import is_agents_own
from graphmem.store.port import Filter

_WITHDRAWN = "withdrawn"
_LINKS_WORTH_KEEPING = (NAMED, LinkType.LINKS_TO, LinkType.LOADS, LinkType.LEARNED_FROM)


@dataclass(frozen=True)
class Removal:
    """Says that `node` is to become `after`. Its `grounds` are the genes, crystals or repeat that say the same."""

    action: Action
    node: Node
    after: Node
    why: str
    grounds: Sequence[Node] = ()
    passages: Sequence[str] = ()


def carry_out(ctx: Context, removal: Removal, *, dry_run: bool) -> Tidied | None:
    """Commit or propose a removal, and report it. Return None if it is not to be done after all."""
    node = removal.node
    is_judgment = removal.action in ("merged", "slimmed")
    needs_owner = is_judgment and belongs_to_owner(ctx, node)
    if needs_owner and not ctx.caller.has_role("owner"):
        return None  # in an agent's private scope, nobody could answer

    def plan(draft: Draft) -> int | None:
        read = {each.id: each.version for each in (node, *removal.grounds)}
        if {each.id: each.version for each in draft.find(Filter(ids=list(read)))} != read:
            return None  # what has changed is new to the next run
        if is_judgment and has_open_proposal(ctx, node):
            return None
        grounds = [_merge_into_kept(draft, removal, needs_owner)] if removal.action == "merged" else removal.grounds
        if needs_owner:
            _propose(draft, removal, grounds)
        else:
            draft.save(removal.after, author=node.author)
        return draft.seq

    if not (seq := commit_as(ctx, ctx.operation, plan, dry_run=dry_run, bulk=True)):
        return None
    told = {"action": removal.action, "why": removal.why, "passages": removal.passages, "proposed": needs_owner}
    return Tidied.model_validate({**node.flat(), **told, "change": None if dry_run else seq})


def withdraw_outdated(ctx: Context, proposal: Node[ProposalProps]) -> None:
    """Withdraw a proposal if what it would remove, or what says that instead, has changed."""

    def plan(draft: Draft) -> None:
        ids = [proposal.props["removes"], *proposal.props["grounds"]]
        current = {node.id: node for node in draft.find(Filter(ids=[*ids, proposal.id]))}
        if proposal.id in current and current[proposal.id].active:
            nodes = [current[each] for each in ids if each in current]
            if len(nodes) < len(ids) or proposal.props["basis"] != _basis(nodes[0], nodes[1:]):
                draft.amend(current[proposal.id], Status.DELETED, props={"verdict": _WITHDRAWN})

    commit_as(ctx, ctx.operation, plan, bulk=True)


def open_proposals(ctx: Context) -> list[Node[ProposalProps]]:
    """Find the compaction's proposals that wait for the owner."""
    proposals = ctx.find_everywhere(Filter(kinds=[PROPOSAL], statuses=[Status.ACTIVE]), whole=False)
    return [proposal for proposal in proposals if "removes" in proposal.props]


def with_ended_proposals(ctx: Context, since: int) -> set[str]:
    """Return the ids of the nodes that had a proposal which has ended since that Change."""
    ended = Filter(kinds=[PROPOSAL], statuses=[Status.SETTLED, Status.DELETED], seq_after=since)
    ids = [proposal.id for proposal in ctx.find_everywhere(ended, whole=False)]
    return {link.target for link in ctx.store.links(ids, "out", [LinkType.ABOUT])} if ids else set()


def belongs_to_owner(ctx: Context, node: Node) -> bool:
    """Say whether an owner wrote or imported any version of a node.

    A rule for other agents always counts, since it has the owner's consent whoever brought it.
    """
    if node.kind in ctx.kinds.steering and not is_agents_own(node.scope):
        return True
    writers = {each.node.author for each in versions(ctx.store, node.id).values()}
    return "origin" in node.props or has_owner(ctx.store, {*writers, *node.authors})


def has_open_proposal(ctx: Context, node: Node) -> bool:
    """Say whether a proposal about a node waits. One that only cites it as the ground for a removal does not count."""
    return any(each.active and each.props.get("removes", node.id) == node.id for each in _proposals(ctx, node))


def is_spared(ctx: Context, node: Node, passage: str | None = None) -> bool:
    """Say whether a node or passage must stay, because someone restored it or the owner was asked about it already."""
    text = passage or node.text
    answered = [each for each in _proposals(ctx, node) if each.props.get("verdict") != _WITHDRAWN]
    if any(each.props.get("removes") == node.id and digest(text) in each.props["asked"] for each in answered):
        return True
    there = (each.node.active and text in each.node.text for each in versions(ctx.store, node.id).values())
    return not all(dropwhile(lambda present: not present, there))


def has_links_or_tags(ctx: Context, node: Node) -> bool:
    """Say whether links, tags or evidence would be lost with a node."""
    links = [
        *ctx.store.links([node.id], "in", _LINKS_WORTH_KEEPING),
        *ctx.store.links([node.id], "out", _LINKS_WORTH_KEEPING),
    ]
    return bool(node.listed("tags")) or any(not link.derived or link.target == node.id for link in links)


def _proposals(ctx: Context, node: Node) -> list[Node[ProposalProps]]:
    ids = [link.source for link in ctx.store.links([node.id], "in", [LinkType.ABOUT])]
    return ctx.find_everywhere(Filter(ids=ids, kinds=[PROPOSAL]), whole=False) if ids else []


def _merge_into_kept(draft: Draft, removal: Removal, needs_owner: bool) -> Node:
    """Give the repeat that stays the authors of both, and return it."""
    (kept,), node = removal.grounds, removal.node
    props = {"authors": list(dict.fromkeys([*kept.authors, *node.authors]))}
    if needs_owner:
        return kept if props["authors"] == kept.authors else draft.amend(kept, props=props).node
    kept = draft.amend(kept, props={**props, "merged": [*kept.listed("merged"), node.id]}).node
    draft.link(kept, LinkType.SUPERSEDES, node)
    return kept


def _propose(draft: Draft, removal: Removal, grounds: Sequence[Node]) -> None:
    node = removal.node
    after = replace(removal.after, id=node.id, version=node.version + 1, author=node.author)
    after = after if after.active else replace(after, status=Status.DELETED)
    proposal = propose_node(draft.caller, after, node)
    props: ProposalProps = {
        **proposal.props,
        "removes": node.id,
        "asked": [digest(text) for text in removal.passages or [node.text]],
        "grounds": [each.id for each in grounds],
        "basis": _basis(node, grounds),
    }
    name = f"{proposal.name}: {removal.why}"
    draft.propose(replace(proposal, name=name, props=props), node, *grounds)


def _basis(node: Node, grounds: Sequence[Node]) -> str:
    """Fingerprint all that a proposal rests on, so that a later change to it can be noticed."""
    said = [[each.active, each.scope, each.text, *map(each.props.get, ("constraints", "stale"))] for each in grounds]
    return digest(json.dumps([node.version, said]))
