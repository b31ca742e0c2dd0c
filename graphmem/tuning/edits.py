"""From the held-in failures to the edits that might mend them: each is one change to one gene, in one scope."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from graphmem.graph.nodes import Kind, Node, Status, digest
from graphmem.memory.ledger import lives
from graphmem.recall.examples import embedded
from graphmem.recall.signals import THRESHOLD
from graphmem.recall.tunings import UNTUNED, Tuning
from graphmem.search.embedding import Embedder
from graphmem.tuning.bench import Trial
from graphmem.tuning.cases import weight_of

Action = Literal["add", "drop", "reweigh", "threshold"]

MOST_EXAMPLES, _AT_ONCE = 24, 8
_LIGHTER = 0.7
_SAFE = THRESHOLD + 0.2
_NOTCH, _MOST_NOTCHES = 0.05, 4  # by which a threshold may rise


@dataclass(frozen=True)
class Edit:
    """For `add`, the cases of its `evidence` become the example signals."""

    scope: str
    gene: Node
    action: Action
    evidence: Sequence[Trial]
    values: Mapping[str, str | float] = field(default_factory=dict)

    @property
    def mark(self) -> str:
        cases = sorted(trial.case.key for trial in self.evidence if self.action == "add")
        return digest(self.scope, self.gene.id, self.action, *map(str, self.values.values()), *cases)[:12]

    def nodes(self, run: str, step: int, embedder: Embedder | None) -> list[Node]:
        """Its entry in the ledger, which holds no one's words, and then its examples."""
        key = f"{run}-{step}"
        shared = {"run": run, "edit": key, "gene": self.gene.id, **lives([self.gene])}

        def node(kind: Kind, key: str, name: str, text: str, props: Mapping[str, object]) -> Node:
            return Node(
                kind=kind,
                scope=self.scope,
                key=key,
                name=name,
                text=text,
                props={**shared, **props},
                status=Status.PROPOSED,
            )

        cases = [trial.case.id for trial in self.evidence]
        nodes = [node(Kind.EDIT, key, self.action, "", {"step": step, "cases": cases, **self.values})]
        for trial in self.evidence if self.action == "add" else ():
            case, vector = trial.case, trial.task.vector
            kept = embedded(vector, embedder.id) if embedder and vector is not None else {}
            nodes.append(
                node(Kind.EXAMPLE, digest(key, case.key), case.name, case.text, {**kept, "case_key": case.key})
            )
        return nodes


@dataclass(frozen=True)
class Cluster:
    """Failures of one scope in which one gene was missed, or came unwanted."""

    scope: str
    gene: Node
    missed: bool
    failures: Sequence[Trial]

    @property
    def key(self) -> tuple[str, str, bool]:
        return self.scope, self.gene.id, self.missed

    @property
    def weight(self) -> float:
        """To beat the right gene is half as bad as to come when told not to: the right one may just be weak."""
        blamed = (self.missed or not each.expected or self.gene.id in each.wrong for each in self.failures)
        return sum(
            weight_of(each.case) * (1 if full else 0.5) for each, full in zip(self.failures, blamed, strict=True)
        )

    @property
    def tuning(self) -> Tuning:
        return self.failures[0].view.sheet.tunings.get(self.gene.id, UNTUNED)


def clusters(held_in: Sequence[Trial]) -> list[Cluster]:
    """Misses before intrusions, which mending a miss often ends; the heaviest first."""
    groups = defaultdict(list)
    for trial in held_in:
        for gene, missed in _faults(trial):
            groups[trial.case.scope, gene, missed].append(trial)
    found = [
        Cluster(scope, node, missed, own)
        for (scope, gene, missed), own in groups.items()
        if (node := own[0].view.gene(gene))
    ]
    return sorted(found, key=lambda each: (not each.missed, -each.weight, each.scope, each.gene.key))


def _faults(trial: Trial) -> list[tuple[str, bool]]:
    """Each gene that was missed, or else came unwanted. One that barely came counts as missed."""
    came = trial.result.genes
    if trial.result.met:
        return [(gene, True) for gene in trial.expected if not _is_safe(trial, gene)]
    missed = [gene for gene in trial.expected if gene not in came or came[0] not in trial.expected]
    unwanted = [gene for gene in came if gene in trial.wrong] or [
        gene for gene in came[:1] if gene not in trial.expected
    ]
    return [(gene, gene in missed) for gene in (*missed, *unwanted)]


def _is_safe(trial: Trial, gene: str) -> bool:
    return _is_asked_for(trial, gene) or trial.strength(gene) >= _SAFE


def _is_asked_for(trial: Trial, gene: str) -> bool:
    return trial.result.met and bool(trial.view.sheet.scores.asked_for[trial.at(gene)])


def proposals(cluster: Cluster, held_in: Sequence[Trial]) -> Iterator[Edit]:
    if cluster.missed:
        yield from _additions(cluster, held_in)
    elif cluster.weight >= 1:
        yield from _reweighings(cluster)
        yield from _thresholds(cluster)


def _additions(cluster: Cluster, held_in: Sequence[Trial]) -> Iterator[Edit]:
    """The gene's cases together, since each is then the evidence for the others; failing that, all but one."""
    scope, gene, tuning = cluster.scope, cluster.gene, cluster.tuning
    taken, room = {each.task.key for each in tuning.added}, MOST_EXAMPLES - len(tuning.examples)
    own = [each for each in held_in if gene.id in each.expected and each.case.scope == scope]
    new = [each for each in own if each.case.key not in taken and each.case.props["source"] != "outcome"]
    new = sorted((each for each in new if not _is_asked_for(each, gene.id)), key=lambda each: each.result.met)
    if not (new := new[: min(max(room, 0), _AT_ONCE)]):
        return
    yield Edit(scope, gene, "add", new)
    for odd in sorted(new, key=lambda each: each.strength(gene.id)) if len(new) > 1 else ():
        yield Edit(scope, gene, "add", [each for each in new if each is not odd])


def _reweighings(cluster: Cluster) -> Iterator[Edit]:
    """Of a signal that fired word for word, or of the example that drew the task."""
    gene, tuning, culprits = cluster.gene, cluster.tuning, defaultdict(list)
    for trial in cluster.failures:
        view, at = trial.view, trial.at(gene.id)
        own = view.genes.runs.of(at[1])
        for edge, quoted in zip(view.genes.edges[own], view.reading.quoted[trial.row, own], strict=True):
            if quoted and tuning.weights.get(edge.key, 1):
                culprits[edge.key, True].append(trial)
        if view.sheet.fits.lift[at] > 0 and (example := tuning.nearest(trial.task)):
            culprits[example.node.key, False].append(trial)
    for (signal, written), trials in culprits.items():
        if written and signal not in tuning.weights:
            yield Edit(cluster.scope, gene, "reweigh", trials, {"signal": signal, "weight": _LIGHTER})
        yield Edit(cluster.scope, gene, "drop", trials, {"signal": signal, "weight": 0.0})


def _thresholds(cluster: Cluster) -> Iterator[Edit]:
    """Each rise that is just enough for one of the failures."""

    def notches(trial: Trial) -> int:
        bar = (
            THRESHOLD
            if not trial.expected or cluster.gene.id in trial.wrong
            else max(map(trial.strength, trial.expected))
        )
        return math.floor((trial.strength(cluster.gene.id) - bar) / _NOTCH) + 1

    for rise in sorted(set(map(notches, cluster.failures))):
        if 0 < rise <= _MOST_NOTCHES - round(cluster.tuning.raised / _NOTCH):
            mended = [each for each in cluster.failures if notches(each) <= rise]
            yield Edit(cluster.scope, cluster.gene, "threshold", mended, {"raised": round(rise * _NOTCH, 2)})
