"""Dates are shown, filed under and read in the brain's time zone."""

import time
from datetime import datetime

import pytest
import time_machine

from graphmem import Client
from tests.samples import slugs

# Each moment falls on another day in UTC.
CASES = {
    "zh": ("Asia/Shanghai", "2026-03-09T01:30+08:00", "机房的空调在凌晨换好了。", "机房的空调"),
    "en": ("America/Los_Angeles", "2026-03-09T22:45-07:00", "The cellar pump was replaced.", "cellar pump"),
}
BEFORE, DAY, AFTER = "2026-03-08", "2026-03-09", "2026-03-10"


@pytest.fixture(params=CASES)
def case(request, monkeypatch):
    zone, moment, text, query = CASES[request.param]
    with monkeypatch.context() as patch:
        patch.setenv("TZ", zone)
        time.tzset()
        with time_machine.travel(datetime.fromisoformat(moment).timestamp()):
            yield text, query
    time.tzset()


def test_a_page_is_dated_and_found_by_the_local_day(case, service):
    text, query = case
    service.brain.put_page("works", text)
    with Client() as client:
        for brain in (service.brain, client):
            found = [slugs(brain.query(query, since=day, until=day)) for day in (BEFORE, DAY, AFTER)]
            assert found == [[], ["works"], []]
            assert [slugs(brain.query(query, as_of=day)) for day in (BEFORE, DAY)] == [[], ["works"]]
            assert [brain.list_pages(updated_after=day).total for day in (DAY, AFTER)] == [1, 0]
            assert f"owner, {DAY}]" in brain.recall(text).rendered


def test_a_turn_is_found_by_the_local_day(case, embedded):
    text, query = case
    embedded.append_messages("s", [{"role": "user", "content": text}])
    embedded.append_messages("t", [{"role": "user", "content": f"{text} ", "at": f"{DAY}T23:50"}])
    found = [len(embedded.session_search(query, since=day, until=day).results) for day in (BEFORE, DAY, AFTER)]
    assert found == [0, 2, 0]


def test_a_rule_lasts_through_the_day_that_it_names(case, embedded):
    embedded.remember("Do not deploy billing.", reasons=["user_asked"], layer="rule", expires_at=DAY)
    assert [rule.expires_at.astimezone().strftime("%F %R") for rule in embedded.list_rules().rules] == [f"{DAY} 23:59"]
