"""Defines `show`, and the pieces that its forms share."""

from datetime import datetime
from functools import singledispatch

from pydantic import BaseModel

from graphmem.cli.terminal import remark, say, verbatim
from graphmem.model.wire import Decision

_COLOURS = {"refused": "red", "proposed": "yellow", "unchanged": "dim"}


@singledispatch
def show(reply: BaseModel) -> None:
    """Print a reply for a person. A reply class that has no form registered is printed as JSON."""
    verbatim(f"{reply.model_dump_json(indent=2)}\n")


def outcome(status: str) -> tuple[str, str]:
    """Return the word and the colour for the status of a write."""
    return status.capitalize(), _COLOURS.get(status, "green")


def show_gate(gate: Decision) -> None:
    """Print the gate's reason, and its answer to each question."""
    say(gate.reason, indent=2)
    answers = (f"{name}: {'yes' if each.answer else 'no'} ({each.by})" for name, each in gate.answers.items())
    say((", ".join(answers), "dim"), indent=2)


def show_list(label: str, items: list[str]) -> None:
    if items:
        say((f"{label}: ", "yellow"), ", ".join(items), indent=2)


def show_notice(notice: str | None) -> None:
    if notice:
        remark(notice)


def excerpt(text: str, length: int) -> str:
    """Put text on one line, and cut it to this length."""
    line = " ".join(text[: 4 * length].split())
    return line if len(line) <= length else f"{line[: length - 1]}…"


def moment(time: datetime) -> str:
    """Format a time in the local zone, to the minute."""
    return time.astimezone().strftime("%Y-%m-%d %H:%M")
