"""What tuning has taught each gene: its example signals and its edits. The gene's own node holds none of it."""

import base64
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from graphmem.genes.tuning_edits import is_of_namesake
from graphmem.model.nodes import Node
from graphmem.routing.gene_index import GeneIndex
from graphmem.routing.model import EXAMPLE
from graphmem.routing.task import Postings, Runs, Table, Task
from graphmem.search.embedding import Embedder
from graphmem.store.port import Vector


@dataclass(frozen=True)
class Example:
    node: Node
    task: Task

    @classmethod
    def of(cls, node: Node, embedder: Embedder | None) -> "Example":
        """Read an example with its stored vector, so that a start does not wait for hundreds to be embedded."""
        key = node.props["case_key"]
        if not embedder or node.props.get("model") != embedder.id:
            return cls(node, Task.read(node.text, embedder, key))
        vector = np.frombuffer(base64.b64decode(node.props["packed"]), "<f2").astype(np.float32)
        return cls(node, Task(node.text, vector, key))

    def likeness(self, task: Task) -> float:
        if self.task.vector is not None and task.vector is not None:
            return float(self.task.vector @ task.vector)
        return sum(weight * task.words.get(term, 0) for term, weight in self.task.words.items())


def embedded(vector: Vector, model: str) -> dict[str, object]:
    """Return the props in which an example keeps its vector."""
    return {"model": model, "packed": base64.b64encode(vector.astype("<f2").tobytes()).decode()}


class Meaning(NamedTuple):
    """Says what each gene's examples add to its written texts."""

    number: Table
    along: Table  # the task's dot product with their sum
    length: Table  # of the centroid, with them added
    nearest: Table
    foreign: Table


class Examples:
    """Compares tasks with the examples of some genes. A tuning case is never compared with the example made from it."""

    def __init__(self, by_gene: Sequence[Sequence[Example]], vectors: Table, centroids: Table) -> None:
        self._tasks = [example.task for own in by_gene for example in own]
        self._runs, self._vectors = Runs(map(len, by_gene)), vectors
        self._scripts = np.array([task.script for task in self._tasks], np.float32)
        self._columns = defaultdict(list)
        for column, task in enumerate(self._tasks):
            self._columns[task.key].append(column)
        sums = centroids + self._runs.reduce(np.add, vectors.T).T
        self._squares = (sums**2).sum(axis=1)
        self._parts = ((2 * sums[self._runs.owners] - vectors) * vectors).sum(axis=1)  # each one's, of that square

    def by_meaning(self, tasks: Sequence[Task], vectors: Table) -> Meaning:
        others, reduce = self._others(tasks), self._runs.reduce
        cosines = (vectors @ self._vectors.T) * others
        apart = np.abs(np.array([[task.script] for task in tasks], np.float32) - self._scripts)
        return Meaning(
            number=reduce(np.add, others),
            along=reduce(np.add, cosines),
            length=np.sqrt(np.maximum(self._squares - reduce(np.add, (1 - others) * self._parts), 0)),
            nearest=reduce(np.maximum, cosines),
            foreign=reduce(np.minimum, np.maximum(apart, 1 - others), 1),
        )

    def by_words(self, tasks: Sequence[Task]) -> Table:
        """Score from 0 to 1 the words that a task shares with all of a gene's examples, or with the nearest."""
        others, reduce = self._others(tasks), self._runs.reduce
        overlaps = self._words.match([task.words for task in tasks]) * others
        together = reduce(np.add, overlaps) / np.sqrt(np.maximum(reduce(np.add, others), 1))
        return np.asarray(np.maximum(np.minimum(together, 1), reduce(np.maximum, overlaps)))

    @cached_property
    def _words(self) -> Postings:
        return Postings([task.words for task in self._tasks])

    def _others(self, tasks: Sequence[Task]) -> Table:
        """Put 1 where an example was not made from the task."""
        others = np.ones((len(tasks), len(self._tasks)), np.float32)
        for row, task in enumerate(tasks):
            if task.key in self._columns:
                others[row, self._columns[task.key]] = 0
        return others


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
    examples = [Example.of(node, embedder) for node in nodes if node.kind == EXAMPLE]
    return Tuning(examples, weights, sum(node.props.get("raised", 0) for node in nodes))
