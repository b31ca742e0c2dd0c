"""Finds the time that a question is about, in English or Chinese: "on 5 March", "last week", "去年"."""

import math
import re
from calendar import monthrange
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta

from graphmem.text.words import fold

_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
_ANY_YEAR = 2000  # a leap year, so that it has every day
_TOLD_LATER, _FADING_DAYS = 0.6, 7

_MONTH = rf"(?P<month>{'|'.join(f'{name[:3]}(?:{name[3:]})?'.lower() for name in _MONTHS)}|sept)\b\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<year>(?:19|20)\d\d)(?!\d)"
_DURING = r"\b(?:in|of|during|last|this|early|late|mid)[ -]"  # alone, "may" is a verb and "2048" a size
_DATES = [
    re.compile(pattern)
    for pattern in (
        rf"(?<!\d){_YEAR}[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)",
        rf"(?:{_YEAR} ?年 ?)?(?<!\d)(?P<month>\d\d?|十[一二]?|[一二三四五六七八九]) ?月(?: ?(?P<day>\d\d?) ?[日号])?",
        rf"\b{_DAY} (?:of )?{_MONTH}(?:,? {_YEAR})?",
        rf"\b{_MONTH} {_DAY}(?:,? {_YEAR})?",
        rf"\b{_MONTH},? {_YEAR}",
        rf"{_DURING}{_MONTH}",
        rf"{_DURING}{_YEAR}",
        rf"(?<!\d){_YEAR} ?年",
    )
]
_NUMBERS = {
    name: number
    for names in (
        [name[:3].lower() for name in _MONTHS],
        "one two three four five six seven eight nine ten".split(),  # noqa: SIM905
        [*"一二三四五六七八九十", "十一", "十二"],
    )
    for number, name in enumerate(names, 1)
} | {"a": 1, "两": 2, "sept": 9}

_UNITS = {"天": "day", "周": "week", "星期": "week", "月": "month", "年": "year"}
_AGO = re.compile(
    r"\b(\d{1,3}|a|one|two|three|four|five|six|seven|eight|nine|ten) (day|week|month|year)s? ago"
    r"|(?<![\d一-十])(\d{1,3}|[一两二三四五六七八九十]) ?个?(天|周|星期|月|年)[以之]?前"
)
_RELATIVE = {
    re.compile(pattern): meaning
    for pattern, meaning in {
        r"day before yesterday|前天": ("day", 2),
        r"\b(?:yesterday|last night)\b|昨[天晚日]": ("day", 1),
        r"\b(?:today|this (?:morning|afternoon))\b|今[天早日]": ("day", 0),
        r"\blast week\b(?! of| before)|上个?(?:周|星期|礼拜)": ("week", 1),
        r"\bthis week\b|[这本]个?(?:周|星期|礼拜)": ("week", 0),
        r"\blast month\b(?! of| before)|上个?月": ("month", 1),
        r"\bthis month\b|[这本]个?月": ("month", 0),
        r"\blast year\b(?! of| before)|去年": ("year", 1),
        r"\bthis year\b|今年": ("year", 0),
    }.items()
}

_ASKS_WHEN = re.compile(
    r"^\W*when\b|\bhow long\b|\b(?:which|what) (?:year|month|date|day)\b|什么时[候间]|何时|哪一?[天年]|几[月号]|多久"
)
_SAYS_WHEN = re.compile(
    r"\b(?:yesterday|today|tonight|tomorrow|ago|last|next|recently|week(?:end)?|month|years?"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun)day|20\d\d)\b"
    r"|[前昨今明后][天晚年]|去年|[上下这本]个?[周月]|[周期][一二三四五六日天末]|[天周月年]前|最近|\d ?[年月日号]"
)


@dataclass(frozen=True)
class Period:
    """A range of days, with both ends included. One that is `yearly` was given without its year."""

    first: date
    last: date
    yearly: bool = False

    def nearness(self, day: date) -> float:
        """Score a day: 1 within the period. Days after it count a little, since things are told after they happen."""
        day = day.replace(year=_ANY_YEAR) if self.yearly else day
        if day <= self.last:
            return float(day >= self.first)
        return _TOLD_LATER * math.exp(-(day - self.last).days / _FADING_DAYS)

    @property
    def words(self) -> str:
        """Return the search words that all its days share."""
        day, month, year = self.last.day, _MONTHS[self.last.month - 1], self.last.year
        length = (self.last - self.first).days
        return " ".join(map(str, [day] * (length == 0) + [month] * (length < 31) + [year] * (not self.yearly)))


def day_words(day: date) -> list[str]:
    """List the words by which a search finds a day."""
    return [f"{day.day} {_MONTHS[day.month - 1]} {day.year}", f"{day.year}年{day.month}月{day.day}日"]


def dated_period(text: str) -> Period | None:
    """Return the day, month or year that a text names."""
    folded = fold(text)
    for match in filter(None, (pattern.search(folded) for pattern in _DATES)):
        parts = {name: _number(value) for name, value in match.groupdict().items() if value}
        unit = "day" if "day" in parts else "month" if "month" in parts else "year"
        with suppress(ValueError):  # 31 June
            day = date(parts.get("year", _ANY_YEAR), parts.get("month", 1), parts.get("day", 1))
            return Period(*_around(day, unit), yearly="year" not in parts)
    return None


def relative_period(text: str, today: date) -> Period | None:
    """Return the day, week, month or year that a text counts back to."""
    folded = fold(text)
    if match := _AGO.search(folded):
        count, unit = filter(None, match.groups())
        return _back(today, _UNITS.get(unit, unit), _number(count))
    return next((_back(today, *meaning) for pattern, meaning in _RELATIVE.items() if pattern.search(folded)), None)


def asks_when(text: str) -> bool:
    return bool(_ASKS_WHEN.search(fold(text)))


def says_when(text: str) -> bool:
    return bool(_SAYS_WHEN.search(text.lower()))


def _number(word: str) -> int:
    return int(word) if word.isdecimal() else _NUMBERS.get(word) or _NUMBERS[word[:3]]


def _back(today: date, unit: str, count: int) -> Period:
    if unit in ("day", "week"):
        return Period(*_around(today - timedelta(days=count * (7 if unit == "week" else 1)), unit))
    year, month = divmod(12 * today.year + today.month - 1 - count * (12 if unit == "year" else 1), 12)
    return Period(*_around(date(year, month + 1, 1), unit))


def _around(day: date, unit: str) -> tuple[date, date]:
    monday = day - timedelta(days=day.weekday())
    return {
        "day": (day, day),
        "week": (monday, monday + timedelta(days=6)),
        "month": (day.replace(day=1), day.replace(day=monthrange(day.year, day.month)[1])),
        "year": (date(day.year, 1, 1), date(day.year, 12, 31)),
    }[unit]
