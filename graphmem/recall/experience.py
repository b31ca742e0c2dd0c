"""Recall the agent's own experience: strategies, skills, traces, episodes, world models, and repairs of an error."""

import re
from collections.abc import Iterator, Sequence

from graphmem.core.context import Context
from graphmem.experience.model import EPISODE, EXPERIENCE, STRATEGY, TRACE, WORLD_MODEL
from graphmem.language.failures import error_in, is_generic, is_printed, is_unmistakable, likeness
from graphmem.model.links import LinkType
from graphmem.model.nodes import Node
from graphmem.recall.replies import Item
from graphmem.recall.request import Ask
from graphmem.recall.sources import quoted, statement, statements
from graphmem.search.seeds import Seed
from graphmem.sessions.log import latest_turns
from graphmem.sessions.own_experience import VALUABLE, holds_here, home_of, standing
from graphmem.sessions.tool_runs import Run, program_of, runs_in, verb_of
from graphmem.skills.model import SKILL
from graphmem.store.port import Filter, Step
from graphmem.text.commands import destroys, script_of
from graphmem.text.front_matter import split_front_matter
from graphmem.text.tool_log import bare

_ONE_STEP_AWAY = 0.85  # of the score, for what is only like the task, or only near what is
_COMES_ANYWAY, _MOST_MEMBERS = 0.75, 3
_QUESTION = re.compile(r"(?:[?？]|吗)\s*$")
_WANTS_IT_DONE = re.compile(r"\b(?:how|(?:can|could|would|will) (?:you|we)|please)\b|怎[么样]|如何|[帮请能]|可以", re.I)


def experience(ask: Ask) -> list[Item]:
    stated = list(statements(ask, EXPERIENCE))
    if ask.as_of:  # the rest has no history
        return [item for node, item in stated if _applies(ask, node)]
    cases = _like_cases(ask)
    found = sorted([*stated, *_behind(ask, cases)], key=lambda each: each[1].score)
    items = list({node.id: item for node, item in found if _applies(ask, node)}.values())[::-1]
    return [*_as_skills(ask, items), *_worth_telling(ask, cases), *_world_models(ask, items)]


def _applies(ask: Ask, node: Node) -> bool:
    """One error reads much like another, so what was learned from one comes for no other."""
    error = error_in(ask.text)
    if "error" in node.props and is_printed(error) and not likeness(node.props["error"], error):
        return False
    only_asks = _QUESTION.search(ask.text) and not _WANTS_IT_DONE.search(ask.text)
    return holds_here(ask.ctx, node) and not (only_asks and node.props.get("commands"))


def _like_cases(ask: Ask) -> list[Seed]:
    """Requests before episodes, and the nearest first."""
    requests = [seed.node for seed in ask.seeds(TRACE) if seed.node.props["type"] == "request"]
    sound = {each.id for each in standing(ask.ctx, requests) if not each.props.get("wrong")}
    cases = [seed for seed in ask.seeds(TRACE) if seed.node.id in sound] + ask.seeds(EPISODE)
    cases = [seed for seed in cases if _applies(ask, seed.node)]
    return sorted(cases, key=lambda seed: (seed.node.kind == EPISODE, -seed.evidence))


def _behind(ask: Ask, cases: Sequence[Seed]) -> Iterator[tuple[Node, Item]]:
    """The strategies that like requests taught, or were well served by."""
    traces = [seed for seed in cases if seed.node.kind == TRACE]
    nearest = {seed.node.props["episode"]: seed for seed in reversed(traces)}
    went_well = [episode for episode, seed in nearest.items() if seed.node.props["value"] >= VALUABLE]
    strategies = {each.id: each for each in ask.own(STRATEGY)}
    step, own = Step([LinkType.LEARNED_FROM, LinkType.USED], "both"), [ask.ctx.caller.own_scope]
    links = ask.ctx.store.walk(nearest, [step], own).links if nearest and strategies else []
    links = sorted(links, key=lambda link: link.created_at)
    pairs = [(link.source, link.target) for link in links if link.type == LinkType.LEARNED_FROM]
    pairs += [(link.target, link.source) for link in links if link.type == LinkType.USED and link.source in went_well]
    for strategy, seed in ((strategies[each], nearest[episode]) for each, episode in pairs if each in strategies):
        if "topic" not in strategy.props or seed.node.props.get("strategy") == strategy.id:
            yield strategy, statement(ask, strategy, _ONE_STEP_AWAY * seed.evidence, ["a like task", *seed.why])


def _as_skills(ask: Ask, items: Sequence[Item]) -> Iterator[Item]:
    """A strategy that has become a skill comes as that."""
    skills = {each.props.get("strategy"): each for each in ask.own(SKILL)}
    for item in items:
        skill = skills.get(item.id)
        steps = split_front_matter(skill.text)[1].strip() if skill else ""
        yield quoted(ask, skill, steps, f"skill {skill.name}", item.score, [item.why]) if skill else item


def _worth_telling(ask: Ask, cases: Sequence[Seed]) -> Iterator[Item]:
    """What the user corrected, and once for each episode what went well, unless a strategy says that by now."""
    told = {seed.node.props["episode"] for seed in cases if "strategy" in seed.node.props}
    for seed in (each for each in cases if _is_news(ask, each.node)):
        node, props = seed.node, seed.node.props
        episode, worth = props.get("episode", node.id), props.get("value", props.get("reward", 0))
        if props.get("evidence") != "corrected":
            if episode in told or worth < VALUABLE or not node.text:
                continue
            told.add(episode)
        text = node.text if node.kind == TRACE else f"{node.name}: {node.text}"
        yield quoted(ask, node, text, node.kind, _ONE_STEP_AWAY * seed.evidence, seed.why)


def _is_news(ask: Ask, case: Node) -> bool:
    """Not to the session that it came from, and nothing to another project."""
    project = ask.ctx.caller.project
    is_this_sessions = ask.session_id and case.props.get("session") == ask.session_id
    return case.props.get("project", project) == project and not is_this_sessions


def _world_models(ask: Ask, items: Sequence[Item]) -> Iterator[Item]:
    """The strategy that fits best brings what else is known of its domains."""
    best = next((item for item in items if item.kind == STRATEGY), None)
    if not best:
        return
    given = {item.id for item in items if item.score >= _COMES_ANYWAY * min(best.score, 1)}
    for model in ask.own(WORLD_MODEL):
        if best.id in model.props["members"] and holds_here(ask.ctx, model) and (text := _rest_of(ask, model, given)):
            score, why = _ONE_STEP_AWAY * min(best.score, 1), [f"the domain of the strategy {best.id}"]
            yield quoted(ask, model, text, f"what else holds for {model.name}", score, why)


def _rest_of(ask: Ask, model: Node, given: set[str]) -> str:
    """Routines come last, since each has its own kind of request."""
    ids = model.props["members"]
    live = [each for each in ask.own(STRATEGY) if each.id in ids and holds_here(ask.ctx, each)]
    rest = sorted(
        (each for each in live if each.id not in given), key=lambda each: ("topic" in each.props, ids.index(each.id))
    )
    if rest and len(live) == len(ids) and "summary" in model.props:
        return str(model.props["summary"])
    return "\n".join(f"- {each.text}" for each in rest[:_MOST_MEMBERS])


_MOST_READ = 2000
_LAST_EXCHANGE = 3  # turns: the call, the reply, and the message if it is logged already
_NEAR_THE_BEST = 0.8
_CAUTION = "That deletes or stops something, so check first that the cause is the same."


def repairs(ask: Ask) -> list[Item]:
    """For the error that the message holds, and for the session's last tool call if that failed."""
    if ask.as_of:
        return []
    found = repair_for(ask.ctx, error_in(ask.text))
    if last := _last_failure(ask):
        found += repair_for(ask.ctx, last.error, last.command)
    return list({item.id: item for item in found}.values())


def repair_for(ctx: Context, error: str, command: str = "") -> list[Item]:
    """At most one: of the closest, this project's latest."""
    known = Filter(kinds=[TRACE], scopes=[ctx.caller.own_scope], props={"type": "repair"})
    traces = ctx.store.find(known, order="created_at", descending=True, limit=_MOST_READ) if error else []
    fits = {each.id: fit for each in traces if (fit := _fit(ctx, each, error, command))}
    same = [each for each in traces if each.id in fits]
    rejected = {each.props["steps"] for each in same if not each.active or each.props.get("wrong")}
    sound = standing(ctx, [each for each in same if each.props["steps"] not in rejected])
    best = max((fits[each.id] for each in sound), default=0)
    closest = [each for each in sound if fits[each.id] >= _NEAR_THE_BEST * best]
    return [_item(ctx, each) for each in sorted(closest, key=lambda each: not holds_here(ctx, each))[:1]]


def _last_failure(ask: Ask) -> Run | None:
    turns = latest_turns(ask.ctx, ask.session_id, _LAST_EXCHANGE) if ask.session_id else []
    return next((run for run in list(runs_in(turns))[-1:] if run.failed), None)


def _fit(ctx: Context, trace: Node, error: str, command: str) -> float:
    known = trace.props["error"]
    if not trace.props["commands"] and not holds_here(ctx, trace):  # another project's files were edited
        return 0
    fit = likeness(known, error)
    if fit and (harmful := list(filter(destroys, trace.props["commands"]))):
        fit *= _has_the_same_target(ctx, trace, harmful, command)
    if fit and command and is_generic(known) and script_of(command) != script_of(trace.props["command"]):
        return 0
    if fit and command and program_of(command) != program_of(trace.props["command"]):
        return fit if is_unmistakable(known, error) else 0
    return fit


def _has_the_same_target(ctx: Context, trace: Node, harmful: list[str], command: str) -> bool:
    """A like call in the same project, unless the steps name what only the earlier call was about."""
    earlier, here = trace.props["command"], [ctx.caller.project] if ctx.caller.project else []
    if trace.props["projects"] != here or verb_of(command) != verb_of(earlier):
        return False
    only_then = set(earlier.split()) - set(bare(command).split())
    return not any(word.strip("'\"") in step for word in only_then for step in harmful)


def _item(ctx: Context, trace: Node) -> Item:
    source = "repair" if holds_here(ctx, trace) else f"repair in {home_of(trace)}"
    shown = {"layer": "experience", "section": "repair", "title": trace.name, "source": source}
    found = {"date": trace.created_at, "score": 1, "why": "the same error was mended before"}
    text = f"{trace.text}\n{_CAUTION}" if any(map(destroys, trace.props["commands"])) else trace.text
    return Item.model_validate({**trace.flat(), **shown, **found, "text": text})
