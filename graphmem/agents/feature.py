"""Declares the kinds of node and the operations that agents add to the brain."""

from graphmem.agents import accounts, sign_in
from graphmem.agents.model import AGENT
from graphmem.core.kinds import Feature, KindSpec, Specs


class Agents(Feature):
    _kinds: Specs = (KindSpec(kind=AGENT),)

    whoami = accounts.whoami
    new_sign_in_code = sign_in.new_sign_in_code
    add_agent = accounts.add_agent
    invite = sign_in.invite
    list_agents = accounts.list_agents
    revoke_agent = accounts.revoke_agent
