"""Defines the commands that run the service: `serve`, `start`, `stop`, `status` and `mcp`."""

import os
import stat
import sys
import threading
from contextlib import ExitStack
from functools import cache

import click
from pydantic import BaseModel

from graphmem import background
from graphmem.brain import Brain
from graphmem.cli.console import sign_in_link
from graphmem.cli.display import show
from graphmem.cli.session import JSON, Session, command
from graphmem.cli.terminal import remark, say
from graphmem.demo import load_demo
from graphmem.home import Home
from graphmem.hosts.spool import Spool
from graphmem.local.connection import connections
from graphmem.local.pausing import describe_pauses
from graphmem.model.wire import every, new_session_id
from graphmem.operations import Operations
from graphmem.running_server import RunningServer
from graphmem.settings import LOOPBACK

_TO_TRY = (
    'graphmem route "delete the old build folders" --demo',
    'graphmem recall "为什么客户被扣了两次款" --demo',
    "graphmem review --demo",
)
_LISTENING = [
    click.Option(["--port"], type=int, help="Default: 7411."),
    click.Option(["--host"], help="Default: 127.0.0.1."),
    click.Option(["--workers"], type=int, help="Processes that answer calls. Default: 1."),
    click.Option(["--neo4j"], metavar="local|URL", help="Keep the brain in Neo4j: a private one, or your own."),
]
_NOT_RUNNING = 3  # as init scripts have it
_MCP_AGENT = "mcp"


def serve(session: Session) -> None:
    """Run the service until Ctrl-C. The first run downloads and converts the embedding model."""
    from graphmem_api import server  # FastAPI takes a while to import, and no other command needs it

    settings = session.settings
    with server.listen(settings.host, settings.port) as listener, ExitStack() as stack:
        with server.starting(listener):
            brain = stack.enter_context(Brain(settings, progress=session.progress))
            brain.warm_up()
            if settings.demo:
                load_demo(brain, session.progress)
        session.progress.close()
        if settings.host not in LOOPBACK:
            remark(f"Listening on {settings.host}, beyond this machine. Tokens travel in the clear: put TLS in front.")
        server.run(brain, listener, lambda url: announce(brain, url))


def announce(brain: Brain, url: str) -> None:
    """Print where the service and the brain are, and how to sign in."""
    demo = brain.settings.demo
    say(("graphmem", "bold"), " is serving ", "the demo " if demo else "", "at ", (url, "cyan"))
    if _goes_to_a_file():
        say(("Console  ", "dim"), "for a link that signs you in: graphmem console", " --demo" * demo, indent=2)
    else:
        link = sign_in_link(brain, url).url
        say(("Console  ", "dim"), (link, "cyan"), (" (once, within ten minutes)", "dim"), indent=2)
    say(("Brain    ", "dim"), brain.where, indent=2)
    if brain.browser:
        say(("Browser  ", "dim"), brain.browser, indent=2)
    say(("API      ", "dim"), f"{url}/openapi.json; for a token: graphmem agent add NAME", " --demo" * demo, indent=2)
    if demo:
        say("Three things to try, in another terminal:")
        for line in _TO_TRY:
            say((line, "green"), indent=2)


def _goes_to_a_file() -> bool:
    """Say whether our output goes to a file, as the background service's does.

    A log is kept and passed around, so a sign-in link must not be printed there.
    """
    try:
        return stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode)
    except OSError:
        return False


class Status(BaseModel):
    running: bool
    url: str | None
    pid: int | None
    home: str
    log: str | None
    hosts: dict[str, str]
    waiting: int
    pauses: list[str]


@show.register
def _(status: Status) -> None:
    state = (f"running at {status.url}, as process {status.pid}", "green") if status.running else ("not running", "red")
    say(("graphmem", "bold"), " is ", state)
    hosts = ", ".join(name if name == host else f"{name} ({host})" for name, host in status.hosts.items())
    waiting = f"{status.waiting} captured items" if status.waiting else None
    for label, value in {"Home": status.home, "Log": status.log, "Hosts": hosts, "Waiting": waiting}.items():
        if value:
            say((f"{label:9}", "dim"), value, indent=2)
    for line in status.pauses:
        say((line, "yellow"), indent=2)


def ensure_running(session: Session) -> RunningServer:
    """Return the running service, and start it in the background if there is none."""
    server, is_new = session.start_service()
    if is_new:
        remark(f"Started the service at {server.url}. `graphmem stop` ends it.", "dim")
    return server


def start(session: Session) -> None:
    """Run the service in the background. Until `stop`, a connected host starts it again when it finds it down."""
    if not session.start_service()[1]:
        remark("It was running already. To change its settings, `graphmem stop` first.", "dim")
    session.print(_status(Home(session.settings)))


def stop(session: Session) -> None:
    """End the service. Hosts go on without memory, and their turns wait on disk."""
    with session.progress.waiting("Stopping the service"):
        was_running = background.stop(session.settings)
    say("Stopped." if was_running else "It was not running.")


def status(session: Session) -> None:
    """Say whether the service is running. The exit status is 3 if it is not."""
    session.print(now := _status(Home(session.settings)))
    sys.exit(0 if now.running else _NOT_RUNNING)


def _status(home: Home) -> Status:
    server, connected = home.server(), connections(home.hosts_folder)
    return Status(
        running=server is not None,
        url=server.url if server else None,
        pid=server.pid if server else None,
        home=str(home.folder),
        log=str(home.log) if home.log.exists() else None,
        hosts={each.name: each.host for each in connected},
        waiting=sum(len(Spool(each).waiting()) for each in connected),
        pauses=describe_pauses(home.hosts_folder),
    )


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
            if _MCP_AGENT not in {agent.name for agent in every(brain.list_agents, lambda page: page.agents)}:
                brain.add_agent(_MCP_AGENT)
            return session.as_caller(brain).acting(_MCP_AGENT)

        def brain() -> Operations:
            """Return the brain for one call. The service may come and go while a host runs."""
            with opening:
                return through(Home(session.settings).server()).acting(session=connection)

        serve_stdio(brain, session.settings.mcp_tools)


COMMANDS = [
    command("serve", serve, _LISTENING, calls=False),
    command("start", start, [*_LISTENING, JSON], calls=False),
    command("stop", stop, [], calls=False),
    command("status", status, [JSON], calls=False),
    command(
        "mcp",
        mcp,
        [click.Option(["--tools", "mcp_tools"], type=click.Choice(["default", "all"]), help="Which to list.")],
    ),
]
