"""Finding what was said: by words, meaning, time and speaker, with the turns around each hit."""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Annotated

from pydantic import BaseModel, Field

from graphmem.call import Call
from graphmem.gate.secrets import mask_secrets
from graphmem.graph.links import LinkType, Subgraph
from graphmem.graph.nodes import Kind, Node, now
from graphmem.memory.arguments import Name, Question, SessionId, Time, Until
from graphmem.memory.sessions import Role, kept_since
from graphmem.operation import operation
from graphmem.recall.conversation import REACH, Inquiry, Scored, place_of, score_turns
from graphmem.search.seeds import find_seeds, widening
from graphmem.store.port import Filter, Step
from graphmem.text.words import fold

_LEAST = 0.15
_LISTED_AT_ONCE = 1000


class Turn(BaseModel):
    id: str = Field(description="Ours, for `purge`.")
    session_id: str
    message_id: str
    role: str
    speaker: str
    content: str = Field(description="Its first 4,000 characters.")
    at: datetime


class FoundTurn(Turn):
    score: float
    why: str
    before: list[Turn]
    after: list[Turn]


class FoundTurns(BaseModel):
    results: list[FoundTurn]
    notice: str | None = Field(description="Why meaning was not used, if it was not.")


@operation("POST /v1/sessions/search")
def session_search(
    call: Call,
    query: Annotated[Question, Field(description="Plain text. If it is empty, the latest turns that fit the rest.")],
    limit: Annotated[int, Field(ge=1, le=200)] = 5,
    *,
    session_id: SessionId | None = None,
    speaker: Name | None = None,
    role: Role | None = None,
    since: Time = None,
    until: Until = None,
    window: Annotated[int, Field(ge=0, le=10, description="How many turns to give on each side of a hit.")] = 2,
) -> FoundTurns:
    """Search your own session log."""
    start = max(filter(None, (since, kept_since(call))), default=None)
    props = {name: value for name, value in (("session", mask_secrets(session_id or "")), ("role", role)) if value}

    def wanted(turn: Node) -> bool:
        in_time = (start or turn.created_at) <= turn.created_at <= (until or turn.created_at)
        return in_time and props.items() <= turn.props.items() and fold(speaker or turn.name) == fold(turn.name)

    if query.strip():
        hits = _search(call, query, limit, wanted)
    else:
        tick = timedelta(microseconds=1)  # both bounds count
        which = Filter(
            kinds=[Kind.MESSAGE],
            scopes=[call.caller.own_scope],
            props=props or None,
            updated_after=start and start - tick,
            updated_before=until and until + tick,
        )
        latest = call.store.find(which, order="updated_at", descending=True, limit=_LISTED_AT_ONCE, whole=False)
        latest.sort(key=lambda turn: (turn.created_at, turn.props["place"]), reverse=True)
        hits = [Scored(turn, 0.0, "latest") for turn in filter(wanted, latest)][:limit]

    near = _around(call, [hit.turn.id for hit in hits], window).nodes.values()
    around = {place_of(turn): turn for turn in near if turn.created_at >= (kept_since(call) or turn.created_at)}

    def turns(hit: Node, steps: range) -> list[Turn]:
        near = (around.get((hit.props["session"], hit.props["place"] + step)) for step in steps)
        return [_turn(each) for each in near if each]

    results = [
        FoundTurn(
            **dict(_turn(hit)),
            score=round(score, 4),
            why=why,
            before=turns(hit, range(-window, 0)),
            after=turns(hit, range(1, window + 1)),
        )
        for hit, score, why in hits
    ]
    return FoundTurns(results=results, notice=call.index.notice)


def _search(call: Call, query: str, limit: int, wanted: Callable[[Node], bool]) -> list[Scored]:
    inquiry, scopes = Inquiry.read(query, now().astimezone().date()), [call.caller.own_scope]
    hits: list[Scored] = []
    for candidates in widening(max(limit, 40)):
        seeds = find_seeds(call.index, inquiry.text, [Kind.MESSAGE], scopes, limit=candidates)[Kind.MESSAGE]
        lit = [seed for seed in seeds if seed.evidence >= _LEAST or inquiry.timeliness(seed.node) == 1]
        best = sorted((seed for seed in lit if wanted(seed.node)), key=lambda seed: -seed.evidence)[: 2 * limit + 10]
        near = _around(call, [seed.node.id for seed in best], REACH).nodes
        turns = near | {seed.node.id: seed.node for seed in lit}
        hits = [hit for hit in score_turns(inquiry, turns.values(), lit) if wanted(hit.turn)]
        if len(hits) >= limit or len(lit) < candidates:
            break
    return sorted(hits, key=lambda hit: (-hit.score, place_of(hit.turn)))[:limit]


def _around(call: Call, ids: list[str], window: int) -> Subgraph:
    return call.store.walk(ids, [Step([LinkType.NEXT], "both")] * window, [call.caller.own_scope])


def _turn(node: Node) -> Turn:
    named = {"session_id": node.props["session"], "speaker": node.name, "content": node.text, "at": node.created_at}
    return Turn.model_validate({**node.flat(), **named})
