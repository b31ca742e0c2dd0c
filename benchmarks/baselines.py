"""The two plain ways to search, with nothing of graphmem's ranking."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import bm25s
import numpy as np
import Stemmer
from bm25s.stopwords import STOPWORDS_EN_PLUS

from benchmarks.documents import Document
from benchmarks.tasks import Found, Task
from benchmarks.vectors import Embed, plain_model
from graphmem.search.embedding.calibration import Vectors
from graphmem.text.words import CJK

Scorer = Callable[[str], Vectors]

_RUN = re.compile(rf"([{CJK}]+)|([^\W{CJK}]+)")
_STOP_WORDS = frozenset(STOPWORDS_EN_PLUS)
_stem = Stemmer.Stemmer("english").stemWord


def bm25(task: Task, homes: Path) -> list[Found]:
    """bm25s with its defaults, over English stems and pairs of Chinese characters."""

    def indexed(documents: Sequence[Document]) -> Scorer:
        index = bm25s.BM25()
        texts = ("\n".join([each.title, *(each.signals or [each.text])]) for each in documents)
        index.index([list(_tokens(text)) for text in texts], show_progress=False)
        return lambda text: index.get_scores(list(_tokens(text)) or [""])

    return _answers(task, indexed)


def vectors(task: Task, homes: Path) -> list[Found]:
    return nearest(task, plain_model())


def nearest(task: Task, embed: Embed) -> list[Found]:
    """A document is as near as its nearest passage."""

    def indexed(documents: Sequence[Document]) -> Scorer:
        passages = [each.passages for each in documents]
        matrix = embed([text for texts in passages for text in texts])
        starts = np.cumsum([0, *map(len, passages[:-1])])
        return lambda text: np.maximum.reduceat(matrix @ embed([text])[0], starts)

    return _answers(task, indexed)


def _answers(task: Task, indexed: Callable[[Sequence[Document]], Scorer]) -> list[Found]:
    groups = {each.group for each in task.questions}
    held = {group: [each for each in task.documents if each.group == group] for group in groups}
    scorers = {group: indexed(documents) for group, documents in held.items()}
    answers = []
    for question in task.questions:
        scores = scorers[question.group](question.text)
        best = np.argsort(-scores, kind="stable")[: task.limit]
        answers.append(Found([held[question.group][n].id for n in best], float(scores[best[0]])))
    return answers


def _tokens(text: str) -> Iterator[str]:
    for chinese, word in _RUN.findall(text.lower()):
        if chinese:
            yield from (chinese[n : n + 2] for n in range(max(len(chinese) - 1, 1)))
        elif word not in _STOP_WORDS:
            yield _stem(word)
