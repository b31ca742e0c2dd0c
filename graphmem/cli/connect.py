"""Defines the commands for this machine's hosts: `connect`, `disconnect`, `pause` and `resume`."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import click

from graphmem.cli.service import ensure_running
from graphmem.cli.session import PATH, Session, command
from graphmem.cli.terminal import remark, say
from graphmem.errors import NotFound
from graphmem.home import Home
from graphmem.hosts import connecting
from graphmem.hosts.wiring import HOSTS, Plan
from graphmem.local.pausing import describe_pauses, set_paused
from graphmem.model.wire import every
from graphmem.text.words import fold

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_HOST_PARAMS: list[click.Parameter] = [
    click.Argument(["which"], metavar="HOST", type=click.Choice(list(HOSTS))),
    click.Option(["--name"], help="The agent's. Default: the host's."),
    click.Option(["--home", "host_home"], type=PATH, metavar="FOLDER", help="The host's own, such as ~/.claude."),
    click.Option(["--dry-run"], is_flag=True, help="Show the change, and make none."),
]


def connect(
    session: Session,
    which: str,
    host_home: Path | None,
    dry_run: bool,
    replace_provider: bool,
    user: str | None,
    **asked: Any,
) -> None:
    """Give a host its agent and token, add our entries to its settings, and start the service if it is not running.

    HOST is claude-code, hermes, codex, cursor, codebuddy, workbuddy, gemini-cli or openclaw.
    """
    settings = session.settings
    seconds = settings.hook_seconds if "hook_seconds" in settings.model_fields_set else None
    request = connecting.Request(host=which, home=host_home, machine=settings.machine, seconds=seconds, **asked)
    connection = connecting.draft_connection(Home(settings).hosts_folder, request)
    plan = connecting.wiring_plan(connection, replace_provider=replace_provider)
    if dry_run:
        _preview(plan)
        return
    ensure_running(session)
    with session.brain() as brain:
        works_for = {agent.name: agent.user for agent in every(brain.list_agents, lambda page: page.agents)}
        if user and connection.token and works_for.get(connection.name) not in (None, fold(user)):
            brain.revoke_agent(connection.name)  # so that it is added again, for that person
        add = partial(brain.add_agent, connection.name, speaks_for_user=True, user=user)
        connecting.connect(connection, plan, lambda: add().token)
        has_genes = bool(brain.list_genes(limit=1).total)
    say((HOSTS[connection.host].title, "bold"), " is connected as ", (connection.name, "cyan"), ".")
    _report(plan, connection.hosts_folder)
    if plan.changes:
        say("Its next session has the brain.")
    if not has_genes:
        remark("The brain has no strategies or warnings yet. `graphmem gene starters` adds ten.", "dim")


def disconnect(session: Session, which: str, name: str | None, host_home: Path | None, dry_run: bool) -> None:
    """Take our entries out of a host's settings, and end its token. What it has learned stays."""
    hosts_folder = Home(session.settings).hosts_folder
    connection, plan = connecting.unwiring_plan(hosts_folder, connecting.Request(host=which, home=host_home, name=name))
    if dry_run or not (connection or plan.changes):
        _preview(plan)
        return
    for note in connecting.disconnect(hosts_folder, connection, plan):
        remark(note)
    if connection and not connection.url:
        with session.brain() as brain, suppress(NotFound):
            brain.revoke_agent(connection.name)
    say((HOSTS[which].title, "bold"), " is disconnected.")
    _report(plan, hosts_folder)


def _preview(plan: Plan) -> None:
    """Print the diff that a plan would make."""
    for line in (plan.diff() or "Nothing in its settings needs to change.").splitlines():
        say((line, {"+": "green", "-": "red"}.get(line[:1], "bold")))
    for note in plan.notes:
        remark(note)


def _report(plan: Plan, hosts_folder: Path) -> None:
    """Print which files a plan has changed, and where their backups are."""
    for change in plan.changes:
        verb = "Made" if change.before is None else "Removed" if change.after is None else "Changed"
        say((f"{verb:9}", "dim"), str(change.path), indent=2)
    if any(change.before is not None for change in plan.changes):
        say((f"{'Backups':9}", "dim"), str(hosts_folder / "backups"), indent=2)
    for note in plan.notes:
        say((note, "yellow"))


def _pause(paused: bool, session: Session, folder: Path | None) -> None:
    home = Home(session.settings)
    set_paused(home.hosts_folder, paused, folder)
    for line in describe_pauses(home.hosts_folder) or ["Capture is on."]:
        say(line)


_CONNECT_OPTIONS = [
    click.Option(["--user"], help="The person that the agent works for. Default: the owner."),
    click.Option(["--workspace", "workspaces"], type=_FOLDER, multiple=True, help="Take in its daily notes."),
    click.Option(["--hold", "hold"], flag_value="all", help="Let a warning stop any call that it concerns, once."),
    click.Option(
        ["--hold-irreversible", "hold"], flag_value="irreversible", help="Only one that cannot be undone (default)."
    ),
    click.Option(["--no-hold", "hold"], flag_value="none", help="Let no warning stop a call."),
    click.Option(["--replace-provider"], is_flag=True, help="Take the place of Hermes's memory provider."),
]
COMMANDS = [
    command("connect", connect, [*_HOST_PARAMS, *_CONNECT_OPTIONS], calls=False),
    command("disconnect", disconnect, _HOST_PARAMS, calls=False),
    command(
        "pause",
        partial(_pause, True),
        [click.Argument(["folder"], type=_FOLDER, required=False)],
        help="Stop all capture on this machine, or in the project of this folder. Recall goes on.",
        calls=False,
    ),
    command(
        "resume",
        partial(_pause, False),
        [click.Argument(["folder"], type=PATH, required=False)],
        help="Undo `pause`.",
        calls=False,
    ),
]
