"""Defines how an agent is stored."""

from typing import NotRequired

from graphmem.model.nodes import CommonProps, Kind
from graphmem.model.scopes import Role


class AgentProps(CommonProps):
    role: Role
    grants: list[str]  # the project and machine scopes that it may use
    token_hash: str  # empty if it has no token
    code_hash: NotRequired[str]  # of an invitation that is not yet accepted
    speaks_for_user: NotRequired[bool]  # the turns that it logs can carry the user's consent
    user: NotRequired[str]  # the person that it works for; the owner, if absent


AGENT = Kind("agent", AgentProps)
