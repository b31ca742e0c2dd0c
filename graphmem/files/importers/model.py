"""Define the report of an import from another program."""

from typing import Literal

from pydantic import BaseModel, Field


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
            self.count_masked(where, count)

    def count_masked(self, where: str, count: int) -> None:
        if count:
            self.masked[where] = self.masked.get(where, 0) + count
