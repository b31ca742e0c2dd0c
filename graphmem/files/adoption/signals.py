"""Find the tasks that a section is for, in its headings, its conditions, and what it quotes of users."""

import re
from collections.abc import Iterable, Iterator, Sequence

from graphmem.files.adoption import wording
from graphmem.files.adoption.sections import Section
from graphmem.language.crystal import cues
from graphmem.text.form_values import distinct
from graphmem.text.markdown.passages import Passage, bare_title
from graphmem.text.mentions import rarity
from graphmem.text.tokens import count_tokens
from graphmem.text.words import query_terms

_MOST_SIGNAL_TOKENS = 16
_MOST_FALLBACK_SIGNALS = 3  # where they come from clauses or openings, not from stated occasions
_MOST_SIGNALS = 6
_CONDITIONS = (
    re.compile(r"(?:^|: |— (?=when))(?:when|whenever|before|after|once|if) ((?:`[^`]++`|[^,:—→;()])++)[,:→—]", re.I),
    re.compile(r"\b(?:when|before|after) (\w+ing [^,:—→;().]++)"),
    re.compile(r"(?:^|[：；，])(?:当|在|如果|如|若)?((?:[^，：；。→](?<![时前后]))+?)之?[时前后][，：]"),
    re.compile(r"(?:^|[：；，])(?:当|在|每次)?([^，：；。→]+?)之?(?<![最然同])[时前后](?:要|需|必须)?先"),
    re.compile(r"(?:^|[：；])(?:如果|如|若)([^，：；。→]++)，"),
)
_SUBJECT = re.compile(
    r"^(?:you(?:'re| are)?|(?:the )?user (?:asks|wants)(?: you)?(?: to| for)?|asked to|doing any|then) "
    r"|^(?:用户(?:要求|反馈|提出)?|你)",
    re.I,
)
_USER_SAYS = re.compile(r'(?:\buser \w++|用户(?:说|反馈|要求|问))[^"“]{0,15}["“]([^"“”]{4,60})["”]', re.I)
_CLAUSE_END = re.compile(r"[,:;(—–→，：；（。]|\.(?:\s|$)| - ")
_CASE = re.compile(r"([^`:：→—.❌✅]{2,40})(?:→|: |：)\s*+\S")
_FRAME = re.compile(
    r"^(?:strategy|rules|guidelines|tips|notes|how) (?:for|on|to) | (?:strategy|protocol|principles?|guide(?:lines)?)$"
    r"|(?:原则|指南|最佳实践|规范)$",
    re.I,
)
_NO_TASK = re.compile(r"(?:given|don['’]t|not|no)\b|.*\b(?:is|are)(?:n['’]t)?\b", re.I)
_VAGUE = re.compile(
    r"\b(?:it|that|this|these|them|they|so|me|what|everything|doubt|unsure|needed|possible|x)\b|[这那它]", re.I
)


def occasions(section: Section, passages: Sequence[Passage]) -> list[str]:
    """Return the phrases in which the author says when these passages apply."""
    return _usable(_occasions(section, passages))


def signals_of(section: Section, passages: Sequence[Passage], *, whole: bool) -> list[str]:
    """Return a gene's signals: when it applies, and the cases that it lists.

    A step is no signal, since whoever needs it does not know to ask for it. The heading counts if these passages are
    most of its section, or if they name no occasion, and if it adds a word.
    """
    stated = occasions(section, passages)
    titles = [_subject(title) for title in section.titles if not wording.is_generic(title) and (whole or not stated)]
    cases = (case[1] for each in passages if not each.is_step and (case := _CASE.match(each.plain)))
    unsaid = [title for title in titles[-1:] if not set(query_terms(title)) <= set(query_terms(" ".join(stated)))]
    return _usable([*stated, *unsaid, *cases])[:_MOST_SIGNALS]


def signals_of_principle(title: str, advice: str) -> list[str]:
    clauses = (
        clause
        for clause in _CLAUSE_END.split(bare_title(advice))
        if count_tokens(clause) > 4 and not cues.NEGATION.match(clause)
    )
    return _usable([title, *clauses])[:_MOST_FALLBACK_SIGNALS]


def signals_of_topic(sections: Sequence[Section]) -> list[str]:
    """Return a route's signals: its headings and occasions, or else how its passages open."""
    titles = [_subject(title) for section in sections for title in section.titles if not wording.is_generic(title)]
    occasions = (phrase for section in sections for phrase in _occasions(section, section.prose))
    openings = (_CLAUSE_END.split(each.plain)[0] for section in sections for each in section.prose)
    return _usable([*titles, *occasions]) or _usable(openings)[:_MOST_FALLBACK_SIGNALS]


def _subject(title: str) -> str:
    """Return the subject of a title, such as the `making changes` of `Strategy for making changes`."""
    bare = _FRAME.sub("", title).strip()
    return bare if _says_enough(bare) else title


def _occasions(section: Section, passages: Sequence[Passage]) -> Iterator[str]:
    for text in (*section.titles[-1:], *(each.plain for each in passages)):
        for sentence in (each for each in wording.sentences(text) if not cues.ILLUSTRATION.match(each)):
            yield from (found for condition in (_USER_SAYS, *_CONDITIONS) for found in condition.findall(sentence))


def _usable(phrases: Iterable[str]) -> list[str]:
    tidy = (
        re.sub(r'[`"“”]', "", _SUBJECT.sub("", phrase.strip())).strip(" .?。？").removesuffix("时")
        for phrase in phrases
    )
    return list(distinct([_in_lower_case(phrase) for phrase in tidy if _says_enough(phrase)]))


def _says_enough(phrase: str) -> bool:
    is_telling = len(query_terms(phrase)) >= 2 and rarity(phrase) > 0 and not _VAGUE.search(phrase)
    return is_telling and not _NO_TASK.match(phrase) and count_tokens(phrase) <= _MOST_SIGNAL_TOKENS


def _in_lower_case(phrase: str) -> str:
    if wording.is_chinese(phrase):
        return phrase
    return " ".join(word.lower() if word.istitle() else word for word in phrase.split())
