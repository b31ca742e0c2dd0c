"""What every store must do."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

from graphmem.errors import StaleVersion
from graphmem.model.links import NAMED, Link
from graphmem.model.nodes import Node, now
from graphmem.store.port import FORMAT, PREVIEW, Batch, Entry, Filter, Head, Increment, Search, StateEntry, Step

EVERYTHING = Filter()
DIMENSIONS = 384


def node(key, kind="note", scope="shared", **fields):
    return Node(id=f"{kind}-{scope}-{key}", kind=kind, scope=scope, key=key, name=key, author="ana", **fields)


def link(source, link_type, target, scope="shared", **fields):
    return Link(source.id, link_type, target.id, scope, "ana", **fields)


def write(store, **parts):
    store.write(lambda head: Batch(**parts))


def keys(nodes):
    return [each.key for each in nodes]


def vector(*leading):
    padded = np.array([*leading, *[0] * (DIMENSIONS - len(leading))], np.float32)
    return padded / np.linalg.norm(padded)


def index(store, *entries):
    store.reset_vectors("m", DIMENSIONS)
    write(store, put=[entry.node for entry in entries], index=list(entries))


def search(store, *terms, kind="note", scopes=("shared",), limit=10, model="m", **more):
    return store.search(Search(kinds=[kind], scopes=scopes, terms=terms, limit=limit, model=model, **more))[kind]


def found(result):
    return sorted(hit.node.key for hit in result.hits)


class TestNodes:
    def test_a_new_store_records_its_format(self, store):
        assert store.head() == store.head(settled=True) == Head(format=FORMAT, seq=0)

    def test_a_node_of_any_kind_comes_back_as_written(self, store, open_store):
        props = {"words": ["a", "部署"], "none": [], "n": 3, "share": 0.5, "yes": True, "quote": "'\"`}) //"}
        written = node("k", kind="world_model", text="第一行\n🙂", props=props, seq=7, valid_to=now())
        write(store, put=[written], head=Head(seq=7))
        assert open_store().find(EVERYTHING) == [written]
        assert open_store().head().seq == 7

    def test_a_put_needs_the_version_before_its_own(self, store):
        first = node("k", props={"old": 1})
        write(store, put=[first])
        second = replace(first, version=2, text="two", props={})
        write(store, put=[second])
        for stale in (first, second, replace(first, version=4), replace(first, id="twin")):
            with pytest.raises(StaleVersion):
                write(store, put=[stale])
        assert store.find(EVERYTHING) == [second]

    def test_a_failed_write_leaves_nothing(self, store):
        kept = node("kept")
        write(store, put=[kept])
        with pytest.raises(StaleVersion):
            write(store, delete=[kept.id], put=[node("new"), node("missing", version=2)], head=Head(seq=9))
        assert (keys(store.find(EVERYTHING)), store.head().seq) == (["kept"], 0)

    @pytest.mark.parametrize(
        ("which", "expected"),
        [
            (Filter(kinds=["note"]), "abd"),
            (Filter(kinds=[]), ""),
            (Filter(scopes=["agent:ana"]), "b"),
            (Filter(statuses=["deleted"]), "d"),
            (Filter(ids=["note-shared-a", "nothing"]), "a"),
            (Filter(kinds=["note"], keys={"a", "c"}), "a"),
            (Filter(props={"type": "person", "rank": 2}), "a"),
            (Filter(seq_after=2), "cd"),
            (Filter(updated_after=now() + timedelta(days=1)), "c"),
            (Filter(updated_before=now() + timedelta(days=1)), "abd"),
        ],
    )
    def test_find_and_count_apply_a_filter(self, store, which, expected):
        nodes = [
            node("a", seq=1, props={"type": "person", "rank": 2}),
            node("b", scope="agent:ana", seq=2, props={"type": "person"}),
            node("c", kind="other", seq=3, updated_at=now() + timedelta(days=2)),
            node("d", seq=4, status="deleted"),
        ]
        write(store, put=nodes)
        assert keys(store.find(which)) == list(expected)
        assert sum(store.count(which).values()) == len(expected)

    def test_find_orders_pages_and_previews(self, store):
        write(store, put=[node(key, seq=seq, text="文" * 5000) for seq, key in enumerate("bdac")])
        page = store.find(EVERYTHING, order="seq", descending=True, offset=1, limit=2, whole=False)
        assert [(each.key, len(each.text)) for each in page] == [("a", PREVIEW), ("d", PREVIEW)]

    def test_writes_from_two_connections_are_serial(self, open_store):
        stores = [open_store(), open_store()]

        def count_up(turn):
            stores[turn % 2].write(lambda head: Batch(put=[node(str(head.seq))], head=replace(head, seq=head.seq + 1)))

        with ThreadPoolExecutor(8) as pool:
            list(pool.map(count_up, range(40)))
        assert (stores[0].head().seq, stores[1].count(EVERYTHING)) == (40, {"note": 40})

    def test_a_write_renews_the_versions_of_the_kinds_that_it_changes(self, store, open_store):
        other, a, b = open_store(), node("a"), node("b", kind="other")

        def renewed(**parts):
            before = other.head(settled=True)
            write(store, **parts)
            glimpsed, after = other.head(), other.head(settled=True)
            kinds = [kind for kind in ("note", "other") if before.versions_of([kind]) != after.versions_of([kind])]
            assert all(glimpsed.versions_of([kind]) in (None, after.versions_of([kind])) for kind in kinds)
            assert other.head().versions_of(kinds) == store.head().versions_of(kinds) == after.versions_of(kinds)
            return kinds

        assert renewed(put=[a, b], head=Head(seq=1)) == ["note", "other"]
        assert renewed(index=[Entry(b, ["x"])]) == ["other"]
        assert renewed(head=Head(seq=2)) == []
        assert renewed(delete=[a.id, "nothing"]) == ["note"]

    def test_reads_and_jottings_go_on_during_a_write(self, store):
        seen = []

        def meanwhile():
            store.put_state(StateEntry("log", "k", "shared", "", {}))
            seen.append((store.head().seq, store.find(EVERYTHING), search(store, "x").hits))

        def work(head):
            reader = threading.Thread(target=meanwhile)
            reader.start()
            reader.join(timeout=30)
            return Batch(put=[node("a")], head=Head(seq=1))

        store.write(work)
        assert seen == [(0, [], [])]


class TestLinks:
    def test_a_link_replaces_the_one_at_its_address(self, store):
        a, b = node("a"), node("b")
        newer = link(a, "LINKS_TO", b, weight=0.5, derived=True, props={"context": "新"})
        private = link(a, "LINKS_TO", b, "agent:ana")
        write(store, put=[a, b], link=[link(a, "LINKS_TO", b)])
        write(store, link=[newer, private])
        assert store.links([a.id], "out", ["LINKS_TO"]) == store.links([b.id], "in", ["LINKS_TO"]) == [newer, private]
        write(store, unlink=[newer])
        assert store.links([a.id], "out", ["LINKS_TO"]) == [private]
        write(store, delete=[b.id])
        assert store.links([a.id], "out", ["LINKS_TO"]) == []

    def test_a_type_is_only_text(self, store):
        a, b = node("a"), node("b")
        odd, built_in = link(a, "x`]->() DELETE 属于", b), link(a, "TRIGGERS", b)
        write(store, put=[a, b], link=[odd, built_in])
        assert store.links([a.id], "out", [NAMED]) == [odd]
        assert store.walk([a.id], [Step([NAMED])], ["shared"]).links == [odd]


class TestWalk:
    def test_each_step_goes_on_from_all_that_was_reached(self, store):
        a, b, c, d, e = map(node, "abcde")
        links = [link(a, "LOADS", b), link(b, "AVOIDS", c), link(a, "AVOIDS", d), link(c, "AVOIDS", e)]
        write(store, put=[a, b, c, d, e], link=links)
        walked = store.walk([a.id], [Step(["LOADS"]), Step(["AVOIDS"]), Step(["MADE"])], ["shared"])
        assert sorted(keys(walked.nodes.values())) == list("abcd")
        assert sorted(walked.links, key=links.index) == links[:3]

    @pytest.mark.parametrize(("direction", "expected"), [("out", "bc"), ("in", "ab"), ("both", "abc")])
    def test_direction(self, store, direction, expected):
        a, b, c = map(node, "abc")
        write(store, put=[a, b, c], link=[link(a, "LOADS", b), link(b, "LOADS", c)])
        walked = store.walk([b.id], [Step(["LOADS"], direction)], ["shared"])
        assert sorted(keys(walked.nodes.values())) == list(expected)

    def test_scopes_and_status_apply_before_the_fan_out(self, store):
        start, light, lighter, lightest = map(node, ["start", "light", "lighter", "lightest"])
        hidden, gone, by_hidden_link = node("hidden", scope="agent:bo"), node("gone", status="deleted"), node("far")
        links = [
            *(link(start, "LOADS", end, weight=9.0) for end in (hidden, gone)),
            link(start, "LOADS", by_hidden_link, "agent:bo", weight=9.0),
            *(link(start, "LOADS", end, weight=1 / rank) for rank, end in enumerate((light, lighter, lightest), 1)),
            link(lighter, "LOADS", light),
            link(hidden, "LOADS", light, "agent:bo"),
        ]
        write(store, put=[start, light, lighter, lightest, hidden, gone, by_hidden_link], link=links)
        walked = store.walk([start.id, hidden.id], [Step(["LOADS"], fan_out=2)], ["shared"])
        assert sorted(keys(walked.nodes.values())) == ["light", "lighter", "start"]
        assert walked.in_degree == {(light.id, "LOADS"): 2, (lighter.id, "LOADS"): 1}

    def test_routing_is_walked_from_the_signals_to_what_fits_and_onward(self, store):
        lit, unlit, other, rival, warning, route, page = named = [node(key) for key in "abcdefg"]
        genes = [node(f"gene{n}") for n in range(6)]
        hidden, retired = node("hidden", scope="agent:bo"), node("retired", status="deleted")
        followed = [
            link(lit, "TRIGGERS", other, weight=0.5),
            link(unlit, "TRIGGERS", genes[0]),
            *(link(genes[n], "REQUIRES", genes[n + 1]) for n in range(4)),
            link(genes[1], "REQUIRES", genes[0]),
            link(genes[0], "CONFLICTS_WITH", rival),
            link(genes[3], "AVOIDS", warning),
            link(genes[3], "DISPATCHES", route),
            link(route, "LOADS", page),
        ]
        passed_over = [
            link(unlit, "TRIGGERS", other),
            link(other, "AVOIDS", warning),
            link(rival, "AVOIDS", warning),
            link(genes[4], "REQUIRES", genes[5]),
            link(genes[0], "MENTIONS", page),
            link(genes[0], "LOADS", page, scope="agent:bo"),
            link(genes[0], "REQUIRES", hidden),
            link(hidden, "TRIGGERS", genes[0]),
            link(genes[0], "REQUIRES", retired),
        ]
        write(store, put=[*named, *genes, hidden, retired], link=followed + passed_over)
        walked = store.walk_routes([lit.id, hidden.id], [genes[0].id, rival.id, hidden.id], ["shared"])
        assert sorted(walked.links, key=followed.index) == followed
        assert walked.nodes == {each.id: each for each in (*genes[:5], rival, warning, route, page)}
        assert store.walk_routes([], [], ["shared"]).links == []

    def test_other_nodes_come_along_and_are_not_walked_from(self, store):
        a, b, c, hidden = *map(node, "abc"), node("hidden", scope="agent:bo")
        write(store, put=[a, b, c, hidden], link=[link(b, "LOADS", c)])
        walked = store.walk([a.id], [Step(["LOADS"])], ["shared"], also=[a.id, b.id, hidden.id])
        assert (sorted(keys(walked.nodes.values())), walked.links) == (["a", "b"], [])

    def test_no_seeds(self, store):
        walked = store.walk([], [Step(["LOADS"])], ["shared"])
        assert (walked.nodes, walked.links, walked.in_degree) == ({}, [], {})


class TestSearch:
    def test_terms_match_exactly(self, store):
        terms = ["c", "c++", "c#", "node.js", "err_42", "部署", "and", "привет"]
        index(store, *(Entry(node(term), [term]) for term in terms))
        assert [found(search(store, term)) for term in terms] == [[term] for term in terms]

    def test_any_term_or_every_term(self, store):
        index(store, Entry(node("both"), ["x", "y"]), Entry(node("one"), ["x", "z"]), Entry(node("none"), ["z"]))
        assert found(search(store, "x", "y")) == ["both", "one"]
        assert keys(store.holding("note", [["x", "y"], ["y", "z"]])) == ["both"]
        assert store.holding("other", [["x"]]) == store.holding("note", []) == []
        assert found(search(store)) == []

    def test_words_and_vectors_each_bring_their_best_and_all_have_a_cosine(self, store):
        index(
            store,
            Entry(node("worded"), ["x", "x"], vector(-1, 0)),
            Entry(node("near"), ["y"], vector(3, 4)),
            Entry(node("neither"), ["y"], vector(0, 1)),
        )
        hits = search(store, "x", vector=vector(1, 0), limit=1).hits
        assert {hit.node.key: (hit.terms.split(), round(hit.cosine, 4)) for hit in hits} == {
            "worded": (["x", "x"], -1),
            "near": (["y"], 0.6),
        }

    def test_ten_private_notes_are_found_beside_ten_thousand_of_another_agent(self, store):
        noise = np.random.default_rng(0).normal(size=(10_000, 8)) / 10
        theirs = [Entry(node(f"t{i}", scope="agent:bo"), ["x"] * 3, vector(1, *row)) for i, row in enumerate(noise)]
        mine = [Entry(node(f"m{i}", scope="agent:ana"), ["x", "y"], vector(1, 1, i)) for i in range(10)]
        index(store, *theirs, *mine)
        for asked in ({"terms": ["x"]}, {"vector": vector(1)}):
            terms = asked.pop("terms", [])
            result = search(store, *terms, scopes=["agent:ana", "shared"], **asked)
            assert found(result) == [f"m{i}" for i in range(10)]
            assert (result.population, result.frequencies) == (10, dict.fromkeys(terms, 10))
            assert found(search(store, *terms, scopes=["agent:cy", "shared"], **asked)) == []

    def test_kinds_and_statuses_are_apart(self, store):
        nodes = [node("a"), node("b", kind="other"), node("old", status="superseded")]
        index(store, *(Entry(each, ["x"], vector(1)) for each in nodes))
        both = store.search(Search(kinds=["note", "other"], scopes=["shared"], terms=["x"], limit=1))
        assert {kind: found(result) for kind, result in both.items()} == {"note": ["a"], "other": ["b"]}
        assert found(search(store, vector=vector(1), statuses=["superseded"])) == ["old"]

    def test_each_kind_has_its_limit_and_jottings_come_along(self, store):
        nodes = [node(key, kind) for key in "abc" for kind in ("note", "other")]
        index(store, *(Entry(each, ["y"], vector(1, i)) for i, each in enumerate(nodes)))
        store.put_state(wanted := StateEntry("log", "1", "shared", "", {}), replace(wanted, key="2"))
        limits = {"note": 1, "other": 2, "absent": 5}
        asked = Search(kinds=list(limits), scopes=["shared"], vector=vector(1), model="m", limit=limits)
        by_kind, jottings = store.gather(asked, [wanted.slot, ("log", "3")])
        assert {kind: found(each) for kind, each in by_kind.items()} == {
            "note": ["a"],
            "other": ["a", "b"],
            "absent": [],
        }
        assert jottings == [wanted]

    def test_a_common_word_fills_the_places_that_a_rare_one_leaves(self, store):
        index(store, Entry(node("rare"), ["x", "y"]), *(Entry(node(f"t{i}"), ["y"]) for i in range(200)))
        result = search(store, "x", "y", limit=3)
        assert (len(result.hits), found(result)[0], result.frequencies) == (3, "rare", {"x": 1, "y": 201})

    def test_entries_come_back_as_they_were_indexed(self, store):
        a, b = node("a"), node("b")
        index(store, Entry(a, ["x", "y"], vector(3, 4)), Entry(b, []), Entry(node("c", kind="other"), ["x"]))
        write(store, put=[node("unindexed")])
        first, second = store.entries(Filter(kinds=["note"]))
        assert (first.node, first.terms, second) == (a, ["x", "y"], Entry(b, []))
        assert first.vector.tolist() == vector(3, 4).tolist()

    def test_another_connection_sees_entries_come_and_go(self, store, open_store):
        other = open_store()
        a, b, c = map(node, "abc")
        index(store, *(Entry(each, ["x"], vector(1, i)) for i, each in enumerate((a, b, c))))
        assert found(search(other, "x", vector=vector(1))) == ["a", "b", "c"]
        write(store, delete=[a.id], put=[replace(b, version=2)], index=[Entry(b, ["x"], vector(1))])
        result = search(other, "x", vector=vector(1))
        assert (found(result), result.population, result.frequencies) == (["c"], 1, {"x": 1})
        assert result.hits[0].cosine == pytest.approx(5**-0.5, abs=1e-4)

    @pytest.mark.changes_indexes
    def test_vectors_of_two_models_are_never_compared(self, store):
        a, awaiting = node("a"), Filter(awaiting_vector=True)
        index(store, Entry(a, ["x"], vector(1)), Entry(node("b"), ["y"]))
        assert keys(store.find(awaiting)) == ["b"]
        assert found(search(store, vector=vector(1), model="other")) == []

        store.reset_vectors("other", 2)
        small = np.array([1, 0], np.float32)
        assert (keys(store.find(awaiting)), store.head().model) == (["a", "b"], "other")
        assert [hit.cosine for hit in search(store, "x", vector=small, model="other").hits] == [None]
        write(store, index=[Entry(a, ["x"], small)])
        store.reset_vectors("other", 2)
        assert found(search(store, vector=small, model="other")) == ["a"]


class TestJottings:
    def test_kept_by_key_and_read_newest_first(self, store):
        first, second = StateEntry("log", "1", "shared", "a", {"n": [1]}), StateEntry("log", "2", "agent:bo", "b", {})
        again = replace(first, data={"n": {"深": 2}}, at=now())
        for jotting in (first, second, again, replace(first, namespace="other")):
            store.put_state(jotting)
        assert store.get_state("log", limit=9) == [again, second]
        assert store.get_state("log", key="2") == [second]
        assert store.get_state("log", scopes=["shared"], limit=9) == [again]
        assert (store.find(EVERYTHING), store.count(EVERYTHING)) == ([], {})

    def test_erased_by_subject_or_age(self, store):
        old = now() - timedelta(days=9)
        for key, about, at in (("1", "a", now()), ("2", "b", old), ("3", "b", now())):
            store.put_state(StateEntry("log", key, "shared", about, {}, at))
        store.erase(about=["a"])
        assert keys(store.get_state("log", limit=9)) == ["3", "2"]
        store.erase(before=now() - timedelta(days=1))
        assert keys(store.get_state("log", limit=9)) == ["3"]


def test_a_fingerprint_changes_with_the_links_of_its_nodes_and_types_and_no_others(store):
    a, b, c = map(node, "abc")
    write(store, put=[a, b, c])

    def after(**parts):
        write(store, **parts)
        return store.links_fingerprint([a.id], ["AVOIDS", "TRIGGERS"])

    none = after()
    assert after(link=[link(b, "AVOIDS", c), link(a, "REQUIRES", b)]) == none
    variants = [link(a, "AVOIDS", b), link(a, "AVOIDS", c), link(b, "AVOIDS", a), link(a, "TRIGGERS", b)]
    seen = {none}
    for each in (*variants, link(a, "AVOIDS", b, scope="agent:ana")):
        seen.add(after(link=[each]))
        assert after(unlink=[each]) == none
    assert len(seen) == 6


@pytest.mark.parametrize("wait", [True, False])
def test_no_count_is_lost_between_processes(open_store, wait):
    def count(store):
        for _ in range(10):
            store.put_state(Increment("uses", "ana", "shared", "", {"gene": 1}), wait=wait)
        return store.get_state("uses", key="ana")[0].data["gene"]

    stores = [open_store() for _ in range(2)]
    with ThreadPoolExecutor(4) as pool:
        assert min(pool.map(count, stores * 2)) >= 10
    assert stores[0].get_state("uses", key="ana")[0].data == {"gene": 40}


def test_state_that_is_not_waited_for_keeps_its_order_and_outlives_its_process(open_store):
    store, entry = open_store(), StateEntry("given", "s", "shared", "page", {"turn": 1})
    store.put_state(entry, wait=False)
    assert store.gather(Search(kinds=[], scopes=[], limit=1), [entry.slot])[1] == [entry]
    store.put_state(replace(entry, data={"turn": 2}), wait=False)
    store.put_state(last := replace(entry, data={"turn": 3}))
    store.put_state(replace(entry, key="purged", about="secret"), wait=False)
    store.erase(about=["secret"])
    store.put_state(other := replace(entry, namespace="packets"), wait=False)
    store.close()
    again = open_store()
    assert [again.get_state(each, limit=5) for each in ("given", "packets")] == [[last], [other]]
