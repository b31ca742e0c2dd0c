"""Lists the rules that apply to an agent, and keeps the hot ones within their budget."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from graphmem.core.context import Context
from graphmem.core.draft import Draft
from graphmem.core.one_node import resolve
from graphmem.core.operation import operation
from graphmem.errors import NotFound
from graphmem.gate.consent import may_steer
from graphmem.genes.model import Defined
from graphmem.language.hearing import Voice
from graphmem.model.arguments import FULL_PAGE, Handle, Limit, Offset, page_of
from graphmem.model.nodes import PROPOSAL, Node, Status, is_kind
from graphmem.model.relations import Relation
from graphmem.pages.duplicates import Alike
from graphmem.pages.model import PAGE
from graphmem.statements.filing import ask_the_owner, is_temporary, statement_node
from graphmem.statements.model import RULE, StatementProps
from graphmem.statements.replies import HOT_BYTES, Rule, Rules
from graphmem.statements.updates import supersede
from graphmem.store.port import Filter

_DEMOTION = "move a rule out of the brief, into knowledge"


@operation("GET /v1/rules")
def list_rules(ctx: Context, *, limit: Limit = FULL_PAGE, offset: Offset = 0) -> Rules:
    """The rules that apply to you, oldest first. `remember` adds one, and `forget` drops one."""
    rules = callers_rules(ctx)
    shown = [Rule.model_validate(rule.flat()) for rule in page_of(rules, limit, offset)]
    return Rules(rules=shown, hot_bytes=_size(_hot(rules)), total=len(rules))


@operation("POST /v1/rules/{id}/demote", "writer")
def demote_rule(ctx: Context, id: Handle) -> Defined:
    """Move a rule out of the brief and into knowledge, where recall finds it when it matters."""

    def plan(draft: Draft) -> Defined:
        meant = resolve(ctx, id, [RULE])
        rule = next((each for each in callers_rules(ctx) if each.id == meant.id), None)
        if not rule:
            raise NotFound("That rule does not apply to you. `list_rules` shows those that do.")
        page = statement_node(ctx, PAGE, rule.text, rule.scope)
        if not (rule.active and not may_steer(ctx.caller, rule.scope)):
            supersede(draft, draft.save(page, author=rule.author).node, rule)
            return Defined(name=page.key, scope=page.scope, status="updated", proposal=None)
        asked = ctx.find(Filter(kinds=[PROPOSAL], statuses=[Status.ACTIVE], scopes=[rule.scope]))
        proposal = next((each for each in asked if (each.name, each.props.get("against")) == (_DEMOTION, [id])), None)
        if not proposal:
            page = draft.save(replace(page, status=Status.PROPOSED)).node
            proposal = ask_the_owner(draft, page, [Alike(rule, Relation.REPEAT, whole=True)], _DEMOTION)
        return Defined(name=rule.name, scope=rule.scope, status="proposed", proposal=proposal.id)

    return ctx.commit(plan)


def callers_rules(ctx: Context, scopes: Sequence[str] | None = None) -> list[Node[StatementProps]]:
    """Return the rules in force for the caller, oldest first. By default, look in the scopes in play."""
    return applying(ctx.caller.name, stored_rules(ctx, scopes))


def stored_rules(ctx: Context, scopes: Sequence[str] | None = None) -> list[Node[StatementProps]]:
    """Return the active and the proposed rules of these scopes, oldest first."""
    which = Filter(kinds=[RULE], scopes=scopes or None, statuses=[Status.ACTIVE, Status.PROPOSED])
    return ctx.find(which, order="created_at")


def applying(agent: str, rules: Sequence[Node[StatementProps]]) -> list[Node[StatementProps]]:
    """Return the rules in force for an agent. One that it proposed stands in for those that it would replace."""
    current = [rule for rule in rules if not rule.expired]
    own = [rule for rule in current if agent in rule.authors and _waits_as(rule, Voice.ALONE)]
    standing_in = [*own, *(rule for rule in current if rule.active and is_temporary(rule))]
    replaced = {rule_id for rule in standing_in for rule_id in rule.props.get("replaces", ())}
    return [rule for rule in current if (rule.active and rule.id not in replaced) or rule in own]


def is_quotation(rule: Node) -> bool:
    """Say whether a rule waits for the owner, and meanwhile comes to agents only as something that the user said."""
    return is_kind(rule, RULE) and _waits_as(rule, Voice.BESIDE)


def _waits_as(rule: Node[StatementProps], voice: Voice) -> bool:
    """Say whether a rule waits for the owner, and was heard in this voice.

    What an agent chose to propose counts as stated alone. A rule that defies the owner never counts.
    """
    is_waiting = rule.status == Status.PROPOSED and not rule.props["disputed"]
    return is_waiting and rule.props.get("heard", Voice.ALONE) == voice


def to_make_room(
    rules: Sequence[Node[StatementProps]], new: Node, leaving: Collection[str]
) -> list[Node[StatementProps]] | None:
    """Return the hot rules to drop or demote for a new one: those that end soonest, then the oldest.

    Return None if it fits already, and an empty list if it can never fit.
    """
    staying = [rule for rule in _hot(rules) if rule.id not in leaving and rule.id != new.id]
    excess = _size([*staying, new]) - HOT_BYTES
    if new.props.get("pinned") or excess <= 0:
        return None
    going: list[Node[StatementProps]] = []
    for rule in sorted(staying, key=lambda rule: (rule.props.get("expires_at", "never"), rule.created_at)):
        if _size(going) < excess:
            going.append(rule)
    return going if _size(going) >= excess else []


def full_advice(going: Sequence[Node]) -> str:
    """Tell the caller how to make room among the hot rules."""
    if not going:
        return "Hot rules hold at most 4 KB, and this alone is more. Shorten it, or keep it as knowledge."
    listed = "; ".join(f"{rule.id} ({rule.name})" for rule in going)
    return f"Hot rules hold at most 4 KB, and are full. To make room, `forget` or `demote_rule`: {listed}."


def _hot(rules: Sequence[Node[StatementProps]]) -> list[Node[StatementProps]]:
    return [rule for rule in rules if not rule.props.get("pinned")]


def _size(rules: Sequence[Node]) -> int:
    return sum(len(rule.text.encode()) for rule in rules)
