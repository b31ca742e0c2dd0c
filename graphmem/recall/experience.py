"""Recalls the agent's own experience: strategies, skills, traces, episodes, world models, and repairs of an error."""

import re
from collections.abc import Iterator, Sequence

from graphmem.core.context import Context
from graphmem.experience.model import (
    EPISODE,
    EXPERIENCE,
    STRATEGY,
    TRACE,
    WORLD_MODEL,
    AdviceProps,
    EpisodeProps,
    TraceProps,
    WorldModelProps,
)
from graphmem.language.failures import error_in, is_generic, is_printed, is_unmistakable, likeness
from graphmem.model.links import LinkType
from graphmem.model.nodes import Node
from graphmem.recall.items import item_of
from graphmem.recall.replies import Item
from graphmem.recall.request import Request
from graphmem.recall.sources import quoted, statement, statements
from graphmem.search.seeds import Seed
from graphmem.sessions.log import latest_turns
from graphmem.sessions.own_experience import VALUABLE, holds_here, home_of, standing
from graphmem.sessions.tool_runs import Run, program_of, runs_in, verb_of
from graphmem.skills.model import SKILL
from graphmem.store.port import Filter, Step
from graphmem.text.commands import destroys, script_of
from graphmem.text.markdown.front_matter import split_front_matter
from graphmem.text.tool_log import bare

_INDIRECT_SHARE = 0.85  # of the score, for what is only like the task, or only near what is
_COMES_ANYWAY_SHARE = 0.75  # of the best strategy's score: a world model does not repeat one that scores this much
_MAX_WORLD_MODEL_LINES = 3
_MAX_REPAIRS_READ = 2000
_LAST_EXCHANGE_TURNS = 3  # the call, the reply, and the message if it is logged already
_CLOSE_REPAIR_SHARE = 0.8  # of the best fit
_CAUTION = "That deletes or stops something, so check first that the cause is the same."

_QUESTION = re.compile(r"(?:[?？]|吗)\s*$")
_WANTS_IT_DONE = re.compile(r"\b(?:how|(?:can|could|would|will) (?:you|we)|please)\b|怎[么样]|如何|[帮请能]|可以", re.I)


def experience(request: Request) -> list[Item]:
    """Find the caller's strategies, lessons, past cases and world models that bear on a request."""
    stated = list(statements(request, EXPERIENCE))
    if request.as_of:  # the rest has no history
        return [item for node, item in stated if _applies(request, node)]
    traces = _similar_requests(request)
    episodes = sorted(request.seeds(EPISODE), key=lambda seed: -seed.evidence)
    found = sorted([*stated, *_strategies_behind(request, traces)], key=lambda each: each[1].score)
    items = list({node.id: item for node, item in found if _applies(request, node)}.values())[::-1]
    return [*_as_skills(request, items), *_past_cases(request, traces, episodes), *_world_models(request, items)]


def _applies(request: Request, node: Node[AdviceProps] | Node[TraceProps]) -> bool:
    """Say whether experience holds in this project and for this message.

    One error reads much like another, so what was learned from one comes for no other. Commands come for no question.
    """
    error, learned_from = error_in(request.text), node.props.get("error")
    if learned_from is not None and is_printed(error) and not likeness(learned_from, error):
        return False
    only_asks = _QUESTION.search(request.text) and not _WANTS_IT_DONE.search(request.text)
    return holds_here(request.ctx, node) and not (only_asks and node.listed("commands"))


def _similar_requests(request: Request) -> list[Seed[TraceProps]]:
    """Find the traces of earlier requests that are like this one and still hold, the nearest first."""
    seeds = [seed for seed in request.seeds(TRACE) if seed.node.props["type"] == "request"]
    sound = {each.id for each in standing(request.ctx, [seed.node for seed in seeds]) if not each.props.get("wrong")}
    applying = (seed for seed in seeds if seed.node.id in sound and _applies(request, seed.node))
    return sorted(applying, key=lambda seed: -seed.evidence)


def _strategies_behind(
    request: Request, traces: Sequence[Seed[TraceProps]]
) -> Iterator[tuple[Node[AdviceProps], Item]]:
    """Yield the strategies that similar requests taught, or were well served by."""
    nearest = {seed.node.props["episode"]: seed for seed in reversed(traces)}
    went_well = [episode for episode, seed in nearest.items() if seed.node.props["value"] >= VALUABLE]
    strategies = {each.id: each for each in request.own(STRATEGY)}
    step, own = Step([LinkType.LEARNED_FROM, LinkType.USED], "both"), [request.ctx.caller.own_scope]
    links = request.ctx.store.walk(nearest, [step], own).links if nearest and strategies else []
    links = sorted(links, key=lambda link: link.created_at)
    pairs = [(link.source, link.target) for link in links if link.type == LinkType.LEARNED_FROM]
    pairs += [(link.target, link.source) for link in links if link.type == LinkType.USED and link.source in went_well]
    for strategy, seed in ((strategies[each], nearest[episode]) for each, episode in pairs if each in strategies):
        if "topic" not in strategy.props or seed.node.props.get("strategy") == strategy.id:
            yield strategy, statement(request, strategy, _INDIRECT_SHARE * seed.evidence, ["a like task", *seed.why])


def _as_skills(request: Request, items: Sequence[Item]) -> Iterator[Item]:
    """Yield the items, but give a strategy that has become a skill as that skill."""
    skills = {each.props.get("strategy"): each for each in request.own(SKILL)}
    for item in items:
        skill = skills.get(item.id)
        steps = split_front_matter(skill.text)[1].strip() if skill else ""
        yield quoted(request, skill, steps, f"skill {skill.name}", item.score, [item.why]) if skill else item


def _past_cases(
    request: Request, traces: Sequence[Seed[TraceProps]], episodes: Sequence[Seed[EpisodeProps]]
) -> Iterator[Item]:
    """Quote what the user corrected, and once for each episode what went well, unless a strategy says that by now."""
    told = {seed.node.props["episode"] for seed in traces if "strategy" in seed.node.props}
    cases: list[tuple[Seed, str, float]] = [  # each with its episode, and how well it went
        *((seed, seed.node.props["episode"], seed.node.props["value"]) for seed in traces),
        *((seed, seed.node.id, seed.node.props["reward"]) for seed in episodes),
    ]
    for seed, episode, value in cases:
        node = seed.node
        if not _is_news(request, node):
            continue
        if node.props.get("evidence") != "corrected":
            if episode in told or value < VALUABLE or not node.text:
                continue
            told.add(episode)
        text = node.text if node.kind == TRACE else f"{node.name}: {node.text}"
        yield quoted(request, node, text, node.kind, _INDIRECT_SHARE * seed.evidence, seed.why)


def _is_news(request: Request, case: Node) -> bool:
    """Say whether a past case may be told. It is not told to the session that it came from, or in another project."""
    project = request.ctx.caller.project
    is_this_sessions = request.session_id and case.props.get("session") == request.session_id
    return case.props.get("project", project) == project and not is_this_sessions


def _world_models(request: Request, items: Sequence[Item]) -> Iterator[Item]:
    """Yield what else is known of the domains of the strategy that fits best."""
    best = next((item for item in items if item.kind == STRATEGY), None)
    if not best:
        return
    given = {item.id for item in items if item.score >= _COMES_ANYWAY_SHARE * min(best.score, 1)}
    for model in request.own(WORLD_MODEL):
        if (
            best.id in model.props["members"]
            and holds_here(request.ctx, model)
            and (text := _rest_of_model(request, model, given))
        ):
            score, why = _INDIRECT_SHARE * min(best.score, 1), [f"the domain of the strategy {best.id}"]
            yield quoted(request, model, text, f"what else holds for {model.name}", score, why)


def _rest_of_model(request: Request, model: Node[WorldModelProps], given: set[str]) -> str:
    """Write what a world model knows beyond the `given` strategies. Routines, each for its own topic, come last."""
    ids = model.props["members"]
    live = [each for each in request.own(STRATEGY) if each.id in ids and holds_here(request.ctx, each)]
    rest = sorted(
        (each for each in live if each.id not in given), key=lambda each: ("topic" in each.props, ids.index(each.id))
    )
    if rest and len(live) == len(ids) and "summary" in model.props:
        return model.props["summary"]
    return "\n".join(f"- {each.text}" for each in rest[:_MAX_WORLD_MODEL_LINES])


def repairs(request: Request) -> list[Item]:
    """Find repairs for the error that the message holds, and for the session's last tool call if that failed."""
    if request.as_of:
        return []
    found = repair_for(request.ctx, error_in(request.text))
    if last := _last_failure(request):
        found += repair_for(request.ctx, last.error, last.command)
    return list({item.id: item for item in found}.values())


def repair_for(ctx: Context, error: str, command: str = "") -> list[Item]:
    """Find at most one repair for an error. Of those that fit nearly best, it is this project's latest."""
    known = Filter(kinds=[TRACE], scopes=[ctx.caller.own_scope], props={"type": "repair"})
    traces = ctx.find(known, order="created_at", descending=True, limit=_MAX_REPAIRS_READ) if error else []
    fits = {each.id: fit for each in traces if (fit := _repair_fit(ctx, each, error, command))}
    same = [each for each in traces if each.id in fits]
    rejected = {each.props["steps"] for each in same if not each.active or each.props.get("wrong")}
    sound = standing(ctx, [each for each in same if each.props["steps"] not in rejected])
    best = max((fits[each.id] for each in sound), default=0)
    closest = [each for each in sound if fits[each.id] >= _CLOSE_REPAIR_SHARE * best]
    return [_repair_item(ctx, each) for each in sorted(closest, key=lambda each: not holds_here(ctx, each))[:1]]


def _last_failure(request: Request) -> Run | None:
    """Return the session's last tool call, if it failed."""
    turns = latest_turns(request.ctx, request.session_id, _LAST_EXCHANGE_TURNS) if request.session_id else []
    return next((run for run in list(runs_in(turns))[-1:] if run.failed), None)


def _repair_fit(ctx: Context, trace: Node[TraceProps], error: str, command: str) -> float:
    """Score how well a known repair fits an error, and the command that printed it. 0 means that it does not."""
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


def _has_the_same_target(ctx: Context, trace: Node[TraceProps], harmful: list[str], command: str) -> bool:
    """Say whether harmful steps may be offered again: for a similar call in the same project.

    They may not if they name something that only the earlier call was about.
    """
    earlier, here = trace.props["command"], [ctx.caller.project] if ctx.caller.project else []
    if trace.props["projects"] != here or verb_of(command) != verb_of(earlier):
        return False
    only_then = set(earlier.split()) - set(bare(command).split())
    return not any(word.strip("'\"") in step for word in only_then for step in harmful)


def _repair_item(ctx: Context, trace: Node[TraceProps]) -> Item:
    source = "repair" if holds_here(ctx, trace) else f"repair in {home_of(trace)}"
    why = "the same error was mended before"
    text = f"{trace.text}\n{_CAUTION}" if any(map(destroys, trace.props["commands"])) else trace.text
    return item_of(trace, "experience", "repair", text, source=source, date=trace.created_at, why=why)
