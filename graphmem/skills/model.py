"""How a skill and its files are stored."""

from typing import NotRequired

from graphmem.model.nodes import Kind
from graphmem.pages.model import ImportedProps


class SkillProps(ImportedProps):
    """The props of a skill. Its `SKILL.md` is the node's text."""

    type: str  # always `skill`, so that it can be shown as a document
    description: str
    summary: str  # the start of its description
    tokens: int
    tags: list[str]
    triggers: list[str]
    warnings: NotRequired[list[str]]  # its first few, for tool memory
    signals: list[str]  # its tags, name, description and triggers
    weights: NotRequired[list[float]]  # one for each signal
    files: list[str]  # the paths of its other files
    file_keys: list[str]  # the keys of their nodes
    strategy: NotRequired[str]  # the id of the learned strategy that it was made from
    installed: NotRequired[str]  # its folder, if an agent's host has installed it


class FileProps(ImportedProps, total=False):
    """The props of a skill's file, whose `encoding` is `text` or `base64`, or of an imported file's whole copy."""

    executable: bool
    skill: str  # the key of its skill


SKILL = Kind("skill", SkillProps)
FILE = Kind("file", FileProps)
