"""Narrows a packet's candidates to the few worth an agent's attention. A wrong item is worse than none."""

from collections.abc import Iterator, Sequence
from functools import cache

from graphmem.experience.model import EPISODE, EXPERIENCE, TRACE, WORLD_MODEL
from graphmem.model.nodes import Kind
from graphmem.pages.model import CRYSTAL
from graphmem.recall.replies import Item, Section
from graphmem.settings import Settings
from graphmem.skills.model import SKILL
from graphmem.text.markdown.passages import plain
from graphmem.text.words import UNIT, fold, jaccard, query_terms

_PLACES: dict[Section, int] = {"rule": 3, "experience": 30, "knowledge": 5}  # experience has places by kind, too
_PLACES_FOR_STRATEGIES_AND_LESSONS = 3

_RELEVANCE_WEIGHT = 0.7  # in maximal marginal relevance; the rest is for difference from what is chosen
_DUPLICATE_OVERLAP = 0.8  # of two items' words

_MIN_SCORE = 0.44
_HIGHEST_BAR = 0.7  # or a skill named `obsidian` would keep every page of a vault about Obsidian out
_MIN_SHARE_OF_BEST = 0.7
_MIN_SHARE_OF_BEST_FOR_SKILL = 0.65
_CROWD = slice(7, 15)  # the ranks whose scores show how much in this brain fits anything somewhat
_CROWD_PENALTY = 0.25
_CLEAR_ANSWER = 0.85  # the score at which a routed item answers the task
_NO_ANSWER = ("handoff", "guideline", "repair")  # the sections whose scores do not show that

_SHINGLE_WORDS = 4  # or Chinese characters
_MIN_SHARED_SHINGLES = 5  # fewer may be chance


def _is_searched(item: Item) -> bool:
    """Say whether an item is only among the nearest that a search found. A routed one has passed its own threshold."""
    return item.section in _PLACES


def fused(items: Sequence[Item]) -> list[Item]:
    """Put routed items first, and then searched ones by score, since all searches share one absolute scale.

    A crystal that is offered for loading is not quoted too.
    """
    routed = [item for item in items if not _is_searched(item)]
    crystals = {item.id for item in routed if item.kind == CRYSTAL}
    searched = (item for item in items if _is_searched(item) and item.id not in crystals)
    return routed + sorted(searched, key=lambda item: -item.score)


def diversified(settings: Settings, items: Sequence[Item]) -> list[Item]:
    """Choose searched items by maximal marginal relevance over their words, up to each section's places."""
    waiting = dict(enumerate(filter(_is_searched, items)))
    words = cache(lambda text: set(query_terms(text)))
    overlaps = dict.fromkeys(waiting, 0.0)  # the greatest with any that is chosen, when it was last looked at
    chosen: list[Item] = []

    def marginal_relevance(number: int) -> float:
        return _RELEVANCE_WEIGHT * waiting[number].score - (1 - _RELEVANCE_WEIGHT) * overlaps[number]

    while waiting:
        number = max(waiting, key=marginal_relevance)
        best = waiting[number]
        if sum(item.section == best.section for item in chosen) < _PLACES[best.section]:
            # An overlap only grows, so an item that still leads once its own is up to date is the best of all.
            overlap = max((jaccard(words(best.text), words(item.text)) for item in chosen), default=0)
            if overlap > overlaps[number]:
                overlaps[number] = overlap
                continue
            chosen += [best] if overlap < _DUPLICATE_OVERLAP else []
        del waiting[number]
    return list(_within_places(settings, [item for item in items if not _is_searched(item)] + chosen))


def least_score(items: Sequence[Item]) -> float:
    """Return the least score that counts as relevant: near the best, and higher in a brain where much fits somewhat.

    It is higher still for a task that a gene or a skill clearly answers, since that is seldom a question about a page.
    """
    scores = sorted((item.score for item in items if _is_searched(item)), reverse=True)
    crowd = sum(scores[_CROWD]) / (_CROWD.stop - _CROWD.start)
    routed = (item for item in items if not _is_searched(item) and item.section not in _NO_ANSWER)
    answered = any(item.score >= _CLEAR_ANSWER for item in routed)
    least = _MIN_SCORE + crowd * _CROWD_PENALTY * (3 if answered else 1)
    return max(min(least, _HIGHEST_BAR), _MIN_SHARE_OF_BEST * min(max(scores, default=0), 1))


def relevant(items: Sequence[Item], least: float) -> list[Item]:
    """Keep the items that score well enough."""
    best = min(max((item.score for item in items if _is_searched(item)), default=0), 1)
    bars = dict.fromkeys(_PLACES, least) | {"skill": _MIN_SHARE_OF_BEST_FOR_SKILL * best}
    return [item for item in items if item.score >= bars.get(item.section, 0)]


def _within_places(settings: Settings, items: Sequence[Item]) -> Iterator[Item]:
    """Yield the items in order, but no more experience of each kind than its places allow."""
    left: dict[tuple[Kind, ...], int] = {
        EXPERIENCE: _PLACES_FOR_STRATEGIES_AND_LESSONS,
        (SKILL,): settings.experience_skills,
        (TRACE, EPISODE): settings.experience_traces,
        (WORLD_MODEL,): settings.experience_world_models,
    }
    for item in items:
        kinds = next((kinds for kinds in left if item.section == "experience" and item.kind in kinds), None)
        if kinds:
            left[kinds] -= 1
        if not kinds or left[kinds] >= 0:
            yield item


def without_repeats(items: Sequence[Item], brief: str) -> list[Item]:
    """Drop each page that repeats a guideline or the brief, as the adopted file does if it was imported too."""
    quotes = any(item.section == "knowledge" for item in items)
    guides = [_shingles(item.text) for item in items if quotes and item.section == "guideline"]
    stated = [*guides, _shingles(brief)] if guides else []
    return [item for item in items if not (stated and item.section == "knowledge" and _repeats(item.text, stated))]


def _shingles(text: str) -> set[tuple[str, ...]]:
    """Return every run of a few words in a text."""
    words = UNIT.findall(fold(plain(text)))
    return {tuple(words[n : n + _SHINGLE_WORDS]) for n in range(len(words) - _SHINGLE_WORDS + 1)}


def _repeats(text: str, stated: Sequence[set[tuple[str, ...]]]) -> bool:
    """Say whether a text and any of the stated ones share half the shingles of the shorter."""
    quoted = _shingles(text)
    return any(len(quoted & each) >= max(_MIN_SHARED_SHINGLES, min(len(quoted), len(each)) / 2) for each in stated)
