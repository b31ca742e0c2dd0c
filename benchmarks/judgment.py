"""How well the write gate judges, by language, beside a baseline.

python -m benchmarks.judgment DATA    on DATA/gate/cases.jsonl, whose rows are {text, layer, also, lang}
python -m benchmarks.judgment         by cross-validation on the judge's own examples
"""

import argparse
import json
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import numpy as np
from platformdirs import user_cache_path

from graphmem import Brain
from graphmem.language.judgment import Judgment, is_filler
from graphmem.language.judgment.classifier import Classifier, Training, embed
from graphmem.language.judgment.examples import KINDS, read_examples
from graphmem.language.judgment.judge import verdict
from graphmem.model.wire import QUESTIONS
from graphmem.search.embedding import Embedder, load_embedder
from graphmem.settings import DEFAULT_MODEL

FOLDS = 5
HEADINGS = ("method", "language", "cases", "kept", "refused", "right layer", "kept, claimed", "refused, claimed")


class Case(NamedTuple):
    text: str
    layer: str
    also: list[str]
    lang: str


class Outcome(NamedTuple):
    """Where a statement went with no reasons given, and whether it was kept with all five claimed."""

    layer: str
    kept_when_claimed: bool


def outcome(judgment: Judgment) -> Outcome:
    return Outcome(judgment.layer, not judgment.chatter)


def baseline(case: Case) -> Outcome:
    """Refuse stock phrases, and file all else as knowledge."""
    return Outcome("none", False) if is_filler(case.text) else Outcome("knowledge", True)


def remembered(cases: Sequence[Case], model: str) -> list[Outcome]:
    """By a dry run of `remember`, on the store that the settings name."""
    with tempfile.TemporaryDirectory() as home, Brain(home, model=model) as brain:
        return [
            Outcome(
                brain.remember(case.text, dry_run=True).layer,
                brain.remember(case.text, reasons=list(QUESTIONS), dry_run=True).status != "refused",
            )
            for case in cases
        ]


def cross_validated(embedder: Embedder | None) -> list[Outcome]:
    """Each example, judged by a classifier that was fitted without it."""
    examples = list(read_examples())
    vectors = embed(embedder, [example.text for example in examples])
    folds = np.random.default_rng(0).permutation(len(examples)) % FOLDS
    classifiers = [
        Classifier.fit(
            Training(list(KINDS), [examples[i] for i in np.flatnonzero(folds != fold)]), vectors[folds != fold]
        )
        for fold in range(FOLDS)
    ]
    return [
        outcome(verdict(classifiers[fold].chances(example.text, vector)))
        for example, vector, fold in zip(examples, vectors, folds, strict=True)
    ]


def rows(method: str, cases: Sequence[Case], outcomes: Sequence[Outcome]) -> Iterator[list[str]]:
    """The right layer is counted among what should be kept, and a refusal there is a miss."""
    for language in sorted({case.lang for case in cases}):
        results = [(case, got) for case, got in zip(cases, outcomes, strict=True) if case.lang == language]
        worthy = [(case, got) for case, got in results if case.layer != "none"]
        rest = [got for case, got in results if case.layer == "none"]
        shares = (
            mean(got.layer != "none" for _, got in worthy),
            mean(got.layer == "none" for got in rest),
            mean(got.layer in (case.layer, *case.also) for case, got in worthy),
            mean(got.kept_when_claimed for _, got in worthy),
            mean(not got.kept_when_claimed for got in rest),
        )
        yield [method, language, f"{len(worthy)} + {len(rest)}", *(f"{share:.1%}" for share in shares)]


def read_cases(data: Path | None) -> list[Case]:
    if data is None:
        return [Case(text, KINDS[kind].layer, [], language) for text, kind, language in read_examples()]
    with (data / "gate" / "cases.jsonl").open(encoding="utf-8") as lines:
        return [Case(**json.loads(line)) for line in lines]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, nargs="?", help="the folder that holds gate/cases.jsonl")
    data = parser.parse_args().data
    cases, cache = read_cases(data), user_cache_path("graphmem")
    table = [HEADINGS, ["---"] * len(HEADINGS), *rows("stock phrases (baseline)", cases, list(map(baseline, cases)))]
    for method, embedder in {"form alone": None, "form and meaning": load_embedder(DEFAULT_MODEL, cache)}.items():
        if data is None:
            outcomes = cross_validated(embedder)
        else:
            outcomes = remembered(cases, model=DEFAULT_MODEL if embedder else "none")
        table += rows(method, cases, outcomes)
    for row in table:
        print("|", " | ".join(row), "|")


if __name__ == "__main__":
    main()
