"""Finds the rules and warnings of a document, and checks whether another text still holds them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal

from graphmem.language.crystal import cues
from graphmem.text.markdown.passages import LONGEST_LEAD, Passage, read_passages
from graphmem.text.words import fold, query_terms

Fate = Literal["missing", "reversed"]

_MARKUP = re.compile(r"\*+|(?<!\w)_+|_+(?!\w)|~~")
_CODE = re.compile(r"`[^`]*+`")
_QUOTED = re.compile(r'"[^"]{0,200}+"|“[^”]{0,200}+”')
_REMARK = re.compile(r"(?:^|\s)(?:#|//) ++(.+)", re.M)
_ORDER = re.compile(r"\b(before|after)\b([^,;.]*+)")
_CONDITION = re.compile(r"\b((?:if|when|unless)\b[^,;]{0,200}+),")  # its `not` ends with it
_SHORT_LEAD = 60
_ENOUGH = 0.7  # of a rule's words


@dataclass(frozen=True)
class Statement:
    """A sentence. `lead` is what it cannot be read without, such as the `Never:` above a list."""

    text: str
    lead: str = ""

    def __str__(self) -> str:
        return f"{self.lead}: {self.text}" if self.lead else self.text

    @cached_property
    def stances(self) -> dict[str, set[bool]]:
        """Map each word to whether it is affirmed, denied, or both."""
        forbidden = bool(cues.FORBIDS.search(self.lead))
        stances = defaultdict(set)
        said = _CONDITION.sub(r"\1;", fold(_MARKUP.sub("", self.text if forbidden else str(self))))
        for clause in cues.SCOPE_END.split(said):
            parts = cues.NEGATION.split(clause)
            words = [query_terms(cues.EMPHASIS.sub(" ", part)) for part in parts]
            whole = cues.NEGATES_ITS_SUBJECT.search(clause) or (forbidden and len(parts) == 1)
            for turns, terms in enumerate(words):
                for term in terms:
                    stances[term].add(not whole and turns % 2 == 0)
            forbidden = len(parts) > 1 and not any(words)  # as in `AVOID: pushing to main`
        return dict(stances)

    @cached_property
    def limits(self) -> set[str]:
        """Return its numbers and conditions, and what it puts before or after something."""
        said = fold(str(self))
        ordered = {f"{word} {term}" for word, rest in _ORDER.findall(said) for term in query_terms(rest)[:1]}
        return {*cues.LIMIT.findall(said), *ordered}

    def is_covered_by(self, other: "Statement") -> bool:
        denied = {term for term, stances in self.stances.items() if False in stances}
        return all(len(terms & other.stances.keys()) >= _ENOUGH * len(terms) for terms in (set(self.stances), denied))

    def is_reversed_by(self, other: "Statement") -> bool:
        """Say whether the other affirms what this denies, or only denies what this affirms."""
        return any(min(stances) not in other.stances.get(term, stances) for term, stances in self.stances.items())


def rules_in(markdown: str) -> list[str]:
    """List every rule and warning, in English or Chinese, as it is written and each once."""
    return list(map(str, _rules(markdown)))


def warnings_in(markdown: str) -> list[str]:
    """List the rules that forbid something, or that are flagged as a warning."""
    return [rule.replace("**", "") for rule in rules_in(markdown) if cues.WARNING.search(wording(rule))]


def lost_rules(source: str, crystal: str) -> dict[str, Fate]:
    """Find the source's rules that the crystal lacks. It goes by words, so a free paraphrase counts as missing."""
    said = list(dict.fromkeys(each for passage in read_passages(crystal) for each in _readings(passage)))
    verbatim, holders = set(map(str, said)), defaultdict(list)
    for statement in said:
        for term in statement.stances:
            holders[term].append(statement)

    lost: dict[str, Fate] = {}
    for rule in (each for each in _rules(source) if str(each) not in verbatim):
        nearest = Counter(each for term in rule.stances for each in holders[term]).most_common(20)
        alike = [each for each, _ in nearest if rule.is_covered_by(each)]
        agreeing = [each for each in alike if not rule.is_reversed_by(each)]
        if not any(rule.limits <= each.limits for each in agreeing):
            lost[str(rule)] = "reversed" if alike and not agreeing else "missing"
    return lost


def rules_of(passage: Passage) -> list[Statement]:
    if passage.form == "code":
        return [Statement(text) for text in _REMARK.findall(passage.text) if cues.RULE.search(text)]
    if passage.form == "columns":
        return []
    if passage.form == "heading":
        return [Statement(passage.words)] if is_rule(passage.words) and not _is_label(passage.words) else []
    lead, listed = _lead(passage), passage.form == "item" and _lists_rules(passage)
    return [
        Statement(text, lead)
        for number, text in enumerate(passage.sentences)
        if (is_rule(text) or (listed and number == 0)) and re.search(r"\w", text)
        if not (passage.leads_on and _is_label(text))
    ]


def is_rule(sentence: str) -> bool:
    return bool(cues.RULE.search(wording(sentence))) and not sentence.rstrip("*").endswith(("?", "？"))


def wording(sentence: str) -> str:
    """Return what a sentence says in its own voice: with no markup, code or quotation."""
    return _MARKUP.sub("", _QUOTED.sub("X", _CODE.sub("X", sentence)))


def _rules(markdown: str) -> list[Statement]:
    return list(dict.fromkeys(rule for passage in read_passages(markdown) for rule in rules_of(passage)))


def _readings(passage: Passage) -> Iterator[Statement]:
    """Yield the statements that a passage can be read as, since one rule may have become two sentences."""
    lead, sentences = _lead(passage), _REMARK.findall(passage.text) if passage.form == "code" else passage.sentences
    yield from (Statement(text, lead) for text in sentences)
    yield from (Statement(" ".join(pair), lead) for pair in pairwise(sentences))


def _is_label(text: str) -> bool:
    """Say whether a text only announces rules, as `Never do this:` and `注意事项` do."""
    return len(Statement(text).stances) < 3 or bool(cues.RULES_FOLLOW.search(text) and len(text) < 30)


def _lead(passage: Passage) -> str:
    outer = passage.lead or passage.heading
    if passage.form != "item" or not outer or not (outer.leads_on or outer.form == "heading"):
        return ""
    text = _MARKUP.sub("", outer.sentences[-1][:LONGEST_LEAD]).strip(":： ")
    governs = cues.FORBIDS.search(text) or (outer.leads_on and len(text) < _SHORT_LEAD and is_rule(text))
    return text if governs else ""


def _lists_rules(item: Passage) -> bool:
    names = [each.sentences[-1] for each in (item.lead, item.heading) if each and each.form != "item"]
    return bool(_lead(item)) or any(len(name) < _SHORT_LEAD and cues.RULES_FOLLOW.search(name) for name in names)
