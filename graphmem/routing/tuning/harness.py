"""Propose edits from the cases that fail, and keep an edit only if the other cases agree."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from pydantic import BaseModel

from graphmem.core.context import Context
from graphmem.core.draft import Draft
from graphmem.errors import Conflict
from graphmem.genes.tuning_edits import lives
from graphmem.model.links import LinkType
from graphmem.model.nodes import Kind, Node, Status, digest, now
from graphmem.model.scopes import is_private
from graphmem.routing.learned import UNTUNED, Tuning, embedded
from graphmem.routing.model import EDIT, EXAMPLE
from graphmem.routing.replies import Action
from graphmem.routing.scoring import THRESHOLD
from graphmem.routing.tuning.bench import NO_EDIT, Attempt, Bench, Trial, mean_credit, passing, small_talk, stirs
from graphmem.routing.tuning.cases import part_of, weight_of
from graphmem.search.embedding import Embedder
from graphmem.store.port import Filter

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
        nodes = [node(EDIT, key, self.action, "", {"step": step, "cases": cases, **self.values})]
        for trial in self.evidence if self.action == "add" else ():
            case, vector = trial.case, trial.task.vector
            kept = embedded(vector, embedder.id) if embedder and vector is not None else {}
            nodes.append(node(EXAMPLE, digest(key, case.key), case.name, case.text, {**kept, "case_key": case.key}))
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


_SAVE_EVERY = 50  # steps that keep nothing: done again, they end the same
_NOISE = 1e-9


class State(BaseModel):
    """What a run's node holds while it lasts."""

    steps: int = 0
    tried: list[str] = []  # in this sweep over the failures
    helped: bool = False  # in this sweep, so another is worth making


class _Changed(BaseModel):
    ids: set[str] = set()


def helps(before: Sequence[float], after: Sequence[float]) -> bool:
    """Neither score falls, and one rises."""
    gains = [new - old for old, new in zip(before, after, strict=True)]
    return min(gains) > -_NOISE and max(gains) > _NOISE


class Harness:
    def __init__(self, ctx: Context, run: Node, cases: Sequence[Node], learned: Sequence[Node]) -> None:
        self._ctx, self.run, self.state = ctx, run, State.model_validate(run.props)
        talk = {case.id: case for case in small_talk({case.scope for case in cases})}
        self.bench = Bench(ctx, [*cases, *talk.values()], learned)
        self._talk = [trial for trial in self.bench.trials if trial.case.id in talk]
        self.held_in, self.held_out = (
            [trial for trial in self.bench.trials if trial.case.id not in talk and part_of(trial.case) == part]
            for part in ("held_in", "held_out")
        )

    def go_on(self, cap: int) -> bool:
        """Until nothing helps, or the cap: then False."""
        while self._sweep(cap):
            if not self.state.helped:
                return True
            self.state = State(steps=self.state.steps)
        return False

    def _sweep(self, cap: int) -> bool:
        """Over the failures, which are clustered anew whenever they may have become others."""
        spent: set[Hashable] = set()
        waiting = clusters(self.held_in)
        while cluster := next((each for each in waiting if each.key not in spent), None):
            for edit in (each for each in proposals(cluster, self.held_in) if each.mark not in self.state.tried):
                if self.state.steps >= cap:
                    return False
                if self._step(edit):
                    waiting = clusters(self.held_in)
                    break
            else:
                spent.add(cluster.key)
        return True

    def _step(self, edit: Edit) -> bool:
        """Whether the failures may now be others."""
        state = self.state
        state.steps, state.tried = state.steps + 1, [*state.tried, edit.mark]
        attempt = self.bench.attempt(edit.nodes(self.run.key, state.steps, self._ctx.index.embedder))
        held_in, held_out, talk = (self._judges(edit, part) for part in (self.held_in, self.held_out, self._talk))
        before, after = ([mean_credit(part, each) for part in (held_in, held_out)] for each in (NO_EDIT, attempt))
        if not helps(before, after) or _breaks_cases(attempt, held_in, held_out) or stirs(attempt, talk):
            if not state.steps % _SAVE_EVERY:
                self._save(edit, [], state)
            return False
        entry, *examples = attempt.nodes
        entry = replace(entry, props={**entry.props, "before": before, "after": after})
        if changed := self._save(edit, [entry, *examples], state.model_copy(update={"helped": True})):
            self.held_in = [trial for trial in self.held_in if trial.case.id not in changed]
        else:
            self.bench.accept(attempt)
        return True

    def _judges(self, edit: Edit, trials: Sequence[Trial]) -> list[Trial]:
        """What another agent keeps to itself has no say in an edit for others."""
        heard = (edit.scope, self._ctx.caller.own_scope)
        return [each for each in trials if each.case.scope in heard or not is_private(each.case.scope)]

    def _save(self, edit: Edit, nodes: Sequence[Node], state: State) -> set[str]:
        """Saves nothing if the edit's gene or cases have changed meanwhile, and returns their ids."""

        def plan(draft: Draft) -> _Changed:
            if changed := _changed(draft, [edit.gene, *(trial.case for trial in edit.evidence)]):
                return _Changed(ids=changed)
            draft.know_absent(node.address for node in nodes)
            for node in nodes:
                draft.link(draft.save(node).node, LinkType.ABOUT, edit.gene)
            move_on(draft, self.run, moved)
            return _Changed()

        moved = revised(self.run, dict(state))
        if not (changed := self._ctx.commit(plan).ids):
            self.run, self.state = moved, state
        return changed


def _breaks_cases(attempt: Attempt, held_in: Sequence[Trial], held_out: Sequence[Trial]) -> bool:
    """No rise in a score makes up for fewer held-out cases passing, or fewer of those that say what must not come."""
    forbidding = [trial for trial in held_in if trial.wrong or not trial.expected]
    return any(passing(part, attempt) < passing(part) for part in (held_out, forbidding))


def revised(run: Node, props: dict[str, object]) -> Node:
    return replace(run, version=run.version + 1, updated_at=now(), props={**run.props, **props})


def move_on(draft: Draft, run: Node, moved: Node) -> None:
    """A run's state has no history."""
    if not (stored := draft.stored(run.address)) or stored.version != run.version:
        raise Conflict("Another process has taken over this run of `tune`. Let it finish.")
    draft.log.put.append(replace(moved, seq=draft.seq))


def _changed(draft: Draft, nodes: Sequence[Node]) -> set[str]:
    """A case that was purged during the run must not come back as an example."""
    stored = {node.id: node.version for node in draft.find(Filter(ids=[node.id for node in nodes]))}
    return {node.id for node in nodes if stored.get(node.id) != node.version}
