"""A strategy that keeps working becomes its agent's own skill. One that stops working is retired, and its skill too."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

from graphmem.call import Call
from graphmem.changes.draft import Draft
from graphmem.graph.links import LinkType
from graphmem.graph.nodes import Kind, Node, Status, digest, now, stamp
from graphmem.learning.experience import traces
from graphmem.learning.experience.lessons import without_output
from graphmem.learning.experience.routines import ANY
from graphmem.learning.experience.strategies import history, records
from graphmem.learning.experience.withdrawal import discredited
from graphmem.learning.experience.wording import reworded
from graphmem.memory.experience import own
from graphmem.memory.skills import skill_nodes
from graphmem.memory.statements import short_key
from graphmem.text.skill_form import write_skill

_DESCRIPTION_LENGTH = 500


def review(call: Call) -> None:
    reword = cache(partial(reworded, call, as_what="a skill's short instructions: when it applies, and each step"))

    def plan(draft: Draft) -> traces.Nothing:
        orphans = {each.props["strategy"]: each for each in own(call, Kind.SKILL) if "strategy" in each.props}
        withdrawn = {each.id: each for each in discredited(call)}
        for advice in withdrawn.values():
            draft.amend(advice, Status.DELETED, props={"retired_at": stamp(now())})
        for record in (each for each in records(call) if each.strategy.id not in withdrawn):
            if record.has_stopped_working:
                _retire(call, draft, record.strategy)
                continue
            orphans.pop(record.strategy.id, None)
            if not record.skill and record.is_reliable and (record.gain(history(call)) or 0) > 0:
                _make_skill(call, draft, record.strategy, reword)
        for skill in orphans.values():
            draft.amend(skill, Status.DELETED)
        return traces.Nothing()

    replace(call, operation="review_strategies", retry=None).commit(plan)


def _retire(call: Call, draft: Draft, strategy: Node) -> None:
    """With the warning that recommends it. Once it is restored, only later trials can retire it again."""
    draft.amend(strategy, Status.DELETED, props={"retired_at": stamp(now())})
    for lesson in own(call, Kind.LESSON):
        if lesson.props.get("repair") and set(lesson.props["constraints"]) & set(strategy.props.get("constraints", ())):
            draft.amend(lesson, Status.DELETED)


def _make_skill(call: Call, draft: Draft, strategy: Node, reword: Callable[[str], str]) -> None:
    """Once: if its agent edits or deletes it, that stands."""
    scope, name = strategy.scope, short_key((strategy.props.get("topic") or strategy.text).replace(ANY, " "))
    if any(draft.current((each, Kind.SKILL, name)) for each in call.caller.scopes):  # it must hide no other
        name = f"{name}-{digest(strategy.id)[:4]}"
    warnings = [without_output(each) for each in strategy.props.get("constraints", ()) if each not in strategy.text]
    body = "\n".join([reword(strategy.text), *(f"AVOID: {each}" for each in warnings)])
    (skill,) = skill_nodes(write_skill(name, strategy.text[:_DESCRIPTION_LENGTH], body), (), scope)
    skill = draft.save(replace(skill, props={**skill.props, "strategy": strategy.id})).node
    sources = [strategy.id, *traces.quoted_by(call, [strategy])]
    draft.log.link += [traces.derived_link(skill.id, LinkType.ABOUT, source, skill) for source in sources]
