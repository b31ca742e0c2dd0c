"""Defines the commands that read or write a folder: `import`, `export`, `export-skills`, `sync`, `lint` and `adopt`."""

import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click

from graphmem.cli.display.files import show_passages
from graphmem.cli.session import PATH, Session, command
from graphmem.cli.terminal import remark
from graphmem.errors import Conflict, InvalidInput, Unauthorized, Unavailable
from graphmem.files.adoption.folder import within
from graphmem.files.importers.sources import SOURCES, import_from, recognise
from graphmem.files.workspace.batches import await_vectors
from graphmem.files.workspace.model import SyncReport
from graphmem.files.workspace.syncing import changes
from graphmem.home import Home
from graphmem.lint.model import CODES
from graphmem.model.nodes import now
from graphmem.operations import Operations

_RETRY_SECONDS = 3


def import_path(
    session: Session,
    path: Path,
    source: str | None,
    agent: str | None,
    me: str | None,
    scope: str | None,
    dry_run: bool,
    wait: bool,
) -> None:
    """Import Markdown (genes, skills, pages), PDF, Word and HTML, or with --from, another program's memory."""
    if source and scope:
        raise InvalidInput("With --from, the source says who sees what. Leave out --scope; --dry-run shows who will.")
    if me and source != "mem0":
        raise InvalidInput("--me goes with --from mem0.")
    if agent and not source:
        raise InvalidInput("--agent goes with --from. To give Markdown to one agent, use --scope agent:NAME.")
    if not source and (likely := recognise(path)):
        remark(f"This looks like {likely}'s. `--from {likely}` reads all of it, and does not share what is private.")
        if not dry_run and sys.stdin.isatty():
            click.confirm("Import it all the same?", abort=True, err=True)
        elif not (dry_run or scope):
            raise InvalidInput("Nothing was imported. Give --from, or --scope to import it as Markdown all the same.")
    began = now()
    hosts_folder = Home(session.settings).hosts_folder
    with session.brain() as brain:
        report = (
            import_from(brain, source, path, agent, hosts_folder, dry_run, session.progress, me)
            if source
            else brain.import_folder(path, scope=scope, dry_run=dry_run, progress=session.progress)
        )
        session.print(report)
        if dry_run:
            remark("This was a dry run: nothing was written.")
        elif wait:
            brain.warm_up()
            await_vectors(partial(brain.stats, since=began), session.progress)
    if source == "mem0" and not me and any(item.scope.startswith("user:") for item in report.items):
        remark("If one of these users is you, `--me USER_ID` gives that user's memories to your own agents.")
    if report.failed and not report.items:
        sys.exit(1)


def export_skills(session: Session, folder: Path, names: tuple[str, ...], overwrite: bool) -> None:
    """Write these skills, or all, as a folder each."""
    with session.brain() as brain:
        session.print(brain.export_skills(folder, *names, overwrite=overwrite))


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
    began = now()
    with session.brain() as brain:
        session.print(report := once(brain))
        if report.came_in and not watch:
            brain.warm_up()
            await_vectors(partial(brain.stats, since=began), session.progress)
    if watch:
        _watch(session, Path(report.folder), once, report)
    sys.exit(bool(report.failed or report.held_back))


def _watch(session: Session, folder: Path, once: Callable[[Operations], SyncReport], last: SyncReport) -> None:
    """Sync at each change until Ctrl-C. It outlasts a server's restart or a missing drive, and reports each once."""
    remark("Watching. Ctrl-C stops.", "dim")
    trouble = ""
    try:
        while True:
            try:
                with session.brain() as brain:
                    brain.warm_up()
                    for _ in changes(brain, folder):
                        report = once(brain)
                        if trouble or report.eventful or _troubles(report) != _troubles(last):
                            session.print(report)
                        last, trouble = report, ""
            except (Unavailable, Unauthorized, InvalidInput, Conflict) as error:
                if error.detail != trouble:
                    remark(f"{(trouble := error.detail)} Still watching.")
                time.sleep(_RETRY_SECONDS)
    except KeyboardInterrupt:
        remark("Stopped.", "dim")


def _troubles(report: SyncReport) -> list[object]:
    return [report.failed, report.held_back, report.ignored]


def lint(session: Session, folder: Path | None, ignore: tuple[str, ...]) -> None:
    """Say what needs mending in the brain, and in a workspace. Exits with 1 if anything does."""
    with session.brain() as brain, session.progress.waiting("Checking"):
        problems = brain.lint(folder, ignore=ignore)
    session.print(problems)
    sys.exit(bool(problems.findings))


def adopt(session: Session, folder: Path, apply: bool, undo: bool, scope: str | None, passages: bool) -> None:
    """Slim the instruction files that hosts load, such as AGENTS.md, and have recall bring the rest when it applies."""
    if apply and undo:
        raise InvalidInput("Give --apply or --undo, and not both.")
    began = now()
    with session.brain() as brain:
        if undo:
            session.print(brain.undo_adoption(folder))
            return
        with session.progress.waiting("Reading the instructions"):
            reply = brain.adopt(folder, apply=apply, scope=scope)
        if reply.change:
            brain.warm_up()
            await_vectors(partial(within(brain, reply.scope).stats, since=began), session.progress)
        if passages and not session.as_json:
            show_passages(reply)
        session.print(reply)


COMMANDS = [
    command(
        "import",
        import_path,
        [
            click.Argument(["path"], type=PATH),
            click.Option(
                ["--from", "source"], type=click.Choice(list(SOURCES)), help="The program whose memory it is."
            ),
            click.Option(
                ["--agent"], metavar="NAME", help="With --from: whose the private things are. Default: the host."
            ),
            click.Option(["--me"], metavar="USER_ID", help="With --from mem0: which of its users you are."),
            click.Option(["--scope"], help="For files that no .graphmemscope covers. Default: shared."),
            click.Option(["--dry-run"], is_flag=True, help="Say who would see what, and write nothing."),
            click.Option(["--wait/--no-wait"], default=True, help="Wait until it can be found by meaning too."),
        ],
    ),
    command(
        "export-skills",
        export_skills,
        [
            click.Argument(["folder"], type=PATH),
            click.Argument(["names"], nargs=-1),
            click.Option(["--overwrite"], is_flag=True, help="Replace files that differ from ours."),
        ],
    ),
    command(
        "export",
        export,
        [
            click.Argument(["folder"], type=PATH),
            click.Option(["--private"], is_flag=True, help="Write your private scope too, from now on."),
            click.Option(["--portable"], is_flag=True, help="Change imported names that Windows or macOS cannot hold."),
            click.Option(["--overwrite"], is_flag=True, help="Move files that are in the way to the folder's .trash."),
        ],
    ),
    command(
        "sync",
        sync,
        [
            click.Argument(["folder"], type=PATH),
            click.Option(["--watch"], is_flag=True, help="Keep doing so, until Ctrl-C."),
            click.Option(["--out/--no-out"], default=None, help="Opt the folder in or out. An exported folder is in."),
            click.Option(["--scope"], help="For files that no .graphmemscope covers. Default: as before, or shared."),
            click.Option(
                ["--allow-deletes"], is_flag=True, help="Delete even if most of the files or pages have gone."
            ),
        ],
    ),
    command(
        "lint",
        lint,
        [
            click.Argument(["folder"], type=PATH, required=False),
            click.Option(
                ["--ignore"], type=click.Choice(CODES), multiple=True, metavar="CODE", help="Skip this check."
            ),
        ],
    ),
    command(
        "adopt",
        adopt,
        [
            click.Argument(["folder"], type=PATH),
            click.Option(["--apply"], is_flag=True, help="Do it. Without this, the plan is shown and nothing changes."),
            click.Option(["--undo"], is_flag=True, help="Restore the files, and take back what the brain was given."),
            click.Option(
                ["--scope"], help="Who will see it. Default: the project if the folder is in one, else shared."
            ),
            click.Option(["--passages"], is_flag=True, help="Also list where each passage goes."),
        ],
    ),
]
