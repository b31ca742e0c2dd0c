"""A time that counts from the day when it was said gets its date."""

import re
from datetime import date

import pytest

from graphmem.language.periods import with_dates

WEDNESDAY = date(2026, 3, 4)


@pytest.mark.parametrize(
    "dated",
    [
        "The audit is tomorrow (2026-03-05).",
        "Ana left last Friday (2026-02-27), and Bo starts next Wednesday (2026-03-11)",
        "We move next month (2026-04), as agreed two days ago (2026-03-02)",
        "上周五（2026-02-27）签了合同，后天（2026-03-06）付款",
        "下周（2026-03-09 – 2026-03-15）搬家，明年（2027）换车",
    ],
)
def test_a_relative_time_gets_its_date_once(dated):
    said = re.sub(r" \(.*?\)|（.*?）", "", dated)
    assert with_dates(said, WEDNESDAY) == with_dates(dated, date(2030, 1, 1)) == dated


def test_other_words_are_left_alone():
    for said in (
        "Payroll runs on the last Friday of the month",
        "线上周五不发布",
        "每周五开会",
        "目前天津有仓库",
        "See today.md",
    ):
        assert with_dates(said, WEDNESDAY) == said
