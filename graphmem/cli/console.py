"""Defines the command `console`, which signs a person in to the web console."""

import sys
import webbrowser

import click

from graphmem.agents.replies import SignInCode
from graphmem.cli.display import show
from graphmem.cli.session import Session, command
from graphmem.cli.terminal import remark, say
from graphmem.errors import Unavailable
from graphmem.home import Home
from graphmem.operations import Operations


class SignInLink(SignInCode):
    url: str


@show.register
def _(reply: SignInCode) -> None:
    say(reply.url if isinstance(reply, SignInLink) else reply.code)


def sign_in_link(brain: Operations, url: str) -> SignInLink:
    """Make a one-time link to the console. Its code is in the fragment, which no server or proxy is sent."""
    made = brain.new_sign_in_code()
    return SignInLink(**dict(made), url=f"{url}/#code={made.code}")


def console(session: Session, opens: bool) -> None:
    """Print a link that signs you in to the web console, once and within ten minutes, and open it."""
    settings, home = session.settings, Home(session.settings)
    demo = Home(settings.model_copy(update={"demo": True}))
    if not (server := home.server() or (not home.place and demo.server())):
        raise Unavailable(f"The service is not running. Start it with `graphmem start{' --demo' * settings.demo}`.")
    with session.open(server) as brain:
        link = sign_in_link(session.as_caller(brain), server.url)
    session.print(link)
    if opens and sys.stdout.isatty() and not session.as_json and not webbrowser.open(link.url):
        remark("No browser was found. Open the link in one.", "dim")


COMMANDS = [
    command(
        "console", console, [click.Option(["--open/--no-open", "opens"], default=True, help="Default: on a terminal.")]
    ),
]
