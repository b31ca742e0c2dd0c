r"""Loads the model-labelled statements that the judge learns from.

Each `LAYER.LANGUAGE.txt` holds one statement a line, under `## KIND` headings, with `\n` for a line break. To teach the
judge, add lines: it is fitted again whenever they change.
"""

import re
from collections.abc import Iterator
from importlib.resources import files
from typing import NamedTuple

from graphmem.model.wire import Layer


class Kind(NamedTuple):
    """A sort of statement. Kinds are finer than layers, which helps a linear model and lets a reply say why."""

    layer: Layer
    why: str


KINDS = {
    "rule": Kind("rule", "It says how to behave from now on."),
    "preference": Kind("rule", "It states a lasting preference."),
    "procedure": Kind("skill", "It gives the steps of a task."),
    "strategy": Kind("strategy", "It describes a reusable way of working."),
    "lesson": Kind("experience", "It tells what was tried and what came of it."),
    "fact": Kind("knowledge", "It states a stable fact."),
    "decision": Kind("knowledge", "It records a decision or a commitment."),
    "status": Kind("knowledge", "It describes a state that will last a while."),
    "pleasantry": Kind("none", "It is a greeting, an acknowledgement or a pleasantry."),
    "progress": Kind("none", "It reports passing progress."),
    "output": Kind("none", "It is a tool's output or an automatic notice."),
    "question": Kind("none", "It asks something and states nothing to keep."),
    "request": Kind("none", "It is a request or a reminder for this once."),
    "trouble": Kind("none", "It reports a passing fault, with no cause or cure to keep."),
    "remark": Kind("none", "It is a passing remark."),
}


class Example(NamedTuple):
    text: str
    kind: str
    language: str


def read_examples(package: str = __name__) -> Iterator[Example]:
    """Read the examples in a package's `NAME.LANGUAGE.txt` files, by default the judge's."""
    for file in sorted(files(package).iterdir(), key=lambda file: file.name):
        if file.name.endswith(".txt"):
            yield from _parse(file.read_text(encoding="utf-8"), language=file.name.split(".")[1])


def _parse(content: str, language: str) -> Iterator[Example]:
    kind = ""
    for line in filter(None, content.splitlines()):
        if re.fullmatch("## [a-z]+", line):
            kind = line.removeprefix("## ")
        else:
            yield Example(line.replace(r"\n", "\n"), kind, language)
