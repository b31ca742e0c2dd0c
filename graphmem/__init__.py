"""graphmem: the brain that a team of agents shares.

These names are the public Python API, with the methods of `Brain` and the fields of their replies.
Every other module is private.
"""

from graphmem.brain import Brain
from graphmem.errors import (
    Ambiguous,
    Conflict,
    Forbidden,
    GraphmemError,
    InvalidInput,
    NotFound,
    Refused,
    StaleVersion,
    TooLarge,
    Unauthorized,
    Unavailable,
)
from graphmem.text.gene import Gene
from graphmem.text.routing_table import Route

__all__ = [
    "Ambiguous",
    "Brain",
    "Conflict",
    "Forbidden",
    "Gene",
    "GraphmemError",
    "InvalidInput",
    "NotFound",
    "Refused",
    "Route",
    "StaleVersion",
    "TooLarge",
    "Unauthorized",
    "Unavailable",
]
