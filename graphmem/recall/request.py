"""Work out what a message wants of memory, and run the one search that all sources of a packet share."""

import re
import threading
from dataclasses import dataclass, field
from datetime import datetime

from pydantic import BaseModel

from graphmem.core.context import Context
from graphmem.experience.model import EPISODE, EXPERIENCE, TRACE
from graphmem.language.judgment import is_filler
from graphmem.model.nodes import Kind, Node
from graphmem.pages.model import CHUNK, GUIDELINE
from graphmem.recall.replies import Plan
from graphmem.search.seeds import Seed, find_seeds, widening
from graphmem.sessions.log import latest_turns
from graphmem.sessions.own_experience import own
from graphmem.statements.model import RULE
from graphmem.text.frames import without_frames
from graphmem.text.words import UNIT, fold

POOL = 15
_CANDIDATES: dict[str, int] = {
    CHUNK: next(widening(POOL)),
    GUIDELINE: 48,
    **dict.fromkeys((RULE, *EXPERIENCE), POOL),
    **dict.fromkeys((TRACE, EPISODE), 20),
}


@dataclass(frozen=True)
class Ask:
    ctx: Context
    text: str
    budget: int
    as_of: datetime | None
    session_id: str | None = None
    _found: dict[str, list[Seed]] = field(default_factory=dict, init=False)
    _searching: threading.Lock = field(default_factory=threading.Lock, init=False)

    def seeds(self, kind: Kind) -> list[Seed]:
        """Active ones. The first source to ask searches for them all."""
        call = self.ctx
        with self._searching:
            if not self._found:
                kinds, scopes = list(_CANDIDATES), call.caller.scopes
                self._found.update(
                    find_seeds(call.index, self.text, kinds, scopes, limit=_CANDIDATES, store=call.store)
                )
        return self._found[kind]

    def own(self, kind: Kind) -> list[Node]:
        """All of the caller's that are active, oldest first. For the kinds that seldom change."""
        call = self.ctx
        return call.memo.of(call.store.head(), [kind], ("own", kind, call.caller.own_scope), lambda: own(call, kind))


_SHORT = 10  # words, or Chinese characters
_TURNS_BEFORE, _OF_EACH = 2, 400
_RESUME = re.compile(
    r"^(?:\W|ok|okay|so|now|please|let'?s|(?:can|shall) we)*+"
    r"(?:continue|resume|carry on|keep going|pick (?:it |this )?up)"
    r"\W*(?:$|(?:please|with|on|the|our|from|where|work\w*)\b)"
    r"|\b(?:where (?:were|was) (?:we|i)|(?:we|i|you) (?:left|leave) off|what'?s next)\b"
    r"|^[\W好的请那我们咱]*+(?:继续|接着)(?:\W*$|[吧啊做干写改弄来]|上次|之前|昨天|刚才|工作|任务)|(?:做|说|进行)到哪|接下来做什么"
)
_REFERS_BACK = re.compile(
    r"^\W*(?:yes|yep|yeah|ok|okay|sure|right|fine|agreed|and|then|also|why|how come)\b"
    r"|\b(?:go ahead|go on|go for it|proceed|sounds good|please do|it|that|this|them|those|same|again|one)\b"
    r"|^\W*(?:好|行|可以|对|是的|嗯|没问题|那|为什么|然后)|就这|这么|这样|那个|这个|它|照做|开始吧|做吧|再试|呢\W*$"
)
_CLOSES = re.compile(r"\b(?:thanks?|thx|bye|good ?night|cheers)\b|谢|再见|晚安|辛苦")

_ASK = """Decide what an AI agent's memory should fetch for a user's message. small_talk: nothing, it is a greeting or a
passing remark. resume: it asks to take up earlier work. follow_up: it makes sense only with the turns before it.
task: any other request or question."""


class _Advice(BaseModel):
    plan: Plan


@dataclass(frozen=True)
class Intent:
    """`text` is what to search for. Small talk has none, unless it may be more than it looks."""

    plan: Plan
    text: str


def read_intent(ctx: Context, message: str, session_id: str | None) -> Intent:
    message = without_frames(message).strip()
    filler = is_filler(message)
    advice = None if filler else ctx.llm.ask(_ASK, {"message": message[:2000]}, _Advice, private=False)
    plan = advice.plan if advice else _own_plan(ctx, message)
    before = _turns_before(ctx, message, session_id) if session_id and plan in ("follow_up", "resume") else []
    if plan == "follow_up" and not before:
        plan = "small_talk" if _is_small_talk(ctx, message) else "task"
    return Intent(plan, "" if plan == "small_talk" and (filler or advice) else "\n".join([*before, message]))


def asks_to_resume(message: str) -> bool:
    folded = fold(message[:1000])
    return len(UNIT.findall(folded)) <= 2 * _SHORT and bool(_RESUME.search(folded))


def _turns_before(ctx: Context, message: str, session_id: str) -> list[str]:
    turns = latest_turns(ctx, session_id, _TURNS_BEFORE + 3)
    spoken = [turn.text for turn in turns if turn.props["role"] in ("user", "assistant") and turn.text != message]
    return [text[:_OF_EACH] for text in spoken[-_TURNS_BEFORE:]]


def _own_plan(ctx: Context, message: str) -> Plan:
    folded = fold(message)
    length = len(UNIT.findall(folded[:1000]))
    if asks_to_resume(message):
        return "resume"
    if length <= _SHORT and _REFERS_BACK.search(folded) and not _CLOSES.search(folded):
        return "follow_up"
    return "small_talk" if _is_small_talk(ctx, message) else "task"


def _is_small_talk(ctx: Context, message: str) -> bool:
    return len(message) < 200 and ctx.gate.judge.judge(message).small_talk
