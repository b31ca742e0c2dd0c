"""`graphmem serve`."""

import os
import stat
import sys
from contextlib import ExitStack

import click

from graphmem.brain import Brain
from graphmem.cli.console import sign_in_link
from graphmem.cli.session import Session, command
from graphmem.cli.terminal import remark, say
from graphmem.demo import load_demo
from graphmem.settings import LOOPBACK

_TO_TRY = (
    'graphmem route "delete the old build folders" --demo',
    'graphmem recall "为什么客户被扣了两次款" --demo',
    "graphmem review --demo",
)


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
    """As the background service's output does. A log is kept, and passed around, so no way in belongs there."""
    try:
        return stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode)
    except OSError:
        return False


LISTENING = [
    click.Option(["--port"], type=int, help="Default: 7411."),
    click.Option(["--host"], help="Default: 127.0.0.1."),
    click.Option(["--workers"], type=int, help="Processes that answer calls. Default: 1."),
    click.Option(["--neo4j"], metavar="local|URL", help="Keep the brain in Neo4j: a private one, or your own."),
]
serve_command = command("serve", serve, LISTENING, calls=False)
