"""Measures a model's cosines, so that those of different models can be read on one scale.

Many models put all texts in one narrow cone, and subtracting its centre spreads the cosines out. Each language has
its own centre, because a model that knows only one of them puts the other far away.
"""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray

from graphmem.text.words import CJK, UNIT

Vectors = NDArray[np.float32]

_CHINESE = re.compile(f"[{CJK}]")
_FOLDS = 4


@dataclass(frozen=True)
class Sample:
    """Holds a text that we ship. Samples of one `meaning` are paraphrases or translations of each other."""

    text: str
    meaning: int
    chinese: bool


def samples() -> list[Sample]:
    groups = tomllib.loads(files(__package__).joinpath("samples.toml").read_text(encoding="utf-8"))
    return [
        Sample(text, meaning, chinese=position >= len(texts) // 2)
        for meaning, texts in enumerate(groups["paraphrases"] + groups["translations"])
        for position, text in enumerate(texts)
    ]


@dataclass(frozen=True)
class Calibration:
    """Holds the centre of each language's vectors, and the typical cosines once that is subtracted."""

    english: list[float]
    chinese: list[float]
    unrelated: float = 0.0
    paraphrase: float = 1.0

    @classmethod
    def measure(cls, vectors: Vectors, samples: Sequence[Sample]) -> "Calibration":
        """Calibrate a model from its own vectors of the samples."""
        texts = np.array([sample.text for sample in samples])
        meanings = np.array([sample.meaning for sample in samples])
        chinese = np.array([sample.chinese for sample in samples])

        def centres(rows: NDArray[np.bool_]) -> "Calibration":
            return cls(*(unit(vectors[rows & side]).mean(axis=0).tolist() for side in (~chinese, chinese)))

        # Texts look further apart around a centre that they helped to make, so each fold is scored around the others'.
        unrelated: list[float] = []
        paraphrases: list[float] = []
        for fold in range(_FOLDS):
            held_out = meanings % _FOLDS == fold
            centred = centres(~held_out).centred(vectors[held_out], texts[held_out].tolist())
            pairs = np.triu_indices(len(centred), 1)
            cosines = (centred @ centred.T)[pairs]
            alike = np.equal.outer(meanings[held_out], meanings[held_out])[pairs]
            # Within a language, so that a model that knows only one is not measured by its failure to translate.
            one_language = np.equal.outer(chinese[held_out], chinese[held_out])[pairs]
            unrelated.extend(cosines[~alike & one_language])
            paraphrases.extend(cosines[alike & one_language])
        whole = centres(np.ones_like(chinese))
        return replace(whole, unrelated=float(np.median(unrelated)), paraphrase=float(np.median(paraphrases)))

    def centred(self, vectors: Vectors, texts: Sequence[str]) -> Vectors:
        """Subtract from each vector the centre of its text's mix of languages, and scale it to unit length."""
        shares = np.array([[_chinese_share(text)] for text in texts])
        centres = (1 - shares) * np.array(self.english) + shares * np.array(self.chinese)
        return unit(unit(vectors) - centres.astype(np.float32))


def unit(vectors: Vectors) -> Vectors:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-12), dtype=np.float32)


def _chinese_share(text: str) -> float:
    return len(_CHINESE.findall(text)) / max(len(UNIT.findall(text)), 1)
