"""`backup` and `restore`."""

import gzip
import json
import re
import sqlite3
import stat
import sys
from contextlib import closing, suppress
from dataclasses import replace

import numpy as np
import pytest

from graphmem import Brain, Conflict, InvalidInput, NotFound, Unavailable, backup, migrate, restore
from graphmem.model.links import Link
from graphmem.model.nodes import Node
from graphmem.store.neo4j import dumping
from graphmem.store.neo4j.dumping import Copy
from graphmem.store.port import FORMAT, Batch, Entry, Filter, Search
from tests.backups.formats import BACKUP, FORMAT_1, TOKEN, copy_store, held_by, lines_of, records_of, signed

pytestmark = pytest.mark.changes_indexes


def without_terms(records):
    return [re.sub(rb'"terms":".*?"', b"", each) for each in records]


def check_it_is_the_fixtures_brain(brain):
    ana, store = brain.acting(token=TOKEN), brain._store
    assert len(store.count(Filter())) == 31
    assert store.count(Filter(awaiting_vector=True)) == {}
    (ledger,) = [each for each in store.entries(Filter(kinds=["chunk"])) if each.node.name == "账本"]
    nearest = Search(kinds=["chunk"], scopes=["shared"], vector=ledger.vector, model=store.head().model, limit=1)
    assert [(hit.node.id, round(hit.cosine, 3)) for hit in store.search(nearest)["chunk"].hits] == [(ledger.node.id, 1)]

    assert [hit.slug for hit in brain.search("金额").results] == ["账本"]
    assert [gene.name for gene in brain.route("publish a new version").genes] == ["Release"]
    assert [each.content[:3] for each in brain.get_versions("on-call").versions] in (["Tom", "Mei"], ["Mei", "Tom"])
    assert "watches" in [link.link_type for link in brain.get_links("on-call").links]
    assert ([hit.slug for hit in ana.search("launch").results], brain.search("launch").results) == (["diary"], [])
    assert len(store.get_state("read", scopes=["agent:ana"], limit=9)) >= 1
    assert brain.put_page("on-call", "Bo is on call for [[billing]].", expect_version=2).version == 3


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_store_of_each_format_opens_whole(number, tmp_path):
    copy_store(tmp_path / "home", fixture := FORMAT_1.with_name(f"format-{number}"))
    assert held_by() == records_of(fixture / BACKUP.name)
    with Brain() as brain:
        assert brain._store.head().format == FORMAT
        check_it_is_the_fixtures_brain(brain)


def test_terms_of_format_1_are_renewed_and_their_vectors_kept(open_brain):
    with Brain() as brain:
        brain.put_page("limits", "數據庫 holds 1,250,000 rows.")
        store, chunks = brain._store, Filter(kinds=["chunk"])
        (entry,) = store.entries(chunks)
        store.reset_vectors("a model", 2)
        old = Entry(entry.node, ["數據", "據庫", "hold", "1", "250", "000", "row"], np.array([0, 1], np.float32))
        store.write(lambda head: Batch(index=[old], head=replace(head, format=1)))
        assert brain.search("数据库").results == []
    brain = open_brain()
    assert [len(brain.search(words).results) for words in ("数据库", "1250000")] == [1, 1]
    assert brain._store.entries(chunks)[0].vector.tolist() == [0, 1]


def test_mentions_that_format_1_missed_are_linked(open_brain):
    with Brain() as brain:
        town = brain.put_page("town", "# Haleiwa, Hawaii\n\nA town on the north shore.")
        brain.put_page("trip", "We meet in Haleiwa on Monday for the offsite.")
        (mention,) = brain._store.links([town.id], "in", ["MENTIONS"])
        brain._store.write(lambda head: Batch(unlink=[mention], head=replace(head, format=1)))
    assert open_brain()._store.links([town.id], "in", ["MENTIONS"]) == [mention]


def test_a_backup_of_this_format_is_restored_whole(settings):
    restore(file := FORMAT_1.with_name(f"format-{FORMAT}") / BACKUP.name)
    assert held_by() == records_of(file)
    with Brain() as brain:
        check_it_is_the_fixtures_brain(brain)


def test_a_backup_of_format_1_is_restored_whole_and_can_be_made_again(settings, cli, tmp_path):
    restored = cli("restore", BACKUP, "--json")
    assert [restored[name] for name in ("changes", "nodes", "links", "vectors", "jottings")] == [36, 127, 172, 39, 13]
    with Brain() as brain:
        assert "127 nodes, 172 links, 39 vectors" in cli("backup", tmp_path)
        check_it_is_the_fixtures_brain(brain)
        with pytest.raises(Conflict, match="Another program has the brain"):
            restore(BACKUP, replace=True)
    (again,) = tmp_path.glob("graphmem-*.jsonl.gz")
    assert without_terms(records_of(again)) == without_terms(records_of())  # the upgrade renews those
    assert sys.platform == "win32" or stat.S_IMODE(again.stat().st_mode) == 0o600

    changed = held_by()
    assert "With --replace" in cli("restore", again, status=1)
    assert held_by() == changed != records_of(again)
    replaced = restore(again, replace=True).replaced
    assert (held_by(), records_of(replaced)) == (records_of(again), changed)
    with Brain() as brain:
        assert brain.search("Bo").results == []


def test_a_restore_says_when_later_purges_and_revocations_are_unknown(cli, tmp_path):
    assert "repeat any later purge" in cli("restore", BACKUP)
    assert restore(BACKUP, replace=True).notices == []
    with Brain(tmp_path / "another") as another:
        another.put_page("rota", "Karl covers the weekend.")
    assert len(restore(BACKUP, tmp_path / "another", replace=True).notices) == 1


def test_a_backup_says_how_many_damaged_nodes_it_leaves_out(url, neo4j, cli, tmp_path):
    with Brain(neo4j=url) as brain:
        for slug in ("id", "kind", "key", "scope"):
            brain.put_page(slug, "Karl covers the weekend.")
    assert backup(tmp_path / "whole.gz").notices == []
    neo4j.run("MATCH (n:Graphmem:Page) REMOVE n[n.key]")
    assert "leaves out 4 nodes" in cli("backup", tmp_path)


@pytest.mark.parametrize("busy_rounds", [1, dumping._UNLOCKED_ROUNDS])
def test_a_dump_is_of_one_moment_and_writers_go_on(store, open_store, monkeypatch, busy_rounds):
    def page(number):
        return Node(id=f"{number:03}", kind="page", scope="shared", key=str(number), name=str(number))

    def work(head):
        """Leaves the last nine pages, and a counter that holds the last one's number and links to every third."""
        seq = head.seq + 1
        counter = Node(id="0", kind="page", scope="shared", key="counter", name=str(seq), version=seq)
        links = [Link("0", "LINKS_TO", page(n).id, "shared", weight=seq) for n in range(seq, max(0, seq - 9), -3)]
        stale = store.links(["0"], "out", ["LINKS_TO"])
        return Batch(
            delete=[page(seq - 9).id], unlink=stale, put=[counter, page(seq)], link=links, head=replace(head, seq=seq)
        )

    for _ in range(9):
        store.write(work)
    rounds, start_round, keep = [], Copy.start_round, Copy.keep
    monkeypatch.setattr(dumping, "_TAGS_PER_READ", 4)
    monkeypatch.setattr(dumping, "_NODES_PER_READ", 4)
    monkeypatch.setattr(Copy, "start_round", lambda *given: (rounds.append(1), start_round(*given)))
    monkeypatch.setattr(Copy, "keep", lambda *given: (keep(*given), len(rounds) <= busy_rounds and store.write(work)))

    with open_store().dump() as (head, records):
        store.write(work)
        found = list(records)
    last = head.seq
    assert last == store.head().seq - 1
    assert len(rounds) == (busy_rounds + 1 if store.name == "neo4j" else 0)
    assert sorted(int(each.name) for each in found[:10]) == [*range(last - 8, last + 1), last]
    assert sorted((int(each.target), each.weight) for each in found[10:]) == [(last - n, last) for n in (6, 3, 0)]


def test_a_dump_keeps_a_node_that_changes_with_no_change(store, monkeypatch):
    def lease(head):
        versions = [node.version for node in store.find(Filter())]
        return Batch(put=[Node(id="0", kind="receipt", scope="system", key="a", name="a", version=sum(versions) + 1)])

    store.write(lease)
    writes, want = [lease], Copy.want
    monkeypatch.setattr(Copy, "want", lambda *given: (want(*given), writes and store.write(writes.pop())))
    with store.dump() as (_, records):
        assert [node.version for node in records] == [node.version for node in store.find(Filter())]


def damaged_copies():
    whole, lines = BACKUP.read_bytes(), lines_of()
    altered = [line.replace(b"8443", b"9443") for line in lines]
    newer = lines[0].replace(b'"format":1', b'"format":99')
    return [
        ("is not a graphmem backup", b""),
        ("is not a graphmem backup", gzip.compress(b'{"node": {}}\n')),
        ("cut short", whole[: len(whole) // 2]),
        ("cut short", whole[:-3]),
        ("cut short", gzip.compress(b"".join(lines[:-1]))),
        ("damaged", whole[:40_000] + bytes([whole[40_000] ^ 1]) + whole[40_001:]),
        ("checksum", gzip.compress(b"".join(altered))),
        ("checksum", gzip.compress(b"".join(lines[:5] + lines[6:]))),
        ("checksum", whole + whole),
        ("counts", signed(lines[:5] + lines[6:])),
        ("cannot be read", signed([lines[0], b"[" * 100_000 + b"\n", *lines[1:]])),
        ("cannot be read", signed([lines[0], b'{"node": {"id": "1"}}\n', *lines[1:]])),
        ("cannot be read", signed([lines[0].replace(b'"seq":36', b'"seq":"36"'), *lines[1:]])),
        ("cannot be read", signed([lines[0].replace(b'"seq":36', b'"seq":36,"format":2'), *lines[1:]])),
        ("format 99.*upgrade", signed([newer, b"what a later version writes\n", *lines[1:]])),
    ]


def test_a_bad_file_is_refused_with_nothing_touched(home, tmp_path):
    before = {path: path.read_bytes() for path in home.iterdir()}
    for cause, data in damaged_copies():
        (tmp_path / "bad.gz").write_bytes(data)
        with pytest.raises(InvalidInput, match=cause):
            restore(tmp_path / "bad.gz", replace=True)
    for cause, path in (("cannot be read", tmp_path / "absent"), ("not a file", tmp_path)):
        with pytest.raises(InvalidInput, match=cause):
            restore(path, replace=True)
    with pytest.raises(Conflict, match="Leave out --demo"):
        restore(BACKUP, demo=True)
    assert {path: path.read_bytes() for path in home.iterdir()} == before

    (tmp_path / "unpacked.jsonl").write_bytes(b"".join(lines_of()))
    assert restore(tmp_path / "unpacked.jsonl", tmp_path / "new").nodes == 127


@pytest.mark.parametrize("start", [0, 8192])
def test_a_damaged_store_is_moved_aside_for_a_backup(home, start):
    whole = (home / "graph.db").read_bytes()
    (home / "graph.db").write_bytes(damaged := whole[:start] + b"\xff" * 40_000 + whole[start + 40_000 :])
    aside = restore(BACKUP, replace=True).replaced
    assert (held_by(), (aside / "graph.db").read_bytes()) == (records_of(), damaged)


def test_a_backup_is_whole_or_absent_and_replaces_only_a_backup(home, tmp_path):
    def give_up(task, done, total):
        if total:
            raise KeyboardInterrupt

    (folder := tmp_path / "备份 x").mkdir()
    backup(file := folder / "nightly")
    first = file.read_bytes()
    for path in (file, folder / "new"):
        with suppress(KeyboardInterrupt):
            backup(path, progress=give_up)
    assert [(path, path.read_bytes()) for path in folder.iterdir()] == [(file, first)]
    file.chmod(0o644)
    backup(file)
    assert file.read_bytes() != first
    assert sys.platform == "win32" or stat.S_IMODE(file.stat().st_mode) == 0o600
    assert len({backup(folder).target for _ in range(2)}) == 2

    with pytest.raises(Conflict, match="is not a graphmem backup"):
        backup(home / "graph.db")
    with pytest.raises(Unavailable, match="cannot be written"):
        backup(tmp_path / "absent" / "file")
    with pytest.raises(NotFound, match="no brain"):
        backup(file, tmp_path / "elsewhere")
    assert not (tmp_path / "elsewhere").exists()

    (home / "graph.db").unlink()
    with pytest.raises(Conflict, match="holds no memories"):
        backup(file)
    assert records_of(file) == records_of()


def test_the_demo_never_replaces_a_real_brain(home, tmp_path):
    first, *rest = lines_of()
    (file := tmp_path / "demo.gz").write_bytes(signed([first.replace(b'"demo":false', b'"demo":true'), *rest]))
    copy_store(home / "demo")  # as when GRAPHMEM_NEO4J names the team's server
    with pytest.raises(Conflict, match="holds a real brain"):
        restore(file, replace=True, demo=True)


def test_a_restore_that_fails_says_where_the_old_brain_is(home, tmp_path):
    lines = lines_of()
    (file := tmp_path / "twins.gz").write_bytes(signed([*lines[:-2], lines[-3], lines[-1]]))
    with pytest.raises(InvalidInput, match=r"do not make a graph.* is kept in .*replaced-"):
        restore(file, replace=True)
    assert held_by() == records_of()


def test_a_store_from_a_newer_version_is_left_untouched(login, settings, request, tmp_path):
    restore(BACKUP)
    graph = tmp_path / "home" / "graph.db"
    if login:
        server = request.getfixturevalue("neo4j")
        server.run("MATCH (h:Graphmem:Head) SET h.format = $newer", newer=FORMAT + 1)
    else:
        with closing(sqlite3.connect(graph)) as db:
            db.execute(f"PRAGMA user_version = {FORMAT + 1}")

    def state():
        if not login:
            return {path.name: path.read_bytes() for path in graph.parent.iterdir()}
        everything = "MATCH (n:Graphmem) RETURN properties(n), COUNT { (n)--() } ORDER BY n.id"
        return [*server.run(everything), *server.run("SHOW INDEXES YIELD id, name")]

    before = state()
    for attempt in (
        Brain,
        lambda: backup(tmp_path / "out"),
        lambda: restore(BACKUP, replace=True),
        lambda: migrate("sqlite" if login else "local", replace=True),
    ):
        with pytest.raises(Unavailable, match="left untouched: upgrade"):
            attempt()
    assert state() == before
    assert not list(tmp_path.glob("*out*"))


def test_the_documented_format_is_the_written_one():
    documented = (BACKUP.parents[3] / "docs" / "backups.md").read_text("utf-8")
    fields = {name for line in lines_of() for sort, own in json.loads(line).items() for name in (sort, *own)}
    assert [name for name in sorted(fields) if f"`{name}`" not in documented] == []
