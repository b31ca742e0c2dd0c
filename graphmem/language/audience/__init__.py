"""Guesses whom a statement concerns: the person who said it, everybody at work, or only the agent that learned it.

It learns from the model-labelled examples beside this file, which have the same form as the judge's.
"""

from pathlib import Path

from graphmem.language.judgment import passages_of
from graphmem.language.judgment.classifier import Training, embed, load_classifier
from graphmem.language.judgment.examples import read_examples
from graphmem.model.progress import Progress, silent
from graphmem.search.embedding import Embedder
from graphmem.text.sentences import split_sentences

_KINDS = (
    "life",  # the speaker's tastes, health, pay, family and hours
    "manner",  # how the speaker likes to be dealt with, and to work
    "work",
    "finding",  # why something that everybody uses went wrong
    "attempt",  # what an agent tried, and what came of it
)
_NARROWER_ABOVE = 0.4  # below a half, so that doubt gives the narrower scope
_MOST_SENTENCES = 12


def training() -> Training:
    return Training(_KINDS, list(read_examples(__name__)))


class Audience:
    """Reads statements by form and meaning, or by form alone with no embedder. Threads may share one."""

    def __init__(self, embedder: Embedder | None, cache: Path, progress: Progress = silent) -> None:
        self._embedder = embedder
        self._classifier = load_classifier(training(), embedder, cache, progress)

    def is_personal(self, text: str) -> bool:
        """Say whether any sentence tells of the speaker's life, or of how they like things done."""
        return any(each["life"] + each["manner"] > _NARROWER_ABOVE for each in self._chances(text))

    def tells_of_life(self, text: str) -> bool:
        """Say whether any sentence tells of the speaker's life."""
        return any(each["life"] > _NARROWER_ABOVE for each in self._chances(text))

    def is_finding(self, lesson: str) -> bool:
        """Say whether a lesson gives the cause of a fault, and is not just the story of an attempt."""
        chances = self._chances(lesson)
        is_own_story = any(each["attempt"] > _NARROWER_ABOVE for each in chances)
        return not is_own_story and any(each["finding"] > 1 - _NARROWER_ABOVE for each in chances)

    def _chances(self, text: str) -> list[dict[str, float]]:
        """Return the probability of each kind, for each sentence. A long text is read in passages."""
        parts = split_sentences(text)
        if len(parts) > _MOST_SENTENCES:
            parts = [text]
        parts = [passage for part in parts for passage in passages_of(part)]
        pairs = zip(parts, embed(self._embedder, parts), strict=True) if parts else ()
        return [dict(zip(_KINDS, self._classifier.chances(*pair).tolist(), strict=True)) for pair in pairs]
