"""One call before a turn: intent, sources in parallel, fusing, diversity, relevance, budget."""

import secrets
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from functools import partial
from typing import Annotated

from pydantic import BaseModel, Field

from graphmem.call import Call
from graphmem.errors import GraphmemError
from graphmem.memory.arguments import AsOf, Question, SessionId
from graphmem.memory.handoffs import Handoff, current_handoff, handoff_lines, handoff_of
from graphmem.operation import operation
from graphmem.recall import habits, sifting, sources
from graphmem.recall.briefing import Brief, Budget, brief
from graphmem.recall.intent import Plan, read_intent
from graphmem.recall.items import Item, fit, render
from graphmem.recall.sources import Ask
from graphmem.text.tokens import count_tokens

_SOURCES: dict[str, Callable[[Ask], list[Item]]] = {
    "routing and skills": sources.routing,
    "rules": sources.rules,
    "experience": sources.experience,
    "knowledge": sources.knowledge,
}
_HANDOFF_TOKENS = 400
_CLEAR_FIT = 0.85  # a passing remark that memory answers to this well is a task after all


class Candidate(BaseModel):
    id: str
    section: str
    title: str
    score: float


class Stage(BaseModel):
    name: str
    milliseconds: float
    candidates: list[Candidate] = Field(description="What came out of it.")


class Packet(BaseModel):
    id: str
    rendered: str = Field(description="For the prompt. Empty if there is nothing to say.")
    tokens: int
    items: list[Item]
    plan: Plan
    left_out: dict[str, str] = Field(description="Each source that was slow or down, and which.")
    notice: str | None = Field(description="Why meaning was not used, if it was not.")
    stages: list[Stage] | None = Field(description="With `explain`.")


class SessionStart(BaseModel):
    rendered: str = Field(description="The brief, then the handoff note if there is one.")
    tokens: int
    brief: Brief
    handoff: Handoff | None


class _Stages(list[Stage]):
    def run(self, name: str, stage: Callable[[], list[Item]]) -> list[Item]:
        start = time.perf_counter()
        items = stage()
        self.note(name, start, items)
        return items

    def note(self, name: str, start: float, items: Sequence[Item] = ()) -> None:
        candidates = [Candidate.model_validate(dict(item)) for item in items]
        self.append(
            Stage(name=name, milliseconds=round((time.perf_counter() - start) * 1000, 1), candidates=candidates)
        )


@operation("POST /v1/recall")
def recall(
    call: Call,
    message: Question,
    *,
    budget_tokens: Budget = None,
    session_id: Annotated[
        SessionId | None, Field(description="So that follow-ups are understood, and nothing comes twice.")
    ] = None,
    as_of: AsOf = None,
    explain: Annotated[bool, Field(description="Show each stage's candidates, scores and time.")] = False,
) -> Packet:
    """What a turn needs beyond the brief, within a budget: warnings, strategies, skills, experience, pages."""
    budget = call.settings.recall_tokens if budget_tokens is None else budget_tokens
    packet_id, stages, start = _new_id(), _Stages(), time.perf_counter()
    intent = read_intent(call, message, session_id)
    stages.note(f"intent: {intent.plan}", start)
    given = habits.given(call, session_id) if session_id else {}
    found, left_out = _candidates(Ask(call, intent.text, budget, as_of), intent.plan, stages, first=given is None)
    plan: Plan = "task" if found and intent.plan == "small_talk" else intent.plan
    items: list[Item] = []
    if plan != "small_talk":
        # The turns before a follow-up come from the session log, which is private.
        asked = intent.text if call.adviser.may_see(private=True) else message
        items = stages.run("fuse", lambda: sifting.fused(found))
        items = stages.run("diversify", lambda: sifting.diversified(items))
        items = stages.run("relevance", lambda: sifting.relevant(call, asked, items, sifting.bar(found)))
        news = stages.run("not yet given", lambda: _news(call, items, given or {}, today=not as_of))
        items = stages.run("budget", lambda: fit(news, budget, packet_id))
        habits.note_uses(call, (item.id for item in found if item.kind == "gene"))
        if session_id:
            habits.note_given(call, session_id, {**(given or {}), **_marks(news, items)})
    rendered = render(items, packet_id)
    return Packet(
        id=packet_id,
        rendered=rendered,
        tokens=count_tokens(rendered),
        items=items,
        plan=plan,
        left_out=left_out,
        notice=call.index.notice,
        stages=stages if explain else None,
    )


@operation("POST /v1/sessions/{session_id}/start")
def start_session(
    call: Call,
    session_id: SessionId,
    *,
    compacted: Annotated[bool, Field(description="The host has just compacted this session's context.")] = False,
) -> SessionStart:
    """For when a context is new or compacted: the brief and the project's handoff note. Recall then starts afresh.

    A compaction is also the only time when the genes of your brief are ranked anew, by how often you have used them.
    """
    if compacted:
        habits.rerank(call)
    standing, note, packet_id = brief.run(call), current_handoff(call, anywhere=False), _new_id()
    offered = [sources.handoff(note)] if note else []
    items = fit(offered, _HANDOFF_TOKENS, packet_id)
    habits.note_given(call, session_id, _marks(offered, items))
    rendered = "\n".join(filter(None, (standing.rendered, render(items, packet_id))))
    return SessionStart(
        rendered=rendered, tokens=count_tokens(rendered), brief=standing, handoff=note and handoff_of(note)
    )


def _new_id() -> str:
    """Digits always take the same number of tokens, so what fits a budget does not depend on the draw."""
    return f"{secrets.randbelow(10**15):015}"


def _candidates(ask: Ask, plan: Plan, stages: _Stages, *, first: bool) -> tuple[list[Item], dict[str, str]]:
    """From every source, with the handoff note if it is asked for or this is the `first` packet of a session."""
    if not ask.text:
        return [], {}
    note = current_handoff(ask.call, anywhere=plan == "resume") if plan == "resume" or first else None
    if note and plan == "resume":
        ask = replace(ask, text="\n".join([*handoff_lines(note)[:2], ask.text]))
    found, left_out = _fetch(ask, stages)
    if plan == "small_talk" and not any(item.score >= _CLEAR_FIT for item in found):
        return [], left_out
    return [*found, sources.handoff(note)] if note else found, left_out


def _fetch(ask: Ask, stages: _Stages) -> tuple[list[Item], dict[str, str]]:
    start = time.perf_counter()
    if embedder := ask.call.index.embedder:
        embedder.embed([ask.text])  # once: the sources then find it in the embedder's cache
    stages.note("embed", start)

    timed = _Stages()  # apart, since a slow source may still write here after the packet has left
    pool = ThreadPoolExecutor(len(_SOURCES), "graphmem-recall")
    futures = {name: pool.submit(timed.run, name, partial(source, ask)) for name, source in _SOURCES.items()}
    pool.shutdown(wait=False)
    done = wait(futures.values(), ask.call.settings.recall_seconds).done

    items, left_out = [], {}
    for name, future in futures.items():
        error = future.exception() if future in done else TimeoutError()
        if not error:
            items += future.result()
            stages += [stage for stage in timed if stage.name == name]
        elif isinstance(error, TimeoutError | GraphmemError):
            left_out[name] = error.detail if isinstance(error, GraphmemError) else "It was too slow."
        else:
            raise error
    return items, left_out


def _news(call: Call, items: Sequence[Item], given: dict[str, str], *, today: bool) -> list[Item]:
    """Of today's rules, only those that the brief had no room for: any other it holds, or has set aside."""
    if any(item.section in ("strategy", "rule") for item in items):
        standing = brief.run(call)
        no_room = {each.id for each in standing.left_out}
        items = [item for item in items if item.section == "warning" or item.id not in standing.ids]
        items = [item for item in items if item.section != "rule" or item.id in no_room or not today]
    return [item for item in items if given.get(item.mark[0]) != item.mark[1]]


def _marks(offered: Sequence[Item], fitted: Sequence[Item]) -> dict[str, str]:
    """Of the items as they were before any was cut short."""
    sent = {item.mark[0] for item in fitted}
    return dict(item.mark for item in offered if item.mark[0] in sent)
