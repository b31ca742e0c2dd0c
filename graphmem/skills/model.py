"""How a skill and its files are stored."""

from typing import NotRequired

from graphmem.model.nodes import CommonProps, Kind


class SkillProps(CommonProps):
    type: str
    description: str
    summary: str
    tokens: int
    tags: list[str]
    triggers: list[str]
    warnings: list[str]
    signals: list[str]
    files: list[str]
    file_keys: list[str]
    weights: NotRequired[list[float]]
    strategy: NotRequired[str]
    origin: NotRequired[str]
    path: NotRequired[str]


class FileProps(CommonProps, total=False):
    encoding: str
    executable: bool
    skill: str


SKILL = Kind("skill", SkillProps)
FILE = Kind("file", FileProps)
