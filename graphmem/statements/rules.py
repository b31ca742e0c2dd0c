"""What every turn needs: hot rules, pinned rules, who the agent is, and who the user is."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from graphmem.core.context import Context
from graphmem.core.draft import Draft
from graphmem.core.operation import operation
from graphmem.errors import NotFound, TooLarge
from graphmem.gate.consent import may_steer
from graphmem.genes import definitions
from graphmem.genes.model import Defined
from graphmem.language.voice import Voice
from graphmem.model.arguments import Id, Overwrite
from graphmem.model.nodes import PROPOSAL, Kind, Node, Status
from graphmem.model.relations import Relation
from graphmem.model.scopes import SHARED
from graphmem.pages.duplicates import Alike
from graphmem.pages.model import PAGE
from graphmem.statements.filing import ask_the_owner, is_temporary, statement_node, supersede
from graphmem.statements.model import IDENTITY, PROFILE, RULE
from graphmem.statements.replies import HOT_BYTES, Rule, Rules
from graphmem.store.port import Filter
from graphmem.text.tokens import count_tokens

_DEMOTION = "move a rule out of the brief, into knowledge"
_LONGEST_PORTRAIT = 150  # tokens

Portrait = Annotated[str, Field(max_length=4000, description="About 100 tokens, and at most 150. Empty clears it.")]


@operation("GET /v1/rules")
def list_rules(ctx: Context) -> Rules:
    """The rules that apply to you, oldest first. `remember` adds one, and `forget` drops one."""
    rules = callers_rules(ctx)
    return Rules(rules=[Rule.model_validate(rule.flat()) for rule in rules], hot_bytes=_size(_hot(rules)))


@operation("POST /v1/rules/{id}/demote", "writer")
def demote_rule(ctx: Context, id: Id) -> Defined:
    """Move a rule out of the brief and into knowledge, where recall finds it when it matters."""

    def plan(draft: Draft) -> Defined:
        rule = next((each for each in callers_rules(ctx) if each.id == id), None)
        if not rule:
            raise NotFound("No rule with that id applies to you. `list_rules` shows those that do.")
        page = statement_node(ctx, PAGE, rule.text, rule.scope)
        if not (rule.active and not may_steer(ctx.caller, rule.scope)):
            supersede(draft, draft.save(page, author=rule.author).node, rule)
            return Defined(name=page.key, scope=page.scope, status="updated", proposal=None)
        asked = ctx.store.find(Filter(kinds=[PROPOSAL], statuses=[Status.ACTIVE], scopes=[rule.scope]))
        proposal = next((each for each in asked if (each.name, each.props.get("against")) == (_DEMOTION, [id])), None)
        if not proposal:
            page = draft.save(replace(page, status=Status.PROPOSED)).node
            proposal = ask_the_owner(draft, page, [Alike(rule, Relation.REPEAT, whole=True)], _DEMOTION)
        return Defined(name=rule.name, scope=rule.scope, status="proposed", proposal=proposal.id)

    return ctx.commit(plan)


@operation("PUT /v1/identity", "writer")
def set_identity(ctx: Context, text: Portrait, *, overwrite: Overwrite = False) -> Defined:
    """Say who you are, for the top of your own brief."""
    return _set(ctx, IDENTITY, ctx.caller.own_scope, text, overwrite=overwrite)


@operation("PUT /v1/profile", "writer")
def set_profile(ctx: Context, text: Portrait, *, overwrite: Overwrite = False) -> Defined:
    """Say who the user is, for every agent's brief. An agent's change is a proposal for the owner."""
    return _set(ctx, PROFILE, SHARED, text, overwrite=overwrite)


def callers_rules(ctx: Context, scopes: Sequence[str] | None = None) -> list[Node]:
    return applying(ctx.caller.name, stored_rules(ctx, scopes))


def stored_rules(ctx: Context, scopes: Sequence[str] | None = None) -> list[Node]:
    which = Filter(kinds=[RULE], scopes=scopes or ctx.caller.scopes, statuses=[Status.ACTIVE, Status.PROPOSED])
    return ctx.store.find(which, order="created_at")


def applying(agent: str, rules: Sequence[Node]) -> list[Node]:
    """Return the rules in force for an agent. One that it proposed stands in for those that it would replace."""
    current = [rule for rule in rules if not rule.expired]
    own = [rule for rule in current if agent in rule.authors and _waits_as(rule, Voice.ALONE)]
    standing_in = [*own, *(rule for rule in current if rule.active and is_temporary(rule))]
    replaced = {rule_id for rule in standing_in for rule_id in rule.props.get("replaces", ())}
    return [rule for rule in current if (rule.active and rule.id not in replaced) or rule in own]


def is_quotation(rule: Node) -> bool:
    """Say whether a rule waits for the owner, and meanwhile comes to agents only as something that the user said."""
    return rule.kind == RULE and _waits_as(rule, Voice.BESIDE)


def _waits_as(rule: Node, voice: Voice) -> bool:
    """What an agent chose to propose counts as stated alone. What defies the owner does nothing while it waits."""
    is_waiting = rule.status == Status.PROPOSED and not rule.props["disputed"]
    return is_waiting and rule.props.get("heard", Voice.ALONE) == voice


def to_make_room(rules: Sequence[Node], new: Node, leaving: Collection[str]) -> list[Node] | None:
    """None if a new rule fits. Else the hot rules to drop or demote: those that end soonest, then the oldest."""
    staying = [rule for rule in _hot(rules) if rule.id not in leaving and rule.id != new.id]
    excess = _size([*staying, new]) - HOT_BYTES
    if new.props.get("pinned") or excess <= 0:
        return None
    going: list[Node] = []
    for rule in sorted(staying, key=lambda rule: (rule.props.get("expires_at", "never"), rule.created_at)):
        if _size(going) < excess:
            going.append(rule)
    return going if _size(going) >= excess else []


def full_advice(going: Sequence[Node]) -> str:
    if not going:
        return "Hot rules hold at most 4 KB, and this alone is more. Shorten it, or keep it as knowledge."
    listed = "; ".join(f"{rule.id} ({rule.name})" for rule in going)
    return f"Hot rules hold at most 4 KB, and are full. To make room, `forget` or `demote_rule`: {listed}."


def _hot(rules: Sequence[Node]) -> list[Node]:
    return [rule for rule in rules if not rule.props.get("pinned")]


def _size(rules: Sequence[Node]) -> int:
    return sum(len(rule.text.encode()) for rule in rules)


def portrait(kind: Kind, scope: str, text: str) -> Node:
    if (tokens := count_tokens(text)) > _LONGEST_PORTRAIT:
        raise TooLarge(f"That takes {tokens} tokens, in every turn. Cut it to about 100, and keep the rest as a page.")
    status = Status.ACTIVE if text.strip() else Status.DELETED
    return Node(kind=kind, scope=scope, key=kind, name=kind, text=text.strip(), status=status)


def _set(ctx: Context, kind: Kind, scope: str, text: str, *, overwrite: bool) -> Defined:
    node = portrait(kind, scope, text)

    def plan(draft: Draft) -> Defined:
        reply = definitions.defined(node, draft.save(node))
        if not reply.proposal:
            ctx.seen.check([(draft.stored(node.address), node)], overwrite=overwrite)
        return reply

    return ctx.commit(plan)
