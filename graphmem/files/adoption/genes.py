"""Draft genes from sections. A section becomes one only if all that it asks can be said briefly, in its own words."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field

from pydantic import BaseModel, ValidationError

from graphmem.files.adoption import signals, wording
from graphmem.files.adoption.sections import Section
from graphmem.files.adoption.strategies import is_known, strategies_of, warnings_in
from graphmem.gate.secrets import MASK, find_secrets
from graphmem.genes.model import Gene
from graphmem.language.crystal import cues, lost_rules
from graphmem.language.crystal.rules import is_rule
from graphmem.language.llm import LanguageModel
from graphmem.text.markdown.passages import Passage, bare_title, plain
from graphmem.text.tokens import count_tokens
from graphmem.text.words import STOP_WORDS, query_terms

_MOST_GENE_TOKENS = 120  # tokens of strategy and warnings, past which the lint complains

_MOST_GENES = 24
_MOST_NAME_WORDS = 4
_UNNAMED = re.compile(r"['’]|\b(?:an?|the|any|your|truly|here|\w+ or)\b", re.I)
_OPENER = re.compile(r"^\w+ to (?=\w+ \w)")  # as in "fail to", "need to"
_LONGEST_NAME = 60
_WHOLE_SECTION_SHARE = 0.45  # of a section's passages, from which a gene stands for all of it

_PRINCIPLES = re.compile(r"\b(?:principles?|philosophy|tenets|values)\b|原[则則]|准则|哲学|理念", re.I)
_NAMED_PRINCIPLE = re.compile(r"\*\*([^*]{2,40}?)[.:：]?\*\*\s*+(?:[-—–:：|]\s*+)?(.+)")
_WRONG = re.compile(r"❌|^(?:bad|wrong|don['’]t|avoid|instead of)$|错误|反例|不推荐", re.I)
_RIGHT = re.compile(r"✅|^(?:good|right|do|prefer|use)$|正确|正例|^推荐", re.I)
_LONGEST_WARNING = 200  # characters
_PRINCIPLE_TOKENS = range(12, 71)


@dataclass(eq=False)
class GeneDraft:
    """A gene with the passages that it was made from. Those of the most `worth` get room first."""

    section: Section
    gene: Gene
    passages: list[Passage]
    worth: float
    warned: list[Passage] = field(default_factory=list)

    @property
    def text(self) -> str:
        """Return the gene as the brief shows it."""
        return f"{self.gene.name}: {self.gene.strategy}"

    @property
    def size(self) -> int:
        return count_tokens(" ".join([self.gene.strategy, *self.gene.constraints]))


def draft_genes(sections: Sequence[Section], resident: Collection[Passage], budget: int) -> list[GeneDraft]:
    """Draft genes from these sections, and return the best that the brief has room for."""
    drafts = [draft for section in sections for draft in _drafts(section, resident)]
    taken = {*resident, *(each for draft in drafts for each in draft.passages)}
    drafts += [draft for section in sections for draft in _ready_made(section, taken)]
    chosen: dict[str, GeneDraft] = {}
    for draft in sorted(drafts, key=lambda draft: -draft.worth):
        cost = count_tokens(draft.text) + 2
        if cost <= budget and len(chosen) < _MOST_GENES and draft.gene.name.lower() not in chosen:
            chosen[draft.gene.name.lower()], budget = draft, budget - cost
    return [draft for draft in drafts if chosen.get(draft.gene.name.lower()) is draft]


def attach_warnings(
    drafts: Sequence[GeneDraft],
    sections: Sequence[Section],
    resident: Collection[Passage],
    nearest: Callable[[str], GeneDraft | None],
) -> None:
    """Add each warning once, to the gene of its own section or else to one on the same subject.

    A warning that finds no gene is in its crystal anyway.
    """
    own = {
        each: draft for draft in drafts for each in draft.section.prose if draft.gene.name == _name_of(draft.section)
    }
    own |= {each: draft for draft in drafts for each in draft.passages}
    passages = [(section, each) for section in sections for each in section.prose if each not in resident]
    known: list[str] = []
    for section, passage in sorted(passages, key=lambda each: each[1] not in own):
        topic = section.title
        for warning in warnings_in(passage, topic):
            draft = own.get(passage) or (None if "❌" in passage.text else nearest(f"{topic}\n{passage.plain}"))
            if draft and draft.size + count_tokens(warning) < _MOST_GENE_TOKENS and not is_known(warning, known):
                draft.gene = draft.gene.model_copy(update={"constraints": [*draft.gene.constraints, warning]})
                draft.warned.append(passage)
                known.append(warning)


def _drafts(section: Section, resident: Collection[Passage]) -> Iterator[GeneDraft]:
    """Draft one gene for most of a section, under its name, or else one for each part that says when it applies."""
    if not section.titles or wording.is_background(section.title):
        return
    taken: set[Passage] = set()
    for strategy in strategies_of(section, resident):
        occasions, rules = signals.occasions(section, strategy.passages), sum(map(is_rule, strategy.steps))
        warns = any(list(warnings_in(each, "")) for each in strategy.passages if each not in resident)
        is_principle = any(map(cues.RULES_FOLLOW.search, section.titles))
        stands_out = occasions or (strategy.is_directions and not _is_tutorial(section))
        if strategy.share >= _WHOLE_SECTION_SHARE and len(strategy.steps) > 1:
            name = _name_of(section) if stands_out or rules or warns or is_principle else ""
        elif len(occasions) == 1:
            name = _name(occasions[0])
        else:
            name = _name_of(section, strategy.label) if stands_out else ""
        phrases = signals.signals_of(section, strategy.passages, whole=strategy.share >= _WHOLE_SECTION_SHARE)
        # Loose paragraphs that only share a section make no strategy.
        hangs_together = (
            strategy.share >= _WHOLE_SECTION_SHARE or sum(each.form == "text" for each in strategy.passages) < 2
        )
        if name and phrases and hangs_together and taken.isdisjoint(strategy.passages):
            taken.update(strategy.passages)
            worth = min(len(occasions), 2) / 2 + min(rules, 2) / 2 + warns / 2 + is_principle / 2 + strategy.share
            gene = Gene(name=name, signals=phrases, strategy=strategy.text)
            yield GeneDraft(section, gene, strategy.passages, worth - count_tokens(strategy.text) / 100)


def _ready_made(section: Section, taken: Collection[Passage]) -> Iterator[GeneDraft]:
    for principle in principles_of(section):
        if principle.passage not in taken and MASK not in principle.passage.text and (name := _name(principle.title)):
            gene = Gene(
                name=name, signals=principle.signals, strategy=principle.strategy, constraints=principle.warnings
            )
            yield GeneDraft(section, gene, [principle.passage], worth=1 + len(principle.warnings))


def _is_tutorial(section: Section) -> bool:
    return sum(each.form == "code" for each in section.passages) > 2


def _name_of(section: Section, label: str = "") -> str:
    """Name a gene after the nearest heading that says something, and the label of a part."""
    title = next((each for each in reversed(section.titles) if not wording.is_generic(each)), "")
    if not wording.is_chinese(section.text):
        return _name(label or title)
    quoted = re.search(r'["“](.+)["”]', title)
    name = f"{quoted[1] if quoted else title.rstrip('？?')} {label}".strip()
    return name if count_tokens(name) <= 15 else ""


def _name(phrase: str) -> str:
    """Turn a phrase into a name such as `ConfigChangeProtocol`. Chinese stays as it is."""
    if wording.is_chinese(phrase):
        return phrase
    words = re.findall(r"[^\W_]+(?:-[^\W_]+)*", _UNNAMED.sub("", _OPENER.sub("", phrase)))
    while len(words) > _MOST_NAME_WORDS or (words and words[-1].lower() in STOP_WORDS):
        words.pop()
    return "".join(part[0].upper() + part[1:] for word in words for part in word.split("-"))[:_LONGEST_NAME]


_LEAST_GROUNDED_SHARE = 0.7  # of a strategy's words
_MOST_SIGNALS = 12
_MOST_ADDED_TOKENS = 10

_ASK = """A gene is a strategy for an AI agent, drafted from a section of its instructions. Improve the draft, in the
section's language. name: two to four words. signals: five to eight short phrases, as a user would put a task that needs
it. strategy: about 50 tokens in the section's own words, with every rule and condition of the draft, and no more."""


class _Suggestion(BaseModel):
    name: str
    signals: list[str]
    strategy: str


def improved(llm: LanguageModel, draft: GeneDraft, *, private: bool) -> Gene:
    """Ask the language model to improve a draft, but never its warnings.

    Return the draft as it is if there is no model, or if its wording fails a check.
    """
    own, source = draft.gene, draft.section.text
    advice = llm.ask(_ASK, {"section": source, "draft": own.model_dump()}, _Suggestion, private=private)
    if not advice:
        return own
    try:
        gene = Gene.model_validate({**dict(own), **dict(advice), "signals": advice.signals[:_MOST_SIGNALS]})
    except ValidationError:
        return own
    written = "\n".join([gene.name, gene.strategy, *gene.signals])
    is_clean = MASK not in written and not find_secrets(written)
    return gene if is_clean and _fits(gene, own) and _is_faithful(gene.strategy, own.strategy, source) else own


def _fits(gene: Gene, own: Gene) -> bool:
    grown = count_tokens(gene.name + gene.strategy) - count_tokens(own.name + own.strategy)
    return (
        grown <= _MOST_ADDED_TOKENS and count_tokens(" ".join([gene.strategy, *gene.constraints])) <= _MOST_GENE_TOKENS
    )


def _is_faithful(strategy: str, own: str, source: str) -> bool:
    """Say whether a strategy adds little to the section, keeps most of the draft, and has as many negations."""
    words, drafted = set(query_terms(strategy)), set(query_terms(own))
    return (
        len(words.intersection(query_terms(source))) >= _LEAST_GROUNDED_SHARE * len(words)
        and len(words & drafted) >= _LEAST_GROUNDED_SHARE * len(drafted)
        and len(cues.NEGATION.findall(strategy)) == len(cues.NEGATION.findall(own))
        and not lost_rules(own, strategy)
    )


@dataclass(frozen=True)
class Principle:
    """A gene that its author has all but written."""

    passage: Passage
    title: str
    signals: list[str]
    strategy: str
    warnings: list[str]


def principles_of(section: Section) -> Iterator[Principle]:
    """Yield a section's named principles, and its table rows that give a case, a wrong way and a right one."""
    is_of_principles = _PRINCIPLES.search(section.title)
    for passage in section.prose:
        principle = _case(passage) or (_named_principle(passage) if is_of_principles else None)
        if principle and len(principle.signals) > 1 and count_tokens(principle.strategy) in _PRINCIPLE_TOKENS:
            yield principle


def _case(row: Passage) -> Principle | None:
    columns = row.lead.plain.split(" | ") if row.form == "row" and row.lead else []
    cells = row.plain.split(" | ")
    wrong, right = ([n for n, column in enumerate(columns) if n and cue.search(column)] for cue in (_WRONG, _RIGHT))
    if not wrong or not right or len(cells) != len(columns) or len(cells[wrong[0]]) > _LONGEST_WARNING:
        return None
    phrases, strategy = (
        signals.signals_of_principle(cells[0], cells[right[0]]),
        wording.joined([" → ".join([cells[0], cells[right[0]]])]),
    )
    return Principle(row, phrases[0], phrases, strategy, [cells[wrong[0]]]) if phrases else None


def _named_principle(passage: Passage) -> Principle | None:
    is_own_point = passage.form == "row" or (passage.form == "item" and not passage.lead)
    if not is_own_point or passage.is_label or not (named := _NAMED_PRINCIPLE.match(passage.words)):
        return None
    title, cells = bare_title(named[1]), plain(named[2]).split(" | ")
    directs = passage.form == "row" or any(map(wording.instructs, wording.sentences(cells[0])))
    if not directs or wording.asks(cells[-1]) or "`" in named[1]:
        return None
    return Principle(
        passage, title, signals.signals_of_principle(title, cells[-1]), wording.joined([" → ".join(cells)]), []
    )
