"""How well a turn answers a question. Talk spreads a subject over several turns, so none is judged alone."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from graphmem.graph.nodes import Node
from graphmem.search.seeds import Seed
from graphmem.text.chunks import estimate_tokens
from graphmem.text.mentions import spoken
from graphmem.text.periods import Period, asks_when, dated_period, relative_period, says_when

REACH = 2
"""How many turns on each side speak for a turn."""

_HINT = 0.5  # what a hint is worth, where a turn's own evidence is worth up to about 1
_FULL_TOKENS = 60  # a shorter turn is often just "Thanks, that's great"
_SCALE = 3  # the turn, its stretch and its session
_EXCHANGE = ("user", "assistant")

Place = tuple[str, int]


class Scored(NamedTuple):
    turn: Node
    score: float
    why: str


@dataclass(frozen=True)
class Inquiry:
    """A question as the log needs it. `text` is what to search for: "yesterday" is found by its date."""

    text: str
    period: Period | None
    asks_when: bool

    @classmethod
    def read(cls, query: str, today: date) -> "Inquiry":
        dated = dated_period(query)
        relative = None if dated else relative_period(query, today)
        text = f"{query} {relative.words}" if relative else query
        return cls(text, dated or relative, asks_when(query))

    def timeliness(self, turn: Node) -> float:
        return self.period.nearness(turn.created_at.astimezone().date()) if self.period else 0


def place_of(turn: Node) -> Place:
    return turn.props["session"], turn.props["place"]


def score_turns(inquiry: Inquiry, turns: Collection[Node], seeds: Iterable[Seed]) -> list[Scored]:
    """By their own evidence, the words of the stretch around them, the best of their session, and the time asked about.

    Hints add less: it answers a question that fits, its speaker is named, it says when, it says much.
    """
    lit = {place_of(seed.node): seed for seed in seeds}
    best_of: defaultdict[str, float] = defaultdict(float)
    for (session, _), seed in lit.items():
        best_of[session] = max(best_of[session], seed.evidence)
    subject = _first_named(inquiry.text, {turn.name for turn in turns if turn.name != turn.props["role"]})

    def scored(turn: Node) -> Scored:
        session, place = place_of(turn)
        own, before = lit.get((session, place)), lit.get((session, place - 1))
        reasons = {
            "the turns around it": _stretch(lit, session, place) - (own.words if own else 0),
            "the question before it": _HINT * before.evidence if before and _answers(turn, before.node) else 0,
            "its time": inquiry.timeliness(turn),
            "its speaker": _HINT * (turn.name == subject),
            "it says when": _HINT * (inquiry.asks_when and says_when(turn.text)),
        }
        substance = _HINT * min(estimate_tokens(turn.text) / _FULL_TOKENS, 1)
        total = (own.evidence + own.words if own else 0) + best_of[session] + substance + sum(reasons.values())
        why = [*(own.why if own else ()), *(reason for reason, worth in reasons.items() if worth > 0.05)]
        return Scored(turn, total / _SCALE, "; ".join(why) or "the turns around it")

    return list(map(scored, turns))


def _stretch(lit: Mapping[Place, Seed], session: str, place: int) -> float:
    """How much of the question these turns hold between them. A word that they repeat counts once."""
    held: dict[str, float] = {}
    for seed in filter(None, (lit.get((session, near)) for near in range(place - REACH, place + REACH + 1))):
        held |= {term: share for term, share in seed.shares.items() if share > held.get(term, 0)}
    return sum(held.values())


def _first_named(question: str, speakers: Iterable[str]) -> str | None:
    """In "what did Ana tell Bo?" it is Ana who spoke."""
    asked = spoken(question)
    named = [(asked.find(spoken(speaker)), -len(speaker), speaker) for speaker in speakers if spoken(speaker) in asked]
    return min(named)[2] if named else None


def _answers(turn: Node, before: Node) -> bool:
    """What a user says to an agent is a request, however it ends."""
    return "?" in before.text or "？" in before.text or (before.props["role"], turn.props["role"]) == _EXCHANGE
