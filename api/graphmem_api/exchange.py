"""What is known of the request in hand. It goes into logs and metrics, so none of it is what a caller wrote."""

from contextvars import ContextVar
from dataclasses import dataclass

from graphmem.errors import GraphmemError


@dataclass
class Exchange:
    """`agent` is set once its token has held. An MCP tool that fails has its `status`, though HTTP says 200."""

    id: str = ""
    agent: str | None = None
    operation: str | None = None
    status: int = 0
    error: Exception | None = None

    def failed(self, error: Exception) -> None:
        self.error, self.status = error, error.status if isinstance(error, GraphmemError) else 500


in_hand: ContextVar[Exchange] = ContextVar("exchange")


def current() -> Exchange:
    """Outside a request, one that nobody reads."""
    return in_hand.get(None) or Exchange()
