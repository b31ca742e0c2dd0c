"""Decide how two claims relate, from the order of their words and from what is left when shared words are removed."""

import re
from collections import Counter
from itertools import pairwise

from graphmem.language.comparison import lexicon
from graphmem.language.comparison.claims import IS, Claim
from graphmem.language.comparison.tokens import Token
from graphmem.model.relations import Relation

_INTERCHANGEABLE = {"in", "on", "at", IS.key}


def find_pivots(new: Claim, known: Claim) -> set[str]:
    """Find the words around which two others have changed sides, as "calls" in "A calls B" and "B calls A"."""
    places = {key: place for place, key in enumerate(_active_order(known))}
    shared = [key for key in _active_order(new) if key in places]
    return {
        key
        for index, key in enumerate(shared)
        if any(places[left] > places[key] for left in shared[:index])
        and any(places[right] < places[key] for right in shared[index + 1 :])
    }


def built_alike(new: Claim, known: Claim) -> bool:
    """Say whether the same words are also put together in the same way."""
    ours, theirs = (Counter(word.key for word in claim.words) for claim in (new, known))
    extra, missing = (ours - theirs).keys(), (theirs - ours).keys()
    if extra - lexicon.TIES - lexicon.IMPLIED or _values(new) != _values(known):
        return False
    if new.chinese != known.chinese:
        return True
    # "To Berlin" is not "in Berlin", and "has a doctor" is not "is a doctor".
    relinked = extra & lexicon.TIES and missing & lexicon.TIES and (extra | missing) & lexicon.TIES - _INTERCHANGEABLE
    return not relinked and not (_shuffled(new, known) and _shuffled(known, new))


def _values(claim: Claim) -> list[tuple[str, str]]:
    """List the values of each family in the order given: "min 1, max 5" is not "min 5, max 1"."""
    return sorted(((word.family, word.key) for word in claim.content if word.family), key=lambda value: value[0])


def _shuffled(claim: Claim, other: Claim) -> bool:
    """Say whether neighbouring words are swapped, as in a list of steps. "On Fridays" may move freely."""
    places = {word.key: place for place, word in enumerate(other.content) if not word.family}
    keys = [word.key for word in claim.words]
    return any(places[a] > places[b] for a, b in pairwise(keys) if a in places and b in places and keys.count(b) == 1)


def _active_order(claim: Claim) -> list[str]:
    """List the words once each, with "B is run by A" and "B 由 A 运行" turned into "A runs B"."""
    keys = list(dict.fromkeys(word.key for word in claim.words if word != IS and word.key not in lexicon.IMPLIED))
    at = next((index for index, key in enumerate(keys) if key in lexicon.PASSIVES), 0)
    if not at:
        return keys
    return [*keys[at + 1 :], *keys[:at]] if claim.chinese else [*keys[at + 1 :], keys[at - 1], *keys[: at - 1]]


_LONGEST_CLAIM = 60
_VERB = re.compile(r"[a-z]+[^sui]s")
_SETTING = lexicon.PLACING | lexicon.CHOOSING
_MEASURING = _SETTING | lexicon.TIES | lexicon.COUNTING | lexicon.ATTRIBUTES | {"from"}


def relate(new: Claim, known: Claim) -> Relation:
    """Decide how two claims relate. Only a plain denial, or "from A to B", is a contradiction."""
    if new == known:
        return Relation.REPEAT
    if not new.keys & known.keys or max(len(new.words), len(known.words)) > _LONGEST_CLAIM:
        return Relation.DISTINCT
    if {new.person, known.person} == {"we", "you"} or new.past != known.past:
        return Relation.DISTINCT
    relation = _by_difference(new, known)
    if relation is not Relation.REPEAT and new.past:
        return Relation.DISTINCT  # two events
    hedged = (new.keys | known.keys) & lexicon.HEDGES
    return Relation.UNSURE if relation is Relation.CONTRADICTION and hedged else relation


def of_two_things(new: Claim, known: Claim) -> bool:
    """Say whether two claims fill one pattern for different things, as "Ticket 41 is…" and "Ticket 42 is…" do."""
    if new.changed or len(new.words) != len(known.words):
        return False
    places = [place for place, word in enumerate(new.words) if word.key != known.words[place].key]
    ours, theirs = ([claim.words[place] for place in places] for claim in (new, known))
    if not 0 < len(places) == len(new.beyond(known)) <= 2:
        return False
    if any(_is_label(new, one) and _is_label(known, other) for one, other in zip(ours, theirs, strict=True)):
        return True
    differs_again = places[-1] - places[0] >= len(places)  # with another name alone, Bo may have taken over from Ana
    return differs_again and _leads(new, ours[0]) and _leads(known, theirs[0])


def _by_difference(new: Claim, known: Claim) -> Relation:
    added, dropped = new.beyond(known), known.beyond(new)
    if not added and not dropped:
        return _same_words(new, known)
    if new.denied != known.denied:
        # One is the other under a condition, which may be its exception or its repeal.
        narrower = not (added and dropped) and len(added + dropped) <= min(len(new.keys), len(known.keys))
        return Relation.UNSURE if narrower else Relation.DISTINCT
    if new.denied or new.adds:
        return Relation.DISTINCT
    if new.changed and _moved_away(new, known):
        return Relation.CONTRADICTION
    ours, theirs = ([word for word in words if word.key not in _SETTING] for words in (added, dropped))
    one_slot = len(ours) == len(theirs) == 1 and ours[0].family == theirs[0].family
    other_value = one_slot and _is_value(new, ours[0]) and _is_value(known, theirs[0])
    return Relation.UNSURE if other_value else Relation.DISTINCT


def _same_words(new: Claim, known: Claim) -> Relation:
    if new.keys - known.keys and known.keys - new.keys:
        return Relation.DISTINCT  # "port 3" and "version 3"
    pivots, alike = find_pivots(new, known), built_alike(new, known)
    if new.denied != known.denied:
        plain = not pivots and len(new.denials + known.denials) == 1
        return Relation.CONTRADICTION if plain and alike else Relation.UNSURE
    if pivots:
        return Relation.UNSURE
    # In a longer sentence it matters which part is denied.
    if new.denials != known.denials and (len(new.keys) > 3 or len(new.denials + known.denials) > 2 or not new.denied):
        return Relation.UNSURE
    return Relation.REPEAT if alike else Relation.DISTINCT


def _moved_away(new: Claim, known: Claim) -> bool:
    """Say whether the news names the known value as the old one: "we switched from Jest to Vitest"."""
    keys = [word.key for word in new.content if word.key not in lexicon.IMPLIED]
    if "from" not in keys[:-2] or "from" in known.keys:
        return False
    subject_and_old = set(keys[: keys.index("from") + 2]) - {"from"}
    return subject_and_old - _SETTING == known.keys - lexicon.IMPLIED - _SETTING


def _is_value(claim: Claim, word: Token) -> bool:
    """Say whether a word is a number, a date or a setting that is said of a thing, and does not name the thing."""
    is_sole = word.family or claim.keys & (lexicon.PLACING | lexicon.ATTRIBUTES)
    return bool(is_sole) and not (claim.keys & lexicon.LISTING or _is_label(claim, word) or _leads(claim, word))


def _is_label(claim: Claim, word: Token) -> bool:
    """Say whether a word tells which thing is meant, as in "ticket 41", "2 号机器" or "in staging"."""
    if word.family not in ("number", "version"):
        return word.key in lexicon.QUALIFIERS
    before, after = claim.before(word), claim.after(word)
    if lexicon.NUMBERED.intersection(before[-1:]) or lexicon.NUMBERING.intersection(after[:1]):
        return True
    if not before or before[-1] in _MEASURING or lexicon.CHOOSING.intersection(before[-2:]):
        return False  # "on 8443", "port 8443", "use Python 3"
    return not (after and _VERB.fullmatch(claim.words[len(before) - 1].written))  # "holds 18 items" counts


def _leads(claim: Claim, word: Token) -> bool:
    before = claim.before(word)
    if before:
        return IS.key in claim.after(word) and IS.key not in before
    # A sentence may open with what it claims: "Enable caching", "周五发版".
    return word.family != "switch" and not (claim.chinese and word.family in ("weekday", "frequency"))
