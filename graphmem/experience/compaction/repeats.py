"""Merges repeats that the gate missed: those that came by an import or an edit, or that say a little more."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from graphmem.core.context import Context
from graphmem.experience.compaction.redundancy import claim_terms, repeats
from graphmem.experience.compaction.removals import (
    Removal,
    belongs_to_owner,
    has_links_or_tags,
    has_open_proposal,
    is_spared,
)
from graphmem.experience.model import EXPERIENCE
from graphmem.model.nodes import Kind, Node, Props, Status, is_kind
from graphmem.pages.duplicates import LONGEST_STATEMENT
from graphmem.pages.model import CHUNK, CRYSTAL, PAGE
from graphmem.statements.model import RULE
from graphmem.store.port import Filter

STATEMENTS: tuple[Kind, ...] = (PAGE, RULE, *EXPERIENCE)
_AUTHORSHIP_PROPS = ("authors", "merged", "replaces", "disputed", "turn", "heard")


def is_statement(node: Node) -> bool:
    """Say whether a node is one short statement, and not a page that someone named or a file."""
    is_named = is_kind(node, PAGE) and not (node.props["type"] == "fact" and node.key.startswith("facts/"))
    is_file = "path" in node.props or "generated" in node.props
    return node.kind in STATEMENTS and not is_named and not is_file and len(node.text) < LONGEST_STATEMENT


def holding_terms(ctx: Context, kind: Kind[Props], groups: Sequence[Sequence[str]]) -> list[Node[Props]]:
    """Find previews of the active nodes of a kind, in any scope, that hold every term of some group."""
    if not groups:
        return []
    if kind not in (PAGE, CRYSTAL):
        return [node for node in ctx.store.holding(kind, groups) if node.active]
    ids = {chunk.props["page"] for chunk in ctx.store.holding(CHUNK, groups) if chunk.active}
    return ctx.find_everywhere(Filter(ids=ids, kinds=[kind], statuses=[Status.ACTIVE]), whole=False) if ids else []


def merges(ctx: Context, statement: Node, gone: Collection[str]) -> Iterator[Removal]:
    """Yield the merges of a statement with others of its kind and scope. The caller adds each it makes to `gone`."""
    found = holding_terms(ctx, statement.kind, list(claim_terms(statement.text)))
    others = [each for each in found if each.scope == statement.scope and each.id != statement.id]
    for other in sorted(filter(is_statement, others), key=lambda node: node.created_at):
        if statement.id in gone:
            return
        if other.id not in gone and (repeats(statement.text, other.text) or repeats(other.text, statement.text)):
            yield from _merge(ctx, ctx.find_everywhere(Filter(ids=[statement.id, other.id], statuses=[Status.ACTIVE])))


def _merge(ctx: Context, pair: list[Node]) -> Iterator[Removal]:
    """Choose which of two repeats stays: the fuller, then a pinned or linked one, then the owner's, then the newer."""
    if len(pair) < 2 or any(has_open_proposal(ctx, each) or "expires_at" in each.props for each in pair):
        return
    owners = {each.id for each in pair if belongs_to_owner(ctx, each)}
    dropped, kept = sorted(pair, key=lambda each: (_must_stay(ctx, each), each.id in owners, each.created_at, each.id))
    if not repeats(dropped.text, kept.text):
        dropped, kept = kept, dropped
    if dropped.id in owners and not repeats(kept.text, dropped.text):
        return  # the owner's name would come to stand under more than they said
    stays = _must_stay(ctx, dropped) or _has_own_record(dropped, kept) or is_spared(ctx, dropped)
    if repeats(dropped.text, kept.text) and not stays:
        yield Removal("merged", dropped, replace(dropped, status=Status.SUPERSEDED), f"said by “{kept.name}”", [kept])


def _must_stay(ctx: Context, node: Node) -> bool:
    return bool(node.props.get("pinned")) or has_links_or_tags(ctx, node)


def _has_own_record(dropped: Node, kept: Node) -> bool:
    """Say whether a strategy or lesson holds something that the other lacks, such as the tasks that it worked in."""
    recorded = {name: value for name, value in dropped.props.items() if value and name not in _AUTHORSHIP_PROPS}
    return dropped.kind in EXPERIENCE and any(kept.props.get(name) != value for name, value in recorded.items())
