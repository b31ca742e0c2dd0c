"""The scope that a folder's instruction files were adopted into, so that what is left of them is shared no further."""

from collections.abc import Iterable
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from graphmem.errors import InvalidInput
from graphmem.files.workspace.disk import STATE, Disk
from graphmem.model.scopes import SHARED

_FILE = f"{STATE}/adopted.json"
_SCOPES = TypeAdapter(dict[str, str])


def adopted_scopes(root: Path) -> dict[str, str]:
    """By path."""
    try:
        return _SCOPES.validate_json(Disk(root).read(_FILE) or "{}")
    except ValidationError:
        raise InvalidInput(f"{root / _FILE} is damaged. Delete it, and name the scope with `--scope`.") from None


def note_adoption(root: Path, paths: Iterable[str], scope: str) -> None:
    before, disk = adopted_scopes(root), Disk(root)
    after = {path: each for path, each in (before | dict.fromkeys(paths, scope)).items() if each != SHARED}
    if after != before:
        disk.make_state_folder()
        disk.write(_FILE, _SCOPES.dump_json(after))
