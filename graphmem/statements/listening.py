"""Picks out the facts and rules that a user's turn states. Nobody chose to keep these, so doubt means no."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from graphmem.language.crystal.cues import INSTRUCTION
from graphmem.language.judgment import Judge, Judgment, asked_to_remember, is_filler, reports_status
from graphmem.language.voice import EVERY_TIME, FOR_NOW, HENCEFORTH, either, own_words, without_quotes
from graphmem.text.sentences import split_sentences
from graphmem.text.words import CJK

_LONGEST_TURN = 2000  # characters
_LONGEST_SENTENCE = 400
_MOST_SENTENCES = 8
_MOST_DOUBT = 0.25  # of the judge, about a fact; `benchmarks/listening.py` measures this

_ASIDE = re.compile(
    r"(?:fyi|btw|by the way|for your information|just so you know|heads up|note(?: that|(?=:))|actually|correction)\b"
    r"[\s,:]*|(?:顺便(?:说一[下句]|提一[下句])?|对了|提醒一下|注意|告诉你|补充一下|更正一?下?)[，,：:]\s*|其实",
    re.IGNORECASE,
)
_CORRECTION = re.compile(r"(?:no|nope|sorry|oops|不对|不是|错了)[，,]\s*", re.IGNORECASE)
_QUESTION = re.compile(r"[?？]\W*$|^(?:who|what|where|which|why|how|is|are|does|can|could)\b|[吗呢]\W*$", re.IGNORECASE)
_TROUBLE = either(
    "fails|failing|broken|wrong|bug|crashes|throws|returns|hangs", r"(?:报错|失败了?)[。！]?$|不对|有问题|崩溃|卡住"
)

_ASKS = either(
    "^(?:please|let'?s|(?:can|could) you|help me|implement|refactor|migrate)|(?:want|like) (?:you )?to|fix it",
    "帮我|我们来|我想[把给做]",
)

_OURS = either("^(?:our|my|we|i (?:live|work|use|own|run|speak))", "^(?:我|咱|公司)")
_THIS_PROJECT = either(
    "^(?:this|the) (?:project|repo|repository|codebase|service|app)", "^(?:这个|本|该)(?:项目|仓库|服务)"
)
_STATES = either("^(?:the|all|every)|is|are|has|uses|runs|lives|listens|owns|belongs", f"[{CJK}]")
_PARTICULAR = re.compile(rf"\d|\w[/_.@]\w| /\w|\S [A-Z]|[{CJK}]")
_OF_THE_MOMENT = either(
    r"""^(?:it|this|that|these|those|they|he|she|there|suppose|assume|imagine|say)|now|should|needs? to|please
    |i (?:need|want|would|think|can)|i'd|i(?:'m| am) (?:\w+ )?\w+(?:ing|ed)""",
    "^[这那它他她是]|^假[设如]|这个(?:文件|函数)|这[段行]|现在|应该|需要|我[想要觉]|请|帮我",
)
_OF_THE_USER = either(
    "^i|me|repl(?:y|ies)|answers?|respon\\w+|tone|language|spelling|emojis?|english|chinese",
    "回[答复]|语气|[叫问]我|告诉我|称呼|^我(?!们)|中文|英文|表情|emoji",
)


@dataclass(frozen=True)
class Told:
    """One fact or rule that the user stated."""

    text: str
    local: bool = False  # it holds only where it was said
    manner: bool = False  # it is a rule on how to deal with the user


@dataclass(frozen=True)
class Heard:
    """What a turn states, and whether it also asks for something."""

    told: list[Told]
    asks: bool  # for something to be done


def listen(judge: Judge, turn: str) -> Heard:
    """Find the statements of a user's turn.

    A standing rule counts wherever it is said. A fact beside a request does not, since it is mostly that task's
    background.
    """
    own = own_words(turn[: 50 * _LONGEST_TURN])
    sentences = [each for each in _sentences(own[:_LONGEST_TURN]) if not is_filler(each)]
    is_long = len(own) > _LONGEST_TURN or len(sentences) > _MOST_SENTENCES
    sure: list[Told] = []
    facts: list[Told] = []
    rest = []
    for sentence in sentences[: 1 if is_long else None]:
        text = _without(_CORRECTION, sentence)
        text, is_aside = _without(_ASIDE, text), bool(_ASIDE.match(text))
        judgment = judge.judge(text)
        if asked_to_remember(text) and not text.endswith(("?", "？")):
            sure.append(Told(text))
        elif _is_rule(text, judgment) and not is_long:
            manner = bool(_OF_THE_USER.search(text))
            sure.append(Told(text, local=not manner, manner=manner))
        elif _is_fact(text, judgment) and not is_long:
            (sure if is_aside else facts).append(Told(text, local=not _OURS.search(text)))
        elif not judgment.small_talk:
            rest.append((text, judgment))
    asks = any(judgment.kind == "request" or _ASKS.search(text) or INSTRUCTION.search(text) for text, judgment in rest)
    return Heard(sure if rest else [*sure, *facts], asks)


def _sentences(text: str) -> Iterator[str]:
    """Split a text into sentences, joining a bare "Remember this:" to the line after it."""
    opening = ""
    for sentence in split_sentences(text):
        if asked_to_remember(sentence) == "":
            opening = f"{sentence} "
        else:
            yield opening + sentence
            opening = ""


def _without(opening: re.Pattern[str], text: str) -> str:
    found = opening.match(text)
    return text[found.end() :] if found else text


def _is_rule(text: str, judgment: Judgment) -> bool:
    """Say whether a sentence is a rule that is worded to last."""
    own_voice = without_quotes(text)
    stands = HENCEFORTH.search(own_voice) or (EVERY_TIME.search(own_voice) and not _TROUBLE.search(text))
    return judgment.layer == "rule" and _is_plain(text) and bool(stands)


def _is_fact(text: str, judgment: Judgment) -> bool:
    """Say whether a sentence states a fact.

    One that names nothing, such as "The discount is applied twice", is as likely a complaint.
    """
    if not _is_plain(text) or _ASKS.search(text) or _TROUBLE.search(text) or reports_status(text):
        return False
    if _THIS_PROJECT.search(text) or (_OURS.search(text) and not _OF_THE_MOMENT.search(text)):
        return judgment.layer == "knowledge" or (judgment.layer == "rule" and text.lower().startswith("we "))
    is_sure = judgment.layer == "knowledge" and judgment.doubt < _MOST_DOUBT and not _OF_THE_MOMENT.search(text)
    return is_sure and bool(_STATES.search(text) and _PARTICULAR.search(text))


def _is_plain(text: str) -> bool:
    """Say whether a sentence is short and complete, is no question, and is not just for now."""
    is_whole = len(text) <= _LONGEST_SENTENCE and not text.endswith((":", "："))
    return is_whole and not _QUESTION.search(text) and not FOR_NOW.search(text)
