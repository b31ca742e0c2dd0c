"""Turns the probability of each kind of statement into a verdict: a layer, the five answers, and why."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

import numpy as np

from graphmem.language.judgment.classifier import Matrix, Training, embed, load_classifier
from graphmem.language.judgment.examples import KINDS, read_examples
from graphmem.language.judgment.wording import asked_to_remember, gives_reason, is_filler
from graphmem.model.progress import Progress, silent
from graphmem.model.wire import Layer, Reason
from graphmem.search.embedding import Embedder

# Bounds on the chance that a statement is worthless, chosen by cross-validation on the examples.
REFUSED_ABOVE = 0.4
CHATTER_ABOVE = 0.86
SMALL_TALK_ABOVE = 0.8

_PASSAGE = 500  # characters
_MOST_PASSAGES = 4
_WORTHLESS = np.array([kind.layer == "none" for kind in KINDS.values()])
_UNREADABLE = re.compile("[\0\ud800-\udfff]")
_REASONS: dict[str, frozenset[Reason]] = {
    "fact": frozenset({"stable_fact"}),
    "status": frozenset({"changes_behavior"}),
    "decision": frozenset({"decision"}),
    "lesson": frozenset({"changes_behavior", "rationale"}),
}


@dataclass(frozen=True)
class Judgment:
    layer: Layer
    """Where it belongs; "none" if it is not worth keeping when the caller claims no reasons."""
    best_layer: Layer
    """The likeliest layer other than "none", for when a caller's reasons admit it."""
    chatter: bool
    """So surely worthless that it is refused even when all five reasons are claimed."""
    reasons: frozenset[Reason]
    """The five questions as the gate itself answers them; empty exactly when `layer` is "none"."""
    why: str
    """One plain sentence for the reply."""
    small_talk: bool = False
    """A greeting or a passing remark, which neither asks for anything nor tells anything."""
    doubt: float = 1
    """The chance that it does not belong in `layer`."""
    kind: str = ""
    """The likeliest of `KINDS` within `layer`."""


def training() -> Training:
    return Training(list(KINDS), list(read_examples()))


class Judge:
    """Judges statements by form and meaning, or by form alone with no embedder. Threads may share one.

    The first judge for an embedder learns from the examples, which takes a while; later ones read `cache`.
    """

    def __init__(self, embedder: Embedder | None, cache: Path, progress: Progress = silent) -> None:
        self._embedder = embedder
        self._classifier = load_classifier(training(), embedder, cache, progress)

    def judge(self, text: str, embedded: Sequence[str] = ()) -> Judgment:
        """Judge a text. A text that is `embedded` anyway may stand for its meaning, which saves running the model."""
        text = text.strip()
        request = asked_to_remember(text)
        statement = text if request is None else request
        if is_filler(statement):
            why = "It is filler: an acknowledgement, a greeting or a progress line."
            return Judgment("none", "knowledge", chatter=True, reasons=frozenset(), why=why, small_talk=True)
        passages = passages_of(statement)
        chances = self._chances(passages, embed(self._embedder, [*embedded] or passages))
        return verdict(chances, asked=request is not None, explained=any(map(gives_reason, passages)))

    def _chances(self, passages: list[str], vectors: Matrix) -> Matrix:
        """Combine the passages' probabilities: the best one decides the worth, and all together decide the layer."""
        each = np.array([self._classifier.chances(*pair) for pair in zip(passages, cycle(vectors))])
        worthless = each[:, _WORTHLESS].sum(axis=1).min()
        chances: Matrix = each.mean(axis=0) + 1e-9
        chances[_WORTHLESS] *= worthless / chances[_WORTHLESS].sum()
        chances[~_WORTHLESS] *= max(1 - worthless, 1e-9) / chances[~_WORTHLESS].sum()
        return chances


def verdict(chances: Matrix, *, asked: bool = False, explained: bool = False) -> Judgment:
    """Return the judgment that follows from the probability of each of `KINDS`."""
    by_kind = dict(zip(KINDS, chances.tolist(), strict=True))
    by_layer: defaultdict[Layer, float] = defaultdict(float)
    for name, chance in by_kind.items():
        by_layer[KINDS[name].layer] += chance
    worthless = by_layer.pop("none")
    best = max(by_layer, key=by_layer.__getitem__)
    layer: Layer = "none" if worthless > REFUSED_ABOVE and not asked else best
    kind = max((name for name in KINDS if KINDS[name].layer == layer), key=by_kind.__getitem__)
    if layer == "none":
        small_talk = by_kind["pleasantry"] + by_kind["remark"] > SMALL_TALK_ABOVE
        return Judgment(layer, best, worthless > CHATTER_ABOVE, frozenset(), KINDS[kind].why, small_talk, kind=kind)
    reasons = _REASONS.get(kind, frozenset({"changes_behavior"}))
    if explained:
        reasons |= {"rationale"}
    if asked:
        reasons |= {"user_asked"}
    why = "It asks to be remembered." if worthless > REFUSED_ABOVE else KINDS[kind].why
    return Judgment(layer, best, chatter=False, reasons=reasons, why=why, doubt=1 - by_layer[best], kind=kind)


def passages_of(text: str) -> list[str]:
    """Return the whole text, or a few stretches spread evenly over it, so that its length costs no time."""
    count = min(-(-len(text) // _PASSAGE), _MOST_PASSAGES)
    size = min(-(-len(text) // max(count, 1)), _PASSAGE)  # so that nothing is embedded twice
    starts = np.linspace(0, len(text) - size, count, dtype=int)
    return [_UNREADABLE.sub(" ", text[start : start + size]) for start in starts]
