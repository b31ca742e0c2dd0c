"""Timings, and the lines of the table that they become."""

import random
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np

from benchmarks.vectors import plain_model

Work = Callable[[str], object]
Clock = Callable[[], float]


@dataclass(frozen=True)
class Figure:
    """`value` is a median where there is a `p95`. `ratio` is what the target is about."""

    what: str
    value: float
    unit: str
    p95: float | None = None
    beside: str = ""
    ratio: float | None = None
    target: str = ""
    met: bool | None = None

    def line(self) -> str:
        cells = [
            self.what,
            f"{amount(self.value)} {self.unit}",
            "" if self.p95 is None else f"{amount(self.p95)} {self.unit}",
            self.beside,
            "" if self.ratio is None else f"{self.ratio:.2f} ×",
            self.target,
            {True: "met", False: "**missed**", None: ""}[self.met],
        ]
        return f"| {' | '.join(cells)} |"


@dataclass(frozen=True)
class Timing:
    """In milliseconds."""

    median: float
    p95: float

    @classmethod
    def of(cls, seconds: Iterable[float]) -> "Timing":
        return cls(*(1000 * np.percentile(list(seconds), [50, 95])).tolist())

    def at_most(self, times: float, what: str, other: "Timing", name: str) -> Figure:
        ratio, beside = self.median / other.median, f"{name}: {amount(other.median)} ms"
        return Figure(what, self.median, "ms", self.p95, beside, ratio, f"≤ {times} ×", ratio <= times)


def table(figures: Iterable[Figure]) -> str:
    heading = "| | median | p95 | beside | ratio | target | |\n" + "|---" * 7 + "|"
    return "\n".join([heading, *(figure.line() for figure in figures)])


def amount(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 or value == round(value) else f"{value:.1f}"


@cache
def floor() -> Work:
    """Tokenizing a text and running the int8 model on it, in a session of its own."""
    embed = plain_model()
    return lambda text: embed([text])


def interleaved(
    works: Mapping[str, Work], texts: list[str], unmeasured: int, clock: Clock = time.perf_counter
) -> dict[str, Timing]:
    """Each work gets each text once, in a new order every time, so that a busy moment falls on all alike."""
    seconds, order = {name: list[float]() for name in works}, random.Random(0)
    for text in texts:
        for name in order.sample(list(works), len(works)):
            start = clock()
            works[name](text)
            seconds[name].append(clock() - start)
    return {name: Timing.of(each[unmeasured:]) for name, each in seconds.items()}
