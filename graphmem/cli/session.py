"""Provides what every command shares: its common options, its way to the brain, and its handling of errors."""

import json
import os
import socket
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import click
from pydantic import BaseModel

from graphmem import background
from graphmem.brain import Brain
from graphmem.cli import completion
from graphmem.cli.display import show
from graphmem.cli.names import with_commands
from graphmem.cli.terminal import ProgressBars, plain, remark
from graphmem.core.read_versions import CHANNEL
from graphmem.demo import load_demo
from graphmem.errors import Forbidden, GraphmemError, StaleVersion
from graphmem.home import Home
from graphmem.local.project import project_of
from graphmem.model.wire import Listing, Paged
from graphmem.operations import Operations
from graphmem.running_server import RunningServer
from graphmem.settings import Settings

PATH = click.Path(readable=False, path_type=Path)  # it checks nothing, and tells a shell to complete files
JSON = click.Option(["--json", "as_json"], is_flag=True, help="Print the reply as JSON.")
_HOME_OPTIONS = [
    click.Option(["--home"], type=PATH, metavar="FOLDER", help="Where the brain lives."),
    click.Option(["--demo"], is_flag=True, default=None, help="Use the demo brain, which is kept apart."),
]
_CALLER_OPTIONS = [
    click.Option(
        ["--as", "as_agent"],
        metavar="AGENT",
        help="Run as this agent, and see its private memory.",
        shell_complete=completion.agents,
    ),
    click.Option(["--token"], help="Run as whoever has this token."),
    click.Option(["--project"], help="Bring this project's scope into play; `.` is the working folder's."),
    click.Option(["--machine"], help="Bring this machine's scope into play; `.` is this one."),
    JSON,
]


@dataclass(frozen=True)
class Session:
    """Holds one run of a command: its settings, its caller and its form of output."""

    settings: Settings
    progress: ProgressBars
    agent: str | None = None
    as_json: bool = False

    @contextmanager
    def brain(self) -> Iterator[Operations]:
        """Open the brain as the caller, through the home's server if that is running, or else in this process."""
        settings, home = self.settings, Home(self.settings)
        server = home.server()
        if not server and not home.place and (server := Home(settings.model_copy(update={"demo": True})).server()):
            remark("(This is the demo: it is running, and this home has no other brain yet.)", "dim")
        with self.open(server) as brain:
            if settings.demo and isinstance(brain, Brain):
                with self.progress.waiting("Making the demo"):
                    load_demo(brain, self.progress)
            yield self.as_caller(brain)

    @property
    def project(self) -> str | None:
        """Return the project that --project names."""
        return project_of(Path.cwd()) if self.settings.project == "." else self.settings.project

    def open(self, server: RunningServer | None) -> Operations:
        """Open the brain as the owner, through this server if one is given."""
        if not server:
            return Brain(self.settings, progress=self.progress)
        from graphmem.client import Client  # httpx takes a while to import, and the service has no use for it

        return Client(server.url, server.token, timeout=600)

    def as_caller(self, brain: Operations) -> Operations:
        """Apply --as, --token, --project and --machine to a brain."""
        token, machine = self.settings.token, self.settings.machine
        return brain.acting(
            self.agent,
            token=token.get_secret_value() if token else None,
            project=self.project,
            machine=socket.gethostname() if machine == "." else machine,
            session=_terminal(),
        )

    def start_service(self) -> tuple[RunningServer, bool]:
        """Start the service in the background unless it is running. Return it, and whether this call started it."""
        with self.progress.waiting("Starting the service"):
            return background.start(self.settings, lambda said: remark(said, "dim"))

    def confirm(self, question: str) -> None:
        """Ask on a terminal before a step that an agent's shell should not take in passing."""
        if self.settings.token:
            return  # the brain checks that it is an owner's
        if not sys.stdin.isatty():
            raise Forbidden(
                "This asks for confirmation on a terminal. In a script, pass an owner's token with --token."
            )
        click.confirm(plain(question), abort=True, err=True)

    def print(self, reply: BaseModel) -> None:
        """Print a reply for a person, or as JSON with --json."""
        self.progress.close()
        if self.as_json:
            click.echo(reply.model_dump_json(indent=2).encode())
        else:
            show(reply)
        if isinstance(reply, Listing) and reply.next_offset:
            in_all = f", {reply.total} in all" if isinstance(reply, Paged) else ""
            remark(f"There are more{in_all}. For the next page, add --offset {reply.next_offset}.", "dim")


def _terminal() -> str:
    """Name the terminal that this command runs in, so that it may replace what an earlier command there wrote."""
    return f"{CHANNEL}terminal {os.getppid() if sys.platform == 'win32' else os.getsid(0)}"


def command(
    name: str,
    run: Callable[..., None],
    params: Iterable[click.Parameter],
    *,
    help: str | None = None,
    calls: bool = True,
    not_settings: Collection[str] = (),
) -> click.Command:
    """Make a command that has the common options, and prints our errors and exits with 1.

    `run` gets a Session, and then its own parameters. A parameter with the name of a setting goes to the settings
    instead, unless it is in `not_settings`. A command that makes no `calls` has no options for who makes them.
    """

    def callback(as_agent: str | None = None, as_json: bool = False, **given: Any) -> None:
        settings = {
            name: given.pop(name) for name in Settings.model_fields if name in given and name not in not_settings
        }
        try:
            with closing(ProgressBars()) as progress:
                run(Session(Settings.load(**settings), progress, as_agent, as_json), **given)
        except GraphmemError as error:
            if as_json:
                click.echo(json.dumps(error.problem(), ensure_ascii=False, indent=2).encode(errors="replace"))
            remark(with_commands(error.detail), "red")
            if isinstance(error, StaleVersion) and "current" in error.extra and not as_json:
                remark(f"current:\n{error.extra['current']['content']}", "default")
                if "overwrite" in given:
                    remark("To replace that as it is, pass --overwrite.")
            sys.exit(1)

    return _Command(name, callback, help or run.__doc__, params, [*_CALLER_OPTIONS * calls, *_HOME_OPTIONS])


class _Command(click.Command):
    """Reads its parameters only when it is used, since making those of every operation would slow each start."""

    def __init__(
        self,
        name: str,
        callback: Callable[..., None],
        help: str | None,
        own: Iterable[click.Parameter],
        common: Iterable[click.Parameter],
    ) -> None:
        super().__init__(name, callback=callback, help=help)
        del self.params
        self._own, self._common = own, common

    @cached_property
    def params(self) -> list[click.Parameter]:  # type: ignore[override]
        own = list(self._own)
        taken = {flag for param in own for flag in param.opts}
        return [*own, *(option for option in self._common if not taken.intersection(option.opts))]
