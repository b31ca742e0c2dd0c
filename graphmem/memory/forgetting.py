"""Forgetting any memory by its id, and bringing it back."""

from pydantic import BaseModel, Field

from graphmem.call import Call
from graphmem.changes.draft import Draft, Outcome
from graphmem.errors import Conflict, NotFound
from graphmem.graph.nodes import DOCUMENTS, EXPERIENCE, STEERING, Kind, Node, Status
from graphmem.memory import rules
from graphmem.memory.arguments import Id
from graphmem.operation import operation
from graphmem.store.port import Filter

MEMORIES = tuple({*DOCUMENTS, *STEERING, *EXPERIENCE, Kind.EPISODE, Kind.TRACE, Kind.HANDOFF})
"""The kinds that someone wrote, as against those derived from them."""


class Forgotten(BaseModel):
    id: str
    kind: str
    name: str
    status: Outcome = Field(description="`proposed` if it steers other agents, and so waits for the owner.")


@operation("POST /v1/forget/{id}", "writer")
def forget(call: Call, id: Id) -> Forgotten:
    """Take any memory out of the brief, recall and search. `restore_memory` (the command `unforget`) brings it back."""
    return call.commit(lambda draft: _set(draft, memory(call, id), Status.DELETED))


@operation("POST /v1/memories/{id}/restore", "writer")
def restore_memory(call: Call, id: Id) -> Forgotten:
    """Bring back a forgotten memory."""

    def plan(draft: Draft) -> Forgotten:
        node = memory(call, id)
        if node.status != Status.DELETED:
            return _set(draft, node, node.status)
        if node.kind == Kind.RULE and (going := rules.to_make_room(rules.callers_rules(call), node, ())) is not None:
            raise Conflict(rules.full_advice(going))
        return _set(draft, node, Status.ACTIVE)

    return call.commit(plan)


def memory(call: Call, node_id: str) -> Node:
    for node in call.store.find(Filter(ids=[node_id], kinds=MEMORIES)):
        if call.caller.may_use(node.scope) and is_shown(call, node):
            return node
    raise NotFound("No memory has that id. Take one from `remember`, `recall`, `query` or `changes`.")


def is_shown(call: Call, node: Node) -> bool:
    """What waits for the owner is between them and its authors."""
    waits = node.status == Status.PROPOSED or node.kind == Kind.PROPOSAL
    return not waits or call.caller.has_role("owner") or call.caller.name in node.authors


def _set(draft: Draft, node: Node, status: str) -> Forgotten:
    outcome = draft.amend(node, status).outcome
    return Forgotten(id=node.id, kind=node.kind, name=node.name, status="updated" if outcome == "created" else outcome)
