"""Defines how rules, identities and the profile are stored, and the props of all statements. A fact is a page."""

from graphmem.model.nodes import CommonProps, Kind


class StatementProps(CommonProps, total=False):
    """The props of anything that `remember` can file: a rule, a fact's page, a strategy or a lesson."""

    said_at: str  # when it was last said, if that is not when it was stored
    about: list[str]  # the subjects that the caller named
    turn: str  # the id of the user's turn that it was heard in
    heard: str  # how far it was the user's own there, as a `Voice`; empty once the owner has confirmed it
    replaces: list[str]  # the ids of what it stands in for while it waits for the owner, or until it expires
    pinned: bool  # of a rule: it never leaves the brief
    user_asked: bool  # of a strategy: it is offered before it has proved itself
    merged: list[str]  # the ids of the repeats that the compaction merged into it
    said_by: str  # the id of the gene or crystal that says it too, for which the compaction removed it
    slimmed_in: int  # the version that this removal made


RULE = Kind("rule", StatementProps)
IDENTITY = Kind("identity")
PROFILE = Kind("profile")
