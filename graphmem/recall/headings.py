"""Compute each gene's centroid: the mean of its texts, turned away from the genes that they could be taken for."""

import numpy as np
from numpy.typing import NDArray

from graphmem.recall.tables import Runs
from graphmem.search.embedding.calibration import Vectors, unit

_SHARPNESS = 8  # of the softmax, on the scale of closeness
_PULL, _MOST_PULL = 0.14, 1.5  # of one text, and of all of one gene's
_AT_ONCE = 2048


def centroids(wholes: Vectors, signals: Vectors, runs: Runs, scale: float) -> Vectors:
    """Move the genes' means by one step of a softmax classifier. More steps gain nothing.

    Each centroid is as long as the sum of the gene's texts, so that an example can be added to it as one more text.
    """
    own, lengths = _own_texts(wholes, runs.reduce(np.add, signals.T).T)
    texts, owners = np.vstack([own, signals]), np.concatenate([np.arange(len(wholes)), runs.owners])
    pulls = np.minimum(_PULL, _MOST_PULL / (runs.sizes[owners, None] + 1)).astype(np.float32)
    moved = wholes.copy()
    for start in range(0, len(texts), _AT_ONCE):
        some = slice(start, start + _AT_ONCE)
        moved -= _mistakes(_SHARPNESS * scale * texts[some] @ wholes.T, owners[some]).T @ (pulls[some] * texts[some])
    return unit(moved) * lengths


def _own_texts(wholes: Vectors, sums: Vectors) -> tuple[Vectors, Vectors]:
    """Recover the vector of a gene's name and strategy, which is not stored, from its own and its signals' vectors."""
    along = (wholes * sums).sum(axis=1, keepdims=True)
    aside = (sums**2).sum(axis=1, keepdims=True) - along**2
    lengths = along + np.sqrt(np.maximum(1 - aside, 0))
    return wholes * lengths - sums, lengths


def _mistakes(logits: Vectors, owners: NDArray[np.int_]) -> Vectors:
    chances: Vectors = np.exp(logits - logits.max(axis=1, keepdims=True))
    chances /= chances.sum(axis=1, keepdims=True)
    chances[np.arange(len(owners)), owners] -= 1
    return chances
