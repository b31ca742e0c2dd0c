"""Holds the cases in memory, so that an edit is scored by refitting one gene with routing's own code."""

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
from graphmem.routing.gene_index import Task
from graphmem.routing.learned import Tuning, add_up
from graphmem.routing.model import CaseProps, LearnedProps
from graphmem.routing.routing_index import RoutingIndex
from graphmem.routing.scoring import MAX_GENES, THRESHOLD, Fits, Scorer, Scores, best_first, contending, score
from graphmem.routing.tuning.cases import case_node, weight_of
from graphmem.routing.walk import GeneRelations, Selection, walk

# What a case earns. Which few cases change sides is mostly luck, so how near they come to their gene counts for more.
_CREDIT_FOR_RANKING_FIRST = 0.05
_CREDIT_FOR_PASSING = 0.05
_CREDIT_FOR_NEARNESS = 0.9

_NEAR_THRESHOLD = THRESHOLD - 0.04  # the same thing in other words may be over the threshold


@dataclass(frozen=True)
class Result:
    """Says how one case fared."""

    genes: Sequence[str]  # their ids, in the order in which `route` gives them
    met: bool
    credit: float  # from 0 to 1


@dataclass(frozen=True)
class ScoreSheet:
    """Holds the scores and the results of a suite's cases under these tunings."""

    tunings: Mapping[str, Tuning]
    fits: Fits
    scores: Scores
    contends: NDArray[np.bool_]
    results: list[Result]

    @classmethod
    def of(cls, tunings: Mapping[str, Tuning], fits: Fits, results: Iterable[Result] = ()) -> "ScoreSheet":
        """Score these fits. The caller then brings the results up to date."""
        scores = score(fits, GENE)
        return cls(tunings, fits, scores, contending(scores, THRESHOLD), list(results))

    def leaders(self) -> NDArray[np.intp]:
        """Return the place of each case's strongest gene, or -1 if no gene scores above 0."""
        strength = self.scores.strength
        return np.where(strength.max(axis=1) > 0, strength.argmax(axis=1), -1)


@dataclass(frozen=True, eq=False)
class Trial:
    """Holds a case that is ready to be scored, with the ids of its genes and its row in its suite's tables."""

    case: Node[CaseProps]
    task: Task
    expected: Sequence[str]
    wrong: Sequence[str]
    suite: "Suite"
    row: int

    @property
    def result(self) -> Result:
        return self.suite.sheet.results[self.row]

    def cell(self, gene: str) -> tuple[int, int]:
        """Return the row and the column of this case and a gene in the suite's tables."""
        return self.row, self.suite.genes.places[gene]

    def strength(self, gene: str) -> float:
        """Return the score that a gene now has for this case."""
        return float(self.suite.sheet.scores.strength[self.cell(gene)])


class Suite:
    """Scores the cases for which the same scopes are in play, against the genes in force there."""

    sheet: ScoreSheet

    def __init__(self, ctx: Context, scopes: Sequence[str]) -> None:
        self.scopes, self.genes = scopes, RoutingIndex.of(ctx, scopes).by_kind[GENE]
        self._relations = GeneRelations(walk(ctx, (), self.genes.places, scopes))
        self.trials: list[Trial] = []

    def gene(self, gene: str) -> Node | None:
        """Return the gene with this id, if it is in force here."""
        return self.genes.nodes[self.genes.places[gene]] if gene in self.genes.places else None

    def learn(self, learned: Iterable[Node[LearnedProps]]) -> None:
        """Score all the cases anew, with these edits and examples in force."""
        self.compared = self.genes.compare([trial.task for trial in self.trials])
        tunings = self._add_up(learned)
        self.sheet = ScoreSheet.of(tunings, Scorer(self.genes, tunings).fit(self.compared))
        self.sheet.results.extend(self._judge(trial, self.sheet) for trial in self.trials)

    def attempt(self, gene: str, learned: Iterable[Node[LearnedProps]]) -> ScoreSheet:
        """Score the cases as if these edits and examples replaced what one gene has learned."""
        before, place = self.sheet, self.genes.places[gene]
        tunings = {**before.tunings, **self._add_up(learned)}
        fits = Fits(*map(np.copy, before.fits))
        for table, column in zip(fits, Scorer(self.genes, tunings, place).fit(self.compared), strict=True):
            table[:, [place]] = column
        after = ScoreSheet.of(tunings, fits, before.results)
        moved = after.contends[:, place] | (after.contends != before.contends).any(axis=1)
        moved |= after.leaders() != before.leaders()
        for trial, has_moved in zip(self.trials, moved.tolist(), strict=True):
            if has_moved or gene in trial.expected:
                after.results[trial.row] = self._judge(trial, after)
        return after

    def _add_up(self, learned: Iterable[Node[LearnedProps]]) -> dict[str, Tuning]:
        return add_up((each for each in learned if each.scope in self.scopes), self.genes)

    def _judge(self, trial: Trial, sheet: ScoreSheet) -> Result:
        """Choose a case's genes as `route` would, and give the case its credit."""
        strength, selection = sheet.scores.strength[trial.row], Selection(self._relations)
        places = best_first(strength, sheet.contends[trial.row])
        selection.choose((self.genes.nodes[place].id for place in places), MAX_GENES)
        genes = list(selection.members)
        met = is_met(genes, trial.expected, trial.wrong)
        if not trial.expected:
            return Result(genes, met, credit=met)
        is_first = bool(strength.max() > 0 and self.genes.nodes[strength.argmax()].id in trial.expected)
        near = sum(min(max(float(sheet.fits.near[trial.cell(gene)]), 0), 1) for gene in trial.expected)
        credit = _CREDIT_FOR_RANKING_FIRST * is_first + _CREDIT_FOR_PASSING * met
        return Result(genes, met, credit + _CREDIT_FOR_NEARNESS * near / len(trial.expected))


@dataclass(frozen=True)
class Attempt:
    """Holds an edit's nodes, and the scores that the cases would have with them."""

    nodes: Sequence[Node[LearnedProps]]
    sheets: Mapping[Suite, ScoreSheet]  # only of the suites that the edit reaches

    def sheet(self, trial: Trial) -> ScoreSheet:
        return self.sheets.get(trial.suite, trial.suite.sheet)

    def result(self, trial: Trial) -> Result:
        return self.sheet(trial).results[trial.row]


NO_EDIT = Attempt((), {})


class Bench:
    """Scores cases with the `learned` edits and examples in force. It skips a case whose gene is gone."""

    def __init__(self, ctx: Context, cases: Iterable[Node[CaseProps]], learned: Iterable[Node[LearnedProps]]) -> None:
        self._names, self._embedder = ctx.names(), ctx.index.embedder
        self._suite_of = cache(partial(Suite, ctx))
        self.trials = list(filter(None, map(self._trial, cases)))
        self._suites = {trial.suite for trial in self.trials}
        self.learn(learned)

    def learn(self, learned: Iterable[Node[LearnedProps]]) -> None:
        """Put these edits and examples in the place of all that was learned so far."""
        self._learned: defaultdict[str, list[Node[LearnedProps]]] = defaultdict(list)
        for node in learned:
            self._learned[node.props["gene"]].append(node)
        for suite in self._suites:
            suite.learn(node for own in self._learned.values() for node in own)

    def attempt(self, nodes: Sequence[Node[LearnedProps]]) -> Attempt:
        """Score the cases with the nodes of one more edit, without keeping it."""
        gene, scope = nodes[0].props["gene"], nodes[0].scope
        suites = (suite for suite in self._suites if scope in suite.scopes and suite.gene(gene))
        return Attempt(nodes, {suite: suite.attempt(gene, [*self._learned[gene], *nodes]) for suite in suites})

    def accept(self, attempt: Attempt) -> None:
        """Keep an attempted edit, so that later attempts start from it."""
        self._learned[attempt.nodes[0].props["gene"]] += attempt.nodes
        for suite, sheet in attempt.sheets.items():
            suite.sheet = sheet

    def _trial(self, case: Node[CaseProps]) -> Trial | None:
        """Add a case to the suite of its scopes. Return None if a gene that it names is gone."""
        suite = self._suite_of(tuple(case.props["scopes"]))

        def id_of(name: str) -> str | None:
            found = (suite.gene(each.id) for each in self._names.resolve(name, [GENE], suite.scopes)[:1])
            return next((gene.id for gene in found if gene and not is_of_namesake(case, gene)), None)

        named = case.props["expected"], case.props["wrong"]
        expected, wrong = ([*filter(None, map(id_of, names))] for names in named)
        if len(expected) + len(wrong) < sum(map(len, named)):
            return None
        task = Task.read(case.text, self._embedder, case.key)
        suite.trials.append(Trial(case, task, expected, wrong, suite, len(suite.trials)))
        return suite.trials[-1]


def mean_credit(trials: Sequence[Trial], attempt: Attempt = NO_EDIT) -> float:
    """Score these cases from 0 to 1, as they stand or as they would with an attempted edit."""
    earned = sum(weight_of(trial.case) * attempt.result(trial).credit for trial in trials)
    return earned / sum(weight_of(trial.case) for trial in trials) if trials else 0


def passing_weight(trials: Sequence[Trial], attempt: Attempt = NO_EDIT) -> float:
    """Add up the weights of the cases that pass."""
    return sum(weight_of(trial.case) for trial in trials if attempt.result(trial).met)


def small_talk(scopes: Iterable[str]) -> list[Node[CaseProps]]:
    """Make a case that expects no gene of each shipped line of small talk, in each of these scopes."""
    _, *lines = (files(__package__) / "small_talk.txt").read_text("utf-8").splitlines()
    return [case_node(line, [], [], scope, ()) for scope in sorted(scopes) for line in lines]


def answers_small_talk(attempt: Attempt, talk: Sequence[Trial]) -> bool:
    """Say whether an edit makes its gene come, or nearly come, for a line of small talk for which it did not."""
    gene = attempt.nodes[0].props["gene"]
    for line in (each for each in talk if each.suite in attempt.sheets):
        before, after = (each.sheet(line).scores.strength[line.cell(gene)] for each in (NO_EDIT, attempt))
        crosses = before < _NEAR_THRESHOLD <= after or before < THRESHOLD <= after
        if crosses or line.result.met > attempt.result(line).met:
            return True
    return False
