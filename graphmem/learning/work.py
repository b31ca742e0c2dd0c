"""Keeping a project's handoff note current from its turns, with nobody writing it."""

from dataclasses import dataclass, replace

from pydantic import BaseModel, Field

from graphmem.call import Call
from graphmem.changes.draft import Draft
from graphmem.gate.secrets import mask_secrets
from graphmem.graph.nodes import Node, digest
from graphmem.memory.handoffs import Handoff, current_handoff, excerpt, handoff_of, revised_handoff
from graphmem.recall.intent import asks_to_resume
from graphmem.text.frames import without_frames
from graphmem.text.words import query_terms

_SHORTEST_GOAL = 3  # search terms: "commit and push" is an errand


class PlanStep(BaseModel):
    step: str = Field(max_length=500)
    done: bool = False


@dataclass(frozen=True)
class Work:
    session_id: str
    request: str
    reply: str
    asks: bool  # the request is for something to be done
    files: list[str]
    plan: list[PlanStep] | None


def follow_work(call: Call, work: Work) -> Handoff | None:
    """A turn counts if it changed files, made a plan, or set its session's task. Most are only talk about those."""
    if not (work.files or work.plan or _opens_a_task(work, current_handoff(call, anywhere=False))):
        return None
    steps = [(mask_secrets(each.step), each.done) for each in work.plan or ()]

    def revise(draft: Draft) -> Handoff:
        before = current_handoff(call, anywhere=False)
        opens = _opens_a_task(work, before)
        note = revised_handoff(
            call,
            before,
            goal=_excerpt(work.request, "user") if opens else None,
            next=None if work.plan is None else [step for step, done in steps if not done],
            done=[step for step, done in steps if done],
            files=list(map(mask_secrets, work.files)),
            latest=[_exchange(call.caller.name, "" if opens else work.request, work.reply)],
        )
        opened = {"opened_in": digest(work.session_id)} if opens else {}
        return handoff_of(draft.save(replace(note, props={**note.props, **opened})).node)

    return call.step("handoff", Handoff).commit(revise)


def _opens_a_task(work: Work, note: Node | None) -> bool:
    """A session's first task is the goal, unless someone has set one on purpose."""
    task = work.request if work.asks or work.files or work.plan else ""
    this_session = digest(work.session_id)
    is_free = not note or not note.text or note.props.get("opened_in", this_session) != this_session
    return is_free and len(query_terms(task[:1000])) >= _SHORTEST_GOAL and not asks_to_resume(task)


def _exchange(agent: str, request: str, reply: str) -> str:
    asked, answered = _excerpt(request, "user"), _excerpt(reply, "assistant")
    said = [f'asked "{asked}"'] if asked else []
    said += [f'{agent} answered "{answered}"'] if answered else []
    return ", and ".join(said)


def _excerpt(text: str, role: str) -> str:
    return excerpt(mask_secrets(without_frames(text)).strip(), role)
