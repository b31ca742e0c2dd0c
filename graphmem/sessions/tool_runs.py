"""Reads the tool calls out of logged turns."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from graphmem.language.failures import cause_in, error_in, is_printed
from graphmem.model.nodes import Node
from graphmem.sessions.model import MessageProps
from graphmem.text.tool_log import EDITED, FAILED, SUCCEEDED, acts, bare

_BAD_STATUS = re.compile(r"\bexit(?:ed with)? (?:code|status):? [1-9]", re.IGNORECASE)
_BEFORE_PROGRAM = re.compile(r"^(?:(?:\w+=\S*|sudo|time|npx|(?:uv|poetry) run|python[\d.]* -m) )+")
_SUBCOMMAND = re.compile("[a-z][a-z-]*")


@dataclass(frozen=True)
class Run:
    """One call of a tool. `command` may also be `Edited` and a file, or the name and arguments of another tool."""

    turn: Node[MessageProps]
    command: str
    failed: bool
    output: str = ""

    @property
    def is_edit(self) -> bool:
        return self.command.startswith(EDITED)

    @property
    def is_command(self) -> bool:
        return acts(self.command) and not self.is_edit and self.command.partition(" ")[0] != self.turn.name

    @cached_property
    def error(self) -> str:
        return cause_in(self.output)


def runs_in(turns: Sequence[Node[MessageProps]]) -> Iterator[Run]:
    """Yield the tool calls of these turns.

    A tool's turn has the command on its first line. Unless the turn says whether that failed, the output tells.
    """
    for turn in (each for each in turns if each.props["role"] == "tool"):
        said, _, output = turn.text.partition("\n")
        failed = turn.props.get("failed")
        if failed is None:
            failed = bool(output.startswith(FAILED) or _BAD_STATUS.search(output) or is_printed(error_in(output)))
        if failed:
            yield Run(turn, bare(said), True, output.removeprefix(FAILED).strip() if output else said)
        else:
            commands = turn.text.splitlines()[:-1] if output.endswith(SUCCEEDED) else [said]
            yield from (Run(turn, bare(command), False) for command in commands)


def program_of(command: str) -> str:
    """Return the program that a command runs. All of a project's own scripts count as one, `./`."""
    first = _BEFORE_PROGRAM.sub("", bare(command)).partition(" ")[0]
    return (
        "./"
        if first.startswith(("./", ".\\")) or first.endswith(".sh")
        else PurePosixPath(first).name.rstrip("0123456789.")
    )


def verb_of(command: str) -> str:
    """Return a command's program with its subcommand, such as `git push`."""
    _, *arguments = _BEFORE_PROGRAM.sub("", bare(command)).split(" ")
    return " ".join([program_of(command), *filter(_SUBCOMMAND.fullmatch, arguments[:1])])
