"""Sets the two texts at the top of a brief: who the agent is, and who the user is."""

from typing import Annotated

from pydantic import Field

from graphmem.core.context import Context
from graphmem.core.draft import Draft
from graphmem.core.operation import operation
from graphmem.errors import TooLarge
from graphmem.genes import definitions
from graphmem.genes.model import Defined
from graphmem.model.arguments import Overwrite
from graphmem.model.nodes import Kind, Node, Status
from graphmem.model.scopes import OWNER, SHARED
from graphmem.statements.model import IDENTITY, PROFILE
from graphmem.text.tokens import count_tokens

_MOST_TOKENS = 150

ProfileText = Annotated[str, Field(max_length=4000, description="About 100 tokens, and at most 150. Empty clears it.")]


@operation("PUT /v1/identity", "writer")
def set_identity(ctx: Context, text: ProfileText, *, overwrite: Overwrite = False) -> Defined:
    """Say who you are, for the top of your own brief."""
    return _set(ctx, IDENTITY, ctx.caller.own_scope, text, overwrite=overwrite)


@operation("PUT /v1/profile", "writer")
def set_profile(ctx: Context, text: ProfileText, *, overwrite: Overwrite = False) -> Defined:
    """Say who the user is, for the brief of each of their agents. An agent's change is a proposal."""
    return _set(ctx, PROFILE, SHARED if ctx.caller.user == OWNER else ctx.caller.user_scope, text, overwrite=overwrite)


def profile_node(kind: Kind, scope: str, text: str) -> Node:
    """Make the node of an identity or a profile, which is deleted if the text is empty."""
    if (tokens := count_tokens(text)) > _MOST_TOKENS:
        raise TooLarge(f"That takes {tokens} tokens, in every turn. Cut it to about 100, and keep the rest as a page.")
    status = Status.ACTIVE if text.strip() else Status.DELETED
    return Node(kind=kind, scope=scope, key=kind, name=kind, text=text.strip(), status=status)


def _set(ctx: Context, kind: Kind, scope: str, text: str, *, overwrite: bool) -> Defined:
    node = profile_node(kind, scope, text)

    def plan(draft: Draft) -> Defined:
        reply = definitions.defined(node, draft.save(node))
        if not reply.proposal:
            ctx.seen.check([(draft.stored(node.address), node)], overwrite=overwrite)
        return reply

    return ctx.commit(plan)
