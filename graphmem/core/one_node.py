"""Finds the one node that a caller means, and edits, deletes or restores it.

The operations that get, delete or restore a memory differ in how the caller names the node, and in their replies. The
rest is here.
"""

from collections.abc import Callable, Collection
from dataclasses import replace

from graphmem.core.context import Context
from graphmem.core.draft import Draft, Saved
from graphmem.model.nodes import PROPOSAL, Kind, Node, Props, Status
from graphmem.model.scopes import narrowness
from graphmem.model.wire import Reply
from graphmem.store.port import Filter


def find_one(ctx: Context, which: Filter[Props], *, everywhere: bool = False) -> Node[Props] | None:
    """Find the best match: a live node before a deleted one, and then the one in the narrowest scope.

    Only with `everywhere` does it read past the caller's scopes.
    """
    found = ctx.find_everywhere(which) if everywhere else ctx.find(which)
    return min(found, key=lambda node: (node.status == Status.DELETED, -narrowness(node.scope)), default=None)


def find_by_id(ctx: Context, node_id: str, kinds: Collection[Kind[Props]]) -> Node[Props] | None:
    """Find a node by its id in any scope that the caller may use, whether or not that scope is in play."""
    found = ctx.find_everywhere(Filter(ids=[node_id], kinds=kinds))
    return next((node for node in found if ctx.caller.may_use(node.scope) and is_shown(ctx, node)), None)


def is_shown(ctx: Context, node: Node) -> bool:
    """Say whether the caller may be shown a node. What waits for the owner is shown only to them and its authors."""
    waits = node.status == Status.PROPOSED or node.kind == PROPOSAL
    return not waits or ctx.caller.has_role("owner") or ctx.caller.name in node.authors


def edit_one(
    ctx: Context,
    find: Callable[[], Node[Props]],
    edit: Callable[[Draft, Node[Props]], Saved],
    reply: Callable[[Node[Props], Saved], Reply],
) -> Reply:
    """Find a node and commit an edit to it. The finding is part of the plan, so the edit meets the current version."""

    def plan(draft: Draft) -> Reply:
        node = find()
        saved = edit(draft, node)
        return reply(node, replace(saved, outcome="updated") if saved.outcome == "created" else saved)

    return ctx.commit(plan)


def delete(draft: Draft, node: Node) -> Saved:
    """Mark a node as deleted. Its history stays, so it can be restored."""
    return draft.amend(node, Status.DELETED)


def restore(draft: Draft, node: Node) -> Saved:
    """Make a deleted node active again. Any other node keeps its status."""
    return draft.amend(node, Status.ACTIVE if node.status == Status.DELETED else node.status)
