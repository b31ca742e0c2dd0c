"""Turn similar valuable traces into a strategy: a routine for a kind of request, or a first step for a command."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

from graphmem.core.context import Context
from graphmem.core.draft import Draft
from graphmem.experience import traces
from graphmem.experience.lessons import Notebook
from graphmem.experience.model import EPISODE, STRATEGY, TRACE
from graphmem.experience.rewording import reworded
from graphmem.language.failures import likeness
from graphmem.model.links import LinkType
from graphmem.model.nodes import Node, digest
from graphmem.search.seeds import find_seeds
from graphmem.sessions.own_experience import VALUABLE, own, standing
from graphmem.store.port import Filter
from graphmem.text.commands import destroys
from graphmem.text.words import CJK, STOP_WORDS, UNIT, fold, query_terms, stem

ANY = "…"

_WORD = re.compile(r"(?:\"[^\"]*\"|'[^']*'|\S)+")
_OPTION = re.compile(r"-{1,2}[a-zA-Z]")
_GAP = re.compile(rf"(?<=[{CJK}]) | (?=[{CJK}])")
_MANNERS = re.compile(r"^(?:please|can you|could you|请|帮我|麻烦|把|给| )+|(?:please|一下|吧| )+$", re.IGNORECASE)


def common_commands(runs: Sequence[Sequence[str]]) -> list[str]:
    """In the order that they all kept. An argument that varied is left open."""
    common, *others = map(list, runs)
    for commands in others:
        common, place, left = [], 0, common
        for command in left:
            fits = ((n, _merged(command, other)) for n, other in enumerate(commands) if n >= place)
            if found := next(((n, merged) for n, merged in fits if merged), None):
                place = found[0] + 1
                common.append(found[1])
    return common


def follows(commands: Sequence[str], routine: Sequence[str]) -> bool:
    return common_commands([routine, commands]) == list(routine)


def common_topic(requests: Sequence[str]) -> str:
    """The most typical, less what it alone says: "Deploy … to staging". Empty if nothing is left."""
    said = Counter(word for each in requests for word in {stem(unit) for unit in UNIT.findall(fold(each))})
    topics = (_topic_in(each, {word for word, times in said.items() if times > 1}) for each in requests)
    return max(topics, key=lambda topic: (len(query_terms(topic)) - topic.count(ANY) / 2, -len(topic)))


def _topic_in(request: str, shared: set[str]) -> str:
    kept: list[str] = []
    for unit in UNIT.findall(request):
        if stem(fold(unit)) in shared:
            kept.append(unit)
        elif kept[-1:] != [ANY]:
            kept.append(ANY)
    while kept and (kept[-1] == ANY or kept[-1].lower() in STOP_WORDS):
        kept.pop()
    topic = _MANNERS.sub("", _GAP.sub("", " ".join(kept))).lstrip(f"{ANY} ")
    return topic if query_terms(topic) else ""


def _merged(command: str, other: str) -> str:
    """Empty for another command: another program or verb, other options, or mostly other arguments."""
    ours, theirs = _WORD.findall(command), _WORD.findall(other)
    if len(ours) != len(theirs):
        return ""
    varied = [(n, word) for n, pair in enumerate(zip(ours, theirs, strict=True)) if len(set(pair)) > 1 for word in pair]
    has_verbs = ours[0].isalpha()
    if any(n == 0 or _OPTION.match(word) or (n == 1 and has_verbs and word.isalpha()) for n, word in varied):
        return ""
    return " ".join(map(_merged_word, ours, theirs)) if len(varied) <= len(ours) else ""


def _merged_word(word: str, other: str) -> str:
    """A path or an address keeps the parts that did not vary."""
    ours, theirs = word.split("/"), other.split("/")
    parts = [part if part == same else ANY for part, same in zip(ours, theirs, strict=False)]
    return "/".join(parts) if len(ours) == len(theirs) and (word == other or " " not in word + other) else ANY


_ALIKE, _SHARED_WORDS, _POOL = 0.45, 0.5, 20
_TASKS = {"request": 3, "repair": 2}  # one error mended the same way twice is no chance
_TITLE_LENGTH = 80


@dataclass(frozen=True)
class _Group:
    """Traces of different tasks, the new one first, with the episode of each."""

    traces: list[Node]
    episodes: list[Node]
    commands: list[str]


def induce(ctx: Context, episode_id: str) -> None:
    reword = cache(partial(reworded, ctx, as_what="one short instruction"))

    def plan(draft: Draft) -> traces.Nothing:
        for episode in own(ctx, EPISODE, ids=[episode_id]):
            for trace in filter(_is_open, traces.of_episode(ctx, episode)):
                _place(ctx, draft, trace, episode, reword)
        return traces.Nothing()

    replace(ctx, operation="learn_strategy", retry=None).commit(plan)


def _is_open(trace: Node) -> bool:
    """A stand-in is a strategy from its first time. A repair that destroys is not to become a habit."""
    props = trace.props
    if props["type"] == "repair" and any(map(destroys, props["commands"])):
        return False
    return trace.active and bool(props["commands"]) and not any(map(props.get, ("strategy", "stands_in", "wrong")))


def _place(ctx: Context, draft: Draft, trace: Node, episode: Node, reword: Callable[[str], str]) -> None:
    """A trace that followed a known strategy is a trial of it, however it went."""
    alike = [each for each in _alike(ctx, trace) if each.id != trace.id]
    known = Filter(ids={each.props["strategy"] for each in alike if "strategy" in each.props})
    for strategy in ctx.store.find(known, order="created_at"):
        if follows(trace.props["commands"], strategy.props["commands"]):
            return _join(ctx, draft, strategy, trace, episode)
    taken = {each.id for each in draft.log.put}
    free = [each for each in alike if _is_open(each) and each.id not in taken and each.props["value"] >= VALUABLE]
    may_grow = not trace.props.get("answered") and any(each.props.get("answered") for each in free)
    if trace.props["value"] >= VALUABLE and not may_grow and (group := _group(ctx, trace, episode, free)):
        new = _strategy(group)
        strategy = draft.current(new.address) or draft.save(replace(new, text=reword(new.text))).node
        for member, its_episode in zip(group.traces, group.episodes, strict=True):
            _join(ctx, draft, strategy, member, its_episode)
    return None


def _alike(ctx: Context, trace: Node) -> list[Node]:
    if trace.props["type"] == "repair":
        same = Filter(kinds=[TRACE], scopes=[trace.scope], props={"type": "repair", "steps": trace.props["steps"]})
        found = [each for each in ctx.store.find(same) if likeness(each.props["error"], trace.props["error"])]
    else:
        seeds = find_seeds(ctx.index, trace.props["description"], [TRACE], [trace.scope], limit=_POOL)[TRACE]
        nearest = sorted(seeds, key=lambda seed: -seed.evidence)
        enough = _SHARED_WORDS * len(query_terms(trace.props["description"]))  # for a brain that has no model
        close = (seed.node for seed in nearest if seed.evidence >= _ALIKE or len(seed.matched) > enough)
        found = [each for each in close if each.props["type"] == "request"]
    here = [each for each in found if each.props["projects"] == trace.props["projects"] and "episode" in each.props]
    return standing(ctx, here)


def _group(ctx: Context, trace: Node, episode: Node, alike: Sequence[Node]) -> _Group | None:
    """With those that ran the most of the same."""
    episodes = {each.id: each for each in own(ctx, EPISODE, ids=[each.props["episode"] for each in alike])}
    group = _Group([trace], [episode], trace.props["commands"])
    for other in sorted(alike, key=lambda each: -len(common_commands([group.commands, each.props["commands"]]))):
        its_episode, common = (
            episodes[other.props["episode"]],
            common_commands([group.commands, other.props["commands"]]),
        )
        if common and its_episode.props["task"] not in {each.props["task"] for each in group.episodes}:
            group = _Group([*group.traces, other], [*group.episodes, its_episode], common)
        if len(group.traces) == _TASKS[trace.props["type"]]:
            return group
    return None


def _strategy(group: _Group) -> Node:
    """It may be promoted, so its text has no tool's output, and no word of a private task."""
    first = group.traces[0].props
    steps = [f"`{command}`" for command in group.commands]
    props = {"commands": group.commands, "projects": first["projects"]}
    if first["type"] == "repair":
        failed = next(iter(common_commands([[each.props["command"]] for each in group.traces])), first["command"])
        text = f"Run {', then '.join(steps)} before `{failed}`."
        warning = f"running `{failed}` before {steps[0]}, which failed with: {first['description']}"
        props |= {"error": first["error"], "constraints": [warning]}
    else:
        is_private = any(each.props["private"] for each in group.episodes)
        topic = "" if is_private else common_topic([each.props["description"] for each in group.traces])
        text = _routine(steps, topic, after_edits=all(each.props["edits"] for each in group.traces))
        props |= {"topic": topic}
    key = digest(first["type"], *first["projects"], *group.commands)
    return Node(kind=STRATEGY, scope=group.traces[0].scope, key=key, name=text[:_TITLE_LENGTH], text=text, props=props)


def _routine(steps: Sequence[str], topic: str, *, after_edits: bool) -> str:
    if re.search(f"[{CJK}]", topic):
        return f"{topic}时，{'改好文件后' * after_edits}运行 {'，然后 '.join(steps)}。"
    order = f"{'make the edits, then ' * after_edits}run {', then '.join(steps)}."
    return f'When asked "{topic}", {order}' if topic else order[0].upper() + order[1:]


def _join(ctx: Context, draft: Draft, strategy: Node, trace: Node, episode: Node) -> None:
    """A retired strategy keeps its traces, so that they do not make it anew."""
    traces.put(draft.log, trace, trace, strategy=strategy.id)
    if not strategy.active:
        return
    notebook = Notebook(ctx, draft, episode)
    if strategy.id in draft.saved and not draft.stored(strategy.address):
        notebook.learned(strategy)
        roles = ("tool", "user") if strategy.props.get("topic") else ("tool",)
        notebook.quotes(strategy, traces.quoted_by(ctx, [trace], roles=roles))
    if not any(link.target == strategy.id for link in ctx.store.links([episode.id], "out", [LinkType.USED])):
        draft.link(episode, LinkType.USED, strategy)
    if trace.props["value"] >= VALUABLE and not episode.props["private"]:
        notebook.widen(strategy)
