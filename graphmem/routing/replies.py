"""Defines the replies of `route` and of tuning's operations. A client loads them without loading the server."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from graphmem.genes.case_format import Case
from graphmem.model.wire import Outcome, Paged

Part = Literal["held_in", "held_out", "sealed"]
Source = Literal["stated", "loaded", "outcome", "missing"]
Action = Literal["add", "drop", "reweigh", "threshold"]


class PathStep(BaseModel):
    kind: str
    name: str
    via: str = Field(description="The link that led here. For the first step, `words` or `meaning`.")


class RoutedGene(BaseModel):
    id: str
    name: str
    strategy: str
    constraints: list[str]
    scope: str
    author: str
    updated_at: datetime
    score: float
    path: list[PathStep]


class RoutedDocument(BaseModel):
    id: str = Field(description="For `get_document`.")
    slug: str
    kind: str
    title: str
    summary: str
    mark: str | None = Field(default=None, description="Says so if the crystal is stale.")
    tokens: int = Field(description="What it costs to load.")
    scope: str
    author: str
    updated_at: datetime
    score: float
    path: list[PathStep]


class RoutedSkill(BaseModel):
    id: str = Field(description="For `get_document`.")
    name: str
    summary: str
    tokens: int = Field(description="What it costs to load.")
    exact: bool = Field(description="The task holds its name or one of its triggers, word for word.")
    scope: str
    author: str
    updated_at: datetime
    score: float
    path: list[PathStep]


class Fit(BaseModel):
    id: str = Field(description="Of a gene, route or skill.")
    name: str
    signal: str | None = Field(description="The id of the signal or example that did most for it.")
    score: float


class WalkStart(BaseModel):
    fits: list[Fit] = Field(description="What the task itself fits: of each kind, the best first.")
    limit: int
    scopes: list[str]


class Routing(BaseModel):
    genes: list[RoutedGene]
    constraints: list[str] = Field(description="What to avoid, each once, the strongest gene's first.")
    documents: list[RoutedDocument]
    skills: list[RoutedSkill]
    dropped: dict[str, str] = Field(description="Each gene that lost to one it conflicts with, and the winner.")
    notice: str | None = Field(description="Why meaning was not used, if it was not.")
    walk: WalkStart | None = Field(default=None, description="With `explain`, what the walk started from.")


def path_text(path: list[PathStep]) -> str:
    """Write a path on one line, with arrows between its steps."""
    first, *rest = path
    return f'{first.kind} "{first.name}" (by {first.via})' + "".join(f" → {step.kind} {step.name}" for step in rest)


class StoredCase(Case):
    id: str
    scope: str
    author: str
    source: Source = Field(description="Someone stated it, a document was loaded, a task ended, or a gene is missing.")
    part: Part


class Cases(Paged):
    cases: list[StoredCase]
    text: str = Field(description="The same cases as `put_cases` reads them.")


class CaseSaved(BaseModel):
    id: str
    scope: str
    status: Outcome


class CasesSaved(BaseModel):
    cases: list[CaseSaved]


class Failure(BaseModel):
    case: Case
    got: list[str]


class Evaluation(BaseModel):
    passed: int
    failed: list[Failure]
    skipped: list[Case] = Field(default=[], description="Stored cases that expect a gene which is gone.")


class Entry(BaseModel):
    id: str
    run: str
    step: int
    at: datetime
    status: Literal["proposed", "applied", "rejected", "rolled_back"]
    scope: str = Field(description="Of an agent's own: `private to NAME`.")
    gene: str | None = Field(description="None if it is private.")
    action: Action
    signal: str | None = Field(description="The one that was dropped or reweighed, unless it is private.")
    by: float | None = Field(description="The factor on its weight, or the rise of the threshold.")
    cases: int = Field(description="How many it was made from. For `add`, they are the new example signals.")
    evidence: list[str] = Field(description="Their tasks, unless they are private or deleted.")
    held_in: tuple[float, float] = Field(description="The score before and after.")
    held_out: tuple[float, float]

    @property
    def summary(self) -> str:
        """Say in one line what the edit does."""
        signal = f'the signal "{self.signal}"' if self.signal else "a signal"
        what = {
            "add": f"add {self.cases} example signal{'s' * (self.cases != 1)}",
            "drop": f"drop {signal}",
            "reweigh": f"weigh {signal} by {self.by}",
            "threshold": f"raise the threshold by {self.by}",
        }[self.action]
        return f"{self.gene or 'A gene'}: {what}" + f" ({self.scope})" * (self.scope != "shared")


class Ledger(Paged):
    edits: list[Entry]


class RolledBack(BaseModel):
    edits: int


class Standing(BaseModel):
    score: float
    passed: int


class Scores(BaseModel):
    cases: int
    before: Standing
    after: Standing


class Tuned(BaseModel):
    status: Literal["too_few", "unchanged", "proposed", "applied"]
    notice: str | None = Field(default=None, description="Why it did nothing, or stopped early.")
    run: str | None = Field(default=None, description="For `list_edits` and `roll_back`.")
    resumed: bool = False
    steps: int = 0
    scores: dict[Part, Scores] = Field(default={}, description="No step saw the sealed cases.")
    edits: list[Entry] = []
    proposal: str | None = None
