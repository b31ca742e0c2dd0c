"""Issues invitations and browser sign-ins. In both, a short-lived code is traded once for a token."""

from dataclasses import replace
from datetime import timedelta
from typing import Annotated

from pydantic import Field

from graphmem.agents import temporary_tokens
from graphmem.agents.accounts import AgentName, User, enrol, shown
from graphmem.agents.model import AGENT, AgentProps
from graphmem.agents.replies import Agent, Invitation, NewAgent, SignedIn, SignedOut, SignInCode
from graphmem.agents.temporary_tokens import hashed, new_secret
from graphmem.core.context import Context
from graphmem.core.draft import Draft
from graphmem.core.operation import operation
from graphmem.errors import Forbidden, Unauthorized
from graphmem.model.nodes import Node, Status, now, stamp
from graphmem.model.scopes import Role
from graphmem.store.port import Batch, Filter, Head

_INVITATION_LASTS = timedelta(days=1)
_CODE_LASTS = timedelta(minutes=10)
_SIGN_IN_LASTS = timedelta(days=7)
_SPENT = "This link has been used, or is over ten minutes old. `graphmem console` makes a new one."

Secret = Annotated[str, Field(max_length=200)]


@operation("POST /v1/invitations", "owner")
def invite(ctx: Context, name: AgentName, role: Role = "writer", *, user: User = None) -> Invitation:
    """A code that gets this agent its token, once and within a day. It replaces any earlier code for that name."""
    code, until = new_secret("gmi"), now() + _INVITATION_LASTS
    agent = enrol(
        ctx, name, role, works_for=user, code_hash=hashed(code), expires_at=stamp(until), speaks_for_user=True
    )
    return Invitation(**dict(agent), code=code, expires_at=until)


def accept_invitation(ctx: Context, code: str) -> NewAgent:
    """Trade an invitation's code for the agent's token."""
    token = new_secret("gm")

    def plan(draft: Draft) -> Agent:
        invited = Filter(kinds=[AGENT], props={"code_hash": hashed(code)}, statuses=[Status.ACTIVE])
        for agent in (each for each in draft.find(invited) if not each.expired):
            props: AgentProps = {**agent.props, "token_hash": hashed(token)}
            del props["code_hash"], props["expires_at"]
            return shown(draft.save(replace(agent, props=props)).node)
        raise Unauthorized("This invitation is unknown, used or over a day old. Ask for another: `graphmem invite`.")

    return NewAgent(**dict(ctx.commit(plan)), token=token)


@operation("POST /v1/sign-in/codes")
def new_sign_in_code(ctx: Context) -> SignInCode:
    """A code that signs a browser in to the console as you, once and within ten minutes."""
    if ctx.caller.signed_in:
        raise Forbidden("A sign-in cannot renew itself. Run `graphmem console`, or sign in with an agent's token.")
    (agent,), until = ctx.find_everywhere(Filter(kinds=[AGENT], ids=[ctx.caller.id])), now() + _CODE_LASTS
    return SignInCode(code=temporary_tokens.issue(ctx.store, temporary_tokens.CODE, agent, until), expires_at=until)


# The service performs these two for callers that it does not know, so they rest on their secret alone.


@operation("POST /v1/sign-in")
def sign_in(ctx: Context, code: Secret) -> SignedIn:
    """Trade a code, once, for a token that lasts a week."""
    store, spent_by, until = ctx.store, list[Node](), now() + _SIGN_IN_LASTS

    def spend(head: Head) -> Batch:
        if agent := temporary_tokens.holder(store, temporary_tokens.CODE, code):
            temporary_tokens.end(store, code)
            spent_by.append(agent)
        return Batch()

    if temporary_tokens.holder(store, temporary_tokens.CODE, code):  # so that a guess never takes the lock
        store.write(spend)  # under which, of several that bring the same code, one finds it unspent
    if not spent_by:
        raise Unauthorized(_SPENT)
    return SignedIn(token=temporary_tokens.issue(store, temporary_tokens.SIGN_IN, spent_by[0], until), expires_at=until)


@operation("POST /v1/sign-out")
def sign_out(ctx: Context, token: Secret) -> SignedOut:
    """End a token that `sign_in` gave. An agent's own token is left as it is."""
    if temporary_tokens.holder(ctx.store, temporary_tokens.SIGN_IN, token):
        temporary_tokens.end(ctx.store, token)
    return SignedOut()
