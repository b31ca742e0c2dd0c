"""Finds the commands that failed in a run of tool calls, and what made them work."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from rapidfuzz import fuzz, process

from graphmem.language.failures.signatures import likeness
from graphmem.model.nodes import Node
from graphmem.sessions.model import MessageProps
from graphmem.sessions.tool_runs import Run, runs_in
from graphmem.text.commands import destroys
from graphmem.text.tokens import clip
from graphmem.text.tool_log import EDITED, acts

_ERROR_TOKENS = 40
_MIN_RESPELLING_RATIO = 80  # per cent: a word that is so close to another is the same word, corrected
_MAX_CALLS_TO_REPAIR = 10  # how far after a failure its repair is sought
_MAX_REPAIR_STEPS = 4

_REPORTS_FAILED_CHECKS = re.compile(
    r"\b\d+ (?:tests? )?fail(?:ed|ing)\b|^(?:--- )?FAIL(?:ED)?\b|\bAssertionError\b|\bFound \d+ errors?\b", re.MULTILINE
)
_WRONG_RESULT = re.compile(
    r"assert|\bexpect(?:ed:|\()|\b\d+ (?:tests? )?fail(?:ed|ing)\b|^(?:--- )?FAIL", re.IGNORECASE
)
_NOT_FOUND = re.compile(
    r"not found|no such|unknown|not match|missing|not recognized|unrecognized|找不到|不存在|未找到|不是内部", re.I
)
_PROGRAM_FOLDER = re.compile(r"^\S*/(?=[a-z\d]+(?: |$))")


@dataclass(frozen=True)
class FailedCall:
    """Holds a call that failed and the calls that fixed it. The last of those is the same again, or a substitute."""

    run: Run
    steps: Sequence[Run] = ()

    @property
    def command(self) -> str:
        return self.run.command

    @property
    def error(self) -> str:
        """Return the error's first line, short enough to quote."""
        return clip(self.run.error.partition("\n")[0].replace("`", "'"), _ERROR_TOKENS).rstrip(" .。")

    @property
    def substitute(self) -> str:
        """Return the command that worked in its place, or an empty string."""
        return next((step.command for step in self.steps[-1:] if step.command != self.command), "")

    @property
    def commands(self) -> list[str]:
        """List the other commands that made the difference."""
        return [step.command for step in self.steps if not step.is_edit and step.command != self.command]

    @property
    def is_the_commands_fault(self) -> bool:
        """Say whether the command itself was wrong. It was not if it only found a fault, or passed after other work."""
        return (
            self.run.is_command
            and not _REPORTS_FAILED_CHECKS.search(self.run.output)
            and bool(self.substitute or not self.steps)
        )

    @property
    def remedy(self) -> str:
        """Describe in words what was done until it worked."""
        done = [
            f"editing {step.command.removeprefix(EDITED)}" if step.is_edit else f"`{step.command}`"
            for step in self.steps[:-1]
        ]
        last = f"`{self.substitute}` in its place" if self.substitute else "the same command again"
        return ", then ".join([*done, last])

    @property
    def turns(self) -> list[Node[MessageProps]]:
        return [run.turn for run in (self.run, *self.steps)]


def failed_calls(turns: Sequence[Node[MessageProps]]) -> list[FailedCall]:
    """Find the calls that failed, except one that failed again unchanged or passed with nothing done about it."""
    runs = [run for run in runs_in(turns) if run.is_command or run.is_edit or run.failed]
    failures = ((run, runs[place + 1 :][:_MAX_CALLS_TO_REPAIR]) for place, run in enumerate(runs) if run.failed)
    found = (_with_repair(run, later) for run, later in failures)
    return [each for each in found if each and acts(each.command)]


def repairs(turns: Sequence[Node[MessageProps]]) -> Iterator[FailedCall]:
    """Find the repairs that may serve again. The edit that satisfied one assertion will not satisfy the next."""
    for each in failed_calls(turns):
        if each.steps and each.run.error and (each.commands or not _WRONG_RESULT.search(each.run.error)):
            yield each


def is_another_try(run: Run, failed: Run) -> bool:
    """Say whether a call repeats a failed one, or is a substitute for it."""
    return run.command == failed.command or _is_substitute(run, failed)


def _with_repair(failed: Run, later: Sequence[Run]) -> FailedCall | None:
    """Pair a failed call with the later calls that fixed it, if any did. Return None if it teaches nothing."""
    done: dict[str, Run] = {}
    is_fixed = False
    for run in later:
        is_again = run.command == failed.command
        if run.failed and is_again and not is_fixed:
            if run.error == failed.error or likeness(failed.error, run.error):
                return None  # what was done did not help, and the later failure tells the rest
            is_fixed = True  # it got further, to another error
        elif not run.failed and is_another_try(run, failed):
            harmless = [step for step in done.values() if step.is_edit or not destroys(step.command)]
            steps = (harmless if harmless or not is_again else [*done.values()])[-_MAX_REPAIR_STEPS:]
            return FailedCall(failed, [*steps, run]) if steps or not (is_again or is_fixed) else None
        elif not run.failed and not is_fixed:
            done[run.command] = run
    return FailedCall(failed)


def _is_substitute(run: Run, failed: Run) -> bool:
    """Say whether a call does the job of a failed one: it keeps all of that command except the faulty part.

    The next call that works is often about something else.
    """
    ours, theirs = (_PROGRAM_FOLDER.sub("", each.command).split() for each in (run, failed))
    if run.is_edit or (_REPORTS_FAILED_CHECKS.search(failed.output) and ours[:1] == theirs[:1]):
        return False
    if ours[1:] == theirs[1:] != [] and all(word.isalpha() for word in ours[:2]):  # `yarn test` for `npm test`
        return True
    if "-".join(ours) == "-".join(theirs):
        return True
    if len(theirs) == 1 and ours[0] != theirs[0] and ours[-1] != theirs[0]:  # it only speaks of the program
        return False
    lost = [
        word
        for word in theirs
        if not process.extractOne(word, ours, scorer=fuzz.ratio, score_cutoff=_MIN_RESPELLING_RATIO)
    ]
    blamed = failed.error if _NOT_FOUND.search(failed.error) and len(ours) <= len(theirs) else ""
    values = {value for option, value in pairwise(theirs) if option.startswith("--") and option in ours}
    is_setup = ("install" in ours and "install" not in theirs) or ours[0] in ("chmod", "chown")
    return (
        not is_setup
        and len(lost) < len(theirs)
        and all(word.startswith("-") or word in blamed or word in values for word in lost)
    )
