from datetime import date

from graphmem.language.periods import asks_when, dated_period, relative_period, says_when

TODAY = date(2026, 3, 11)  # a Wednesday


def days(period):
    return period and f"{period.first} {period.last}".replace("2000-", "")


def test_a_date_is_read_in_either_language_and_a_number_is_not():
    for text, meant in {
        "what broke on 5 March, 2026?": "2026-03-05 2026-03-05",
        "Sept. 3rd 2025": "2025-09-03 2025-09-03",
        "the 2026-02-28 outage": "2026-02-28 2026-02-28",
        "2026年3月5日说了什么": "2026-03-05 2026-03-05",
        "on Feb 29": "02-29 02-29",
        "the offsite in July": "07-01 07-31",
        "十一月的预算": "11-01 11-30",
        "May 2024": "2024-05-01 2024-05-31",
        "trips in 2023": "2023-01-01 2023-12-31",
        "may I use 2048 bits?": None,
        "the market in Marseille": None,
        "2026-13-45": None,
    }.items():
        assert days(dated_period(text)) == meant, text


def test_counting_back_from_today():
    for texts, meant in {
        ("what did we decide yesterday?", "昨天定了什么"): "2026-03-10 2026-03-10",
        ("the day before yesterday", "two days ago", "前天", "两天前"): "2026-03-09 2026-03-09",
        ("last week", "上周", "1 week ago"): "2026-03-02 2026-03-08",
        ("3 months ago", "三个月前"): "2025-12-01 2025-12-31",
        ("last year", "去年"): "2025-01-01 2025-12-31",
        ("the last week of the sprint", "how do I deploy?"): None,
    }.items():
        assert {days(relative_period(text, TODAY)) for text in texts} == {meant}, texts


def test_the_days_after_a_period_count_less_and_less_and_those_before_not_at_all():
    july = dated_period("in July")
    before, within, after, later = (july.nearness(date(2019, *day)) for day in ((6, 30), (7, 31), (8, 1), (9, 1)))
    assert 0 == before < later < 0.05 < after < within == 1


def test_asking_and_saying_when():
    assert all(map(asks_when, ("When did we ship?", "我们什么时候上线的")))
    assert all(map(says_when, ("We shipped last Friday", "上周上线了")))
    assert not any((asks_when("What happens when it fails?"), says_when("We shipped it"), says_when("已经上线了")))
