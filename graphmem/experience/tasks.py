"""Ends a task, when its agent reports it or when its session has been idle for too long."""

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
from graphmem.experience import attempts
from graphmem.experience.attempts import Attempt
from graphmem.experience.commits import commit_as
from graphmem.experience.distillation import Ending, distil
from graphmem.experience.episodes import recent_episodes
from graphmem.experience.feedback import note_outcome
from graphmem.experience.gene_drafts import propose_warnings
from graphmem.experience.lessons import is_advice, mistakes_in, says_what_to_do
from graphmem.experience.model import EPISODE, EXPERIENCE, EpisodeProps, StrategyProps
from graphmem.experience.promotion import progress, promote, promote_own
from graphmem.experience.reflection import reflect
from graphmem.experience.repairs import failed_calls
from graphmem.experience.replies import Completed, Offered, TaskOutcome
from graphmem.experience.revision import project_of
from graphmem.experience.strategies import find_strategy, track_records
from graphmem.language.confidentiality import is_confidential
from graphmem.model.arguments import SessionId
from graphmem.model.links import LinkType
from graphmem.model.nodes import Node, Status, digest, now, stamp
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

_MAX_LINE_LENGTH = 500
_MIN_STRATEGY_WORDS = 4
_WRITE_DELAY = timedelta(minutes=5)  # a turn's time is taken before its write lands

_Sentences = Annotated[list[Annotated[str, Field(max_length=1000)]] | None, Field(max_length=10)]


class _Ended(BaseModel):
    episode: str
    private: bool
    repeated: bool = False


@operation("POST /v1/tasks/complete", "writer")
def complete_task(
    ctx: Context,
    task: Annotated[str, Field(max_length=_MAX_LINE_LENGTH, description="What was asked, in one line.")],
    outcome: TaskOutcome,
    *,
    summary: Annotated[str, Field(max_length=2000, description="What came of it.")] = "",
    lessons: Annotated[_Sentences, Field(description="What to do or avoid next time, and facts learned.")] = None,
    next: Annotated[Lines, Field(description="What is left to do.")] = None,
    decisions: Annotated[Lines, Field(description="What was decided.")] = None,
    files: Annotated[Lines, Field(description="The files that matter.")] = None,
    strategies: Annotated[_Sentences, Field(description="Those that you followed, by id or in words.")] = None,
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
    ended = _end(ctx, ending, session_id or attempts.likeliest_session(ctx, task))
    facts = [text for text in taught if text not in ending.advice]
    knowledge = [_remember_fact(ctx.step(f"fact {n}", Remembered), text, ended.private) for n, text in enumerate(facts)]
    handoff = None if ended.private else _update_handoff(ctx, ending, next, decisions=decisions, files=files)
    proposals = [] if ended.private or outcome != "failure" else propose_warnings(ctx, task, _mistakes(ctx, ending))
    reflect(ctx, ended.episode)
    promote_own(ctx)
    return _reply(ctx, ended.episode, knowledge=knowledge, proposals=proposals, handoff=handoff)


def _followed(ctx: Context, names: Sequence[str]) -> list[Node[StrategyProps] | str]:
    """Resolve the strategies that an agent says it followed: each is one of its own, or a new one in words.

    Any other name, such as a gene's, is dropped.
    """
    found = ((name, find_strategy(ctx, name)) for name in filter(None, map(one_line, names)))
    return [node or name for name, node in found if node or (_is_a_sentence(name) and says_what_to_do(ctx, name))]


def _is_a_sentence(text: str) -> bool:
    return len(UNIT.findall(text.replace("-", ""))) >= _MIN_STRATEGY_WORDS


def _end(ctx: Context, ending: Ending, session_id: str | None) -> _Ended:
    """Commit the task's episode, unless this report repeats an earlier one."""

    def plan(draft: Draft) -> _Ended:
        attempt, recent = attempts.open_attempt(ctx, session_id), recent_episodes(ctx, ending.at)
        if earlier := _reported_before(ending, attempt, recent):
            return _Ended(episode=earlier.id, private=earlier.props["private"], repeated=True)
        episode = distil(ctx, draft, attempt, ending, recent)
        return _Ended(episode=episode.id, private=episode.props["private"])

    ended = ctx.step("episode", _Ended).commit(plan)
    if not ended.repeated:
        session_state.clear_in_play(ctx, session_id)
        note_outcome(ctx, session_id, ending.outcome, private=ended.private)
    return ended


def _reported_before(
    ending: Ending, attempt: Attempt, recent: Sequence[Node[EpisodeProps]]
) -> Node[EpisodeProps] | None:
    """Find the episode of a report in the same words, if the user has said nothing since."""
    same = next((each for each in recent if each.props.get("report") == ending.report), None)
    return same if same and all(turn.seq < same.seq for turn in attempt.user_turns) else None


def _remember_fact(ctx: Context, text: str, private: bool) -> Offered:
    kept = remember.run(ctx, text, layer="knowledge", scope="private" if private else None)
    return Offered(text=text, status=kept.status, slug=kept.slug, why=kept.why)


def _mistakes(ctx: Context, ending: Ending) -> list[str]:
    return [warning for text in ending.advice for warning in mistakes_in(ctx, text)]


def _update_handoff(ctx: Context, ending: Ending, steps: list[str] | None, **added: list[str] | None) -> Handoff:
    """Write a task's end into the handoff. An unfinished task becomes the goal, or a step towards it."""
    task, result = ending.task, f"{ending.task}: {ending.summary}" if ending.summary else ending.task

    def is_this_task(line: str) -> bool:
        return attempts.is_same_task(ctx, task, line)

    def plan(draft: Draft) -> Handoff:
        before = current_handoff(ctx, anywhere=True)
        if not (before and any(map(is_this_task, [before.text, *before.props["next"]]))):
            before = current_handoff(ctx, anywhere=False)
        goal = before.text if before and not ("opened_in" in before.props or is_this_task(before.text)) else ""
        left = (before.props["next"] if before else []) if steps is None else steps
        left = [step for step in left if not is_this_task(step)]
        if ending.outcome == "success":
            note = revised_handoff(ctx, before, goal=goal, next=left, done=[result[:_MAX_LINE_LENGTH]], **added)
        else:
            latest = [f"{ctx.caller.name} reported {ending.outcome} on {result}"[:_MAX_LINE_LENGTH]]
            left = [task, *left] if goal else left
            note = revised_handoff(ctx, before, goal=goal or task, next=left, latest=latest, **added)
        return handoff_of(draft.save(note).node)

    return ctx.step("handoff", Handoff).commit(plan)


def _reply(ctx: Context, episode: str, **shared: object) -> Completed:
    """Report what an episode used and taught, together with what the task `shared` with other agents."""
    scopes = [ctx.caller.own_scope]
    taught = [link.source for link in ctx.store.links([episode], "in", [LinkType.LEARNED_FROM])]
    used = [link.target for link in ctx.store.links([episode], "out", [LinkType.USED])]
    learned = ctx.find(Filter(ids=taught, kinds=EXPERIENCE, scopes=scopes, statuses=[Status.ACTIVE]))
    records = track_records(ctx) if taught or used else []
    return Completed.model_validate(
        {
            "episode": episode,
            "reward": sum(each.props["reward"] for each in ctx.find(Filter(ids=[episode], kinds=[EPISODE]))),
            "strategies": progress(ctx, [each for each in records if each.strategy.id in (*taught, *used)], records),
            "warnings": list(dict.fromkeys(text for node in learned for text in node.props.get("constraints", ()))),
            **shared,
        }
    )


def end_idle_tasks(ctx: Context) -> int:
    """End every agent's tasks that have been idle for `idle_minutes`, with an unknown outcome. Return how many."""
    cutoff = now() - timedelta(minutes=ctx.settings.idle_minutes)
    swept = (session_state.read(ctx, "idle") or {}).get("until")
    since = swept and min(datetime.fromisoformat(swept), cutoff) - _WRITE_DELAY
    idle = ctx.find_everywhere(Filter(kinds=[SESSION], updated_after=since, updated_before=cutoff), order="updated_at")
    agents = ctx.find_everywhere(Filter(kinds=[AGENT], statuses=[Status.ACTIVE])) if idle else []
    acting = replace(ctx, operation="end_idle_task")
    contexts = {caller.own_scope: replace(acting, caller=caller) for caller in map(as_caller, agents)}
    ended = sum(_end_idle(contexts[session.scope], session, cutoff) for session in idle if session.scope in contexts)
    session_state.write(ctx, "idle", {"until": stamp(cutoff)})
    promote(ctx)
    return ended


def _end_idle(ctx: Context, session: Node, cutoff: datetime) -> bool:
    """End the task of one idle session, and say whether it had one."""
    ctx = replace(ctx, caller=replace(ctx.caller, project=project_of(ctx, session.name)))

    def plan(draft: Draft) -> Node[EpisodeProps] | None:
        attempt = attempts.open_attempt(ctx, session.name)
        if not attempt.session or attempt.session.updated_at >= cutoff:
            return None
        if not (attempt.request or attempt.goes_on or failed_calls(attempt.turns)):
            return None
        at = attempt.turns[-1].created_at
        recent = recent_episodes(ctx, at)
        earlier = attempts.resumed_episode(attempt, recent)
        if not (task := attempt.request or (earlier.name if earlier else "")):
            return None
        return distil(ctx, draft, attempt, Ending(task=task, outcome="unknown", at=at), recent)

    if episode := commit_as(ctx, ctx.operation, plan):
        session_state.clear_in_play(ctx, session.name)
        note_outcome(ctx, session.name, "unknown", private=episode.props["private"])
        reflect(ctx, episode.id)
    return episode is not None
