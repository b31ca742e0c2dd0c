"""Moments that the fault runs hit only by chance."""

import threading
from contextlib import closing

import pytest

from benchmarks.faults.relay import Relay
from benchmarks.faults.services import wait_until
from graphmem import NotFound, StaleVersion, Unavailable
from graphmem.pages import operations as pages
from graphmem.review import purging
from graphmem.store.neo4j import Server
from graphmem.store.sqlite import database


def test_a_repeat_that_its_first_sending_overtakes_is_not_called_stale(open_brain, monkeypatch):
    first, repeat = (open_brain(model="none").acting(idempotency_key="k") for _ in range(2))
    open_brain(model="none").put_page("plan", "Billing moves in May.")
    at_slug = pages.at_slug

    def overtaken(*arguments):
        monkeypatch.setattr(pages, "at_slug", at_slug)
        first.put_page("plan", "Billing moves in June.", expect_version=1)
        first.acting(idempotency_key="other").put_page("plan", "Billing moves in July.", expect_version=2)
        return at_slug(*arguments)

    monkeypatch.setattr(pages, "at_slug", overtaken)
    reply = repeat.put_page("plan", "Billing moves in June.", expect_version=1)
    assert (reply.status, reply.version) == ("updated", 2)


def test_a_purge_that_is_cut_short_ends_at_the_next_start(open_brain, login, monkeypatch, tmp_path):
    def crash(call):
        raise SystemExit

    with open_brain(model="none") as brain, monkeypatch.context() as patch:
        brain.put_page("zanzibar", "Zanzibar is the name of the merger.")
        patch.setattr(purging, "finish_purges", crash)
        with pytest.raises(SystemExit):
            brain.purge_page("zanzibar")
        assert [entry.slug for entry in brain.gate_log().entries] == ["zanzibar"]

    (brain := open_brain(model="none")).warm_up()
    assert brain.gate_log().entries == []
    with pytest.raises(NotFound):
        brain.get_versions("zanzibar")
    assert not [path for path in (tmp_path / "home").glob("*.db*") if b"zanzibar" in path.read_bytes().lower()]


def test_what_is_read_on_a_full_disk_still_guards_against_a_lost_update(embedded, monkeypatch):
    take = database.Database._take

    def with_no_room(self):
        (db := take(self)).execute("PRAGMA max_page_count = 1")  # it cannot go below the present size
        return db

    ana = embedded.acting(token=embedded.add_agent("ana").token)
    embedded.put_page("plan", "Billing moves in May.")
    with monkeypatch.context() as patch:
        patch.setattr(database.Database, "_take", with_no_room)
        with pytest.raises(Unavailable, match=r"disk is full\. Make room"):
            embedded.import_files([{"path": "long.md", "text": "Billing moves. " * 5000}], "notes")
        patch.setattr(database.Database, "_take", lambda self: read_only(take(self)))
        assert ana.get_page("plan").version == 1
    monkeypatch.setattr(database.Database, "_take", lambda self: with_room(take(self)))
    embedded.put_page("plan", "Billing moves in June.")
    with pytest.raises(StaleVersion):
        ana.put_page("plan", "Billing moves in May, on the 4th.")


def read_only(db):
    db.execute("PRAGMA query_only = ON")
    return db


def with_room(db):
    db.executescript("PRAGMA query_only = OFF; PRAGMA max_page_count = 1000000")
    return db


def test_a_server_of_our_own_is_started_again_and_may_move(neo4j, neo4j_login):
    login = {key: value for key, value in neo4j_login.items() if key != "url"}
    with Relay(neo4j_login["url"]) as old, Relay(neo4j_login["url"]) as new:
        revived = threading.Event()

        def revive():
            revived.wait()
            return new.url

        with closing(Server(old.url, **login, revive=revive)) as server, old.being("cut"):
            try:
                with pytest.raises(Unavailable, match="being started again"):
                    server.run("RETURN 1")
            finally:
                revived.set()
            wait_until(lambda: answers(server), "the server at its new address")
            assert server.url == new.url


def answers(server):
    try:
        return server.run("RETURN 1")
    except Unavailable:
        return False


def test_a_frozen_writer_loses_the_lock_and_writes_nothing(neo4j):
    neo4j.run("CREATE (:Graphmem {id: 'contested', by: 'nobody'})")
    claim = "MATCH (n:Graphmem {id: 'contested'}) SET n.by = n.by + ', ' + $by RETURN n.by AS by"

    def freezes(run):
        run(claim, by="the frozen one")
        assert neo4j.run(claim, by="the next")[0]["by"] == "nobody, the next"

    with pytest.raises(Unavailable, match="timeout"):
        neo4j.transaction(freezes, seconds=1)
