"""Defines the command `browser`, which opens the brain in Neo4j Browser."""

import sys
import time
import webbrowser
from contextlib import ExitStack, suppress

import click

from graphmem.cli.backups import check_service_can_pause, migrate
from graphmem.cli.session import Session, command
from graphmem.cli.terminal import out, remark, say
from graphmem.errors import Conflict, InvalidInput, NotFound
from graphmem.explore import browser as kit
from graphmem.explore.browser import questions
from graphmem.genes.model import GENE
from graphmem.home import LOCAL, SQLITE, Home, OpenStore, Place
from graphmem.store.port import Filter
from graphmem.text.decoding import decode

_PIPED = "-"
_OFFER = (
    "Browser needs Neo4j, and this brain is in SQLite. Move it to a private Neo4j? That is a 173 MB download, once,"
    " and `graphmem migrate sqlite --replace` moves it back."
)


def browser(session: Session, question: str | None, about: str, opens: bool) -> None:
    """Open Neo4j Browser on the brain, and keep a private Neo4j running if no service does."""
    home = Home(session.settings)
    cypher = _cypher_for(question, about)
    with ExitStack() as stack:
        _move_to_neo4j(session, home, stack)
        opened = stack.enter_context(home.open_store(session.progress))
        session.progress.close()
        has_genes = opened.store.count(Filter(kinds=[GENE]))
        link = _explain(home, opened, cypher or questions()["map" if has_genes else "around"].cypher)
        if not (opens and sys.stdout.isatty() and webbrowser.open(link)):
            say(("Open     ", "dim"), (link, "cyan"), indent=2)
        remark("Browser sees every scope, agents' private memories included. What it writes has no history or undo.")
        if opened.local and not home.server():
            _keep_neo4j_running()


def _cypher_for(question: str | None, about: str) -> str | None:
    """Return the Cypher of a saved question, or what is piped in."""
    if question == _PIPED:
        if not (cypher := decode(sys.stdin.buffer.read()).text.strip()):
            raise InvalidInput("No Cypher came in. Try `graphmem route TASK --cypher | graphmem browser -`.")
        return cypher
    return questions()[question].about(about) if question else None


def _move_to_neo4j(session: Session, home: Home, stack: ExitStack) -> None:
    """Offer to move a brain that is in SQLite to a private Neo4j, and do so if the user agrees."""
    demo = " --demo" * session.settings.demo
    if not home.place:
        raise NotFound(f"There is no brain in {home.folder} yet. Start one with `graphmem serve{demo} --neo4j local`.")
    if home.place.store != SQLITE:
        return
    if not sys.stdin.isatty():
        raise Conflict(f"Browser needs Neo4j, and this brain is in SQLite. `graphmem migrate local{demo}` moves it.")
    check_service_can_pause(home)
    click.confirm(_OFFER, abort=True, err=True)
    stack.enter_context(home.open(Place(LOCAL), session.progress))  # so that it is started only once
    migrate(session, LOCAL, replace=True)  # all that it can hold is what an earlier move left


def _explain(home: Home, opened: OpenStore, cypher: str) -> str:
    """Print how to sign in and what is left to do by hand, and return the link to open."""
    if local := opened.local:
        kit.write_kit(local.pages / kit.FOLDER)
        page, url, user, database = kit.start_page(local.browser_url), local.url, local.user, None
        # An agent that runs this command is not handed the key to every scope.
        password = local.password if out.is_terminal else f"in {local.password_file}"
        steps = {"Then": "press ▶. The style, the guide and the saved questions are in place."}
    else:
        kit.write_kit(folder := home.folder / "browser")
        place = home.choose()
        page, url, user, database = kit.usual_page(place.store), place.store, place.user or "neo4j", place.database
        password = "that of GRAPHMEM_NEO4J_PASSWORD"
        steps = {
            "Once": f"drop {kit.STYLE} and {kit.QUESTIONS} on Browser's window, from {folder}",
            "Guide": str(folder / kit.GUIDE),
        }
    say(("Neo4j Browser", "bold"), " is at ", (page, "cyan"))
    for label, text in {"User": user, "Password": password, **steps}.items():
        say((f"{label:9}", "dim"), text, indent=2)
    return kit.link(page, url, user, database, cypher)


def _keep_neo4j_running() -> None:
    remark("Neo4j runs until Ctrl-C here. To keep it running, use `graphmem start`.", "dim")
    with suppress(KeyboardInterrupt):
        while True:
            time.sleep(3600)


def _help() -> str:
    listed = "\n".join(f"{each.name:12}{each.title}" for each in questions().values())
    return (
        "Open the brain in Neo4j Browser, with a question filled in. ABOUT is part of a name, or a task."
        f" `-` takes Cypher from standard input, as `route` and `query` print it with --cypher.\n\n\b\n{listed}"
    )


COMMANDS = [
    command(
        "browser",
        browser,
        [
            click.Argument(
                ["question"], required=False, type=click.Choice([*questions(), _PIPED]), metavar="[QUESTION]"
            ),
            click.Argument(["about"], default=""),
            click.Option(["--open/--no-open", "opens"], default=True, help="Default: on a terminal."),
        ],
        help=_help(),
        calls=False,
    ),
]
