"""Run the commands of a machine that has only the kit. It uses the service that invited it, and has no brain."""

import argparse
import io
import os
import sys
from pathlib import Path

from graphmem.errors import InvalidInput
from graphmem.hosts import connecting, service
from graphmem.hosts.checkup import check_hosts
from graphmem.hosts.wiring import HOSTS
from graphmem.local.connection import KIT, default_hosts_folder
from graphmem.local.pausing import describe_pauses, set_paused


def run(arguments: list[str]) -> None:
    """Parse the command line, and run the command that it names."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    given, kit = _parser().parse_args(arguments), Path(sys.argv[0]).absolute()
    given.run(kit.parent if kit.name == KIT else default_hosts_folder(), given)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=f"python3 {KIT}", description=__doc__)
    verbs = parser.add_subparsers(required=True)
    join, leave = verbs.add_parser("join", help="as `graphmem invite` prints it"), verbs.add_parser("disconnect")
    for name in ("url", "code", "name"):
        join.add_argument(name)
    join.add_argument("host", nargs="?", choices=HOSTS)
    join.add_argument("--workspace", type=Path, action="append", default=[], help="take in its daily notes")
    for flag, calls in (("--hold", "all"), ("--hold-irreversible", "irreversible"), ("--no-hold", "none")):
        join.add_argument(flag, dest="hold", action="store_const", const=calls, help=f"calls to stop: {calls}")
    join.add_argument("--replace-provider", action="store_true", help="in place of Hermes's memory provider")
    leave.add_argument("host", choices=HOSTS)
    leave.add_argument("--name")
    for verb, action in ((join, _join), (leave, _disconnect)):
        verb.add_argument("--home", type=Path, help="the host's own folder")
        verb.add_argument("--dry-run", action="store_true", help="show the change, and make none")
        verb.set_defaults(run=action)
    for name in ("pause", "resume"):
        verb = verbs.add_parser(name, help="capture, everywhere or in one project")
        verb.add_argument("folder", nargs="?", type=Path)
        verb.set_defaults(run=_pause, paused=name == "pause")
    verbs.add_parser("doctor", help="check each connected host").set_defaults(run=_doctor)
    return parser


def _join(hosts_folder: Path, given: argparse.Namespace) -> None:
    """Connect a host with an invitation's code.

    The code is spent only once the host's settings are known to take our entries.
    """
    request = connecting.Request(
        host=given.host or _the_only_host(given.name),
        home=given.home,
        name=given.name,
        url=given.url,
        machine=os.environ.get("GRAPHMEM_MACHINE"),
        seconds=_hook_seconds(),
        hold=given.hold,
        workspaces=tuple(given.workspace),
    )
    connection = connecting.draft_connection(hosts_folder, request)
    plan = connecting.wiring_plan(connection, replace_provider=given.replace_provider)
    if given.dry_run:
        print(plan.diff())
        return
    connecting.connect(
        connection, plan, lambda: service.request(given.url, "/v1/join", {"code": given.code}, 60)["token"]
    )
    print(f"{HOSTS[connection.host].title} in {connection.host_home} is connected as {connection.name}.")
    print(*plan.notes, f'For pause, doctor and disconnect: python3 "{hosts_folder / KIT}" --help', sep="\n")


def _the_only_host(name: str) -> str:
    """Return the host that the agent is named after, or else the only one that is installed."""
    fitting = [host for host in HOSTS if name.startswith(host)]
    fitting = fitting or [host.name for host in HOSTS.values() if host.default_home().is_dir()]
    if len(fitting) != 1:
        raise InvalidInput(f"Say which host, at the end of that line: {', '.join(fitting or HOSTS)}.")
    return fitting[0]


def _hook_seconds() -> float | None:
    try:
        return min(abs(float(os.environ.get("GRAPHMEM_HOOK_SECONDS") or 0)), 25) or None
    except ValueError:
        raise InvalidInput("GRAPHMEM_HOOK_SECONDS is not a number.") from None


def _disconnect(hosts_folder: Path, given: argparse.Namespace) -> None:
    request = connecting.Request(host=given.host, home=given.home, name=given.name)
    connection, plan = connecting.unwiring_plan(hosts_folder, request)
    if given.dry_run or not (connection or plan.changes):
        print(plan.diff() or "It is not connected.")
        return
    print("Disconnected.", *connecting.disconnect(hosts_folder, connection, plan), sep="\n")
    if connection:
        print(f"To end its token, on the brain's machine: graphmem agent revoke {connection.name}")


def _pause(hosts_folder: Path, given: argparse.Namespace) -> None:
    set_paused(hosts_folder, given.paused, given.folder)
    print(*describe_pauses(hosts_folder) or ["Capture is on."], sep="\n")


def _doctor(hosts_folder: Path, given: argparse.Namespace) -> None:
    checks = list(check_hosts(hosts_folder))
    for check in checks:
        print(f"{check.verdict:7}{check.subject}: {check.detail}" + f"\n{'':7}{check.mend}" * bool(check.mend))
    sys.exit(any(check.verdict == "broken" for check in checks))
