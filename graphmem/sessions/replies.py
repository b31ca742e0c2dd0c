"""Defines the replies of the operations on sessions and handoffs."""

from datetime import datetime

from pydantic import BaseModel, Field


class Appended(BaseModel):
    added: int


class Turn(BaseModel):
    id: str = Field(description="Ours, for `purge`.")
    session_id: str
    message_id: str
    role: str
    speaker: str
    content: str = Field(description="Its first 4,000 characters.")
    at: datetime


class FoundTurn(Turn):
    score: float
    why: str
    before: list[Turn]
    after: list[Turn]


class FoundTurns(BaseModel):
    results: list[FoundTurn]
    notice: str | None = Field(description="Why meaning was not used, if it was not.")


class Handoff(BaseModel):
    id: str
    scope: str
    goal: str
    decisions: list[str]
    done: list[str]
    next: list[str]
    files: list[str]
    latest: list[str] = Field(default=[], description="What agents were last asked, and what they answered.")
    last_agent: str
    updated_at: datetime
    version: int
