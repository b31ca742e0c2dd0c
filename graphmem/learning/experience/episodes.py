"""An episode is one attempt at a task: a session's turns since its last episode, and how they ended."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Literal

from graphmem.call import Call
from graphmem.changes.draft import Draft
from graphmem.gate.comparison import Relation, compare
from graphmem.gate.judgment import is_filler
from graphmem.graph.links import LinkType
from graphmem.graph.nodes import Kind, Node, Status, now, stamp
from graphmem.learning.experience.reactions import is_only_thanks
from graphmem.memory.confidence import is_confidential
from graphmem.memory.purging import spent_turns
from graphmem.memory.quotations import FORGOTTEN_WITH
from graphmem.memory.sessions import session_key
from graphmem.store.port import Filter
from graphmem.text.frames import one_line
from graphmem.text.tokens import clip
from graphmem.text.words import UNIT, query_terms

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


def open_attempt(call: Call, session_id: str | None) -> Attempt:
    session = _session(call, session_id) if session_id else None
    return _attempt_in(call, session) if session else Attempt(session_id)


def latest_logged(call: Call, session_id: str) -> list[Node]:
    """Whether or not an episode holds them."""
    session = _session(call, session_id)
    return _turns(call, session) if session else []


def likeliest_session(call: Call, task: str) -> str | None:
    """An agent may have several going at once. It is the one that speaks of this task, or else the latest at work."""
    own = Filter(kinds=[Kind.SESSION], scopes=[call.caller.own_scope], updated_after=now() - _RETRIED_WITHIN)
    sessions = call.store.find(own, order="updated_at", descending=True, limit=_MOST_SESSIONS)
    wanted, recent = set(query_terms(task)), recent_episodes(call, now())

    def fit(attempt: Attempt) -> tuple[float, bool]:
        earlier = resumed(attempt, recent)
        said = " ".join([earlier.name if earlier else "", *(turn.text for turn in attempt.said)])
        share = len(wanted.intersection(query_terms(said))) / (len(wanted) or 1)
        at_work = attempt.request or attempt.goes_on or _in_session(attempt, recent)
        return share if share >= _SHARED_WORDS else 0, bool(at_work)

    return max((_attempt_in(call, session) for session in sessions), key=fit, default=Attempt()).session_id


def recent_episodes(call: Call, before: datetime) -> list[Node]:
    """The caller's, of the day before that time. Newest first."""
    own = Filter(kinds=[Kind.EPISODE], scopes=[call.caller.own_scope], statuses=[Status.ACTIVE])
    latest = call.store.find(own, order="created_at", descending=True, limit=_MOST_EARLIER)
    return [each for each in latest if abs(before - ended_at(each)) < _RETRIED_WITHIN]


def resumed(attempt: Attempt, recent: Sequence[Node]) -> Node | None:
    """The episode that this attempt takes up: the user said so, or idleness ended it while the agent worked on."""
    in_session = _in_session(attempt, recent)
    if attempt.goes_on:
        return next(iter(in_session or recent), None)
    return next((each for each in in_session[:1] if each.props["idle"] and not attempt.request), None)


def retried(call: Call, task: str, attempt: Attempt, recent: Sequence[Node]) -> Node | None:
    """The episode of an earlier attempt at the same task."""
    for each in recent:
        if is_same_task(call, task, each.name) or is_same_task(call, attempt.request, each.props["request"]):
            return each
    return resumed(attempt, recent) or next((each for each in recent if _asks_to_go_on(task)), None)


def is_same_task(call: Call, task: str, other: str) -> bool:
    task, other = (_NTH_ATTEMPT.sub("", each).strip(" ,.:()，。（）") for each in (task, other))
    if not (task and other):
        return False
    return query_terms(task) == query_terms(other) != [] or compare(task, other, call.index.embedder) == Relation.REPEAT


def close(draft: Draft, attempt: Attempt) -> None:
    """Move the session past these turns. That has no history, so an episode that is undone is not made again."""
    if (session := attempt.session) and attempt.turns:
        past = {"distilled_seq": draft.head.seq, "distilled_at": stamp(attempt.turns[-1].created_at)}
        draft.log.put.append(replace(session, version=session.version + 1, props={**session.props, **past}))


def is_sessions_last(call: Call, episode: Node) -> bool:
    later = (each for each in recent_episodes(call, ended_at(episode)) if ended_at(each) > ended_at(episode))
    return all(each.props.get("session") != episode.props.get("session") for each in later)


def as_request(text: str) -> str:
    return clip(one_line(text), _REQUEST_TOKENS)


def ended_at(episode: Node) -> datetime:
    """After downtime, that is long before it was written."""
    return datetime.fromisoformat(episode.props["ended_at"])


def _session(call: Call, session_id: str) -> Node | None:
    own = Filter(kinds=[Kind.SESSION], scopes=[call.caller.own_scope], keys=[session_key(session_id)])
    return next(iter(call.store.find(own)), None)


def _attempt_in(call: Call, session: Node) -> Attempt:
    attempt = Attempt(session.name, session, _open_turns(call, session))
    for text in (turn.text for turn in attempt.said):
        if _asks_to_go_on(text):
            return replace(attempt, goes_on=True)
        if not (_is_small_talk(call, text) or is_only_thanks(text)):
            return replace(attempt, request=as_request(text))
    return attempt


def _in_session(attempt: Attempt, recent: Sequence[Node]) -> list[Node]:
    return [each for each in recent if attempt.session_id and each.props.get("session") == attempt.session_id]


def _open_turns(call: Call, session: Node) -> list[Node]:
    """An import writes old turns anew, so a turn's time counts as well as its Change."""
    since = session.props.get("distilled_at", "")
    turns = _turns(call, session, after=session.props.get("distilled_seq", 0))
    return [turn for turn in turns if stamp(turn.created_at) >= since]


def _turns(call: Call, session: Node, after: int = 0) -> list[Node]:
    held = [link.target for link in call.store.links([session.id], "out", [LinkType.HAS])]
    later = Filter(ids=set(held) - spent_turns(call), seq_after=after)
    turns = call.store.find(later, order="seq", descending=True, limit=_MOST_TURNS, whole=False)
    usable = (turn for turn in turns if not {"imported", FORGOTTEN_WITH} & turn.props.keys())
    return sorted(usable, key=lambda turn: turn.props["place"])


def _asks_to_go_on(text: str) -> bool:
    return len(UNIT.findall(text)) <= _SHORT and bool(_GOES_ON.search(text))


def _is_small_talk(call: Call, text: str) -> bool:
    return is_filler(text) or (len(text) < _LONGEST_REMARK and call.gate.judge.judge(text).small_talk)
