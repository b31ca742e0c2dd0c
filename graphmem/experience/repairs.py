"""What a run of tool calls says: which commands failed, and what made them work."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from rapidfuzz import fuzz, process

from graphmem.language.failures import likeness
from graphmem.model.nodes import Node
from graphmem.sessions.tool_runs import Run, runs_in
from graphmem.text.commands import destroys
from graphmem.text.tokens import clip
from graphmem.text.tool_log import EDITED, acts

_ERROR_TOKENS = 40
_RESPELT = 80  # per cent
_PATIENCE, _MOST_STEPS = 10, 4  # calls

_FINDS_FAULT = re.compile(
    r"\b\d+ (?:tests? )?fail(?:ed|ing)\b|^(?:--- )?FAIL(?:ED)?\b|\bAssertionError\b|\bFound \d+ errors?\b", re.MULTILINE
)
_WRONG_RESULT = re.compile(
    r"assert|\bexpect(?:ed:|\()|\b\d+ (?:tests? )?fail(?:ed|ing)\b|^(?:--- )?FAIL", re.IGNORECASE
)
_UNKNOWN_TO_IT = re.compile(
    r"not found|no such|unknown|not match|missing|not recognized|unrecognized|找不到|不存在|未找到|不是内部", re.I
)
_BEFORE_PROGRAM = re.compile(r"^\S*/(?=[a-z\d]+(?: |$))")


@dataclass(frozen=True)
class Mishap:
    """A command that failed, and the calls that mended it. The last of them is itself again, or what stood in."""

    run: Run
    steps: Sequence[Run] = ()

    @property
    def command(self) -> str:
        return self.run.command

    @property
    def error(self) -> str:
        """Short enough to quote."""
        return clip(self.run.error.partition("\n")[0].replace("`", "'"), _ERROR_TOKENS).rstrip(" .。")

    @property
    def stand_in(self) -> str:
        return next((step.command for step in self.steps[-1:] if step.command != self.command), "")

    @property
    def commands(self) -> list[str]:
        """Those that made the difference."""
        return [step.command for step in self.steps if not step.is_edit and step.command != self.command]

    @property
    def is_the_commands_fault(self) -> bool:
        """As against one that only found a fault, or that passed once something else was done."""
        return (
            self.run.is_command and not _FINDS_FAULT.search(self.run.output) and bool(self.stand_in or not self.steps)
        )

    @property
    def remedy(self) -> str:
        done = [
            f"editing {step.command.removeprefix(EDITED)}" if step.is_edit else f"`{step.command}`"
            for step in self.steps[:-1]
        ]
        last = f"`{self.stand_in}` in its place" if self.stand_in else "the same command again"
        return ", then ".join([*done, last])

    @property
    def turns(self) -> list[Node]:
        return [run.turn for run in (self.run, *self.steps)]


def mishaps(turns: Sequence[Node]) -> list[Mishap]:
    """Each failure, but for one that came again unchanged, or that passed with nothing done about it."""
    runs = [run for run in runs_in(turns) if run.is_command or run.is_edit or run.failed]
    found = (_what_came_of(run, runs[place + 1 :][:_PATIENCE]) for place, run in enumerate(runs) if run.failed)
    return [mishap for mishap in found if mishap and acts(mishap.command)]


def repairs(turns: Sequence[Node]) -> Iterator[Mishap]:
    """Those that may serve again. The edit that satisfied one assertion will not satisfy the next."""
    for each in mishaps(turns):
        if each.steps and each.run.error and (each.commands or not _WRONG_RESULT.search(each.run.error)):
            yield each


def is_another_try(run: Run, failed: Run) -> bool:
    return run.command == failed.command or _stands_in(run, failed)


def _what_came_of(failed: Run, later: Sequence[Run]) -> Mishap | None:
    done: dict[str, Run] = {}
    is_mended = False
    for run in later:
        is_again = run.command == failed.command
        if run.failed and is_again and not is_mended:
            if run.error == failed.error or likeness(failed.error, run.error):
                return None  # what was done did not help, and the later failure tells the rest
            is_mended = True  # it got further, to another error
        elif not run.failed and is_another_try(run, failed):
            harmless = [step for step in done.values() if step.is_edit or not destroys(step.command)]
            steps = (harmless if harmless or not is_again else [*done.values()])[-_MOST_STEPS:]
            return Mishap(failed, [*steps, run]) if steps or not (is_again or is_mended) else None
        elif not run.failed and not is_mended:
            done[run.command] = run
    return Mishap(failed)


def _stands_in(run: Run, failed: Run) -> bool:
    """The next call that works is often about something else. A stand-in keeps all that failed, but for its fault."""
    ours, theirs = (_BEFORE_PROGRAM.sub("", each.command).split() for each in (run, failed))
    if run.is_edit or (_FINDS_FAULT.search(failed.output) and ours[:1] == theirs[:1]):
        return False
    if ours[1:] == theirs[1:] != [] and all(word.isalpha() for word in ours[:2]):  # `yarn test` for `npm test`
        return True
    if "-".join(ours) == "-".join(theirs):
        return True
    if len(theirs) == 1 and ours[0] != theirs[0] and ours[-1] != theirs[0]:  # it only speaks of the program
        return False
    lost = [word for word in theirs if not process.extractOne(word, ours, scorer=fuzz.ratio, score_cutoff=_RESPELT)]
    blamed = failed.error if _UNKNOWN_TO_IT.search(failed.error) and len(ours) <= len(theirs) else ""
    values = {value for option, value in pairwise(theirs) if option.startswith("--") and option in ours}
    is_setup = ("install" in ours and "install" not in theirs) or ours[0] in ("chmod", "chown")
    return (
        not is_setup
        and len(lost) < len(theirs)
        and all(word.startswith("-") or word in blamed or word in values for word in lost)
    )
