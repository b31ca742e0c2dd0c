"""Declares the kinds and operations of genes and routes."""

from graphmem.core.kinds import Feature, KindSpec, Specs
from graphmem.genes import operations, routes
from graphmem.genes.derivation import LISTS, PARTS, POINTERS, is_within_limits
from graphmem.genes.model import CONSTRAINT, GENE, ROUTE, SIGNAL
from graphmem.pages.notes import check_gene


class Genes(Feature):
    """The feature that stores genes and routes, with their signals and constraints."""

    _kinds: Specs = (
        KindSpec(
            kind=GENE,
            is_memory=True,
            steers=True,
            searchable="at once",
            authored=LISTS,
            starts_afresh=True,
            is_named=True,
            pointers=POINTERS,
            shared_parts=PARTS,
            check=check_gene,
            is_valid=is_within_limits,
        ),
        KindSpec(
            kind=ROUTE,
            is_memory=True,
            steers=True,
            searchable="at once",
            authored=["signals", "loads"],
            is_named=True,
            pointers={"loads": POINTERS["loads"]},
            shared_parts={"signals": PARTS["signals"]},
            is_valid=is_within_limits,
        ),
        KindSpec(kind=SIGNAL, searchable="at once"),
        KindSpec(kind=CONSTRAINT),
    )

    put_genes = operations.put_genes
    list_genes = operations.list_genes
    delete_gene = operations.delete_gene
    lint_genes = operations.lint_genes
    add_starter_genes = operations.add_starter_genes
    put_routes = routes.put_routes
    list_routes = routes.list_routes
    delete_route = routes.delete_route
