"""What people do to the graph in Neo4j Browser: no read fails, `doctor` names it, and `--mend` takes it in."""

import sqlite3
from contextlib import closing

import pytest

from graphmem import Brain, Forbidden, NotFound, backup, restore
from graphmem.genes.model import Gene
from tests.backups.formats import copy_store

TASK = "free the disk"


@pytest.fixture(autouse=True)
def no_model(apart, monkeypatch):
    monkeypatch.setenv("GRAPHMEM_MODEL", "none")


@pytest.fixture
def edited(neo4j, neo4j_login):
    """A small brain on Neo4j."""
    login = {f"neo4j_{key}": value for key, value in neo4j_login.items() if key != "url"}
    with Brain(neo4j=neo4j_login["url"], **login) as brain:
        yield stock(brain)


def stock(brain):
    brain.put_page("crystals/cleanup", "# Safe cleanup\n\nMove files to the trash first.")
    for slug in ("disks", "ports", "keys", "racks"):
        brain.put_page(slug, f"The {slug} are on the shelf. #ops")
    brain.put_routes([{"name": "Tidy", "signals": ["tidy the folder"], "loads": ["crystals/cleanup"]}])
    free = {"constraints": ["touching the archive"], "requires": ["Trash"], "routes": ["Tidy"]}
    brain.put_genes(
        [
            Gene(name="Free", signals=[TASK, "the disk is full"], strategy="Measure first.", **free),
            Gene(name="Trash", signals=["delete the files"], strategy="Use the trash."),
            Gene(name="Backup", signals=["copy the database"], strategy="Dump it."),
        ]
    )
    return brain


def read_everything(brain):
    for read in (brain.list_genes, brain.list_routes, brain.list_rules, brain.lint_brain, brain.brief, brain.stats):
        read()
    for read in (brain.changes, brain.find_orphans, brain.explore, brain.export_files, brain.list_warnings):
        read()
    for question in (TASK, "What is on the shelf?"):
        for read in (brain.route, brain.recall, brain.query, brain.search, brain.find_nodes):
            read(question)
    for page in brain.list_pages().pages:
        for read in (brain.get_page, brain.get_backlinks, brain.traverse_graph, brain.get_versions):
            read(page.slug)
        brain.get_node(page.id)
    for gene in brain.list_genes().genes:
        brain.traverse_graph(f"gene:{gene.name}")
        brain.get_node(gene.name)


def mend(brain):
    """Return the causes by name, having checked that reads work before and after, and that nothing is left to mend."""
    read_everything(brain)
    found = brain.mend_graph(dry_run=True)
    mended = brain.mend_graph()
    assert brain.mend_graph(dry_run=True).edits == [edit for edit in mended.edits if edit.obstacle]
    read_everything(brain)
    return {edit.name: f"{edit.cause} {edit.obstacle or ''}" for edit in found.edits}, mended.seq


def gene(brain, name="Free"):
    return brain.list_genes(name).genes[0]


def found(brain, words):
    return [hit.slug for hit in brain.search(words).results]


def test_what_was_made_by_hand_becomes_real_and_another_graph_is_left_alone(edited, neo4j):
    neo4j.run("""
        MATCH (free:Gene {name: 'Free'}), (disks:Page {key: 'disks'})
        CREATE (:Page {name: 'theirs', text: 'Of another graph.'}), (:Graphmem:Page), (:Graphmem:Person {name: 'Ann'}),
          (:Graphmem:Page {name: 'Llamas', text: 'Llamas hum.', tags: 'zoo', seen: date()})-[:LINKS_TO]->(disks),
          (:Graphmem:Page {id: 'x', kind: 'page', scope: 'shared', key: 'answer', status: 'active', seq: 99, text: 42}),
          (:Graphmem:Page {name: 'Ports', text: 'A namesake.'}),
          (:Graphmem:Page {name: 'Login', text: 'The password is hunter2-Xk93!'}),
          (:Graphmem:Signal {name: 'no space left'})-[:TRIGGERS]->(free),
          (:Graphmem:Signal {name: 'scan the disk'})-[:TRIGGERS]->(scan:Graphmem:Gene {name: 'Scan', strategy: 'du'}),
          (free)-[:REQUIRES]->(scan), (scan)-[:LOADS]->(disks), (:Graphmem:Gene {name: 'Mute', text: 'No signal.'})
    """)
    causes, seq = mend(edited)
    assert "made by hand" in causes["llamas"]
    for name, obstacle in {"theirs": "add that label", "ports": "Rename", "login": "secret", "Mute": "signals"}.items():
        assert obstacle in causes[name]
    assert (found(edited, "llamas"), edited.get_tags("llamas").tags) == (["llamas"], ["zoo"])
    assert [link.to_slug for link in edited.get_links("llamas").links] == ["disks"]
    assert edited.get_page("answer").content == "42"
    assert (gene(edited).signals[-1], gene(edited).requires) == ("no space left", ["Trash", "Scan"])
    assert (gene(edited, "Scan").strategy, gene(edited, "Scan").loads) == ("du", ["disks"])
    assert "Scan" in [each.name for each in edited.route("no space left").genes]
    assert neo4j.run("MATCH (n:Page&!Graphmem {name: 'theirs'}) WHERE size(keys(n)) = 2 DELETE n RETURN 1")
    assert not edited.undo(seq).kept
    assert (found(edited, "llamas"), gene(edited).requires) == ([], ["Trash"])


def test_a_private_server_holds_no_other_graph(edited, neo4j):
    edited._store._server.is_private = True
    neo4j.run("CREATE (:Page {name: 'Llamas', text: 'Llamas hum.'})")
    mend(edited)
    assert found(edited, "llamas") == ["llamas"]


def test_edited_fields_are_kept_and_lost_ones_come_back(edited, neo4j):
    for edit in (
        "MATCH (n:Page {key: 'disks'}) SET n.text = 'The disks are in the cellar.', n.version = 7",
        "MATCH (n:Page {key: 'ports'}) REMOVE n.type, n.text, n.created_at SET n.tokens = 'many'",
        "MATCH (n:Page {key: 'keys'}) SET n = {text: 'The keys are under the doormat.'}",
        "MATCH (n:Page {key: 'racks'}) REMOVE n:Graphmem",
        "MATCH (n:Gene {name: 'Free'}) SET n.text = 'Look first.' REMOVE n.constraints",
        "MATCH (n:Gene {name: 'Trash'}) SET n.name = 'Bin', n.signals = 'bin it'",
        "MATCH (n:Signal {name: 'copy the database'}) SET n.text = 'clone the database'",
        "MATCH (:Crystal)-->(n:Chunk) DETACH DELETE n",
        "MATCH (n:Constraint) SET n = {}",
        "MATCH (n:Agent) REMOVE n.role",
    ):
        neo4j.run(edit)
    assert edited.get_page("ports").content.startswith("The ports")
    causes, seq = mend(edited)
    assert "text" in causes["disks"]
    assert edited.get_page("racks").version == 2
    assert "HAS_CHUNK" in causes["crystals/cleanup"]
    assert [found(edited, word) for word in ("cellar", "doormat", "trash")] == [
        ["disks"],
        ["keys"],
        ["crystals/cleanup"],
    ]
    assert sorted(found(edited, "shelf")) == ["ports", "racks"]
    assert (gene(edited).strategy, gene(edited).constraints) == ("Look first.", ["touching the archive"])
    assert (gene(edited, "Bin").signals, gene(edited, "Backup").signals) == (["bin it"], ["clone the database"])
    assert [each.name for each in edited.route(TASK).genes] == ["Free", "Bin"]
    assert edited.changes(seq - 1).changes[0].agent == "owner"
    edited.undo(seq)
    assert (len(found(edited, "shelf")), gene(edited).strategy) == (4, "Measure first.")
    assert edited.mend_graph(dry_run=True).edits == []


def test_edges_that_were_cut_or_drawn_become_edits(edited, neo4j):
    for edit in (
        "MATCH (:Gene)-[r:REQUIRES|AVOIDS]->() DELETE r",
        "MATCH (n:Signal) WHERE n.name IN ['the disk is full', 'delete the files'] DETACH DELETE n",
        """MATCH (free:Gene {name: 'Free'}), (backup:Gene {name: 'Backup'})
           MATCH (a:Page {key: 'disks'}), (b:Page {key: 'keys'})
           CREATE (free)-[:CONFLICTS_WITH]->(backup), (free)-[:LOADS]->(a), (free)-[:REQUIRES]->(b),
             (a)-[:LOCKED_BY]->(b), (a)-[:LINKS_TO]->(free), (free)-[:LOADS]->(backup), (free)-[:DISPATCHES]->(a)""",
        "MATCH (n:Page {key: 'racks'}) DETACH DELETE n",
    ):
        neo4j.run(edit)
    causes, _ = mend(edited)
    assert "deleted by hand" in causes["racks"]
    free = gene(edited)
    assert (free.signals, free.constraints, free.requires) == ([TASK], [], [])
    assert (free.conflicts_with, free.loads) == (["Backup"], ["disks"])
    assert gene(edited, "Trash").signals == ["delete the files"]
    assert ("locked_by", "keys") in [(link.link_type, link.to_slug) for link in edited.get_links("disks").links]
    assert neo4j.run("MATCH (:Gene)-[r:REQUIRES]->(:Page) RETURN r")
    with pytest.raises(NotFound):
        edited.get_page("racks")


def test_a_damaged_brain_can_be_backed_up(edited, neo4j, tmp_path):
    neo4j.run("MATCH (n:Page {key: 'disks'}) REMOVE n.version, n.type SET n.seen = datetime()")
    neo4j.run("MATCH (n:Page {key: 'ports'}) REMOVE n.id")
    neo4j.run("MATCH (n:Page {key: 'keys'}) REMOVE n.kind")
    neo4j.run("CREATE (:Graphmem:Page {id: 'x', kind: 'page', scope: 'shared', key: 'llamas', text: 'Llamas hum.'})")
    backup(tmp_path / "brain.gz", edited.settings)
    restore(tmp_path / "brain.gz", tmp_path / "copy")
    with Brain(tmp_path / "copy") as copy:
        mend(copy)
        assert found(copy, "llamas") == ["llamas"]


def test_doctor_names_and_mends_edits_to_sqlite_for_the_owner_alone(embedded, cli, tmp_path):
    stock(embedded)
    assert "Nothing was edited by hand" in cli("doctor")
    with closing(sqlite3.connect(next((tmp_path / "home").rglob("graph.db")))) as db, db:
        db.execute("UPDATE nodes SET text = 'The disks are in the cellar.', props = '{}' WHERE key = 'disks'")
        db.execute("DELETE FROM links WHERE type = 'REQUIRES'")
    read_everything(embedded)
    assert "`requires` and its REQUIRES edges differ" in " ".join(cli("doctor", status=1).split())
    with pytest.raises(Forbidden):
        embedded.acting(token=embedded.add_agent("bo").token).mend_graph()
    assert "graphmem undo" in cli("doctor", "--mend")
    assert (found(embedded, "cellar"), gene(embedded).requires) == (["disks"], [])
    assert "Nothing was edited by hand" in cli("doctor")


def test_another_agents_private_page_is_mended_but_not_named(embedded, tmp_path):
    bo = embedded.acting(token=embedded.add_agent("bo").token)
    bo.put_page("diary", "The disks are on the shelf.", scope="private")
    with closing(sqlite3.connect(next((tmp_path / "home").rglob("graph.db")))) as db, db:
        db.execute("UPDATE nodes SET text = 'The disks are in the cellar.' WHERE key = 'diary'")
    assert "diary" not in embedded.mend_graph().model_dump_json()
    assert found(bo, "cellar") == ["diary"]


def test_a_brain_of_the_last_release_has_nothing_to_mend(tmp_path):
    with Brain(copy_store(tmp_path / "old")) as brain:
        assert brain.mend_graph(dry_run=True).edits == []
