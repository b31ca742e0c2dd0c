"""Decides whether one text already says all of another. A yes removes a memory, so in doubt the answer is no."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

from graphmem.genes.model import GENE
from graphmem.language.comparison import compare, lexicon
from graphmem.language.comparison.claims import claims
from graphmem.language.comparison.tokens import Token, tokens
from graphmem.model.nodes import Node, is_kind
from graphmem.model.relations import Relation
from graphmem.text.markdown.generated import split_generated
from graphmem.text.markdown.passages import Passage, plain, read_passages
from graphmem.text.sentences import split_sentences
from graphmem.text.words import query_terms

_MIN_WORDS = 3  # a shorter text is a fragment, and is never removed
_MAX_CLAIM_TERMS = 32

_LITERAL = re.compile(r"`[^`]++`|\[\[[^\]]++\]\]|\]\([^()\s]++\)")
_CONDITION = re.compile(
    r"\b(?:if|when|whenever|unless|only|except|until|while|otherwise|then|during|before|after)\b"
    r"|如果|若|除非|除了|只|仅|否则|然后|[时前后][，,]",
    re.I,
)
_NEVER = re.compile(r"\W*+(?:never|do not|don['’]t|avoid|禁止|严禁|不要|避免|切勿)\W*+", re.I)
_NOT_ADVICE = re.compile(
    r"\b(?:bad|wrong|old|obsolete|deprecated|rejected|examples?|anti-?patterns?|mistakes?|pitfalls?|myths?)\b"
    r"|错误|反例|反面|示例|误区|废弃|过时|旧|坑|~~|[❌✗✘]",
    re.I,
)
_LABEL_WORDS = """
    rule principle strategy pattern practice habit lesson learning learned note fact thing knowledge background
    summary general core key hard iron golden working work agent memory long-term important misc other and p0 p1 p2
    铁律 规则 原则 策略 模式 习惯 经验 教训 笔记 知识 背景 汇总 总结 通用 核心 工作 记忆
    长期 重要 其他 方法 注意 事项"""


@dataclass(frozen=True)
class Assertion:
    """Holds a text together with the headings and lead-ins that it stands under."""

    text: str
    context: Sequence[str] = ()

    @classmethod
    def of(cls, passage: Passage) -> "Assertion":
        """Read a passage in its context. An item under "Never:" is read as a prohibition."""
        context = [each.plain for each in (*passage.trail, *passage.leads)]
        if context and _NEVER.fullmatch(context[-1]):
            return cls(_as_warning(passage.words), context[:-1])
        return cls(passage.words, context)


def repeats(text: str, known: str) -> bool:
    """Say whether a text says nothing that `known` does not, and drops none of its conditions."""
    if not set(_LITERAL.findall(text)) <= set(_LITERAL.findall(known)):
        return False
    as_general = [each for each in split_sentences(known) if _conditions(each) <= _conditions(text)]
    known = known if _conditions(known) <= _conditions(text) else "\n".join(as_general)
    return compare(plain(text), plain(known), None) == Relation.REPEAT


def covers(source: Node, assertion: Assertion, *, warnings: bool = True) -> bool:
    """Say whether a gene or crystal says all of this, headings included. Without `warnings`, a gene's are ignored."""
    words = _keys(assertion.text)
    is_fragment = len(words) + _denies(assertion.text) < _MIN_WORDS
    if is_fragment or any(map(_reverses_meaning, assertion.context)):
        return False
    asked = _keys("\n".join(assertion.context)) - _label_keys()
    for known in assertions_of(source, warnings=warnings):
        if words - lexicon.IMPLIED <= _keys(known.text) and repeats(assertion.text, known.text):
            about = _keys("\n".join([known.text, *known.context, *source.listed("signals")]))
            if asked <= about and all(each in assertion.context or not _narrows(each, words) for each in known.context):
                return True
    return False


def assertions_of(source: Node, *, warnings: bool = True) -> Sequence[Assertion]:
    """List what a gene or crystal says. A gene's strategy and warnings are read as one text."""
    if not is_kind(source, GENE):
        return _passages(split_generated(source.text)[0])
    avoided = map(_as_warning, source.props["constraints"] if warnings else ())
    return [Assertion("\n".join([source.text, *avoided]))]


def claim_terms(text: str) -> Iterator[list[str]]:
    """Yield, for each claim of a text, the search terms that any repeat of that claim must hold."""
    for claim in claims(plain(text)):
        fixed = [word for word in claim.content if _has_one_spelling(word)] or claim.content
        if terms := query_terms(" ".join(word.written for word in fixed)):
            yield terms[:_MAX_CLAIM_TERMS]


@lru_cache(maxsize=64)
def _passages(text: str) -> Sequence[Assertion]:
    prose = [each for each in read_passages(text) if each.form in ("text", "item")]
    return [Assertion.of(each) for each in prose if "~~" not in each.text]


def _as_warning(text: str) -> str:
    return text if _NEVER.match(text) else f"Avoid {text}"


@lru_cache(maxsize=4096)
def _keys(text: str) -> frozenset[str]:
    return frozenset(key for claim in claims(plain(text)) for key in claim.keys)


@cache
def _label_keys() -> frozenset[str]:
    """Return the words that only label a section. This is lazy, since cutting Chinese loads a large dictionary."""
    return frozenset(token.key for token in tokens(_LABEL_WORDS))


def _conditions(text: str) -> set[str]:
    return {found.lower() for found in _CONDITION.findall(text)}


def _denies(text: str) -> bool:
    return any(word.key in lexicon.NEGATIONS or word.key in lexicon.NEGATED for word in tokens(text))


def _reverses_meaning(heading: str) -> bool:
    return _denies(heading) or bool(_NOT_ADVICE.search(heading))


def _narrows(heading: str, words: frozenset[str]) -> bool:
    """Say whether a heading limits what stands under it, as "On Windows", "If it fails" and "Python 2" do."""
    heading = re.sub(r"^[\d.]++[、)]?\s*+", "", heading)
    limits = {word.key for word in tokens(heading) if word.family or word.key in lexicon.QUALIFIERS}
    return _reverses_meaning(heading) or bool(_conditions(heading) or heading.endswith("时") or limits - words)


def _has_one_spelling(word: Token) -> bool:
    """Say whether a repeat must use this very word. It need not for "2" and "two", or "delete" and "remove"."""
    varies = word.family in (*lexicon.FAMILIES, "duration", "date", "time") or (word.family and len(word.key) < 3)
    return not varies and word.key not in lexicon.SYNONYMS and word.key not in lexicon.IMPLIED
