"""How much routing gains from feedback, on tasks that were never fed back. Draws the curve of docs/tuning.md.

python -m benchmarks.tuning DATA
"""

import random
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from benchmarks.figures import Figure, lead, share
from benchmarks.sets import Row, corpus, held_out, tuning_half
from benchmarks.vectors import kept_vectors
from graphmem import Brain, Gene
from graphmem.routing.scoring import THRESHOLD

CURVE = Path(__file__).parents[1] / "docs" / "tuning.svg"
STOPS = (0, 50, 200, 1000)
SMALL_TALK = {
    "greeting",
    "goodbye",
    "thank_you",
    "yes",
    "no",
    "maybe",
    "what_is_your_name",
    "how_old_are_you",
    "are_you_a_bot",
    "where_are_you_from",
}


class Point(NamedTuple):
    """Each task's outcome after this many were fed back."""

    fed: int
    first: list[bool]  # with no threshold
    right: list[bool]  # and past the default one
    small_talk: list[bool]  # gets nothing
    unrelated: list[bool]


def feed(brain: Brain, data: Path, count: int, wrong: float) -> None:
    """Genes from descriptions alone, then a stream of tasks, of which a share get another tool as their label."""
    tools, unseen = corpus(data, "metatool"), {task["text"] for task in held_out(data, "metatool")}
    brain.put_genes([Gene(name=row["id"], signals=[row["text"][:500]], strategy=row["text"]) for row in tools])
    stream = [task for task in tuning_half(data, "metatool") if task["text"] not in unseen]
    draw = random.Random(0)
    draw.shuffle(stream)
    for task in stream[:count]:
        others = [tool["id"] for tool in tools if tool["id"] not in task["relevant"]]
        expected = [draw.choice(others)] if draw.random() < wrong else task["relevant"]
        brain.feedback(task=task["text"], expected=expected)


def abstains(brain: Brain, tasks: Iterable[Row]) -> list[bool]:
    return [not brain.route(task["text"]).genes for task in tasks]


def score_if_first(brain: Brain, task: Row) -> float:
    first = brain.route(task["text"], threshold=0).genes[:1]
    return next((gene.score for gene in first if gene.name in task["relevant"]), -1)


def measure(data: Path, count: int, wrong: float, start: Point | None = None) -> Point:
    chat = held_out(data, "clinc150")
    with tempfile.TemporaryDirectory() as home, Brain(home) as brain:
        feed(brain, data, count, wrong)
        began, tuned = time.process_time(), brain.tune(apply=True)
        seconds = time.process_time() - began
        scores = [score_if_first(brain, task) for task in held_out(data, "metatool")]
        point = Point(
            count,
            first=[each >= 0 for each in scores],
            right=[each >= THRESHOLD for each in scores],
            small_talk=abstains(brain, (task for task in chat if SMALL_TALK.intersection(task["relevant"]))),
            unrelated=abstains(brain, (task for task in chat if not task["relevant"])),
        )
    cells = (cell(now, before) for now, before in zip(point[1:], start[1:] if start else [None] * 4, strict=True))
    edits = f"{len(tuned.edits)} of {tuned.steps}"
    print(f"| {count:,} | {wrong:.0%} | {' | '.join(cells)} | {edits} | {seconds:.0f} |", flush=True)
    return point


def cell(now: Sequence[bool], before: Sequence[bool] | None) -> str:
    """The share, with its interval at the start, and later with the interval of its change."""

    def interval(figure: Figure, form: str) -> str:
        return f"{mean(now):.3f} ({figure['low']:{form}} to {figure['high']:{form}})"

    if now == before:
        return f"{mean(now):.3f} (same)"
    return interval(lead(now, before), "+.3f") if before else interval(share(now), ".3f")


def drawn(clean: Sequence[Point], noisy: Sequence[Point]) -> str:
    def x(fed: int) -> float:
        return 50 + 0.42 * fed

    def y(level: float) -> float:
        return round(280 - 700 * (level - 0.43), 1)

    def text(left: float, top: float, words: str, style: str = 'text-anchor="middle"') -> str:
        return f'<text x="{left}" y="{top}" {style}>{words}</text>'

    parts = [text(260, 318, "tasks fed back"), text(20, 20, "Top-1 on tasks never fed back", 'font-weight="bold"')]
    parts += [text(x(fed), 298, f"{fed:,}") for fed in STOPS]
    for level in (0.5, 0.6, 0.7):
        parts += [f'<path d="M50 {y(level)}H470" stroke="#ddd"/>', text(30, y(level) + 4, f"{level}")]
    for field, name, colour in (("first", "no threshold", "#1f6feb"), ("right", "default threshold", "#bc4c00")):
        for points, note, dashes in ((clean, name, "none"), (noisy, "a fifth mislabelled", "5 4")):
            spots = [(x(point.fed), y(mean(getattr(point, field)))) for point in points]
            line = " ".join(f"{left},{top}" for left, top in spots)
            parts.append(
                f'<path d="M{line}" fill="none" stroke="{colour}" stroke-width="2" stroke-dasharray="{dashes}"/>'
            )
            parts += [f'<circle cx="{left}" cy="{top}" r="3" fill="{colour}"/>' for left, top in spots]
            parts.append(
                text(
                    480,
                    spots[-1][1] + (0 if points is clean else 9),
                    f"{mean(getattr(points[-1], field)):.3f} {note}",
                    f'fill="{colour}"',
                )
            )
    opening = (
        '<svg xmlns="http://www.w3.org/2000/svg" width="650" height="330" font-family="sans-serif" font-size="12">'
    )
    return "\n".join([opening, '<rect width="650" height="330" fill="white"/>', *parts, "</svg>\n"])


def main(data: Path) -> None:
    print(
        "| fed back | wrong labels | first | right | quiet on small talk | on unrelated tasks | edits | CPU seconds |"
    )
    print("|---" * 8 + "|", flush=True)
    with kept_vectors():
        start = measure(data, 0, 0)
        clean = [start, *(measure(data, count, 0, start) for count in STOPS[1:])]
        noisy = measure(data, STOPS[-1], 0.2, start)
    CURVE.write_text(drawn(clean, [clean[0], noisy]), "utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
