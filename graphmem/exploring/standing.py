"""Who is asking, and where they can look."""

from pydantic import BaseModel, Field

from graphmem.call import Call
from graphmem.graph.agents import Role
from graphmem.graph.nodes import Kind, Status
from graphmem.graph.scopes import SHARED, is_private
from graphmem.operation import operation
from graphmem.store.port import Filter


class Standing(BaseModel):
    name: str
    role: Role
    scopes: list[str] = Field(description="The project and machine scopes that you may use and that hold something.")


@operation("GET /v1/whoami")
def whoami(call: Call) -> Standing:
    """Your name and role, and the projects and machines that you can bring into play."""
    caller = call.caller
    unlisted = call.store.find(Filter(kinds=[Kind.RULE, Kind.HANDOFF], statuses=[Status.ACTIVE]), whole=False)
    held = call.names().scopes() | {node.scope for node in unlisted}
    scopes = sorted(scope for scope in held if scope != SHARED and not is_private(scope) and caller.may_use(scope))
    return Standing(name=caller.name, role=caller.role, scopes=scopes)
