"""Genes that an author has all but written: a named principle, and a row of a case, a wrong way and a right one."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from graphmem.files.adoption import signals, wording
from graphmem.files.adoption.sections import Section
from graphmem.text.passages import Passage, bare_title, plain
from graphmem.text.tokens import count_tokens

_PRINCIPLES = re.compile(r"\b(?:principles?|philosophy|tenets|values)\b|原[则則]|准则|哲学|理念", re.I)
_NAMED = re.compile(r"\*\*([^*]{2,40}?)[.:：]?\*\*\s*+(?:[-—–:：|]\s*+)?(.+)")
_WRONG = re.compile(r"❌|^(?:bad|wrong|don['’]t|avoid|instead of)$|错误|反例|不推荐", re.I)
_RIGHT = re.compile(r"✅|^(?:good|right|do|prefer|use)$|正确|正例|^推荐", re.I)
_LONGEST_WARNING = 200  # characters
_TOKENS = range(12, 71)


@dataclass(frozen=True)
class Maxim:
    passage: Passage
    title: str
    signals: list[str]
    strategy: str
    warnings: list[str]


def maxims_of(section: Section) -> Iterator[Maxim]:
    is_of_principles = _PRINCIPLES.search(section.title)
    for passage in section.prose:
        maxim = _case(passage) or (_principle(passage) if is_of_principles else None)
        if maxim and len(maxim.signals) > 1 and count_tokens(maxim.strategy) in _TOKENS:
            yield maxim


def _case(row: Passage) -> Maxim | None:
    columns = row.lead.plain.split(" | ") if row.form == "row" and row.lead else []
    cells = row.plain.split(" | ")
    wrong, right = ([n for n, column in enumerate(columns) if n and cue.search(column)] for cue in (_WRONG, _RIGHT))
    if not wrong or not right or len(cells) != len(columns) or len(cells[wrong[0]]) > _LONGEST_WARNING:
        return None
    phrases, strategy = (
        signals.signals_of_maxim(cells[0], cells[right[0]]),
        wording.joined([" → ".join([cells[0], cells[right[0]]])]),
    )
    return Maxim(row, phrases[0], phrases, strategy, [cells[wrong[0]]]) if phrases else None


def _principle(passage: Passage) -> Maxim | None:
    is_own_point = passage.form == "row" or (passage.form == "item" and not passage.lead)
    if not is_own_point or passage.is_label or not (named := _NAMED.match(passage.words)):
        return None
    title, cells = bare_title(named[1]), plain(named[2]).split(" | ")
    directs = passage.form == "row" or any(map(wording.instructs, wording.sentences(cells[0])))
    if not directs or wording.asks(cells[-1]) or "`" in named[1]:
        return None
    return Maxim(passage, title, signals.signals_of_maxim(title, cells[-1]), wording.joined([" → ".join(cells)]), [])
