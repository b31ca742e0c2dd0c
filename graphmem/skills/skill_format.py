"""Reads and writes `SKILL.md`: front matter that says when a skill applies, and then its instructions."""

import json
import re
from dataclasses import dataclass
from typing import Any

from graphmem.errors import InvalidInput
from graphmem.text.markdown.front_matter import split_front_matter

SKILL_FILE = "SKILL.md"
_LONGEST_NAME = 64
_LONGEST_DESCRIPTION = 1024
_MOST_PHRASES = 50
_LONGEST_PHRASE = 200
_PLACEHOLDER = re.compile(r"\[[^\[\]]*\]|<[^<>]*>|\{[^{}]*\}")  # as in "review [URL]"


@dataclass(frozen=True)
class SkillHeader:
    """What a skill's front matter says."""

    name: str
    description: str
    tags: list[str]
    triggers: list[str]


def read_skill(content: str, folder: str = "") -> SkillHeader:
    """Read a skill's front matter. If that gives no name, the skill is named after `folder`."""
    front_matter = _lower_keys(split_front_matter(content)[0])
    name = str(front_matter.get("name") or folder).strip()
    description = " ".join(str(front_matter.get("description") or "").split())
    if not name or not description:
        raise InvalidInput(f"A {SKILL_FILE} starts with front matter that gives its `name` and `description`.")
    if len(name) > _LONGEST_NAME:
        raise InvalidInput(f"A skill's name has at most {_LONGEST_NAME} characters.")
    metadata = _lower_keys(front_matter.get("metadata"))
    places = [front_matter, metadata, *map(_lower_keys, metadata.values())]  # hosts keep theirs under `metadata.HOST`
    return SkillHeader(name, description[:_LONGEST_DESCRIPTION], _phrases(places, "tags"), _phrases(places, "triggers"))


def write_skill(name: str, description: str, body: str) -> str:
    """Write the text of a `SKILL.md`."""
    quoted = (json.dumps(value, ensure_ascii=False) for value in (name, description))
    return "---\nname: {}\ndescription: {}\n---\n\n{}\n".format(*quoted, body)


def _lower_keys(mapping: Any) -> dict[str, Any]:
    """Return a mapping with its keys in lower case, or an empty one for any other value."""
    return {key.lower(): value for key, value in mapping.items()} if isinstance(mapping, dict) else {}


def _phrases(places: list[dict[str, Any]], key: str) -> list[str]:
    """Collect the tags or triggers from these mappings, where each may hold a list or a string with commas."""
    values = [place.get(key) or place.get(key.removesuffix("s")) or [] for place in places]
    items = [
        item for value in values for item in (value if isinstance(value, list) else re.split("[,，、]", str(value)))
    ]
    phrases = (
        " ".join(_PLACEHOLDER.sub(" ", str(item)[:_LONGEST_PHRASE]).split()) for item in items if item is not None
    )
    return list(dict.fromkeys(filter(None, phrases)))[:_MOST_PHRASES]
