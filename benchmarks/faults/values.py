"""What the model is made of."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

SHARED = "shared"


class Who(NamedTuple):
    name: str
    project: str | None = None

    @property
    def scopes(self) -> list[str]:
        """Those in play, narrowest first."""
        return [f"agent:{self.name}", *([f"project:{self.project}"] if self.project else []), SHARED]

    def may_use(self, scope: str) -> bool:
        return scope in self.scopes or scope.startswith("project:")


class Text(NamedTuple):
    word: str
    links_to: str
    tag: str

    def __str__(self) -> str:
        return f"The team keeps its {self.word} records here. See [[{self.links_to}]]. #{self.tag}"


@dataclass(frozen=True)
class State:
    """One version of a page, gene or proposal."""

    says: Any
    status: str = "active"
    tags: tuple[str, ...] = ()
    added_tags: tuple[str, ...] | None = None


@dataclass(eq=False)
class Memory:
    kind: str
    scope: str
    key: Any
    versions: list[State] = field(default_factory=list)
    seq: int = 0

    @property
    def now(self) -> State:
        return self.versions[-1]

    @property
    def active(self) -> bool:
        return bool(self.versions) and self.now.status == "active"


class Ask(NamedTuple):
    """A proposal's key: who asks for a gene to become what, after which version."""

    by: str
    gene: Memory
    version: int
    state: State


Link = tuple[Memory, Memory]


@dataclass
class Change:
    by: str
    wrote: dict[Memory, int] = field(default_factory=dict)
    linked: dict[Link, bool] = field(default_factory=dict)
