"""Who may see a thing: everyone, a project, a machine, or one agent."""

import re

from graphmem.errors import InvalidInput
from graphmem.text.words import fold

SHARED = "shared"
SYSTEM = "system"
"""Holds the agents, and the Changes that concern nobody. No caller ever has it in play."""

_WIDEST_FIRST = (SHARED, "machine", "project", "agent", SYSTEM)
_NAME = re.compile(r"[^\s\x00-\x1f*]{1,200}")


def scope_of(family: str, name: str) -> str:
    name = "-".join(fold(name).split())
    if not _NAME.fullmatch(name):
        raise InvalidInput(f"A {family} needs a name of 1 to 200 characters, without `*`.")
    return f"{family}:{name}"


def parse_scope(text: str) -> str:
    family, _, name = (part.strip() for part in fold(text).partition(":"))
    if family == SHARED and not name:
        return SHARED
    if family not in ("project", "machine", "agent"):
        raise InvalidInput("A scope is `shared`, `private`, `project:NAME`, `machine:NAME` or `agent:NAME`.")
    return scope_of(family, name)


def is_scope(text: str) -> bool:
    return text.partition(":")[0] in _WIDEST_FIRST


def narrowness(scope: str) -> int:
    return _WIDEST_FIRST.index(scope.partition(":")[0])


def narrowest(*scopes: str) -> str:
    return max(scopes, key=narrowness)


def common(*scopes: str) -> str:
    """`shared`, if these are not all one scope."""
    return scopes[0] if len(set(scopes)) == 1 else SHARED


def is_private(scope: str) -> bool:
    return scope.startswith("agent:")


def reach(scope: str) -> tuple[str, ...]:
    """Where the names in a text of this scope resolve, narrowest first: never where some of its readers cannot go."""
    return (scope,) if scope == SHARED else (scope, SHARED)


def audience(scope: str) -> str:
    family, _, name = scope.partition(":")
    return {
        SHARED: "every agent",
        "project": f"agents working in the project {name}",
        "machine": f"agents on the machine {name}",
        "agent": f"only {name}",
    }[family]
