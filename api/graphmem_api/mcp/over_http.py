"""Serves MCP over Streamable HTTP, with the service's tokens."""

import json
from functools import cache
from typing import TYPE_CHECKING, Any

from anyio import to_thread
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Message, Receive, Scope, Send

from graphmem.errors import InvalidInput
from graphmem.gate.validation import parse
from graphmem.model.wire import new_session_id
from graphmem_api.callers import Callers
from graphmem_api.guard import MAX_REQUEST_BYTES
from graphmem_api.request_state import current
from graphmem_api.routes import InPlay

if TYPE_CHECKING:
    from mcp.server.streamable_http_manager import StreamableHTTPSessionManager


class McpOverHttp:
    """Answers MCP requests, as an ASGI application.

    A session is only an id that its client sends back, and what it has seen is in the store. So any worker can answer,
    and a restart costs a host nothing.
    """

    def __init__(self, callers: Callers, usual_tools: str) -> None:
        self._callers, self._usual_tools = callers, usual_tools

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, current().operation = Request(scope, receive), "mcp"
        brain = await self._callers.admit(request)
        in_play = parse(InPlay, {name: request.query_params.get(name) for name in InPlay.model_fields})
        request.state.brain = brain.acting(**dict(in_play))
        request.state.tools = request.query_params.get("tools", self._usual_tools)
        if request.state.tools not in ("default", "all"):
            raise InvalidInput("`tools` is `default` or `all`.")
        if request.method != "POST":  # it has no stream to open, and no session to end
            await Response(status_code=405, headers={"Allow": "POST"})(scope, receive, send)
            return
        body = await request.body()  # here, so that its limit is told as on any route
        unread = [{"type": "http.request", "body": body}]

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        async def send_with_session(message: Message) -> None:
            if message["type"] == "http.response.start" and _is_handshake(body):
                MutableHeaders(scope=message)["Mcp-Session-Id"] = new_session_id()
            await send(message)

        manager = await to_thread.run_sync(_manager)
        async with manager.run():
            await manager.handle_request(scope, receive_again, send_with_session)


def _is_handshake(body: bytes) -> bool:
    try:
        return b"initialize" in body and json.loads(body)["method"] == "initialize"
    except (ValueError, TypeError, KeyError, RecursionError):
        return False


def _manager() -> "StreamableHTTPSessionManager":
    """Make the SDK's session manager. The SDK takes over a second to import, so the service starts without it."""
    from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

    return StreamableHTTPSessionManager(
        _server(), json_response=True, stateless=True, max_request_body_size=MAX_REQUEST_BYTES
    )


@cache
def _server() -> Any:
    from graphmem_api.mcp.server import McpRequest, create_server

    def state(asked: McpRequest) -> Any:
        assert asked.request is not None
        return asked.request.state

    return create_server(lambda asked: state(asked).brain, lambda asked: state(asked).tools)
