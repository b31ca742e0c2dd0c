"""From many candidates to the few worth an agent's attention. A wrong item is worse than none."""

from collections.abc import Iterator, Sequence

from pydantic import BaseModel

from graphmem.core.context import Context
from graphmem.experience.model import EPISODE, EXPERIENCE, TRACE, WORLD_MODEL
from graphmem.model.nodes import Kind
from graphmem.model.scopes import is_private
from graphmem.recall.replies import Item, Section
from graphmem.settings import Settings
from graphmem.skills.model import SKILL
from graphmem.text.words import query_terms

_PLACES: dict[Section, int] = {"rule": 3, "experience": 30, "knowledge": 5}  # experience has places by kind, too
_STATEMENTS = 3
_LEAST, _CROWDING, _ALSO_RANS = 0.44, 0.25, slice(7, 15)
_OF_THE_BEST, _ANSWERED = 0.7, 0.85
_NO_ANSWER = ("handoff", "guideline", "repair")
_SKILL_OF_THE_BEST = 0.65
_RELEVANCE, _SAME = 0.7, 0.8

_ASK = "An AI agent is about to answer a message. Give the numbers of the notes that would help it, and of no others."


class _Advice(BaseModel):
    helpful: list[int]


def searched(item: Item) -> bool:
    """What routing brings has passed its own threshold. These are only the nearest that a search found."""
    return item.section in _PLACES


def fused(items: Sequence[Item]) -> list[Item]:
    """Searches score on one absolute scale, so fusing them is sorting. A crystal to load, or one
    that gives guidelines, is not quoted too.
    """
    routed = [item for item in items if not searched(item)]
    crystals = {item.id for item in routed if item.kind == "crystal"}
    guides = {item.source for item in routed if item.section == "guideline"}
    crystals |= {item.id for item in items if item.kind == "crystal" and item.source in guides}
    return routed + sorted(
        (item for item in items if searched(item) and item.id not in crystals), key=lambda item: -item.score
    )


def diversified(items: Sequence[Item]) -> list[Item]:
    """Maximal marginal relevance, by the words that items share. Each section has only so many places."""
    waiting = dict(enumerate(filter(searched, items)))
    words = {number: set(query_terms(item.text)) for number, item in waiting.items()}
    overlaps = dict.fromkeys(waiting, 0.0)  # the greatest with any that is chosen
    chosen: list[Item] = []
    while waiting:
        number = max(waiting, key=lambda each: _RELEVANCE * waiting[each].score - (1 - _RELEVANCE) * overlaps[each])
        best, its_words = waiting.pop(number), words[number]
        if overlaps[number] < _SAME and sum(item.section == best.section for item in chosen) < _PLACES[best.section]:
            chosen.append(best)
            for each in waiting:
                shared = len(words[each] & its_words)
                overlaps[each] = max(overlaps[each], shared / (len(words[each]) + len(its_words) - shared or 1))
    return [item for item in items if not searched(item)] + chosen


def bar(items: Sequence[Item]) -> float:
    """The least score that counts as relevant: near the best, and higher in a brain where much fits somewhat.

    It is higher still for a task that a gene or a skill clearly answers, since that is seldom a question about a page.
    """
    scores = sorted((item.score for item in items if searched(item)), reverse=True)
    crowd = sum(scores[_ALSO_RANS]) / (_ALSO_RANS.stop - _ALSO_RANS.start)
    answered = any(item.score >= _ANSWERED for item in items if not searched(item) and item.section not in _NO_ANSWER)
    least = _LEAST + crowd * _CROWDING * (3 if answered else 1)
    return max(min(least, 1), _OF_THE_BEST * min(max(scores, default=0), 1))


def relevant(ctx: Context, text: str, items: Sequence[Item], least: float) -> list[Item]:
    """By score. A language model, if there is one, judges in its place whatever it may see and is not far off."""
    best = min(max((item.score for item in items if searched(item)), default=0), 1)
    bars = dict.fromkeys(_PLACES, least) | {"skill": _SKILL_OF_THE_BEST * best}
    verdicts = [item.score >= bars.get(item.section, 0) for item in items]
    notes = {
        number: item.text
        for number, item in enumerate(items)
        if searched(item) and item.score >= _LEAST and ctx.llm.may_see(private=is_private(item.scope))
    }
    advice = ctx.llm.ask(_ASK, {"message": text[:2000], "notes": notes}, _Advice, private=False) if notes else None
    if advice and set(advice.helpful) <= notes.keys():
        verdicts = [number in advice.helpful if number in notes else own for number, own in enumerate(verdicts)]
    return list(_in_their_places(ctx.settings, [item for item, kept in zip(items, verdicts, strict=True) if kept]))


def _in_their_places(settings: Settings, items: Sequence[Item]) -> Iterator[Item]:
    left: dict[tuple[Kind, ...], int] = {
        EXPERIENCE: _STATEMENTS,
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
