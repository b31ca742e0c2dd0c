"""What the user says in confidence stays with the agent that heard it, even in that agent's own words.

A session that has heard a confidence stays confidential, since its later turns build on it. Only that fact is noted.
"""

import re
from datetime import timedelta

from graphmem.core.context import Context
from graphmem.model.nodes import Node, digest, now
from graphmem.sessions.model import SESSION
from graphmem.store.port import Filter, StateEntry

_SESSIONS, _WRITES = "confidences", "private writes"
_LONGEST_TURN = timedelta(hours=1)
_MOST_SESSIONS = 50
_THIS, _OTHERS = r"(?:this|that|it)", r"(?:any(?:one|body)|(?:the\ |my\ |any\ )?other(?:s|\ agents?|\ ais?))"
_CONFIDENTIAL = re.compile(
    rf"""(?:^|(?<=[.!?。]))\W{{0,3}}(?:strictly\ )?
        (?:(?:private|confidential)(?:ly)?\ ?(?:[:：>)\]]|[—–]|-(?!\w)|$)|(?:privately|confidential(?:ly)?),)
    |\b(?:(?:private|confidential)\ note|off\ the\ record|in\ (?:strict\ )?confidence(?!\ (?:interval|level|score))
        |for\ (?:your|my)\ eyes\ only|(?:nobody|no[\ -]one)\ else\ (?:should|must|may|can|is\ to|needs\ to)\ know
        |(?:just|only)\ for\ (?:you|your\ eyes)
        |between\ (?:us(?!-|\ and\ (?:the|our|their|an?)\b)|you\ and\ me|the\ two\ of\ us|ourselves)
        |(?:{_THIS}|stays?|just|strictly)\ between\ us|keep\ (?:\w+\ to\ yourself|(?:{_THIS}\ )?quiet)
        |(?:keep\ {_THIS}(?:\ note)?|(?:this|that)(?:'s|\ is|\ stays))
            \ (?:strictly\ )?(?:private|confidential|(?:a\ )?secret)
        |(?:don'?t|do\ not|never)\ (?:tell\ {_OTHERS}|(?:share|mention|repeat)\ (?:\w+\ )?(?:with|to)\ {_OTHERS}
            |(?:share|mention|repeat|remember|record)\ {_THIS}(?=\W*$|[.,:;!]))
    )\b
    |私下|私人(?:笔记|备注|备忘录?)(?![\u4e00-\u9fff])|悄悄|别让(?:别人|其他人|任何人|[他她]们?)知道|[请切]勿外[传泄]|仅限?(?:你我|本人|自己)(?:知|可见|查?看)
    |只告诉你|只有你知|你自己[知记]|(?:^|[，。：\s])(?:私密|机密|保密)[：:，]|[请要得我]保密|是个?秘密
    |(?:别|不要|不能)(?:告诉(?:别人|任何|其他|他|她)|[跟和对](?:别人|任何|其他)|外传|说出去|(?:分享|共享)(?:给|出去|[，。！：]|$))""",
    re.VERBOSE | re.IGNORECASE | re.ASCII | re.MULTILINE,
)


def is_confidential(text: str) -> bool:
    return bool(_CONFIDENTIAL.search(text.replace("’", "'")))


def note_confidence(ctx: Context, session_id: str, said: str) -> None:
    if is_confidential(said):
        _jot(ctx, _SESSIONS, session_id, session=digest(session_id))


def is_confidential_session(ctx: Context, session_id: str) -> bool:
    return bool(ctx.store.get_state(_SESSIONS, key=digest(ctx.caller.id, session_id)))


def in_confidence(ctx: Context) -> bool:
    """Whether the agent is amid a turn of such a session. A tool call names no session, so any counts."""
    own, lately = [ctx.caller.own_scope], now() - _LONGEST_TURN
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
