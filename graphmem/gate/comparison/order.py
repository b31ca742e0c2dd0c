"""What the order of the words says: "A calls B" is not "B calls A", though "B is called by A" is."""

from collections import Counter
from itertools import pairwise

from graphmem.gate.comparison import lexicon
from graphmem.gate.comparison.claims import IS, Claim

_INTERCHANGEABLE = {"in", "on", "at", IS.key}


def pivots(new: Claim, known: Claim) -> set[str]:
    """The words around which two others have changed sides, as "calls" in "A calls B" and "B calls A"."""
    places = {key: place for place, key in enumerate(_active_order(known))}
    shared = [key for key in _active_order(new) if key in places]
    return {
        key
        for index, key in enumerate(shared)
        if any(places[left] > places[key] for left in shared[:index])
        and any(places[right] < places[key] for right in shared[index + 1 :])
    }


def built_alike(new: Claim, known: Claim) -> bool:
    """Whether the same words are also put together in the same way."""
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
    """Those of each family in the order given: "min 1, max 5" is not "min 5, max 1"."""
    return sorted(((word.family, word.key) for word in claim.content if word.family), key=lambda value: value[0])


def _shuffled(claim: Claim, other: Claim) -> bool:
    """Whether plain neighbours come the other way round, as in a list of steps. "On Fridays" may move freely."""
    places = {word.key: place for place, word in enumerate(other.content) if not word.family}
    keys = [word.key for word in claim.words]
    return any(places[a] > places[b] for a, b in pairwise(keys) if a in places and b in places and keys.count(b) == 1)


def _active_order(claim: Claim) -> list[str]:
    """The words once each, with "B is run by A" and "B 由 A 运行" turned into "A runs B"."""
    keys = list(dict.fromkeys(word.key for word in claim.words if word != IS and word.key not in lexicon.IMPLIED))
    at = next((index for index, key in enumerate(keys) if key in lexicon.PASSIVES), 0)
    if not at:
        return keys
    return [*keys[at + 1 :], *keys[:at]] if claim.chinese else [*keys[at + 1 :], keys[at - 1], *keys[: at - 1]]
