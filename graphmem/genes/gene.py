"""A gene: a strategy of about 50 tokens, the signals that call for it, and the warnings that go with it."""

import re
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from graphmem.text.form_values import Name, Names, Phrases, Text, distinct

AVOID = r"\*{0,2}(?:A ?VOID|避免)\*{0,2} ?[:：](?:\*\*(?= |$))?"
_PREFIX = re.compile(rf"(?:{AVOID} ?)*+", re.I)

_FIELD_NAMES = {
    "name": "name 名称 名字",
    "signals": "signals signal triggers trigger 信号 触发信号 触发词 触发条件 触发时机",
    "strategy": "strategy strategies 策略 核心策略 执行流程",
    "constraints": "constraints constraint warnings avoid 约束 约束条件 警告 警告信号 避免",
    "requires": "requires require 依赖 前置",
    "conflicts_with": "conflictswith conflicts 冲突 互斥",
    "routes": "routes route 路由",
    "loads": "loads 加载文档",  # not "load" or "加载", with which a step of a strategy may begin
}
_FIELDS = {spelling: field for field, spellings in _FIELD_NAMES.items() for spelling in spellings.split()}


def field_named(label: str) -> str | None:
    """The field that a label means, in English or Chinese and however it is spaced."""
    return _FIELDS.get(re.sub(r"[\s_-]", "", label).casefold())


def _without_prefixes(values: Any) -> Any:
    values = distinct(values)
    if not isinstance(values, list):
        return values
    return [_PREFIX.sub("", value, count=1) if isinstance(value, str) else value for value in values]


class Gene(BaseModel):
    """A short strategy, with the signals that trigger it and the mistakes that it warns of."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: Name = Field(description="What the gene is called, such as RecoverableDelete.")
    signals: Phrases = Field(min_length=1, description="Short phrases, as a user would put a task that needs it.")
    strategy: Text = Field(description="What to do, in two or three sentences.")
    constraints: Annotated[Phrases, BeforeValidator(_without_prefixes)] = Field(
        default=[], description='What to avoid, one mistake each, without the "AVOID:" prefix.'
    )
    requires: Names = Field(default=[], description="Names of the genes that come along with this one.")
    conflicts_with: Names = Field(default=[], description="Names of the genes that cannot apply together with it.")
    routes: Names = Field(default=[], description="Names of the routes whose documents it loads.")
    loads: Names = Field(default=[], description="Names of the crystals, skills and pages that it loads itself.")
