"""Finds what a user's turn tells, and sorts it into sure, unsure and nothing.

The tagger says what each word is. Nobody chose to keep these words, so doubt means asking the agent.
"""

import re
from dataclasses import dataclass, field, replace
from enum import StrEnum

from graphmem.language.crystal.cues import NEGATION
from graphmem.language.hearing.sensitivity import is_sensitive
from graphmem.language.hearing.tagger import FACTS, LASTING, LIFE, RULES, Tagged, Tagger
from graphmem.language.judgment import asked_to_remember, is_filler, passages_of
from graphmem.search.embedding import Embedder
from graphmem.text.sentences import split_sentences
from graphmem.text.words import CJK, UNIT

# Bounds on the chance that words last. `benchmarks/learning.py` measures them.
_SURE = 0.55
_SURE_OF_A_RULE = 0.8  # of all its words, and not only of a phrase: it would steer every agent
_SURE_OF_A_FACT = 0.9  # likewise: it would overrule the gate
_SURE_BY_SPELLING = 0.8  # without the embedding model
_SURE_APART = 0.7  # of all the words of a statement that is read by itself
_UNSURE = 0.2
_SPARE = 0.8  # a clause beside a statement is left off from this chance of being an errand
_LOOKS_UP = 0.1
_MEANT = 0.5  # the chance from which words count as any other kind
_DOUBT = 0.25  # the same, where a wrong "no" would leak or steer
_PERSONAL = 0.4  # below a half, so that doubt gives the narrower scope

_LONGEST_TURN = 300  # words or Chinese characters
_LONGEST_LIST = 4000  # characters, as are the next two
_LONGEST_SENTENCE = 400
_LONGEST_JOINED = 200
_FEWEST_WORDS = 3
_MOST_READ_APART = 6  # sentences: each costs an embedding
_SELF_CONTAINED = 10  # from this many words, a correction or a sentence with "it" names its own subject

_PASTED = re.compile(
    r"```.*?(?:```|\Z)|^\s*>.*?$|<(\w[\w-]*)[^<>]*>.*?</\1>"
    r"|^\W*(?:(?:from|subject|fwd?|发件人|主题|转发) ?[:：]|forwarded message|original message|dear \w).*",
    re.DOTALL | re.MULTILINE | re.IGNORECASE,
)
_LIST_NUMBER = re.compile(r"^\s*(?:\d+[.)]\s|\d+、|•)", re.MULTILINE)
_CLAUSE_END = re.compile(rf"[,;:]\s|[，；：]|\s[-–—]+\s|\s(?=so\s)|(?<=[{CJK}]) (?=[{CJK}])")
_JOINT = re.compile(
    r"(?:[,;] (?:and|also),?|;| and(?= from now on)) (?:also )?|[，；](?:另外|还有)，?|；|，(?=以后|今后|从现在起|我)"
)
_PRONOUN = re.compile(r"\b(?:it|its|they|them|there|that|this|those|he|she|him|her)\b|[它他她那这]")
_FOR_NOW = re.compile(r"\b(?:for now|today|tonight|this (?:time|once|task|chat))\b|这次|本次|暂时|今[天晚]")
_POINTS_BACK = re.compile(
    r"^(?:\W*\w+\W+){0,2}?(?:it|its|they|their|them|he|she|shes|hes|his|her|hers|him)\b"
    r"|^(?:that|this)(?:'?s| is| was)|^.{0,3}(?<!其)[它他她]",
    re.IGNORECASE | re.ASCII,
)


class Voice(StrEnum):
    """Says how far a statement is the user's own."""

    ALONE = "alone"  # the turn is this statement and nothing else
    BESIDE = "beside"  # the turn says more, and none of it points to another speaker
    RELAYED = "relayed"  # it may be someone else's words


@dataclass(frozen=True)
class Told:
    """One thing that the user may have told, in their own words."""

    text: str
    kind: str  # one of LASTING
    chance: float  # that it lasts
    is_personal: bool
    steers: bool  # it is surely a rule
    asked: bool = False  # the user asked to have it remembered
    needs_context: bool = False  # it makes sense only with the exchange before it


@dataclass(frozen=True)
class Heard:
    """What a turn tells, and what it asks."""

    sure: list[Told] = field(default_factory=list)
    unsure: list[Told] = field(default_factory=list)
    voice: Voice = Voice.RELAYED
    asks: bool = False  # for something to be done
    looks_up: bool = False  # it asks for something that the user may have told
    announces_text: bool = False  # the next turn will be someone else's words
    unsaved: bool = False  # the user asked that it not be kept
    of_last_turn: str = ""  # "unsave" or "secret", if it opens by saying that of the turn before

    @property
    def needs_the_agent(self) -> bool:
        """Say whether something may last that cannot be kept as it was said, or that may be meant as a rule."""
        return bool(self.unsure) or any(each.needs_context or each.steers != (each.kind in RULES) for each in self.sure)

    @property
    def withholds(self) -> bool:
        """Say whether the turn must stay out of all that others read."""
        return self.unsaved or self.of_last_turn == "secret"


def own_words(turn: str) -> str:
    """Return a turn without what is plainly pasted into it: code, block quotes, tagged text and a mail."""
    return _PASTED.sub("\n", turn).strip()


class Listener:
    """Reads turns and statements. Threads may share one."""

    def __init__(self, embedder: Embedder | None) -> None:
        self._tagger = Tagger(embedder)
        self._embedder = embedder if self._tagger.reads_meaning else None

    def hear(self, turn: str) -> Heard:
        """Find what a turn tells. Of a long one, only what its first and last sentences say about memory counts."""
        own = own_words(turn[: 25 * _LONGEST_LIST])
        text = _LIST_NUMBER.sub("", own)
        is_long = len(text) > _LONGEST_LIST or len(UNIT.findall(text)) > _LONGEST_TURN
        whole = self._tagger.tag(self._shortened(text) if is_long else text)
        if not (sentences := whole.sentences()):
            return Heard()
        sentences, only_states = (sentences, False) if is_long else _read_apart(sentences, self._tagger)
        told = _told(sentences)
        if is_long:
            told = [each for each in told if each.asked and _beside_the_request(sentences[0]) is not None]

        meant = [kind for kind in ("unsave", "secret") if sentences[0].peak(kind) > _MEANT]
        of_last_turn = meant[0] if meant and not told and not re.search("[:：]", sentences[0].text) else ""
        if any(clause.peak("unsave") > _MEANT for each in whole.sentences() for clause in each.split(_CLAUSE_END)):
            return Heard(unsaved=True, of_last_turn=of_last_turn)
        if whole.peak("once") > _MEANT:
            told = [each for each in told if each.kind in FACTS or each.asked]
        sure = [each for each in told if each.chance >= (_SURE if self._tagger.reads_meaning else _SURE_BY_SPELLING)]
        return Heard(
            sure,
            [each for each in told if each not in sure],
            Voice.RELAYED if own != turn.strip() else Voice.BESIDE if only_states else _voice(whole, told),
            asks=any(each.mean("request") > _DOUBT for each in sentences),
            looks_up=not is_long and whole.peak("lookup") > _LOOKS_UP,
            announces_text=text.endswith((":", "：")) or whole.peak("preface") > _DOUBT,
            of_last_turn=of_last_turn,
        )

    def is_personal(self, text: str) -> bool:
        """Say whether any sentence tells of the speaker's life, or of how they like to be dealt with."""
        return any(map(_is_personal, self._sentences(text))) or self.is_sensitive(text)

    def tells_of_life(self, text: str) -> bool:
        """Say whether any sentence tells of the speaker's life."""
        return any(map(_tells_of_life, self._sentences(text))) or self.is_sensitive(text)

    def is_sensitive(self, text: str) -> bool:
        """Say whether a text reveals a private matter. Without the default model, only the tagger can tell."""
        return self._embedder is not None and is_sensitive(text, self._embedder)

    def states_a_fact(self, text: str) -> bool:
        """Say whether a text is surely a fact and nothing else."""
        return self._tagger.reads_meaning and all(each.mean(*FACTS) > _SURE_OF_A_FACT for each in self._sentences(text))

    def is_finding(self, lesson: str) -> bool:
        """Say whether a lesson gives the cause of a fault, and is not just the story of an attempt."""
        sentences = self._sentences(lesson)
        is_story = any(each.mean("attempt") > _DOUBT for each in sentences)
        return not is_story and any(each.mean("finding") > _MEANT for each in sentences)

    def _shortened(self, text: str) -> str:
        """Return the first and last sentences of a long turn, or all of a list that the user asks to have kept."""
        first, *rest = (each[:_LONGEST_SENTENCE] for each in split_sentences(text) or [""])
        if len(text) <= _LONGEST_LIST and first and _beside_the_request(self._tagger.tag(first)) is not None:
            return text
        return "\n".join([first, *rest[-1:]])

    def _sentences(self, text: str) -> list[Tagged]:
        found = [each for passage in passages_of(text) for each in self._tagger.tag(passage).sentences()]
        return [each for each in found if _length(each.text) >= _FEWEST_WORDS] or found  # "We moved!" says too little


def _read_apart(sentences: list[Tagged], tagger: Tagger) -> tuple[list[Tagged], bool]:
    """Tag again, each by itself, statements of different kinds or audiences. Say too whether the turn has nothing else.

    Read together, a rule after a fact looks like more of it, or like a quotation.
    """
    if len(sentences) > _MOST_READ_APART or all(each.peak(*LASTING) < _UNSURE for each in sentences):
        return sentences, False
    parts = [part for each in sentences for part in _halves(each, tagger)]
    alone = [_by_itself(each, tagger) for each in parts] if len(parts) > 1 else []
    if len({_sort(each) for each in alone if each}) < 2:
        return sentences, False
    only_states = all(alone)
    pairs = zip(parts, alone, strict=True)
    return [new if new and (only_states or old.mean(*LASTING) > _MEANT) else old for old, new in pairs], only_states


def _halves(sentence: Tagged, tagger: Tagger) -> list[Tagged]:
    """Cut a sentence in two if it joins statements of different sorts, and is not just a rule with its reason."""
    start, end = sentence.spans[0][0], sentence.spans[-1][1]
    if (joint := _JOINT.search(sentence.whole, start, end)) and sentence.mean(*RULES) < _SURE_OF_A_RULE:
        halves = [sentence.between(start, joint.start()), sentence.between(joint.end(), end)]
        first, second = (_by_itself(each, tagger) for each in halves)
        if first and second and _sort(first) != _sort(second) and not _PRONOUN.search(second.text):
            return halves
    return [sentence]


def _by_itself(words: Tagged, tagger: Tagger) -> Tagged | None:
    """Tag words without those around them. Return None unless they surely are a statement that stands alone.

    What seemed personal stays so, since "The sessions are on Tuesdays" may follow "I'm on chemo".
    """
    if not words or _is_errand(words) or _POINTS_BACK.search(words.text):
        return None
    if words.peak("save") > _MEANT and asked_to_remember(words.text) is None:  # it may ask that of other words
        return None
    alone = replace(words, chances=tagger.tag(words.text).chances)
    is_sure = max(alone.mean(*FACTS, "save"), alone.mean(*RULES, "save")) >= _SURE_APART
    may_be_private = _tells_of_life(words) and not _is_personal(alone)
    is_still_a_rule = words.mean(*RULES) > _SURE_OF_A_FACT and _group(alone) != RULES
    return alone if is_sure and not (may_be_private or is_still_a_rule) else None


def _sort(words: Tagged) -> tuple[tuple[str, ...], bool]:
    """Return what decides where a statement is kept: its group of kinds, and whether it is personal."""
    return _group(words), _is_personal(words)


def _told(sentences: list[Tagged]) -> list[Told]:
    """List what the sentences tell. A fact that leans on the sentence before, as "it runs…" does, takes that along."""
    found: dict[int, Told] = {}
    asked = _asked_for(sentences)
    for n, sentence in enumerate(sentences):
        part = asked.get(n) or _lasting_part(sentence)
        if not part or len(part.text) > _LONGEST_SENTENCE:
            continue
        group = _group(part)
        text, chance = part.text.strip(",;:，；：-–— "), 1 if n in asked else part.peak(*LASTING)
        if text.endswith(("?", "？")) or (group == RULES and _FOR_NOW.search(text.lower())):
            chance = min(chance, _UNSURE)
        steers = group == RULES and (n in asked or part.mean(*RULES) >= _SURE_OF_A_RULE)
        if group == RULES and not steers and len(sentences) > 1 and part.mean("request") > _DOUBT:
            chance = min(chance, _UNSURE)  # an errand beside a rule can look like one
        told = Told(text, part.likeliest(group), chance, _is_personal(part), steers, n in asked, "correction" in group)
        before = sentences[n - 1] if n and _on_one_line(sentences[n - 1], sentence) else None
        leans = group == FACTS and bool(_POINTS_BACK.search(text))
        if before and group == FACTS and (last := found.get(n - 1)) and _belong_together(last, told, leans=leans):
            told = replace(found.pop(n - 1), text=_joined(last.text, text), chance=max(last.chance, chance))
        elif leans and before and before.peak("save", "quoted") < _MEANT and len(before.text) <= _LONGEST_JOINED:
            told = replace(told, text=_joined(before.text, text), is_personal=told.is_personal or _is_personal(before))
        elif leans:
            told = replace(told, needs_context=True)
        found[n] = replace(told, needs_context=told.needs_context and _length(told.text) < _SELF_CONTAINED)
    return [each for each in found.values() if each.steers or each.needs_context or _length(each.text) >= _FEWEST_WORDS]


def _group(words: Tagged) -> tuple[str, ...]:
    """Return the likeliest group of lasting kinds."""
    return max((FACTS, RULES, ("correction",)), key=lambda kinds: words.mean(*kinds))


def _lasting_part(sentence: Tagged) -> Tagged | None:
    """Return a sentence that lasts without the errand at its end, as in "I'm away on Friday, so move the call".

    It is cut only between clauses, since a cut inside one may turn its meaning round. An errand before a fact stays,
    since it often names the subject.
    """
    clauses = sentence.split(_CLAUSE_END)
    lasting = [n for n, each in enumerate(clauses) if each.peak(*LASTING) >= _UNSURE and not _is_opening(each)]
    if not lasting:
        return None
    first, last = 0, len(clauses) - 1
    while last > lasting[-1] and _is_errand(clauses[last]):
        last -= 1
    is_rule = clauses[lasting[0]].mean(*RULES) > _MEANT
    while is_rule and first < lasting[0] and _is_errand(clauses[first]):
        first += 1
    return sentence.between(clauses[first].spans[0][0], clauses[last].spans[-1][1])


def _is_opening(words: Tagged) -> bool:
    """Say whether these words are only an "ok", a request to remember, or both."""
    rest = _beside_the_request(words) if words else None
    return is_filler((words if rest is None else rest).text)


def _is_errand(clause: Tagged) -> bool:
    """Say whether a clause only asks or greets. A remark stays, since "but not any more" may look like one."""
    return clause.mean("request", "question", "lookup", "secret") > _SPARE or is_filler(clause.text)


def _length(text: str) -> float:
    """Count a text's words, with three Chinese characters as two."""
    return sum(1 if word.isascii() or len(word) > 1 else 2 / 3 for word in UNIT.findall(text))


def _on_one_line(first: Tagged, second: Tagged) -> bool:
    return "\n" not in first.whole[first.spans[-1][1] : second.spans[0][0]]


def _is_personal(words: Tagged) -> bool:
    return _tells_of_life(words) or words.mean("manner") > _PERSONAL


def _tells_of_life(words: Tagged) -> bool:
    return words.mean(LIFE) > _PERSONAL or words.peak("personal") > _MEANT


def _belong_together(first: Told, second: Told, *, leans: bool) -> bool:
    """Say whether two facts in a row are better kept as one: a short second sentence seldom names its subject."""
    is_short = len(first.text + second.text) <= _LONGEST_JOINED and first.is_personal == second.is_personal
    return first.kind in FACTS and (leans or (is_short and not second.asked))


def _joined(first: str, second: str) -> str:
    return first + " " * first[-1].isascii() + second


def _asked_for(sentences: list[Tagged]) -> dict[int, Tagged]:
    """Find the words that the user asked to have remembered, by the number of their sentence.

    They stand beside the request. If it stands alone, they follow an opening one or a colon, and else come before it.
    """
    asked: dict[int, Tagged] = {}
    for n, sentence in enumerate(sentences):
        if (rest := _beside_the_request(sentence)) is None:
            continue
        if len(UNIT.findall(rest.text)) >= _FEWEST_WORDS and not rest.text.endswith((":", "：")):
            asked[n] = rest
        elif n == 0 or sentence.text.endswith((":", "：")):
            following = enumerate(sentences[n + 1 :], n + 1)
            asked |= {m: each for m, each in following if each.mean("request", "question", "quoted") < _SPARE}
        else:
            asked.setdefault(n - 1, sentences[n - 1])
    return {n: each for n, each in asked.items() if not (is_filler(each.text) or each.text.endswith(("?", "？")))}


def _beside_the_request(sentence: Tagged) -> Tagged | None:
    """Return a sentence's other words, or None if it does not ask to remember. "Remember that" needs no guess."""
    if (said := asked_to_remember(sentence.text)) is not None:
        return sentence.between(sentence.spans[-1][1] - len(said), sentence.spans[-1][1])
    saves = {n: chance for n, chance in enumerate(sentence.each("save")) if sentence[n : n + 1].text.isalnum()}
    rest = [n for n, chance in saves.items() if chance <= _MEANT]
    if len(rest) == len(saves):
        return None
    return sentence[rest[0] : rest[-1] + 1] if rest else sentence[:0]


def _voice(whole: Tagged, told: list[Told]) -> Voice:
    """Say whose words a turn holds, and whether it is one statement with nothing but an "ok" or "remember" around."""
    if whole.peak("quoted") > _DOUBT:
        return Voice.RELAYED
    start = whole.whole.find(told[0].text) if len(told) == 1 else -1
    if start < 0 or len(split_sentences(told[0].text)) > 1:
        return Voice.BESIDE
    before, after = whole.between(0, start), whole.between(start + len(told[0].text), len(whole.whole))
    if NEGATION.search(after.text):  # "… No thanks."
        return Voice.RELAYED
    return Voice.ALONE if _is_opening(before) and _is_opening(after) else Voice.BESIDE
