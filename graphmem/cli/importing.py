"""Folders in and out."""

import sys
from pathlib import Path

import click

from graphmem.cli.session import Session, command
from graphmem.cli.terminal import remark
from graphmem.errors import InvalidInput
from graphmem.files.importers.sources import SOURCES, import_from, recognise
from graphmem.files.workspace.batches import await_vectors
from graphmem.home import Home


def run(
    session: Session, path: Path, source: str | None, agent: str | None, scope: str | None, dry_run: bool, wait: bool
) -> None:
    """Import Markdown (genes, routing tables, skills, crystals and pages), or with --from, another program's memory."""
    if source and scope:
        raise InvalidInput("With --from, the source says who sees what. Leave out --scope; --dry-run shows who will.")
    if agent and not source:
        raise InvalidInput("--agent goes with --from. To give Markdown to one agent, use --scope agent:NAME.")
    if not source and (likely := recognise(path)):
        remark(f"This looks like {likely}'s. `--from {likely}` reads all of it, and does not share what is private.")
        if not dry_run and sys.stdin.isatty():
            click.confirm("Import it all the same?", abort=True, err=True)
        elif not (dry_run or scope):
            raise InvalidInput("Nothing was imported. Give --from, or --scope to import it as Markdown all the same.")
    with session.brain() as brain:
        report = (
            import_from(brain, source, path, agent, Home(session.settings).hosts_folder, dry_run, session.progress)
            if source
            else brain.import_folder(path, scope=scope, dry_run=dry_run, progress=session.progress)
        )
        session.print(report)
        if dry_run:
            remark("This was a dry run: nothing was written.")
        elif wait:
            brain.warm_up()
            await_vectors(brain.stats, session.progress)
    if report.failed and not report.items:
        sys.exit(1)


import_command = command(
    "import",
    run,
    [
        click.Argument(["path"], type=Path),
        click.Option(["--from", "source"], type=click.Choice(list(SOURCES)), help="The program whose memory it is."),
        click.Option(["--agent"], metavar="NAME", help="With --from: whose the private things are. Default: the host."),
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
