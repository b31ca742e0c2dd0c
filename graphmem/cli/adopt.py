"""From a workspace of long instruction files to genes and crystals, and back."""

from pathlib import Path

import click

from graphmem.cli.display.files import show_passages
from graphmem.cli.session import Session, command
from graphmem.errors import InvalidInput
from graphmem.files.adoption.folder import within
from graphmem.files.workspace.batches import await_vectors


def run(session: Session, folder: Path, apply: bool, undo: bool, scope: str | None, passages: bool) -> None:
    """Slim the instruction files that hosts load, such as AGENTS.md, and have recall bring the rest when it applies."""
    if apply and undo:
        raise InvalidInput("Give --apply or --undo, and not both.")
    with session.brain() as brain:
        if undo:
            session.print(brain.undo_adoption(folder))
            return
        reply = brain.adopt(folder, apply=apply, scope=scope)
        if passages and not session.as_json:
            show_passages(reply)
        session.print(reply)
        if reply.change:
            brain.warm_up()
            await_vectors(within(brain, reply.scope).stats, session.progress)


adopt_command = command(
    "adopt",
    run,
    [
        click.Argument(["folder"], type=Path),
        click.Option(["--apply"], is_flag=True, help="Do it. Without this, the plan is shown and nothing changes."),
        click.Option(["--undo"], is_flag=True, help="Restore the files, and take back what the brain was given."),
        click.Option(["--scope"], help="Who will see it. Default: the project if the folder is in one, else shared."),
        click.Option(["--passages"], is_flag=True, help="Also list where each passage goes."),
    ],
)
