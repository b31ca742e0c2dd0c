"""Skills as folders."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from pydantic import BaseModel

from graphmem.errors import Conflict
from graphmem.graph.names import node_key
from graphmem.memory.skills import Skill
from graphmem.text.skill_form import SKILL_FILE
from graphmem.workspace.disk import Disk
from graphmem.workspace.layout import portable


class SkillsExported(BaseModel):
    folders: list[str]


def export_skills(names: Iterable[str], get: Callable[[str], Skill], root: Path, *, overwrite: bool) -> SkillsExported:
    """Nothing is written unless all of it can be, without changing a file that is there or leaving `root`."""
    disk, folders = Disk(root), []
    files: dict[str, tuple[bytes, bool]] = {}
    for skill in map(get, names):
        key = node_key(skill.name)
        folders.append(folder := f"{key}-skill" if portable(key) != key else key)
        files[f"{folder}/{SKILL_FILE}"] = skill.content.encode(), False
        for file in skill.files:
            name = portable(file.path) if os.name == "nt" else file.path
            files[f"{folder}/{name}"] = file.as_bytes(), file.executable
    for path, (content, _) in files.items():
        if disk.read(path) not in (None, content) and not overwrite:
            raise Conflict(
                f"{disk.root / path} differs from ours, so nothing was written. Import it first, or pass `overwrite`."
            )
    for path, (content, executable) in files.items():
        disk.write(path, content, executable=executable)
    return SkillsExported(folders=[str(disk.root / folder) for folder in folders])
