"""Add up the tuning edits that are in force for each gene. A gene's own node holds none of them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from graphmem.graph.nodes import Kind, Node
from graphmem.memory.ledger import is_of_namesake
from graphmem.recall.examples import Example
from graphmem.recall.roster import GeneIndex
from graphmem.recall.task import Task
from graphmem.search.embedding import Embedder


@dataclass(frozen=True)
class Tuning:
    """Holds what one gene was taught. A weight of 0 drops a signal or example. `raised` is added to the threshold."""

    added: Sequence[Example] = ()
    weights: Mapping[str, float] = field(default_factory=dict)
    raised: float = 0

    @cached_property
    def examples(self) -> list[Example]:
        kept = (each for each in self.added if self.weights.get(each.node.key, 1))
        return list({each.task.key: each for each in kept}.values())

    def nearest(self, task: Task) -> Example | None:
        others = (each for each in self.examples if each.task.key != task.key)
        return max(others, key=lambda each: each.likeness(task), default=None)


UNTUNED = Tuning()


def add_up(nodes: Iterable[Node], genes: GeneIndex) -> dict[str, Tuning]:
    """Add up edits and examples by the gene's id. Their order does not matter, so any one can be taken back."""
    by_gene = defaultdict(list)
    for node in sorted(nodes, key=lambda node: node.key):
        gene = node.props["gene"]
        if gene in genes.places and not is_of_namesake(node, genes.nodes[genes.places[gene]]):
            by_gene[gene].append(node)
    return {gene: _tuning(own, genes.embedder) for gene, own in by_gene.items()}


def _tuning(nodes: Sequence[Node], embedder: Embedder | None) -> Tuning:
    weights: dict[str, float] = {}
    for edit in (node.props for node in nodes if "signal" in node.props):
        weights[edit["signal"]] = weights.get(edit["signal"], 1) * edit["weight"]
    examples = [Example.of(node, embedder) for node in nodes if node.kind == Kind.EXAMPLE]
    return Tuning(examples, weights, sum(node.props.get("raised", 0) for node in nodes))
