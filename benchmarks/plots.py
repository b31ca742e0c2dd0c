"""Bar charts as SVG, with no background and in colours that read on a light page and a dark one."""

from collections.abc import Mapping, Sequence
from math import ceil
from pathlib import Path
from typing import NamedTuple

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

_INK, _OURS, _PART_OF_OURS, _OTHERS = "#7a828c", "#2f81f7", "#2f81f766", "#8b949e80"
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "graphmem",  # the same figures give the same file
    "font.size": 10,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    **dict.fromkeys(("text.color", "xtick.color", "ytick.color", "axes.edgecolor"), _INK),
}


class Bar(NamedTuple):
    """`low` and `high` draw an interval. `text` stands in place of the value."""

    label: str
    value: float
    low: float | None = None
    high: float | None = None
    text: str = ""


def bars(path: Path, panels: Mapping[str, Sequence[Bar]], *, most: float | None = None) -> None:
    """Two panels to a row. Each axis runs from zero to `most`, or to its panel's longest bar."""
    rows, tallest = ceil(len(panels) / 2), max(map(len, panels.values()))
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(10, rows * (0.55 + 0.26 * tallest)), layout="constrained")
        for place, (title, shown) in enumerate(panels.items(), 1):
            axes = figure.add_subplot(rows, min(len(panels), 2), place)
            axes.set_title(title, loc="left", fontsize=10, fontweight="bold")
            _draw(axes, shown, most or max(bar.high or bar.value for bar in shown))
            axes.set_ylim(tallest - 0.4, -0.6)
        path.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(path, transparent=True, metadata={"Date": None, "Creator": None})


def _draw(axes: Axes, shown: Sequence[Bar], most: float) -> None:
    for row, bar in enumerate(shown):
        colour = _OURS if bar.label == "graphmem" else _PART_OF_OURS if bar.label.startswith("graphmem") else _OTHERS
        axes.barh(row, bar.value, height=0.7, color=colour)
        if bar.low is not None and bar.high is not None:
            axes.plot([bar.low, bar.high], [row, row], color=_INK, marker="|", linewidth=1.2)
        axes.text(max(bar.value, bar.high or 0) + 0.02 * most, row, bar.text or f"{bar.value:.3f}", va="center")
    axes.set_yticks(range(len(shown)), [bar.label for bar in shown])
    axes.set_xlim(0, 1.2 * most)
    axes.set_xticks([])
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
