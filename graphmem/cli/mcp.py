"""`graphmem mcp`."""

import threading
from contextlib import ExitStack
from functools import cache

import click

from graphmem.cli.session import Session, command
from graphmem.home import Home
from graphmem.model.wire import new_session_id
from graphmem.operations import Operations
from graphmem.running_server import RunningServer

_AGENT = "mcp"


def mcp(session: Session) -> None:
    """Serve MCP on standard input and output, with or without a running service.

    A model is calling, so without --as or --token it is the writer `mcp`, and not the owner.
    """
    from graphmem_api.mcp.over_stdio import serve_stdio  # the SDK takes a while to import

    with ExitStack() as stack:
        opening, connection = threading.Lock(), new_session_id()

        @cache
        def through(server: RunningServer | None) -> Operations:
            brain = stack.enter_context(session.open(server))
            if session.agent or session.settings.token:
                return session.as_caller(brain)
            if _AGENT not in {agent.name for agent in brain.list_agents().agents}:
                brain.add_agent(_AGENT)
            return session.as_caller(brain).acting(_AGENT)

        def brain() -> Operations:
            """The service may come and go while a host runs."""
            with opening:
                return through(Home(session.settings).server()).acting(session=connection)

        serve_stdio(brain, session.settings.mcp_tools)


mcp_command = command(
    "mcp", mcp, [click.Option(["--tools", "mcp_tools"], type=click.Choice(["default", "all"]), help="Which to list.")]
)
