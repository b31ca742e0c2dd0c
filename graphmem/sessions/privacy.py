"""Tracks which sessions are confidential, so that what is said in them stays with the agent that heard it.

A session that has heard a confidence stays confidential, since its later turns build on it. Only that fact is noted.
"""

from datetime import timedelta

from graphmem.core.context import Context
from graphmem.language.confidentiality import is_confidential
from graphmem.model.nodes import Node, digest, now
from graphmem.sessions.model import MESSAGE, SESSION
from graphmem.store.port import Filter, StateEntry

LONGEST_TURN = timedelta(hours=1)
"""A turn that began longer ago than this is taken to be over."""

_SESSIONS = "confidences"
_WRITES = "private writes"
_MOST_SESSIONS = 50


def note_confidence(ctx: Context, session_id: str, said: str) -> None:
    """Mark a session as confidential if these words of the user's ask for confidence."""
    if is_confidential(said):
        _put_state(ctx, _SESSIONS, session_id, session=digest(session_id))


def is_confidential_session(ctx: Context, session_id: str) -> bool:
    return bool(ctx.store.get_state(_SESSIONS, key=digest(ctx.caller.id, session_id)))


def in_confidence(ctx: Context) -> bool:
    """Say whether the caller is amid a turn of a confidential session. A tool call names none, so any counts."""
    own, lately = [ctx.caller.own_scope], now() - LONGEST_TURN
    noted = {each.data["session"]: each.at for each in ctx.store.get_state(_SESSIONS, scopes=own, limit=_MOST_SESSIONS)}
    if not noted:
        return False
    logged = {each.key: each for each in ctx.find(Filter(kinds=[SESSION], scopes=own, keys=list(noted)))}
    # The turn itself may not be in the log: capture is paused, or it is still on its way.
    if any(at > lately and (key not in logged or at > logged[key].updated_at) for key, at in noted.items()):
        return True
    last = [session.props["last"] for session in logged.values() if session.updated_at > lately]
    return any(turn.props["role"] != "assistant" for turn in ctx.find(Filter(kinds=[MESSAGE], ids=last), whole=False))


def note_private_write(ctx: Context) -> None:
    """Note that the caller asked for a private write, whether or not it then passes the gate."""
    _put_state(ctx, _WRITES, "", seq=ctx.store.head().seq)


def wrote_privately(ctx: Context, since: Node) -> bool:
    """Say whether the caller has asked for a private write since this turn, and so has judged it private."""
    return any(each.data["seq"] >= since.seq for each in ctx.store.get_state(_WRITES, key=digest(ctx.caller.id, "")))


def _put_state(ctx: Context, namespace: str, subject: str, **data: object) -> None:
    ctx.store.put_state(StateEntry(namespace, digest(ctx.caller.id, subject), ctx.caller.own_scope, "", data))
