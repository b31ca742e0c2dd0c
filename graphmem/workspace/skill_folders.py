"""Skills as folders."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path

from pydantic import BaseModel

from graphmem.errors import Conflict, InvalidInput
from graphmem.graph.names import node_key
from graphmem.memory.skills import Skill
from graphmem.text.skill_form import SKILL_FILE

_RESERVED = re.compile(r"con|prn|aux|nul|(?:com|lpt)\d")  # on Windows


class SkillsExported(BaseModel):
    folders: list[str]


def export_skills(names: Iterable[str], get: Callable[[str], Skill], root: Path, *, overwrite: bool) -> SkillsExported:
    """Nothing is written unless all of it can be, without changing a file that is there or leaving `root`."""
    root = root.expanduser().resolve()
    files: dict[Path, tuple[bytes, bool]] = {}
    folders = []
    for skill in map(get, names):
        key = node_key(skill.name)
        folders.append(folder := root / (f"{key}-skill" if _RESERVED.fullmatch(key) else key))
        files[folder / SKILL_FILE] = skill.content.encode(), False
        files |= {folder / file.path: (file.as_bytes(), file.executable) for file in skill.files}
    try:
        for path, (content, _) in files.items():
            if path.resolve() != path:
                raise InvalidInput(f"{path} is behind a link, so nothing was written. Export to another folder.")
            if not overwrite and path.exists() and path.read_bytes() != content:
                raise Conflict(
                    f"{path} differs from ours, so nothing was written. Import it first, or pass `overwrite`."
                )
        for path, (content, executable) in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
            if executable:
                path.chmod(path.stat().st_mode | 0o100)
    except OSError as error:
        raise InvalidInput(f"{error.filename} cannot be written: {error.strerror}.") from error
    return SkillsExported(folders=list(map(str, folders)))
