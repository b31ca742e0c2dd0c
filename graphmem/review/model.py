"""Defines the replies of the operations that review, forget and purge. A client loads these without the server."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from graphmem.model.wire import Decision, Listing, Outcome, Paged


class Touched(BaseModel):
    id: str
    kind: str
    name: str
    slug: str | None
    scope: str
    action: Literal["created", "updated", "deleted", "superseded", "proposed", "settled", "linked", "unlinked"]
    excerpt: str
    since: Literal["undone", "changed"] | None = Field(default=None, description="What has become of this write.")


class Change(BaseModel):
    seq: int
    at: datetime
    agent: str
    operation: str
    items: list[Touched]


class Changes(BaseModel):
    changes: list[Change]
    cursor: int = Field(description="Pass it as `since` to go on from here.")


class Undone(BaseModel):
    undone: list[str] = Field(default=[], description="The names of what is as it was again.")
    proposed: list[str] = Field(default=[], description="It steers other agents, so the owner is asked.")
    kept: list[str] = Field(default=[], description="It has changed again since, so it was left.")


class Forgotten(BaseModel):
    id: str
    kind: str
    name: str
    status: Outcome = Field(description="`proposed` if it steers other agents, and so waits for the owner.")
    is_forgotten: bool = Field(description="Whether it is forgotten now.")


class Related(BaseModel):
    id: str
    kind: str
    scope: str


class Purged(BaseModel):
    id: str
    scope: str
    along: list[Related] = Field(default=[], description="The turns and statements that were erased with it.")
    related: list[Related] = Field(default=[], description="These may speak of it too, and stay. Purge each by its id.")
    out_of_reach: list[str] = Field(description="Where its text may remain, for you to see to.")


Verdict = Literal["accept", "reject", "keep_both"]


class Subject(BaseModel):
    id: str
    kind: str
    name: str
    author: str
    updated_at: datetime


class Proposal(BaseModel):
    id: str
    type: Literal["change", "link", "rule", "conflict", "warning", "tuning"]
    summary: str
    author: str
    scope: str
    created_at: datetime
    before: str = Field(description="What stands now.")
    after: str = Field(description="What is proposed.")
    subjects: list[Subject] = Field(default=[], description="The memories that stand now, and whose they are.")
    step: Literal["long_term", "gene"] | None = Field(default=None, description="Where a promotion takes a strategy.")
    evidence: list[str] = Field(default=[], description="What speaks for it, if it was learned from tasks.")
    stale: bool = Field(description="What it would change has changed since, so it can only be rejected.")


class Proposals(Paged):
    proposals: list[Proposal]


class Settled(BaseModel):
    accepted: list[str] = []
    rejected: list[str] = []
    kept_both: list[str] = []
    stale: list[str] = Field(default=[], description="Left waiting: accepting would undo a later change.")
    withdrawn: list[str] = Field(default=[], description="One side of the conflict had gone, so nothing was done.")
    to_edit: list[str] = Field(default=[], description="The ids of pages that still say what was overruled.")


class GateEntry(BaseModel):
    id: str
    at: datetime
    agent: str
    operation: str
    scope: str
    slug: str | None
    status: Outcome
    gate: Decision
    text: str | None = Field(description="What was refused or merged, unless it held a secret.")
    unsure: bool = Field(default=False, description="It was heard in a turn, and listening could not tell if it lasts.")
    admitted_as: str | None = Field(default=None, description="The id of the memory that an owner made of it.")


class GateLog(Listing):
    entries: list[GateEntry]
