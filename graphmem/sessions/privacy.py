"""What the user says in confidence stays with the agent that heard it, even in that agent's own words.

A session that has heard a confidence stays confidential, since its later turns build on it. Only that fact is noted.
"""

from datetime import timedelta

from graphmem.core.context import Context
from graphmem.language.confidentiality import is_confidential
from graphmem.model.nodes import Node, digest, now
from graphmem.sessions.model import SESSION
from graphmem.store.port import Filter, StateEntry

_SESSIONS, _WRITES = "confidences", "private writes"
LONGEST_TURN = timedelta(hours=1)
_MOST_SESSIONS = 50


def note_confidence(ctx: Context, session_id: str, said: str) -> None:
    if is_confidential(said):
        _jot(ctx, _SESSIONS, session_id, session=digest(session_id))


def is_confidential_session(ctx: Context, session_id: str) -> bool:
    return bool(ctx.store.get_state(_SESSIONS, key=digest(ctx.caller.id, session_id)))


def in_confidence(ctx: Context) -> bool:
    """Whether the agent is amid a turn of such a session. A tool call names no session, so any counts."""
    own, lately = [ctx.caller.own_scope], now() - LONGEST_TURN
    noted = {each.data["session"]: each.at for each in ctx.store.get_state(_SESSIONS, scopes=own, limit=_MOST_SESSIONS)}
    if not noted:
        return False
    logged = {each.key: each for each in ctx.store.find(Filter(kinds=[SESSION], scopes=own, keys=list(noted)))}
    # The turn itself may not be in the log: capture is paused, or it is still on its way.
    if any(at > lately and (key not in logged or at > logged[key].updated_at) for key, at in noted.items()):
        return True
    last = [session.props["last"] for session in logged.values() if session.updated_at > lately]
    return any(turn.props["role"] != "assistant" for turn in ctx.store.find(Filter(ids=last), whole=False))


def note_private_write(ctx: Context) -> None:
    """Whether or not it then passes the gate."""
    _jot(ctx, _WRITES, "", seq=ctx.store.head().seq)


def wrote_privately(ctx: Context, since: Node) -> bool:
    """An agent that chose to has judged the turn to be private, whatever its words."""
    return any(each.data["seq"] >= since.seq for each in ctx.store.get_state(_WRITES, key=digest(ctx.caller.id, "")))


def _jot(ctx: Context, book: str, subject: str, **data: object) -> None:
    ctx.store.put_state(StateEntry(book, digest(ctx.caller.id, subject), ctx.caller.own_scope, "", data))
