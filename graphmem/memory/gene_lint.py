"""What makes a gene weak."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Literal

from pydantic import BaseModel

from graphmem.changes.directory import POINTERS, Names
from graphmem.graph.names import node_key
from graphmem.graph.nodes import Node
from graphmem.text.mentions import rarity, spoken
from graphmem.text.tokens import count_tokens
from graphmem.text.words import query_terms

_TOO_LONG = 120  # tokens of strategy and warnings, where about 50 is the aim


class Finding(BaseModel):
    gene: str
    code: Literal["too_long", "vague_signal", "untriggered", "shadowed", "missing", "conflict"]
    message: str


def lint(names: Names, genes: Sequence[Node], pool: Sequence[Node]) -> list[Finding]:
    """`pool` is every gene in force, these included."""
    signals = {node.key: set(map(spoken, node.props["signals"])) for node in (*pool, *genes)}
    return [
        finding
        for gene in genes
        for finding in chain(
            _length(gene), _vague(gene), _shadowed(gene, pool, signals), _missing(gene, names), _at_odds(gene)
        )
    ]


def untriggered(pool: Sequence[Node]) -> list[Finding]:
    """The genes that no signal picks out, and that no other gene brings along."""
    required = {node_key(name) for gene in pool for name in gene.props["requires"]}
    message = "None of its signals picks out a task, and no gene requires it. Add a phrase that a user would say."
    return [
        Finding(gene=gene.name, code="untriggered", message=message)
        for gene in pool
        if gene.key not in required and all(map(_is_vague, gene.props["signals"]))
    ]


def _length(gene: Node) -> Iterator[Finding]:
    tokens = count_tokens(" ".join([gene.text, *gene.props["constraints"]]))
    if tokens > _TOO_LONG:
        message = f"It takes {tokens} tokens, and a gene works best near 50. Move the detail to a crystal."
        yield Finding(gene=gene.name, code="too_long", message=message)


def _vague(gene: Node) -> Iterator[Finding]:
    for signal in filter(_is_vague, gene.props["signals"]):
        message = f"The signal {signal!r} turns up in all kinds of task. Add the words that set this one apart."
        yield Finding(gene=gene.name, code="vague_signal", message=message)


def _is_vague(signal: str) -> bool:
    return not rarity(signal) or not query_terms(signal)


def _shadowed(gene: Node, pool: Sequence[Node], signals: dict[str, set[str]]) -> Iterator[Finding]:
    """Another gene fires wherever this one does, and not because this one requires it."""
    for other in pool:
        covered = all(any(theirs in ours for theirs in signals[other.key]) for ours in signals[gene.key])
        if covered and other.key != gene.key and other.name not in gene.props["requires"]:
            message = f"Each of its signals also triggers {other.name}. Give it a signal of its own, or merge the two."
            yield Finding(gene=gene.name, code="shadowed", message=message)


def _missing(gene: Node, names: Names) -> Iterator[Finding]:
    for prop, (_, choices) in POINTERS.items():
        for name in gene.props.get(prop, ()) if prop != "promoted_from" else ():  # compaction slims that page away
            if not names.named_by(gene, prop, name):
                kinds = " or ".join(each[0] for each in choices)
                message = f"There is no {kinds} {name!r} yet. Add it, or take it out of {prop.upper()}."
                yield Finding(gene=gene.name, code="missing", message=message)


def _at_odds(gene: Node) -> Iterator[Finding]:
    for name in gene.props["requires"]:
        if node_key(name) in map(node_key, gene.props["conflicts_with"]):
            message = f"It both requires {name} and conflicts with it. Take out one of the two."
            yield Finding(gene=gene.name, code="conflict", message=message)
