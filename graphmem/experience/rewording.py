"""A language model, if there is one and it may see private text, says better what was put together by rule."""

import re

from pydantic import BaseModel, Field

from graphmem.core.context import Context
from graphmem.gate.decision import screen
from graphmem.text.frames import one_line

_CODE = re.compile(r"`([^`]+)`")
_ASK = (
    "Rewrite this note of an AI agent's as {}, in the language of its tasks. Keep each `command` as it is, and add no"
    " command, fact or name."
)


class _Advice(BaseModel):
    rewritten: str = Field(min_length=1, max_length=600)


def reworded(ctx: Context, text: str, as_what: str) -> str:
    """The text as it is, unless the model's has the same commands and no secret."""
    advice = ctx.llm.ask(_ASK.format(as_what), {"note": text}, _Advice, private=True)
    if advice and set(_CODE.findall(advice.rewritten)) == set(_CODE.findall(text)) and not screen(advice.rewritten):
        return one_line(advice.rewritten)
    return text
