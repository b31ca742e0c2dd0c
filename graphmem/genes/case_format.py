"""Reads and writes routing cases as people type them: `a task -> Gene, not OtherGene`, or `a task -> nothing`."""

import re
from collections.abc import Iterable, Sequence
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from graphmem.errors import InvalidInput
from graphmem.text.form_values import Names, explain, is_nothing
from graphmem.text.frames import one_line, without_frames

TASK_LENGTH = 2000

_LINE = re.compile(r"(?:[-*] )?(.*)(?:->|→|=>)(.*)")
_NOT = re.compile(r"(?:not |不要|不是) ?(.+)", re.I)


def task_line(text: object) -> object:
    """Put a task on one line, without the frames that graphmem puts around what it recalls.

    Leave other values alone.
    """
    return one_line(without_frames(text)) if isinstance(text, str) else text


class Case(BaseModel):
    """A task and what routing should give for it. With neither list, it should give no gene."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    task: Annotated[str, Field(min_length=1, max_length=TASK_LENGTH), BeforeValidator(task_line)]
    expected: Names = Field(default=[], description="Genes that should all come, and one of them first.")
    wrong: Names = Field(default=[], description="Genes that should not come.")


def is_met(genes: Sequence[str], expected: Sequence[str], wrong: Sequence[str]) -> bool:
    """Say whether the genes that routing gave, in their order, are what a case asks for."""
    if set(wrong).intersection(genes):
        return False
    if expected:
        return set(expected) <= set(genes) and genes[0] in expected
    return bool(wrong) or not genes


def read_cases(text: str) -> list[Case]:
    """Read one case from each line. Skip blank lines, and those that start with `#`."""
    lines = enumerate(map(one_line, text.removeprefix("\ufeff").splitlines()), 1)
    return [_read_case(number, line) for number, line in lines if line and not line.startswith("#")]


def write_cases(cases: Iterable[Case]) -> str:
    """Write cases in the form that `read_cases` reads."""
    return "".join(f"{'- ' * case.task.startswith(('#', '- ', '* '))}{case.task} -> {wanted(case)}\n" for case in cases)


def wanted(case: Case) -> str:
    """Write what a case asks for, which is the part after its arrow."""
    return ", ".join([*case.expected, *(f"not {name}" for name in case.wrong)]) or "nothing"


def _read_case(number: int, line: str) -> Case:
    """Read one line as a case. An error names the line by its `number`."""
    if not (parts := _LINE.fullmatch(line)) or not parts[2].strip():
        raise InvalidInput(f"Line {number} is no case. Write `the task -> GeneName`, or `the task -> nothing`.")
    names = [name.strip() for name in re.split("[,，、]", parts[2])]
    names = [name for name in names if name.lower() != "nothing" and not is_nothing(name)]
    wrong = {name: negated[1] for name in names if (negated := _NOT.fullmatch(name))}
    try:
        return Case(task=parts[1], expected=[name for name in names if name not in wrong], wrong=[*wrong.values()])
    except ValidationError as error:
        raise InvalidInput(f"Line {number}: {explain(error)}.") from None
