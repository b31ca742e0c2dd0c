"""Finds the cause of a failure among all that a tool printed."""

import re
from functools import lru_cache

from graphmem.language.failures.vocabulary import CODE, COMPLAINT, EXCEPTION, FAULT, WANTED
from graphmem.text.frames import one_line

_MOST_READ, _LONGEST_LINE, _MOST_LINES, _MOST_LESSER = 8000, 400, 2, 3

_COLOUR = re.compile(r"\x1b\[[\d;]*[a-zA-Z]")
_TRACEBACK = re.compile(r"^Traceback \(most recent call last\):?\n(?:[ \t].*\n)*", re.MULTILINE)
_TEST_NAME = re.compile(r"^(?:FAILED|ERROR) \S+ - |^E {2,}")
_ASIDE = re.compile(
    r"\W*(?:error: )?(?:command |process )?exit(?:ed)?(?: with)?(?: code| status)+\W*\d+\W*$"
    r"|\W*(?:at \S+ ?\(|at \S+:\d+|File \"|raise |throw |hint:|help:|note:|(?:npm )?warn(?:ing)?\b|info\b|debug\b)"
    r"|g?make(?:\[\d+\])?: \*\*\* \[|(?-i:FAILED) \S+$|.*\b\d+ (?:errors?|failed)\b.* in [\d.]+s"
    r"|.*(?:complete log of this run|exiting now|child returned status)"
    r"|.*due to (?:\d+ )?previous error|\W*(?:build|compilation) (?:fail\w+|terminated)(?: in \w+)?\W*$|\W*$",
    re.IGNORECASE,
)


def cause_in(output: str) -> str:
    """Return the cause in the output of a call that is known to have failed: with no complaint, its last line."""
    lines = _lines(output)
    return _most_telling(lines) or "".join(lines[-1:])


@lru_cache(maxsize=16)
def error_in(text: str) -> str:
    """Return the error in a text that may hold none."""
    return _most_telling(_lines(text))


def is_printed(error: str) -> bool:
    """Say whether an error was printed by a tool, and is not just someone's talk of errors."""
    return bool(re.search(r"[:：]", error) or WANTED.search(error) or EXCEPTION.search(error) or CODE.search(error))


def _lines(output: str) -> list[str]:
    half = _MOST_READ // 2
    output = output if len(output) <= _MOST_READ else f"{output[:half]}\n{output[-half:]}"
    output = _COLOUR.sub("", output).replace("\r\n", "\n").replace("’t", "'t")
    *before, raised = _TRACEBACK.split(output)
    lines = (one_line(_TEST_NAME.sub("", line))[:_LONGEST_LINE] for line in raised.splitlines())
    told = list(dict.fromkeys(line for line in lines if not _ASIDE.match(line)))
    return told[:1] if before and told and _weight(told[0]) else told


def _most_telling(lines: list[str]) -> str:
    """Return the weightiest complaint, then a blank line and lesser ones, since the cause is only a guess."""
    weights = {line: weight for line in lines if (weight := _weight(line))}
    ranked = sorted(weights, key=lambda line: -weights[line])
    chief = [line for line in ranked[:_MOST_LINES] if weights[line] == weights[ranked[0]]]
    return "\n".join([*chief, "", *ranked[len(chief) :][:_MOST_LESSER]]).strip()


def _weight(line: str) -> int:
    if WANTED.search(line) and FAULT.search(line):
        return 3
    if FAULT.search(line) or CODE.search(line) or EXCEPTION.search(line):
        return 2
    return bool(COMPLAINT.search(line))
