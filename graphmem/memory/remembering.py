"""One call to keep what was learned: it is screened, placed, judged, compared with what is known, and filed."""

from dataclasses import replace
from functools import cache
from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel, Field

from graphmem.call import Call
from graphmem.changes.draft import Draft, Outcome
from graphmem.errors import InvalidInput, NotFound
from graphmem.gate import advice
from graphmem.gate.comparison import Relation
from graphmem.gate.consent import needs_consent
from graphmem.gate.decision import Decision, overruled, screen
from graphmem.gate.judgment import Layer
from graphmem.gate.judgment.voice import Voice
from graphmem.graph.nodes import Kind, Node, now, stamp
from graphmem.graph.scopes import SHARED, audience, is_private
from graphmem.memory import gate_log, rules
from graphmem.memory.arguments import DryRun, Id, Reasons, Scope, Until
from graphmem.memory.confidence import in_confidence, is_confidential
from graphmem.memory.likeness import LONGEST_STATEMENT, Alike, alike
from graphmem.memory.placement import PRIVATE_LAYERS, default_scope
from graphmem.memory.procedures import file_procedure
from graphmem.memory.statements import Filed, file_statement, is_temporary, statement_node
from graphmem.memory.user_consent import Hearing, find_hearing, has_consent, owners_on_subject
from graphmem.operation import operation
from graphmem.text.frames import without_frames

KINDS: dict[Layer, Kind] = {
    "rule": Kind.RULE,
    "skill": Kind.SKILL,
    "strategy": Kind.STRATEGY,
    "knowledge": Kind.PAGE,
    "experience": Kind.LESSON,
}
_LAYERS: dict[str, Layer] = {kind: layer for layer, kind in KINDS.items()}

NamedLayer = Annotated[
    Literal["rule", "skill", "strategy", "knowledge", "experience"] | None,
    Field(description="Where to keep it, if the gate admits it. By default the gate decides that too."),
]


class Remembered(BaseModel):
    status: Outcome
    layer: Layer
    scope: str | None = None
    id: str | None = None
    slug: str | None = Field(default=None, description="Of its page, if it went to knowledge.")
    gate: Decision
    why: str = Field(description="Why it went there, or nowhere.")
    seen_by: str = "nobody"
    superseded: list[str] = Field(default=[], description="The ids of what this replaces. They stay in history.")
    conflicts: list[str] = Field(default=[], description="The ids of what this may contradict. The owner is asked.")
    make_room: list[str] = Field(default=[], description="If hot rules are full: the ids of those to drop or demote.")


class _Placed(NamedTuple):
    """If the caller `named` the layer, a repeat in another layer does not stand in for it."""

    layer: Layer
    why: str
    named: bool = False

    def within(self, scope: str | None) -> "_Placed":
        if self.layer in PRIVATE_LAYERS and scope and not is_private(scope):
            return _Placed("knowledge", f"{self.why} Experience is never shared, so it is kept as knowledge.")
        return self


@operation("POST /v1/remember", "writer", gated=True)
def remember(
    call: Call,
    text: Annotated[str, Field(max_length=LONGEST_STATEMENT, description="One statement. A longer text is a page.")],
    *,
    reasons: Reasons = None,
    layer: NamedLayer = None,
    scope: Scope = None,
    pinned: Annotated[bool, Field(description="Keep it as a hard constraint, which never leaves the brief.")] = False,
    expires_at: Annotated[
        Until, Field(description="Keep it as a rule until this ISO time, or through this date.")
    ] = None,
    dry_run: DryRun = False,
) -> Remembered:
    """Keep a statement where it belongs, if the gate admits it. A repeat is merged, and a contradiction never is."""
    terms: dict[str, object] = {"pinned": True} if pinned else {}
    terms |= {"expires_at": stamp(expires_at)} if expires_at else {}
    return keep_statement(call, text, reasons, layer=layer, scope=scope, terms=terms, dry_run=dry_run)


def keep_statement(
    call: Call,
    text: str,
    reasons: Reasons,
    *,
    layer: NamedLayer = None,
    scope: Scope = None,
    terms: dict[str, object] | None = None,
    hearing: Hearing | None = None,
    dry_run: bool = False,
) -> Remembered:
    """Screen, judge, place and file a statement. With a `hearing`, it was taken from a turn, and no agent chose it."""
    scope = scope or ("private" if is_confidential(text) or in_confidence(call) else None)
    text, asked, terms = without_frames(text).strip(), call.caller.scope(scope) if scope else None, terms or {}
    layer = _check_layer(layer, asked, terms)
    if refusal := screen(text, reasons=reasons):
        return _refuse(call, refusal, text, asked or SHARED, dry_run)

    own = call.gate.judge.judge(text)
    private = is_private(asked or default_scope(call.caller, layer or own.best_layer, text))
    advised = advice.judged(call.adviser, text, own, private=private)
    judgment = advised or own
    gate = call.gate.on_statement(judgment, reasons, by_model=advised is not None)
    if not gate.passed:
        return _refuse(
            call, gate, text, asked or (call.caller.own_scope if layer in PRIVATE_LAYERS else SHARED), dry_run
        )

    why = judgment.why if judgment.layer != "none" else "The caller's reasons admit it, and it is most like that layer."
    placed = (
        _Placed(layer, f"The caller asked for {layer}.", named=True) if layer else _Placed(judgment.best_layer, why)
    )
    if hearing and hearing.voice != Voice.ALONE and placed.layer in ("skill", "strategy"):
        placed = _Placed("knowledge", "It may not be the user's own instruction, so it is kept as knowledge.")
    return _keep(call, text, gate, placed.within(asked), asked, terms, hearing=hearing, dry_run=dry_run)


@operation("POST /v1/gate/log/{id}/admit", "owner")
def admit(call: Call, id: Id, *, layer: NamedLayer = None) -> Remembered:
    """Keep a statement that the gate refused, by its id in `gate_log`. One that held a secret was not kept to admit."""
    entry = gate_log.entry(call, id)
    if not entry or entry.status != "refused" or not entry.text:
        raise NotFound("No refused text has that id. `graphmem log --refused` lists them.")
    placed = _Placed(layer or call.gate.judge.judge(entry.text).best_layer, "The owner admitted it.", named=bool(layer))
    return _keep(call, entry.text, overruled(), placed.within(entry.scope), entry.scope, {})


def _check_layer(layer: NamedLayer, scope: str | None, terms: dict[str, object]) -> NamedLayer:
    if terms and layer not in (None, "rule"):
        raise InvalidInput("Only a rule can be pinned or expire. Leave out `layer`, or those.")
    if str(terms.get("expires_at", "never")) <= stamp(now()):
        raise InvalidInput("`expires_at` has passed. Give a later time.")
    if layer in PRIVATE_LAYERS and scope and not is_private(scope):
        raise InvalidInput(f"An agent's {layer} is its own. Leave out `scope`, or share it with the layer `knowledge`.")
    return "rule" if terms else layer


def _refuse(call: Call, gate: Decision, text: str, scope: str, dry_run: bool) -> Remembered:
    if not dry_run:
        gate_log.log_decision(call, gate, "refused", scope, text=text)
    return Remembered(status="refused", layer="none", gate=gate, why=gate.reason)


def _keep(
    call: Call,
    text: str,
    gate: Decision,
    placed: _Placed,
    asked: str | None,
    terms: dict[str, object],
    *,
    hearing: Hearing | None = None,
    dry_run: bool = False,
) -> Remembered:
    layer, why, named = placed
    kind, scope = KINDS[layer], asked or default_scope(call.caller, layer, text)
    if kind == Kind.STRATEGY and gate.answers["user_asked"].answer and not asked:  # it need not prove itself first
        terms = {"user_asked": True}
    speaks_for_user = call.caller.speaks_for_user_in(scope)
    if kind == Kind.RULE and speaks_for_user and needs_consent(call.caller, kind, scope) and not terms.get("pinned"):
        hearing = hearing or find_hearing(call, text)
    if hearing and hearing.voice == Voice.BESIDE and not speaks_for_user:
        hearing = replace(hearing, voice=Voice.RELAYED)  # nobody else is told that the user said it
    consented = kind == Kind.RULE and hearing is not None and has_consent(call, text, scope, hearing)
    terms = terms | (hearing.props if hearing else {})

    @cache
    def second_opinion(known: str, own: Relation) -> Relation:
        return advice.compared(call.adviser, text, known, own, private=is_private(scope))

    def plan(draft: Draft) -> Remembered:
        if kind == Kind.SKILL:
            return _reply(call, file_procedure(call, draft, text, scope), gate, why)
        new = statement_node(call, kind, text, scope, **terms)
        known = alike(call, text, scope, second_opinion)
        if kind == Kind.RULE and hearing:
            ids = {each.node.id for each in known}
            known += [each for each in owners_on_subject(call, text, scope) if each.node.id not in ids]
        if named or kind == Kind.RULE:  # a page that says the same is in nobody's brief
            known = [each for each in known if each.relation != Relation.REPEAT or each.node.kind == kind]
        if (going := _crowding(call, new, known)) is not None:
            full = rules.full_advice(going)
            return Remembered(status="refused", layer=layer, gate=gate, why=full, make_room=[rule.id for rule in going])
        return _reply(call, file_statement(draft, new, known, consented=consented), gate, why)

    reply = call.commit(plan, dry_run=dry_run)
    if not dry_run:
        gate_log.log_decision(call, gate, reply.status, scope, reply.slug or "", text, about=reply.id)
    return reply


def _crowding(call: Call, new: Node, known: list[Alike]) -> list[Node] | None:
    whole = [each for each in known if each.whole]
    if new.kind != Kind.RULE or any(each.relation == Relation.REPEAT for each in whole):
        return None
    leaving = [each.node.id for each in whole if each.relation == Relation.CONTRADICTION and not is_temporary(new)]
    present = rules.callers_rules(call, [*call.caller.scopes, new.scope])
    return rules.to_make_room(present, new, leaving)


def _reply(call: Call, filed: Filed, gate: Decision, why: str) -> Remembered:
    node = filed.node
    seen_by = audience(node.scope)
    if filed.outcome == "proposed":
        at_once = node.kind == Kind.RULE and node in rules.applying(call.caller.name, [node]) and not node.active
        seen_by = f"{f'{call.caller.name} at once, and ' * at_once}{seen_by} if the owner accepts it"
        seen_by += "; until then, as a quotation of the user" * rules.is_quotation(node)
    return Remembered(
        status=filed.outcome,
        layer=_LAYERS.get(node.kind, "skill"),
        scope=node.scope,
        id=node.id,
        slug=node.key if node.kind == Kind.PAGE else None,
        gate=gate,
        why="It is known already." if filed.outcome == "merged" else why,
        seen_by=seen_by,
        superseded=[each.id for each in filed.superseded],
        conflicts=[each.id for each in filed.conflicts],
    )
