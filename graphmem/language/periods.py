"""Finds the times that a text names, in English or Chinese: "on 5 March", "last week", "去年", "tomorrow"."""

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

_WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_DAYS_AHEAD = {"day before yesterday": -2, "yesterday": -1, "last night": -1, "today": 0, "tonight": 0, "tomorrow": 1}
_DAYS_AHEAD |= {"day after tomorrow": 2, "大前天": -3, "前天": -2, "昨天": -1, "昨晚": -1, "今天": 0, "今晚": 0}
_DAYS_AHEAD |= {"明天": 1, "明早": 1, "明晚": 1, "后天": 2, "大后天": 3}
_STEPS = {"last": -1, "this": 0, "next": 1, "上上": -2, "上": -1, "这": 0, "本": 0, "下": 1, "下下": 2}
_STEPS |= {"去": -1, "今": 0, "明": 1}
_COUNT = r"\d{1,3}|a|one|two|three|four|five|six|seven|eight|nine|ten"
# The characters that are looked behind for end another word, as in "线上周五发布" and "目前天气".
_FROM_TODAY = re.compile(
    rf"""(?:(?<![a-z目以之提当然最说证声])(?P<named>{"|".join(_DAYS_AHEAD).replace(" ", "[ ]")})
    |(?<!the[ ])\b(?P<step>last|this|next)[ ](?:(?P<weekday>{"|".join(_WEEKDAYS)})|(?P<unit>week|month|year))(?![ ]of\b)
    |(?<![线以晚早马加网一版成脚每])(?P<step_zh>上上|下下|[上下这本])个?
        (?:(?:周|星期|礼拜)(?P<weekday_zh>[一二三四五六日天])(?![次起下直定共些])|(?P<unit_zh>周(?![期末报会])|星期|月))
    |(?<![过如说证声])(?P<year_zh>[去今明])年
    |\b(?P<back>{_COUNT})[ ](?P<back_unit>day|week|month|year)s?[ ]ago
    )(?![a-z'’_/]|\.\w)""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_HAS_ITS_DATE = re.compile(r" ?[(（]\d{4}")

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


def with_dates(text: str, said_on: date) -> str:
    """Write the date after each time that counts from the day when a text was said: "tomorrow (2026-03-06)".

    The words stay, so a wrong guess loses nothing. A time that has its date already is left alone.
    """

    def dated(match: re.Match[str]) -> str:
        if _HAS_ITS_DATE.match(text, match.end()):
            return match[0]
        when = _resolved(
            {name.removesuffix("_zh"): part.lower() for name, part in match.groupdict().items() if part}, said_on
        )
        return f"{match[0]} ({when})" if match[0].isascii() else f"{match[0]}（{when}）"

    return _FROM_TODAY.sub(dated, text)


def without_dates(text: str) -> str:
    """Take out the dates that `with_dates` wrote, which leaves the words as they were said."""
    return re.sub(r" \(\d{4}[^()]{0,30}\)|（\d{4}[^（）]{0,30}）", "", text)


def _resolved(parts: dict[str, str], today: date) -> str:
    """Write the day, week, month or year that the parts of a match of `_FROM_TODAY` mean."""
    if "named" in parts:
        return str(today + timedelta(days=_DAYS_AHEAD[parts["named"]]))
    step = -_number(parts["back"]) if "back" in parts else _STEPS[parts.get("step") or parts["year"]]
    if (weekday := parts.get("weekday", "")) in _WEEKDAYS:  # English counts from today, and Chinese by calendar weeks
        ahead = (_WEEKDAYS.index(weekday) - today.weekday()) % 7
        return str(today + timedelta(days={-1: ahead - 7, 0: ahead, 1: ahead or 7}[step]))
    if weekday:
        return str(_back(today, "week", -step).first + timedelta(days=min("一二三四五六日天".index(weekday), 6)))
    unit = parts.get("unit") or parts.get("back_unit", "year")
    unit = _UNITS.get(unit, unit)
    period = _back(today, unit, -step)
    return (
        f"{period.first} – {period.last}" if unit == "week" else str(period.first)[: {"month": 7, "year": 4}.get(unit)]
    )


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
