"""`graphmem start`, `stop` and `status`."""

import sys

from pydantic import BaseModel

from graphmem import background
from graphmem.cli.display import show
from graphmem.cli.serve import LISTENING
from graphmem.cli.session import JSON, Session, command
from graphmem.cli.terminal import remark, say
from graphmem.home import Home
from graphmem.hosts.spool import Spool
from graphmem.local.connection import connections
from graphmem.local.pausing import describe_pauses
from graphmem.running_server import RunningServer

_NOT_RUNNING = 3  # as init scripts have it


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
    server, is_new = background.start(session.settings, lambda said: remark(said, "dim"))
    if is_new:
        remark(f"Started the service at {server.url}. `graphmem stop` ends it.", "dim")
    return server


def start(session: Session) -> None:
    """Run the service in the background. Until `stop`, a connected host starts it again when it finds it down."""
    if not background.start(session.settings, lambda said: remark(said, "dim"))[1]:
        remark("It was running already. To change its settings, `graphmem stop` first.", "dim")
    session.print(_status(Home(session.settings)))


def stop(session: Session) -> None:
    """End the service. Hosts go on without memory, and their turns wait on disk."""
    say("Stopped." if background.stop(session.settings) else "It was not running.")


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


COMMANDS = [
    command("start", start, [*LISTENING, JSON], calls=False),
    command("stop", stop, [], calls=False),
    command("status", status, [JSON], calls=False),
]
