"""Compares errors by their signatures: what is left when paths, ids and numbers are taken out."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from graphmem.language.failures.vocabulary import CODE, EXCEPTION, FAULT, FILLER, QUOTED, VARYING, WANTED
from graphmem.text.words import CJK, commonness, query_terms, stem

_IDENTIFIER = re.compile(r"(?<![\w-])(?:[A-Za-z]+_\w+|--[a-z][\w-]+)", re.ASCII)
_WORD = re.compile("[a-z]{2,}")
_TALK = re.compile(r"\b(?:i|me|my|we|you|please|again|why)\b|[我帮吗又？]|怎么")
_CHINESE, _CHINESE_STOP = re.compile(f"[{CJK}]+"), re.compile("[：，。；（）]")
_LONG = 6  # words in common
_FEW = 2  # words, as in "No such file or directory"
_DISTINCT = 4  # words' worth: fewer, as in "Permission denied", are said of all sorts of trouble
_EVERYDAY = 3.8  # on the Zipf scale
_ONE_CAUSE = {"(full)", "(memory)"}  # as good as a code: they are the same trouble whatever was being done
_SAME_WORDS, _REWORDED, _SAME_CODE, _NAMED = 0.8, 0.7, 0.6, 0.3  # the share of the shorter that must be in the longer
_OUTWEIGHED, _FROM_ANOTHER_PROGRAM = 0.5, 0.5


@dataclass(frozen=True)
class Signature:
    """The parts of an error. Between two reports of it `words` may differ, and the rest may only be left unsaid."""

    wanted: frozenset[str]
    codes: frozenset[str]
    exceptions: frozenset[str]
    names: frozenset[str]
    faults: frozenset[str]
    words: frozenset[str]
    rare: frozenset[str]  # among the words
    text: str

    @property
    def wording(self) -> frozenset[str]:
        return self.words | self.faults | self.names

    @property
    def particulars(self) -> frozenset[str]:
        """Return the words that not every program might print."""
        return self.wanted | self.codes | self.names | self.rare

    def weight_with(self, other: "Signature") -> int:
        """Measure how much the two have in common, counted in words."""
        named = len(self.wanted & other.wanted) * 2 + len(self.codes & other.codes) + len(self.names & other.names)
        return 2 * named + len(self.wording & other.wording) + len(self.exceptions & other.exceptions)


@lru_cache(maxsize=4096)
def signature(cause: str) -> Signature:
    wanted = _found(WANTED, cause) if FAULT.search(cause) else frozenset()
    bare = VARYING.sub(lambda found: f" {found['thing'] or found['named'] or ''} ; ", EXCEPTION.sub(" ", cause))
    bare = _less_chinese_asides(bare)
    names = (_found(QUOTED, bare) | {name.lower() for name in _IDENTIFIER.findall(bare)}) - wanted
    prose = FILLER.sub(" ", CODE.sub(" ", FAULT.sub(" ", QUOTED.sub(" ", _IDENTIFIER.sub(" ", bare)))))
    faults = frozenset(f"({found.lastgroup})" for found in FAULT.finditer(bare))
    return Signature(
        wanted=wanted,
        codes=_found(CODE, cause) | faults & _ONE_CAUSE,
        exceptions=_found(EXCEPTION, cause),
        names=frozenset(filter(query_terms, names)),
        faults=faults,
        words=frozenset(query_terms(prose)),
        rare=frozenset(stem(word) for word in _WORD.findall(prose.lower()) if commonness(word) < _EVERYDAY),
        text=cause.lower(),
    )


def is_vague(cause: str) -> bool:
    """Say whether a cause says too little to be the same error if it comes from another program."""
    chief = signature(cause.partition("\n\n")[0])
    return chief.weight_with(chief) < _DISTINCT


def is_generic(cause: str) -> bool:
    """Say whether any script might print this cause: it is short, or only names a kind of fault."""
    chief = signature(cause.partition("\n\n")[0])
    return not (chief.wanted or chief.rare) and (is_vague(cause) or (not chief.names and len(chief.words) <= _FEW))


def is_unmistakable(known: str, met: str) -> bool:
    """Say whether two similar errors are the same even if different programs report them."""
    ours, theirs = signature(known), signature(met)
    is_particular = ours.particulars & theirs.particulars or ours.wording == theirs.wording
    return bool(is_particular) and not is_vague(known) and likeness(met, known) >= _FROM_ANOTHER_PROGRAM


def likeness(known: str, met: str) -> float:
    """Score two errors from 0, for different ones, to 1. `met` may stand among someone's own words."""
    (ours, _, our_rest), (theirs, _, their_rest) = known.partition("\n\n"), met.partition("\n\n")
    if found := _likeness(signature(ours), signature(theirs)):
        return found
    # All that one report says may be outweighed in the other by a line about something else.
    pairs = [(ours, line) for line in their_rest.splitlines()] + [(theirs, line) for line in our_rest.splitlines()]
    fits = (_likeness(signature(chief), signature(line)) for chief, line in pairs if _is_telling(chief))
    return _OUTWEIGHED if any(fit >= _SAME_CODE for fit in fits) else 0


def _is_telling(chief: str) -> bool:
    return "\n" not in chief and signature(chief).weight_with(signature(chief)) >= _DISTINCT - 1


def _likeness(ours: Signature, theirs: Signature) -> float:
    if not (weight := ours.weight_with(theirs)) or _differ(ours, theirs):
        return 0
    shared = len(ours.wording & theirs.wording)
    share = shared / fewer if (fewer := min(len(ours.wording), len(theirs.wording))) else 1
    if ours.wanted & theirs.wanted:
        same = share >= _NAMED
    elif weight < _DISTINCT:
        same = _says_no_more(ours, theirs) or _is_within(ours, theirs) or _is_within(theirs, ours)
    else:
        same = share >= (_SAME_CODE if ours.codes & theirs.codes else _REWORDED if shared >= _LONG else _SAME_WORDS)
    return (1 + shared) / (1 + len(ours.wording | theirs.wording)) if same else 0


def _differ(ours: Signature, theirs: Signature) -> bool:
    if any(not _mentions(other, name) for one, other in ((ours, theirs), (theirs, ours)) for name in one.wanted):
        return True
    aspects = [(ours.faults, theirs.faults)]
    if not ours.wanted & theirs.wanted:
        aspects += [(ours.codes, theirs.codes), (ours.names, theirs.names), *_where_it_is_short(ours, theirs)]
    return any(one - other and other - one for one, other in aspects)


def _where_it_is_short(ours: Signature, theirs: Signature) -> Iterator[tuple[frozenset[str], frozenset[str]]]:
    """Yield the parts that must agree in errors with few words in common: rare words, exceptions and faults."""
    if len(ours.wording & theirs.wording) >= _LONG:
        return
    shorter, longer = sorted((ours, theirs), key=lambda each: len(each.wording))
    if not ours.codes & theirs.codes:
        yield ours.rare, theirs.rare
    if shorter.faults - longer.faults or (
        ours.exceptions and theirs.exceptions and not ours.exceptions & theirs.exceptions
    ):
        yield ours.wording, theirs.wording


def _says_no_more(ours: Signature, theirs: Signature) -> bool:
    """Say whether all of a short error is there, among words that a person might put around it."""
    added = theirs.wording - ours.wording
    is_whole = ours.wording <= theirs.wording and (ours.wording or ours.codes <= theirs.codes)
    return (
        bool(is_whole)
        and theirs.codes <= ours.codes
        and added <= (theirs.words - theirs.rare if _TALK.search(theirs.text) else set())
    )


def _is_within(short: Signature, other: Signature) -> bool:
    """Say whether a short error is more than a bare fault, and the other only has more words for it."""
    says_enough = len(short.words) > 1 or short.codes & other.codes
    return bool(says_enough) and short.wording <= other.wording and other.wording - short.wording <= other.words


def _less_chinese_asides(text: str) -> str:
    """Drop the Chinese clauses around the one with the fault, whose many character pairs would outweigh it."""
    clauses = _CHINESE_STOP.split(text)
    if not any(FAULT.search(each) and _CHINESE.search(FILLER.sub("", FAULT.sub("", each))) for each in clauses):
        return text
    return " ; ".join(each if FAULT.search(each) else _CHINESE.sub(" ", each) for each in clauses)


def _mentions(error: Signature, name: str) -> bool:
    return bool(re.search(rf"(?<![\w./-]){re.escape(name)}(?![\w/-]|\.\w)", error.text, re.ASCII))


def _found(pattern: re.Pattern[str], text: str) -> frozenset[str]:
    return frozenset(found[found.lastindex or 0].lower() for found in pattern.finditer(text))
