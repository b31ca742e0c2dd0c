"""Writes, lists, deletes and lints genes: short strategies, with their signals and warnings."""

from collections.abc import Sequence
from importlib.resources import files
from typing import Annotated

from pydantic import Field

from graphmem.core.context import Context
from graphmem.core.draft import Draft
from graphmem.core.operation import operation
from graphmem.genes import definitions
from graphmem.genes.derivation import LISTS
from graphmem.genes.formats import read_genes, write_genes
from graphmem.genes.lint import lint
from graphmem.genes.model import GENE, Defined, Findings, Gene, GeneProps, Genes, GenesDefined, StoredGene
from graphmem.model.arguments import FULL_PAGE, Limit, Name, Offset, Overwrite, Scope, page_of
from graphmem.model.names import node_key
from graphmem.model.nodes import Node
from graphmem.model.scopes import SHARED


@operation("POST /v1/genes", "writer")
def put_genes(
    ctx: Context,
    genes: Annotated[
        Annotated[list[Gene], Field(min_length=1, max_length=1000)] | Annotated[str, Field(max_length=1_000_000)],
        Field(description="A list, or a text of genes in Markdown or JSON."),
    ],
    *,
    scope: Scope = None,
    overwrite: Overwrite = False,
) -> GenesDefined:
    """Add or replace genes by name. Outside its private scope, an agent's change is a proposal for the owner."""
    within = ctx.caller.scope(scope or SHARED)
    nodes = [gene_node(gene, within) for gene in definitions.parsed(genes, read_genes, "gene")]
    return _define(ctx, nodes, overwrite=overwrite)


@operation("POST /v1/starter-genes", "owner")
def add_starter_genes(ctx: Context) -> GenesDefined:
    """Add the ten starter genes. One that you already have under the same name is left as it is."""
    have = {node.key for node in definitions.visible(ctx, GENE)}
    starters = read_genes((files(__package__) / "starter_genes.md").read_text("utf-8"))
    return _define(
        ctx, [gene_node(gene, SHARED) for gene in starters if node_key(gene.name) not in have], overwrite=True
    )


@operation("GET /v1/genes")
def list_genes(ctx: Context, name: Name | None = None, *, limit: Limit = FULL_PAGE, offset: Offset = 0) -> Genes:
    """The genes in force, or the one of this name, as JSON and as Markdown."""
    every = [definitions.named(ctx, GENE, name)] if name else definitions.visible(ctx, GENE)
    nodes = page_of(every, limit, offset)
    genes = [
        StoredGene(**dict(gene_of(node)), scope=node.scope, version=node.version, author=node.author) for node in nodes
    ]
    ctx.seen.note_read(*nodes)
    return Genes(genes=genes, markdown=write_genes(genes), total=len(every))


@operation("DELETE /v1/genes/{name}", "writer")
def delete_gene(ctx: Context, name: Name) -> Defined:
    """Take a gene out of routing. Its history stays."""
    return definitions.delete(ctx, GENE, name)


@operation("GET /v1/lint/genes")
def lint_genes(ctx: Context, *, limit: Limit = FULL_PAGE, offset: Offset = 0) -> Findings:
    """Genes far past 50 tokens, vague signals, genes that another shadows, and names that lead nowhere."""
    nodes = definitions.visible(ctx, GENE)
    findings = lint(ctx.names(), nodes, nodes)
    return Findings(findings=page_of(findings, limit, offset), total=len(findings))


def gene_node(gene: Gene, scope: str) -> Node[GeneProps]:
    """Make the node that stores a gene."""
    props = GeneProps(
        signals=gene.signals,
        constraints=gene.constraints,
        requires=gene.requires,
        conflicts_with=gene.conflicts_with,
        routes=gene.routes,
    )
    if gene.loads:
        props["loads"] = gene.loads
    return Node(kind=GENE, scope=scope, key=node_key(gene.name), name=gene.name, text=gene.strategy, props=props)


def gene_of(node: Node) -> Gene:
    """Read a gene from its node."""
    return Gene(name=node.name, strategy=node.text, **{name: node.listed(name) for name in LISTS})


def _as_markdown(nodes: Sequence[Node]) -> str:
    return write_genes(list(map(gene_of, nodes)))


def _define(ctx: Context, nodes: list[Node[GeneProps]], *, overwrite: bool) -> GenesDefined:
    """Save or propose these genes, and lint them against the others that are in force."""

    def plan(draft: Draft) -> GenesDefined:
        pool = definitions.in_force([*definitions.visible(ctx, GENE), *nodes])
        defined = definitions.replace_seen(ctx, draft, nodes, _as_markdown, overwrite=overwrite)
        return GenesDefined(genes=defined, findings=lint(draft.names, nodes, pool))

    return ctx.commit(plan)
