"""Adds up what tuning has taught each gene: its example signals and its edits. The gene's own node holds none of it."""

import base64
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from graphmem.genes.tuning_edits import is_of_namesake
from graphmem.model.nodes import Node, is_kind
from graphmem.routing.gene_index import GeneIndex, Task
from graphmem.routing.model import EDIT, EXAMPLE, ExampleProps, LearnedProps
from graphmem.routing.tables import ColumnGroups, InvertedIndex, Table
from graphmem.search.embedding import Embedder

_PACKED_TYPE = "<f2"


@dataclass(frozen=True)
class Example:
    """Holds an example signal, and the same text as a task to compare others with."""

    node: Node[ExampleProps]
    task: Task

    @classmethod
    def of(cls, node: Node[ExampleProps], embedder: Embedder | None) -> "Example":
        """Read an example with its stored vector, so that a start does not wait for hundreds to be embedded."""
        key = node.props["case_key"]
        if not embedder or node.props.get("model") != embedder.id:
            return cls(node, Task.read(node.text, embedder, key))
        vector = np.frombuffer(base64.b64decode(node.props["packed"]), _PACKED_TYPE).astype(np.float32)
        return cls(node, Task(node.text, vector, key))

    def similarity(self, task: Task) -> float:
        """Return the cosine with a task: of their vectors, or of their words if either has no vector."""
        if self.task.vector is not None and task.vector is not None:
            return float(self.task.vector @ task.vector)
        return sum(weight * task.word_vector.get(term, 0) for term, weight in self.task.word_vector.items())


def with_vector(example: Node[ExampleProps], task: Task, embedder: Embedder | None) -> Node[ExampleProps]:
    """Pack the task's vector, if it has one, into the props of the example that is made from it."""
    if not embedder or task.vector is None:
        return example
    packed = base64.b64encode(task.vector.astype(_PACKED_TYPE).tobytes()).decode()
    return replace(example, props={**example.props, "model": embedder.id, "packed": packed})


class ExampleMeaning(NamedTuple):
    """Says, for each task and gene, what the gene's examples add to its written texts."""

    number: Table  # of examples
    along: Table  # the task's dot product with their sum
    length: Table  # of the centroid, with them added
    nearest: Table  # the task's cosine with the nearest of them
    foreign: Table  # how far the task is in a language that none of them is


class ExampleIndex:
    """Compares tasks with the examples of some genes. A tuning case is never compared with the example made from it."""

    def __init__(self, by_gene: Sequence[Sequence[Example]], vectors: Table, centroids: Table) -> None:
        self._tasks = [example.task for own in by_gene for example in own]
        self._groups, self._vectors = ColumnGroups(map(len, by_gene)), vectors
        self._scripts = np.array([task.script for task in self._tasks], np.float32)
        self._columns = defaultdict(list)
        for column, task in enumerate(self._tasks):
            self._columns[task.key].append(column)
        sums = centroids + self._groups.reduce(np.add, vectors.T).T
        self._squared_lengths = (sums**2).sum(axis=1)
        # What leaving each example out takes from its gene's squared length.
        self._parts = ((2 * sums[self._groups.owners] - vectors) * vectors).sum(axis=1)

    def by_meaning(self, tasks: Sequence[Task], vectors: Table) -> ExampleMeaning:
        """Compare the tasks' vectors with those of each gene's examples."""
        others, reduce = self._others(tasks), self._groups.reduce
        cosines = (vectors @ self._vectors.T) * others
        apart = np.abs(np.array([[task.script] for task in tasks], np.float32) - self._scripts)
        return ExampleMeaning(
            number=reduce(np.add, others),
            along=reduce(np.add, cosines),
            length=np.sqrt(np.maximum(self._squared_lengths - reduce(np.add, (1 - others) * self._parts), 0)),
            nearest=reduce(np.maximum, cosines),
            foreign=reduce(np.minimum, np.maximum(apart, 1 - others), 1),
        )

    def by_words(self, tasks: Sequence[Task]) -> Table:
        """Score from 0 to 1 the words that a task shares with all of a gene's examples, or with the nearest."""
        others, reduce = self._others(tasks), self._groups.reduce
        overlaps = self._words.match([task.word_vector for task in tasks]) * others
        together = reduce(np.add, overlaps) / np.sqrt(np.maximum(reduce(np.add, others), 1))
        return np.asarray(np.maximum(np.minimum(together, 1), reduce(np.maximum, overlaps)))

    @cached_property
    def _words(self) -> InvertedIndex:
        return InvertedIndex([task.word_vector for task in self._tasks])

    def _others(self, tasks: Sequence[Task]) -> Table:
        """Put 1 where an example was not made from the task, and 0 where it was."""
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
        """List the examples that were not dropped, one for each case."""
        kept = (each for each in self.added if self.weights.get(each.node.key, 1))
        return list({each.task.key: each for each in kept}.values())

    def nearest(self, task: Task) -> Example | None:
        """Find the example that is nearest to a task and was not made from it."""
        others = (each for each in self.examples if each.task.key != task.key)
        return max(others, key=lambda each: each.similarity(task), default=None)


UNTUNED = Tuning()


def add_up(nodes: Iterable[Node[LearnedProps]], genes: GeneIndex) -> dict[str, Tuning]:
    """Add up edits and examples by the gene's id. Their order does not matter, so any one can be taken back."""
    by_gene = defaultdict(list)
    for node in sorted(nodes, key=lambda node: node.key):
        gene = node.props["gene"]
        if gene in genes.places and not is_of_namesake(node, genes.nodes[genes.places[gene]]):
            by_gene[gene].append(node)
    return {gene: _tuning(own, genes.embedder) for gene, own in by_gene.items()}


def _tuning(nodes: Sequence[Node[LearnedProps]], embedder: Embedder | None) -> Tuning:
    edits = [node.props for node in nodes if is_kind(node, EDIT)]
    weights: dict[str, float] = {}
    for edit in (each for each in edits if "signal" in each):
        weights[edit["signal"]] = weights.get(edit["signal"], 1) * edit["weight"]
    examples = [Example.of(node, embedder) for node in nodes if is_kind(node, EXAMPLE)]
    return Tuning(examples, weights, sum(edit.get("raised", 0) for edit in edits))
