"""The files that hosts load because a file which the brain never gets, such as `.claude/CLAUDE.md`, imports them."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from graphmem.errors import InvalidInput
from graphmem.text.decoding import decode
from graphmem.text.host_files import IN_ANY_FOLDER, is_loaded_by_hosts, page_imports


def imported_unseen(root: Path, known: Iterable[str]) -> set[Path]:
    """Return the files that only such a host's file imports. `known` has the paths of the files in the brain."""
    seen = {root / path for path in known}
    folders = {root, root / ".claude", root / ".codebuddy", *(path.parent for path in seen)}
    hosts = {*(folder / name for folder in folders for name in IN_ANY_FOLDER), *root.glob(".claude/rules/**/*.md")}
    return _imported_by(hosts - seen) - _imported_by(path for path in seen if is_loaded_by_hosts(path.name))


def _imported_by(files: Iterable[Path]) -> set[Path]:
    found, waiting = set[Path](), list(files)
    for file in waiting:
        with suppress(OSError, ValueError, InvalidInput):
            names = page_imports(decode(file.read_bytes()).text) if file.is_file() else []
            new = {Path(os.path.normpath(file.parent / f"{name}.md")) for name in names} - found
            found |= new
            waiting += new
    return found
