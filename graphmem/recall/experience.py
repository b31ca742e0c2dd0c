"""The agent's own experience, for a packet: strategies and their skills, traces and episodes, and world models."""

import re
from collections.abc import Iterator, Sequence

from graphmem.graph.links import LinkType
from graphmem.graph.nodes import EXPERIENCE, Kind, Node
from graphmem.memory.experience import VALUABLE, holds_here, standing
from graphmem.recall.asking import Ask
from graphmem.recall.items import Item
from graphmem.recall.sources import quoted, statement, statements
from graphmem.search.seeds import Seed
from graphmem.store.port import Step
from graphmem.text.failures import error_in, is_printed, likeness
from graphmem.text.front_matter import split_front_matter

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
    return holds_here(ask.call, node) and not (only_asks and node.props.get("commands"))


def _like_cases(ask: Ask) -> list[Seed]:
    """Requests before episodes, and the nearest first."""
    requests = [seed.node for seed in ask.seeds(Kind.TRACE) if seed.node.props["type"] == "request"]
    sound = {each.id for each in standing(ask.call, requests) if not each.props.get("wrong")}
    cases = [seed for seed in ask.seeds(Kind.TRACE) if seed.node.id in sound] + ask.seeds(Kind.EPISODE)
    cases = [seed for seed in cases if _applies(ask, seed.node)]
    return sorted(cases, key=lambda seed: (seed.node.kind == Kind.EPISODE, -seed.evidence))


def _behind(ask: Ask, cases: Sequence[Seed]) -> Iterator[tuple[Node, Item]]:
    """The strategies that like requests taught, or were well served by."""
    traces = [seed for seed in cases if seed.node.kind == Kind.TRACE]
    nearest = {seed.node.props["episode"]: seed for seed in reversed(traces)}
    went_well = [episode for episode, seed in nearest.items() if seed.node.props["value"] >= VALUABLE]
    strategies = {each.id: each for each in ask.own(Kind.STRATEGY)}
    step, own = Step([LinkType.LEARNED_FROM, LinkType.USED], "both"), [ask.call.caller.own_scope]
    links = ask.call.store.walk(nearest, [step], own).links if nearest and strategies else []
    links = sorted(links, key=lambda link: link.created_at)
    pairs = [(link.source, link.target) for link in links if link.type == LinkType.LEARNED_FROM]
    pairs += [(link.target, link.source) for link in links if link.type == LinkType.USED and link.source in went_well]
    for strategy, seed in ((strategies[each], nearest[episode]) for each, episode in pairs if each in strategies):
        if "topic" not in strategy.props or seed.node.props.get("strategy") == strategy.id:
            yield strategy, statement(ask, strategy, _ONE_STEP_AWAY * seed.evidence, ["a like task", *seed.why])


def _as_skills(ask: Ask, items: Sequence[Item]) -> Iterator[Item]:
    """A strategy that has become a skill comes as that."""
    skills = {each.props.get("strategy"): each for each in ask.own(Kind.SKILL)}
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
        text = node.text if node.kind == Kind.TRACE else f"{node.name}: {node.text}"
        yield quoted(ask, node, text, node.kind, _ONE_STEP_AWAY * seed.evidence, seed.why)


def _is_news(ask: Ask, case: Node) -> bool:
    """Not to the session that it came from, and nothing to another project."""
    project = ask.call.caller.project
    is_this_sessions = ask.session_id and case.props.get("session") == ask.session_id
    return case.props.get("project", project) == project and not is_this_sessions


def _world_models(ask: Ask, items: Sequence[Item]) -> Iterator[Item]:
    """The strategy that fits best brings what else is known of its domains."""
    best = next((item for item in items if item.kind == Kind.STRATEGY), None)
    if not best:
        return
    given = {item.id for item in items if item.score >= _COMES_ANYWAY * min(best.score, 1)}
    for model in ask.own(Kind.WORLD_MODEL):
        if best.id in model.props["members"] and holds_here(ask.call, model) and (text := _rest_of(ask, model, given)):
            score, why = _ONE_STEP_AWAY * min(best.score, 1), [f"the domain of the strategy {best.id}"]
            yield quoted(ask, model, text, f"what else holds for {model.name}", score, why)


def _rest_of(ask: Ask, model: Node, given: set[str]) -> str:
    """Routines come last, since each has its own kind of request."""
    ids = model.props["members"]
    live = [each for each in ask.own(Kind.STRATEGY) if each.id in ids and holds_here(ask.call, each)]
    rest = sorted(
        (each for each in live if each.id not in given), key=lambda each: ("topic" in each.props, ids.index(each.id))
    )
    if rest and len(live) == len(ids) and "summary" in model.props:
        return str(model.props["summary"])
    return "\n".join(f"- {each.text}" for each in rest[:_MOST_MEMBERS])
