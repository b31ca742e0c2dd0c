"""Serves MCP over standard input and output."""

from collections.abc import Callable

import anyio
from mcp.server.stdio import stdio_server

from graphmem.operations import Operations
from graphmem_api.mcp.server import create_server
from graphmem_api.mcp.tools import ToolSet


def serve_stdio(brain: Callable[[], Operations], tools: ToolSet) -> None:
    """Serve until the host closes our input. `brain` is not called before a tool or a resource needs it."""
    server = create_server(lambda asked: brain(), lambda asked: tools)

    async def serve() -> None:
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    anyio.run(serve)
