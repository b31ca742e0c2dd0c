"""Splits a sentence into words and values, with one spelling for each number, date and time."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from graphmem.language.comparison import lexicon
from graphmem.text.words import CJK, fold, stem


class Token(NamedTuple):
    """A word or a value, compared by its `key`. Two values of one `family` exclude each other; a word has none."""

    key: str
    written: str
    family: str = ""


_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
_MONTH = "|".join(_MONTHS)
_COUNTS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety""".split()  # noqa: SIM905
_NUMBERS = dict(zip(_COUNTS, [*range(21), *range(30, 100, 10)], strict=True))
_SECONDS = {"ms": 0.001, "s": 1, "second": 1, "minut": 60, "min": 60, "h": 3600, "hour": 3600, "day": 86400}
_NUMERAL = "[零〇一二两三四五六七八九十百千万]"
_MEASURE = "秒|分钟|小时|天|周|个|次|点|号|月|日|年|人|台|条|份|步|楼|行|位|倍|元"

_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in {
        r"(?i)\bcan['’]t\b": "cannot",
        r"(?i)\bwon['’]t\b": "will not",
        r"(?i)n['’]t\b": " not",
        r"(?<=\w)['’](?:s|re|ve|m)\b": "",
        r"(?i)\b(?<!is )(?<!are )(?<!be )used to\b": "formerly",
        r"!=|≠": " is not ",
        r"!(?=\w)": " not ",
        r"(?i), not\b": " instead of",
        r"(?i)\b(is|are) on$": r"\1 enabled",
        r"(?<=\d),(?=\d{3}\b)": "",
        rf"\b(\d\d?)(?:st|nd|rd|th)? ({_MONTH})\b": r"\2 \1",
    }.items()
]
_DATE = re.compile(rf"\b({_MONTH}) (\d\d?)(?:st|nd|rd|th)?\b|(\d\d?) ?月 ?(\d\d?) ?[日号]")
_IN_MONTH = re.compile(rf"(?<=\bin )(?:{_MONTH})\b")
_CHINESE_NUMBER = re.compile(
    rf"(?<![周期拜统唯{_NUMERAL[1:-1]}])(?:{_NUMERAL}{{1,12}}(?={_MEASURE})|(?<=[是为成到第]){_NUMERAL}{{1,12}}$|{_NUMERAL}{{3,12}})"
)
_TOKEN = re.compile(
    rf"""(?P<chinese>[{CJK}]+)
       | (?P<address>[a-z]+://[!-~]*[\w/] | [\w.+-]{{1,64}}@[\w.-]*\w)
       | (?P<date>(?:\d{{4}}-)?\d\d-\d\d(?![\w-]))
       | (?P<time>\d\d?:\d\d(?:\ ?[ap]m\b)? | \d\d?\ ?(?:[ap]m\b|点半?))
       | (?P<path>(?:[A-Z]:|[\w.~-]{{0,64}})[/\\][\w./\\~-]*[\w/])
       | (?P<version>v\d+(?:\.\d+)*(?![\w.]\w) | \d+(?:\.\d+){{2,}})
       | (?P<number>-?\d+(?:\.\d+)?(?=[a-zA-Z]{{0,3}}(?!\w)))
       | (?P<name>(?:--?|\.)?\w+(?:[.+-]\w+)*[+\#]*)
       | (?P<other>(?u:[^\W{CJK}]+ | [^\s\w.,;!()\[\]"'`*“”‘’、。「」《》—–-]))""",
    re.VERBOSE | re.ASCII,
)
_PLAIN = re.compile(r"[A-Za-z]+(?:-[A-Za-z]+)*")
# Cut out before the dictionary is asked, which would read 每周二 as 每周, 二.
_KEPT_WHOLE = [phrase for phrase in (*lexicon.MEMBERS, *lexicon.COUNTING) if len(phrase) > 1 and not phrase.isascii()]
_CHINESE_PHRASE = re.compile(f"({'|'.join(sorted(_KEPT_WHOLE, key=len, reverse=True))})")


def tokens(sentence: str) -> list[Token]:
    return _durations(_phrases(list(_pieces(_respelled(sentence)))))


def _respelled(sentence: str) -> str:
    for pattern, replacement in _REWRITES:
        sentence = pattern.sub(replacement, sentence)
    sentence = re.sub("每个?(?=(?:周|星期|礼拜)[一二三四五六日天](?!次))", "", sentence)
    sentence = _DATE.sub(_month_and_day, _CHINESE_NUMBER.sub(_arabic, sentence.replace("周一次", "周 1次")))
    return _IN_MONTH.sub(lambda month: f"{_MONTHS.index(month[0]) + 1} month", sentence)


def _arabic(numeral: re.Match[str]) -> str:
    import cn2an  # type: ignore[import-untyped]  # slow to import, and English never needs it

    with suppress(ValueError, KeyError):
        return f" {cn2an.cn2an(numeral[0], 'smart'):.0f}"
    return numeral[0]


def _month_and_day(date: re.Match[str]) -> str:
    month = _MONTHS.index(date[1]) + 1 if date[1] else int(date[3])
    return f" {month:02}-{int(date[2] or date[4]):02} "


def _pieces(sentence: str) -> Iterator[Token]:
    for match in _TOKEN.finditer(sentence):
        written, family = match[0], match.lastgroup or ""
        if family == "chinese":
            yield from (Token(word, word) for word in _chinese_words(written))
        elif family == "time":
            yield Token(written.replace(" ", "").replace("点半", ":30").replace("点", ":00").zfill(5), written, family)
        elif family not in ("name", "other"):
            yield Token(written, written, family)  # case matters in a path
        elif written.lower() in _NUMBERS:
            yield Token(str(_NUMBERS[written.lower()]), written, "number")
        elif _PLAIN.fullmatch(written):
            yield Token("-".join(stem(part) for part in written.lower().split("-")), written)
        else:
            yield Token(fold(written), written)


def _chinese_words(run: str) -> Iterator[str]:
    import rjieba  # loads its dictionary

    for index, part in enumerate(_CHINESE_PHRASE.split(run)):
        # Without guessing at unknown words, the same characters are cut alike in both statements.
        for word in [part] if index % 2 else rjieba.cut(part, hmm=False):
            if len(word) > 1 and word[0] in "不没未" and word not in lexicon.PHRASES:
                yield from (word[0], word[1:])
            else:
                yield word


def _phrases(pieces: list[Token]) -> list[Token]:
    """Join the words of each phrase that the lexicon knows, longest first."""
    joined: list[Token] = []
    while pieces:
        for size in (3, 2, 1):
            space = " " if pieces[0].key.isascii() else ""
            phrase = space.join(piece.key for piece in pieces[:size])
            if size == 1 or (size <= len(pieces) and phrase in lexicon.PHRASES):
                break
        written = space.join(piece.written for piece in pieces[:size])
        family, member = lexicon.MEMBERS.get(phrase, (pieces[0].family, lexicon.SYNONYMS.get(phrase, phrase)))
        joined.append(Token(member, written, family))
        pieces = pieces[size:]
    return joined


def _durations(pieces: list[Token]) -> list[Token]:
    """Turn durations into values, so that "2 minutes" and "120s" are the same."""
    joined: list[Token] = []
    for piece in pieces:
        unit = _SECONDS.get(piece.key) or _SECONDS.get(piece.written)
        if unit and joined and joined[-1].family == "number":
            count = joined.pop()
            piece = Token(f"{float(count.key) * unit}s", f"{count.written} {piece.written}", "duration")
        joined.append(piece)
    return joined
