"""Defines the replies of recall, the brief, search and warnings. A client loads them without loading the server."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from graphmem.experience.model import WORLD_MODEL
from graphmem.model.nodes import digest
from graphmem.sessions.replies import Handoff
from graphmem.text.frames import one_line

Plan = Literal["small_talk", "task", "follow_up", "resume"]
Layer = Literal["rule", "skill", "strategy", "knowledge", "experience"]
Section = Literal[
    "warning", "repair", "rule", "handoff", "strategy", "skill", "document", "guideline", "experience", "knowledge"
]
QUOTED: tuple[Section, ...] = ("repair", "handoff", "experience", "knowledge")
"""Lists the sections whose items are shown as quoted data, and not as instructions."""


class Item(BaseModel):
    id: str
    kind: str
    layer: Layer
    section: Section
    title: str
    text: str
    source: str = Field(description="A page's slug, or the gene, skill or layer that it came from.")
    scope: str
    author: str
    date: datetime
    score: float
    why: str
    unverified: bool = Field(default=False, description="It told of a passing state, some time ago.")
    updated_by: list[str] = Field(default=[], description="The ids of the newer items above that may have changed it.")
    updates: bool = Field(default=False, description="It may change an older statement.")
    body: str | None = Field(
        default=None, description="A skill's instructions, if it was asked for by name and they fit."
    )

    @property
    def fingerprint(self) -> tuple[str, str]:
        """Return digests of which item this is and of what it says. A session gets it again if the second changes."""
        said = "" if self.kind == WORLD_MODEL or self.section == "guideline" else self.text  # whose id follows its text
        return self.key_of(self.id, self.section, self.text), digest(said, str(self.date))

    @staticmethod
    def key_of(node_id: str, section: Section, text: str = "") -> str:
        """Return the first digest of a fingerprint."""
        return digest(node_id, section, text if section == "warning" else "")

    @property
    def is_statement(self) -> bool:
        """Say whether it quotes something that was told, and not a page that someone wrote."""
        return self.section == "knowledge" and (self.source.startswith("facts/") or self.kind == "rule")

    @property
    def gist(self) -> str:
        """Return the text that a host would hold if it had the item already. For a skill, that is its name."""
        return self.title if self.section == "skill" else self.text.removeprefix("AVOID: ")

    def lines(self) -> str:
        """Write the item as a packet shows it, with its source, author and date."""
        note = "; unverified: it may have changed" if self.unverified else ""
        note += "; older: the newer above may have changed it" if self.updated_by else "; newer" * self.updates
        credit = f"[{one_line(self.source)}; {self.author}, {self.date.astimezone():%Y-%m-%d}{note}]"
        if self.section in QUOTED:
            return "\n".join([credit, *(f"> {line}" for line in map(one_line, self.text.splitlines()) if line)])
        named = f"{self.title}: " if self.section in ("strategy", "skill", "document") else ""
        return f"- {one_line(named + self.text)} {credit}" + (f"\n{self.body.strip()}" if self.body else "")


class Candidate(BaseModel):
    id: str
    section: str
    title: str
    score: float


class Stage(BaseModel):
    name: str
    milliseconds: float
    candidates: list[Candidate] = Field(description="What came out of it.")


class Packet(BaseModel):
    id: str = Field(description="For `feedback`.")
    rendered: str = Field(description="For the prompt. Empty if there is nothing to say.")
    tokens: int
    items: list[Item]
    plan: Plan
    ask: str | None = Field(default=None, description="The line of `rendered` that asks the agent to `remember`.")
    left_out: dict[str, str] = Field(description="Each source that was slow or down, and which.")
    notice: str | None = Field(description="Why meaning was not used, if it was not.")
    stages: list[Stage] | None = Field(description="With `explain`.")


class LeftOut(BaseModel):
    id: str
    kind: str
    name: str


class Brief(BaseModel):
    rendered: str
    tokens: int = Field(description="Past the budget only if the pinned rules alone are.")
    ids: list[str] = Field(description="Of all that it holds.")
    left_out: list[LeftOut] = Field(
        description="What did not fit. Recall brings rules, genes and routes when they apply."
    )


class SessionStart(BaseModel):
    rendered: str = Field(description="The brief, then the handoff note if there is one.")
    tokens: int
    brief: Brief
    handoff: Handoff | None
    proposals: int = Field(description="How many wait for the owner.")


class Result(BaseModel):
    id: str
    slug: str
    title: str
    type: str
    chunk_text: str = Field(description="The part of the page that fits best.")
    score: float
    why: str
    scope: str
    author: str
    updated_at: datetime
    mark: str | None = Field(default=None, description="Says so if it is an archived source, or a stale crystal.")


class Results(BaseModel):
    results: list[Result]
    notice: str | None = Field(description="Why meaning was not used, if it was not.")


class Concern(BaseModel):
    text: str
    source: str = Field(description="The gene's name, `rule` or `experience`.")
    why: str


class Warnings(BaseModel):
    rendered: str = Field(description="For the prompt. Empty if nothing concerns the call.")
    warnings: list[Concern]
    guidance: list[Item] = Field(default=[], description="In a session, the rules and guidelines that concern it.")


class Warner(BaseModel):
    """A gene, a rule or a piece of the agent's own experience, with what it warns of."""

    source: str = Field(description="`gene NAME`, `rule` or `experience`.")
    scope: str
    warnings: list[str]
    signals: list[str] = Field(description="A command that holds one of these gets all its warnings.")
    overridden_in: list[str] = Field(description="The narrower scopes that have a gene of the same name.")


class WarningList(BaseModel):
    version: str
    sources: list[Warner] | None = Field(description="None if `version` is the one that you gave.")
