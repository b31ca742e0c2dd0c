"""Edges are cut and drawn directly in the database of a running brain, and its next answer shows it."""

import sqlite3
from contextlib import closing

import pytest

from graphmem import Gene, Route
from graphmem.explore.cypher import routing_cypher
from graphmem.model.links import Link
from graphmem.model.nodes import now, stamp
from tests.samples import names

on_neo4j = pytest.mark.parametrize("login", ["neo4j"], indirect=True)


def gene(name, *signals, **more):
    return Gene(name=name, signals=list(signals), strategy="Take care.", **more)


class Database:
    """Edits as a person would in Neo4j Browser, where an edge gets no properties, or in `sqlite3`."""

    def __init__(self, neo4j, home):
        self.neo4j, self.home = neo4j, home

    def cut(self, source, link_type, target):
        self._run(
            f"MATCH (a)-[r:{link_type}]->(b) DELETE r",
            "DELETE FROM links WHERE (source, type, target) IN (SELECT a, :type, b FROM ends)",
            {"source": source, "type": link_type, "target": target},
        )

    def draw(self, source, link_type, target):
        self._run(
            f"CREATE (a)-[:{link_type}]->(b)",
            "REPLACE INTO links SELECT a, :type, b, scope, '', 1, 0, 0, :now, '{}' FROM ends",
            {"source": source, "type": link_type, "target": target, "now": stamp(now())},
        )

    def _run(self, cypher, sql, given):
        if self.neo4j:
            ends = (
                "MATCH (a:Graphmem {name: $source}), (b:Graphmem {name: $target}) WHERE NOT 'chunk' IN [a.kind, b.kind]"
            )
            self.neo4j.run(f"{ends} {cypher}", **given)
            return
        ends = (
            "WITH ends AS (SELECT a.id AS a, b.id AS b, a.scope FROM nodes a, nodes b"
            " WHERE a.name = :source AND b.name = :target AND 'chunk' NOT IN (a.kind, b.kind))"
        )
        with closing(sqlite3.connect(next(self.home.rglob("graph.db")))) as db, db:
            db.execute(f"{ends} {sql}", given)


@pytest.fixture
def database(login, request, tmp_path):
    return Database(login and request.getfixturevalue("neo4j"), tmp_path / "home")


@pytest.fixture
def brain(open_brain):
    brain = open_brain(model="none")
    brain.put_page("runbook", "# Runbook\n\nStop the writers first.")
    brain.put_page("checklist", "# Checklist\n\nCount the rows.")
    brain.put_routes([Route(name="Databases", signals=["postgres vacuum"], loads=["runbook"])])
    warnings = ["`git push --force`", "`dropdb`"]
    brain.put_genes(
        [
            gene("Migrate", "alembic upgrade", "schema change", constraints=warnings, requires=["Backup"]),
            gene("Backup", "zfs snapshot", routes=["Databases"]),
            gene("Hotfix", "urgent patch", constraints=["`kubectl delete`"], conflicts_with=["Migrate"]),
        ]
    )
    return brain


def titles(routed):
    return [each.title for each in routed.documents]


def warned(brain, action):
    return [(each.source, each.text) for each in brain.warn(action).warnings]


def listed(brain):
    return {each.source: each.warnings for each in brain.list_warnings().sources}


def test_triggers(brain, database):
    before = brain.route("alembic upgrade")
    assert (names(before), len(warned(brain, "alembic upgrade head"))) == (["Migrate", "Backup"], 2)

    database.cut("alembic upgrade", "TRIGGERS", "Migrate")
    assert names(brain.route("alembic upgrade")) == warned(brain, "alembic upgrade head") == []
    assert names(brain.route("schema change")) == ["Migrate", "Backup"]
    database.cut("schema change", "TRIGGERS", "Migrate")
    assert names(brain.route("migrate", threshold=0.1)) == []  # not even by its own name

    database.draw("alembic upgrade", "TRIGGERS", "Hotfix")
    assert names(brain.route("alembic upgrade")) == ["Hotfix"]
    assert warned(brain, "alembic upgrade head") == [("Hotfix", "`kubectl delete`")]
    assert "alembic upgrade" in next(
        each.signals for each in brain.list_warnings().sources if each.source == "gene Hotfix"
    )

    database.cut("alembic upgrade", "TRIGGERS", "Hotfix")
    for signal in ("alembic upgrade", "schema change", "schema change"):
        database.draw(signal, "TRIGGERS", "Migrate")
    assert brain.route("alembic upgrade") == before


def test_a_task_meets_a_gene_by_the_meaning_of_the_signals_that_are_linked_to_it(open_brain, database):
    brain, task = open_brain(), "there is no space left on the disk"
    brain.put_genes([gene("One", "the disk is full", "book a flight"), gene("Two", "renew a certificate")])
    assert names(brain.route(task, threshold=0.4)) == ["One"]
    database.cut("the disk is full", "TRIGGERS", "One")
    assert names(brain.route(task, threshold=0.4)) == []
    database.draw("the disk is full", "TRIGGERS", "Two")
    assert names(brain.route(task, threshold=0.4)) == ["Two"]


def test_requires_and_conflicts_with(brain, database):
    both = "schema change for an urgent patch"
    assert len(brain.route(both).dropped) == 1
    database.cut("Hotfix", "CONFLICTS_WITH", "Migrate")
    assert set(names(brain.route(both))) == {"Migrate", "Backup", "Hotfix"}

    database.cut("Migrate", "REQUIRES", "Backup")
    assert names(brain.route("schema change")) == ["Migrate"]
    database.draw("Migrate", "REQUIRES", "Hotfix")
    assert names(brain.route("schema change")) == ["Migrate", "Hotfix"]

    database.draw("Migrate", "CONFLICTS_WITH", "Hotfix")
    assert brain.route("schema change").dropped == {"Hotfix": "Migrate"}


def test_avoids(brain, database):
    def recalled():
        return [item.text for item in brain.recall("plan the schema change").items if item.section == "warning"]

    assert (warned(brain, "dropdb shop"), len(recalled())) == ([("Migrate", "`dropdb`")], 2)
    assert (
        listed(brain)["gene Migrate"] == brain.route("schema change").constraints == ["`git push --force`", "`dropdb`"]
    )

    database.cut("Migrate", "AVOIDS", "`dropdb`")
    assert (warned(brain, "dropdb shop"), recalled()) == ([], ["AVOID: `git push --force`"])
    assert listed(brain)["gene Migrate"] == ["`git push --force`"]

    database.draw("Backup", "AVOIDS", "`dropdb`")
    assert warned(brain, "dropdb shop") == [("Backup", "`dropdb`")]
    assert listed(brain)["gene Backup"] == brain.route("zfs snapshot").constraints == ["`dropdb`"]


def test_dispatches_and_loads(brain, database):
    assert titles(brain.route("zfs snapshot")) == ["Runbook"]
    database.cut("Backup", "DISPATCHES", "Databases")
    assert titles(brain.route("zfs snapshot")) == []
    database.draw("Hotfix", "DISPATCHES", "Databases")
    assert titles(brain.route("urgent patch")) == ["Runbook"]

    database.cut("Databases", "LOADS", "Runbook")
    assert titles(brain.route("urgent patch")) == []
    database.draw("Databases", "LOADS", "Checklist")
    assert titles(brain.route("urgent patch")) == titles(brain.route("postgres vacuum")) == ["Checklist"]
    database.draw("Backup", "LOADS", "Runbook")
    assert titles(brain.route("zfs snapshot")) == ["Runbook"]


def test_an_edge_into_another_scope_or_to_the_wrong_kind_brings_nothing(brain, database, ana, bo):
    ana.put_genes([gene("Hidden", "secret handshake", constraints=["`shred`"])], scope="private")
    ana.put_page("diary", "# Diary\n\nMine.", scope="private")
    before = bo.route("schema change"), listed(bo)
    for link_type, target in (("REQUIRES", "Hidden"), ("AVOIDS", "`shred`"), ("LOADS", "Diary")):
        database.draw("Migrate", link_type, target)
    for link_type, target in (("LOADS", "Hotfix"), ("AVOIDS", "Checklist"), ("REQUIRES", "Checklist")):
        database.draw("Migrate", link_type, target)
    database.draw("schema change", "TRIGGERS", "Hidden")
    database.draw("secret handshake", "TRIGGERS", "Migrate")

    assert (bo.route("schema change"), listed(bo)) == before
    assert names(bo.route("secret handshake")) == warned(bo, "shred notes") == warned(bo, "secret handshake") == []
    assert "Diary" in titles(ana.route("schema change"))


def test_the_next_edit_of_a_gene_restores_its_edges(brain, database):
    database.draw("Backup", "REQUIRES", "Hotfix")
    database.cut("Backup", "DISPATCHES", "Databases")
    brain.put_genes([gene("Backup", "zfs snapshot", "zfs send", routes=["Databases"])], overwrite=True)
    routed = brain.route("zfs snapshot")
    assert (names(routed), titles(routed)) == (["Backup"], ["Runbook"])


@on_neo4j
def test_a_backup_holds_an_edge_that_was_drawn_by_hand_once(brain, database, open_store):
    for source in ("Hotfix", "Hotfix", "Migrate"):
        database.draw(source, "REQUIRES", "Backup")
    with open_store().dump() as (_, records):
        assert [each.scope for each in records if isinstance(each, Link) and each.type == "REQUIRES"] == ["shared"] * 2


@on_neo4j
def test_the_printed_query_computes_the_same_answer(brain, database, neo4j):
    brain.put_genes([gene(f"Link{n}", f"xylo{n}", requires=[f"Link{(n + 1) % 6}", "Hotfix"]) for n in range(6)])
    database.draw("Hotfix", "LOADS", "Checklist")
    tasks = [
        "schema change",
        "schema change, urgent patch",
        "xylo0",
        "xylo0 xylo3",
        "xylo2 schema change",
        "postgres vacuum",
    ]
    for task, limit in ((task, limit) for task in tasks for limit in (1, 3)):
        routed = brain.route(task, limit, explain=True)
        rows = neo4j.run(routing_cypher(routed))
        assert [(row["name"], row["score"]) for row in rows if row["kind"] == "gene"] == [
            (each.name, each.score) for each in routed.genes
        ]
        assert [(row["name"], row["score"]) for row in rows if row["kind"] == "page"] == [
            (each.title, each.score) for each in routed.documents
        ]

    cypher = routing_cypher(brain.route("schema change", explain=True))
    database.cut("Migrate", "REQUIRES", "Backup")
    assert [row["name"] for row in neo4j._query(f"CYPHER 5 {cypher}", {})] == ["Migrate"]
