"""Builds the packet for a turn: it reads the intent, asks all sources, reranks, and fits the budget."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache, partial
from typing import Annotated

from pydantic import Field

from graphmem.core.context import Context
from graphmem.core.operation import operation
from graphmem.errors import GraphmemError
from graphmem.genes.model import GENE
from graphmem.language.hearing import Heard
from graphmem.model.arguments import AsOf, Question, SessionId
from graphmem.model.nodes import Node
from graphmem.pages.model import CRYSTAL
from graphmem.recall import experience, guidelines, rerank, session_state, sources, subjects
from graphmem.recall.brief import Budget, Opening, in_force, outline
from graphmem.recall.items import fingerprints, fit, new_packet_id, not_given, render
from graphmem.recall.replies import Candidate, Item, Packet, Plan, Stage
from graphmem.recall.request import Request, read_intent
from graphmem.recall.statements import newest_first, with_answers, with_updates
from graphmem.sessions.handoffs import current_handoff, handoff_lines
from graphmem.sessions.model import HANDOFF
from graphmem.sessions.privacy import note_confidence
from graphmem.statements.model import RULE
from graphmem.store.port import Filter
from graphmem.store.views import batched_state
from graphmem.text.frames import one_line, without_frames
from graphmem.text.tokens import count_tokens

_SOURCES: dict[str, Callable[[Request], list[Item]]] = {
    "routing and skills": sources.routing,
    "rules": sources.rules,
    "quotations": sources.quotations,
    "guidelines": guidelines.for_prompt,
    "repairs": experience.repairs,
    "experience": experience.experience,
    "knowledge": sources.knowledge,
}
_MOST_THREADS = 1000  # so that no source waits behind those that a slow store holds up
_MOST_REPLACED = 2
_SMALL_TALK_OVERRIDE_SCORE = 0.85  # a passing remark that memory answers this well is a task after all


class _Stages(list[tuple[str, float, list[Item]]]):
    """Records the name, the time and the output of each stage, for `explain`."""

    def run(self, name: str, stage: Callable[[], list[Item]]) -> list[Item]:
        start = time.perf_counter()
        items = stage()
        self.note(name, start, items)
        return items

    def note(self, name: str, start: float, items: Sequence[Item] = ()) -> None:
        self.append((name, round((time.perf_counter() - start) * 1000, 1), list(items)))

    def explained(self) -> list[Stage]:
        return [
            Stage(name=name, milliseconds=took, candidates=[Candidate.model_validate(dict(item)) for item in items])
            for name, took, items in self
        ]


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
    listen: Annotated[bool, Field(description="In a session, ask the agent to `remember` what may last.")] = True,
    explain: Annotated[bool, Field(description="Show each stage's candidates, scores and time.")] = False,
) -> Packet:
    """What a turn needs beyond the brief, within a budget: warnings, strategies, skills, experience, pages."""
    budget = ctx.settings.recall_tokens if budget_tokens is None else budget_tokens
    if session_id:  # now, since the agent may write before this turn reaches the log
        note_confidence(ctx, session_id, without_frames(message).strip())
    with batched_state(ctx.store, session_state.slots(ctx, session_id)) as store:
        return _packet(
            Request(replace(ctx, store=store), message, budget, as_of, session_id), listen=listen, explain=explain
        )


def _packet(request: Request, *, listen: bool, explain: bool) -> Packet:
    """Run the stages of a recall, and record what the session was given."""
    ctx, message, session_id = request.ctx, request.text, request.session_id
    packet_id, stages, start = new_packet_id(), _Stages(), time.perf_counter()
    heard = ctx.gate.listener.hear(without_frames(message).strip())  # first, since that embeds the message too
    intent = read_intent(ctx, message, session_id)
    stages.note(f"intent: {intent.plan}", start)
    searched = replace(request, text=intent.text)
    found, left_out = _candidates(searched, intent.plan, stages)
    given, opening = session_state.given(ctx, session_id) if session_id else None, Opening.of(ctx, session_id)
    overview = subjects.overview(request)
    plan: Plan = "task" if (found or overview or heard.looks_up) and intent.plan == "small_talk" else intent.plan
    items: list[Item] = []
    if plan != "small_talk":
        items = stages.run("fuse", lambda: rerank.fused(found))
        items = stages.run("relevance", lambda: rerank.relevant(items, rerank.least_score(found)))
        items = stages.run("diversify", lambda: rerank.diversified(ctx.settings, items))
        items = stages.run("excerpts", lambda: sources.with_excerpts(searched, items))
        if heard.looks_up:
            items = stages.run(
                "statements", lambda: with_answers(searched, found, items, opening.brief if opening else ())
            )
        items = stages.run("subjects", lambda: subjects.walked(searched, message, [*items, *overview]))
        items = stages.run("updates", lambda: with_updates(request, items))
        session_state.note_uses(ctx, (item.id for item in found if item.kind == GENE))
        session_state.note_in_play(ctx, session_id, (item.id for item in items))
    ask = _request_to_remember(ctx, heard, items) if listen and session_id else None
    room = request.budget - count_tokens(render([], packet_id, ask))
    ask, room = (ask, room) if room >= request.budget // 2 else (None, request.budget)
    if (new_rules := _new_rules(request, opening)) or plan != "small_talk":
        wanted = [*new_rules, *_not_in_context(ctx, items, opening, today=not request.as_of)]
        news = stages.run("not yet given", lambda: not_given(wanted, given or {}))
        items = stages.run("budget", lambda: newest_first(fit(news, room, packet_id)))
        if session_id:
            session_state.note_given(ctx, session_id, {**(given or {}), **fingerprints(news, items)})
    on_its_own = intent.plan in ("task", "small_talk")  # `do it` is no task to learn from
    session_state.note_sent(ctx, packet_id, session_id, message if on_its_own else None, items, found)
    ctx.seen.note_shown(_whole_handoffs(ctx, items))
    rendered = render(items, packet_id, ask)
    return Packet(
        id=packet_id,
        rendered=rendered,
        tokens=count_tokens(rendered),
        items=items,
        plan=plan,
        ask=ask,
        left_out=left_out,
        notice=ctx.index.notice,
        stages=stages.explained() if explain else None,
    )


def _request_to_remember(ctx: Context, heard: Heard, near: Sequence[Item]) -> str | None:
    """Write the line that asks the agent to keep what the message may tell, if `end_turn` will not be sure of it."""
    if not (heard.needs_the_agent and ctx.settings.listen and ctx.caller.has_role("writer")):
        return None
    statements = [each for each in near if each.kind == RULE or each.is_statement][:_MOST_REPLACED]
    named = ", ".join(f"{each.id} ({one_line(each.source)})" for each in statements)
    ask = "- If the user just told you something that lasts, `remember` it in a full sentence that names its subject."
    return f"{ask} Give in `replaces` any of these that it makes untrue: {named}." if named else ask


def _candidates(request: Request, plan: Plan, stages: _Stages) -> tuple[list[Item], dict[str, str]]:
    """Gather every source's items, and say which sources were left out.

    The handoff note comes too if the message asks to resume, or if this is the first packet of a session.
    """
    if not request.text:
        return [], {}
    if note := _handoff(request.ctx, anywhere=True) if plan == "resume" else None:
        request = replace(request, text="\n".join([*handoff_lines(note)[:2], request.text]))
    found, left_out = _fetch(request, stages)
    if not request.as_of and any(item.kind == CRYSTAL for item in found):
        found = guidelines.without_wholes(request, found)
    if plan == "small_talk" and not any(item.score >= _SMALL_TALK_OVERRIDE_SCORE for item in found):
        return [], left_out
    if not note and request.session_id and session_state.given(request.ctx, request.session_id) is None:
        note = _handoff(request.ctx, anywhere=False)
    return [*found, sources.handoff(note)] if note else found, left_out


def _whole_handoffs(ctx: Context, items: Sequence[Item]) -> Iterator[Node]:
    """Yield the handoff notes that these items show in full, and that the caller has therefore seen."""
    for item in (each for each in items if each.section == "handoff"):
        notes = ctx.find(Filter(ids=[item.id], scopes=[item.scope]))  # its project may not be the one in play
        yield from (note for note in notes if sources.handoff(note).text == item.text)


def _handoff(ctx: Context, *, anywhere: bool) -> Node | None:
    """Return the current handoff note, which is cached until any handoff changes."""
    read = partial(current_handoff, ctx, anywhere=anywhere)
    return ctx.memo.of(ctx.store.head(), [HANDOFF], ("handoff", ctx.caller, anywhere), read)


def _fetch(request: Request, stages: _Stages) -> tuple[list[Item], dict[str, str]]:
    """Run all sources. One that is too slow or unavailable is left out, with the reason.

    They run side by side only if they wait for a server. Otherwise threads would just contend for Python's lock.
    """
    ctx, start = request.ctx, time.perf_counter()
    if embedder := ctx.index.embedder:
        embedder.embed([request.text])  # once: the sources then find it in the embedder's cache
    stages.note("embed", start)

    timed = _Stages()  # apart, since a slow source may still write here after the packet has left
    deadline, items, left_out = time.monotonic() + ctx.settings.recall_seconds, [], {}
    runs = {name: partial(timed.run, name, partial(source, request)) for name, source in _SOURCES.items()}
    begun = {name: _threads(os.getpid()).submit(run) for name, run in runs.items() if ctx.store.is_remote}
    for name, run in runs.items():
        try:
            if (seconds := deadline - time.monotonic()) <= 0 and not begun:
                raise TimeoutError
            items += begun[name].result(seconds) if begun else run()
            stages += [stage for stage in timed if stage[0] == name]
        except (TimeoutError, GraphmemError) as error:
            left_out[name] = error.detail if isinstance(error, GraphmemError) else "It was too slow."
    return items, left_out


@cache
def _threads(process: int) -> ThreadPoolExecutor:
    """Return the threads in which a process runs its sources. One is started only if none is idle."""
    return ThreadPoolExecutor(_MOST_THREADS, "graphmem-recall")


def _not_in_context(ctx: Context, items: Sequence[Item], opening: Opening | None, *, today: bool) -> list[Item]:
    """Drop what the agent already has, in its brief or in the host's own files.

    One of today's rules is kept only if it did not fit in the brief, which holds or has set aside every other.
    """
    if any(item.section in ("strategy", "rule", "guideline") for item in items):
        current = outline(ctx)
        items = rerank.without_repeats(items, current.rendered)
        held, no_room = opening.brief if opening else current.ids, current.left_out
        items = [item for item in items if item.section in ("warning", "knowledge") or item.id not in held]
        items = [item for item in items if item.section != "rule" or item.id in no_room or not today]
    return [item for item in items if not (opening and item.gist in opening.loaded)]


def _new_rules(request: Request, opening: Opening | None) -> list[Item]:
    """Return the rules that came after the session's brief. A rule holds in every turn, whatever the message."""
    if not opening or request.as_of:
        return []
    return [sources.new_rule(request, rule) for rule in in_force(request.ctx, RULE) if rule.id not in opening.rules]
