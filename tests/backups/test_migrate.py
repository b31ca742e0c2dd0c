"""`migrate`, and what `restore` shares with it."""

import json
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import pytest

from graphmem import Brain, Conflict, InvalidInput, Unavailable, backup, migrate, restore
from graphmem.backups.file import encode
from graphmem.backups.moving import is_same_store
from graphmem.model.nodes import Node
from graphmem.store.neo4j import Neo4jStore, Server
from graphmem.store.port import Batch
from graphmem.store.sqlite import SqliteStore
from tests.backups.formats import BACKUP, TOKEN, copy_store, held_by, records_of
from tests.services import Service

pytestmark = pytest.mark.changes_indexes

KILLED_AT = """
import os, sys
from graphmem.backups import copying, moving
from graphmem.store.neo4j import dumping

dumping._BATCH_ROWS, copying._REPORT_EVERY = 50, 1
moving.migrate(sys.argv[1], progress=lambda task, done, total: done == 150 and os._exit(9))
"""


def store_of(home):
    return json.loads((home / "store.json").read_text())["store"]


def test_there_and_back_beside_someone_elses_graph(home, url, neo4j, cli):
    theirs = "(:Page:Theirs {id: 'head', kind: 'page', scope: 'shared'})-[:LINKS_TO {scope: 'shared'}]->(:Theirs)"
    neo4j.run(f"CREATE {theirs}")
    try:
        left = (home / "graph.db").read_bytes()
        assert f"still there: SQLite in {home}" in cli("migrate", url)
        assert (store_of(home), held_by(), (home / "graph.db").read_bytes()) == (url, records_of(), left)
        assert "already" in cli("migrate", url, status=1)
        with pytest.raises(Conflict, match="by another name"):
            migrate(f"{url}/", replace=True)
        with Brain() as brain:
            brain.acting(token=TOKEN).put_page("diary", "The launch moved to April.", scope="private", expect_version=1)
        moved_on = held_by()

        neo4j.run("MATCH (a:Graphmem:Gene), (b:Graphmem:Tag) CREATE (a)-[:DRAWN_BY_HAND]->(b)")
        assert "With --replace" in cli("migrate", "sqlite", status=1)
        back = migrate("sqlite", replace=True)
        assert (store_of(home), held_by(), records_of(back.replaced)) == ("sqlite", moved_on, records_of())
        with pytest.raises(Conflict, match="has moved from Neo4j"):
            Brain(neo4j=url)

        migrate(url, replace=True)
        assert held_by() == moved_on
        assert len(neo4j.run(f"MATCH {theirs} RETURN 1")) == 1
    finally:
        neo4j.run("MATCH (n:Theirs) DETACH DELETE n")


def test_a_kill_leaves_the_home_as_it_was_and_no_half_brain_opens(home, url, neo4j, tmp_path):
    assert subprocess.run([sys.executable, "-c", KILLED_AT, url]).returncode == 9
    assert neo4j.run("MATCH (n:Graphmem:Gene) RETURN n")
    assert (store_of(home), held_by()) == ("sqlite", records_of())
    assert not [
        path for path in home.iterdir() if path.suffix not in (".db", ".json", ".lock") and "-" not in path.name
    ]
    with pytest.raises(Unavailable, match="part of a brain"):
        Brain(tmp_path / "other", neo4j=url)
    migrate(url)
    assert (store_of(home), held_by()) == (url, records_of())


def test_a_restore_cut_short_at_any_step_loses_nothing(tmp_path):
    outcomes = []
    for last_step in range(1, 20):
        home, steps = copy_store(tmp_path / str(last_step)), iter(range(last_step - 1))
        try:
            restore(BACKUP, home, replace=True, progress=lambda *_, steps=steps: 1 / (next(steps, -1) + 1))
            break
        except ZeroDivisionError:
            pass
        try:
            outcomes.append("whole" if held_by(home) == records_of() else "lost")
        except Unavailable:
            outcomes.append("unfinished")
            assert [records_of(each) for each in (home / "backups").iterdir()] == [records_of()]
            with pytest.raises(Unavailable, match="run it again"):
                backup(tmp_path, home)
            restore(BACKUP, home)
            assert held_by(home) == records_of()
    assert set(outcomes) == {"whole", "unfinished"}


def test_the_home_stays_unless_the_copy_is_right_and_still_current(home, url, neo4j, neo4j_login):
    def spoil(task, done, total):
        if task == "Reading it back":
            neo4j.run("MATCH (n:Graphmem:Chunk) SET n.embedding = reverse(n.embedding)" if not spoilt else "RETURN 1")
            spoilt.append(task)

    spoilt = []
    with pytest.raises(Unavailable, match="does not hold what was written"):
        migrate(url, progress=spoil)
    assert store_of(home) == "sqlite"

    migrate(url)
    other = Neo4jStore(Server(**neo4j_login))
    with pytest.raises(Conflict, match="Something wrote to Neo4j"):
        migrate(
            "sqlite",
            replace=True,
            progress=lambda *_: other.write(lambda head: Batch(head=replace(head, seq=head.seq + 1))),
        )
    other.close()
    assert store_of(home) == url


def test_nothing_moves_under_a_running_server_and_nothing_opens_during_a_move(home, cli, tmp_path):
    with Brain() as brain:
        service = Service(brain)
        try:
            assert "Stop it first" in cli("migrate", "local", status=1)
            with pytest.raises(Conflict, match="The service at http"):
                migrate("local")
            assert cli("backup", tmp_path, "--json")["nodes"] >= 127
        finally:
            service.stop()

    def open_meanwhile(task, done, total):
        if task == "Writing the brain":
            Brain()

    with pytest.raises(Unavailable, match="being moved, restored or rebuilt"):
        restore(BACKUP, replace=True, progress=open_meanwhile)
    for mistake in ("neo4j", "bolt://ana:secret@127.0.0.1"):
        with pytest.raises(InvalidInput, match="Neo4j URL") as refusal:
            migrate(mistake)
        assert "secret" not in refusal.value.detail
    assert (store_of(home), (home / "neo4j").exists()) == ("sqlite", False)


def test_one_store_is_told_from_its_copy(store, open_store, tmp_path):
    (tmp_path / "copy").mkdir()
    with closing(SqliteStore(tmp_path / "copy")) as copy:
        assert (is_same_store(store, open_store()), is_same_store(store, copy)) == (True, False)
        assert store.get_state("probes") == copy.get_state("probes") == []


def test_what_neo4j_holds_differently_makes_the_same_line():
    node = Node(kind="skill", scope="shared", key="a", name="a", props={"weights": (1, 0.5), "gone": None, "n": [1]})
    assert encode(node) == encode(replace(node, props={"n": [1], "weights": [1.0, 0.5]}))
    assert encode(node) != encode(replace(node, props={"n": [1.0], "weights": [1.0, 0.5]}))
