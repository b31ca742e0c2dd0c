"""The end of a turn: it is logged, what the user told is offered to the gate, and the handoff follows the work."""

from dataclasses import replace
from typing import Annotated

from pydantic import BaseModel, Field

from graphmem.call import Call
from graphmem.gate.judgment import asked_to_remember
from graphmem.gate.secrets import mask_secrets
from graphmem.graph.nodes import Kind, Node
from graphmem.hosts.tool_log import successes
from graphmem.learning.listening import Told, listen
from graphmem.learning.work import PlanStep, Work, follow_work
from graphmem.memory.arguments import SessionId, Time
from graphmem.memory.confidence import is_confidential, is_confidential_session, wrote_privately
from graphmem.memory.handoffs import Handoff, Lines
from graphmem.memory.remembering import Remembered, keep_statement
from graphmem.memory.sessions import Appended, Message, append_messages, gist, session_node, turn_nodes
from graphmem.memory.user_consent import Hearing, hearing_of
from graphmem.operation import operation
from graphmem.store.port import Filter
from graphmem.text.frames import without_frames

Said = Annotated[str, Field(max_length=1_000_000)]


class TurnEnded(BaseModel):
    remembered: list[Remembered] = Field(description="The user's facts and preferences, as the gate took them.")
    handoff: Handoff | None = Field(description="If the turn changed it.")


@operation("POST /v1/sessions/{session_id}/turns", "writer", gated=True)
def end_turn(
    call: Call,
    session_id: SessionId,
    request: Annotated[Said, Field(description="What the user said. It is logged, unless it just was.")],
    reply: Said,
    *,
    calls: Annotated[Lines, Field(description="The commands that worked and are not logged yet, in order.")] = None,
    files: Annotated[Lines, Field(description="Those that the turn changed.")] = None,
    plan: Annotated[list[PlanStep] | None, Field(max_length=30, description="The agent's to-do list.")] = None,
    at: Time = None,
) -> TurnEnded:
    """Log a turn, keep the facts and preferences that the user stated, and bring the project's handoff up to date.

    Nothing is shared from a session that has heard a confidence, or a turn in which the agent wrote privately.
    """
    request = without_frames(request).strip()
    turn, was_logged = _log(call, session_id, request, calls or [], reply, at)
    if request and not turn:  # it was purged, or is too old to keep
        return TurnEnded(remembered=[], handoff=None)
    chose_privacy = turn is not None and was_logged and wrote_privately(call, since=turn)
    private = chose_privacy or is_confidential_session(call, session_id)
    heard = listen(call.gate.judge, request)
    shares_manner = not (chose_privacy or is_confidential(request))  # "answer in Chinese" gives nothing away
    remembered: list[Remembered] = []
    if turn and heard.told and call.settings.listen:
        hearing = hearing_of(call, turn)
        for n, told in enumerate(heard.told):
            is_private = private and not (shares_manner and told.manner)
            remembered.append(_keep(call.step(f"told {n}", Remembered), told, hearing, private=is_private))
    work = Work(session_id, request, reply, heard.asks, files or [], plan)
    # Outside a repository, work is personal as often as not, and its handoff would go to every agent.
    handoff = follow_work(call, work) if call.caller.project and not private else None
    return TurnEnded(remembered=remembered, handoff=handoff)


def _log(call: Call, session_id: str, request: str, calls: list[str], reply: str, at: Time) -> tuple[Node | None, bool]:
    """Log the exchange. Return the user's turn, unless the log keeps it out, and whether it was there before."""
    session = session_node(call, session_id)
    users = Filter(kinds=[Kind.MESSAGE], scopes=[session.scope], props={"session": session.name, "role": "user"})
    last = call.store.find(users, order="seq", descending=True, limit=1, whole=False)
    logged = next((turn for turn in last if gist("user", turn.text) == gist("user", mask_secrets(request))), None)
    worked = [Message(role="tool", content=successes(calls), at=at, failed=False)] if calls else []
    messages = [Message(role="user", content=request, at=at), *worked, Message(role="assistant", content=reply, at=at)]
    append_messages.run(call.step("log", Appended), session_id, messages[1:] if logged else messages)
    if logged:
        return logged, True
    keys = [turn.key for turn in turn_nodes(call, session, messages[:1])]
    found = call.store.find(Filter(kinds=[Kind.MESSAGE], scopes=[session.scope], keys=keys), whole=False)
    return next(iter(found), None), False


def _keep(call: Call, told: Told, hearing: Hearing, *, private: bool) -> Remembered:
    """Nobody chose to keep this, so it is written as a writer's even if the token is an owner's."""
    asked = asked_to_remember(told.text)
    scope = "private" if private else call.caller.project if told.local else None
    call = replace(call, caller=replace(call.caller, role="writer"))
    return keep_statement(call, asked or told.text, ["user_asked"] if asked else None, scope=scope, hearing=hearing)
