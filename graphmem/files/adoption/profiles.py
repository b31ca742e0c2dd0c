"""Sum up who the agent is and who the user is, in about a hundred tokens each."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from graphmem.files.adoption import wording
from graphmem.files.adoption.sections import Section
from graphmem.gate.secrets import MASK
from graphmem.text.markdown import slim_file
from graphmem.text.markdown.passages import Passage
from graphmem.text.tokens import count_tokens

Subject = Literal["identity", "profile"]

_MOST_PROFILE_TOKENS = 110
_FILES: dict[str, Subject] = {"identity": "identity", "soul": "identity", "user": "profile"}
_HEADINGS: dict[Subject, re.Pattern[str]] = {
    "identity": re.compile(
        r"(?:your )?(?:identity|persona(?:lity)?|role)|who (?:you are|i am)"
        r"|[你我]是[谁誰]|(?:身份|角色|人设)(?:设定|定位)?",
        re.I,
    ),
    "profile": re.compile(
        r"user(?: profile)?|about (?:me|the user|your human)|who the user is|用户(?:画像|信息|是谁)|关于(?:我|用户)",
        re.I,
    ),
}
_YOU_ARE = re.compile(r"You are (?:an?|the|my|(?-i:[A-Z]\w+))\b|你是(?!否)", re.I)
_UNFILLED = re.compile(
    r"(?:\*\*[^*]++\*\*[:：]?\s*+)?[*_]?[(（][^()]*+[)）][*_]?$|([*_])[^*_].*\1$|(?:[A-Za-z ]++\| ){2}"
)
_TO_THE_AGENT = re.compile(r"\byou\b|你", re.I)


@dataclass(frozen=True)
class Trait:
    """One line of an identity or a profile, with the passage that it came from."""

    section: Section
    passage: Passage
    text: str


def traits_of(subject: Subject, sections: Sequence[Section], besides: Collection[Passage]) -> list[Trait]:
    """Return a line for each of the first passages on this subject. All that they say is in a document too."""
    own_file_first = sorted(sections, key=lambda section: section.file.name.lower() != subject)
    traits, room = list[Trait](), _MOST_PROFILE_TOKENS
    for trait in (
        trait for section in own_file_first for trait in _traits(subject, section) if trait.passage not in besides
    ):
        if (room := room - count_tokens(trait.text) - 1) < 0:
            break
        traits.append(trait)
    return traits


def traits_text(traits: Sequence[Trait]) -> str:
    return "\n".join(trait.text for trait in traits)


def _traits(subject: Subject, section: Section) -> Iterator[Trait]:
    by_heading = any(map(_HEADINGS[subject].fullmatch, section.titles))
    by_file = _FILES.get(section.file.name.lower()) == subject and len(section.titles) < 2
    if section.file.name.lower() == "soul":  # past its first heading, it tells how to work
        by_file &= section in [each for each in section.file.sections if each.prose][:2]
    ours = slim_file.IDENTITY if subject == "identity" else slim_file.PROFILE
    is_listed = section.file.is_slimmed and section.title in ours
    if (
        section.file.is_slimmed
        and not is_listed
        and (section.title in slim_file.HEADINGS or section.file.listed_under(ours))
    ):
        return
    for passage in section.prose:
        about = by_heading or by_file or (subject == "identity" and _YOU_ARE.match(passage.plain))
        says_nothing = passage.is_label or passage.form == "row" or _UNFILLED.match(passage.words) or not passage.plain
        is_free = MASK not in passage.text and section.file.leaving.isdisjoint(passage.lines)
        is_advice = subject == "profile" and passage.form == "text" and _TO_THE_AGENT.search(passage.plain)
        if about and is_free and not says_nothing and not is_advice:
            yield Trait(section, passage, passage.words if is_listed else _gist(passage))


def _gist(passage: Passage) -> str:
    """Return a short passage whole, and the first sentence of a long one."""
    text = passage.plain if count_tokens(passage.plain) <= 25 else wording.sentences(passage.plain)[0]
    return " ".join([*(lead.plain for lead in passage.leads if lead.is_label and lead.is_prose), text])
