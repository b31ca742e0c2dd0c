"""`export`, `sync` and `lint`."""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import click

from graphmem.cli.session import Session, command
from graphmem.cli.terminal import remark
from graphmem.errors import Conflict, InvalidInput, Unauthorized, Unavailable
from graphmem.files.workspace.batches import await_vectors
from graphmem.files.workspace.model import SyncReport
from graphmem.files.workspace.syncing import changes
from graphmem.lint.model import CODES
from graphmem.operations import Operations

_RETRY_SECONDS = 3


def export(session: Session, folder: Path, private: bool, portable: bool, overwrite: bool) -> None:
    """Write the brain as a workspace, for Obsidian and for hosts that only read files."""
    with session.brain() as brain:
        report = brain.export(
            folder, private=private, portable=portable, overwrite=overwrite, progress=session.progress
        )
    session.print(report)
    sys.exit(bool(report.failed or report.held_back))


def sync(session: Session, folder: Path, watch: bool, out: bool | None, scope: str | None, allow_deletes: bool) -> None:
    """Bring a folder's edits, moves and deletes into the brain. With --out, write the brain's back too."""

    def once(brain: Operations) -> SyncReport:
        return brain.sync(folder, out=out, scope=scope, allow_deletes=allow_deletes, progress=session.progress)

    if watch and allow_deletes:
        raise InvalidInput("--allow-deletes is for one run. Use it without --watch.")
    with session.brain() as brain:
        session.print(report := once(brain))
        if report.came_in and not watch:
            brain.warm_up()
            await_vectors(brain.stats, session.progress)
    if watch:
        _watch(session, Path(report.folder), once, report)
    sys.exit(bool(report.failed or report.held_back))


def _watch(session: Session, folder: Path, once: Callable[[Operations], SyncReport], last: SyncReport) -> None:
    """Outlasts a server's restart and a drive's absence, and says each trouble once."""
    remark("Watching. Ctrl-C stops.", "dim")
    trouble = ""
    try:
        while True:
            try:
                with session.brain() as brain:
                    brain.warm_up()
                    for _ in changes(brain, folder):
                        report = once(brain)
                        if trouble or report.eventful or _standing(report) != _standing(last):
                            session.print(report)
                        last, trouble = report, ""
            except (Unavailable, Unauthorized, InvalidInput, Conflict) as error:
                if error.detail != trouble:
                    remark(f"{(trouble := error.detail)} Still watching.")
                time.sleep(_RETRY_SECONDS)
    except KeyboardInterrupt:
        remark("Stopped.", "dim")


def _standing(report: SyncReport) -> list[object]:
    return [report.failed, report.held_back, report.ignored]


def lint(session: Session, folder: Path | None, ignore: tuple[str, ...]) -> None:
    """Say what needs mending in the brain, and in a workspace. Exits with 1 if anything does."""
    with session.brain() as brain:
        session.print(problems := brain.lint(folder, ignore=ignore))
    sys.exit(bool(problems.findings))


export_command = command(
    "export",
    export,
    [
        click.Argument(["folder"], type=Path),
        click.Option(["--private"], is_flag=True, help="Write your private scope too, from now on."),
        click.Option(["--portable"], is_flag=True, help="Change imported names that Windows or macOS cannot hold."),
        click.Option(["--overwrite"], is_flag=True, help="Move files that are in the way to the folder's .trash."),
    ],
)
sync_command = command(
    "sync",
    sync,
    [
        click.Argument(["folder"], type=Path),
        click.Option(["--watch"], is_flag=True, help="Keep doing so, until Ctrl-C."),
        click.Option(["--out/--no-out"], default=None, help="Opt the folder in or out. An exported folder is in."),
        click.Option(["--scope"], help="For files that no .graphmemscope covers. Default: as before, or shared."),
        click.Option(["--allow-deletes"], is_flag=True, help="Delete even if most of the files or pages have gone."),
    ],
)
lint_command = command(
    "lint",
    lint,
    [
        click.Argument(["folder"], type=Path, required=False),
        click.Option(["--ignore"], type=click.Choice(CODES), multiple=True, metavar="CODE", help="Skip this check."),
    ],
)
