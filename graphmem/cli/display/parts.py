"""`show`, and the pieces that its forms share."""

from datetime import datetime
from functools import singledispatch

from pydantic import BaseModel

from graphmem.cli.terminal import remark, say
from graphmem.model.wire import Decision

_COLOURS = {"refused": "red", "proposed": "yellow", "unchanged": "dim"}


@singledispatch
def show(reply: BaseModel) -> None:
    raise NotImplementedError(type(reply).__name__)


def outcome(status: str) -> tuple[str, str]:
    return status.capitalize(), _COLOURS.get(status, "green")


def show_gate(gate: Decision) -> None:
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
    line = " ".join(text[: 4 * length].split())
    return line if len(line) <= length else f"{line[: length - 1]}…"


def moment(time: datetime) -> str:
    return time.astimezone().strftime("%Y-%m-%d %H:%M")
