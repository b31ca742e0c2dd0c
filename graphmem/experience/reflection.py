"""Reflect after an episode or once a day: make strategies from traces, and skills and world models from strategies."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

from graphmem.core.context import Context
from graphmem.core.draft import Draft
from graphmem.experience import traces
from graphmem.experience.induction import ANY, induce
from graphmem.experience.lessons import without_output
from graphmem.experience.model import LESSON, WORLD_MODEL
from graphmem.experience.rewording import reworded
from graphmem.experience.strategies import Record, history, records
from graphmem.experience.withdrawal import discredited
from graphmem.model.links import LinkType
from graphmem.model.nodes import Node, Status, digest, now, stamp
from graphmem.sessions.own_experience import own
from graphmem.sessions.tool_runs import program_of
from graphmem.skills.model import SKILL
from graphmem.skills.operations import skill_nodes
from graphmem.skills.skill_format import write_skill
from graphmem.statements.filing import short_key
from graphmem.store.port import Batch
from graphmem.text.words import UNIT, commonness, fold, query_terms, stem

_DESCRIPTION_LENGTH = 500


def review(ctx: Context) -> None:
    reword = cache(partial(reworded, ctx, as_what="a skill's short instructions: when it applies, and each step"))

    def plan(draft: Draft) -> traces.Nothing:
        orphans = {each.props["strategy"]: each for each in own(ctx, SKILL) if "strategy" in each.props}
        withdrawn = {each.id: each for each in discredited(ctx)}
        for advice in withdrawn.values():
            draft.amend(advice, Status.DELETED, props={"retired_at": stamp(now())})
        for record in (each for each in records(ctx) if each.strategy.id not in withdrawn):
            if record.has_stopped_working:
                _retire(ctx, draft, record.strategy)
                continue
            orphans.pop(record.strategy.id, None)
            if not record.skill and record.is_reliable and (record.gain(history(ctx)) or 0) > 0:
                _make_skill(ctx, draft, record.strategy, reword)
        for skill in orphans.values():
            draft.amend(skill, Status.DELETED)
        return traces.Nothing()

    replace(ctx, operation="review_strategies", retry=None).commit(plan)


def _retire(ctx: Context, draft: Draft, strategy: Node) -> None:
    """With the warning that recommends it. Once it is restored, only later trials can retire it again."""
    draft.amend(strategy, Status.DELETED, props={"retired_at": stamp(now())})
    for lesson in own(ctx, LESSON):
        if lesson.props.get("repair") and set(lesson.props["constraints"]) & set(strategy.props.get("constraints", ())):
            draft.amend(lesson, Status.DELETED)


def _make_skill(ctx: Context, draft: Draft, strategy: Node, reword: Callable[[str], str]) -> None:
    """Once: if its agent edits or deletes it, that stands."""
    scope, name = strategy.scope, short_key((strategy.props.get("topic") or strategy.text).replace(ANY, " "))
    if any(draft.current((each, SKILL, name)) for each in ctx.caller.scopes):  # it must hide no other
        name = f"{name}-{digest(strategy.id)[:4]}"
    warnings = [without_output(each) for each in strategy.props.get("constraints", ()) if each not in strategy.text]
    body = "\n".join([reword(strategy.text), *(f"AVOID: {each}" for each in warnings)])
    (skill,) = skill_nodes(write_skill(name, strategy.text[:_DESCRIPTION_LENGTH], body), (), scope)
    skill = draft.save(replace(skill, props={**skill.props, "strategy": strategy.id})).node
    sources = [strategy.id, *traces.quoted_by(ctx, [strategy])]
    draft.log.link += [traces.derived_link(skill.id, LinkType.ABOUT, source, skill) for source in sources]


_FEWEST, _MOST = 2, 12
_A_TOPIC, _LISTED = 4.6, 2.5  # on the Zipf scale: "database" is one and "before" is not; what no list has is no word
_CODE = re.compile(r"`([^`]+)`")


def gather(ctx: Context) -> None:
    reword = cache(partial(reworded, ctx, as_what="one short paragraph on how work goes in this domain"))

    def edit(batch: Batch) -> None:
        wanted = _domains([each for each in records(ctx) if each.good > each.bad])
        kept = {each.key: each for each in own(ctx, WORLD_MODEL)}
        for name, members in wanted.items():
            model = _model(name, members)
            if not kept.pop(model.key, None):
                _add(ctx, batch, model, members, reword)
        batch.delete += [each.id for each in kept.values()]

    traces.write(ctx, "gather_world_models", edit)


def _domains(working: Sequence[Record]) -> dict[str, list[Node]]:
    """Projects, then programs, then topics. One that adds nothing to an earlier or a larger one is left out."""
    holders: dict[tuple[int, str], list[Node]] = defaultdict(list)
    names: dict[tuple[int, str], str] = {}
    for record in sorted(working, key=lambda each: each.bad - each.good):
        for domain, name in dict(_domains_of(record)).items():
            holders[domain].append(record.strategy)
            names.setdefault(domain, name)
    found: dict[str, list[Node]] = {}
    for domain in sorted(holders, key=lambda domain: (domain[0], -len(holders[domain]), domain[1])):
        members = holders[domain][:_MOST]
        if len(members) >= _FEWEST and not any(all(each in other for each in members) for other in found.values()):
            found.setdefault(names[domain], members)
    return found


def _domains_of(record: Record) -> Iterator[tuple[tuple[int, str], str]]:
    """Each with its rank and key, and its name."""
    text = record.strategy.text
    if len(projects := {each.props.get("project") for each in record.episodes}) == 1 and (project := projects.pop()):
        yield (0, project), project
    yield from (((1, name), name) for name in map(program_of, _CODE.findall(text)) if name.isalnum())
    prose = "" if "commands" in record.strategy.props else fold(_CODE.sub(" ", text))
    pairs = [
        term for term in query_terms(prose) if not term.isascii() and len(term) == 2 and commonness(term) > _LISTED
    ]
    words = [word for word in UNIT.findall(prose) if len(word) > 3 and word.isalpha()]
    yield from (((2, stem(word)), word) for word in (*words, *pairs) if commonness(word) < _A_TOPIC)


def _model(name: str, members: Sequence[Node]) -> Node:
    """Keyed by what it holds, so one that has changed is another."""
    ids = [each.id for each in members]
    return Node(
        kind=WORLD_MODEL,
        scope=members[0].scope,
        key=digest(name, *sorted(each.id + each.text for each in members)),
        name=name,
        text="\n".join(f"- {each.text}" for each in members),
        props={"members": ids, "projects": [name] if name.startswith("project:") else []},
        author=members[0].author,
    )


def _add(ctx: Context, batch: Batch, model: Node, members: Sequence[Node], reword: Callable[[str], str]) -> None:
    if (summary := reword(model.text)) != model.text:
        model = replace(model, props={**model.props, "summary": summary})
    batch.put.append(model)
    batch.link += [traces.derived_link(each.id, LinkType.PART_OF, model.id, model) for each in members]
    sources = {*model.props["members"], *traces.quoted_by(ctx, members)}
    batch.link += [traces.derived_link(model.id, LinkType.ABOUT, source, model) for source in sources]


def reflect(ctx: Context, episode_id: str | None = None) -> None:
    if episode_id:
        induce(ctx, episode_id)
    review(ctx)
    gather(ctx)
