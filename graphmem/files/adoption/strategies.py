"""Extract a gene's strategy and its warnings from a section, in the section's own words.

A strategy has about fifty tokens, and takes a list whole or not at all.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from graphmem.files.adoption import wording
from graphmem.files.adoption.sections import Section
from graphmem.gate.secrets import MASK
from graphmem.language.crystal import cues
from graphmem.language.prohibitions import QUALIFIES, as_warning, is_only_a_warning, without_warning
from graphmem.text.markdown.passages import Passage, bare_title
from graphmem.text.tokens import count_tokens
from graphmem.text.words import UNIT, query_terms

_STRATEGY_TOKENS = range(14, 71)
_LONG_STRATEGY_TOKENS = range(14, 101)  # if it cannot be said in fewer
_MOST_STEPS = 20
_MOST_SOURCE_CHARACTERS = 3000
_CHECKBOX = re.compile(r"\s*+\S \[[ xX]\]")
_POINTS_AWAY = re.compile(
    r"\b(?:above|below|following|this (?:file|section|table|block|example))\b"
    r"|[以如][上下]|前述|[上下]文(?!\w)|本(?:文[件档]|清单)",
    re.I,
)
_EXPLAINS = re.compile(
    r"\b(?:why|benefits|advantages|features|rationale|purpose|can(?: now)?(?=:))\b|为什么|目的|优[势点]|好处|原因", re.I
)
_EXPLANATION = re.compile(r" [—–+&] | - |, (?=run |then |re-)|：(?!`)|: (?!`)|（| \(")
_COMMAND = re.compile(r"[^`]{2,40}[:：] ?`[^`]++`.*")
_ASIDE = re.compile(r"（[^（）]*+）| \([^()]*+\)")

_MOST_WARNING_TOKENS = 50
_SAME_WARNING_OVERLAP = 0.75  # of their words
_BOLD_LABEL = re.compile(r"\*\*([^*]+?)[.:：]?\*\*")
_NO = re.compile(r"^No (?!.*\b(?:is|are|need\w*|required|longer|matter|one)\b)")


@dataclass(frozen=True)
class Strategy:
    """The steps that some passages of a section ask for."""

    passages: list[Passage]
    steps: list[str]
    share: float  # of its section's passages

    @property
    def text(self) -> str:
        return wording.joined(self.steps)

    @property
    def label(self) -> str:
        """Return what its author calls it, such as the `Release steps` of `**Release steps:**`."""
        label = bare_title(self.passages[0].plain) if self.passages[0].words.startswith("**") else ""
        return label if self.passages[0].is_label and _label(self.passages[0]) and count_tokens(label) <= 8 else ""

    @property
    def is_directions(self) -> bool:
        """Say whether it lists several things to do, and no links to follow."""
        links = sum("](" in each.text or "http" in each.text for each in self.passages)
        return sum(map(wording.instructs, self.steps)) >= 3 and not links


def strategies_of(section: Section, resident: Collection[Passage]) -> Iterator[Strategy]:
    """Yield the strategies that can be said briefly: all directions together, then each part and point alone."""
    if any(map(cues.FORBIDS.search, section.titles)):
        return
    prose = [each for each in section.prose if each.form != "row"]
    parts = [part for part in _parts(prose) if _directs(part) and not _is_resident(part, resident)]
    points = [[each] for each in prose if each.form == "item" and not each.lead and not each.is_step]
    for passages in ([each for part in parts for each in part], *parts, *filter(_directs, points)):
        if not _is_resident(passages, resident) and (steps := _in_brief(passages)):
            yield Strategy(passages, steps, len(passages) / len(prose))


def _parts(prose: Sequence[Passage]) -> Iterator[list[Passage]]:
    """Group prose into paragraphs, and lists with their leads. An item that is a sentence stands for those under it."""

    def opening(passage: Passage) -> Passage | None:
        outermost = (*passage.leads, passage)[0]
        return None if outermost.form == "item" else outermost

    for _, part in groupby(prose, opening):
        yield [each for each in part if all(lead.is_label for lead in each.leads)]


def _directs(part: Sequence[Passage]) -> bool:
    said = [each for each in part if not each.is_label]
    if not said or part[-1].is_label or not _may_open(part[0]):
        return False
    if any(_CHECKBOX.match(each.text) or wording.asks(_ASIDE.sub("", each.plain)) for each in said):
        return False
    if sum(bool(_COMMAND.fullmatch(each.plain)) for each in said) > 4:  # a cheat sheet
        return False
    directing = sum(any(map(wording.instructs, wording.sentences(each.plain))) for each in said)
    return directing >= len(said) * (0.4 if said[-1].is_step else 0.5)


def _may_open(first: Passage) -> bool:
    """Say whether a strategy may open so. A list of prohibitions, of reasons or of features may not."""
    if first.is_label:
        return not cues.FORBIDS.search(first.plain) and not _EXPLAINS.search(first.plain)
    return not _EXPLAINS.search(first.plain[:12])


def _is_resident(part: Sequence[Passage], resident: Collection[Passage]) -> bool:
    said = [each for each in part if not each.is_label]
    return 2 * sum(each in resident for each in said) >= len(said)


def _in_brief(passages: Sequence[Passage]) -> list[str]:
    """Shorten the passages only as far as needed to fit a strategy. Return no steps if they cannot fit."""
    if len(passages) > _MOST_STEPS or sum(len(each.text) for each in passages) > _MOST_SOURCE_CHARACTERS:
        return []
    for size, shorten in (
        (_STRATEGY_TOKENS, _whole),
        (_STRATEGY_TOKENS, _main_sentences),
        (_LONG_STRATEGY_TOKENS, _main_sentences),
        (_LONG_STRATEGY_TOKENS, _main_clause),
    ):
        steps = [step for each in passages if (step := _label(each) if each.is_label else shorten(each))]
        if count_tokens(text := wording.joined(steps)) in size and _reads_alone(text):
            return steps
    return []


def _label(lead: Passage) -> str:
    if "✅" in lead.plain or wording.is_generic(lead.plain.rstrip(":：")):
        return ""
    colon = "：" if wording.is_chinese(lead.plain) else ":"
    return lead.plain if lead.plain.endswith((":", "：")) else lead.plain + colon


def _said(passage: Passage) -> list[str]:
    """Return a passage's sentences without its examples, and without its warnings, which a gene keeps apart."""
    said = sentences_of(passage)
    if said and is_only_a_warning(said[0]):  # what follows may be only its reason
        said = list(filter(wording.instructs, said))
    return list(filter(None, (without_warning(each) for each in said if not cues.ILLUSTRATION.match(each))))


def _whole(passage: Passage) -> str:
    return wording.joined(_said(passage))


def _main_sentences(passage: Passage) -> str:
    """Return a passage's first instruction, with what leads up to it and the exceptions to it."""
    said = _said(passage)
    main = next((n for n, each in enumerate(said) if wording.instructs(each) or _is_step(passage, each)), 0)
    kept = (each for n, each in enumerate(said) if n <= main or wording.makes_exception(each))
    return wording.joined(_ASIDE.sub(lambda aside: aside[0] * _qualifies(aside[0]), each) for each in kept)


def _is_step(passage: Passage, text: str) -> bool:
    """Say whether a text is a step. In a numbered list, whatever says enough is one."""
    return passage.is_step and count_tokens(text) > 6


def _qualifies(aside: str) -> bool:
    return bool(cues.LIMIT.search(aside) or cues.NEGATION.search(aside) or aside.count("`") % 2 or "if " in aside)


def _main_clause(passage: Passage) -> str:
    """Return only the main clause, such as the `Back up first` of `**Back up first** — copy the file to…`."""
    main = _main_sentences(passage)
    head, *rest = _EXPLANATION.split(main, maxsplit=1)
    is_enough = (
        head.count("`") % 2 == 0
        and len(UNIT.findall(head)) >= 2
        and (wording.instructs(head) or _is_step(passage, head))
    )
    return head if rest and is_enough and not wording.makes_exception(rest[0]) else main


def _reads_alone(strategy: str) -> bool:
    dangles = strategy.endswith((":", "：")) or cues.POINTS_BACK.match(strategy) or _POINTS_AWAY.search(strategy)
    return not dangles and MASK not in strategy


def sentences_of(passage: Passage) -> list[str]:
    """Return a passage's sentences, with an implied prohibition spelt out.

    `No force pushes` implies one, and so does an item under `Never:`.
    """
    said = wording.sentences(passage.plain)
    above = (passage.lead or passage.trail[-1]).plain if passage.lead or passage.trail else ""
    if not said or passage.form != "item":
        return said
    first = _NO.sub("Avoid ", said[0])
    if wording.is_ban(above) and not cues.NEGATION.search(first[:12]):
        verb = "never " if cues.INSTRUCTION.match(first) else "never use " if "use" in above.lower() else "avoid "
        first = ("不要" if wording.is_chinese(first) else verb) + first
    return [first, *said[1:]]


def warnings_in(passage: Passage, topic: str) -> Iterator[str]:
    """Yield the prohibitions of a passage, worded to follow `AVOID:`.

    `topic` completes a warning that says too little, if its passage has no label.
    """
    said = sentences_of(passage) if passage.form in ("text", "item") and not passage.is_label else []
    if label := _BOLD_LABEL.match(passage.words):
        topic = topic if is_only_a_warning(label[1]) else label[1]
    elif passage.lead and passage.lead.is_label and not wording.is_ban(passage.lead.plain):
        topic = passage.lead.plain.rstrip(":：")
    for number, sentence in enumerate(said):
        exceptions = list(filter(QUALIFIES.search, said[number + 1 : number + 2]))
        if count_tokens(sentence) <= 2 * _MOST_WARNING_TOKENS and (
            warning := as_warning(sentence, topic, exceptions, terse=True)
        ):
            warning = _with_its_condition(warning, passage)
            if count_tokens(warning) <= _MOST_WARNING_TOKENS and MASK not in warning:
                yield warning


def is_known(warning: str, known: Sequence[str]) -> bool:
    """Say whether a known warning has nearly the same words, and the same numbers and conditions."""
    ours, limits = _terms(warning), set(cues.LIMIT.findall(warning))
    return any(
        len(ours & _terms(other)) >= _SAME_WARNING_OVERLAP * len(ours | _terms(other))
        and limits == set(cues.LIMIT.findall(other))
        for other in known
    )


def _with_its_condition(warning: str, passage: Passage) -> str:
    """Append to a warning the condition that it stands under, such as an `In production:` above its list."""
    above = (each.plain.rstrip(":：") for each in (*passage.trail[-1:], *passage.leads) if each.is_label)
    conditions = [each for each in above if wording.is_condition(each) and each not in warning]
    if not conditions:
        return warning
    if wording.is_chinese(warning):
        return f"{warning}（{'；'.join(conditions)}）"
    return f"{warning} ({'; '.join(conditions)})"


def _terms(warning: str) -> set[str]:
    return set(query_terms(bare_title(warning)))
