"""Reads a user's turn clause by clause, and sorts what it tells into sure, unsure and nothing.

One classifier gives each clause its kind. Nobody chose to keep these words, so doubt means asking the agent.
"""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from statistics import mean

from graphmem.language.hearing.examples import ABOUT_MEMORY, FACTS, KINDS, LASTING, RULES, training
from graphmem.language.judgment import asked_to_remember, is_filler
from graphmem.language.judgment.classifier import Classifier, embed, load_classifier
from graphmem.language.voice import FOR_NOW, is_worded_to_last, own_words
from graphmem.model.progress import Progress, silent
from graphmem.search.embedding import Embedder
from graphmem.text.sentences import split_sentences
from graphmem.text.words import UNIT

# Bounds on the chance that a clause lasts. `benchmarks/listening.py` measures them.
SURE = 0.7
VERY_SURE = 0.8  # with no embedding model
UNSURE = 0.3
WORTH_EMBEDDING = 0.25  # by form alone; most turns have no such clause, and so cost no embedding
TASK_TALK_WEIGHT = 1.5  # how far the log-odds fall when the rest of the turn is all details and questions
_MEANT = 0.6  # the chance from which a clause counts as a request, or as words about memory

_LONGEST_TURN = 2000  # characters
_LONGEST_SENTENCE = 400
_MOST_SENTENCES = 12
_MOST_CUTS = 3
_FEWEST_WORDS = 3  # or Chinese characters

_CUT = re.compile(r"[,;:]\s+|[，；：]|\s[-–—]+\s|\s(?=so\s)|(?<=[一-鿿]) (?=[一-鿿])")
_LIST_NUMBER = re.compile(r"^\s*(?:\d+[.)]\s|\d+、|•)", re.MULTILINE)
_POINTS_BACK = re.compile(
    r"^(?:\W*\w+\W+){0,2}?(?:it|its|they|their|them|he|she|his|her|him)\b"
    r"|^(?:that|this)(?:'s| is| was)|^.{0,3}(?<!其)[它他她]",
    re.IGNORECASE | re.ASCII,
)


@dataclass(frozen=True)
class Told:
    """One thing that the user may have told, in their own words."""

    text: str
    kind: str  # one of LASTING
    chance: float  # that it lasts
    asked: bool = False  # the user asked to have it remembered
    needs_context: bool = False  # it makes sense only with the exchange before it


@dataclass(frozen=True)
class Heard:
    """What a turn tells, and what it asks."""

    sure: list[Told] = field(default_factory=list)
    unsure: list[Told] = field(default_factory=list)
    asks: bool = False  # for something to be done
    unsaved: bool = False  # the user asked that it not be kept
    of_last_turn: str = ""  # "unsave" or "secret", if it opens by saying that of the turn before

    @property
    def withholds(self) -> bool:
        """Say whether the turn must stay out of all that others read."""
        return self.unsaved or self.of_last_turn == "secret"


class _Chances(dict[str, float]):
    """The probability of each kind, for one clause."""

    def of(self, *kinds: str) -> float:
        return sum(self[kind] for kind in kinds)

    def likeliest(self, kinds: Sequence[str]) -> str:
        """Return the likeliest of these kinds. The judge's plain `fact` does not say whose it is, so it never is."""
        return max((kind for kind in kinds if kind != "fact"), key=self.__getitem__)


class Listener:
    """Hears turns by form and meaning, or by form alone with no embedder. Threads may share one."""

    def __init__(self, embedder: Embedder | None, cache: Path, progress: Progress = silent) -> None:
        examples = training()
        self._embedder = embedder
        self._by_form = load_classifier(examples, None, cache, progress)
        self._by_meaning = load_classifier(examples, embedder, cache, progress) if embedder else None

    def hear(self, turn: str) -> Heard:
        """Find what a turn tells. Pasted text is left out, and of a long turn only words about memory count."""
        own = _LIST_NUMBER.sub("", own_words(turn[: 50 * _LONGEST_TURN]))
        sentences = [each for each in split_sentences(own) if not is_filler(each)]
        is_long = len(own) > _LONGEST_TURN or len(sentences) > _MOST_SENTENCES
        read = cache(self._read)
        if is_long and len(sentences) > 1:
            is_list = read(sentences[0])["save"] > _MEANT and len(own) <= 2 * _LONGEST_TURN
            sentences = sentences[: 3 * _MOST_SENTENCES] if is_list else [sentences[0], sentences[-1]]
        reading = _Reading(sentences, read)
        told = [each for each in reading.told(is_long=is_long) if each.chance >= UNSURE]
        opening = reading.about_memory[0] if sentences else ""
        is_bare = opening in ("unsave", "secret") and not told and not re.search("[:：]", sentences[0])
        of_last_turn = opening if is_bare and read(sentences[0])[opening] > _MEANT else ""
        if "unsave" in reading.about_memory:
            return Heard(unsaved=True, of_last_turn=of_last_turn)
        least = SURE if self._embedder else VERY_SURE
        sure = [each for each in told if each.chance >= least]
        return Heard(sure, [each for each in told if each not in sure], reading.asks(), of_last_turn=of_last_turn)

    def _read(self, clause: str) -> _Chances:
        clause = clause[:_LONGEST_SENTENCE]
        chances = _classify(self._by_form, None, clause)
        if self._by_meaning and chances.of(*LASTING, *ABOUT_MEMORY) >= WORTH_EMBEDDING:
            by_meaning = _classify(self._by_meaning, self._embedder, clause)
            both = {kind: math.sqrt(chances[kind] * by_meaning[kind]) for kind in KINDS}  # a topic alone is no sign
            return _Chances({kind: each / (sum(both.values()) or 1) for kind, each in both.items()})
        return chances


def _classify(classifier: Classifier, embedder: Embedder | None, clause: str) -> _Chances:
    return _Chances(zip(KINDS, classifier.chances(clause, embed(embedder, [clause])[0]).tolist(), strict=True))


class _Reading:
    """Reads the sentences of one turn in the light of each other."""

    def __init__(self, sentences: list[str], read: Callable[[str], _Chances]) -> None:
        self._sentences, self._read = sentences, read
        self.about_memory = [self._about_memory(each) for each in sentences]
        self._bare_saves = {n for n, each in enumerate(sentences) if self._is_bare_save(each)}

    def asks(self) -> bool:
        """Say whether the turn asks for something to be done."""
        return any(max(each, key=each.__getitem__) == "request" for each in map(self._read, self._sentences))

    def told(self, *, is_long: bool) -> list[Told]:
        """List what each sentence tells. One that points back, as "it runs…" does, takes the one before with it."""
        found: dict[int, Told] = {}
        words = [asked_to_remember(each) or each for each in self._sentences]
        for n, sentence in enumerate(self._sentences):
            if not (told := self._told_in(n, is_long=is_long)):
                continue
            if told.kind not in RULES and _POINTS_BACK.search(told.text):
                if n == 0 or self.about_memory[n - 1] == "save":
                    told = replace(told, needs_context=True)
                elif told.chance >= UNSURE and len(words[n - 1]) + len(sentence) <= _LONGEST_SENTENCE:
                    before = found.get(n - 1)
                    if before and before.kind in FACTS and before.chance <= max(told.chance, SURE):
                        del found[n - 1]
                    told = replace(told, text=f"{words[n - 1]} {told.text}", needs_context=False)
            found[n] = told
        return list(found.values())

    def _told_in(self, n: int, *, is_long: bool) -> Told | None:
        sentence, chances = self._sentences[n], self._read(self._sentences[n])
        is_bare = n in self._bare_saves or (chances.of(*ABOUT_MEMORY) > _MEANT and not asked_to_remember(sentence))
        if is_bare or sentence.endswith((":", "：")):
            return None
        if (asked := self._asked_for(n)) and not (is_long and n and self.about_memory[0] != "save"):
            return Told(asked, self._read(asked).likeliest([*FACTS, *RULES]), 1, asked=True)
        if is_long or len(sentence) > _LONGEST_SENTENCE:
            return None
        told = self._best_part(sentence)
        is_for_now = "once" in self.about_memory
        if told.kind in RULES and (is_for_now or FOR_NOW.search(sentence)):
            return None
        if told.kind in FACTS and _is_short(told.text):
            return None
        others = [self._read(each).of("detail", "question") for each in self._sentences if each != sentence]
        odds = told.chance / max(1 - told.chance, 1e-6) * math.exp(-TASK_TALK_WEIGHT * mean(others or [0]))
        # An order may be for this task alone, unless its words say otherwise or it is what the user says of themselves.
        is_preference = told.kind == "manner" and sentence.lower().startswith(("i ", "我"))
        is_doubtful = is_for_now or (told.kind in RULES and not is_preference and not is_worded_to_last(sentence))
        return replace(told, chance=min(odds / (1 + odds), UNSURE if is_doubtful else 1))

    def _asked_for(self, n: int) -> str:
        """Return the words of a sentence that the user asked to have remembered: in it, before it or right after."""
        sentence = self._sentences[n]
        if sentence.endswith(("?", "？")) or n in self._bare_saves:
            return ""
        if inside := asked_to_remember(sentence):
            return inside
        if self.about_memory[n] == "save":
            return next((start for start, end in _halves(sentence) if self._read(end)["save"] > _MEANT), "")
        opens = [m for m in self._bare_saves if m == 0 or self._sentences[m].endswith((":", "："))]
        return sentence if any(m < n for m in opens) or (n + 1 in self._bare_saves and n + 1 not in opens) else ""

    def _is_bare_save(self, sentence: str) -> bool:
        """Say whether a sentence only asks to remember others, as "Remember these:" and "记住这个" do."""
        inside = asked_to_remember(sentence) or ""
        return self._read(sentence)["save"] > _MEANT and (_is_short(inside) or inside.endswith((":", "：")))

    def _best_part(self, sentence: str) -> Told:
        """Read a sentence whole, or find the fact inside it, as in "I'm away on Friday, so move the call".

        A rule is never cut, since the rest may be its condition.
        """
        whole = self._read(sentence)
        kind = max((FACTS, RULES, ("correction",)), key=lambda kinds: whole.of(*kinds))
        chance = 0 if sentence.endswith(("?", "？")) else whole.of(*LASTING)
        best = Told(sentence, whole.likeliest(kind), chance, needs_context="correction" in kind)
        if kind != FACTS and best.chance >= SURE:
            return best
        for start, end in _halves(sentence):
            for part, rest in ((start, end), (end, start)):
                if _is_short(part) or part[-1] in "?？" or (chances := self._read(part)).of(*FACTS) < UNSURE:
                    continue
                is_errand = self._read(rest).of("request", "question") > _MEANT and not _is_short(rest)
                if not (is_errand or self._read(rest)["remark"] > _MEANT):
                    continue
                is_spare = is_errand or _is_short(rest)  # "FYI" can go, but "Speaking of films" names the subject
                lasts = chances.of(*FACTS) + min(chances.of(*RULES), chances.of(*FACTS) / 2)  # a habit reads as both
                if lasts > min(best.chance, SURE if is_spare else 1):
                    best = Told(part if is_spare else sentence, chances.likeliest(FACTS), lasts)
        return best

    def _about_memory(self, sentence: str) -> str:
        """Return which of ABOUT_MEMORY a sentence is, or begins or ends with, if any."""
        halves = _halves(sentence)
        for clause in (sentence, *((halves[-1][1], halves[0][0]) if halves else ())):
            chances = self._read(clause)
            if chances[kind := chances.likeliest(ABOUT_MEMORY)] > _MEANT:
                return kind
        return ""


def _is_short(clause: str) -> bool:
    return len(UNIT.findall(clause)) < _FEWEST_WORDS


def _halves(sentence: str) -> list[tuple[str, str]]:
    """Cut a sentence in two at each of its first breaks between clauses, and at its last."""
    cuts = list(_CUT.finditer(sentence[:_LONGEST_SENTENCE]))
    cuts[_MOST_CUTS - 1 : -1] = []
    return [(sentence[: cut.start()], sentence[cut.end() :]) for cut in cuts]
