"""End a task, when its agent reports it or when it has fallen idle."""

import json
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Annotated

from pydantic import BaseModel, Field

from graphmem.agents.accounts import as_caller
from graphmem.agents.model import AGENT
from graphmem.core.context import Context
from graphmem.core.draft import Draft
from graphmem.core.operation import operation
from graphmem.errors import InvalidInput
from graphmem.experience import episodes
from graphmem.experience.distillation import Ending, distil
from graphmem.experience.episodes import Attempt, TaskOutcome
from graphmem.experience.feedback import note_outcome
from graphmem.experience.gene_drafts import propose_warnings
from graphmem.experience.lessons import is_advice, mistakes_in, says_what_to_do
from graphmem.experience.model import EXPERIENCE
from graphmem.experience.promotion import Strategy, progress, promote, promote_own
from graphmem.experience.reflection import reflect
from graphmem.experience.repairs import mishaps
from graphmem.experience.revision import project_of
from graphmem.experience.strategies import named, records
from graphmem.language.confidentiality import is_confidential
from graphmem.model.arguments import SessionId
from graphmem.model.links import LinkType
from graphmem.model.nodes import Node, Status, digest, now, stamp
from graphmem.model.wire import Outcome
from graphmem.recall import session_state
from graphmem.sessions.handoffs import Lines, current_handoff, handoff_of, revised_handoff
from graphmem.sessions.model import SESSION
from graphmem.sessions.privacy import in_confidence
from graphmem.sessions.replies import Handoff
from graphmem.statements.remember import remember
from graphmem.statements.replies import Remembered
from graphmem.store.port import Filter
from graphmem.text.frames import one_line, without_frames
from graphmem.text.words import UNIT

_LONGEST_LINE = 500
_SHORTEST_STRATEGY = 4  # words

Statements = Annotated[list[Annotated[str, Field(max_length=1000)]] | None, Field(max_length=10)]


class Offered(BaseModel):
    text: str
    status: Outcome
    slug: str | None
    why: str


class Completed(BaseModel):
    episode: str = Field(description="Its id. `forget` takes it out of every strategy's record.")
    reward: float = Field(description="From -1 to 1. What the user says next may change it.")
    strategies: list[Strategy] = Field(description="Those that the task used or taught.")
    warnings: list[str] = Field(description="What you will be warned of from now on.")
    knowledge: list[Offered] = Field(description="The other lessons, as the gate took them.")
    proposals: list[str] = Field(description="The ids of the warnings that were offered to a gene.")
    handoff: Handoff | None = Field(description="None for a private task.")


class _Ended(BaseModel):
    episode: str
    private: bool
    repeated: bool = False


@operation("POST /v1/tasks/complete", "writer")
def complete_task(
    ctx: Context,
    task: Annotated[str, Field(max_length=_LONGEST_LINE, description="What was asked, in one line.")],
    outcome: TaskOutcome,
    *,
    summary: Annotated[str, Field(max_length=2000, description="What came of it.")] = "",
    lessons: Annotated[Statements, Field(description="What to do or avoid next time, and facts learned.")] = None,
    next: Annotated[Lines, Field(description="What is left to do.")] = None,
    decisions: Annotated[Lines, Field(description="What was decided.")] = None,
    files: Annotated[Lines, Field(description="The files that matter.")] = None,
    strategies: Annotated[Statements, Field(description="Those that you followed, by id or in words.")] = None,
    session_id: SessionId | None = None,
    private: Annotated[bool, Field(description="Leave it out of the handoff, and keep its facts to yourself.")] = False,
) -> Completed:
    """End a task: update the project's handoff note, keep the lessons, and count the strategies that it used."""
    task, summary = (one_line(without_frames(text)) for text in (task, summary))
    if not task:
        raise InvalidInput("`task` is empty. Say in one line what was asked.")
    taught = list(dict.fromkeys(filter(None, (without_frames(text).strip() for text in lessons or ()))))
    ending = Ending(
        task=task,
        outcome=outcome,
        at=now(),
        summary=summary,
        advice=[text for text in taught if is_advice(ctx, text)],
        followed=_followed(ctx, strategies or ()),
        private=private or is_confidential(f"{task}\n{summary}") or in_confidence(ctx),
        report=digest(json.dumps([task, outcome, summary, taught, strategies, session_id, private])),
    )
    ended = _end(ctx, ending, session_id or episodes.likeliest_session(ctx, task))
    facts = [text for text in taught if text not in ending.advice]
    knowledge = [_offer(ctx.step(f"fact {n}", Remembered), text, ended.private) for n, text in enumerate(facts)]
    handoff = None if ended.private else _hand_over(ctx, ending, next, decisions=decisions, files=files)
    proposals = [] if ended.private or outcome != "failure" else propose_warnings(ctx, task, _mistakes(ctx, ending))
    reflect(ctx, ended.episode)
    promote_own(ctx)
    return _reply(ctx, ended.episode, knowledge=knowledge, proposals=proposals, handoff=handoff)


def _followed(ctx: Context, names: Sequence[str]) -> list[Node | str]:
    """A name that is neither a strategy of the caller's nor a new one in words, such as a gene's, counts for none."""
    found = ((name, named(ctx, name)) for name in filter(None, map(one_line, names)))
    return [node or name for name, node in found if node or (_is_a_sentence(name) and says_what_to_do(ctx, name))]


def _is_a_sentence(text: str) -> bool:
    return len(UNIT.findall(text.replace("-", ""))) >= _SHORTEST_STRATEGY


def _end(ctx: Context, ending: Ending, session_id: str | None) -> _Ended:
    def plan(draft: Draft) -> _Ended:
        attempt, recent = episodes.open_attempt(ctx, session_id), episodes.recent_episodes(ctx, ending.at)
        if earlier := _reported_before(ending, attempt, recent):
            return _Ended(episode=earlier.id, private=earlier.props["private"], repeated=True)
        episode = distil(ctx, draft, attempt, ending, recent)
        return _Ended(episode=episode.id, private=episode.props["private"])

    ended = ctx.step("episode", _Ended).commit(plan)
    if not ended.repeated:
        session_state.clear_in_play(ctx, session_id)
        note_outcome(ctx, session_id, ending.outcome, private=ended.private)
    return ended


def _reported_before(ending: Ending, attempt: Attempt, recent: Sequence[Node]) -> Node | None:
    """In the same words, and with nothing from the user in between."""
    same = next((each for each in recent if each.props.get("report") == ending.report), None)
    return same if same and all(turn.seq < same.seq for turn in attempt.said) else None


def _offer(ctx: Context, text: str, private: bool) -> Offered:
    kept = remember.run(ctx, text, layer="knowledge", scope="private" if private else None)
    return Offered(text=text, status=kept.status, slug=kept.slug, why=kept.why)


def _mistakes(ctx: Context, ending: Ending) -> list[str]:
    return [warning for text in ending.advice for warning in mistakes_in(ctx, text)]


def _hand_over(ctx: Context, ending: Ending, steps: list[str] | None, **added: list[str] | None) -> Handoff:
    """A task that is not done becomes the goal, or the next step towards a goal that is there."""
    task, result = ending.task, f"{ending.task}: {ending.summary}" if ending.summary else ending.task

    def is_this_task(line: str) -> bool:
        return episodes.is_same_task(ctx, task, line)

    def plan(draft: Draft) -> Handoff:
        before = current_handoff(ctx, anywhere=True)
        if not (before and any(map(is_this_task, [before.text, *before.props["next"]]))):
            before = current_handoff(ctx, anywhere=False)
        goal = before.text if before and not ("opened_in" in before.props or is_this_task(before.text)) else ""
        left = (before.props["next"] if before else []) if steps is None else steps
        left = [step for step in left if not is_this_task(step)]
        if ending.outcome == "success":
            note = revised_handoff(ctx, before, goal=goal, next=left, done=[result[:_LONGEST_LINE]], **added)
        else:
            latest = [f"{ctx.caller.name} reported {ending.outcome} on {result}"[:_LONGEST_LINE]]
            left = [task, *left] if goal else left
            note = revised_handoff(ctx, before, goal=goal or task, next=left, latest=latest, **added)
        return handoff_of(draft.save(note).node)

    return ctx.step("handoff", Handoff).commit(plan)


def _reply(ctx: Context, episode: str, **shared: object) -> Completed:
    scopes = [ctx.caller.own_scope]
    taught = [link.source for link in ctx.store.links([episode], "in", [LinkType.LEARNED_FROM])]
    used = [link.target for link in ctx.store.links([episode], "out", [LinkType.USED])]
    learned = ctx.store.find(Filter(ids=taught, kinds=EXPERIENCE, scopes=scopes, statuses=[Status.ACTIVE]))
    own = records(ctx) if taught or used else []
    return Completed.model_validate(
        {
            "episode": episode,
            "reward": sum(each.props["reward"] for each in ctx.store.find(Filter(ids=[episode]))),
            "strategies": progress(ctx, [each for each in own if each.strategy.id in (*taught, *used)], own),
            "warnings": list(dict.fromkeys(text for node in learned for text in node.props.get("constraints", ()))),
            **shared,
        }
    )


_IN_FLIGHT = timedelta(minutes=5)  # a turn's time is taken before its write lands


class _IdleEnded(BaseModel):
    episode: str | None = None
    private: bool = False


def end_idle_tasks(ctx: Context) -> int:
    """End every agent's tasks that have been idle for `idle_minutes`, with an unknown outcome. Returns how many."""
    cutoff = now() - timedelta(minutes=ctx.settings.idle_minutes)
    swept = (session_state.noted(ctx, "idle") or {}).get("until")
    since = swept and min(datetime.fromisoformat(swept), cutoff) - _IN_FLIGHT
    idle = ctx.store.find(Filter(kinds=[SESSION], updated_after=since, updated_before=cutoff), order="updated_at")
    agents = ctx.store.find(Filter(kinds=[AGENT], statuses=[Status.ACTIVE])) if idle else []
    acting = replace(ctx, operation="end_idle_task", retry=None)
    calls = {caller.own_scope: replace(acting, caller=caller) for caller in map(as_caller, agents)}
    ended = sum(_end_idle(calls[session.scope], session, cutoff) for session in idle if session.scope in calls)
    session_state.note(ctx, "idle", {"until": stamp(cutoff)})
    promote(ctx)
    return ended


def _end_idle(ctx: Context, session: Node, cutoff: datetime) -> bool:
    ctx = replace(ctx, caller=replace(ctx.caller, project=project_of(ctx, session.name)))

    def plan(draft: Draft) -> _IdleEnded:
        attempt = episodes.open_attempt(ctx, session.name)
        if not attempt.session or attempt.session.updated_at >= cutoff:
            return _IdleEnded()
        if not (attempt.request or attempt.goes_on or mishaps(attempt.turns)):
            return _IdleEnded()
        at = attempt.turns[-1].created_at
        recent = episodes.recent_episodes(ctx, at)
        earlier = episodes.resumed(attempt, recent)
        if not (task := attempt.request or (earlier.name if earlier else "")):
            return _IdleEnded()
        episode = distil(ctx, draft, attempt, Ending(task=task, outcome="unknown", at=at), recent)
        return _IdleEnded(episode=episode.id, private=episode.props["private"])

    if (ended := ctx.commit(plan)).episode:
        session_state.clear_in_play(ctx, session.name)
        note_outcome(ctx, session.name, "unknown", private=ended.private)
        reflect(ctx, ended.episode)
    return bool(ended.episode)
