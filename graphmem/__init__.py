"""graphmem: the brain that a team of agents shares.

These names are the public Python API, with the methods that docs/api.md lists and the fields of their replies. Every
other module is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from graphmem.errors import (
    Ambiguous,
    Conflict,
    Forbidden,
    GraphmemError,
    InvalidInput,
    NotFound,
    RateLimited,
    Refused,
    StaleVersion,
    TooLarge,
    Unauthorized,
    Unavailable,
)

if TYPE_CHECKING:
    from graphmem.backups.moving import backup, migrate, restore
    from graphmem.brain import Brain
    from graphmem.client import AsyncClient, Client
    from graphmem.genes.model import Gene, Route

__all__ = [
    "Ambiguous",
    "AsyncClient",
    "Brain",
    "Client",
    "Conflict",
    "Forbidden",
    "Gene",
    "GraphmemError",
    "InvalidInput",
    "NotFound",
    "RateLimited",
    "Refused",
    "Route",
    "StaleVersion",
    "TooLarge",
    "Unauthorized",
    "Unavailable",
    "backup",
    "migrate",
    "restore",
]

_LAZY = {
    "AsyncClient": "client",
    "Brain": "brain",
    "Client": "client",
    "Gene": "genes.model",
    "Route": "genes.model",
    **dict.fromkeys(("backup", "migrate", "restore"), "backups.moving"),
}


def __getattr__(name: str) -> object:
    """Import a public name on first use, so that small helper processes do not pay for numpy and pydantic."""
    if name not in _LAZY:
        raise AttributeError(f"module 'graphmem' has no attribute {name!r}")
    return getattr(import_module(f"graphmem.{_LAZY[name]}"), name)
