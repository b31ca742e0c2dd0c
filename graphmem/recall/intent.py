"""What a message wants of memory, and so what to search for."""

import re
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from graphmem.call import Call
from graphmem.gate.judgment import is_filler
from graphmem.memory.sessions import latest_turns
from graphmem.recall.routing import route
from graphmem.text.frames import without_frames
from graphmem.text.words import UNIT, fold

Plan = Literal["small_talk", "task", "follow_up", "resume"]

_SHORT = 10  # words, or Chinese characters
_CLEAR_FIT = 0.7
_TURNS_BEFORE, _OF_EACH = 2, 400
_RESUME = re.compile(
    r"\b(?:continue|resume|carry on|keep going|pick (?:it |this )?up|where (?:were|was|are) (?:we|i)|left off|leave off"
    r"|what'?s next|hand-?off)\b|继续|接着|上次(?:做|说|聊)到|(?:做|进行)到哪|接下来做什么"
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
    plan: Plan
    text: str


def read_intent(call: Call, message: str, session_id: str | None) -> Intent:
    message = without_frames(message).strip()
    plan = _own_plan(call, message)
    if not is_filler(message) and (
        advice := call.adviser.ask(_ASK, {"message": message[:2000]}, _Advice, private=False)
    ):
        plan = advice.plan
    if plan not in ("follow_up", "resume"):
        return Intent(plan, message)
    turns = latest_turns(call, session_id, _TURNS_BEFORE + 3) if session_id else []
    before = [
        turn.text[:_OF_EACH] for turn in turns if turn.props["role"] in ("user", "assistant") and turn.text != message
    ]
    if plan == "follow_up" and not before:
        plan = "small_talk" if _is_small_talk(call, message) else "task"
    return Intent(plan, "\n".join([*before[-_TURNS_BEFORE:], message]))


def _own_plan(call: Call, message: str) -> Plan:
    folded = fold(message)
    length = len(UNIT.findall(folded[:1000]))
    if length <= 2 * _SHORT and _RESUME.search(folded):
        return "resume"
    if length <= _SHORT and _REFERS_BACK.search(folded) and not _CLOSES.search(folded):
        return "follow_up"
    return "small_talk" if _is_small_talk(call, message) else "task"


def _is_small_talk(call: Call, message: str) -> bool:
    """A remark that a gene answers to, such as "the disk is full", is more than it looks."""
    if len(message) >= 200 or not call.gate.judge.judge(message).small_talk:
        return False
    return is_filler(message) or not route.run(call, message, threshold=_CLEAR_FIT).genes
