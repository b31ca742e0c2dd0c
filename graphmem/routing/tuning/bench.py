"""Hold the cases in memory, so that an edit is scored by refitting one gene with routing's own code."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray

from graphmem.core.context import Context
from graphmem.genes.case_format import is_met
from graphmem.genes.model import GENE
from graphmem.genes.tuning_edits import is_of_namesake
from graphmem.model.nodes import Node
from graphmem.routing.learned import Tuning, add_up
from graphmem.routing.routing_index import RoutingIndex
from graphmem.routing.scoring import (
    MOST_GENES,
    THRESHOLD,
    Fits,
    Pool,
    Scorer,
    Scores,
    Ties,
    best_first,
    contending,
    score,
)
from graphmem.routing.task import Task
from graphmem.routing.tuning.cases import case_node, weight_of
from graphmem.routing.walk import walk

# What a case earns. Which few cases change sides is mostly luck, so how near they come to their gene counts for more.
_FIRST, _MET, _NEAR = 0.05, 0.05, 0.9


@dataclass(frozen=True)
class Result:
    genes: Sequence[str]  # as `route` gives them
    met: bool
    credit: float


@dataclass(frozen=True)
class Sheet:
    """How the cases of a view stand under these tunings."""

    tunings: Mapping[str, Tuning]
    fits: Fits
    scores: Scores
    contends: NDArray[np.bool_]
    results: list[Result]


@dataclass(frozen=True, eq=False)
class Trial:
    case: Node
    task: Task
    expected: Sequence[str]
    wrong: Sequence[str]
    view: "View"
    row: int

    @property
    def result(self) -> Result:
        return self.view.sheet.results[self.row]

    def at(self, gene: str) -> tuple[int, int]:
        """Its cell in the tables of its view."""
        return self.row, self.view.genes.places[gene]

    def strength(self, gene: str) -> float:
        return float(self.view.sheet.scores.strength[self.at(gene)])


class View:
    """The cases for which the same scopes are in play, and the genes in force there."""

    sheet: Sheet

    def __init__(self, ctx: Context, scopes: Sequence[str]) -> None:
        self.scopes, self.genes = scopes, RoutingIndex.of(ctx, scopes).by_kind[GENE]
        self._ties = Ties(walk(ctx, (), self.genes.places, scopes))
        self.trials: list[Trial] = []

    def gene(self, gene: str) -> Node | None:
        return self.genes.nodes[self.genes.places[gene]] if gene in self.genes.places else None

    def learn(self, learned: Iterable[Node]) -> None:
        self.reading = self.genes.read([trial.task for trial in self.trials])
        tunings = self._add_up(learned)
        fits = Scorer(self.genes, tunings).fit(self.reading)
        scores = score(fits, GENE)
        self.sheet = Sheet(tunings, fits, scores, contending(scores, THRESHOLD), [])
        self.sheet.results.extend(self._judge(trial, self.sheet) for trial in self.trials)

    def attempt(self, gene: str, learned: Iterable[Node]) -> Sheet:
        """With these in place of what the gene has learned."""
        before, place = self.sheet, self.genes.places[gene]
        tunings = {**before.tunings, **self._add_up(learned)}
        fits = Fits(*map(np.copy, before.fits))
        for table, column in zip(fits, Scorer(self.genes, tunings, place).fit(self.reading), strict=True):
            table[:, [place]] = column
        scores = score(fits, GENE)
        after = Sheet(tunings, fits, scores, contending(scores, THRESHOLD), list(before.results))
        moved = after.contends[:, place] | (after.contends != before.contends).any(axis=1)
        moved |= _leaders(scores) != _leaders(before.scores)
        for trial, has_moved in zip(self.trials, moved.tolist(), strict=True):
            if has_moved or gene in trial.expected:
                after.results[trial.row] = self._judge(trial, after)
        return after

    def _add_up(self, learned: Iterable[Node]) -> dict[str, Tuning]:
        return add_up((each for each in learned if each.scope in self.scopes), self.genes)

    def _judge(self, trial: Trial, sheet: Sheet) -> Result:
        strength, pool = sheet.scores.strength[trial.row], Pool(self._ties)
        pool.choose((self.genes.nodes[each].id for each in best_first(strength, sheet.contends[trial.row])), MOST_GENES)
        genes = list(pool.members)
        met = is_met(genes, trial.expected, trial.wrong)
        if not trial.expected:
            return Result(genes, met, credit=met)
        first = strength.max() > 0 and self.genes.nodes[strength.argmax()].id in trial.expected
        near = sum(min(max(float(sheet.fits.near[trial.at(gene)]), 0), 1) for gene in trial.expected)
        return Result(genes, met, _FIRST * bool(first) + _MET * met + _NEAR * near / len(trial.expected))


def _leaders(scores: Scores) -> NDArray[np.intp]:
    return np.where(scores.strength.max(axis=1) > 0, scores.strength.argmax(axis=1), -1)


@dataclass(frozen=True)
class Attempt:
    """An edit's nodes, and how things would stand with them."""

    nodes: Sequence[Node]
    sheets: Mapping[View, Sheet]

    def sheet(self, trial: Trial) -> Sheet:
        return self.sheets.get(trial.view, trial.view.sheet)

    def result(self, trial: Trial) -> Result:
        return self.sheet(trial).results[trial.row]


NO_EDIT = Attempt((), {})


class Bench:
    """`learned` are the edits and examples to count as in force. A case whose gene is gone is left out."""

    def __init__(self, ctx: Context, cases: Iterable[Node], learned: Iterable[Node]) -> None:
        self._names, self._embedder = ctx.names(), ctx.index.embedder
        self._view = cache(partial(View, ctx))
        self.trials = list(filter(None, map(self._trial, cases)))
        self._views = {trial.view for trial in self.trials}
        self.learn(learned)

    def learn(self, learned: Iterable[Node]) -> None:
        """In place of all that was learned so far."""
        self._learned = defaultdict(list)
        for node in learned:
            self._learned[node.props["gene"]].append(node)
        for view in self._views:
            view.learn(node for own in self._learned.values() for node in own)

    def attempt(self, nodes: Sequence[Node]) -> Attempt:
        gene, scope = nodes[0].props["gene"], nodes[0].scope
        views = (view for view in self._views if scope in view.scopes and view.gene(gene))
        return Attempt(nodes, {view: view.attempt(gene, [*self._learned[gene], *nodes]) for view in views})

    def accept(self, attempt: Attempt) -> None:
        self._learned[attempt.nodes[0].props["gene"]] += attempt.nodes
        for view, sheet in attempt.sheets.items():
            view.sheet = sheet

    def _trial(self, case: Node) -> Trial | None:
        view = self._view(tuple(case.props["scopes"]))

        def gene_named(name: str) -> str | None:
            found = (view.gene(each.id) for each in self._names.resolve(name, [GENE], view.scopes)[:1])
            return next((gene.id for gene in found if gene and not is_of_namesake(case, gene)), None)

        expected, wrong = ([*filter(None, map(gene_named, case.props[said]))] for said in ("expected", "wrong"))
        if len(expected) + len(wrong) < len(case.props["expected"]) + len(case.props["wrong"]):
            return None
        task = Task.read(case.text, self._embedder, case.key)
        view.trials.append(Trial(case, task, expected, wrong, view, len(view.trials)))
        return view.trials[-1]


def mean_credit(trials: Sequence[Trial], attempt: Attempt = NO_EDIT) -> float:
    """The score of these cases, from 0 to 1: as things stand, or as they would."""
    earned = sum(weight_of(trial.case) * attempt.result(trial).credit for trial in trials)
    return earned / sum(weight_of(trial.case) for trial in trials) if trials else 0


def passing(trials: Sequence[Trial], attempt: Attempt = NO_EDIT) -> float:
    """The weight of those that pass."""
    return sum(weight_of(trial.case) for trial in trials if attempt.result(trial).met)


_NEARLY = THRESHOLD - 0.04  # the same thing in other words may be over the threshold


def small_talk(scopes: Iterable[str]) -> list[Node]:
    _, *lines = (files(__package__) / "small_talk.txt").read_text("utf-8").splitlines()
    return [case_node(line, [], [], scope, ()) for scope in sorted(scopes) for line in lines]


def stirs(attempt: Attempt, talk: Sequence[Trial]) -> bool:
    """Whether the edit makes its gene come, or nearly come, for a line for which it did not."""
    gene = attempt.nodes[0].props["gene"]
    for line in (each for each in talk if each.view in attempt.sheets):
        before, after = (each.sheet(line).scores.strength[line.at(gene)] for each in (NO_EDIT, attempt))
        if before < _NEARLY <= after or before < THRESHOLD <= after or line.result.met > attempt.result(line).met:
            return True
    return False
