"""Reflects on an agent's work: retires the strategies that fail, and makes skills and world models from the rest."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from graphmem.core.context import Context
from graphmem.core.draft import Draft
from graphmem.experience import traces
from graphmem.experience.commits import commit_as, derived_link, link_to_sources
from graphmem.experience.induction import ANY, induce, rewording
from graphmem.experience.lessons import without_output
from graphmem.experience.model import (
    EXPERIENCE,
    LESSON,
    TRACE,
    WORLD_MODEL,
    AdviceProps,
    StrategyProps,
    TraceProps,
    WorldModelProps,
)
from graphmem.experience.strategies import INLINE_CODE, TrackRecord, baseline_episodes, track_records
from graphmem.language.failures.signatures import likeness
from graphmem.model.links import LinkType
from graphmem.model.nodes import Node, Status, digest, now, stamp
from graphmem.sessions.own_experience import own
from graphmem.sessions.tool_runs import program_of
from graphmem.skills.model import SKILL
from graphmem.skills.operations import skill_nodes
from graphmem.skills.skill_format import write_skill
from graphmem.statements.filing import short_key
from graphmem.store.port import Filter
from graphmem.text.words import UNIT, commonness, fold, query_terms, stem

_DESCRIPTION_LENGTH = 500  # of a skill
_MIN_MEMBERS = 2  # of a world model
_MAX_MEMBERS = 12
_MAX_TOPIC_COMMONNESS = 4.6  # on the Zipf scale: "database" is a topic, and "before" is not
_MIN_WORD_COMMONNESS = 2.5  # two Chinese characters that no word list has are not a word


def reflect(ctx: Context, episode_id: str | None = None) -> None:
    """Update the caller's strategies, skills and world models. It runs after an episode, and once a day."""
    if episode_id:
        induce(ctx, episode_id)
    _review_strategies(ctx)
    _update_world_models(ctx)


def _review_strategies(ctx: Context) -> None:
    """Delete withdrawn or failing advice and the skills made from it, and make a skill of each reliable strategy."""
    reword = rewording(ctx, "a skill's short instructions: when it applies, and each step")

    def plan(draft: Draft) -> None:
        orphans = {each.props["strategy"]: each for each in own(ctx, SKILL) if "strategy" in each.props}
        withdrawn = {each.id: each for each in _withdrawn_advice(ctx)}
        for advice in withdrawn.values():
            draft.amend(advice, Status.DELETED, props={"retired_at": stamp(now())})
        for record in (each for each in track_records(ctx) if each.strategy.id not in withdrawn):
            if record.has_stopped_working:
                _retire(ctx, draft, record.strategy)
                continue
            orphans.pop(record.strategy.id, None)
            if not record.skill and record.is_reliable and (record.gain(baseline_episodes(ctx)) or 0) > 0:
                _make_skill(ctx, draft, record.strategy, reword)
        for skill in orphans.values():
            draft.amend(skill, Status.DELETED)

    commit_as(ctx, "review_strategies", plan)


def _withdrawn_advice(ctx: Context) -> list[Node[AdviceProps]]:
    """Find the caller's advice that recommends a repair that was forgotten or called wrong, unless it was restored."""
    advice = [each for each in own(ctx, *EXPERIENCE) if "error" in each.props and "retired_at" not in each.props]
    repairs = Filter(kinds=[TRACE], scopes=[ctx.caller.own_scope], props={"type": "repair"})
    found = ctx.find(repairs) if advice else []
    withdrawn = [each for each in found if not each.active or each.props.get("wrong")]
    return [each for each in advice if any(_recommends(each, repair) for repair in withdrawn)]


def _recommends(advice: Node[AdviceProps], repair: Node[TraceProps]) -> bool:
    names_it = any(f"`{command}`" in advice.text for command in repair.props["commands"][-1:])
    return names_it and bool(likeness(advice.props["error"], repair.props["error"]))


def _retire(ctx: Context, draft: Draft, strategy: Node[StrategyProps]) -> None:
    """Delete a strategy and the lesson that recommends it. Once it is restored, only later trials can retire it."""
    draft.amend(strategy, Status.DELETED, props={"retired_at": stamp(now())})
    for lesson in own(ctx, LESSON):
        if lesson.props.get("repair") and set(lesson.props["constraints"]) & set(strategy.props.get("constraints", ())):
            draft.amend(lesson, Status.DELETED)


def _make_skill(ctx: Context, draft: Draft, strategy: Node[StrategyProps], reword: Callable[[str], str]) -> None:
    """Make a private skill from a strategy. This happens once, so its agent's edit or deletion stands."""
    scope, name = strategy.scope, short_key((strategy.props.get("topic") or strategy.text).replace(ANY, " "))
    if any(draft.current((each, SKILL, name)) for each in ctx.caller.scopes):  # it must hide no other
        name = f"{name}-{digest(strategy.id)[:4]}"
    warnings = [without_output(each) for each in strategy.props.get("constraints", ()) if each not in strategy.text]
    body = "\n".join([reword(strategy.text), *(f"AVOID: {each}" for each in warnings)])
    skill, *_ = skill_nodes(write_skill(name, strategy.text[:_DESCRIPTION_LENGTH], body), (), scope)
    skill = draft.save(replace(skill, props={**skill.props, "strategy": strategy.id})).node
    link_to_sources(draft, skill, [strategy.id, *traces.quoted_turns(ctx, [strategy])])


def _update_world_models(ctx: Context) -> None:
    """Keep one world model for each domain in which several of the caller's strategies work."""
    reword = rewording(ctx, "one short paragraph on how work goes in this domain")

    def plan(draft: Draft) -> None:
        wanted = _domains([each for each in track_records(ctx) if each.good_trials > each.bad_trials])
        kept = {each.key: each for each in own(ctx, WORLD_MODEL)}
        for name, members in wanted.items():
            model = _world_model(name, members)
            if not kept.pop(model.key, None):
                _add_world_model(ctx, draft, model, members, reword)
        draft.log.delete += [each.id for each in kept.values()]

    commit_as(ctx, "gather_world_models", plan, bulk=True)


def _domains(working: Sequence[TrackRecord]) -> dict[str, list[Node]]:
    """Group strategies by project, program and topic. Skip a group that adds nothing to an earlier or larger one."""
    holders: dict[tuple[int, str], list[Node]] = defaultdict(list)
    names: dict[tuple[int, str], str] = {}
    for record in sorted(working, key=lambda each: each.bad_trials - each.good_trials):
        for domain, name in dict(_domains_of(record)).items():
            holders[domain].append(record.strategy)
            names.setdefault(domain, name)
    found: dict[str, list[Node]] = {}
    for domain in sorted(holders, key=lambda domain: (domain[0], -len(holders[domain]), domain[1])):
        members = holders[domain][:_MAX_MEMBERS]
        if len(members) >= _MIN_MEMBERS and not any(all(each in other for each in members) for other in found.values()):
            found.setdefault(names[domain], members)
    return found


def _domains_of(record: TrackRecord) -> Iterator[tuple[tuple[int, str], str]]:
    """Yield each domain of a strategy: its rank and key, and its name."""
    text = record.strategy.text
    if len(projects := {each.props.get("project") for each in record.episodes}) == 1 and (project := projects.pop()):
        yield (0, project), project
    yield from (((1, name), name) for name in map(program_of, INLINE_CODE.findall(text)) if name.isalnum())
    prose = "" if "commands" in record.strategy.props else fold(INLINE_CODE.sub(" ", text))
    pairs = [
        term
        for term in query_terms(prose)
        if not term.isascii() and len(term) == 2 and commonness(term) > _MIN_WORD_COMMONNESS
    ]
    words = [word for word in UNIT.findall(prose) if len(word) > 3 and word.isalpha()]
    yield from (((2, stem(word)), word) for word in (*words, *pairs) if commonness(word) < _MAX_TOPIC_COMMONNESS)


def _world_model(name: str, members: Sequence[Node]) -> Node[WorldModelProps]:
    """Make a world model. Its key is a digest of what it holds, so one that has changed is a new node."""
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


def _add_world_model(
    ctx: Context, draft: Draft, model: Node[WorldModelProps], members: Sequence[Node], reword: Callable[[str], str]
) -> None:
    if (summary := reword(model.text)) != model.text:
        model = replace(model, props={**model.props, "summary": summary})
    draft.log.put.append(model)
    draft.log.link += [derived_link(each.id, LinkType.PART_OF, model.id, model) for each in members]
    link_to_sources(draft, model, [*model.props["members"], *traces.quoted_turns(ctx, members)])
