"""Invitations: a code that becomes an agent's token, once, on the machine where that agent runs."""

from dataclasses import replace
from datetime import datetime, timedelta
from typing import Annotated

from pydantic import Field

from graphmem.call import Call
from graphmem.changes.draft import Draft
from graphmem.errors import Unauthorized
from graphmem.graph.agents import Role
from graphmem.graph.nodes import Kind, Status, now, stamp
from graphmem.memory.agents import Agent, AgentName, NewAgent, enrol, shown
from graphmem.memory.passes import hashed, new_secret
from graphmem.operation import operation
from graphmem.store.port import Filter

_LASTS = timedelta(days=1)


class Invitation(Agent):
    code: Annotated[str, Field(description="For `POST /v1/join`. Only its hash is stored.")]
    expires_at: datetime


@operation("POST /v1/invitations", "owner")
def invite(call: Call, name: AgentName, role: Role = "writer") -> Invitation:
    """A code that gets this agent its token, once and within a day. It replaces any earlier code for that name."""
    code, until = new_secret("gmi"), now() + _LASTS
    agent = enrol(call, name, role, code_hash=hashed(code), expires_at=stamp(until), speaks_for_user=True)
    return Invitation(**dict(agent), code=code, expires_at=until)


def accept_invitation(call: Call, code: str) -> NewAgent:
    token = new_secret("gm")

    def plan(draft: Draft) -> Agent:
        invited = Filter(kinds=[Kind.AGENT], props={"code_hash": hashed(code)}, statuses=[Status.ACTIVE])
        for agent in (each for each in draft.find(invited) if not each.expired):
            kept = {name: agent.props[name] for name in ("role", "grants", "speaks_for_user")}
            return shown(draft.save(replace(agent, props={**kept, "token_hash": hashed(token)})).node)
        raise Unauthorized("This invitation is unknown, used or over a day old. Ask for another: `graphmem invite`.")

    return NewAgent(**dict(call.commit(plan)), token=token)
