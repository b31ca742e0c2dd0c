"""Lists come in pages, and no caller loses the later ones."""

from functools import partial
from operator import attrgetter
from typing import get_origin

import pytest

from graphmem import Gene, TooLarge
from graphmem.features import OPERATIONS
from graphmem.model.wire import Listing, every

BOUNDED = {"get_page", "get_document", "get_skill", "get_handoff", "get_packet", "get_node", "brief", "whoami", "stats"}
BOUNDED |= {"resolve_slugs", "traverse_graph", "list_imported"}  # the last is a folder's record, which sync needs whole


def test_every_list_comes_in_pages():
    lists = {
        name
        for name, each in OPERATIONS.items()
        if each.method == "GET" and list in (get_origin(field.annotation) for field in each.reply.model_fields.values())
    }
    for each in (OPERATIONS[name] for name in lists - BOUNDED):
        assert each.fields["limit"][1] <= 1000, each.name
        if each.name not in ("changes", "export_files"):  # these have a cursor
            assert (issubclass(each.reply, Listing), "offset" in each.fields) == (True, True), each.name


def test_the_pages_of_a_list_make_up_the_whole(embedded):
    genes = [Gene(name=f"Step{n}", signals=[f"run step {n}"], strategy="Run it.", requires=["Gone"]) for n in range(5)]
    embedded.put_genes(genes)
    embedded.acting(token=embedded.add_agent("ana").token).put_genes(
        [each.model_copy(update={"strategy": "Skip it."}) for each in genes], overwrite=True
    )
    for name in "abcde":
        embedded.put_page(name, f"Billing has the part {name}. See [[a]], [[b]], [[c]], [[d]]. #t1x #t2x #t3x")
        embedded.add_timeline_entry("a", "2026-03-01", f"The part {name} was added.")
    for call, field in [
        (embedded.list_genes, "genes"),
        (embedded.list_proposals, "proposals"),
        (embedded.lint_brain, "findings"),
        (embedded.gate_log, "entries"),
        (partial(embedded.get_tags, "e"), "tags"),
        (partial(embedded.get_backlinks, "a"), "links"),
        (partial(embedded.get_versions, "a"), "versions"),
        (partial(embedded.get_timeline, "a"), "entries"),
    ]:
        whole, first = getattr(call(), field), call(limit=2)
        assert (getattr(first, field), first.next_offset, call(limit=len(whole)).next_offset) == (whole[:2], 2, None)
        assert every(partial(call, limit=2), attrgetter(field)) == whole
        assert getattr(first, "total", len(whole)) == len(whole)


def test_a_long_list_is_cut_in_plain_sight_and_lint_reads_all_of_it(cli, monkeypatch):
    monkeypatch.setenv("GRAPHMEM_MODEL", "none")
    cli("page", "put", "hub", "-", stdin="Billing has many parts. " + " ".join(f"#t{n} [[p{n}]]" for n in range(1001)))
    assert "There are more, 1001 in all. For the next page, add --offset 1000." in cli("tag", "list", "hub")
    assert cli("tag", "list", "hub", "--offset", 1000, "--json")["next_offset"] is None
    assert sum(each["code"] == "broken_link" for each in cli("lint", "--json", status=1)["findings"]) == 1001


def test_a_page_of_too_many_tags_is_refused(embedded, monkeypatch):
    with pytest.raises(TooLarge, match="at most 50,000 different tags"):
        embedded.put_page("tags", " ".join(f"#t{number}" for number in range(500_000)))
    monkeypatch.setattr("graphmem.model.arguments.MOST_TAGS", 2)
    with pytest.raises(TooLarge):
        embedded.put_page("tags", "---\ntags: [red, green, blue]\n---\nThe lamps come in three colours.")
