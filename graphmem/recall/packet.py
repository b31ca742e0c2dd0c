"""One call before a turn: intent, sources in parallel, fusing, diversity, relevance, budget."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from functools import partial
from typing import Annotated

from pydantic import Field

from graphmem.core.context import Context
from graphmem.core.operation import operation
from graphmem.errors import GraphmemError
from graphmem.genes.model import GENE
from graphmem.model.arguments import AsOf, Question, SessionId
from graphmem.model.nodes import Node
from graphmem.recall import experience, rerank, session_state, sources
from graphmem.recall.brief import Budget, Opening, build_brief, standing
from graphmem.recall.items import fit, marks, new_packet_id, not_given, render
from graphmem.recall.replies import Candidate, Item, Packet, Plan, Stage
from graphmem.recall.request import Ask, read_intent
from graphmem.sessions.handoffs import current_handoff, handoff_lines
from graphmem.sessions.model import HANDOFF
from graphmem.sessions.privacy import note_confidence
from graphmem.statements.model import RULE
from graphmem.store.port import Filter
from graphmem.store.views import batched_state
from graphmem.text.frames import without_frames
from graphmem.text.tokens import count_tokens

_SOURCES: dict[str, Callable[[Ask], list[Item]]] = {
    "routing and skills": sources.routing,
    "rules": sources.rules,
    "quotations": sources.quotations,
    "guidelines": sources.guidelines,
    "repairs": experience.repairs,
    "experience": experience.experience,
    "knowledge": sources.knowledge,
}
_CLEAR_FIT = 0.85  # a passing remark that memory answers to this well is a task after all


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
    ctx: Context,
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
    budget = ctx.settings.recall_tokens if budget_tokens is None else budget_tokens
    if session_id:  # now, since the agent may write before this turn reaches the log
        note_confidence(ctx, session_id, without_frames(message).strip())
    with batched_state(ctx.store, session_state.slots(ctx, session_id)) as store:
        return _packet(Ask(replace(ctx, store=store), message, budget, as_of, session_id), explain=explain)


def _packet(ask: Ask, *, explain: bool) -> Packet:
    call, message, session_id = ask.ctx, ask.text, ask.session_id
    packet_id, stages, start = new_packet_id(), _Stages(), time.perf_counter()
    intent = read_intent(call, message, session_id)
    stages.note(f"intent: {intent.plan}", start)
    found, left_out = _candidates(replace(ask, text=intent.text), intent.plan, stages)
    given, opening = session_state.given(call, session_id) if session_id else None, Opening.of(call, session_id)
    plan: Plan = "task" if found and intent.plan == "small_talk" else intent.plan
    items: list[Item] = []
    if plan != "small_talk":
        # The turns before a follow-up come from the session log, which is private.
        asked = intent.text if call.llm.may_see(private=True) else message
        items = stages.run("fuse", lambda: rerank.fused(found))
        items = stages.run("diversify", lambda: rerank.diversified(items))
        items = stages.run("relevance", lambda: rerank.relevant(call, asked, items, rerank.bar(found)))
        session_state.note_uses(call, (item.id for item in found if item.kind == GENE))
        session_state.note_in_play(call, session_id, (item.id for item in items))
    if (new_rules := _new_rules(ask, opening)) or plan != "small_talk":
        wanted = [*new_rules, *_news(call, items, opening, today=not ask.as_of)]
        news = stages.run("not yet given", lambda: not_given(wanted, given or {}))
        items = stages.run("budget", lambda: fit(news, ask.budget, packet_id))
        if session_id:
            session_state.note_given(call, session_id, {**(given or {}), **marks(news, items)})
    on_its_own = intent.plan in ("task", "small_talk")  # `do it` is no task to learn from
    session_state.note_sent(call, packet_id, session_id, message if on_its_own else None, items, found)
    call.seen.note_shown(_whole_handoffs(call, items))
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


def _candidates(ask: Ask, plan: Plan, stages: _Stages) -> tuple[list[Item], dict[str, str]]:
    """From every source, with the handoff note if it is asked for or this is the first packet of a session."""
    if not ask.text:
        return [], {}
    if note := _handoff(ask.ctx, anywhere=True) if plan == "resume" else None:
        ask = replace(ask, text="\n".join([*handoff_lines(note)[:2], ask.text]))
    found, left_out = _fetch(ask, stages)
    if plan == "small_talk" and not any(item.score >= _CLEAR_FIT for item in found):
        return [], left_out
    if not note and ask.session_id and session_state.given(ask.ctx, ask.session_id) is None:
        note = _handoff(ask.ctx, anywhere=False)
    return [*found, sources.handoff(note)] if note else found, left_out


def _whole_handoffs(ctx: Context, items: Sequence[Item]) -> Iterator[Node]:
    for item in (each for each in items if each.section == "handoff"):
        yield from (note for note in ctx.store.find(Filter(ids=[item.id])) if sources.handoff(note).text == item.text)


def _handoff(ctx: Context, *, anywhere: bool) -> Node | None:
    read = partial(current_handoff, ctx, anywhere=anywhere)
    return ctx.memo.of(ctx.store.head(), [HANDOFF], ("handoff", ctx.caller, anywhere), read)


def _fetch(ask: Ask, stages: _Stages) -> tuple[list[Item], dict[str, str]]:
    start = time.perf_counter()
    if embedder := ask.ctx.index.embedder:
        embedder.embed([ask.text])  # once: the sources then find it in the embedder's cache
    stages.note("embed", start)

    timed = _Stages()  # apart, since a slow source may still write here after the packet has left
    pool = ThreadPoolExecutor(len(_SOURCES), "graphmem-recall")
    futures = {name: pool.submit(timed.run, name, partial(source, ask)) for name, source in _SOURCES.items()}
    pool.shutdown(wait=False)
    done = wait(futures.values(), ask.ctx.settings.recall_seconds).done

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


def _news(ctx: Context, items: Sequence[Item], opening: Opening | None, *, today: bool) -> list[Item]:
    """Of today's rules, only those that the brief had no room for: any other it holds, or has set aside."""
    if any(item.section in ("strategy", "rule", "guideline") for item in items):
        current = build_brief(ctx)
        items = sources.unsaid(items, current.rendered)
        held, no_room = opening.brief if opening else current.ids, {each.id for each in current.left_out}
        items = [item for item in items if item.section == "warning" or item.id not in held]
        items = [item for item in items if item.section != "rule" or item.id in no_room or not today]
    return [item for item in items if not (opening and item.gist in opening.loaded)]


def _new_rules(ask: Ask, opening: Opening | None) -> list[Item]:
    """A rule holds in every turn, so one that came after the session's brief is given whatever the message."""
    if not opening or ask.as_of:
        return []
    return [sources.new_rule(ask, rule) for rule in standing(ask.ctx, RULE) if rule.id not in opening.rules]
