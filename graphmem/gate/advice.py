"""What the gate asks a language model, and how far it trusts the answers."""

from dataclasses import replace
from typing import Literal

from pydantic import BaseModel

from graphmem.gate.adviser import Adviser
from graphmem.gate.comparison import Relation
from graphmem.gate.judgment import Judgment, Layer, Reason, is_filler

_JUDGE = """Decide where an AI agent's long-term memory should keep a statement.
rule: a standing rule or preference, needed in every turn. skill: the steps of a verified procedure.
strategy: a reusable way of working. knowledge: a fact or a decision. experience: a lesson from doing something.
none: chatter, a question, passing progress or a one-off request.
Unless it is none, give each reason that holds: it changes_behavior, is a decision, has a rationale worth keeping, is a
stable_fact, or the user_asked to remember it."""

_COMPARE = """Compare a new statement with a known one. repeat: the new says nothing that the known does not.
contradiction: both cannot be true now. unsure: they may clash. distinct: both can be true."""


class _Placement(BaseModel):
    layer: Layer
    reasons: list[Reason]


class _Comparison(BaseModel):
    relation: Literal["repeat", "contradiction", "unsure", "distinct"]


def judged(adviser: Adviser, text: str, own: Judgment, *, private: bool) -> Judgment | None:
    """The model may refuse what the gate would keep, but a caller's reasons then still admit it. Filler stays out."""
    advice = None if is_filler(text) else adviser.ask(_JUDGE, {"statement": text}, _Placement, private=private)
    if not advice or (advice.layer == "none") == bool(advice.reasons):
        return None
    if advice.layer == "none":
        return replace(own, layer="none", reasons=frozenset(), why="The language model finds nothing to keep in it.")
    why = f"The language model places it in {advice.layer}."
    return Judgment(advice.layer, advice.layer, chatter=False, reasons=frozenset(advice.reasons), why=why)


def compared(adviser: Adviser, new: str, known: str, own: Relation, *, private: bool) -> Relation:
    """It settles what the rules leave open. What they take for a clash is never merged on its word."""
    if own in (Relation.REPEAT, Relation.CONTRADICTION):
        return own
    advice = adviser.ask(_COMPARE, {"new": new, "known": known}, _Comparison, private=private)
    return own if not advice or (own, advice.relation) == (Relation.UNSURE, "repeat") else Relation(advice.relation)
