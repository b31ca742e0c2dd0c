"""Defines the replies of the operations on pages. A client loads these without loading the server."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from graphmem.genes.model import Defined
from graphmem.model.relations import Relation
from graphmem.model.wire import Decision, Listing, Outcome, Paged
from graphmem.text.markdown.timeline import Entry

MOST_TRAVERSED = 500
"""The most pages that `traverse_graph` gives."""


class PageSummary(BaseModel):
    id: str
    slug: str
    title: str
    type: str = Field(description="From the front matter; `note` if it names none, and `crystal` for a crystal doc.")
    summary: str
    tags: list[str]
    tokens: int = Field(description="What it costs to load.")
    scope: str
    status: str = Field(description="`active`, `deleted`, `superseded` or `proposed`.")
    version: int
    author: str
    created_at: datetime
    updated_at: datetime
    archived: bool = Field(default=False, description="It is a source, and its crystal answers in its place.")
    source: str | None = Field(default=None, description="The slug that a crystal was distilled from.")
    stale: bool = Field(default=False, description="That source has changed since.")
    mark: str | None = Field(default=None, description="Says so in words, if it is archived or stale.")


class Likeness(BaseModel):
    slug: str
    relation: Relation = Field(description="`repeat`, `contradiction`, or `unsure` if the two may clash.")


class Statement(BaseModel):
    id: str
    text: str
    author: str
    said_at: datetime


class Page(PageSummary):
    content: str = Field(description="As it was written, front matter included.")
    frontmatter: dict[str, Any]
    compiled_truth: str = Field(description="The body above the timeline.")
    timeline: str
    authors: list[str] = Field(description="Its author, and whoever said the same again.")
    statements: list[Statement] = Field(default=[], description="Of a subject: the latest that name it, newest first.")


class PageList(Paged):
    pages: list[PageSummary]


class PageChanged(BaseModel):
    id: str | None
    slug: str
    scope: str
    status: Outcome
    version: int = Field(description="The version that is current now; 0 if there is none.")
    proposal: str | None = Field(default=None, description="Its id, if the change waits for the owner.")


class PageWritten(PageChanged):
    gate: Decision
    waiting_links: list[str] = Field(default=[], description="Links that will connect when their page arrives.")
    ambiguous_links: dict[str, list[str]] = Field(default={}, description="Each went to the first of its pages.")
    similar: list[Likeness] = Field(default=[], description="Other pages that say the same, or the opposite.")


class Slugs(BaseModel):
    slugs: list[str]


class PageVersion(BaseModel):
    version_id: int
    author: str = Field(description="Who made this change.")
    at: datetime
    status: str
    content: str


class PageVersions(Paged):
    versions: list[PageVersion]


class Tags(Paged):
    tags: list[str]


class Timeline(Paged):
    entries: list[Entry]


class NoteWritten(PageWritten):
    path: str = Field(description="Where it is filed in a workspace.")
    length: int = Field(description="In 字: Chinese characters and other words.")


class Note(BaseModel):
    slug: str
    topic: str
    type: str
    date: str
    path: str
    summary: str
    scope: str
    author: str


class Notes(Paged):
    notes: list[Note]
    path: str = Field(description="Where the index goes in a workspace.")
    markdown: str = Field(description="The index of these notes.")


Maker = Literal["draft", "model", "extraction"]


class Dropped(BaseModel):
    rule: str
    fate: Literal["missing", "reversed"] = Field(
        description="`reversed` if the crystal has its words and says the opposite."
    )


class Crystallized(BaseModel):
    slug: str
    source: str
    scope: str
    status: Outcome
    proposal: str | None = Field(description="Its id, if the crystal waits for the owner. So does the archiving.")
    by: Maker
    content: str
    tokens_before: int
    tokens_after: int
    rules: int = Field(description="How many rules and warnings the source has.")
    dropped: list[Dropped] = Field(description="Those of them that the crystal does not hold.")
    route: Defined | None = Field(description="The route that `signals` made or added to.")
    routed: bool = Field(description="A route loads it, or will. If none does, only a search finds it.")


class PageLink(BaseModel):
    from_slug: str = Field(description="A page's slug, or the name of a gene, a route or a skill.")
    to_slug: str
    from_kind: str
    to_kind: str
    link_type: str = Field(description="`links_to` or `mentions` if a text made it; else what its author named.")
    context: str
    link_source: str = Field(description="`text`, or what its author gave: `manual` by default.")
    weight: float
    scope: str
    author: str


class LinkAdded(PageLink):
    status: Outcome


class LinksRemoved(BaseModel):
    status: Outcome
    links: list[PageLink]


class Links(Listing):
    links: list[PageLink]


class TraversedLink(PageLink):
    depth: int


class TraversedPage(BaseModel):
    slug: str
    title: str
    type: str
    depth: int
    links: list[PageLink]


class Traversal(BaseModel):
    nodes: list[TraversedPage]
    links: list[TraversedLink]
    truncated: bool = Field(description=f"It stopped at {MOST_TRAVERSED} pages.")
