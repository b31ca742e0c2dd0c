"""Means with their 95% intervals, and how they are written."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypedDict

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.stats import binomtest

Results = dict[str, Any]
"""What a part measured, as plain JSON."""

_RESAMPLES = 4000


class Figure(TypedDict):
    value: float
    low: float
    high: float


class Target(NamedTuple):
    work: str
    measure: str
    wanted: str
    got: str
    met: bool

    @classmethod
    def at_least(cls, work: str, measure: str, least: float, figure: Figure) -> "Target":
        return cls(work, measure, f"{least:.2f}", shown(figure), figure["value"] >= least)

    @classmethod
    def above(cls, work: str, measure: str, ahead: Figure) -> "Target":
        """Met only if the whole interval of the paired difference is."""
        return cls(work, measure, "above 0", signed(ahead), ahead["low"] > 0)


def share(scores: Sequence[float]) -> Figure:
    """Wilson's interval where each score is 0 or 1, since a bootstrap has no width when all are right."""
    if set(scores) <= {0, 1}:
        interval = binomtest(int(sum(scores)), len(scores)).proportion_ci(method="wilson")
        return _figure(np.mean(scores), *interval)
    return _mean(np.array(scores))


def lead(ours: Sequence[float], theirs: Sequence[float]) -> Figure:
    """Paired: both answered the same questions."""
    return _mean(np.subtract(ours, theirs, dtype=float))


def resamples(count: int, seed: int = 0) -> NDArray[np.int64]:
    """Rows of positions, drawn with replacement."""
    return np.random.default_rng(seed).integers(count, size=(_RESAMPLES, count))


def around(value: float, resampled: ArrayLike) -> Figure:
    return _figure(value, *np.quantile(resampled, [0.025, 0.975]))


def compared(scores: Mapping[str, Sequence[float]]) -> Results:
    """Each system's share, and the first one's lead over it."""
    ours = next(iter(scores.values()))
    return {name: {"share": share(each), "lead": lead(ours, each)} for name, each in scores.items()}


def shown(figure: Figure) -> str:
    return "{value:.3f} ({low:.2f}–{high:.2f})".format_map(figure)


def signed(figure: Figure) -> str:
    return "{value:+.3f} ({low:+.3f} to {high:+.3f})".format_map(figure).replace("-", "−")


def table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [f"| {' | '.join(map(str, row))} |" for row in (head, *rows)]
    return "\n".join([lines[0], "|---" * len(head) + "|", *lines[1:]])


def _mean(values: NDArray[np.float64]) -> Figure:
    return around(values.mean(), values[resamples(len(values))].mean(axis=1))


def _figure(value: float, low: float, high: float) -> Figure:
    return Figure(value=round(float(value), 4), low=round(float(low), 4), high=round(float(high), 4))
