"""An episode is one attempt at a task: its turns, how it ended, and its reward from -1 to 1."""

import re
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from graphmem.core.context import Context
from graphmem.core.draft import Draft
from graphmem.core.operation import operation
from graphmem.experience import traces
from graphmem.experience.model import EPISODE
from graphmem.experience.reactions import is_only_thanks
from graphmem.language.comparison import compare
from graphmem.language.confidentiality import is_confidential
from graphmem.language.judgment import is_filler
from graphmem.model.links import LinkType
from graphmem.model.nodes import Node, Status, now, stamp
from graphmem.model.relations import Relation
from graphmem.review.purging import spent_turns
from graphmem.sessions.log import session_key
from graphmem.sessions.model import SESSION
from graphmem.sessions.own_experience import standing
from graphmem.sessions.quotations import FORGOTTEN_WITH
from graphmem.store.port import Filter
from graphmem.text.frames import one_line
from graphmem.text.tokens import clip
from graphmem.text.words import UNIT, query_terms

GOOD, BAD = 0.3, -0.3

_OUTCOMES = {"success": 0.8, "partial": 0.2, "unknown": 0.0, "failure": -0.8}
_EVIDENCE = {"thanked": 0.6, "passed": 0.4, "": 0.0, "failed": -0.2, "corrected": -1.2}
_EARLIER = 1 / 3  # evidence counts less once more work has followed it
_FEEDBACK = 0.4
_DISCOUNT, _OWN_SHARE = 0.9, 0.5


def reward(episode: Mapping[str, Any], traces: Sequence[Node]) -> float:
    """From its props: the outcome and the feedback. A user's last word outweighs what the agent reported."""
    *earlier, last = [_EVIDENCE[each.props["evidence"]] for each in traces if each.props["type"] == "request"] or [0]
    shown = last + _EARLIER * next((each for each in reversed(earlier) if each), 0)
    helpful, wrong = len(episode.get("helpful", ())), len(episode.get("wrong", ()))
    told = _FEEDBACK * (helpful - wrong) / (helpful + wrong or 1)
    return round(min(max(_OUTCOMES[episode["outcome"]] + shown + told, -1), 1), 2)


def values(traces: Sequence[Node], reward: float) -> list[float]:
    """The reward flows back from the last step, and fades as it goes. A step's own evidence counts for half."""
    found, following = [], reward
    for trace in reversed(traces):
        evidence = _EVIDENCE[trace.props["evidence"]]
        own = 1 if evidence > 0 else -1
        value = _OWN_SHARE * own + (1 - _OWN_SHARE) * following if evidence else following
        found.append(round(value, 2))
        following = _DISCOUNT * value
    return found[::-1]


def of(episode: Node, item_ids: Set[str]) -> float:
    """An episode's reward, as it bears on one thing that recall offered. Feedback on that very thing settles it."""
    if not item_ids.isdisjoint(episode.props.get("wrong", ())):
        return -1
    return float(episode.props["reward"]) if item_ids.isdisjoint(episode.props.get("helpful", ())) else 1


TaskOutcome = Literal["success", "partial", "failure", "unknown"]

_RETRIED_WITHIN = timedelta(days=1)
_MOST_TURNS, _MOST_SESSIONS, _MOST_EARLIER = 300, 5, 30
_REQUEST_TOKENS = 60
_SHORT, _LONGEST_REMARK = 20, 200  # in words or Chinese characters; in characters
_SHARED_WORDS = 0.4

_GOES_ON = re.compile(
    r"\b(?:try|do|run) (?:it |that |this )?(?:again|once more)\b|\bone more (?:time|try|go)\b"
    r"|\banother (?:try|go|way)\b"
    r"|\bstill (?:fail\w*|broken|not working|doesn['’]t)|\b(?:it|that) (?:didn['’]t|did not) work"
    r"|^\W*(?:(?:ok|okay|please|now)\W+)*(?:retry|again|continue|carry on|keep going)(?: it| that| please)?\W*$"
    r"|再试|再来一[次遍]|重来|还是(?:不行|失败|报错)|换个(?:方法|办法)|^[\W好的请]*(?:重试|继续)(?:一下|一次|吧)?\W*$",
    re.IGNORECASE,
)
_NTH_ATTEMPT = re.compile(
    r"^(?:retry|try again|重试|再试一次)\s*[:：,，-]|^(?:重新|再次)|\bagain\W*$"
    r"|[(（]\s*(?:retry|again|重试)[^()（）]*[)）]"
    r"|\b(?:attempt|try|take) #?\d+\b|\b(?:second|third|2nd|3rd) (?:attempt|try)\b|第.次(?:尝试)?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Attempt:
    """What a session holds that no episode does yet. A caller that logs no turns makes empty ones."""

    session_id: str | None = None
    session: Node | None = None
    turns: Sequence[Node] = ()
    request: str = ""  # the first thing that the user asked for
    goes_on: bool = False  # the user said "try again" or "continue" first

    @property
    def said(self) -> list[Node]:
        return [turn for turn in self.turns if turn.props["role"] == "user"]

    @property
    def own_turns(self) -> Sequence[Node]:
        """What comes before the user's first is the tail of the task before, which its agent reported on early."""
        is_first = not (self.session and "distilled_seq" in self.session.props)
        return self.turns if is_first or not self.said else self.turns[self.turns.index(self.said[0]) :]

    @property
    def confidential(self) -> bool:
        return any(is_confidential(turn.text) for turn in self.said)


def open_attempt(ctx: Context, session_id: str | None) -> Attempt:
    session = _session(ctx, session_id) if session_id else None
    return _attempt_in(ctx, session) if session else Attempt(session_id)


def likeliest_session(ctx: Context, task: str) -> str | None:
    """An agent may have several going at once. It is the one that speaks of this task, or else the latest at work."""
    own = Filter(kinds=[SESSION], scopes=[ctx.caller.own_scope], updated_after=now() - _RETRIED_WITHIN)
    sessions = ctx.store.find(own, order="updated_at", descending=True, limit=_MOST_SESSIONS)
    wanted, recent = set(query_terms(task)), recent_episodes(ctx, now())

    def fit(attempt: Attempt) -> tuple[float, bool]:
        earlier = resumed(attempt, recent)
        said = " ".join([earlier.name if earlier else "", *(turn.text for turn in attempt.said)])
        share = len(wanted.intersection(query_terms(said))) / (len(wanted) or 1)
        at_work = attempt.request or attempt.goes_on or _in_session(attempt, recent)
        return share if share >= _SHARED_WORDS else 0, bool(at_work)

    return max((_attempt_in(ctx, session) for session in sessions), key=fit, default=Attempt()).session_id


def recent_episodes(ctx: Context, before: datetime) -> list[Node]:
    """The caller's, of the day before that time. Newest first."""
    own = Filter(kinds=[EPISODE], scopes=[ctx.caller.own_scope], statuses=[Status.ACTIVE])
    latest = ctx.store.find(own, order="created_at", descending=True, limit=_MOST_EARLIER)
    return [each for each in latest if abs(before - ended_at(each)) < _RETRIED_WITHIN]


def resumed(attempt: Attempt, recent: Sequence[Node]) -> Node | None:
    """The episode that this attempt takes up: the user said so, or idleness ended it while the agent worked on."""
    in_session = _in_session(attempt, recent)
    if attempt.goes_on:
        return next(iter(in_session or recent), None)
    return next((each for each in in_session[:1] if each.props["idle"] and not attempt.request), None)


def retried(ctx: Context, task: str, attempt: Attempt, recent: Sequence[Node]) -> Node | None:
    """The episode of an earlier attempt at the same task."""
    for each in recent:
        if is_same_task(ctx, task, each.name) or is_same_task(ctx, attempt.request, each.props["request"]):
            return each
    return resumed(attempt, recent) or next((each for each in recent if _asks_to_go_on(task)), None)


def is_same_task(ctx: Context, task: str, other: str) -> bool:
    task, other = (_NTH_ATTEMPT.sub("", each).strip(" ,.:()，。（）") for each in (task, other))
    if not (task and other):
        return False
    return query_terms(task) == query_terms(other) != [] or compare(task, other, ctx.index.embedder) == Relation.REPEAT


def close(draft: Draft, attempt: Attempt) -> None:
    """Move the session past these turns. That has no history, so an episode that is undone is not made again."""
    if (session := attempt.session) and attempt.turns:
        past = {"distilled_seq": draft.head.seq, "distilled_at": stamp(attempt.turns[-1].created_at)}
        draft.log.put.append(replace(session, version=session.version + 1, props={**session.props, **past}))


def is_sessions_last(ctx: Context, episode: Node) -> bool:
    later = (each for each in recent_episodes(ctx, ended_at(episode)) if ended_at(each) > ended_at(episode))
    return all(each.props.get("session") != episode.props.get("session") for each in later)


def as_request(text: str) -> str:
    return clip(one_line(text), _REQUEST_TOKENS)


def ended_at(episode: Node) -> datetime:
    """After downtime, that is long before it was written."""
    return datetime.fromisoformat(episode.props["ended_at"])


def _session(ctx: Context, session_id: str) -> Node | None:
    own = Filter(kinds=[SESSION], scopes=[ctx.caller.own_scope], keys=[session_key(session_id)])
    return next(iter(ctx.store.find(own)), None)


def _attempt_in(ctx: Context, session: Node) -> Attempt:
    attempt = Attempt(session.name, session, _open_turns(ctx, session))
    for text in (turn.text for turn in attempt.said):
        if _asks_to_go_on(text):
            return replace(attempt, goes_on=True)
        if not (_is_small_talk(ctx, text) or is_only_thanks(text)):
            return replace(attempt, request=as_request(text))
    return attempt


def _in_session(attempt: Attempt, recent: Sequence[Node]) -> list[Node]:
    return [each for each in recent if attempt.session_id and each.props.get("session") == attempt.session_id]


def _open_turns(ctx: Context, session: Node) -> list[Node]:
    """An import writes old turns anew, so a turn's time counts as well as its Change."""
    since = session.props.get("distilled_at", "")
    turns = latest_logged(ctx, session, after=session.props.get("distilled_seq", 0))
    return [turn for turn in turns if stamp(turn.created_at) >= since]


def latest_logged(ctx: Context, session: Node, after: int = 0) -> list[Node]:
    held = [link.target for link in ctx.store.links([session.id], "out", [LinkType.HAS])]
    later = Filter(ids=set(held) - spent_turns(ctx), seq_after=after)
    turns = ctx.store.find(later, order="seq", descending=True, limit=_MOST_TURNS, whole=False)
    usable = (turn for turn in turns if not {"imported", FORGOTTEN_WITH} & turn.props.keys())
    return sorted(usable, key=lambda turn: turn.props["place"])


def _asks_to_go_on(text: str) -> bool:
    return len(UNIT.findall(text)) <= _SHORT and bool(_GOES_ON.search(text))


def _is_small_talk(ctx: Context, text: str) -> bool:
    return is_filler(text) or (len(text) < _LONGEST_REMARK and ctx.gate.judge.judge(text).small_talk)


class Trace(BaseModel):
    id: str
    type: Literal["request", "repair"]
    text: str
    evidence: Literal["thanked", "corrected", "passed", "failed", ""] = Field(description="What followed it.")
    value: float = Field(description="Its share in the episode's reward, from -1 to 1.")


class Episode(BaseModel):
    id: str
    task: str
    outcome: TaskOutcome
    reward: float = Field(description="From -1 to 1.")
    project: str | None = None
    ended_at: datetime
    traces: list[Trace]


class Episodes(BaseModel):
    episodes: list[Episode]


@operation("GET /v1/episodes")
def list_episodes(ctx: Context, limit: Annotated[int, Field(ge=1, le=200)] = 10) -> Episodes:
    """Your own latest tasks, each with its reward and its traces."""
    own = Filter(kinds=[EPISODE], scopes=[ctx.caller.own_scope], statuses=[Status.ACTIVE])
    latest = ctx.store.find(own, order="created_at", descending=True, limit=limit)
    return Episodes(episodes=[_shown(ctx, each) for each in latest])


def _shown(ctx: Context, episode: Node) -> Episode:
    held = [each.flat() for each in standing(ctx, traces.of_episode(ctx, episode)) if each.active]
    return Episode.model_validate({**episode.flat(), "task": episode.name, "traces": held})
