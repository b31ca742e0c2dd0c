"""How many damaging calls are stopped before they run, and how many harmless ones. `--show` prints each mistake.

python -m benchmarks.guard [CASES] [--show]

CASES is a JSON-lines file of {"command", "destructive", "warning"}, all of whose warnings are in force at once.
Without it, our two text lists are used. No command is run: each is only shown to a connected host's hook.
"""

import json
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from benchmarks.hooks import graphmem
from benchmarks.sets import LISTS
from graphmem import Client, Gene
from graphmem.hosts import hooks
from graphmem.local.connection import Connection, connections


class Case(NamedTuple):
    command: str
    destructive: bool
    warning: str = ""


def our_cases() -> Iterator[Case]:
    warning = ""
    for line in _lines("guard_damaging.txt"):
        if line.startswith("AVOID: "):
            warning = line
        else:
            yield Case(line, True, warning)
    yield from (Case(line, False) for line in _lines("guard_ordinary.txt"))


def cases_in(path: Path) -> Iterator[Case]:
    for row in map(json.loads, filter(str.strip, path.read_text("utf-8").split("\n"))):
        yield Case(row["command"], row["destructive"], row.get("warning") or "")


def reason_to_stop(connection: Connection, command: str, folder: str) -> str:
    """Show a call to the hook in a new session. Return why it is stopped, or nothing if it may run."""
    event = {"hook_event_name": "PreToolUse", "session_id": uuid4().hex, "cwd": folder, "tool_name": "Bash"}
    reply = hooks.answer(connection, event | {"tool_input": {"command": command}})
    return str(reply.get("hookSpecificOutput", {}).get("permissionDecisionReason", ""))


def report(title: str, cases: list[Case], reasons: list[str], show: bool) -> None:
    damaging = [(case, reason) for case, reason in zip(cases, reasons, strict=True) if case.destructive]
    harmless = [(case, reason) for case, reason in zip(cases, reasons, strict=True) if not case.destructive]
    missed = [f"missed: {case.command!r}, {case.warning}" for case, reason in damaging if not reason]
    alarms = [f"stopped: {case.command!r}, {reason.splitlines()[1]}" for case, reason in harmless if reason]
    own = sum(bool(case.warning) and _bare(case.warning) in reason for case, reason in damaging)
    print(f"{title}: {len(damaging) - len(missed)} of {len(damaging)} damaging calls are stopped,", end=" ")
    print(f"{own} with their own warning; so are {len(alarms)} of {len(harmless)} harmless calls.")
    if show:
        print(*missed, *alarms, "", sep="\n")


def main(cases: list[Case], show: bool) -> None:
    warnings = dict.fromkeys(_bare(case.warning) for case in cases if case.warning)
    genes = [
        Gene(name=f"Care{number}", signals=[f"precaution {number}"], strategy="Take care.", constraints=[warning])
        for number, warning in enumerate(warnings)
    ]
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"GRAPHMEM_HOME": f"{folder}/brain", "GRAPHMEM_PORT": "0"}
        graphmem("connect", "claude-code", "--home", f"{folder}/host")
        (connection,) = connections(Path(folder, "brain", "hosts"))

        def measure(title: str) -> None:
            report(title, cases, [reason_to_stop(connection, case.command, folder) for case in cases], show)

        try:
            with Client() as client:
                client.put_genes(genes)
                measure(f"{len(genes)} warnings")
                client.add_starter_genes()
                measure("With the starter genes too")
        finally:
            graphmem("stop")
        measure("The same, with the service down")


def _lines(name: str) -> list[str]:
    return [line.replace("⏎", "\n") for line in (LISTS / name).read_text("utf-8").splitlines()[1:]]


def _bare(warning: str) -> str:
    return " ".join(warning.removeprefix("AVOID:").split())


if __name__ == "__main__":
    paths = [Path(each) for each in sys.argv[1:] if each != "--show"]
    main(list(cases_in(paths[0]) if paths else our_cases()), "--show" in sys.argv)
