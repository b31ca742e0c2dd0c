"""Reads the track record of an agent's strategies: where each was used, how that went, and what the owner said."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property, lru_cache
from statistics import mean

from graphmem.core.context import Context
from graphmem.experience.episodes import BAD_REWARD, GOOD_REWARD, ended_at, latest_episodes, reward_for
from graphmem.experience.model import EPISODE, STRATEGY, EpisodeProps, StrategyProps
from graphmem.experience.replies import Stage
from graphmem.language.comparison import compare
from graphmem.model.links import LinkType
from graphmem.model.nodes import PROPOSAL, Node, ProposalProps, Status, is_kind, now
from graphmem.model.relations import Relation
from graphmem.search.seeds import find_seeds
from graphmem.skills.model import SKILL
from graphmem.store.port import Filter
from graphmem.text.words import query_terms

TASKS_FOR_PROMOTION = 3
SESSIONS_FOR_GENE = 2
RECENT_USES_FOR_GENE = 3
RECENT_DAYS = 30

INLINE_CODE = re.compile(r"`([^`]+)`")

_GOOD_TRIALS_FOR_SKILL = 4
_SUCCESS_RATE_FOR_SKILL = 0.7  # with one success and one failure assumed beforehand
_LOSING_STREAK = 3
_BAD_TRIALS_WITHOUT_SUCCESS = 5
_MAX_BASELINE_EPISODES = 300
_BASELINE_PRIOR = 2  # the number of tasks with no reward that a baseline starts from
_MIN_BASELINE_OVERLAP = 0.5  # the share of a task's words that a strategy must hold for the task to be compared
_MIN_PARAPHRASE_CLOSENESS = 0.85
_MIN_PARAPHRASE_OVERLAP = 0.3


@dataclass
class TrackRecord:
    """Holds a strategy with the episodes that used it and what it has become. All attempts at one task count once."""

    strategy: Node[StrategyProps]
    episodes: list[Node[EpisodeProps]] = field(default_factory=list)
    proposals: dict[str, Node[ProposalProps]] = field(default_factory=dict)  # by the stage that each asks for
    promoted: dict[str, Node] = field(default_factory=dict)  # by stage: the page or gene that the owner accepted
    skill: Node | None = None

    @property
    def forms(self) -> list[Node]:
        """List the strategy, and then the skill, page and gene that it has become."""
        return [self.strategy, *filter(None, [self.skill]), *self.promoted.values()]

    @cached_property
    def trials(self) -> list[float]:
        """List each task's reward, oldest first. It is that of the task's last attempt whose reward was not zero."""
        since = self.strategy.props.get("retired_at", "")
        scored = ((each, self.reward(each)) for each in self.episodes if each.props["ended_at"] > since)
        return list({each.props["task"]: reward for each, reward in scored if reward}.values())

    def reward(self, episode: Node[EpisodeProps]) -> float:
        return reward_for(episode, {node.id for node in self.forms})

    @property
    def good_trials(self) -> int:
        return sum(reward >= GOOD_REWARD for reward in self.trials)

    @property
    def bad_trials(self) -> int:
        return sum(reward <= BAD_REWARD for reward in self.trials)

    @property
    def has_stopped_working(self) -> bool:
        """Say whether its last trials all went badly. One that has never worked is given a few more."""
        last = self.trials[-_LOSING_STREAK:]
        is_losing = len(last) == _LOSING_STREAK and all(reward <= BAD_REWARD for reward in last)
        return is_losing and (self.good_trials > 0 or self.bad_trials >= _BAD_TRIALS_WITHOUT_SUCCESS)

    @property
    def is_reliable(self) -> bool:
        """Say whether it has worked often enough, and failed seldom enough, to become a skill."""
        good, bad = self.good_trials, self.bad_trials
        return good >= _GOOD_TRIALS_FOR_SKILL and (good + 1) / (good + bad + 2) >= _SUCCESS_RATE_FOR_SKILL

    def gain(self, baseline: Sequence[Node[EpisodeProps]]) -> float | None:
        """Compute its mean reward less that of similar tasks without it. While those are few, theirs is near zero."""
        tasks = {each.props["task"] for each in self.episodes}
        words = set(query_terms(" ".join([self.strategy.text, *self.strategy.props.get("signals", ())])))
        others = (each for each in baseline if each.props["task"] not in tasks and each.props["reward"])
        without = [each.props["reward"] for each in others if _is_similar(each.name, words)]
        return round(mean(self.trials) - sum(without) / (len(without) + _BASELINE_PRIOR), 2) if self.trials else None

    @property
    def successes(self) -> list[Node[EpisodeProps]]:
        """List one episode for each task that was reported as a success, and that nobody then found fault with."""
        reported = (each for each in self.episodes if each.props["outcome"] == "success")
        return list({each.props["task"]: each for each in reported if self.reward(each) > 0}.values())

    @property
    def worked(self) -> int:
        return len(self.successes)

    @property
    def promotable_successes(self) -> int:
        """Count the successes that count for promotion. A private task's does not, if commands were copied from it."""
        is_copied = "commands" in self.strategy.props or "error" in self.strategy.props
        return sum(not (is_copied and each.props["private"]) for each in self.successes)

    @property
    def failed(self) -> int:
        """Count the tasks that failed or went badly, and never succeeded."""
        bad = (each for each in self.episodes if each.props["outcome"] == "failure" or self.reward(each) <= BAD_REWARD)
        return len({each.props["task"] for each in bad} - {each.props["task"] for each in self.successes})

    @property
    def sessions(self) -> int:
        """Count the sessions that used it. For an agent that names none, a day is a session."""
        return len({each.props.get("session") or ended_at(each).astimezone().date() for each in self.episodes})

    @property
    def recent_uses(self) -> int:
        since = now() - timedelta(days=RECENT_DAYS)
        return len({each.props["task"] for each in self.episodes if ended_at(each) > since})

    @property
    def user_asked(self) -> bool:
        return bool(self.strategy.props.get("user_asked"))

    @property
    def mostly_fails(self) -> bool:
        return self.failed >= max(self.worked, 1)

    @property
    def proven(self) -> bool:
        return (self.promotable_successes >= TASKS_FOR_PROMOTION or self.user_asked) and not self.mostly_fails

    @property
    def stage(self) -> Stage:
        return "gene" if "gene" in self.promoted else "long_term" if self.promoted else "experience"

    @property
    def next_stage(self) -> Stage:
        return "gene" if self.promoted else "long_term"


def track_records(ctx: Context, *, everyone: bool = False) -> list[TrackRecord]:
    """Read the records of the caller's active strategies, oldest first. Upkeep reads those of `everyone`."""
    find = ctx.find_everywhere  # a strategy's proposal, page or gene may be in a project that is not in play
    active = Filter(kinds=[STRATEGY], scopes=None if everyone else [ctx.caller.own_scope], statuses=[Status.ACTIVE])
    records = {node.id: TrackRecord(node) for node in find(active, order="created_at")}
    linked = defaultdict(list)
    for link in ctx.store.links(list(records), "in", [LinkType.USED, LinkType.ABOUT]) if records else ():
        linked[link.source].append(records[link.target])
    for node in find(Filter(ids=list(linked)), order="created_at", whole=False) if linked else ():
        for record in linked[node.id]:
            if is_kind(node, EPISODE) and node.active:
                record.episodes.append(node)
            elif node.kind == SKILL:
                record.skill = node
            elif is_kind(node, PROPOSAL) and "step" in node.props and not node.props.get("withdrawn"):
                record.proposals[node.props["step"]] = node
    accepted = {
        proposal.props["makes"]: (record, stage)
        for record in records.values()
        for stage, proposal in record.proposals.items()
        if proposal.props.get("verdict") == "accept"
    }
    for made in find(Filter(ids=list(accepted), statuses=[Status.ACTIVE]), whole=False) if accepted else ():
        record, stage = accepted[made.id]
        record.promoted[stage] = made
    return list(records.values())


def baseline_episodes(ctx: Context) -> list[Node[EpisodeProps]]:
    """Find the caller's latest episodes, to measure a strategy's gain against."""
    return latest_episodes(ctx, _MAX_BASELINE_EPISODES, order="seq", whole=False)


def strategies_behind(ctx: Context, ids: Collection[str]) -> list[Node[StrategyProps]]:
    """Find the caller's strategies that have one of these ids, or that became a skill, page or gene that has."""
    records = track_records(ctx) if ids else []
    return [each.strategy for each in records if any(node.id in ids for node in each.forms)]


def find_strategy(ctx: Context, name: str) -> Node[StrategyProps] | None:
    """Find the caller's strategy by its id, by the name of what it has become, or by words that restate it."""
    for record in track_records(ctx):
        if name == record.strategy.id or any(name in (node.id, node.key, node.name) for node in record.forms[1:]):
            return record.strategy
    seeds = find_seeds(ctx.index, name, [STRATEGY], [ctx.caller.own_scope], limit=5)[STRATEGY]
    nearest = (seed.node for seed in sorted(seeds, key=lambda seed: -seed.evidence))
    return next((node for node in nearest if restates(ctx, name, node.text)), None)


def restates(ctx: Context, text: str, known: str) -> bool:
    """Say whether a text repeats or closely paraphrases another. That is enough here, since it deletes nothing."""
    embedder = ctx.index.embedder
    if (relation := compare(text, known, embedder)) != Relation.DISTINCT:
        return relation == Relation.REPEAT
    ours, theirs = set(query_terms(text)), set(query_terms(known))
    if not embedder or len(ours & theirs) < _MIN_PARAPHRASE_OVERLAP * len(ours | theirs):
        return False
    first, second = embedder.embed([text, known])
    same_code = set(INLINE_CODE.findall(text)) <= set(INLINE_CODE.findall(known))
    return same_code and embedder.closeness(float(first @ second)) >= _MIN_PARAPHRASE_CLOSENESS


def _is_similar(task: str, words: set[str]) -> bool:
    terms = _terms_of(task)
    return len(terms & words) >= _MIN_BASELINE_OVERLAP * len(terms) > 0


@lru_cache(maxsize=_MAX_BASELINE_EPISODES)
def _terms_of(task: str) -> frozenset[str]:
    return frozenset(query_terms(task))
