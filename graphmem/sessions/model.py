"""How sessions, their turns and handoffs are stored."""

from typing import NotRequired

from graphmem.model.nodes import CommonProps, Kind


class SessionProps(CommonProps, total=False):
    last: str
    turns: int
    distilled_at: str
    distilled_seq: int


class MessageProps(CommonProps):
    role: str
    session: str
    place: int
    message_id: NotRequired[str]
    keywords: NotRequired[list[str]]
    failed: NotRequired[bool]


class HandoffProps(CommonProps):
    next: list[str]
    decisions: list[str]
    files: list[str]
    latest: list[str]
    done: list[str]


SESSION = Kind("session", SessionProps)
MESSAGE = Kind("message", MessageProps)
HANDOFF = Kind("handoff", HandoffProps)
