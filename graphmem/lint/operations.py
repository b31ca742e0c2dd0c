"""What needs mending, in the brain and in a workspace."""

from collections.abc import Collection
from pathlib import Path
from typing import get_args

from graphmem.core.operation import Performer
from graphmem.errors import InvalidInput
from graphmem.lint.brain import files_without_guides, lint_brain
from graphmem.lint.folder import folder_problems
from graphmem.lint.model import Code, Problems

CODES: tuple[str, ...] = get_args(Code)


def lint(brain: Performer, folder: str | Path | None = None, *, ignore: Collection[str] = ()) -> Problems:
    if unknown := set(ignore) - set(CODES):
        raise InvalidInput(f"There is no check {min(unknown)!r}. There are: {', '.join(CODES)}.")
    in_folder = () if folder is None else (*folder_problems(brain, folder), *files_without_guides(folder))
    found = [*in_folder, *brain.perform(lint_brain, {}).findings]
    kept = (each for each in found if each.code not in ignore)
    return Problems(findings=sorted(kept, key=lambda each: CODES.index(each.code)))
