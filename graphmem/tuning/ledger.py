"""Reading the ledger of edits, and taking them back. Nothing in it shows a private word."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from graphmem.call import Call
from graphmem.changes.draft import Draft
from graphmem.errors import NotFound
from graphmem.graph.links import LinkType
from graphmem.graph.nodes import Kind, Node, Status
from graphmem.graph.scopes import is_private
from graphmem.memory.arguments import Id, Limit
from graphmem.memory.ledger import LEARNED, STANDING
from graphmem.operation import operation
from graphmem.recall.roster import signal_key
from graphmem.store.port import Filter
from graphmem.tuning.edits import Action

_STATUSES: dict[str, str] = {
    Status.PROPOSED: "proposed",
    Status.ACTIVE: "applied",
    Status.SETTLED: "rejected",
    Status.DELETED: "rolled_back",
}


class Entry(BaseModel):
    id: str
    run: str
    step: int
    at: datetime
    status: Literal["proposed", "applied", "rejected", "rolled_back"]
    scope: str = Field(description="Of an agent's own: `private to NAME`.")
    gene: str | None = Field(description="None if it is private.")
    action: Action
    signal: str | None = Field(description="The one that was dropped or reweighed, unless it is private.")
    by: float | None = Field(description="The factor on its weight, or the rise of the threshold.")
    cases: int = Field(description="How many it was made from. For `add`, they are the new example signals.")
    evidence: list[str] = Field(description="Their tasks, unless they are private or deleted.")
    held_in: tuple[float, float] = Field(description="The score before and after.")
    held_out: tuple[float, float]

    @property
    def summary(self) -> str:
        signal = f'the signal "{self.signal}"' if self.signal else "a signal"
        what = {
            "add": f"add {self.cases} example signal{'s' * (self.cases != 1)}",
            "drop": f"drop {signal}",
            "reweigh": f"weigh {signal} by {self.by}",
            "threshold": f"raise the threshold by {self.by}",
        }[self.action]
        return f"{self.gene or 'A gene'}: {what}" + f" ({self.scope})" * (self.scope != "shared")


class Ledger(BaseModel):
    edits: list[Entry]


class RolledBack(BaseModel):
    edits: int


@operation("GET /v1/tuning/edits", "owner")
def list_edits(
    call: Call, *, run: Annotated[Id | None, Field(description="Only this run's.")] = None, limit: Limit = 50
) -> Ledger:
    """The ledger: the latest edits that `tune` made, oldest first, each with its evidence."""
    return Ledger(edits=entries(call, edits_of(call, run)[-limit:]))


@operation("POST /v1/tuning/rollback", "owner")
def roll_back(call: Call, id: Annotated[Id, Field(description="Of an edit, or of a run.")]) -> RolledBack:
    """Take back one edit of `tune`, or a whole run. The other edits stay."""

    def plan(draft: Draft) -> RolledBack:
        found = [node for prop in ("edit", "run") for node in draft.find(Filter(kinds=LEARNED, props={prop: id}))]
        if not found:
            raise NotFound("No edit or run has that id. `graphmem ledger` lists them.")
        standing = [node for node in found if node.status in STANDING]
        for node in standing:
            draft.amend(node, Status.DELETED)
        withdraw_proposals(draft, id)
        return RolledBack(edits=sum(node.kind == Kind.EDIT for node in standing))

    return call.commit(plan)


def withdraw_proposals(draft: Draft, run: str | None = None) -> list[str]:
    """That of one run, or of any. Returns their runs."""
    props = {"type": "tuning", **({"run": run} if run else {})}
    waiting = draft.find(Filter(kinds=[Kind.PROPOSAL], statuses=[Status.ACTIVE], props=props))
    for proposal in waiting:
        draft.amend(proposal, Status.SETTLED, props={"verdict": "reject"})
    return [proposal.props["run"] for proposal in waiting]


def edits_of(call: Call, run: str | None) -> list[Node]:
    return call.store.find(Filter(kinds=[Kind.EDIT], props={"run": run} if run else None), order="created_at")


def entries(call: Call, edits: Sequence[Node]) -> list[Entry]:
    def open_to_all(which: Filter) -> list[Node]:
        return [
            node for node in call.store.find(which) if not is_private(node.scope) and call.caller.may_use(node.scope)
        ]

    named = [each for edit in edits for each in (edit.props["gene"], *edit.props["cases"])]
    known = {node.id: node for node in open_to_all(Filter(ids=named)) if node.active or node.kind == Kind.GENE}
    weighed = [edit.props for edit in edits if "signal" in edit.props]
    written = [link.source for link in call.store.links([each["gene"] for each in weighed], "in", [LinkType.TRIGGERS])]
    signals = {signal_key(node): node.name for node in open_to_all(Filter(ids=written))}
    signals |= {
        node.key: node.name
        for node in open_to_all(
            Filter(kinds=[Kind.EXAMPLE], statuses=STANDING, keys=[each["signal"] for each in weighed])
        )
    }
    undecided = _undecided_runs(call)

    def entry(edit: Node) -> Entry:
        props = edit.props
        lapsed = edit.status == Status.PROPOSED and props["run"] not in undecided
        held_in, held_out = (
            (round(old, 4), round(new, 4)) for old, new in zip(props["before"], props["after"], strict=True)
        )
        shown = {
            "id": edit.key,
            "at": edit.created_at,
            "status": _STATUSES[Status.SETTLED if lapsed else edit.status],
            "scope": edit.scope.replace("agent:", "private to ") if is_private(edit.scope) else edit.scope,
            "gene": known[props["gene"]].name if props["gene"] in known else None,
            "action": edit.name,
            "signal": signals.get(props.get("signal", "")),
            "by": props.get("weight", props.get("raised")),
            "cases": len(props["cases"]),
            "evidence": [known[case].text for case in props["cases"] if case in known],
        }
        return Entry.model_validate({**props, **shown, "held_in": held_in, "held_out": held_out})

    return list(map(entry, edits))


def _undecided_runs(call: Call) -> set[str]:
    """Those under way, or whose proposal waits. A proposal may be erased or undone without ever being answered."""
    under_way = call.store.find(Filter(kinds=[Kind.RUN], statuses=[Status.ACTIVE]))
    waiting = call.store.find(Filter(kinds=[Kind.PROPOSAL], statuses=[Status.ACTIVE], props={"type": "tuning"}))
    return {run.key for run in under_way} | {proposal.props["run"] for proposal in waiting}
