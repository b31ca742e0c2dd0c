"""A purge reaches the older copies of the brain in its home, and they keep everything else."""

import gzip
import os

import pytest

from graphmem import Brain, backup, migrate, restore
from graphmem.home import Home
from graphmem.settings import Settings
from graphmem.store.neo4j.surveying import made_by_hand
from tests.backups.formats import BACKUP, held_by, lines_of
from tests.conftest import MAVEN_REPOSITORY
from tests.safety.test_forgetting import CHINESE, ENGLISH, agent, both_languages, plant
from tests.samples import files_holding


@pytest.fixture(autouse=True)
def home(apart, monkeypatch, tmp_path):
    monkeypatch.setenv("GRAPHMEM_MODEL", "none")
    monkeypatch.setenv("GRAPHMEM_IDLE_MINUTES", "0")
    return tmp_path / "home"


def holding(home, text):
    packed = [path.name for path in home.rglob("*.gz") if text.encode() in gzip.decompress(path.read_bytes())]
    return files_holding(home, text) + packed


@both_languages
def test_the_backups_in_the_home_lose_the_marker_and_nothing_else(words, home, folder, tmp_path):
    with Brain() as brain:
        ids = plant(brain, agent(brain, "ana"), words, folder, home)
    backup(file := tmp_path / "earlier.jsonl.gz")
    kept = restore(file, replace=True).replaced
    (damaged := kept.with_name("damaged-1")).mkdir()
    assert kept.name in holding(home, words.marker)

    with Brain() as brain:
        replies = [brain.purge(each) for each in ids]
    assert holding(home, words.marker) == []
    assert str(damaged) in replies[0].out_of_reach
    restore(kept, tmp_path / "other")
    with Brain(tmp_path / "other") as other:
        assert "contracts" in other.get_page("hub").content

    assert restore(file, replace=True).purged
    assert holding(home, words.marker) == []


def test_a_purged_backup_of_format_1_keeps_its_vectors(home):
    restore(BACKUP)
    kept = restore(BACKUP, replace=True).replaced
    with Brain() as brain:
        brain.purge_page("on-call")
    assert holding(home, "Mei is on call") == []
    before, after = (
        sum(b'"vector":"' in line.replace(b" ", b"") for line in lines_of(each)) for each in (BACKUP, kept)
    )
    assert before - 2 <= after < before  # the page's, and that of the daily record which named it


def test_what_was_withdrawn_outlasts_the_restore_of_a_still_older_backup(home, tmp_path):
    with Brain() as brain:
        brain.put_page("rota", "Karl covers the weekend.")
        backup(older := tmp_path / "older.gz")
        brain.put_page("offer", "Ines was offered the Lisbon post.")
        brain.add_agent("left")
        brain.remember("Current time in xylophant is 14:32 UTC", layer="knowledge", reasons=[])  # refused, and logged
        backup(newer := tmp_path / "newer.gz")
        brain.purge(brain.gate_log(refused=True).entries[0].id)
        brain.purge_page("offer")
        brain.revoke_agent("left")
    restore(older, replace=True)
    assert restore(newer, replace=True).revoked == ["left"]
    assert holding(home, "Lisbon") == holding(home, "xylophant") == []


@pytest.mark.changes_indexes
def test_a_store_that_migrate_left_is_purged_or_named(home, neo4j, neo4j_login):
    login = {f"neo4j_{key}": neo4j_login[key] for key in ("user", "password", "database")}
    with Brain() as brain:
        brain.put_page("offer", CHINESE.saying("租金"))
        brain.put_page("rota", "Karl covers the weekend.")
    migrate(neo4j_login["url"], **login)
    with Brain(**login) as brain:
        brain.purge_page("offer")
    assert (holding(home, CHINESE.marker), holding(home, "Karl covers")) == ([], ["graph.db"])

    migrate("sqlite", replace=True, **login)
    with Brain() as brain:
        assert any(neo4j_login["url"] in each for each in brain.purge_page("rota").out_of_reach)


PAGE = "MATCH (n:Graphmem:Page) "
BY_HAND = [
    ("nodes", "CREATE (:Mine)", "MATCH (n:Mine) DELETE n"),
    ("links", PAGE + "CREATE (n)-[:MINE]->(n)", "MATCH (:Graphmem)-[r:MINE]->() DELETE r"),
    ("labels", PAGE + "SET n:Mine", PAGE + "REMOVE n:Mine"),
    ("properties", PAGE + "SET n.due = date()", PAGE + "REMOVE n.due"),
    ("properties", PAGE + "MATCH (n)-[r]->() SET r.due = [date()]", PAGE + "MATCH (n)-[r]->() REMOVE r.due"),
    ("properties", "MATCH (n:Graphmem:Head) SET n.mine = 1", "MATCH (n:Graphmem:Head) REMOVE n.mine"),
    ("properties", "MATCH (n:Graphmem:Jotting) SET n.mine = 1", "MATCH (n:Graphmem:Jotting) REMOVE n.mine"),
    ("indexes", "CREATE INDEX graphmem_mine FOR (n:Page) ON n.name", "DROP INDEX graphmem_mine"),
    ("constraints", "CREATE CONSTRAINT mine FOR (n:Mine) REQUIRE n.name IS UNIQUE", "DROP CONSTRAINT mine"),
]


@pytest.mark.changes_indexes
def test_what_was_made_by_hand_survives_a_rebuild_or_prevents_it(neo4j, neo4j_login, tmp_path):
    login = {"neo4j" if key == "url" else f"neo4j_{key}": value for key, value in neo4j_login.items()}
    with Brain(**login) as brain:
        brain.put_page("rota", "Karl covers the weekend. #ops")
    for things, making, undoing in BY_HAND:
        neo4j.run(making)
        try:
            assert made_by_hand(neo4j) == [things], making
        finally:
            neo4j.run(undoing)

    neo4j.run(PAGE + "MATCH (n)-[r:TAGGED]->() SET n.stars = [1, 2], n.checked = true, r.why = 'mine'")
    assert made_by_hand(neo4j) == []
    backup(tmp_path / "copy.gz", **login)
    restore(tmp_path / "copy.gz", replace=True, **login)
    kept = neo4j.run(PAGE + "MATCH (n)-[r:TAGGED]->() RETURN n.stars, n.checked, r.why")
    assert [each.values() for each in kept] == [[[1, 2], True, "mine"]]

    restore(BACKUP, replace=True, **login)  # it has every kind of node, and vectors
    assert made_by_hand(neo4j) == []


def test_a_rebuild_that_was_cut_short_between_its_renames_is_finished(home, folder):
    folder({"rebuilding/replaced/data": "old", "rebuilding/neo4j/data": "new"}, "home")
    Home(Settings.load()).finish_rebuild()
    assert {path.relative_to(home).as_posix(): path.read_text() for path in home.rglob("data")} == {"neo4j/data": "new"}


@pytest.mark.skipif(not os.environ.get("GRAPHMEM_TEST_REBUILD"), reason="it starts Neo4j seven times")
def test_the_private_neo4j_is_rebuilt_after_a_purge_and_loses_nothing_if_that_is_cut_short(home, monkeypatch):
    def interrupt(task, done, total):
        if task == "Reading it back":
            raise KeyboardInterrupt

    if MAVEN_REPOSITORY:
        monkeypatch.setenv("GRAPHMEM_MAVEN_REPOSITORY", MAVEN_REPOSITORY)
    brain = Brain(neo4j="local", progress=interrupt)
    brain.put_page("offer", ENGLISH.saying("rent"))
    brain.put_page("rota", "Karl covers the weekend. See [[offer]].")
    assert any("rebuilds" in each for each in brain.purge_page("offer").out_of_reach)
    before = held_by()
    with pytest.raises(KeyboardInterrupt):
        brain.close()
    password = (home / "neo4j/password").read_text()
    assert holding(home, ENGLISH.marker)

    with Brain():
        assert held_by() == before
    assert (holding(home, ENGLISH.marker), (home / "neo4j/password").read_text()) == ([], password)

    migrate("sqlite")
    with Brain() as brain:
        brain.purge_page("rota")
    assert holding(home, "Karl covers") == []
    assert [each.name[:4] for each in (*home.glob("neo4j"), *home.glob("rebuilding"), *home.glob("backups/*"))] == [
        "left"
    ]
