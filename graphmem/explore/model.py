"""Defines the replies of this package's operations."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from graphmem.genes.model import Finding, Gene
from graphmem.model.wire import Outcome, Paged
from graphmem.recall.replies import Brief, Packet
from graphmem.routing.replies import Routing

MOST_LINKS = 200  # that `get_node` lists in each direction
FAN_OUT = 30  # the most links that `explore` follows from one node


class NodeSummary(BaseModel):
    id: str
    kind: str
    name: str
    slug: str | None = Field(description="Of a page, a crystal or a source.")
    subject: str | None = Field(description="Of a subject, its type: `person`, `project`, `system` and so on.")
    made: bool = Field(description="It is a subject that graphmem made. It has no text of its own, and can be merged.")
    fact: bool = Field(description="It is a page that holds one statement.")
    summary: str
    scope: str
    status: str


class FoundNodes(BaseModel):
    nodes: list[NodeSummary]
    notice: str | None = Field(description="Why meaning was not used, if it was not.")


Group = Literal[
    "me", "people", "projects", "subjects", "facts", "rules", "genes", "routes", "crystals", "skills", "pages"
]
"""The kinds by which `known` lists. `me` is what is personal, and `subjects` are those besides people and projects."""


class Said(BaseModel):
    id: str
    text: str
    at: datetime


class KnownItem(NodeSummary):
    text: str | None = Field(description="Of a statement, which is a fact or a rule. All else has only its summary.")
    at: datetime = Field(description="When a statement was said, or when anything else last changed.")
    authors: list[str] = Field(description="Who wrote it, or heard it.")
    heard: bool = Field(description="It was taken from a turn of the user's.")
    turn: str | None = Field(description="That turn's words, if you are the agent that heard it.")
    replaced: list[Said] = Field(default=[], description="The statements that it took the place of.")
    updated_by: list[Said] = Field(default=[], description="The later statements that may have changed it.")
    about: list[str] = []
    aliases: list[str] = []
    pinned: bool = False
    expires_at: datetime | None = None


class Known(Paged):
    subject: KnownItem | None = Field(description="The page that `about` names, if there is one.")
    items: list[KnownItem]
    counts: dict[Group, int] = Field(description="How many there are of each kind, whatever was asked.")


class Neighbour(BaseModel):
    type: str = Field(description="Of the link. Built-in types are in upper case.")
    direction: Literal["out", "in"]
    context: str
    node: NodeSummary


class NodeVersion(BaseModel):
    version: int
    author: str = Field(description="Who made this change.")
    at: datetime
    status: str
    content: str


class NodeDetail(NodeSummary):
    content: str = Field(description="Markdown. A gene or a route comes in the form that `edit_node` takes.")
    gene: Gene | None = Field(description="The fields of a gene, which `edit_node` also takes as JSON.")
    editable: bool = Field(description="You may use `edit_node` on it.")
    version: int
    authors: list[str]
    updated_at: datetime
    links: list[Neighbour]
    truncated: bool = Field(description=f"It has more than {MOST_LINKS} links in one direction.")
    history: list[NodeVersion] = Field(description="Newest first. Signals, constraints and tags have none.")


class NodeEdited(BaseModel):
    id: str
    name: str
    status: Outcome
    version: int


class GraphNode(NodeSummary):
    community: int = Field(description="Among these nodes; 0 is the largest.")


class GraphLink(BaseModel):
    source: str
    type: str = Field(description="Built-in types are in upper case.")
    target: str
    weight: float


class Neighbourhood(BaseModel):
    around: list[str] = Field(description="The ids of the nodes that were asked for.")
    nodes: list[GraphNode]
    links: list[GraphLink] = Field(description="All that run between these nodes.")
    truncated: bool = Field(description=f"It stopped at `limit`, or at the {FAN_OUT} strongest links of a node.")


class Trial(BaseModel):
    agent: str
    with_private: bool = Field(description="False for any agent but you: its private memory was left out.")
    routing: Routing
    packet: Packet = Field(description="It was never sent, so `feedback` takes the task and not this id.")
    budget_tokens: int
    brief_tokens: int = Field(description="What every turn costs besides.")


class TriedTask(BaseModel):
    task: str
    score: float
    takes: bool = Field(description="The gene would be chosen for it. Requirements and conflicts are not followed.")
    others: list[str] = Field(description="The other genes that would be chosen.")


class GeneTrial(BaseModel):
    asked: list[TriedTask]
    taken: list[TriedTask] = Field(description="The cases, and the signals of other genes, that it would take.")
    compared: int = Field(description="How many of those were tried.")
    findings: list[Finding]


class BriefUsage(Brief):
    budget_tokens: int
    sections: dict[str, int] = Field(description="The tokens under each heading.")


class GeneUsage(BaseModel):
    id: str
    name: str
    scope: str
    uses: int = Field(description="How often recall chose it.")
    right: int = Field(description="The cases that speak for it: someone said so, or its task went well.")
    wrong: int = Field(description="The cases that speak against it.")


class Usage(Paged):
    brief: BriefUsage
    genes: list[GeneUsage] = Field(description="The most used first.")


class Stats(BaseModel):
    nodes: dict[str, int] = Field(description="Active nodes that you can see, by kind.")
    pending_embeddings: int = Field(description="Nodes that are found by their words, and not yet by meaning.")
    store: str
    model: str | None = Field(description="What made the vectors.")
    notice: str | None = Field(description="Why there is no search by meaning, if there is none.")
    format: int
    demo: bool
