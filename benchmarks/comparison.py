"""How well the gate tells a repeat from a contradiction, beside a threshold on the cosine.

    python -m benchmarks.comparison [--half tuning] [--mistakes]

A checksum splits the model-labelled pairs in two. Tune on one half, and report the other.
"""

import argparse
import time
import zlib
from collections import Counter
from typing import NamedTuple

from platformdirs import user_cache_path

from benchmarks.sets import LISTS
from graphmem.language.comparison import compare
from graphmem.model.relations import Relation
from graphmem.search.embedding import Embedder, load_embedder
from graphmem.settings import DEFAULT_MODEL

HALVES = ("tuning", "held-out")


class Pair(NamedTuple):
    new: str
    known: str
    relation: Relation


def read_pairs(half: str) -> list[Pair]:
    pairs = []
    for line in (LISTS / "comparison_pairs.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            relation = Relation(line.strip("[]"))
        elif line and not line.startswith("#") and HALVES[zlib.crc32(line.encode()) % 2] == half:
            new, known = line.split(" || ")
            pairs.append(Pair(new, known, relation))
    return pairs


def cosine(pair: Pair, embedder: Embedder) -> float:
    new, known = embedder.embed([pair.new, pair.known])
    return float(new @ known)


def best_threshold(embedder: Embedder) -> float:
    """The cosine above which merging has the best F1 on the tuning half."""
    scored = [(cosine(pair, embedder), pair.relation is Relation.REPEAT) for pair in read_pairs("tuning")]
    repeats = sum(is_repeat for _, is_repeat in scored)

    def f1(threshold: float) -> float:
        merged = [is_repeat for score, is_repeat in scored if score >= threshold]
        return 2 * sum(merged) / (len(merged) + repeats)

    return max((score for score, _ in scored), key=f1)


def report(title: str, pairs: list[Pair], answers: list[Relation], mistakes: bool = False) -> None:
    counts = Counter((pair.relation, answer) for pair, answer in zip(pairs, answers, strict=True))
    print(f"\n{title}: {sum(counts[relation, relation] for relation in Relation)} of {len(pairs)} right\n")
    print("| label ↓ answer → |", " | ".join(Relation), "|\n|---|---|---|---|---|")
    for label in Relation:
        print(f"| {label} |", " | ".join(str(counts[label, answer]) for answer in Relation), "|")
    for pair, answer in zip(pairs, answers, strict=True):
        if mistakes and answer is not pair.relation:
            print(f"{pair.relation} taken for {answer}: {pair.new} || {pair.known}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", choices=HALVES, default="held-out")
    parser.add_argument("--mistakes", action="store_true", help="list the pairs that the rules get wrong")
    arguments = parser.parse_args()
    pairs = read_pairs(arguments.half)
    embedder = load_embedder(DEFAULT_MODEL, user_cache_path("graphmem"))

    for title, model in (("Words alone", None), ("Words and vectors", embedder)):
        started = time.perf_counter()
        answers = [compare(pair.new, pair.known, model) for pair in pairs]
        each = (time.perf_counter() - started) / len(pairs)
        report(f"{title} ({each * 1000:.1f} ms a pair, loading included)", pairs, answers, arguments.mistakes)

    threshold = best_threshold(embedder)
    answers = [Relation.REPEAT if cosine(pair, embedder) >= threshold else Relation.DISTINCT for pair in pairs]
    report(f"Cosine of {threshold:.3f} or more", pairs, answers)


if __name__ == "__main__":
    main()
