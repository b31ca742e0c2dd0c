"""Genes: short strategies, with the signals that trigger them and the mistakes that they warn of."""

from importlib.resources import files
from typing import Annotated

from pydantic import BaseModel, Field

from graphmem.call import Call
from graphmem.changes.draft import Draft
from graphmem.graph.names import node_key
from graphmem.graph.nodes import Kind, Node
from graphmem.graph.scopes import SHARED
from graphmem.memory import steering
from graphmem.memory.arguments import Name, Overwrite, Scope
from graphmem.memory.gene_lint import Finding, lint
from graphmem.memory.steering import Defined
from graphmem.operation import operation
from graphmem.text.gene_form import Gene, read_genes, write_genes

_LISTS = ("signals", "constraints", "requires", "conflicts_with", "routes")


class StoredGene(Gene):
    scope: str
    version: int
    author: str


class Genes(BaseModel):
    genes: list[StoredGene]
    markdown: str = Field(description="The same genes in the `## Gene:` form.")


class GenesDefined(BaseModel):
    genes: list[Defined]
    findings: list[Finding] = Field(description="What the lint says of these genes. It only warns.")


class Findings(BaseModel):
    findings: list[Finding]


@operation("POST /v1/genes", "writer")
def put_genes(
    call: Call,
    genes: Annotated[
        Annotated[list[Gene], Field(min_length=1, max_length=1000)] | Annotated[str, Field(max_length=1_000_000)],
        Field(description="A list, or a text of genes in Markdown or JSON."),
    ],
    *,
    scope: Scope = None,
    overwrite: Overwrite = False,
) -> GenesDefined:
    """Add or replace genes by name. Outside its private scope, an agent's change is a proposal for the owner."""
    within = call.caller.scope(scope or SHARED)
    nodes = [gene_node(gene, within) for gene in steering.definitions(genes, read_genes, "gene")]
    return _define(call, nodes, overwrite=overwrite)


@operation("POST /v1/starter-genes", "owner")
def add_starter_genes(call: Call) -> GenesDefined:
    """Add the ten starter genes. One that you already have under the same name is left as it is."""
    have = {node.key for node in steering.visible(call, Kind.GENE)}
    starters = read_genes((files(__package__) / "starter_genes.md").read_text("utf-8"))
    return _define(
        call, [gene_node(gene, SHARED) for gene in starters if node_key(gene.name) not in have], overwrite=True
    )


@operation("GET /v1/genes")
def list_genes(call: Call, name: Name | None = None) -> Genes:
    """The genes in force, or the one of this name, as JSON and as Markdown."""
    nodes = [steering.named(call, Kind.GENE, name)] if name else steering.visible(call, Kind.GENE)
    genes = [
        StoredGene(**dict(gene_of(node)), scope=node.scope, version=node.version, author=node.author) for node in nodes
    ]
    call.seen.note_read(*nodes)
    return Genes(genes=genes, markdown=write_genes(genes))


@operation("DELETE /v1/genes/{name}", "writer")
def delete_gene(call: Call, name: Name) -> Defined:
    """Take a gene out of routing. Its history stays."""
    return steering.retire(call, Kind.GENE, name)


@operation("GET /v1/lint/genes")
def lint_genes(call: Call) -> Findings:
    """Genes far past 50 tokens, vague signals, genes that another shadows, and names that lead nowhere."""
    nodes = steering.visible(call, Kind.GENE)
    return Findings(findings=lint(call.names(), nodes, nodes))


def gene_node(gene: Gene, scope: str) -> Node:
    props = {name: getattr(gene, name) for name in _LISTS}
    props |= {"loads": gene.loads} if gene.loads else {}  # so that a gene from before this field compares as unchanged
    return Node(kind=Kind.GENE, scope=scope, key=node_key(gene.name), name=gene.name, text=gene.strategy, props=props)


def gene_of(node: Node) -> Gene:
    lists = {name: node.props.get(name, []) for name in (*_LISTS, "loads")}
    return Gene(name=node.name, strategy=node.text, **lists)


def _as_markdown(nodes: list[Node]) -> str:
    return write_genes(list(map(gene_of, nodes)))


def _define(call: Call, nodes: list[Node], *, overwrite: bool) -> GenesDefined:
    def plan(draft: Draft) -> GenesDefined:
        pool = steering.in_force([*steering.visible(call, Kind.GENE), *nodes])
        defined = steering.replace_seen(call, draft, nodes, _as_markdown, overwrite=overwrite)
        return GenesDefined(genes=defined, findings=lint(draft.names, nodes, pool))

    return call.commit(plan)
