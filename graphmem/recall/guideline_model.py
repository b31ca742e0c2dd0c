"""Estimates how likely each guideline is to be needed for a prompt or a tool call, by logistic regression."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from graphmem.core.context import Context
from graphmem.language.crystal import cues
from graphmem.language.crystal.rules import is_rule, wording
from graphmem.language.work import CODE, kinds_headed_by, kinds_spoken_of
from graphmem.model.nodes import Node
from graphmem.pages.model import GUIDELINE, GuidelineProps
from graphmem.recall.request import GUIDELINE_CANDIDATES
from graphmem.search.bm25 import idf, informativeness, terms_at_ends
from graphmem.search.seeds import Seed, find_seeds
from graphmem.text.tokens import count_tokens
from graphmem.text.words import commonness, query_terms, term_commonness, terms, with_identifiers_apart

Column = NDArray[np.float64]  # a value for each guideline

WEIGHTS = {
    "constant": -6.96,
    "is a rule": 0.53,
    "quotes code": 0.81,
    "instructs": 0.97,
    "section gives orders": 0.81,
    "heading announces rules": 0.51,
    "words": -0.51,
    "words against the best": 0.68,
    "rarest word": 1.54,
    "pairs of words": 0.82,
    "section's words": 0.76,
    "evidence": -0.4,
    "evidence for a prompt": 0.86,
    "rank by meaning": 1.19,
    "rank for a prompt": 1.03,
    "small section's evidence": 0.91,
    "kind of work": 0.56,
}
"""Holds the weight of each feature. `python -m scripts.fit_guidelines` fits them."""

_INSTRUCTIONS = (
    "When you change or add code, follow these conventions, and update the tests and the changelog.",
    "Before you commit or open a pull request, run the checks.",
    "修改或新增代码时必须遵守的规范，提交前运行测试。",
)
_DESCRIPTIONS = (
    "Overview of the product: what it is, its features and how users use it.",
    "Links to documentation and further references.",
    "项目简介、功能列表与参考文档。",
)
_LEAST_CHANCE_BY_HEADING = 0.01  # for a guideline whose heading names the kind of work, in any language
_MOST_COMPARED = 1000
_USUAL_COUNT, _USUAL_TOKENS = 100, 5000  # of the guidelines of a file that the weights were fitted on
_LEAST_SIZE = 1 / 8
_SMALL_SECTION = 150  # tokens
_EVERYDAY = 3.5  # on the Zipf scale
_WORD = re.compile(r"[a-z\d]+")


@dataclass(frozen=True)
class Work:
    """Holds what is known of a prompt or a call: its words, its kinds of work, and what a search for it found."""

    words: str
    kinds: Collection[str]
    seeds: Sequence[Seed[GuidelineProps]]
    is_prompt: bool = False


class Guidelines:
    """Holds the guidelines in a caller's scopes, indexed by their terms and their kinds of work."""

    def __init__(self, ctx: Context, nodes: Sequence[Node[GuidelineProps]]) -> None:
        self.nodes, self.rows = nodes, {node.id: row for row, node in enumerate(nodes)}
        self.tokens = np.array([count_tokens(node.text) or 1 for node in nodes])
        self.by_term = _inverted(terms(with_identifiers_apart(f"{node.name}\n{node.text}")) for node in nodes)
        self._by_pair = _inverted(_pairs(node.text) for node in nodes)
        self._by_heading = _inverted(_kinds_headed_by(node.name) for node in nodes)
        self.by_kind = _inverted(_kinds_headed_by(node.name) | (kinds_spoken_of(node.text) - {CODE}) for node in nodes)
        self._sections = np.unique([f"{node.props['page']} {node.name}" for node in nodes], return_inverse=True)[1]
        lines = [node.text.split("\n") for node in nodes]
        rule = np.array([any(map(is_rule, each)) for each in lines])
        order = np.array([any(cues.INSTRUCTION.search(wording(line)) for line in each) for each in lines])
        self._own = {
            "constant": np.ones(len(nodes)),
            "is a rule": rule,
            "quotes code": np.array(["`" in node.text for node in nodes]),
            "instructs": self._nearness(ctx, _INSTRUCTIONS) - self._nearness(ctx, _DESCRIPTIONS),
            "section gives orders": self._section_sum(rule | order) / self._section_sum(np.ones(len(nodes))),
            "heading announces rules": np.array([bool(cues.RULES_FOLLOW.search(node.name)) for node in nodes]),
        }

    def features(self, work: Work) -> dict[str, Column]:
        """Measure what each guideline is like by itself, and how it and its section match the work."""
        shared = self._shared(self.by_term, self.terms_of(work))
        words = shared.sum(axis=0) / (0.55 + 0.45 * self.tokens / self.tokens.mean())  # as BM25 discounts a long text
        evidence, rank = np.zeros((2, len(self.nodes)))
        found = (seed for seed in work.seeds if seed.node.id in self.rows)
        for place, seed in enumerate(sorted(found, key=lambda seed: -(seed.meaning or seed.words)), 1):
            evidence[self.rows[seed.node.id]] = seed.evidence
            among_usual = 0.5 + (place - 0.5) * max(_USUAL_COUNT / len(self.nodes), 1)  # the third of ten is no feat
            rank[self.rows[seed.node.id]] = max(1 - math.log(among_usual, GUIDELINE_CANDIDATES + 1), 0)
        in_small_section = self._section_sum(self.tokens) < _SMALL_SECTION
        return self._own | {
            "words": np.log1p(words),
            "words against the best": words / max(words.max(), 0.5),
            "rarest word": shared.max(axis=0),
            "pairs of words": np.log1p(self._shared(self._by_pair, _pairs(work.words)).sum(axis=0)),
            "section's words": self._section_max(np.log1p(words)),
            "evidence": evidence,
            "evidence for a prompt": evidence * work.is_prompt,
            "rank by meaning": rank,
            "rank for a prompt": rank * work.is_prompt,
            "small section's evidence": self._section_max(evidence) * in_small_section,
            "kind of work": self._shared(self.by_kind, work.kinds).max(axis=0),
        }

    def chances(self, work: Work) -> Column:
        """Return the chance that each guideline is needed soon. It is 0 for one that nothing ties to the work."""
        features = self.features(work)
        logits = np.sum([weight * features[name] for name, weight in WEIGHTS.items()], axis=0)
        # In a short file most guidelines look like rules and match somewhat, so the fitted odds would bring them all.
        # A rare word in common is as telling there as anywhere.
        size = np.clip(self.tokens.sum() / _USUAL_TOKENS, _LEAST_SIZE, 1)
        logits += math.log(size) * (1 - features["rarest word"] ** 2)
        is_tied = features["section's words"] + self._section_max(features["evidence"]) + features["kind of work"] > 0
        least = _LEAST_CHANCE_BY_HEADING * self._shared(self._by_heading, work.kinds).max(axis=0)
        chances: Column = np.maximum(is_tied / (1 + np.exp(-logits)), least)
        return chances

    def names(self, command: str) -> bool:
        """Say whether any of them names a command: two of its words together, or one rarer than `open` or `make`."""
        rare = (word for word in _WORD.findall(command.lower()) if commonness(word) < _EVERYDAY)
        return bool(self._by_pair.keys() & _pairs(command) or self.by_term.keys() & terms(" ".join(rare)))

    def terms_of(self, work: Work) -> list[str]:
        """List the terms of the work that some guideline has."""
        return terms_at_ends([term for term in query_terms(with_identifiers_apart(work.words)) if term in self.by_term])

    def _shared(self, holders: Mapping[str, list[int]], keys: Iterable[str]) -> Column:
        """Make a row for each key, and one of zeros. Those that hold a key get up to 1 for it, the less if many do."""
        found, count = [key for key in keys if key in holders], len(self.nodes)
        shared = np.zeros((len(found) + 1, count))
        for row, key in zip(shared, found, strict=False):
            row[holders[key]] = idf(len(holders[key]), count) / idf(1, count)
            row *= informativeness(key, term_commonness) if holders is self.by_term else 1
        return shared

    def _nearness(self, ctx: Context, texts: Sequence[str]) -> Column:
        """Say how near each guideline is to what these texts mean together."""
        seeds = find_seeds(ctx.index, "", [GUIDELINE], ctx.caller.scopes, limit=_MOST_COMPARED, parts=texts)[GUIDELINE]
        meanings = {seed.node.id: seed.meaning for seed in seeds}
        return np.array([meanings.get(node.id) or 0.0 for node in self.nodes])

    def _section_sum(self, values: NDArray[np.generic]) -> Column:
        return np.bincount(self._sections, values.astype(float)).astype(float)[self._sections]

    def _section_max(self, values: Column) -> Column:
        greatest = np.zeros(len(values))
        np.maximum.at(greatest, self._sections, values)
        return greatest[self._sections]


def _inverted(keys_by_row: Iterable[Iterable[str]]) -> dict[str, list[int]]:
    rows = defaultdict(list)
    for row, keys in enumerate(keys_by_row):
        for key in set(keys):
            rows[key].append(row)
    return dict(rows)


def _pairs(text: str) -> set[str]:
    """Return each two words that follow each other, such as a program and its subcommand, or two folders of a path."""
    return {" ".join(pair) for line in text.lower().split("\n") for pair in pairwise(_WORD.findall(line))}


def _kinds_headed_by(headings: str) -> frozenset[str]:
    """Name the kinds of work of a guideline's headings. "Style" under "Commits" is not about writing code."""
    above, _, own = headings.rpartition(" > ")
    parts = [kinds for kinds in map(kinds_headed_by, (above, own)) if kinds]
    kinds = frozenset[str]().union(*parts)
    return kinds if all(CODE in each for each in parts) else kinds - {CODE}
