"""Scores and lists episodes. An episode is one attempt at a task, with a reward from -1 to 1."""

from collections.abc import Sequence, Set
from datetime import datetime, timedelta
from typing import Annotated

from pydantic import Field

from graphmem.core.context import Context
from graphmem.core.operation import operation
from graphmem.experience import traces
from graphmem.experience.model import EPISODE, EpisodeProps, TraceProps
from graphmem.experience.replies import Episode, Episodes
from graphmem.model.arguments import Offset
from graphmem.model.nodes import Node, Status
from graphmem.sessions.own_experience import standing
from graphmem.store.port import Filter, Order

GOOD_REWARD = 0.3
BAD_REWARD = -0.3
RETRY_WINDOW = timedelta(days=1)
"""How long after an episode another one can still be a retry of its task."""

_OUTCOME_REWARDS = {"success": 0.8, "partial": 0.2, "unknown": 0.0, "failure": -0.8}
_EVIDENCE_REWARDS = {"thanked": 0.6, "passed": 0.4, "": 0.0, "failed": -0.2, "corrected": -1.2}
_EARLIER_EVIDENCE_WEIGHT = 1 / 3  # evidence counts less once more work has followed it
_FEEDBACK_WEIGHT = 0.4
_DISCOUNT = 0.9  # for each step that the reward flows back
_OWN_EVIDENCE_WEIGHT = 0.5  # in the value of a trace
_MAX_RECENT_EPISODES = 30


@operation("GET /v1/episodes")
def list_episodes(ctx: Context, limit: Annotated[int, Field(ge=1, le=200)] = 10, *, offset: Offset = 0) -> Episodes:
    """Your own latest tasks, each with its reward and its traces."""
    latest = latest_episodes(ctx, (end := offset + limit) + 1)
    return Episodes(episodes=[_as_reply(ctx, each) for each in latest[offset:end]]).end_at(end, len(latest))


def _as_reply(ctx: Context, episode: Node[EpisodeProps]) -> Episode:
    shown = [each.flat() for each in standing(ctx, traces.of_episode(ctx, episode)) if each.active]
    return Episode.model_validate({**episode.flat(), "task": episode.name, "traces": shown})


def latest_episodes(
    ctx: Context, limit: int, *, order: Order = "created_at", whole: bool = True
) -> list[Node[EpisodeProps]]:
    """Find the caller's latest active episodes, newest first."""
    own = Filter(kinds=[EPISODE], scopes=[ctx.caller.own_scope], statuses=[Status.ACTIVE])
    return ctx.find(own, order=order, descending=True, limit=limit, whole=whole)


def recent_episodes(ctx: Context, around: datetime) -> list[Node[EpisodeProps]]:
    """Find the caller's episodes that ended within a day of that time, newest first."""
    return [each for each in latest_episodes(ctx, _MAX_RECENT_EPISODES) if abs(around - ended_at(each)) < RETRY_WINDOW]


def is_last_of_session(ctx: Context, episode: Node[EpisodeProps]) -> bool:
    """Say whether no other episode of the same session has ended in the day since."""
    later = (each for each in recent_episodes(ctx, ended_at(episode)) if ended_at(each) > ended_at(episode))
    return all(each.props.get("session") != episode.props.get("session") for each in later)


def ended_at(episode: Node[EpisodeProps]) -> datetime:
    """Return when an episode ended. After downtime, that is long before it was written."""
    return datetime.fromisoformat(episode.props["ended_at"])


def reward(episode: EpisodeProps, steps: Sequence[Node[TraceProps]]) -> float:
    """Compute an episode's reward from its outcome, its traces' evidence and the feedback on it.

    The user's last word outweighs what the agent reported.
    """
    requests = [each for each in steps if each.props["type"] == "request"]
    *earlier, last = [_EVIDENCE_REWARDS[each.props["evidence"]] for each in requests] or [0]
    evidence = last + _EARLIER_EVIDENCE_WEIGHT * next((each for each in reversed(earlier) if each), 0)
    helpful, wrong = len(episode.get("helpful", ())), len(episode.get("wrong", ()))
    feedback = _FEEDBACK_WEIGHT * (helpful - wrong) / (helpful + wrong or 1)
    return round(min(max(_OUTCOME_REWARDS[episode["outcome"]] + evidence + feedback, -1), 1), 2)


def trace_values(steps: Sequence[Node[TraceProps]], reward: float) -> list[float]:
    """Give each trace its value: the reward flows back from the last one, and is discounted as it goes.

    A trace's own evidence, if it has any, counts for half.
    """
    values, following = [], reward
    for trace in reversed(steps):
        evidence = _EVIDENCE_REWARDS[trace.props["evidence"]]
        own = 1 if evidence > 0 else -1
        value = _OWN_EVIDENCE_WEIGHT * own + (1 - _OWN_EVIDENCE_WEIGHT) * following if evidence else following
        values.append(round(value, 2))
        following = _DISCOUNT * value
    return values[::-1]


def reward_for(episode: Node[EpisodeProps], item_ids: Set[str]) -> float:
    """Return an episode's reward as it bears on one recalled item. Feedback on that very item overrides it."""
    if not item_ids.isdisjoint(episode.props.get("wrong", ())):
        return -1
    return float(episode.props["reward"]) if item_ids.isdisjoint(episode.props.get("helpful", ())) else 1
