"""Define the request and the reply of an adoption, and apply the edits that it asks for."""

from collections.abc import Collection, Mapping
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from graphmem.files.workspace.model import Passed
from graphmem.genes.model import Gene, Route
from graphmem.review.model import Undone
from graphmem.text.markdown import slim_file

LARGEST_FILE = 300_000  # characters
LARGEST_WORKSPACE = 600_000
MOST_FILES = 1000

Place = Literal["constraint", "identity", "profile", "gene", "warning", "crystal", "page", "repeat", "file", "private"]
Lines = Annotated[list[int], Field(max_length=10_000)]


class HostFile(BaseModel):
    """A file that a host puts in every prompt, or that the routing table of such a file names."""

    path: str = Field(min_length=1, max_length=1000, description="Within its folder, with forward slashes.")
    text: str = Field(max_length=LARGEST_FILE)
    staying: Lines = Field(default=[], description="Lines that must stay in it, such as imports.")
    leaving: Lines = Field(default=[], description="Lines that must leave it: the imports of adopted documents.")
    imported_by: str | None = Field(
        default=None, description="If it is an ordinary document, which is never slimmed: the file that loads it."
    )
    listed: bool = Field(default=False, description="That file names it in its routing table, and does not import it.")
    documents: dict[str, int] = Field(default={}, description="The line of each import that leaves it, by path.")
    local: bool = Field(default=False, description="Git ignores it, so its text must stay out of tracked files.")
    paths: list[str] = Field(
        default=[],
        max_length=100,
        description="If a host loads it only for certain files: their globs. It is not slimmed.",
    )
    recovered: str = Field(
        default="", max_length=LARGEST_FILE, description="Text that an earlier adoption moved out of it into no guide."
    )

    @property
    def whole_text(self) -> str:
        """Return the text followed by what was recovered, as if the file had grown."""
        return f"{self.text}\n\n## {slim_file.ELSEWHERE[0]}\n\n{self.recovered}\n" if self.recovered else self.text


class GuideFolder(BaseModel):
    """Where the moved text goes."""

    name: str = Field(default="agent-guides", pattern=r"^[\w-]{1,100}$")
    taken: dict[str, str] = Field(default={}, description="The files that are there, by path: a digest of each text.")

    @property
    def local(self) -> str:
        """Return the name of the sibling folder for the text of files that git ignores."""
        return f"{self.name}.local"


class Guide(BaseModel):
    """A new Markdown file, with text that has left an instruction file."""

    path: str
    source: str = Field(description="The instruction file.")
    when: str = Field(description="When to read it, as the routing table says.")
    text: str


class Placed(BaseModel):
    file: str
    first_line: int
    last_line: int
    went: Place = Field(description="`file`: it stays there. `private`: and only there.")
    to: str = Field(description="The name of the gene, or the slug of the document that holds it.")


class Slimmed(BaseModel):
    path: str
    tokens_before: int
    tokens_after: int
    kept: list[int] | None = Field(description="The lines that stay. Null if the file is left as it is.")
    added: str = Field(description="What then follows them.")
    reworded: dict[int, str | None] = Field(default={}, description="Lines to replace first. Null removes one.")

    def after(self, text: str) -> str:
        """Return what becomes of the file's text."""
        text = edited(text, self.reworded)
        return text if self.kept is None else slim(text, self.kept, self.added)


class Written(BaseModel):
    slug: str
    kind: str
    title: str
    tokens: int
    paths: list[str] = Field(default=[], description="The globs of the files that it is for, if it is not for all.")


class Adoption(BaseModel):
    status: Literal["planned", "applied", "unchanged", "too_short"] = Field(
        description="`too_short`: no fewer tokens would be resident, so the files are left as they are."
    )
    scope: str
    tokens_before: int
    tokens_after: int = Field(description="The slimmed files, and what the brief gains that they do not hold.")
    tokens_on_one_subject: int = Field(default=0, description="About what twelve prompts on one subject get in all.")
    tokens_on_twelve_subjects: int = Field(default=0, description="The same, if each has a subject of its own.")
    files: list[Slimmed]
    guides: list[Guide] = []
    mended: list[str] = Field(default=[], description="Slimmed files whose moved text was in no tracked file.")
    constraints: list[str] = []
    unpinned: list[str] = Field(default=[], description="Hard constraints that the files no longer state.")
    no_room: list[str] = Field(default=[], description="Rules worded as absolute that did not fit. Recall brings them.")
    identity: str = ""
    profile: str = ""
    genes: list[Gene] = []
    routes: list[Route] = []
    documents: list[Written] = []
    passages: list[Placed] = []
    masked: dict[str, int] = Field(default={}, description="How many secrets were masked in our copy of each file.")
    change: int | None = Field(default=None, description="The number of the Change.")
    ignored: list[Passed] = Field(default=[], description="Files that were left out, and why.")
    unignored: list[str] = Field(default=[], description="Lines added to `.gitignore`, so that git tracks the guides.")
    backup: str | None = Field(default=None, description="The folder that holds the files as they were.")


Outcome = Literal["restored", "merged", "removed"]


class Restored(BaseModel):
    files: dict[str, Outcome] = Field(
        description="`merged`: it keeps the edits made since. `removed`: the adoption made it."
    )
    brain: Undone | None = Field(description="Null if this brain does not hold that adoption.")
    backup: str | None = Field(description="If it is kept: it holds the edited files as they were found.")


def edited(text: str, lines: Mapping[int, str | None]) -> str:
    """Replace these lines of a text, counted from 1. None removes one."""
    replaced = (lines.get(number, line) for number, line in enumerate(text.split("\n"), 1))
    return "\n".join(line for line in replaced if line is not None)


def slim(text: str, kept: Collection[int], added: str) -> str:
    """Return these lines of a text, with a blank line for each gap, and then what is added."""
    wanted, lines = set(kept), text.split("\n")
    shown = [line if n in wanted else "" for n, line in enumerate(lines, 1) if n in wanted or n - 1 in wanted]
    return "\n\n".join(filter(None, ("\n".join(shown).strip("\n"), added))) + "\n"
