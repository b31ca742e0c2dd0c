"""Finds the logged turns of the task that is ending, and the earlier episode that it retries or continues."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from graphmem.core.context import Context
from graphmem.core.draft import Draft
from graphmem.experience.episodes import RETRY_WINDOW, recent_episodes
from graphmem.experience.model import EpisodeProps
from graphmem.experience.reactions import is_only_thanks
from graphmem.language.comparison import compare
from graphmem.language.confidentiality import is_confidential
from graphmem.language.judgment import is_filler
from graphmem.model.links import LinkType
from graphmem.model.nodes import Node, now, stamp
from graphmem.model.relations import Relation
from graphmem.review.purging import spent_turns
from graphmem.sessions.log import session_key
from graphmem.sessions.model import MESSAGE, SESSION, MessageProps, SessionProps
from graphmem.store.port import Filter
from graphmem.text.frames import one_line
from graphmem.text.tokens import clip
from graphmem.text.words import UNIT, query_terms

_MAX_TURNS = 300
_MAX_OPEN_SESSIONS = 5
_REQUEST_TOKENS = 60
_MAX_GO_ON_WORDS = 20  # or Chinese characters
_MAX_SMALL_TALK_LENGTH = 200
_MIN_TASK_OVERLAP = 0.4  # the share of a task's words that a session must hold to speak of it

_ASKS_TO_GO_ON = re.compile(
    r"\b(?:try|do|run) (?:it |that |this )?(?:again|once more)\b|\bone more (?:time|try|go)\b"
    r"|\banother (?:try|go|way)\b"
    r"|\bstill (?:fail\w*|broken|not working|doesn['’]t)|\b(?:it|that) (?:didn['’]t|did not) work"
    r"|^\W*(?:(?:ok|okay|please|now)\W+)*(?:retry|again|continue|carry on|keep going)(?: it| that| please)?\W*$"
    r"|再试|再来一[次遍]|重来|还是(?:不行|失败|报错)|换个(?:方法|办法)|^[\W好的请]*(?:重试|继续)(?:一下|一次|吧)?\W*$",
    re.IGNORECASE,
)
_RETRY_MARK = re.compile(
    r"^(?:retry|try again|重试|再试一次)\s*[:：,，-]|^(?:重新|再次)|\bagain\W*$"
    r"|[(（]\s*(?:retry|again|重试)[^()（）]*[)）]"
    r"|\b(?:attempt|try|take) #?\d+\b|\b(?:second|third|2nd|3rd) (?:attempt|try)\b|第.次(?:尝试)?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Attempt:
    """Holds a session's turns that belong to no episode yet. It is empty for a caller that logs no turns."""

    session_id: str | None = None
    session: Node[SessionProps] | None = None
    turns: Sequence[Node[MessageProps]] = ()
    request: str = ""  # the first thing that the user asked for
    goes_on: bool = False  # the user said "try again" or "continue" first

    @property
    def user_turns(self) -> list[Node[MessageProps]]:
        return [turn for turn in self.turns if turn.props["role"] == "user"]

    @property
    def own_turns(self) -> Sequence[Node[MessageProps]]:
        """Return the turns from the user's first on. Earlier ones finish the task before, which was reported early."""
        is_first = not (self.session and "distilled_seq" in self.session.props)
        return self.turns if is_first or not self.user_turns else self.turns[self.turns.index(self.user_turns[0]) :]

    @property
    def confidential(self) -> bool:
        return any(is_confidential(turn.text) for turn in self.user_turns)


def open_attempt(ctx: Context, session_id: str | None) -> Attempt:
    """Read the attempt that is under way in one of the caller's sessions."""
    session = _session(ctx, session_id) if session_id else None
    return _attempt_in(ctx, session) if session else Attempt(session_id)


def close_attempt(draft: Draft, attempt: Attempt) -> None:
    """Move the session past these turns. That has no history, so an episode that is undone is not made again."""
    if (session := attempt.session) and attempt.turns:
        at = stamp(attempt.turns[-1].created_at)
        props: SessionProps = {**session.props, "distilled_seq": draft.head.seq, "distilled_at": at}
        draft.log.put.append(replace(session, version=session.version + 1, props=props))


def logged_turns(ctx: Context, session: Node[SessionProps], after: int = 0) -> list[Node[MessageProps]]:
    """Find a session's latest turns in order, without those that were imported or hold something forgotten."""
    ids = {link.target for link in ctx.store.links([session.id], "out", [LinkType.HAS])} - spent_turns(ctx)
    later = Filter(ids=ids, kinds=[MESSAGE], seq_after=after)
    turns = ctx.find(later, order="seq", descending=True, limit=_MAX_TURNS, whole=False)
    usable = (turn for turn in turns if "imported" not in turn.props and "forgotten_with" not in turn.props)
    return sorted(usable, key=lambda turn: turn.props["place"])


def likeliest_session(ctx: Context, task: str) -> str | None:
    """Guess the session of a reported task: the one that speaks of it, or else the latest that is at work.

    An agent may have several going at once.
    """
    own = Filter(kinds=[SESSION], scopes=[ctx.caller.own_scope], updated_after=now() - RETRY_WINDOW)
    sessions = ctx.find(own, order="updated_at", descending=True, limit=_MAX_OPEN_SESSIONS)
    wanted, recent = set(query_terms(task)), recent_episodes(ctx, now())

    def fit(attempt: Attempt) -> tuple[float, bool]:
        earlier = resumed_episode(attempt, recent)
        said = " ".join([earlier.name if earlier else "", *(turn.text for turn in attempt.user_turns)])
        share = len(wanted.intersection(query_terms(said))) / (len(wanted) or 1)
        at_work = attempt.request or attempt.goes_on or _in_session(attempt, recent)
        return share if share >= _MIN_TASK_OVERLAP else 0, bool(at_work)

    return max((_attempt_in(ctx, session) for session in sessions), key=fit, default=Attempt()).session_id


def resumed_episode(attempt: Attempt, recent: Sequence[Node[EpisodeProps]]) -> Node[EpisodeProps] | None:
    """Find the episode that this attempt continues: the user said so, or it timed out while the agent worked on."""
    in_session = _in_session(attempt, recent)
    if attempt.goes_on:
        return next(iter(in_session or recent), None)
    return next((each for each in in_session[:1] if each.props["idle"] and not attempt.request), None)


def retried_episode(
    ctx: Context, task: str, attempt: Attempt, recent: Sequence[Node[EpisodeProps]]
) -> Node[EpisodeProps] | None:
    """Find the episode of an earlier attempt at the same task."""
    for each in recent:
        if is_same_task(ctx, task, each.name) or is_same_task(ctx, attempt.request, each.props["request"]):
            return each
    return resumed_episode(attempt, recent) or (recent[0] if recent and _asks_to_go_on(task) else None)


def is_same_task(ctx: Context, task: str, other: str) -> bool:
    """Say whether two texts name one task, leaving aside marks such as "retry:" or "attempt 2"."""
    task, other = (_RETRY_MARK.sub("", each).strip(" ,.:()，。（）") for each in (task, other))
    if not (task and other):
        return False
    return query_terms(task) == query_terms(other) != [] or compare(task, other, ctx.index.embedder) == Relation.REPEAT


def as_request(text: str) -> str:
    """Shorten a user's turn to the one line that an episode keeps of it."""
    return clip(one_line(text), _REQUEST_TOKENS)


def _session(ctx: Context, session_id: str) -> Node[SessionProps] | None:
    own = Filter(kinds=[SESSION], scopes=[ctx.caller.own_scope], keys=[session_key(session_id)])
    return next(iter(ctx.find(own)), None)


def _attempt_in(ctx: Context, session: Node[SessionProps]) -> Attempt:
    attempt = Attempt(session.name, session, _open_turns(ctx, session))
    for text in (turn.text for turn in attempt.user_turns):
        if _asks_to_go_on(text):
            return replace(attempt, goes_on=True)
        if not (_is_small_talk(ctx, text) or is_only_thanks(text)):
            return replace(attempt, request=as_request(text))
    return attempt


def _in_session(attempt: Attempt, recent: Sequence[Node[EpisodeProps]]) -> list[Node[EpisodeProps]]:
    return [each for each in recent if attempt.session_id and each.props.get("session") == attempt.session_id]


def _open_turns(ctx: Context, session: Node[SessionProps]) -> list[Node[MessageProps]]:
    """Find the turns that no episode holds. An import writes old turns anew, so a turn's time counts too."""
    since = session.props.get("distilled_at", "")
    turns = logged_turns(ctx, session, after=session.props.get("distilled_seq", 0))
    return [turn for turn in turns if stamp(turn.created_at) >= since]


def _asks_to_go_on(text: str) -> bool:
    return len(UNIT.findall(text)) <= _MAX_GO_ON_WORDS and bool(_ASKS_TO_GO_ON.search(text))


def _is_small_talk(ctx: Context, text: str) -> bool:
    return is_filler(text) or (len(text) < _MAX_SMALL_TALK_LENGTH and ctx.gate.judge.judge(text).small_talk)
