"""A softmax regression from a text's form and meaning to its kind, fitted once for each embedder and cached."""

import hashlib
import zipfile
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from graphmem.language.judgment.examples import Example
from graphmem.language.judgment.features import features
from graphmem.model.progress import Progress
from graphmem.search.embedding import Embedder

Matrix = NDArray[np.floating[Any]]

SHIPPED = Path(__file__).with_name("fitted")
"""The weights for the default model, which spare a first start minutes. `scripts/fit_gate.py` renews them."""

_PENALTY = 0.03
_MEANING_WEIGHT = 0.7  # below 1, so that a statement's topic counts for less than its form
_BATCH = 128
_TASK = "Teaching the write gate"


class Training(NamedTuple):
    """What one classifier learns from: the kinds that it tells apart, and examples of each."""

    kinds: Sequence[str]
    examples: Sequence[Example]


@dataclass(frozen=True)
class Classifier:
    rows: dict[str, int]  # each feature's row of `form`
    form: Matrix
    meaning: Matrix  # a row for each dimension of the embedder; none without one

    def chances(self, text: str, vector: Matrix) -> Matrix:
        """Return the probability of each kind, in the order of its training."""
        known = {self.rows[name]: value for name, value in features(text).items() if name in self.rows}
        return _softmax(np.fromiter(known.values(), np.float32) @ self.form[list(known)] + vector @ self.meaning)

    @classmethod
    def fit(cls, training: Training, vectors: Matrix) -> Self:
        from scipy import optimize, sparse  # slow to import, and needed only this once

        kinds, examples = training
        described = [features(example.text) for example in examples]
        uses = Counter(name for one in described for name in one)
        rows = {name: row for row, name in enumerate(name for name, count in uses.items() if count > 1)}
        cells = [
            (value, i, rows[name]) for i, one in enumerate(described) for name, value in one.items() if name in rows
        ]
        values, down, across = map(np.array, zip(*cells, strict=True))
        form = sparse.csr_array((values, (down, across)), shape=(len(examples), len(rows)))
        meaning = _MEANING_WEIGHT * vectors.astype(float)
        truth = np.array([[example.kind == kind for kind in kinds] for example in examples])

        def loss(flat: Matrix) -> tuple[float, Matrix]:
            weights = flat.reshape(-1, len(kinds))
            chances = _softmax(form @ weights[: len(rows)] + meaning @ weights[len(rows) :])
            slope = np.vstack([form.T @ (chances - truth), meaning.T @ (chances - truth)])
            return _PENALTY / 2 * flat @ flat - np.log(chances[truth]).sum(), slope.ravel() + _PENALTY * flat

        start = np.zeros((len(rows) + vectors.shape[1]) * len(kinds))
        with threadpool_limits(1):  # on a busy machine, BLAS's threads make this many times slower
            best = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-5})
        weights = best.x.reshape(-1, len(kinds)).astype(np.float32)
        return cls(rows, weights[: len(rows)], _MEANING_WEIGHT * weights[len(rows) :])

    @classmethod
    def read(cls, path: Path) -> Self:
        with path.open("rb") as file, np.load(file) as saved:
            return cls({name: row for row, name in enumerate(saved["names"].tolist())}, saved["form"], saved["meaning"])

    def write(self, path: Path) -> None:
        """Whole or not at all, so that another process never reads half a file."""
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=path.parent) as folder:
            draft = Path(folder, path.name)
            np.savez_compressed(draft, names=list(self.rows), form=self.form, meaning=self.meaning)
            draft.replace(path)


def load_classifier(training: Training, embedder: Embedder | None, cache: Path, progress: Progress) -> Classifier:
    """Load the weights as shipped or cached, or fit them now. A damaged or read-only cache costs only that time."""
    name = weights_name(training, embedder)
    path = cache / "judgment" / name
    for saved in (SHIPPED / name, path):
        with suppress(OSError, EOFError, ValueError, KeyError, zipfile.BadZipFile):
            return Classifier.read(saved)
    texts, batches = [example.text for example in training.examples], []
    for done in range(0, len(texts), _BATCH):
        progress(_TASK, done, len(texts))
        batches.append(embed(embedder, texts[done : done + _BATCH]))
    classifier = Classifier.fit(training, np.vstack(batches))
    with suppress(OSError):
        classifier.write(path)
    progress(_TASK, len(texts), len(texts))
    return classifier


def embed(embedder: Embedder | None, texts: list[str]) -> Matrix:
    """With no embedder, vectors of no dimensions: the same sums then run on form alone."""
    vectors: Matrix = embedder.embed(texts) if embedder else np.zeros((len(texts), 0), np.float32)
    return vectors


def weights_name(training: Training, embedder: Embedder | None) -> str:
    """Name the file of weights by all that they depend on, the code that makes them included."""
    recipe = [(files(__package__) / name).read_text("utf-8") for name in ("cues.toml", "features.py", "classifier.py")]
    return hashlib.sha256(repr((embedder and embedder.id, training, recipe)).encode()).hexdigest()[:24] + ".npz"


def _softmax(scores: Matrix) -> Matrix:
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    chances: Matrix = odds / odds.sum(axis=-1, keepdims=True)
    return chances
