"""Exports, syncs and the lint."""

from itertools import groupby

from graphmem.cli.display.parts import show
from graphmem.cli.terminal import remark, say
from graphmem.graph.scopes import SHARED, audience
from graphmem.lint import Problems
from graphmem.workspace.files import Imported, Passed
from graphmem.workspace.folder import OURS
from graphmem.workspace.syncing import SyncReport

_SHOWN, _SHOWN_LEFT_OUT = 8, 30


@show.register
def _(reply: SyncReport) -> None:
    moves = {
        "came in": [_item(each, each.status) for each in reply.came_in],
        "deleted in the brain": [_item(each, "deleted") for each in reply.deleted],
        "written": reply.written,
        "moved to .trash": reply.trashed,
    }
    for label, lines in ((label, lines) for label, lines in moves.items() if lines):
        say((f"{len(lines)} {label}", "green"))
        _show_some(lines)
    show_left_out(reply.ignored, reply.withdrawn)
    for path, count in reply.masked.items():
        say((f"{path}: {count} secret{'s' * (count > 1)} masked in our copy.", "yellow"))
    for label, troubles in {"Conflict": reply.conflicts, "Left alone": reply.held_back}.items():
        for each in troubles:
            say((f"{label}: ", "yellow"), f"{reply.folder if each.path == '.' else each.path}: {each.cause}")
    for each in reply.failed:
        remark(f"Failed: {each.path}: {each.cause}", "red")
    if not (reply.held_back or reply.failed):
        ways = (
            "in step with the brain" if reply.two_way else "in the brain (`--out` also writes the brain's changes here)"
        )
        say((f"{reply.folder} is {ways}. {reply.unchanged} unchanged.", "dim"))


@show.register
def _(reply: Problems) -> None:
    for code, group in groupby(reply.findings, key=lambda each: each.code):
        lines = [f"{each.subject}: {each.message}" for each in group]
        say((code, "bold yellow"), (f" ({len(lines)})", "dim"))
        _show_some(lines)
    if count := len(reply.findings):
        say((f"{count} to mend. `--ignore CODE` skips a check.", "dim"))
    else:
        say(("Nothing to mend.", "dim"))


def show_left_out(ignored: list[Passed], withdrawn: list[Imported]) -> None:
    if lines := [f"{each.path}: {each.cause}" for each in ignored if each.cause != OURS]:
        say((f"{len(lines)} left out", "yellow"))
        _show_some(lines, _SHOWN_LEFT_OUT)
    if withdrawn:
        say((f"{len(withdrawn)} no longer shared, with their history", "yellow"))
        _show_some([f"{each.path}: {each.kind} {each.name}" for each in withdrawn], _SHOWN_LEFT_OUT)


def _item(item: Imported, status: str) -> str:
    seen_by = f", for {audience(item.scope)}" if item.scope != SHARED else ""
    return f"{item.path}: {item.kind} {item.name} {status}{seen_by}. {item.note or ''}".rstrip()


def _show_some(lines: list[str], most: int = _SHOWN) -> None:
    for line in lines[:most]:
        say(line, indent=2)
    if len(lines) > most:
        say((f"and {len(lines) - most} more; --json lists them", "dim"), indent=2)
