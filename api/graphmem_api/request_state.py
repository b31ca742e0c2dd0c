"""Keeps what is known of the current request. It goes into logs and metrics, so none of it is what a caller wrote."""

from contextvars import ContextVar
from dataclasses import dataclass

from graphmem.errors import GraphmemError


@dataclass
class RequestState:
    """Holds a request's id, caller, operation and outcome.

    `agent` is set once the token has been accepted. An MCP tool that fails sets `status`, although HTTP says 200.
    """

    id: str = ""
    agent: str | None = None
    operation: str | None = None
    status: int = 0
    error: Exception | None = None

    def failed(self, error: Exception) -> None:
        self.error, self.status = error, error.status if isinstance(error, GraphmemError) else 500


current_state: ContextVar[RequestState] = ContextVar("request_state")


def current() -> RequestState:
    """Return the state of the current request. Outside a request, return a fresh one that nobody reads."""
    return current_state.get(None) or RequestState()
