"""Defines how sessions, their turns and handoffs are stored."""

from typing import NotRequired

from graphmem.model.nodes import CommonProps, Kind


class CopyProps(CommonProps, total=False):
    """The props of a turn, and of anything that was made from one."""

    forgotten_with: list[str]  # the ids of the forgotten statements that it holds


class SessionProps(CommonProps):
    last: str  # the id of its last turn
    turns: int  # how many it has had, which is the place of the next
    purged: NotRequired[list[str]]  # the keys and fingerprints of purged turns, which may not be logged again
    distilled_at: NotRequired[str]  # the time of the last turn that an episode was made from
    distilled_seq: NotRequired[int]  # the brain's last Change at that moment


class MessageProps(CopyProps):
    role: str
    session: str  # the session's id as the host gave it, with secrets masked
    place: int  # its position in the session, from 0
    message_id: str
    keywords: NotRequired[list[str]]  # its date in words, by which a search finds it
    failed: NotRequired[bool]  # of a tool's turn
    imported: NotRequired[bool]  # it came from a transcript, and not while it was said


class HandoffProps(CommonProps):
    """The props of a handoff, which are mostly its lists. Its goal is its text."""

    next: list[str]
    decisions: list[str]
    files: list[str]
    latest: list[str]  # the last exchanges, a line each
    done: list[str]
    opened_in: NotRequired[str]  # if the goal was taken from a turn: the key of that turn's session
    withheld: NotRequired[list[str]]  # the lines that tell of a forgotten memory, each as "ID PART LINE"


SESSION = Kind("session", SessionProps)
MESSAGE = Kind("message", MessageProps)
HANDOFF = Kind("handoff", HandoffProps)
