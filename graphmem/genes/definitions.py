"""Genes, routes and skills are defined by name, and a narrower scope's hides a wider one's."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from graphmem.core.context import Context
from graphmem.core.draft import Draft, Saved
from graphmem.errors import InvalidInput, NotFound
from graphmem.genes.model import Defined
from graphmem.model.names import node_key
from graphmem.model.nodes import Kind, Node, Status
from graphmem.model.scopes import narrowness
from graphmem.pages.documents import provenance
from graphmem.store.port import Filter

T = TypeVar("T")


def in_force(nodes: Iterable[Node]) -> list[Node]:
    narrowest_last = sorted(nodes, key=lambda node: narrowness(node.scope))
    return sorted({(node.kind, node.key): node for node in narrowest_last}.values(), key=lambda node: node.key)


def visible(ctx: Context, kind: Kind, name: str | None = None, *, whole: bool = True) -> list[Node]:
    keys = None if name is None else [node_key(name)]
    which = Filter(kinds=[kind], keys=keys, scopes=ctx.caller.scopes, statuses=[Status.ACTIVE])
    return in_force(ctx.store.find(which, whole=whole))


def named(ctx: Context, kind: Kind, name: str) -> Node:
    for node in visible(ctx, kind, name):
        return node
    near = [listing.title for listing in ctx.names().near(name, [kind], ctx.caller.scopes)]
    advice = f"Did you mean: {', '.join(near)}?" if near else f"`list_{kind}s` shows those there are."
    raise NotFound(f"There is no {kind} {name!r}. {advice}", near=near)


def define(draft: Draft, nodes: Sequence[Node]) -> list[Defined]:
    if len({node.key for node in nodes}) < len(nodes):
        raise InvalidInput("Two of these have the same name. Rename or remove one.")
    draft.load(node.address for node in nodes)
    tied = [replace(node, props={**provenance(draft.stored(node.address)), **node.props}) for node in nodes]
    return [defined(node, draft.save(node)) for node in tied]


def replace_seen(
    ctx: Context, draft: Draft, nodes: Sequence[Node], show: Callable[[list[Node]], str], *, overwrite: bool
) -> list[Defined]:
    """Define these, unless that replaces one that the caller has not seen. The owner sees what a proposal replaces."""
    replies = define(draft, nodes)
    direct = [node for node, reply in zip(nodes, replies, strict=True) if not reply.proposal]
    ctx.seen.check([(draft.stored(node.address), node) for node in direct], overwrite=overwrite, show=show)
    return replies


def retire(ctx: Context, kind: Kind, name: str) -> Defined:
    def plan(draft: Draft) -> Defined:
        node = named(ctx, kind, name)
        return defined(node, draft.amend(node, Status.DELETED))

    return ctx.commit(plan)


def defined(node: Node, saved: Saved) -> Defined:
    proposal = saved.node.id if saved.outcome == "proposed" else None
    return Defined(name=node.name, scope=node.scope, status=saved.outcome, proposal=proposal)


def definitions(given: list[T] | str, read: Callable[[str], list[T]], what: str) -> list[T]:
    found = read(given) if isinstance(given, str) else given
    if not found:
        raise InvalidInput(f"That text holds no {what}. docs/formats.md shows the form.")
    return found
