"""Find the files of a folder that git ignores."""

import os
import re
import subprocess
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from pathspec import GitIgnoreSpec

from graphmem.errors import InvalidInput
from graphmem.local.project import nearest_repository
from graphmem.text.decoding import decode

GIT_IGNORE_FILE = ".gitignore"
_ANY_FILE = "graphmem-any-folder/any.file"  # only a catch-all pattern matches it
_GIT_TIMEOUT_SECONDS = 60


def ignored_by_git(folder: Path, files: Collection[Path]) -> set[Path]:
    """Return those of these files under `folder` that git ignores. They need not exist.

    Outside a repository, the `.gitignore` files in the folder count.
    """
    repository_of = cache(nearest_repository)
    by_top = defaultdict(list)
    for file in files:
        by_top[repository_of(file.parent)].append(file)
    ignored: set[Path] = set()
    for top, inside in by_top.items():
        ignored |= _ask_git(top, inside) if top else _match_patterns(folder, inside)
    nested = [top for top in by_top if top and folder in top.parents]
    for top in (each for each in nested if _is_ignored_repository(folder, each)):
        ignored.update(by_top[top])
    return ignored


def ignored_within(folder: Path, files: Collection[Path]) -> set[Path]:
    """Return the files that git ignores in a folder that the user has named, by the rules inside it and above it.

    The one exception is the `*` of a home that is kept in git, since it singles nothing out.
    """
    with_rules = [each for each in folder.parents if os.path.lexists(each / GIT_IGNORE_FILE)]
    top = nearest_repository(folder) or (folder, *with_rules)[-1]
    probe = top / _ANY_FILE
    ignored = ignored_by_git(top, [probe, *files])
    if probe in ignored and folder != top == Path.home().resolve():
        return _match_patterns(top, ignored - {probe}, _further_rules(top), catch_all=False)
    return ignored - {probe}


def _is_ignored_repository(folder: Path, top: Path) -> bool:
    outer = nearest_repository(top.parent)
    return bool(_ask_git(outer, [top]) if outer else _match_patterns(folder, [top]))


def _ask_git(top: Path, files: list[Path]) -> set[Path]:
    """Ask git which files it ignores, since it also knows the user's settings and what is tracked.

    If git cannot answer, the patterns alone decide.
    """
    by_name = {os.fsencode(f"./{file.relative_to(top).as_posix()}"): file for file in files}
    # A repository's own settings may name a file monitor, which git would run.
    command = ["git", "--git-dir=.git", "--work-tree=.", "-c", "core.fsmonitor=", "check-ignore", "-z", "--stdin"]
    environment = {name: value for name, value in os.environ.items() if name != "GIT_INDEX_FILE"}
    with suppress(OSError, subprocess.TimeoutExpired):
        asked = b"\0".join(by_name)
        done = subprocess.run(
            command, input=asked, cwd=top, env=environment, capture_output=True, timeout=_GIT_TIMEOUT_SECONDS
        )
        names = done.stdout.split(b"\0")[:-1]
        if done.returncode in (0, 1) and by_name.keys() >= set(names):
            return {by_name[name] for name in names}
    return _match_patterns(top, files, _further_rules(top))


def _further_rules(top: Path) -> list[Path]:
    """List the ignore files that git reads besides `.gitignore`, in their usual places."""
    return [top / ".git/info/exclude", Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git/ignore")]


def _match_patterns(
    top: Path, files: Iterable[Path], further: Collection[Path] = (), *, catch_all: bool = True
) -> set[Path]:
    """Apply the `.gitignore` files from `top` down, and then those `further` files.

    Without `catch_all`, a pattern such as `*` does not count at `top` itself.
    """
    patterns = cache(_read_patterns)

    @cache
    def is_ignored(path: Path, is_folder: bool) -> bool:
        if path == top:
            return False
        if is_ignored(path.parent, True):
            return True
        folders = path.parents[: len(path.parts) - len(top.parts)]
        sources = [*((each, each / GIT_IGNORE_FILE) for each in folders), *((top, each) for each in further)]
        rules = ((patterns(source, catch_all or base != top), path.relative_to(base)) for base, source in sources)
        verdicts = (spec.check_file(name.as_posix() + "/" * is_folder).include for spec, name in rules)
        return next((verdict for verdict in verdicts if verdict is not None), False)

    return {file for file in files if is_ignored(file, os.path.isdir(file))}  # noqa: PTH112 (never raises)


def _read_patterns(path: Path, catch_all: bool) -> GitIgnoreSpec:
    """Read an ignore file. Like git, pass over a pattern that is not valid."""
    patterns = GitIgnoreSpec([])
    with suppress(OSError, InvalidInput):
        for line in decode(path.read_bytes()).text.split("\n") if path.is_file() else ():
            with suppress(ValueError, re.error):
                patterns += GitIgnoreSpec.from_lines([line] if catch_all or line.strip("*/. ") else [])
    return patterns
