"""How an agent is stored."""

from graphmem.model.nodes import CommonProps, Kind


class AgentProps(CommonProps):
    role: str
    grants: list[str]
    token_hash: str


AGENT = Kind("agent", AgentProps)
