"""Scopes say who may see a node, and a caller's role and grants say what it may do."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Literal

from graphmem.errors import Forbidden, InvalidInput
from graphmem.text.words import fold

SHARED = "shared"
SYSTEM = "system"
"""This scope holds the agents, and the Changes that concern nobody. No caller ever has it in play."""

_WIDEST_FIRST = (SHARED, "machine", "project", "user", "agent", SYSTEM)
_NAME = re.compile(r"[^\s\x00-\x1f*]{1,200}")


def scope_of(family: str, name: str) -> str:
    """Return the scope of a project, a machine, a person or an agent with this name."""
    name = "-".join(fold(name).split())
    if not _NAME.fullmatch(name):
        raise InvalidInput(f"A {family} needs a name of 1 to 200 characters, without `*`.")
    return f"{family}:{name}"


def parse_scope(text: str) -> str:
    """Return the scope that a caller's text names in full, or raise InvalidInput."""
    family, _, name = (part.strip() for part in fold(text).partition(":"))
    if family == SHARED and not name:
        return SHARED
    if family not in ("project", "machine", "user", "agent"):
        raise InvalidInput(
            "A scope is `shared`, `private`, `personal`, `project:NAME`, `machine:NAME`, `user:NAME` or `agent:NAME`."
        )
    return scope_of(family, name)


def is_scope(text: str) -> bool:
    return text.partition(":")[0] in _WIDEST_FIRST


def narrowness(scope: str) -> int:
    """Rank a scope: the higher the number, the fewer can see it."""
    return _WIDEST_FIRST.index(scope.partition(":")[0])


def narrowest(*scopes: str) -> str:
    return max(scopes, key=narrowness)


def common(*scopes: str) -> str:
    """Return the one scope that these all are, or else `shared`."""
    return scopes[0] if len(set(scopes)) == 1 else SHARED


def is_private(scope: str) -> bool:
    """Say whether a scope is one agent's or one person's. No grant or role opens it to another."""
    return scope.startswith(("agent:", "user:"))


def is_agents_own(scope: str) -> bool:
    """Say whether only one agent sees a scope, so that nothing in it can steer another."""
    return scope.startswith("agent:")


def reach(scope: str) -> tuple[str, ...]:
    """List the scopes in which the names in a text of this scope resolve, narrowest first.

    All its readers can see those.
    """
    return (scope,) if scope == SHARED else (scope, SHARED)


def audience(scope: str) -> str:
    """Say in words who can see a scope."""
    family, _, name = scope.partition(":")
    return {
        SHARED: "every agent",
        "project": f"agents working in the project {name}",
        "machine": f"agents on the machine {name}",
        "user": f"agents that work for {'the owner' if name == OWNER else name}",
        "agent": f"only {name}",
    }[family]


Role = Literal["reader", "writer", "owner"]
_RANKS: tuple[Role, ...] = ("reader", "writer", "owner")

OWNER = "owner"
"""The agent that every brain starts with, and the person at the terminal, whom agents work for by default."""

EVERYWHERE = ("project:*", "machine:*")
"""The grants of an agent that is limited to no project or machine."""


@dataclass(frozen=True)
class Caller:
    """Describes the agent that makes a call.

    `grants` are patterns of the project and machine scopes that it may use. `project` and `machine` are those in play.
    """

    id: str
    name: str
    role: Role
    grants: tuple[str, ...]
    project: str | None = None
    machine: str | None = None
    speaks_for_user: bool = False
    signed_in: bool = False  # by a browser's temporary token
    user: str = OWNER  # the person that it works for

    @property
    def own_scope(self) -> str:
        return f"agent:{self.name}"

    @property
    def user_scope(self) -> str:
        return f"user:{self.user}"

    @property
    def scopes(self) -> tuple[str, ...]:
        """List the scopes in play, narrowest first."""
        return tuple(filter(None, (self.own_scope, self.user_scope, self.project, self.machine, SHARED)))

    def has_role(self, role: Role) -> bool:
        return _RANKS.index(self.role) >= _RANKS.index(role)

    def may_use(self, scope: str) -> bool:
        """Say whether it may read and write in a scope, in play or not."""
        if is_private(scope):
            return scope in (self.own_scope, self.user_scope)
        return scope == SHARED or any(fnmatchcase(scope, grant) for grant in self.grants)

    def speaks_for_user_in(self, scope: str) -> bool:
        """Say whether it can pass on the user's consent there. A limited token cannot, where all projects listen."""
        is_everywhere = scope in (SHARED, self.user_scope)
        in_reach = set(EVERYWHERE) <= set(self.grants) if is_everywhere else self.may_use(scope)
        return self.speaks_for_user and in_reach

    def scope(self, asked: str) -> str:
        """Return the scope that a caller means by `private`, `personal`, `project`, `machine` or a full name.

        Raise Forbidden if it may not use that.
        """
        short = {"private": self.own_scope, "agent": self.own_scope, "project": self.project, "machine": self.machine}
        short |= {"personal": self.user_scope}
        word = asked.strip().lower()
        scope = short[word] if word in short else parse_scope(asked)
        if scope is None:
            raise InvalidInput(f"No {word} is in play. Pass `{word}` with the call, or name the scope `{word}:NAME`.")
        if not self.may_use(scope):
            raise Forbidden(f"{self.name} may not use the scope {scope}. Use `shared` or `private`, or ask the owner.")
        return scope
