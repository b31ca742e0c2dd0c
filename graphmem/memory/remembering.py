"""One call to keep what was learned."""

from typing import Annotated

from pydantic import BaseModel, Field

from graphmem.call import Call
from graphmem.changes.draft import Draft, Outcome
from graphmem.gate.decision import Decision, screen
from graphmem.gate.judgment import Layer
from graphmem.graph.scopes import SHARED
from graphmem.memory.arguments import DryRun, Reasons, Scope
from graphmem.memory.facts import file_fact
from graphmem.memory.gate_log import log_decision
from graphmem.memory.likeness import LONGEST_STATEMENT
from graphmem.operation import operation


class Remembered(BaseModel):
    status: Outcome
    layer: Layer
    scope: str | None
    id: str | None
    slug: str | None = None
    gate: Decision
    superseded: list[str] = Field(default=[], description="What this replaces. It stays in history.")
    conflicts: list[str] = Field(default=[], description="What this may contradict. The owner is asked.")


@operation("POST /v1/remember", "writer", gated=True)
def remember(
    call: Call,
    text: Annotated[str, Field(max_length=LONGEST_STATEMENT, description="One statement. A longer text is a page.")],
    *,
    reasons: Reasons = None,
    scope: Scope = None,
    dry_run: DryRun = False,
) -> Remembered:
    """Keep a statement if the gate admits it. A repeat is merged, and a contradiction never is."""
    text, within = text.strip(), call.caller.scope(scope or SHARED)
    gate = screen(text, reasons=reasons) or call.gate.on_statement(call.gate.judge.judge(text), reasons)

    def plan(draft: Draft) -> Remembered:
        filed = file_fact(call, draft, text, within)
        return Remembered(
            status=filed.outcome,
            layer="knowledge",
            scope=within,
            id=filed.node.id,
            slug=filed.node.key,
            gate=gate,
            superseded=[node.key for node in filed.superseded],
            conflicts=[node.key for node in filed.conflicts],
        )

    refusal = Remembered(status="refused", layer="none", scope=None, id=None, gate=gate)
    reply = call.commit(plan, dry_run=dry_run) if gate.passed else refusal
    if not dry_run:
        log_decision(call, gate, reply.status, within, reply.slug or "", text)
    return reply
