"""Finds what a person has said of themselves, which fills their profile in the brief."""

from graphmem.agents.accounts import agents_in
from graphmem.agents.model import AGENT
from graphmem.core.context import Context
from graphmem.model.nodes import Node, Status
from graphmem.pages.model import PAGE
from graphmem.statements.updates import said
from graphmem.store.port import Filter

_MOST_READ = 200


def personal_facts(ctx: Context) -> list[Node]:
    """Return the current facts in the scope of the caller's person, newest first.

    A brief is in every prompt, so only an agent that speaks for the user can put one into another agent's.
    """
    caller = ctx.caller

    def read() -> list[Node]:
        which = Filter(kinds=[PAGE], scopes=[caller.user_scope], statuses=[Status.ACTIVE], props={"type": "fact"})
        found = ctx.find(which, order="seq", descending=True, limit=_MOST_READ)
        agents = agents_in(ctx.store, caller.user_scope) if found else []
        trusted = {caller.name, *(agent.name for agent in agents if agent.speaks_for_user_in(caller.user_scope))}
        return sorted((node for node in found if node.author in trusted), key=said, reverse=True)

    return ctx.memo.of(ctx.store.head(), [PAGE, AGENT], ("profile", caller.name, caller.user_scope), read)
