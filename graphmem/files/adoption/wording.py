"""Classify an author's sentences and titles by their wording."""

import re
from collections.abc import Iterable

from graphmem.language.crystal import cues
from graphmem.language.crystal.rules import is_rule
from graphmem.language.crystal.rules import wording as own_voice
from graphmem.text.sentences import whole_sentences
from graphmem.text.words import CJK, UNIT

_CHINESE = re.compile(f"[{CJK}]")
_EXCEPTION = re.compile(r"\b(?:unless|except|exception|only|otherwise|instead)\b|除非|例外|除了|仅当|只有|否则", re.I)
_BAN = re.compile(
    r"\W*+(?:you (?:must|should) |things to |what (?:to )?)?(?:never|do not|don['’]ts?|avoid|not|forbidden|prohibited)"
    r"(?: (?:to )?(?:do|use|actions)(?: this| these)?)?"
    r"|\W*+(?:绝对|严格)?(?:禁止|严禁|不要|避免)(?:事项|行为|操作|做的?事?|使用)?",
    re.I,
)
_THEN_DO = re.compile(
    r"(?:when|before|after|if) [^,]++, (?!(?:the|it|its|this|that|an?|they|we|i|you|there|no|nothing)\b)[a-z]++(?<!s) ",
    re.I,
)
_CONDITIONAL = re.compile(r"(?:if|when|before|after|in|on|for)\b|.*(?<![如以])[时前后下]$", re.I)
_TELLS = re.compile(r"(?:the )?\w++ (?:doesn['’]t|does not|don['’]t) (?:need|want)\b", re.I)
_DEFINITION = re.compile(r"`[^`]++`\s*+(?:\([^()]*+\))?\s*+[:：-]")
_GENERIC = re.compile(
    r"(?:(?:general|core|key|other|important|basic) )?"
    r"(?:rules|notes|tips|principles|guidelines|usage|details|guidance|truths)"
    r"|(?:核心|基本|其他|通用|具体)?(?:原则|规则|说明|要求|注意事项|指引)|关键|注意",
    re.I,
)
_QUESTION = re.compile(r"[?？][^\w(（]*+(?:[(（].*[)）])?$|是否")


def is_chinese(text: str) -> bool:
    return 2 * len(_CHINESE.findall(text)) > len(UNIT.findall(text)) * 0.8


def sentences(text: str) -> list[str]:
    return list(filter(None, whole_sentences(text)))


def is_generic(title: str) -> bool:
    """Say whether a title names no subject, as `Notes` does."""
    return bool(_GENERIC.fullmatch(title))


def is_background(title: str) -> bool:
    """Say whether a title heads background: `Quick example` does, and `Keep examples up to date` does not."""
    title = title.strip(" :：")
    return any(found.start() == 0 or found.end() == len(title) for found in cues.BACKGROUND.finditer(title))


def is_ban(label: str) -> bool:
    """Say whether a label forbids each item below it, as `Never do:` does."""
    return bool(_BAN.fullmatch(label.strip(" :：")))


def is_condition(label: str) -> bool:
    return bool(_CONDITIONAL.match(label))


def defines(text: str) -> bool:
    """Say whether a text is a definition such as "`timeout`: Seconds to wait", which only looks like an instruction."""
    return bool(_DEFINITION.match(text))


def instructs(sentence: str) -> bool:
    said = own_voice(sentence)
    if asks(said) or defines(sentence) or _TELLS.match(said) or cues.ILLUSTRATION.search(said):
        return False
    return is_rule(said) or bool(cues.INSTRUCTION.search(said) or _THEN_DO.match(said))


def asks(sentence: str) -> bool:
    return bool(_QUESTION.search(sentence))


def makes_exception(sentence: str) -> bool:
    return bool(_EXCEPTION.search(sentence))


def joined(parts: Iterable[str]) -> str:
    """Join texts as sentences, and add the full stops that they lack."""
    texts = [part.rstrip(" ;；,，") for part in parts]
    stop, gap = ("。", "") if is_chinese("".join(texts)) else (".", " ")
    return gap.join(text if re.search(r"[.!?:。！？：][*\"”)]*$", text) else text + stop for text in texts)
