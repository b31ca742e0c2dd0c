"""Matches a question's words with texts in the other of English and Chinese, through a dictionary.

It only scores again what meaning has found, so the stores hold no translations and run no further search.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from anyascii import anyascii

from graphmem.model.nodes import Props
from graphmem.search.bm25 import Bm25, idf, informativeness, mean_length, terms_at_ends
from graphmem.search.dictionary import CHINESE, ROOT, chinese_words, foreign_names, glosses
from graphmem.search.seeds import Seed, is_latin
from graphmem.search.sounds import sound_alike
from graphmem.text.words import commonness, query_terms

# `benchmarks/languages.py` measures these.
_MOST_SEEDS = 60
_BM25 = Bm25(k1=1.2, b=0.5)
_WEIGHT_OF_CHARACTER = 0.5  # a character that stands alone has many senses
_WEIGHT_OF_ABSENT_WORD = 0.25
_PADDING = 1.5  # in rare words: it is added to what is asked, since a short question is soon matched by chance
# The share that unrelated texts hold too. All the senses of a Chinese text's words cover much of English.
_CHANCE_IN_ENGLISH = 0.12
_CHANCE_IN_CHINESE = 0.17
_RARE_ZIPF = 3
_RARE_NAME_ZIPF = 4.3
_LONG_WORD = re.compile("[A-Za-z]{5,}")
_CAPITALISED = re.compile(r"\b[A-Z][a-z]{3,}")
_TWO_NAMES = re.compile(r"(?=\b([A-Z][a-z]+ [A-Z][a-z]+))")


class _Held(NamedTuple):
    """Says how often a text holds each of the question's words, and by which of its own words."""

    counts: dict[str, float]
    by: list[str]

    def add_name(self, words: Sequence[str], spelt: str) -> None:
        """Count the words of a name that the text holds in this spelling."""
        self.by.extend(query_terms(spelt))
        for word in words:
            self.counts[word] += 1


def with_translations(text: str, seeds: Sequence[Seed[Props]]) -> list[Seed[Props]]:
    """Give each seed that is in the other language the share of the question that it holds in translation."""
    in_chinese = bool(CHINESE.search(text))
    foreign = [
        seed
        for seed in seeds
        if seed.meaning is not None
        and (in_chinese or (not seed.node.text.isascii() and CHINESE.search(seed.node.text)))
        and is_latin(seed.terms) == in_chinese
    ]
    if not foreign:
        return list(seeds)
    nearest = sorted(foreign, key=lambda seed: (-seed.evidence, seed.node.text))[:_MOST_SEEDS]
    asked = terms_at_ends(
        [*filter(str.isascii, query_terms(text)), *filter(glosses, dict.fromkeys(chinese_words(text)))]
    )
    names = {name: words for name, words in _names(text, asked).items() if words}
    held = [(_in_english if in_chinese else _in_chinese)(asked, names, seed) for seed in nearest]

    weights = {word: _weight(word, [each.counts.get(word, 0) for each in held]) for word in asked}
    whole, usual = sum(weights.values()) + _PADDING, mean_length([seed.terms for seed in nearest])
    scored = {seed.node.id: replace(seed, translated=0) for seed in foreign}
    for seed, (counts, by) in zip(nearest, held, strict=True):
        total = sum(_BM25.term_score(n, len(seed.terms), usual, weights.get(word, 0)) for word, n in counts.items())
        share = total / whole - (_CHANCE_IN_ENGLISH if in_chinese else _CHANCE_IN_CHINESE)
        scored[seed.node.id] = replace(seed, translated=max(share, 0), translations=tuple(dict.fromkeys(by)))
    return [scored.get(seed.node.id, seed) for seed in seeds]


def _names(text: str, asked: Sequence[str]) -> dict[str, list[str]]:
    """Find what may be a name that the dictionary lacks, each with the question's words that it is made of."""
    if CHINESE.search(text):
        return {name: [word for word in asked if word in name] for name in foreign_names(text)}
    words = _LONG_WORD.findall(text := anyascii(text))
    rare = (each for each in words if commonness(each.lower()) < (_RARE_NAME_ZIPF if each.istitle() else _RARE_ZIPF))
    return {name: [*filter(asked.__contains__, query_terms(name))] for name in (*rare, *_TWO_NAMES.findall(text))}


def _in_english(asked: Sequence[str], names: Mapping[str, list[str]], seed: Seed) -> _Held:
    """Look in an English text for the glosses of a Chinese question's words, and for the sounds of its names."""
    own, held = _by_root(seed.terms), _Held(defaultdict(float), [])
    for word in asked:
        for root, weight in ({word[:ROOT]: 1} if word.isascii() else glosses(word)).items():
            if found := own.get(root):
                held.counts[word] += weight * len(found)
                held.by.extend(found)
    theirs = _CAPITALISED.findall(anyascii(f"{seed.node.name}\n{seed.node.text}")) if names else []
    for name, words in names.items():
        if alike := next((each for each in theirs if sound_alike(each, name)), None):
            held.add_name(words, alike)
    return held


def _in_chinese(asked: Sequence[str], names: Mapping[str, list[str]], seed: Seed) -> _Held:
    """Look for an English question's terms among the glosses of a Chinese text, and for its names by their sounds."""
    text, wanted = f"{seed.node.name}\n{seed.node.text}", _by_root(asked)
    held = _Held(defaultdict(float, Counter(filter(set(asked).__contains__, seed.terms))), [])
    for word, count in Counter(chinese_words(text)).items():
        for root in wanted.keys() & glosses(word).keys():
            for term in wanted[root]:
                held.counts[term] += count * glosses(word)[root] * _trust(word)
                held.by.extend(query_terms(word))
    pinyin, theirs = (anyascii(" ".join(CHINESE.findall(text))).lower(), foreign_names(text)) if names else ("", [])
    for name, words in names.items():
        if name.replace(" ", "").lower() in pinyin:
            held.add_name(words, name)
        elif _CAPITALISED.fullmatch(name) and (alike := next((run for run in theirs if sound_alike(name, run)), None)):
            held.add_name(words, alike)
    return held


def _by_root(terms: Sequence[str]) -> dict[str, list[str]]:
    grouped = defaultdict(list)
    for term in terms:
        grouped[term[:ROOT]].append(term)
    return grouped


def _weight(word: str, counts: Sequence[float]) -> float:
    """Weigh a word of the question from 0 to 1, by how rare it is among these texts and in the language at large."""
    holders = round(sum(min(count, 1) for count in counts))
    rarity = idf(holders, len(counts)) / idf(1, len(counts)) * (1 if any(counts) else _WEIGHT_OF_ABSENT_WORD)
    return rarity * informativeness(word) ** 2 * _trust(word)


def _trust(word: str) -> float:
    return _WEIGHT_OF_CHARACTER if len(word) == 1 else 1
