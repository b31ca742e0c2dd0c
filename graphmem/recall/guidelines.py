"""Guidelines were once in every prompt, so to miss one costs more than to bring one too many."""

from collections.abc import Sequence

from graphmem.graph.nodes import Kind
from graphmem.recall.asking import Ask
from graphmem.recall.items import Item
from graphmem.search.seeds import Seed
from graphmem.text.passages import plain
from graphmem.text.words import UNIT, fold

# `benchmarks/adoption.py` measures these.
_MOST = 24
_LEAST_OF_THE_BEST, _LEAST = 0.2, 0.1
_OF_THE_BEST = 0.45

_RUN, _FEWEST_RUNS = 4, 5  # words or Chinese characters in a row; and how many such runs are no chance


def guidelines(ask: Ask) -> list[Item]:
    """Today's, the best first. Nothing, unless one of them has to do with the task."""
    seeds = ask.seeds(Kind.GUIDELINE)
    best = max((seed.evidence for seed in seeds), default=0)
    least = max(_LEAST, _OF_THE_BEST * min(best, 1))
    fitting = [seed for seed in seeds if seed.evidence >= least and best >= _LEAST_OF_THE_BEST]
    return list(map(_item, sorted(fitting, key=lambda seed: (-seed.evidence, seed.node.text))[:_MOST]))


def unsaid(items: Sequence[Item], brief: str) -> list[Item]:
    """Without the guidelines whose every line the brief, or a better guideline, holds already.

    Nor is a page quoted where it repeats one of them or the brief, as the adopted file does if it was imported too.
    """
    guides = [_runs(item.text) for item in items if item.section == "guideline"]
    stated = [*guides, _runs(brief)] if guides else []
    said, kept = _wording(brief), []
    for item in items:
        if item.section == "knowledge" and _repeats(_runs(item.text), stated):
            continue
        if item.section == "guideline":
            if all(_wording(line.lstrip("0123456789. ")) in said for line in item.text.split("\n")):
                continue
            said += _wording(item.text)
        kept.append(item)
    return kept


def _item(seed: Seed) -> Item:
    node = seed.node
    fields = {"layer": "skill", "section": "guideline", "title": node.name, "source": node.props["slug"]}
    found = {"date": node.created_at, "score": round(seed.evidence, 3), "why": "; ".join(seed.why)}
    return Item.model_validate({**node.flat(), **fields, **found})


def _runs(text: str) -> set[tuple[str, ...]]:
    words = _wording(plain(text)).split()
    return {tuple(words[n : n + _RUN]) for n in range(len(words) - _RUN + 1)}


def _repeats(quoted: set[tuple[str, ...]], stated: Sequence[set[tuple[str, ...]]]) -> bool:
    """Half of the shorter text is in the other."""
    return any(len(quoted & each) >= max(_FEWEST_RUNS, min(len(quoted), len(each)) / 2) for each in stated)


def _wording(text: str) -> str:
    return f" {' '.join(UNIT.findall(fold(text)))} "
