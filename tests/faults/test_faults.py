"""Short versions of the runs in docs/durability.md. Each raises if a promise is broken."""

import sys
from contextlib import contextmanager
from tempfile import mkdtemp

import pytest

from benchmarks.faults import outages
from benchmarks.faults.contention import contend
from benchmarks.faults.kills import kill
from benchmarks.faults.machine import agree
from benchmarks.faults.relay import Relay
from benchmarks.faults.services import Site, forking
from graphmem import Brain

forks = pytest.mark.skipif(sys.platform != "linux", reason="The services are forked, and limited by prlimit.")


@pytest.fixture(scope="module")
def forker():
    with forking() as forker:
        yield forker


def settings_for(home, login=None):
    given = {"neo4j" if key == "url" else f"neo4j_{key}": value for key, value in (login or {}).items() if value}
    return {"home": str(home), **given}


@forks
def test_a_killed_service_loses_no_write_and_leaves_none_half_done(forker, login, tmp_path):
    found = kill(Site(forker, settings_for(tmp_path, login)), times=2, seed=0)
    assert found["acknowledged writes"] >= 14
    assert sum(found["unanswered"].values()) == 12


@forks
def test_sixteen_agents_through_two_services_lose_no_update(forker, login, tmp_path):
    found = contend(Site(forker, settings_for(tmp_path, login)), edits=1, seed=0)
    assert found["edits"] == 16
    assert found["Changes followed"] > 32


@forks
def test_neo4j_goes_away_and_returns(forker, neo4j, neo4j_login, tmp_path):
    with Relay(neo4j_login["url"]) as relay:
        site = Site(forker, settings_for(tmp_path, neo4j_login)).served_with(neo4j=relay.url)
        assert outages.disrupt(site, outages.relayed(relay), seed=0)["faults"] == 3


@forks
def test_a_disk_that_takes_no_more_stops_writes_and_not_reads(forker, tmp_path):
    assert outages.disrupt(Site(forker, settings_for(tmp_path)), [outages.no_file_can_grow()], seed=0)["faults"] == 1


def test_both_stores_and_a_model_agree(neo4j, neo4j_login, tmp_path):
    def on_sqlite():
        return Brain(mkdtemp(dir=tmp_path), model="none")

    @contextmanager
    def on_neo4j():
        neo4j.run("MATCH (n:Graphmem) DETACH DELETE n")
        with Brain(**settings_for(mkdtemp(dir=tmp_path), neo4j_login), model="none") as brain:
            yield brain

    tally = agree([on_sqlite, on_neo4j], sequences=3, steps=30, seed=0)
    assert len({operation for operation, outcome in tally if outcome == "ok"}) >= 14
