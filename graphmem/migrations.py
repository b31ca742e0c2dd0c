"""Brings a brain that an earlier release stored up to this release's format, as it is opened."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from graphmem.agents.accounts import has_owner
from graphmem.agents.model import AGENT, AgentProps
from graphmem.agents.temporary_tokens import hashed
from graphmem.core.context import Context
from graphmem.core.derivation import links_by_name
from graphmem.core.draft import Draft
from graphmem.language.hearing import Voice
from graphmem.local.connection import connections
from graphmem.model.links import LinkType
from graphmem.model.nodes import CHANGE, PROPOSAL, Node, Status
from graphmem.model.scopes import is_private
from graphmem.model.wire import Input
from graphmem.pages.model import DOCUMENTS
from graphmem.review.forgetting import withdraw_forgotten
from graphmem.search.index import terms_of
from graphmem.statements.model import RULE
from graphmem.statements.updates import link_stored_statements
from graphmem.store.port import FORMAT, Batch, Filter, Head
from graphmem.subjects.upkeep import link_statements
from graphmem.text.markdown.document import read_document

_NODES_PER_BATCH = 500


def upgrade(ctx: Context, hosts_folder: Path) -> None:
    """Run the steps that the store has not had. Each can run twice, so a crash or a second process does no harm."""
    if (stored := ctx.store.head().format) < FORMAT:
        for step in (step for format_, steps in _STEPS.items() if stored < format_ for step in steps):
            step(ctx)
        ctx.store.write(lambda head: Batch(head=replace(head, format=FORMAT)))
    # Only a home knows which agents it connected, and several homes may share one store.
    if tokens := {hashed(each.token) for each in connections(hosts_folder)}:
        _let_speak(ctx, lambda agent: agent.props["token_hash"] in tokens)


def _renew_terms(ctx: Context) -> None:
    """Index anew the nodes whose terms have changed, such as those in traditional Chinese. Their vectors stay."""
    ids = [node.id for node in ctx.find_everywhere(Filter(), whole=False)]

    def renew(some: Filter) -> None:
        now = {node.id: terms_of(node) for node in ctx.find_everywhere(some)}
        stale = (entry for entry in ctx.store.entries(some) if now.get(entry.node.id, entry.terms) != entry.terms)
        if entries := [replace(entry, terms=now[entry.node.id]) for entry in stale]:
            ctx.store.write(lambda _: Batch(index=entries))

    for start in range(0, len(ids), _NODES_PER_BATCH):
        renew(Filter(ids=ids[start : start + _NODES_PER_BATCH]))


def _renew_mentions(ctx: Context) -> None:
    """Find each page's mentions anew, since titles now answer to more names."""
    ids = [node.id for node in ctx.find_everywhere(Filter(kinds=DOCUMENTS, statuses=[Status.ACTIVE]), whole=False)]

    def renewed(some: list[str], head: Head) -> Batch:
        draft = replace(ctx, read=cache(read_document)).draft(head, settled=True)  # or all pages would stay in memory
        links = (link for page in ctx.find_everywhere(Filter(ids=some)) for link in links_by_name(draft, page))
        wanted = {link.address: link for link in links if link.type == LinkType.MENTIONS}
        have = {link.address: link for link in ctx.store.links(some, "out", [LinkType.MENTIONS]) if link.derived}
        gone = [link for address, link in have.items() if address not in wanted]
        return Batch(unlink=gone, link=[link for address, link in wanted.items() if have.get(address) != link])

    for start in range(0, len(ids), _NODES_PER_BATCH):
        ctx.store.write(partial(renewed, ids[start : start + _NODES_PER_BATCH]))


def _let_invited_agents_speak(ctx: Context) -> None:
    """Let the agents that joined by an invitation speak for the user."""

    def was_invited(agent: Node) -> bool:
        last = ctx.find_everywhere(Filter(kinds=[CHANGE], seq_after=agent.seq - 1), order="seq", limit=1, whole=False)
        return "code_hash" in agent.props or any(change.name == "accept_invitation" for change in last)

    _let_speak(ctx, was_invited)


def _let_speak(ctx: Context, is_connected: Callable[[Node[AgentProps]], bool]) -> None:
    """Mark the agents that pass this test as speaking for the user, which format 1 did not record.

    An agent that has the mark, either way, keeps it.
    """

    def unmarked() -> list[Node[AgentProps]]:
        agents = ctx.find_everywhere(Filter(kinds=[AGENT], statuses=[Status.ACTIVE]))
        return [agent for agent in agents if "speaks_for_user" not in agent.props and is_connected(agent)]

    def plan(draft: Draft) -> Input:
        for agent in unmarked():
            draft.amend(agent, props={"speaks_for_user": True})
        return Input()

    if unmarked():  # or every open would load all names, and wait for the write lock
        ctx.commit(plan)


def _mark_heard_rules(ctx: Context) -> None:
    """Mark as heard each rule in force that no owner wrote or accepted, so that the user may later replace it."""

    def plan(draft: Draft) -> Input:
        for rule in draft.find(Filter(kinds=[RULE], statuses=[Status.ACTIVE])):
            proposal = draft.stored((rule.scope, PROPOSAL, rule.id))
            is_owners = (proposal and proposal.status == Status.SETTLED) or has_owner(draft.store, rule.authors)
            if not (is_owners or is_private(rule.scope) or rule.props.get("pinned") or "heard" in rule.props):
                draft.amend(rule, props={"heard": Voice.ALONE.value})
        return Input()

    ctx.commit(plan, bulk=True)


def _finish_earlier_purges(ctx: Context) -> None:
    """Clear up after earlier purges. A private Neo4j of format 1 was never rebuilt after one."""
    if ctx.store.head().last_purge:
        ctx.hooks.after_purge(ctx, [])


_STEPS: dict[int, list[Callable[[Context], None]]] = {
    2: [
        _renew_terms,  # first, since later steps search
        _let_invited_agents_speak,
        _mark_heard_rules,
        withdraw_forgotten,
        _renew_mentions,
        link_statements,
        link_stored_statements,
        _finish_earlier_purges,
    ]
}
"""The steps of each upgrade, by the format that it leads to."""
