"""Defines the form of a knowledge note: at most 500 字, of one of five types, filed as `folder/DATE_topic_type.md`."""

import re
from dataclasses import dataclass
from datetime import date
from typing import Literal

from graphmem.errors import InvalidInput
from graphmem.genes.formats import is_gene_file
from graphmem.genes.routing_table import has_routing_table
from graphmem.text.markdown.front_matter import split_front_matter
from graphmem.text.markdown.outline import BULLET
from graphmem.text.words import CJK, fold

Language = Literal["zh", "en"]

LONGEST_NOTE = 500
_MOST_CHARACTERS = 20_000  # so that text with no spaces is not one long word
_UNIT = re.compile(rf"[{CJK}]|(?:https?://[!-~]++|[^\W{CJK}]++(?:[-'’./:_+@][^\W{CJK}]++)*+)")
_NOT_COUNTED = re.compile(rf"(?<=\])\([^()\s]*+\)|^{BULLET.pattern}", re.M)  # a link's target, a list's numbers


@dataclass(frozen=True)
class NoteType:
    """One of the five types of note, with its name and its folder in each language."""

    names: dict[Language, str]
    folders: dict[Language, str]
    synonyms: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.names["en"]

    def path(self, day: date, topic: str, language: Language) -> str:
        """Make the path at which a note of this type is filed."""
        return f"{self.folders[language]}/{day}_{topic}_{self.names[language]}.md"


_CONCEPTS: dict[Language, str] = {"zh": "概念与方法论", "en": "concepts-and-methods"}
NOTE_TYPES = (
    NoteType({"zh": "概念", "en": "concept"}, _CONCEPTS),
    NoteType({"zh": "方法", "en": "method"}, _CONCEPTS),
    NoteType({"zh": "经验", "en": "experience"}, {"zh": "项目经验", "en": "project-experience"}, ("經驗",)),
    NoteType(
        {"zh": "技术", "en": "technique"},
        {"zh": "技术知识", "en": "technical-knowledge"},
        ("技術", "technology", "technical", "tech"),
    ),
    NoteType({"zh": "流程", "en": "process"}, {"zh": "工作流程", "en": "workflows"}, ("workflow", "procedure")),
)
_BY_NAME = {name: each for each in NOTE_TYPES for name in (*each.names.values(), *each.synonyms)}
_SLUG = re.compile(r"(?:^|/)(?P<folder>[^/]+)/(?P<day>\d{4}-\d\d-\d\d)-(?P<topic>[^/]+)-(?P<type>\w+)$")


@dataclass(frozen=True)
class NoteSlug:
    """The type, the date and the topic that a note's slug holds."""

    type: NoteType
    day: str
    topic: str


def note_type(name: str) -> NoteType:
    """Find a type by any of its names, or raise InvalidInput."""
    if found := _BY_NAME.get(fold(name).strip()):
        return found
    choices = ", ".join(f"{each.name} ({each.names['zh']})" for each in NOTE_TYPES)
    raise InvalidInput(f"A note's type is one of {choices}.")


def parse_note_slug(slug: str) -> NoteSlug | None:
    """Read a note's slug. Return None if no note would be filed under it."""
    found = _SLUG.search(slug)
    kind = found and _BY_NAME.get(found["type"])
    if found and kind and found["folder"] in kind.folders.values():
        return NoteSlug(kind, found["day"], found["topic"])
    return None


def note_length(text: str) -> int:
    """Count a note's 字: each Chinese character and each other word.

    Punctuation, markup and front matter do not count.
    """
    return len(_UNIT.findall(_NOT_COUNTED.sub(" ", split_front_matter(text)[1])))


def note_fault(text: str, kind: NoteType) -> str | None:
    """Say why a text cannot be a note of this type, and what to do about it. Return None if it can."""
    if (length := note_length(text)) > LONGEST_NOTE or len(text) > _MOST_CHARACTERS:
        size = f"{length} 字" if length > LONGEST_NOTE else f"{len(text)} characters"
        return (
            f"A knowledge note holds at most {LONGEST_NOTE} 字 (Chinese characters and other words), and this has"
            f" {size}. Distil it, or keep it whole as an ordinary page."
        )
    named = split_front_matter(text)[0].get("type")
    if named and _BY_NAME.get(fold(str(named)).strip()) != kind:
        return f"This note is filed under the type {kind.name}. For another type, write a new note and delete this one."
    if is_gene_file(text) or has_routing_table(text):
        return "Knowledge never enters the gene pool, so a note cannot define a gene or a route. Propose those apart."
    return None
