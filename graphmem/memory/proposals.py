"""What waits for the owner: agents' changes to what steers others, and statements that conflict."""

import json
from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from graphmem.call import Call
from graphmem.changes.draft import Draft
from graphmem.errors import NotFound
from graphmem.graph.links import Link, LinkType
from graphmem.graph.nodes import Kind, Node, Status
from graphmem.memory.arguments import Name
from graphmem.memory.facts import supersede
from graphmem.memory.genes import gene_of
from graphmem.memory.routes import route_of
from graphmem.operation import operation
from graphmem.store.port import Filter
from graphmem.text.gene_form import write_genes
from graphmem.text.routing_table import write_routes

Verdict = Literal["accept", "reject", "keep_both"]


class Proposal(BaseModel):
    id: str
    type: Literal["change", "link", "conflict"]
    summary: str
    author: str
    scope: str
    created_at: datetime
    before: str = Field(description="What stands now.")
    after: str = Field(description="What is proposed.")
    stale: bool = Field(description="What it would change has changed since, so it can only be rejected.")


class Proposals(BaseModel):
    proposals: list[Proposal]


class Settled(BaseModel):
    accepted: list[str] = []
    rejected: list[str] = []
    kept_both: list[str] = []
    stale: list[str] = Field(default=[], description="Left waiting: accepting would undo a later change.")


@operation("GET /v1/proposals", "writer")
def list_proposals(call: Call) -> Proposals:
    """The proposals that wait, oldest first: for an owner, those of every project; for others, their own."""
    waiting = _waiting(call, None)
    subjects = _subjects(call, waiting)
    return Proposals(proposals=[_shown(call, proposal, subjects) for proposal in waiting])


@operation("POST /v1/proposals/settle", "owner")
def settle_proposals(
    call: Call,
    ids: Annotated[list[Name], Field(min_length=1, max_length=1000)],
    verdict: Annotated[Verdict, Field(description="Of a conflict, `accept` keeps the new and `reject` the old.")],
) -> Settled:
    """Accept or reject proposals, all in one Change. `keep_both` is for conflicts, and rejects any other proposal."""

    def plan(draft: Draft) -> Settled:
        waiting = _waiting(call, ids)
        if unknown := set(ids) - {proposal.id for proposal in waiting}:
            raise NotFound(f"No proposal waits under the id {min(unknown)}. `graphmem review` lists them.")
        subjects, settled = _subjects(call, waiting), Settled()
        for proposal in waiting:
            subjects |= draft.saved
            if proposal.props["type"] == "conflict":
                _settle_conflict(draft, proposal, subjects, verdict)
            elif verdict == "accept" and not _apply(draft, proposal, subjects):
                settled.stale.append(proposal.id)
                continue
            draft.amend(proposal, Status.SETTLED, verdict=verdict)
            both = verdict == "keep_both" and proposal.props["type"] == "conflict"
            (settled.kept_both if both else settled.accepted if verdict == "accept" else settled.rejected).append(
                proposal.id
            )
        return settled

    return call.commit(plan)


def _waiting(call: Call, ids: list[str] | None) -> list[Node]:
    found = call.store.find(Filter(kinds=[Kind.PROPOSAL], statuses=[Status.ACTIVE], ids=ids), order="created_at")
    caller = call.caller
    return [
        each
        for each in found
        if caller.may_use(each.scope) and (caller.has_role("owner") or each.author == caller.name)
    ]


def _subjects(call: Call, proposals: list[Node]) -> dict[str, Node]:
    about = call.store.links([proposal.id for proposal in proposals], "out", [LinkType.ABOUT])
    found = call.store.find(Filter(ids=[link.target for link in about]))
    return {node.id: node for node in found if call.caller.may_use(node.scope)}


def _is_stale(proposed: Node, current: Node | None) -> bool:
    return (current.version if current else 0) != proposed.version - 1


def _apply(draft: Draft, proposal: Node, subjects: Mapping[str, Node]) -> bool:
    if proposal.props["type"] == "link":
        link = Link(**json.loads(proposal.text))
        if not {link.source, link.target} <= subjects.keys():
            return False
        stored = draft.store.links([link.source], "out", [link.type])
        before = next((old for old in stored if old.address == link.address), None)
        draft.relink(subjects[link.source], subjects[link.target], before, None if proposal.props["remove"] else link)
        return True
    node = Node.from_flat(json.loads(proposal.text))
    current = subjects.get(node.id) or draft.current(node.address)
    if _is_stale(node, current):
        return False
    draft.save(node, was=current, author=node.author)
    return True


def _settle_conflict(draft: Draft, conflict: Node, subjects: Mapping[str, Node], verdict: Verdict) -> None:
    new, old = (subjects.get(conflict.props[side]) for side in ("new", "old"))
    if not new or new.status not in (Status.ACTIVE, Status.DISPUTED):
        return
    new = draft.amend(new, Status.DELETED if verdict == "reject" else Status.ACTIVE).node
    if verdict == "accept" and old and old.active and conflict.props["whole"]:
        supersede(draft, new, old)


def _shown(call: Call, proposal: Node, subjects: Mapping[str, Node]) -> Proposal:
    before, after, stale = "", "", False
    if proposal.props["type"] == "conflict":
        before, after = (_as_text(subjects.get(proposal.props[side])) for side in ("old", "new"))
    elif proposal.props["type"] == "link":
        after = json.loads(proposal.text)["props"]["context"]
    else:
        node = Node.from_flat(json.loads(proposal.text))
        here = Filter(kinds=[node.kind], keys=[node.key], scopes=[node.scope])
        current = subjects.get(node.id) or next(iter(call.store.find(here)), None)
        before, after, stale = _as_text(current), _as_text(node), _is_stale(node, current)
    shown = {"summary": proposal.name, "before": before, "after": after, "stale": stale}
    return Proposal.model_validate({**proposal.flat(), **shown})


def _as_text(node: Node | None) -> str:
    if not node or node.status == Status.DELETED:
        return ""
    if node.kind == Kind.GENE:
        return write_genes([gene_of(node)])
    if node.kind == Kind.ROUTE:
        return write_routes([route_of(node)])
    added = node.props.get("added_tags")
    return f"{node.text}\n(tagged {', '.join(added)})\n" if added else node.text
