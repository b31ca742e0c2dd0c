"""Write, list, delete and lint genes: short strategies, with their signals and warnings."""

from collections.abc import Iterator, Sequence
from importlib.resources import files
from itertools import chain
from typing import Annotated

from pydantic import Field

from graphmem.core.context import Context
from graphmem.core.draft import Draft
from graphmem.core.name_index import Names
from graphmem.core.operation import operation
from graphmem.genes import definitions
from graphmem.genes.derivation import POINTERS
from graphmem.genes.formats import read_genes, write_genes
from graphmem.genes.model import GENE, Defined, Finding, Findings, Gene, Genes, GenesDefined, StoredGene
from graphmem.model.arguments import Name, Overwrite, Scope
from graphmem.model.names import node_key
from graphmem.model.nodes import Node
from graphmem.model.scopes import SHARED
from graphmem.text.mentions import rarity, spoken
from graphmem.text.tokens import count_tokens
from graphmem.text.words import query_terms

_TOO_LONG = 120  # tokens of strategy and warnings, where about 50 is the aim


def lint(names: Names, genes: Sequence[Node], pool: Sequence[Node]) -> list[Finding]:
    """`pool` is every gene in force, these included."""
    signals = {node.key: set(map(spoken, node.props["signals"])) for node in (*pool, *genes)}
    return [
        finding
        for gene in genes
        for finding in chain(
            _length(gene), _vague(gene), _shadowed(gene, pool, signals), _missing(gene, names), _at_odds(gene)
        )
    ]


def untriggered(pool: Sequence[Node]) -> list[Finding]:
    """The genes that no signal picks out, and that no other gene brings along."""
    required = {node_key(name) for gene in pool for name in gene.props["requires"]}
    message = "None of its signals picks out a task, and no gene requires it. Add a phrase that a user would say."
    return [
        Finding(gene=gene.name, code="untriggered", message=message)
        for gene in pool
        if gene.key not in required and all(map(_is_vague, gene.props["signals"]))
    ]


def _length(gene: Node) -> Iterator[Finding]:
    tokens = count_tokens(" ".join([gene.text, *gene.props["constraints"]]))
    if tokens > _TOO_LONG:
        message = f"It takes {tokens} tokens, and a gene works best near 50. Move the detail to a crystal."
        yield Finding(gene=gene.name, code="too_long", message=message)


def _vague(gene: Node) -> Iterator[Finding]:
    for signal in filter(_is_vague, gene.props["signals"]):
        message = f"The signal {signal!r} turns up in all kinds of task. Add the words that set this one apart."
        yield Finding(gene=gene.name, code="vague_signal", message=message)


def _is_vague(signal: str) -> bool:
    return not rarity(signal) or not query_terms(signal)


def _shadowed(gene: Node, pool: Sequence[Node], signals: dict[str, set[str]]) -> Iterator[Finding]:
    """Another gene fires wherever this one does, and not because this one requires it."""
    for other in pool:
        covered = all(any(theirs in ours for theirs in signals[other.key]) for ours in signals[gene.key])
        if covered and other.key != gene.key and other.name not in gene.props["requires"]:
            message = f"Each of its signals also triggers {other.name}. Give it a signal of its own, or merge the two."
            yield Finding(gene=gene.name, code="shadowed", message=message)


def _missing(gene: Node, names: Names) -> Iterator[Finding]:
    for prop, (_, choices) in POINTERS.items():
        for name in gene.props.get(prop, ()) if prop != "promoted_from" else ():  # compaction slims that page away
            if not names.named_by(gene, prop, name):
                kinds = " or ".join(each[0] for each in choices)
                message = f"There is no {kinds} {name!r} yet. Add it, or take it out of {prop.upper()}."
                yield Finding(gene=gene.name, code="missing", message=message)


def _at_odds(gene: Node) -> Iterator[Finding]:
    for name in gene.props["requires"]:
        if node_key(name) in map(node_key, gene.props["conflicts_with"]):
            message = f"It both requires {name} and conflicts with it. Take out one of the two."
            yield Finding(gene=gene.name, code="conflict", message=message)


_LISTS = ("signals", "constraints", "requires", "conflicts_with", "routes")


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
    nodes = [gene_node(gene, within) for gene in definitions.definitions(genes, read_genes, "gene")]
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
def list_genes(ctx: Context, name: Name | None = None) -> Genes:
    """The genes in force, or the one of this name, as JSON and as Markdown."""
    nodes = [definitions.named(ctx, GENE, name)] if name else definitions.visible(ctx, GENE)
    genes = [
        StoredGene(**dict(gene_of(node)), scope=node.scope, version=node.version, author=node.author) for node in nodes
    ]
    ctx.seen.note_read(*nodes)
    return Genes(genes=genes, markdown=write_genes(genes))


@operation("DELETE /v1/genes/{name}", "writer")
def delete_gene(ctx: Context, name: Name) -> Defined:
    """Take a gene out of routing. Its history stays."""
    return definitions.retire(ctx, GENE, name)


@operation("GET /v1/lint/genes")
def lint_genes(ctx: Context) -> Findings:
    """Genes far past 50 tokens, vague signals, genes that another shadows, and names that lead nowhere."""
    nodes = definitions.visible(ctx, GENE)
    return Findings(findings=lint(ctx.names(), nodes, nodes))


def gene_node(gene: Gene, scope: str) -> Node:
    props = {name: getattr(gene, name) for name in _LISTS}
    props |= {"loads": gene.loads} if gene.loads else {}  # so that a gene from before this field compares as unchanged
    return Node(kind=GENE, scope=scope, key=node_key(gene.name), name=gene.name, text=gene.strategy, props=props)


def gene_of(node: Node) -> Gene:
    lists = {name: node.props.get(name, []) for name in (*_LISTS, "loads")}
    return Gene(name=node.name, strategy=node.text, **lists)


def _as_markdown(nodes: list[Node]) -> str:
    return write_genes(list(map(gene_of, nodes)))


def _define(ctx: Context, nodes: list[Node], *, overwrite: bool) -> GenesDefined:
    def plan(draft: Draft) -> GenesDefined:
        pool = definitions.in_force([*definitions.visible(ctx, GENE), *nodes])
        defined = definitions.replace_seen(ctx, draft, nodes, _as_markdown, overwrite=overwrite)
        return GenesDefined(genes=defined, findings=lint(draft.names, nodes, pool))

    return ctx.commit(plan)
