"""Folders in and out."""

import sys
from pathlib import Path

import click

from graphmem.brain import Brain
from graphmem.cli.session import Session, command
from graphmem.cli.terminal import remark
from graphmem.workspace.batches import await_vectors


def run(session: Session, path: Path, scope: str | None, dry_run: bool, wait: bool) -> None:
    """Import a folder of Markdown, or one file: genes, routing tables, skills, crystals and pages."""
    with session.brain() as brain:
        report = brain.import_folder(path, scope=scope, dry_run=dry_run, progress=session.progress)
        session.print(report)
        if dry_run:
            remark("This was a dry run: nothing was written.")
        elif wait:
            if isinstance(brain, Brain):
                brain.warm_up()
            await_vectors(brain.stats, session.progress)
    if report.failed and not report.items:
        sys.exit(1)


import_command = command(
    "import",
    run,
    [
        click.Argument(["path"], type=Path),
        click.Option(["--scope"], help="For files that no .graphmemscope covers. Default: shared."),
        click.Option(["--dry-run"], is_flag=True, help="Say who would see what, and write nothing."),
        click.Option(["--wait/--no-wait"], default=True, help="Wait until it can be found by meaning too."),
    ],
)


def export_skills(session: Session, folder: Path, names: tuple[str, ...], overwrite: bool) -> None:
    """Write these skills, or all, as a folder each."""
    with session.brain() as brain:
        session.print(brain.export_skills(folder, *names, overwrite=overwrite))


export_skills_command = command(
    "export-skills",
    export_skills,
    [
        click.Argument(["folder"], type=Path),
        click.Argument(["names"], nargs=-1),
        click.Option(["--overwrite"], is_flag=True, help="Replace files that differ from ours."),
    ],
)
