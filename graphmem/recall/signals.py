"""How strongly a task lights each signal, and through them each gene, route and skill. A clear fit scores near 1."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from graphmem.graph.links import Link, LinkType, Subgraph
from graphmem.graph.nodes import Kind
from graphmem.search.seeds import Seed
from graphmem.search.spreading import Trail
from graphmem.text.mentions import rarity, spoken
from graphmem.text.words import query_terms

THRESHOLD = 0.54

# What a gene's signals mean together says more than any one of them. `benchmarks/routing.py` measures these shares.
_TOGETHER, _WORDS, _BEST_SIGNAL = 0.7, 0.2, 0.1
_QUOTED = 0.8
_DESCRIBED = 1.33  # a skill has a description where a gene has examples of tasks, so a true fit scores lower
_ALSO_RANS, _CROWDING = slice(4, 12), 0.6


@dataclass(frozen=True)
class Lit:
    """`quoted` is what the signal is worth alone, if the task holds it word for word."""

    strength: float
    quoted: float
    by: Literal["words", "meaning"]


def light(task: str, signals: Sequence[Seed]) -> dict[str, Lit]:
    said = spoken(task)
    lit = {}
    for seed in signals:
        name = seed.node.name
        held = len(seed.matched) / max(len(query_terms(name)), 1)
        quoted = _QUOTED * (0.7 + 0.3 * rarity(name)) if seed.matched and spoken(name) in said else 0
        strength = held if seed.meaning is None else seed.meaning
        if quoted or strength > 0:
            lit[seed.node.id] = Lit(strength, quoted, "words" if held > 0.5 or seed.meaning is None else "meaning")
    return lit


def trigger(lit: Mapping[str, Lit], wholes: Sequence[Seed], graph: Subgraph) -> dict[str, Trail]:
    """Each that the task touches, by way of its strongest signal. `wholes` are those found directly."""
    triggers = [link for link in graph.links if link.type == LinkType.TRIGGERS and link.source in lit]
    sharers = Counter((link.source, graph.nodes[link.target].kind) for link in triggers)

    def worth(link: Link) -> float:
        """A signal that many genes share counts for less."""
        return float(link.weight * sharers[link.source, graph.nodes[link.target].kind] ** -0.25)

    leading_to = defaultdict(list)
    for link in triggers:
        leading_to[link.target].append(link)
    found = {seed.node.id: seed for seed in wholes if seed.node.id in graph.nodes}
    least = min((seed.meaning for seed in wholes if seed.meaning is not None), default=0)
    fits = {
        node_id: _fit(
            found.get(node_id), least, max((lit[e.source].strength * worth(e) for e in leading_to[node_id]), default=0)
        )
        for node_id in {*found, *leading_to}
    }
    crowds = {
        kind: _crowd([fit for node_id, fit in fits.items() if graph.nodes[node_id].kind == kind])
        for kind in {graph.nodes[node_id].kind for node_id in fits}
    }

    trails = {}
    for node_id, fit in fits.items():
        links = leading_to[node_id]
        best = max(
            links, key=lambda e: (lit[e.source].quoted * worth(e), lit[e.source].strength * worth(e)), default=None
        )
        kind = graph.nodes[node_id].kind
        meant = (fit - _CROWDING * crowds[kind]) * (_DESCRIBED if kind == Kind.SKILL else 1)
        quoted = lit[best.source].quoted * worth(best) if best else 0
        score = max(meant, quoted) + 0.1 * max(min(meant, quoted), 0)
        trails[node_id] = Trail(score, best.source, (best,)) if best else Trail(score, node_id)
    return trails


def _crowd(fits: list[float]) -> float:
    """Among many genes on like subjects, one will fit any task somewhat. It has to stand out from the also-rans."""
    return max(sum(sorted(fits, reverse=True)[_ALSO_RANS]) / (_ALSO_RANS.stop - _ALSO_RANS.start), 0)


def _fit(whole: Seed | None, least_meaning: float, best_signal: float) -> float:
    words = min(whole.words, 1.5) if whole else 0
    if whole and whole.meaning is None:  # no model, or no vector yet
        return 0.6 * words + 0.5 * best_signal
    meaning = whole.meaning if whole and whole.meaning is not None else least_meaning
    return _TOGETHER * meaning + _WORDS * words + _BEST_SIGNAL * best_signal
