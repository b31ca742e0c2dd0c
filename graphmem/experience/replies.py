"""Defines what this package's operations send and return."""

from datetime import date, datetime
from typing import Literal

from pydantic import BaseModel, Field

from graphmem.model.wire import Listing, Outcome, Paged
from graphmem.routing.replies import CaseSaved
from graphmem.sessions.replies import Handoff
from graphmem.statements.replies import Listened

TaskOutcome = Literal["success", "partial", "failure", "unknown"]
Stage = Literal["experience", "long_term", "gene"]
Verdict = Literal["helpful", "wrong"]
Action = Literal["expired", "merged", "slimmed", "restored"]


class PlanStep(BaseModel):
    step: str = Field(max_length=500)
    done: bool = False


class TurnEnded(Listened):
    handoff: Handoff | None = Field(description="If the turn changed it.")


class Trace(BaseModel):
    id: str
    type: Literal["request", "repair"]
    text: str
    evidence: Literal["thanked", "corrected", "passed", "failed", ""] = Field(description="What followed it.")
    value: float = Field(description="Its share in the episode's reward, from -1 to 1.")


class Episode(BaseModel):
    id: str
    task: str
    outcome: TaskOutcome
    reward: float = Field(description="From -1 to 1.")
    project: str | None = None
    ended_at: datetime
    traces: list[Trace]


class Episodes(Listing):
    episodes: list[Episode]


class Strategy(BaseModel):
    id: str
    text: str
    stage: Stage
    worked: int = Field(description="In how many different tasks.")
    failed: int
    gain: float | None = Field(description="Its tasks' mean reward, less that of like tasks without it.")
    lacks: list[str] = Field(description="What stands between it and the next stage.")
    proposal: str | None = Field(description="Its id, while the owner is asked.")
    page: str | None = Field(description="Its slug in long-term memory.")
    gene: str | None
    skill: str | None = Field(description="Its agent's own, once it keeps working.")


class WorldModel(BaseModel):
    id: str
    name: str = Field(description="Its domain: a project, a program or a topic.")
    text: str
    strategies: list[str] = Field(description="Their ids.")


class Strategies(Paged):
    strategies: list[Strategy]
    world_models: list[WorldModel]


class Offered(BaseModel):
    text: str
    status: Outcome
    slug: str | None
    why: str


class Completed(BaseModel):
    episode: str = Field(description="Its id. `forget` takes it out of every strategy's record.")
    reward: float = Field(description="From -1 to 1. What the user says next may change it.")
    strategies: list[Strategy] = Field(description="Those that the task used or taught.")
    warnings: list[str] = Field(description="What you will be warned of from now on.")
    knowledge: list[Offered] = Field(description="The other lessons, as the gate took them.")
    proposals: list[str] = Field(description="The ids of the warnings that were offered to a gene.")
    handoff: Handoff | None = Field(description="None for a private task.")


class Noted(BaseModel):
    case: CaseSaved | None = Field(description="What `tune` will learn from.")
    notice: str | None = Field(default=None, description="Why there is no case, if there is none.")


class SentItem(BaseModel):
    id: str
    kind: str
    name: str
    verdict: Verdict | None


class SentPacket(BaseModel):
    id: str
    agent: str
    at: datetime
    task: str | None = Field(description="If it is in your own session log.")
    items: list[SentItem] = Field(description="Those that you can see, with the genes that the agent had already.")


class Tidied(BaseModel):
    action: Action
    id: str
    kind: str
    name: str
    scope: str
    why: str
    passages: list[str] = Field(default=[], description="If only these leave it.")
    proposed: bool = Field(description="It is the owner's, so it stays until they accept.")
    change: int | None = Field(description="The number that `undo` takes.")


class Recorded(BaseModel):
    day: date
    scope: str
    slug: str | None = None
    change: int | None = None


class Failure(BaseModel):
    step: str
    scope: str | None
    cause: str


class Compacted(BaseModel):
    dry_run: bool
    started_at: datetime = Field(description="With `agent`, what `undo` takes to undo the whole run.")
    agent: str
    tidied: list[Tidied] = []
    records: list[Recorded] = []
    failed: list[Failure] = Field(default=[], description="The next run tries these again.")
    changes: list[int] = Field(default=[], description="The numbers of the Changes in `tidied` and `records`.")
