"""The starter genes and the demo are well formed, and every name in them leads somewhere."""

from pathlib import Path

from graphmem.files.workspace.folder import read_folder
from graphmem.genes.formats import read_genes, without_genes
from graphmem.genes.routing_table import read_routes
from graphmem.text.markdown.document import read_document

ROOT = Path(__file__).parents[2]
STARTER = (ROOT / "graphmem/genes/starter_genes.md").read_text(encoding="utf-8")
DEMO = {note.path.removesuffix(".md"): note.text for note in read_folder(ROOT / "examples/demo")}


def test_starter_genes_stand_alone_in_both_languages():
    genes = read_genes(STARTER)
    assert len(genes) == 10
    assert without_genes(STARTER) == ""
    for gene in genes:
        assert {signal.isascii() for signal in gene.signals} == {True, False}
        assert gene.constraints
        assert not gene.routes


def test_demo_genes_lead_to_routes_and_documents():
    genes, routes = read_genes(DEMO["genes"]), read_routes(DEMO["routing-table"])
    names = {gene.name for gene in genes + read_genes(STARTER)}
    assert {name for gene in genes for name in gene.requires + gene.conflicts_with} <= names
    assert {name for gene in genes for name in gene.routes} == {route.name for route in routes}
    loaded = {name for route in routes for name in route.loads}
    assert {path for path in DEMO if path.startswith("crystals/")} <= loaded <= DEMO.keys()


def test_demo_links_lead_to_pages():
    linked = {link.target.split("/")[-1] for text in DEMO.values() for link in read_document(text).references}
    assert linked
    assert linked <= {path.split("/")[-1] for path in DEMO}
