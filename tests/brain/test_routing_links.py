"""`add_link` and `remove_link` on genes and routes."""

import json

import pytest

from graphmem import Ambiguous, Brain, InvalidInput, NotFound
from graphmem.genes.formats import read_genes, write_genes
from graphmem.genes.model import Gene
from graphmem.genes.operations import gene_node

SKILL = "---\nname: measure\ndescription: Measure a disk.\n---\nRun du."


def stock(brain):
    brain.put_genes(
        [Gene(name=name, signals=[f"{name} the disk"], strategy="Look first.") for name in ("Free", "Wipe")]
    )
    brain.put_routes([{"name": "Cleanup"}])
    brain.put_page("crystals/cleanup", "# Cleanup\n\nMove files to the trash.")
    brain.put_page("ops/disks", "The big disk is on the shelf.")
    brain.put_skill(SKILL)
    return brain


@pytest.fixture
def plain():
    with Brain(model="none") as brain:
        yield stock(brain)


def arrows(reply):
    return [(link.from_slug, link.link_type, link.to_slug) for link in reply.links]


def test_each_routing_link_is_an_edit_that_can_be_followed_removed_and_undone(open_brain):
    brain = stock(open_brain(model="none"))
    for source, link_type, target in [
        ("Free", "requires", "Wipe"),
        ("Free", "conflicts_with", "Wipe"),
        ("Free", "dispatches", "Cleanup"),
        ("Free", "loads", "crystals/cleanup"),
        ("Free", "loads", "measure"),
        ("route:Cleanup", "loads", "ops/disks"),
    ]:
        arrow, before = [(source.removeprefix("route:"), link_type, target)], brain.list_genes().markdown
        assert [brain.add_link(source, target, link_type.upper()).status for _ in "12"] == ["created", "unchanged"]
        assert arrows(brain.get_links(source)) == arrows(brain.traverse_graph(source)) == arrow
        assert arrows(brain.get_backlinks("route:Cleanup" if target == "Cleanup" else target, link_type)) == arrow
        assert arrows(brain.remove_link(source, target, link_type)) == arrow
        assert (brain.get_links(source).links, brain.list_genes().markdown) == ([], before)
    brain.undo(brain.changes(newest_first=True, limit=1).changes[0].seq)
    assert brain.list_routes().routes[0].loads == ["ops/disks"]
    assert brain.get_backlinks("ops/disks").links == []


def test_a_writers_links_wait_as_one_proposal_and_the_loaded_page_then_needs_consent(plain):
    bo = plain.acting(token=plain.add_agent("bo").token)
    assert bo.add_link("Free", "Wipe", "requires").status == "proposed"
    assert bo.add_link("Free", "disks", "loads").status == "proposed"
    assert plain.get_links("Free").links == []
    (proposal,) = plain.list_proposals().proposals
    plain.settle_proposals([proposal.id], "accept")
    assert sorted(arrows(bo.get_links("Free"))) == [("Free", "loads", "ops/disks"), ("Free", "requires", "Wipe")]
    assert bo.put_page("ops/disks", "The big disk is in the cellar.", overwrite=True).status == "proposed"
    assert "the gene Free loads" in plain.list_proposals().proposals[0].summary
    assert bo.remove_link("Free", "Wipe", "requires").status == "proposed"
    assert "ops/disks" not in [page.slug for page in plain.find_orphans().pages]


def test_a_link_between_pages_never_steers(plain):
    plain.put_page("free", "What is free of charge.")
    assert plain.add_link("free", "ops/disks", "loads").from_kind == "page"
    assert arrows(plain.get_links("free")) == [("free", "loads", "ops/disks")]
    assert plain.list_genes("Free").genes[0].loads == []


def test_a_link_that_makes_no_sense_is_refused_with_the_cause(plain):
    plain.put_page("mine", "My own notes on disks.", scope="private")
    plain.add_link("Free", "Wipe", "requires")
    for arguments, error, cause in [
        (("Free", "ops/disks", "requires"), InvalidInput, "from a gene to a page"),
        (("Free", "Wipe"), InvalidInput, "from a gene to a gene"),
        (("ops/disks", "Free", "loads"), InvalidInput, "from a page to a gene"),
        (("Free", "Free", "requires"), InvalidInput, "same gene"),
        (("Free", "Wipe", "conflicts_with"), InvalidInput, "already has a `requires`"),
        (("Free", "mine", "loads"), InvalidInput, "cannot lead to something in agent:"),
        (("Cleanup", "ops/disks", "loads"), Ambiguous, "route:Cleanup to page:ops/disks"),
        (("Free", "Wipee", "requires"), NotFound, "gene:Wipe"),
    ]:
        with pytest.raises(error, match=cause):
            plain.add_link(*arguments)
    with pytest.raises(InvalidInput, match="Leave out `scope`"):
        plain.add_link("Free", "ops/disks", "loads", scope="private")
    with pytest.raises(NotFound, match="no such link"):
        plain.remove_link("Wipe", "Free")


def test_what_a_gene_loads_survives_every_form_and_is_linted(plain, tmp_path):
    gene = Gene(name="Free", signals=["free the disk"], strategy="Look.\nLoad: the map.", loads=["ops/disks", "a, [b]"])
    assert read_genes(write_genes([gene])) == read_genes(json.dumps(gene.model_dump())) == [gene]
    assert "loads" not in gene_node(gene.model_copy(update={"loads": []}), "shared").props
    missing = [each.message for each in plain.put_genes([gene], overwrite=True).findings if each.code == "missing"]
    assert len(missing) == 1
    assert "'a, [b]'" in missing[0]
    node = plain.get_node("Free")
    assert plain.edit_node("Free", node.content, node.version).status == "unchanged"
    plain.export(tmp_path / "vault")
    with Brain(tmp_path / "other", model="none") as other:
        other.import_folder(tmp_path / "vault")
        assert arrows(other.get_links("Free")) == [("Free", "loads", "ops/disks")]


def test_the_commands_link_genes(plain, cli, monkeypatch):
    monkeypatch.setenv("GRAPHMEM_MODEL", "none")
    assert "Free -loads-> crystals/cleanup" in cli("link", "add", "Free", "crystals/cleanup", "--link-type=loads")
    assert "Free" in cli("link", "back", "crystals/cleanup", "--link-type=loads")
    assert "Removed" in cli("link", "remove", "Free", "crystals/cleanup")
