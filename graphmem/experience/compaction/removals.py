"""What the compaction takes away: each thing in a small Change of its own, or by a proposal if it is the owner's."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import dropwhile
from typing import Literal

from pydantic import BaseModel, Field

from graphmem.agents.accounts import has_owner
from graphmem.core.context import Context
from graphmem.core.draft import Draft
from graphmem.core.history import versions
from graphmem.core.kinds import Kinds
from graphmem.gate.consent import propose_node
from graphmem.model.links import NAMED, LinkType
from graphmem.model.nodes import PROPOSAL, Node, Status, digest
from graphmem.model.scopes import is_private
from graphmem.store.port import Filter, Store

Action = Literal["expired", "merged", "slimmed", "restored"]

_WITHDRAWN = "withdrawn"
_TIES = (NAMED, LinkType.LINKS_TO, LinkType.LOADS, LinkType.LEARNED_FROM)


class Tidied(BaseModel):
    action: Action
    id: str
    kind: str
    name: str
    scope: str
    why: str
    passages: list[str] = Field(default=[], description="If only these leave it.")
    proposed: bool = Field(description="It is the owner's, so it stays until they accept.")
    change: int | None = Field(description="The number that `undo` takes.")


class _Outcome(BaseModel):
    seq: int | None = None


@dataclass(frozen=True)
class Removal:
    """`node` is to become `after`, because of `grounds`: the genes, crystals or repeat that say it."""

    action: Action
    node: Node
    after: Node
    why: str
    grounds: Sequence[Node] = ()
    passages: Sequence[str] = ()


def carry_out(ctx: Context, removal: Removal, *, dry_run: bool) -> Tidied | None:
    """None if it is not to be done after all."""
    node = removal.node
    is_judgment = removal.action in ("merged", "slimmed")
    asks = is_judgment and is_the_owners(ctx.store, ctx.kinds, node)
    if asks and not ctx.caller.has_role("owner"):
        return None  # in an agent's private scope, nobody could answer

    def plan(draft: Draft) -> _Outcome:
        read = {each.id: each.version for each in (node, *removal.grounds)}
        if {each.id: each.version for each in draft.find(Filter(ids=list(read)))} != read:
            return _Outcome()  # what has changed is new to the next run
        if is_judgment and is_in_question(ctx.store, node):
            return _Outcome()
        grounds = [_inherit(draft, removal, asks)] if removal.action == "merged" else removal.grounds
        if asks:
            _propose(draft, removal, grounds)
        else:
            draft.save(removal.after, author=node.author)
        return _Outcome(seq=draft.seq)

    if not (seq := ctx.commit(plan, dry_run=dry_run, bulk=True).seq):
        return None
    told = {"action": removal.action, "why": removal.why, "passages": removal.passages, "proposed": asks}
    return Tidied.model_validate({**node.flat(), **told, "change": None if dry_run else seq})


def withdraw_outdated(ctx: Context, proposal: Node) -> None:
    """A proposal goes when what it would remove, or what says that instead, has changed."""

    def plan(draft: Draft) -> _Outcome:
        subject, *grounds = ids = [proposal.props["removes"], *proposal.props["grounds"]]
        now = {node.id: node for node in draft.find(Filter(ids=[*ids, proposal.id]))}
        if proposal.id in now and now[proposal.id].active:
            holds = set(ids) <= now.keys() and proposal.props["basis"] == _basis(
                now[subject], [now[i] for i in grounds]
            )
            if not holds:
                draft.amend(now[proposal.id], Status.DELETED, props={"verdict": _WITHDRAWN})
        return _Outcome()

    ctx.commit(plan, bulk=True)


def waiting(store: Store) -> list[Node]:
    proposals = store.find(Filter(kinds=[PROPOSAL], statuses=[Status.ACTIVE]), whole=False)
    return [proposal for proposal in proposals if "removes" in proposal.props]


def no_longer_in_question(store: Store, since: int) -> set[str]:
    """The ids of what had a proposal that has ended since that Change."""
    ended = Filter(kinds=[PROPOSAL], statuses=[Status.SETTLED, Status.DELETED], seq_after=since)
    ids = [proposal.id for proposal in store.find(ended, whole=False)]
    return {link.target for link in store.links(ids, "out", [LinkType.ABOUT])} if ids else set()


def is_the_owners(store: Store, kinds: Kinds, node: Node) -> bool:
    """They wrote or imported some version of it. A rule for others has their word, whoever brought it."""
    if node.kind in kinds.steering and not is_private(node.scope):
        return True
    writers = {each.node.author for each in versions(store, node.id).values()}
    return "origin" in node.props or has_owner(store, {*writers, *node.authors})


def is_in_question(store: Store, node: Node) -> bool:
    return any(each.active and each.props.get("removes", node.id) == node.id for each in _proposals(store, node))


def is_spared(store: Store, node: Node, passage: str | None = None) -> bool:
    """Someone has brought it back, or the owner has been asked about it already."""
    text = passage or node.text
    answered = [each for each in _proposals(store, node) if each.props.get("verdict") != _WITHDRAWN]
    if any(each.props.get("removes") == node.id and digest(text) in each.props["asked"] for each in answered):
        return True
    there = (each.node.active and text in each.node.text for each in versions(store, node.id).values())
    return not all(dropwhile(lambda present: not present, there))


def is_tied(store: Store, node: Node) -> bool:
    """Its links, tags and evidence would go with it."""
    links = [*store.links([node.id], "in", _TIES), *store.links([node.id], "out", _TIES)]
    return bool(node.props.get("tags")) or any(not link.derived or link.target == node.id for link in links)


def _proposals(store: Store, node: Node) -> list[Node]:
    ids = [link.source for link in store.links([node.id], "in", [LinkType.ABOUT])]
    return store.find(Filter(ids=ids, kinds=[PROPOSAL]), whole=False) if ids else []


def _inherit(draft: Draft, removal: Removal, asks: bool) -> Node:
    """The repeat that stays is by the authors of both."""
    (heir,), node = removal.grounds, removal.node
    props = {"authors": list(dict.fromkeys([*heir.authors, *node.authors]))}
    if asks:
        return heir if props["authors"] == heir.authors else draft.amend(heir, props=props).node
    heir = draft.amend(heir, props={**props, "merged": [*heir.props.get("merged", ()), node.id]}).node
    draft.link(heir, LinkType.SUPERSEDES, node)
    return heir


def _propose(draft: Draft, removal: Removal, grounds: Sequence[Node]) -> None:
    node = removal.node
    after = replace(removal.after, id=node.id, version=node.version + 1, author=node.author)
    after = after if after.active else replace(after, status=Status.DELETED)
    proposal = propose_node(draft.caller, after, node)
    props = {
        "removes": node.id,
        "asked": [digest(text) for text in removal.passages or [node.text]],
        "grounds": [each.id for each in grounds],
        "basis": _basis(node, grounds),
    }
    name = f"{proposal.name}: {removal.why}"
    draft.propose(replace(proposal, name=name, props={**proposal.props, **props}), node, *grounds)


def _basis(node: Node, grounds: Sequence[Node]) -> str:
    said = [[each.active, each.scope, each.text, *map(each.props.get, ("constraints", "stale"))] for each in grounds]
    return digest(json.dumps([node.version, said]))
