"""Signing a browser in: a short-lived code, which may travel in a link, is traded once for a token of its own."""

from datetime import datetime, timedelta
from typing import Annotated

from pydantic import BaseModel, Field

from graphmem.call import Call
from graphmem.errors import Forbidden, Unauthorized
from graphmem.graph.nodes import Node, now
from graphmem.memory import passes
from graphmem.operation import operation
from graphmem.store.port import Batch, Filter, Head

_CODE_LASTS = timedelta(minutes=10)
_SIGN_IN_LASTS = timedelta(days=7)
_SPENT = "This link has been used, or is over ten minutes old. `graphmem console` makes a new one."

Secret = Annotated[str, Field(max_length=200)]


class SignInCode(BaseModel):
    code: str = Field(description="For `POST /v1/sign-in`. Only its hash is stored.")
    expires_at: datetime


class SignedIn(BaseModel):
    token: str = Field(description="It acts as the agent that asked for the code.")
    expires_at: datetime


class SignedOut(BaseModel):
    """The token no longer works."""


@operation("POST /v1/sign-in/codes")
def new_sign_in_code(call: Call) -> SignInCode:
    """A code that signs a browser in to the console as you, once and within ten minutes."""
    if call.caller.signed_in:
        raise Forbidden("A sign-in cannot renew itself. Run `graphmem console`, or sign in with an agent's token.")
    (agent,), until = call.store.find(Filter(ids=[call.caller.id])), now() + _CODE_LASTS
    return SignInCode(code=passes.issue(call.store, passes.CODE, agent, until), expires_at=until)


# The service performs these two for callers that it does not know, so they rest on their secret alone.


@operation("POST /v1/sign-in")
def sign_in(call: Call, code: Secret) -> SignedIn:
    """Trade a code, once, for a token that lasts a week."""
    store, spent_by, until = call.store, list[Node](), now() + _SIGN_IN_LASTS

    def spend(head: Head) -> Batch:
        if agent := passes.holder(store, passes.CODE, code):
            passes.end(store, code)
            spent_by.append(agent)
        return Batch()

    if passes.holder(store, passes.CODE, code):  # so that a guess never takes the lock
        store.write(spend)  # under which, of several that bring the same code, one finds it unspent
    if not spent_by:
        raise Unauthorized(_SPENT)
    return SignedIn(token=passes.issue(store, passes.SIGN_IN, spent_by[0], until), expires_at=until)


@operation("POST /v1/sign-out")
def sign_out(call: Call, token: Secret) -> SignedOut:
    """End a token that `sign_in` gave. An agent's own token is left as it is."""
    if passes.holder(call.store, passes.SIGN_IN, token):
        passes.end(call.store, token)
    return SignedOut()
