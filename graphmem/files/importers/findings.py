"""Define what a reader finds in a source."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from graphmem.files.workspace.model import File
from graphmem.gate.secrets import mask_secrets
from graphmem.genes.model import Gene
from graphmem.model.arguments import LARGEST_PAGE, Name, SessionId, Time
from graphmem.model.nodes import digest
from graphmem.model.wire import Input
from graphmem.pages.duplicates import LONGEST_STATEMENT

Where = Annotated[str, Field(max_length=4200, description="The file or the row that it came from, for the report.")]
Origin = Annotated[Name, Field(description="Tells its file from others that have the same name.")]


class _Found(Input):
    """The fields that every finding has.

    `folders` and `during` say where and when it was said, if that is known. They stay on the caller's machine.
    """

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
    """A finding that an earlier import may have brought, and that the source marks as no longer in force."""

    finding: Document | Statement


@dataclass(frozen=True)
class Holdings:
    """Lists all that one memory file holds, and all that is gone from it."""

    where: str
    origin: str
    held: list[Document | Statement]
    gone: list[Document | Statement]


class Inventory(Input):
    """The identities of the memories in one file, which are digests."""

    where: Where
    origin: str = Field(max_length=100)
    held: list[str]
    dropped: list[str] = Field(description="Those that it marks as no longer in force.")
