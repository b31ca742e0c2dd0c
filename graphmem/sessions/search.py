"""Finds what was said in sessions, by words, meaning, time and speaker, with the turns around each hit."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Annotated, NamedTuple

from pydantic import Field

from graphmem.core.context import Context
from graphmem.core.operation import operation
from graphmem.gate.secrets import mask_secrets
from graphmem.language.periods import Period, asks_when, dated_period, relative_period, says_when
from graphmem.model.arguments import Name, Question, SessionId, Time, Until
from graphmem.model.links import LinkType
from graphmem.model.nodes import Node, now
from graphmem.search.seeds import Seed, find_seeds, widening
from graphmem.sessions.log import Role, kept_since
from graphmem.sessions.model import MESSAGE, MessageProps
from graphmem.sessions.replies import FoundTurn, FoundTurns, Turn
from graphmem.store.port import Filter, Step
from graphmem.text.markdown.chunks import estimate_tokens
from graphmem.text.mentions import spoken
from graphmem.text.words import fold

REACH = 2
"""How many turns on each side count towards the score of a turn."""

_HINT_WEIGHT = 0.5  # what a hint is worth, where a turn's own evidence is worth up to about 1
_SUBSTANTIAL_TOKENS = 60  # a shorter turn is often just "Thanks, that's great"
_SCORE_PARTS = 3  # the turn, the turns around it and its session
_LEAST_EVIDENCE = 0.15  # for a turn to count as a match
_LISTED_AT_ONCE = 1000
_EXCHANGE = ("user", "assistant")

Place = tuple[str, int]


class Scored(NamedTuple):
    turn: Node[MessageProps]
    score: float
    why: str


@dataclass(frozen=True)
class Inquiry:
    """A question and the time that it is about. `text` is what to search for, with the date of a "yesterday"."""

    text: str
    period: Period | None
    asks_when: bool

    @classmethod
    def read(cls, query: str, today: date) -> "Inquiry":
        dated = dated_period(query)
        relative = None if dated else relative_period(query, today)
        text = f"{query} {relative.words}" if relative else query
        return cls(text, dated or relative, asks_when(query))

    def timeliness(self, turn: Node[MessageProps]) -> float:
        """Score from 0 to 1 how well a turn's day fits the time asked about."""
        return self.period.nearness(turn.created_at.astimezone().date()) if self.period else 0


def place_of(turn: Node[MessageProps]) -> Place:
    return turn.props["session"], turn.props["place"]


def score_turns(
    inquiry: Inquiry, turns: Collection[Node[MessageProps]], seeds: Iterable[Seed[MessageProps]]
) -> list[Scored]:
    """Score turns by their own evidence, the words around them, their session's best, and the time asked about.

    Hints add less: that a turn answers a question which matches, its speaker is named, it says when, or it is long.
    """
    matches = {place_of(seed.node): seed for seed in seeds}
    best_of: defaultdict[str, float] = defaultdict(float)
    for (session, _), seed in matches.items():
        best_of[session] = max(best_of[session], seed.evidence)
    subject = _first_named(inquiry.text, {turn.name for turn in turns if turn.name != turn.props["role"]})

    def scored(turn: Node[MessageProps]) -> Scored:
        session, place = place_of(turn)
        own, before = matches.get((session, place)), matches.get((session, place - 1))
        reasons = {
            "the turns around it": _words_in_window(matches, session, place) - (own.words if own else 0),
            "the question before it": _HINT_WEIGHT * before.evidence if before and _answers(turn, before.node) else 0,
            "its time": inquiry.timeliness(turn),
            "its speaker": _HINT_WEIGHT * (turn.name == subject),
            "it says when": _HINT_WEIGHT * (inquiry.asks_when and says_when(turn.text)),
        }
        substance = _HINT_WEIGHT * min(estimate_tokens(turn.text) / _SUBSTANTIAL_TOKENS, 1)
        total = (own.evidence + own.words if own else 0) + best_of[session] + substance + sum(reasons.values())
        why = [*(own.why if own else ()), *(reason for reason, worth in reasons.items() if worth > 0.05)]
        return Scored(turn, total / _SCORE_PARTS, "; ".join(why) or "the turns around it")

    return list(map(scored, turns))


def _words_in_window(matches: Mapping[Place, Seed[MessageProps]], session: str, place: int) -> float:
    """Measure how much of the question the turns around a place hold together. A repeated word counts once."""
    held: dict[str, float] = {}
    for seed in filter(None, (matches.get((session, near)) for near in range(place - REACH, place + REACH + 1))):
        held |= {term: share for term, share in seed.shares.items() if share > held.get(term, 0)}
    return sum(held.values())


def _first_named(question: str, speakers: Iterable[str]) -> str | None:
    """Return the speaker whom a question names first. In "what did Ana tell Bo?" it is Ana who spoke."""
    asked = spoken(question)
    named = [(asked.find(spoken(speaker)), -len(speaker), speaker) for speaker in speakers if spoken(speaker) in asked]
    return min(named)[2] if named else None


def _answers(turn: Node[MessageProps], before: Node[MessageProps]) -> bool:
    """Say whether a turn answers the one before it. What a user says to an agent is a request, however it ends."""
    return "?" in before.text or "？" in before.text or (before.props["role"], turn.props["role"]) == _EXCHANGE


@operation("POST /v1/sessions/search")
def session_search(
    ctx: Context,
    query: Annotated[Question, Field(description="Plain text. If it is empty, the latest turns that fit the rest.")],
    limit: Annotated[int, Field(ge=1, le=200)] = 5,
    *,
    session_id: SessionId | None = None,
    speaker: Name | None = None,
    role: Role | None = None,
    since: Time = None,
    until: Until = None,
    window: Annotated[int, Field(ge=0, le=10, description="How many turns to give on each side of a hit.")] = 2,
) -> FoundTurns:
    """Search your own session log."""
    start = max(filter(None, (since, kept_since(ctx))), default=None)
    props = {name: value for name, value in (("session", mask_secrets(session_id or "")), ("role", role)) if value}

    def wanted(turn: Node[MessageProps]) -> bool:
        in_time = (start or turn.created_at) <= turn.created_at <= (until or turn.created_at)
        return in_time and props.items() <= turn.props.items() and fold(speaker or turn.name) == fold(turn.name)

    if query.strip():
        hits = _search(ctx, query, limit, wanted)
    else:
        tick = timedelta(microseconds=1)  # both bounds count
        which = Filter(
            kinds=[MESSAGE],
            scopes=[ctx.caller.own_scope],
            props=props or None,
            updated_after=start and start - tick,
            updated_before=until and until + tick,
        )
        latest = ctx.find(which, order="updated_at", descending=True, limit=_LISTED_AT_ONCE, whole=False)
        latest.sort(key=lambda turn: (turn.created_at, turn.props["place"]), reverse=True)
        hits = [Scored(turn, 0.0, "latest") for turn in filter(wanted, latest)][:limit]

    near = _around(ctx, [hit.turn.id for hit in hits], window).values()
    around = {place_of(turn): turn for turn in near if turn.created_at >= (kept_since(ctx) or turn.created_at)}

    def turns(hit: Node[MessageProps], steps: range) -> list[Turn]:
        near = (around.get((hit.props["session"], hit.props["place"] + step)) for step in steps)
        return [_turn(each) for each in near if each]

    results = [
        FoundTurn(
            **dict(_turn(hit)),
            score=round(score, 4),
            why=why,
            before=turns(hit, range(-window, 0)),
            after=turns(hit, range(1, window + 1)),
        )
        for hit, score, why in hits
    ]
    return FoundTurns(results=results, notice=ctx.index.notice)


def _search(ctx: Context, query: str, limit: int, wanted: Callable[[Node[MessageProps]], bool]) -> list[Scored]:
    inquiry, scopes = Inquiry.read(query, now().astimezone().date()), [ctx.caller.own_scope]
    hits: list[Scored] = []
    for candidates in widening(max(limit, 40)):
        seeds = find_seeds(ctx.index, inquiry.text, [MESSAGE], scopes, limit=candidates)[MESSAGE]
        matches = [seed for seed in seeds if seed.evidence >= _LEAST_EVIDENCE or inquiry.timeliness(seed.node) == 1]
        best = sorted((seed for seed in matches if wanted(seed.node)), key=lambda seed: -seed.evidence)[
            : 2 * limit + 10
        ]
        near = _around(ctx, [seed.node.id for seed in best], REACH)
        turns = near | {seed.node.id: seed.node for seed in matches}
        hits = [hit for hit in score_turns(inquiry, turns.values(), matches) if wanted(hit.turn)]
        if len(hits) >= limit or len(matches) < candidates:
            break
    return sorted(hits, key=lambda hit: (-hit.score, place_of(hit.turn)))[:limit]


def _around(ctx: Context, ids: list[str], window: int) -> dict[str, Node[MessageProps]]:
    """Return these turns, and those within `window` of them, by id."""
    return ctx.store.walk(ids, [Step([LinkType.NEXT], "both")] * window, [ctx.caller.own_scope]).of_kind(MESSAGE)


def _turn(node: Node[MessageProps]) -> Turn:
    named = {"session_id": node.props["session"], "speaker": node.name, "content": node.text, "at": node.created_at}
    return Turn.model_validate({**node.flat(), **named})
