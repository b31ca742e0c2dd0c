"""Decides whether a text passes the write gate.

Secrets and chatter never do, and one yes among five questions admits any other.
"""

import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from graphmem.gate.secrets import MASK, find_secrets
from graphmem.language.hearing import Listener
from graphmem.language.judgment import Judge, Judgment, is_filler
from graphmem.language.llm import LanguageModel, keeps_to
from graphmem.model.progress import Progress
from graphmem.model.relations import Relation
from graphmem.model.wire import QUESTIONS, Answer, Claims, Decision, Reason
from graphmem.search.index import Index

_JUDGE_PROMPT = """Decide whether an AI agent's long-term memory should keep a statement. Give each reason that holds:
it changes_behavior, is a decision, has a rationale worth keeping, or is a stable_fact. Give none for chatter, a
question, passing progress or a one-off request."""

_COMPARE_PROMPT = """Compare a new statement with a known one. repeat: the new says nothing that the known does not.
contradiction: both cannot be true now. unsure: they may clash. distinct: both can be true."""
_SECRET_ADVICE = "Keep it in a `.env` file or a password manager, and write down only where it lives."
_NAME_ARGUMENTS = ("scope", "origin", "agent", "topic", "follows", "imported_by", "encoding", "quirks")
_BODY_ARGUMENTS = ("content", "summary", "detail")
_GROUNDS: dict[Reason, str] = {
    "changes_behavior": "it changes what agents will do",
    "decision": "it is a decision or a commitment",
    "rationale": "it gives a reason worth keeping",
    "stable_fact": "it is a stable fact",
    "user_asked": "the user asked for it",
}


class _Verdict(BaseModel):
    reasons: list[Literal["changes_behavior", "decision", "rationale", "stable_fact"]]


class _Comparison(BaseModel):
    relation: Literal["repeat", "contradiction", "unsure", "distinct"]


def judged(llm: LanguageModel, text: str, own: Judgment, claims: Claims | None, *, private: bool) -> Judgment | None:
    """Ask the language model whether to keep a statement. Return None if that is settled, or if it has no answer.

    It does not choose the layer, so it can make no rule. What it alone admits is knowledge.
    """
    if own.chatter or is_filler(text) or "user_asked" in own.reasons or any(_claims(claims).values()):
        return None
    if not (advice := llm.ask(_JUDGE_PROMPT, {"statement": text}, _Verdict, private=private)):
        return None
    if not advice.reasons:
        return replace(own, layer="none", reasons=frozenset(), why="The language model finds nothing to keep in it.")
    if own.layer == "none":
        own = Judgment("knowledge", "knowledge", False, frozenset(), "The language model finds it worth keeping.")
    return replace(own, reasons=frozenset(advice.reasons))


def compared(llm: LanguageModel, new: str, known: str, own: Relation, *, private: bool) -> Relation:
    """Ask the language model how two statements relate, if the rules leave that open.

    It can confirm a clash that the rules suspect, but not dismiss one. A clash that it alone sees retires nothing.
    """
    if own in (Relation.REPEAT, Relation.CONTRADICTION):
        return own
    if not (advice := llm.ask(_COMPARE_PROMPT, {"new": new, "known": known}, _Comparison, private=private)):
        return own
    if advice.relation == "contradiction":
        return Relation.CONTRADICTION if own == Relation.UNSURE else Relation.UNSURE
    is_repeat = advice.relation == "repeat" and own == Relation.DISTINCT and keeps_to(new, known, share=0)
    return Relation.REPEAT if is_repeat else own


def screen(*texts: str, under: str = "", reasons: Claims | None = None) -> Decision | None:
    """Return the refusal if any of these holds a secret, or if `under` does, which is their slug or title."""
    secret = next(chain(find_secrets(under), *(find_secrets(text, under) for text in texts)), None)
    if not secret:
        return None
    return _refusal(_answers(reasons), f"It holds a secret: {secret.kind}, on line {secret.line}. {_SECRET_ADVICE}")


def screen_statement(text: str, reasons: Claims | None) -> Decision | None:
    """Return the refusal if a statement holds a secret, or held one that a hook has masked and now says nothing."""
    if MASK in text:
        return _refusal(_answers(reasons), f"It holds a secret, which was masked on its way here. {_SECRET_ADVICE}")
    return screen(text, reasons=reasons)


def screen_arguments(arguments: Mapping[str, Any], *, gated: bool) -> Decision | None:
    """Return the refusal if a write's arguments hold a secret. Of a `gated` one, only the names are read."""
    if gated:
        return screen(*set(_names(dict(arguments))), *texts(arguments.get("name")))
    title = arguments.get("slug") or arguments.get("node") or ""
    bodies = [arguments.get(name) for name in _BODY_ARGUMENTS] if title else []
    return screen(*texts(dict(arguments))) or screen(*texts(bodies), under=title)


def texts(value: object) -> Iterator[str]:
    """Yield every string in a plain value."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts(item)


def _names(value: object) -> Iterator[str]:
    """Yield the strings, at any depth, that say where something goes or comes from. Masking one would misfile it."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from texts(item) if key in _NAME_ARGUMENTS else _names(item)
    elif isinstance(value, list):
        for item in value:
            yield from _names(item)


def overruled() -> Decision:
    """Return the decision for a text that an owner admits over the gate's refusal."""
    return _admission({**_answers(None), "user_asked": Answer(answer=True, by="owner")})


def doubted() -> Decision:
    """Return the decision for words of the user's that may last, but that are not kept on a guess."""
    return _refusal(_answers(None), "It was heard in a turn, and may or may not last. An owner can admit it.")


class Gate:
    """Answers the five questions for pages and statements. It loads its judge when that is first needed."""

    def __init__(self, index: Index, cache: Path, progress: Progress) -> None:
        self._index, self._cache, self._progress = index, cache, progress
        self._judge: Judge | None = None
        self._listener: Listener | None = None
        self._loading = threading.Lock()

    @property
    def judge(self) -> Judge:
        with self._loading:
            self._judge = self._judge or Judge(self._index.embedder, self._cache, self._progress)
        return self._judge

    @property
    def listener(self) -> Listener:
        with self._loading:
            self._listener = self._listener or Listener(self._index.embedder)
        return self._listener

    def on_page(self, body: str, passages: Sequence[str], reasons: Claims | None) -> Decision:
        """Decide on a page. The first of its `passages` stands for its meaning.

        Whoever writes one under a slug means to keep it, so the gate doubts only one who says otherwise.
        """
        if not body.strip():
            return _admission(_answers(reasons, ["stable_fact"]))
        if is_filler(body):
            return _refusal(_answers(reasons), "It is chatter: it would tell a later reader nothing.")
        judgment = self.judge.judge(body, passages[:1])
        disowned = _claims(reasons) == dict.fromkeys(QUESTIONS, False)
        own: list[Reason] = [*judgment.reasons] or ([] if disowned else ["stable_fact"])
        return _verdict(_answers(reasons, own), judgment)

    def on_statement(self, judgment: Judgment, reasons: Claims | None, *, by_model: bool) -> Decision:
        """Decide on a statement, from a judgment of it and the caller's own reasons."""
        answers = _answers(reasons, [*judgment.reasons], "model" if by_model else "gate")
        return _refusal(answers, f"It is chatter. {judgment.why}") if judgment.chatter else _verdict(answers, judgment)


def _claims(reasons: Claims | None) -> Mapping[Reason, bool]:
    return reasons if isinstance(reasons, dict) else dict.fromkeys(reasons or (), True)


def _answers(
    reasons: Claims | None, own: Sequence[Reason] = (), judge: Literal["gate", "model"] = "gate"
) -> dict[Reason, Answer]:
    claims = _claims(reasons)
    answers = {question: claims.get(question, False) or question in own for question in QUESTIONS}
    return {
        question: Answer(answer=yes, by="caller" if claims.get(question) == yes else judge)
        for question, yes in answers.items()
    }


def _verdict(answers: dict[Reason, Answer], judgment: Judgment) -> Decision:
    if any(each.answer for each in answers.values()):
        return _admission(answers)
    return _refusal(
        answers, f"None of the five questions got a yes. {judgment.why} If one holds, give it in `reasons`."
    )


def _admission(answers: dict[Reason, Answer]) -> Decision:
    grounds = " and ".join(_GROUNDS[question] for question, each in answers.items() if each.answer)
    return Decision(passed=True, answers=answers, reason=f"Admitted: {grounds}.")


def _refusal(answers: dict[Reason, Answer], reason: str) -> Decision:
    return Decision(passed=False, answers=answers, reason=reason)
