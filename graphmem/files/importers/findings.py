"""What a reader finds in a source, and what is said of it afterwards."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field
from pydantic.json_schema import SkipJsonSchema

from graphmem.files.workspace.files import File
from graphmem.gate.secrets import mask_secrets
from graphmem.genes.model import Gene
from graphmem.model.arguments import LARGEST_PAGE, Name, SessionId, Time
from graphmem.model.nodes import digest
from graphmem.model.wire import Input
from graphmem.pages.duplicates import LONGEST_STATEMENT

Where = Annotated[str, Field(max_length=4200, description="The file or the row that it came from, for the report.")]
Origin = Annotated[Name, Field(description="Tells its file from others that have the same name.")]


class _Found(Input):
    """`folders` and `during` say where and when it was said, if that is known. They stay on the caller's machine."""

    where: Where
    folders: SkipJsonSchema[tuple[str, ...]] = Field(default=(), exclude=True)
    during: SkipJsonSchema[tuple[datetime, datetime] | None] = Field(default=None, exclude=True)


class Document(_Found):
    """A page, kept whole, or a skill if its file is a `SKILL.md`."""

    kind: Literal["document"] = "document"
    origin: Origin
    file: File
    dropped: str = Field(default="", max_length=LARGEST_PAGE, description="Lines to take out of its earlier versions.")

    @property
    def size(self) -> int:
        return self.file.size + len(self.dropped)

    def identity(self, own_scope: str) -> str:
        return digest(own_scope, self.origin, self.file.path)


class SharedGene(_Found):
    kind: Literal["gene"] = "gene"
    origin: Origin
    gene: Gene

    @property
    def size(self) -> int:
        return len(self.gene.model_dump_json())


class Statement(_Found):
    """One of the agent's own notes."""

    kind: Literal["statement"] = "statement"
    text: str = Field(min_length=1, max_length=LONGEST_STATEMENT)
    layer: Literal["knowledge", "strategy", "experience"] = "knowledge"
    at: Time = None
    bare: str = Field(default="", max_length=LONGEST_STATEMENT, description="Its text without its heading.")

    @property
    def size(self) -> int:
        return len(self.text) + len(self.bare)

    def identity(self, own_scope: str) -> str:
        return digest(own_scope, mask_secrets(self.text))


class Turn(_Found):
    kind: Literal["turn"] = "turn"
    session: SessionId
    role: Literal["user", "assistant"]
    text: str = Field(max_length=1_000_000)
    at: Time = None
    nth: int = Field(default=1, ge=1, description="2 if this is the second time that its session has these words.")

    @property
    def size(self) -> int:
        return len(self.text)


Finding = Document | SharedGene | Statement | Turn


@dataclass(frozen=True)
class Gone:
    """What an earlier import may have brought, and the source marks as no longer in force."""

    finding: Document | Statement


@dataclass(frozen=True)
class Holdings:
    """All that one file holds, and all that is gone from it."""

    where: str
    origin: str
    held: list[Document | Statement]
    gone: list[Document | Statement]


class Omission(BaseModel):
    """What is not carried over, on purpose."""

    where: str
    cause: str
    count: int = 1


class Failure(Omission):
    """What could not be read."""


Standing = Literal["created", "updated", "unchanged", "forgotten", "withdrawn"]


class Brought(BaseModel):
    where: str
    kind: str
    name: str = Field(description="A page's slug, a skill's or a gene's name, or the session of these turns.")
    scope: str
    status: Standing = Field(
        description="`forgotten`: it was forgotten, superseded or purged here, and stays so."
        " `withdrawn`: the source has dropped it, so it is forgotten here too."
    )
    count: int = 1
    note: str | None = None


class Intake(BaseModel):
    agent: str = Field(description="Whose the private things are.")
    new_agent: bool = Field(default=False, description="There was none of that name, and the import makes it.")
    items: list[Brought] = []
    left_out: list[Omission] = Field(default=[], description="What is not carried over, on purpose.")
    failed: list[Failure] = Field(default=[], description="What could not be read. The rest went in.")
    masked: dict[str, int] = Field(default={}, description="How many secrets were masked in our copy of each file.")

    def take(self, other: "Intake") -> None:
        self.new_agent |= other.new_agent
        self.items += other.items
        self.left_out += other.left_out
        self.failed += other.failed
        for where, count in other.masked.items():
            self.masked[where] = self.masked.get(where, 0) + count
