"""An agent's strategies, each with its record: where it was used, how that went, and what the owner has said of it."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property, lru_cache
from statistics import mean
from typing import Literal

from graphmem.core.context import Context
from graphmem.experience.episodes import BAD, GOOD, ended_at, of
from graphmem.experience.model import EPISODE, STRATEGY
from graphmem.language.comparison import compare
from graphmem.model.links import LinkType
from graphmem.model.nodes import Node, Status, now
from graphmem.model.relations import Relation
from graphmem.search.seeds import find_seeds
from graphmem.skills.model import SKILL
from graphmem.store.port import Filter
from graphmem.text.words import query_terms

Step = Literal["long_term", "gene"]

TASKS, SESSIONS, FIRINGS = 3, 2, 3
FIRING_DAYS = 30

_PARAPHRASE, _SHARED_WORDS = 0.85, 0.3
_SKILLED, _RELIABLE = 4, 0.7
_LOSING_RUN, _HOPELESS = 3, 5
_PRIOR, _LIKE, _MOST_COMPARED = 2, 0.5, 300
_CODE = re.compile(r"`[^`]+`")


@dataclass
class Record:
    """All attempts at one task count once. `asked` has the proposal for each step, and `became` what it made."""

    strategy: Node
    episodes: list[Node] = field(default_factory=list)
    asked: dict[Step, Node] = field(default_factory=dict)
    became: dict[Step, Node] = field(default_factory=dict)
    skill: Node | None = None

    @property
    def forms(self) -> list[Node]:
        return [self.strategy, *filter(None, [self.skill]), *self.became.values()]

    @cached_property
    def trials(self) -> list[float]:
        """Each task's reward, oldest first: that of its last attempt which showed anything."""
        since = self.strategy.props.get("retired_at", "")
        scored = ((each, self.reward(each)) for each in self.episodes if each.props["ended_at"] > since)
        return list({each.props["task"]: reward for each, reward in scored if reward}.values())

    def reward(self, episode: Node) -> float:
        return of(episode, {node.id for node in self.forms})

    @property
    def good(self) -> int:
        return sum(reward >= GOOD for reward in self.trials)

    @property
    def bad(self) -> int:
        return sum(reward <= BAD for reward in self.trials)

    @property
    def has_stopped_working(self) -> bool:
        """Or, after a longer trial, never has."""
        last = self.trials[-_LOSING_RUN:]
        is_losing = len(last) == _LOSING_RUN and all(reward <= BAD for reward in last)
        return is_losing and (self.good > 0 or self.bad >= _HOPELESS)

    @property
    def is_reliable(self) -> bool:
        return self.good >= _SKILLED and (self.good + 1) / (self.good + self.bad + 2) >= _RELIABLE

    def gain(self, history: Sequence[Node]) -> float | None:
        """Its mean reward, less that of like tasks without it. While those are few, they are taken to be middling."""
        tasks = {each.props["task"] for each in self.episodes}
        words = set(query_terms(" ".join([self.strategy.text, *self.strategy.props.get("signals", ())])))
        others = (each for each in history if each.props["task"] not in tasks and each.props["reward"])
        without = [each.props["reward"] for each in others if _is_like(each.name, words)]
        return round(mean(self.trials) - sum(without) / (len(without) + _PRIOR), 2) if self.trials else None

    @property
    def successes(self) -> list[Node]:
        """One episode for each task. They are those that were reported so, and that nobody then found fault with."""
        reported = (each for each in self.episodes if each.props["outcome"] == "success")
        return list({each.props["task"]: each for each in reported if self.reward(each) > 0}.values())

    @property
    def worked(self) -> int:
        return len(self.successes)

    @property
    def vouched(self) -> int:
        """The successes that count with the owner. Commands are copied from a task, so a private one's do not."""
        is_copied = "commands" in self.strategy.props or "error" in self.strategy.props
        return sum(not (is_copied and each.props["private"]) for each in self.successes)

    @property
    def failed(self) -> int:
        tasks = {
            each.props["task"]
            for each in self.episodes
            if each.props["outcome"] == "failure" or self.reward(each) <= BAD
        }
        return len(tasks - {each.props["task"] for each in self.successes})

    @property
    def sessions(self) -> int:
        """For an agent that names none, a day is a session."""
        return len({each.props.get("session") or ended_at(each).astimezone().date() for each in self.episodes})

    @property
    def fired(self) -> int:
        since = now() - timedelta(days=FIRING_DAYS)
        return len({each.props["task"] for each in self.episodes if ended_at(each) > since})

    @property
    def user_asked(self) -> bool:
        return bool(self.strategy.props.get("user_asked"))

    @property
    def mostly_fails(self) -> bool:
        return self.failed >= max(self.worked, 1)

    @property
    def proven(self) -> bool:
        return (self.vouched >= TASKS or self.user_asked) and not self.mostly_fails

    @property
    def stage(self) -> Literal["experience", "long_term", "gene"]:
        return "gene" if "gene" in self.became else "long_term" if self.became else "experience"


def records(ctx: Context, *, everyone: bool = False) -> list[Record]:
    """Of the caller's active strategies, oldest first. `everyone` is for upkeep."""
    store, scopes = ctx.store, None if everyone else [ctx.caller.own_scope]
    strategies = store.find(Filter(kinds=[STRATEGY], scopes=scopes, statuses=[Status.ACTIVE]), order="created_at")
    found, concerned = {node.id: Record(node) for node in strategies}, defaultdict(list)
    for link in store.links(list(found), "in", [LinkType.USED, LinkType.ABOUT]) if found else ():
        concerned[link.source].append(found[link.target])
    for node in store.find(Filter(ids=list(concerned)), order="created_at", whole=False) if concerned else ():
        for record in concerned[node.id]:
            if node.kind == EPISODE and node.active:
                record.episodes.append(node)
            elif node.kind == SKILL:
                record.skill = node
            elif "step" in node.props and not node.props.get("withdrawn"):
                record.asked[node.props["step"]] = node
    accepted = {
        proposal.props["makes"]: (record, step)
        for record in found.values()
        for step, proposal in record.asked.items()
        if proposal.props.get("verdict") == "accept"
    }
    for made in store.find(Filter(ids=list(accepted), statuses=[Status.ACTIVE]), whole=False) if accepted else ():
        record, step = accepted[made.id]
        record.became[step] = made
    return list(found.values())


def history(ctx: Context) -> list[Node]:
    """The caller's latest episodes, to measure a gain against."""
    own = Filter(kinds=[EPISODE], scopes=[ctx.caller.own_scope], statuses=[Status.ACTIVE])
    return ctx.store.find(own, order="seq", descending=True, limit=_MOST_COMPARED, whole=False)


def among(ctx: Context, ids: Collection[str]) -> list[Node]:
    """The caller's strategies that have one of these ids, or that became the skill, page or gene that has."""
    own = records(ctx) if ids else []
    return [each.strategy for each in own if any(node.id in ids for node in each.forms)]


def named(ctx: Context, name: str) -> Node | None:
    """The caller's strategy with this id, whose page or gene has this name, or that these words restate."""
    for record in records(ctx):
        if name == record.strategy.id or any(name in (node.id, node.key, node.name) for node in record.forms[1:]):
            return record.strategy
    seeds = find_seeds(ctx.index, name, [STRATEGY], [ctx.caller.own_scope], limit=5)[STRATEGY]
    nearest = (seed.node for seed in sorted(seeds, key=lambda seed: -seed.evidence))
    return next((node for node in nearest if restates(ctx, name, node.text)), None)


def restates(ctx: Context, text: str, known: str) -> bool:
    """Looser than a repeat, since nothing is dropped on its word: a close paraphrase counts."""
    embedder = ctx.index.embedder
    if (relation := compare(text, known, embedder)) != Relation.DISTINCT:
        return relation == Relation.REPEAT
    ours, theirs = set(query_terms(text)), set(query_terms(known))
    if not embedder or len(ours & theirs) < _SHARED_WORDS * len(ours | theirs):
        return False
    first, second = embedder.embed([text, known])
    same_code = set(_CODE.findall(text)) <= set(_CODE.findall(known))
    return same_code and embedder.closeness(float(first @ second)) >= _PARAPHRASE


def _is_like(task: str, words: set[str]) -> bool:
    asked = _terms_of(task)
    return len(asked & words) >= _LIKE * len(asked) > 0


@lru_cache(maxsize=_MOST_COMPARED)
def _terms_of(task: str) -> frozenset[str]:
    return frozenset(query_terms(task))
