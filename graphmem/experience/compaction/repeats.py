"""Repeats that the gate missed: those that came by an import or an edit, or that say a little more than the first."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from graphmem.core.context import Context
from graphmem.experience.compaction.redundancy import repeats, telltales
from graphmem.experience.compaction.removals import Removal, is_in_question, is_spared, is_the_owners, is_tied
from graphmem.experience.model import EXPERIENCE
from graphmem.model.nodes import Node, Status
from graphmem.pages.duplicates import LONGEST_STATEMENT
from graphmem.pages.model import CHUNK, CRYSTAL, PAGE
from graphmem.statements.model import RULE
from graphmem.store.port import Filter, Store

STATEMENTS = (PAGE, RULE, *EXPERIENCE)
_OF_AUTHORSHIP = ("authors", "merged", "replaces", "disputed", "turn", "heard")


def is_statement(node: Node) -> bool:
    """As against a page that someone named, or a file."""
    is_named = node.kind == PAGE and not (node.props["type"] == "fact" and node.key.startswith("facts/"))
    is_file = "path" in node.props or "generated" in node.props
    return node.kind in STATEMENTS and not is_named and not is_file and len(node.text) < LONGEST_STATEMENT


def holders(store: Store, kind: str, groups: Sequence[Sequence[str]]) -> list[Node]:
    """Previews of the active nodes of a kind, in any scope, that hold every term of some group."""
    if not groups:
        return []
    if kind not in (PAGE, CRYSTAL):
        return [node for node in store.holding(kind, groups) if node.active]
    ids = {chunk.props["page"] for chunk in store.holding(CHUNK, groups) if chunk.active}
    return store.find(Filter(ids=ids, kinds=[kind], statuses=[Status.ACTIVE]), whole=False) if ids else []


def merges(ctx: Context, statement: Node, gone: Collection[str]) -> Iterator[Removal]:
    """Of this statement with others of its kind and scope. The caller adds to `gone` as it carries them out."""
    store = ctx.store
    found = holders(store, statement.kind, list(telltales(statement.text)))
    others = [each for each in found if each.scope == statement.scope and each.id != statement.id]
    for other in sorted(filter(is_statement, others), key=lambda node: node.created_at):
        if statement.id in gone:
            return
        if other.id not in gone and (repeats(statement.text, other.text) or repeats(other.text, statement.text)):
            yield from _merge(ctx, store.find(Filter(ids=[statement.id, other.id], statuses=[Status.ACTIVE])))


def _merge(ctx: Context, pair: list[Node]) -> Iterator[Removal]:
    """The fuller stays; of equals, one that is pinned or linked, then the owner's, then the newer."""
    store = ctx.store
    if len(pair) < 2 or any(is_in_question(store, each) or "expires_at" in each.props for each in pair):
        return
    owners = {each.id for each in pair if is_the_owners(store, ctx.kinds, each)}
    going, heir = sorted(pair, key=lambda each: (_must_stay(store, each), each.id in owners, each.created_at, each.id))
    if not repeats(going.text, heir.text):
        going, heir = heir, going
    if going.id in owners and not repeats(heir.text, going.text):
        return  # the owner's name would come to stand under more than they said
    stays = _must_stay(store, going) or _has_own_record(going, heir) or is_spared(store, going)
    if repeats(going.text, heir.text) and not stays:
        yield Removal("merged", going, replace(going, status=Status.SUPERSEDED), f"said by “{heir.name}”", [heir])


def _must_stay(store: Store, node: Node) -> bool:
    return bool(node.props.get("pinned")) or is_tied(store, node)


def _has_own_record(going: Node, heir: Node) -> bool:
    """Such as the tasks that a strategy has worked in."""
    recorded = {name: value for name, value in going.props.items() if value and name not in _OF_AUTHORSHIP}
    return going.kind in EXPERIENCE and any(heir.props.get(name) != value for name, value in recorded.items())
