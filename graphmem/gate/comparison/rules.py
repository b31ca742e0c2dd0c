"""How two claims stand to each other, by what is left of each when their shared words are taken away."""

from collections import Counter
from enum import StrEnum

from graphmem.gate.comparison import lexicon
from graphmem.gate.comparison.claims import IS, Claim
from graphmem.gate.comparison.tokens import Token

_COMPARING = {"over", "befor", "after", "abov", "below"}


class Relation(StrEnum):
    REPEAT = "repeat"
    """The new statement says nothing that the known one does not."""
    CONTRADICTION = "contradiction"
    """They cannot both be true now."""
    UNSURE = "unsure"
    """They are about one thing, and may clash."""
    DISTINCT = "distinct"
    """Both can stand."""


def relate(new: Claim, known: Claim) -> Relation:
    if not new.keys & known.keys:
        return Relation.DISTINCT
    if new.changed and not new.denied and not known.denied and _replaces(new, known):
        return Relation.CONTRADICTION
    added, dropped = new.beyond(known), known.beyond(new)
    if not added and not dropped:
        relation = _same_words(new, known)
    elif new.denied != known.denied:
        # One is the other with a condition, which may be its exception or its repeal.
        narrower = not (added and dropped) and len(added + dropped) <= min(len(new.keys), len(known.keys))
        relation = Relation.UNSURE if narrower else Relation.DISTINCT
    elif added and dropped and not new.denied and not new.added:
        relation = _substituted(new, known, added, dropped)
    else:
        relation = Relation.DISTINCT
    return _tempered(relation, new, known)


def _tempered(relation: Relation, new: Claim, known: Claim) -> Relation:
    """What only may be, or once was, overturns nothing."""
    if relation is Relation.CONTRADICTION and (new.keys | known.keys) & lexicon.HEDGES:
        return Relation.UNSURE
    if (new.past and not new.changed) != (known.past and not known.changed):
        return Relation.DISTINCT
    if new.past and not new.changed and relation is not Relation.REPEAT and new.denied == known.denied:
        return Relation.DISTINCT  # two events
    return relation


def _same_words(new: Claim, known: Claim) -> Relation:
    if new.keys - known.keys and known.keys - new.keys:
        return Relation.DISTINCT  # "port 3" and "version 3"
    pivots = _pivots(new, known)
    if new.denied != known.denied:
        plain = not pivots and len(new.denials + known.denials) == 1
        return Relation.CONTRADICTION if plain else Relation.UNSURE
    if pivots & _COMPARING and not new.denied:
        return Relation.CONTRADICTION
    if pivots or _values(new) != _values(known) or not _denied_alike(new, known):
        return Relation.UNSURE
    return Relation.REPEAT if _says_no_more(new, known) else Relation.DISTINCT


def _values(claim: Claim) -> list[tuple[str, str]]:
    """Those of each family in the order given: "min 1, max 5" is not "min 5, max 1"."""
    return sorted(((word.family, word.key) for word in claim.content if word.family), key=lambda value: value[0])


def _denied_alike(new: Claim, known: Claim) -> bool:
    """In a long sentence it matters which part is denied."""
    return new.denials == known.denials or (len(new.denials) == len(known.denials) == 1 and len(new.keys) <= 3)


def _says_no_more(new: Claim, known: Claim) -> bool:
    """The same words can still differ in how often they come, or in a link: "to Berlin" is not "in Berlin"."""
    ours, theirs = (Counter(word.key for word in claim.words if word != IS) for claim in (new, known))
    extra, missing = ours - theirs, theirs - ours
    relinked = (extra.keys() & lexicon.LINKS) and (missing.keys() & lexicon.LINKS) and new.chinese == known.chinese
    interchangeable = (extra.keys() | missing.keys()) & lexicon.LINKS <= {"in", "on", "at"}
    return not (extra.keys() - lexicon.LINKS - lexicon.IMPLIED) and (not relinked or interchangeable)


def _pivots(new: Claim, known: Claim) -> set[str]:
    """The words around which two others have changed sides, as "calls" in "A calls B" and "B calls A"."""
    ours, theirs = _active_order(new), _active_order(known)
    places = {key: place for place, key in enumerate(theirs)}
    shared = [key for key in ours if key in places]
    return {
        key
        for index, key in enumerate(shared)
        if any(places[left] > places[key] for left in shared[:index])
        and any(places[right] < places[key] for right in shared[index + 1 :])
    }


def _active_order(claim: Claim) -> list[str]:
    """The words once each, with "B is run by A" and "B 由 A 运行" turned into "A runs B"."""
    keys = list(dict.fromkeys(word.key for word in claim.words if word != IS and word.key not in lexicon.IMPLIED))
    at = next((index for index, key in enumerate(keys) if key in lexicon.PASSIVES), 0)
    if not at:
        return keys
    return [*keys[at + 1 :], *keys[:at]] if claim.chinese else [*keys[at + 1 :], keys[at - 1], *keys[: at - 1]]


def _replaces(new: Claim, known: Claim) -> bool:
    """Whether news of a change ("moved to 9443", "from Jest to Vitest") puts something in the place of what is known."""
    keys = [word.key for word in new.content]
    if "from" in keys[:-2] and "from" not in known.keys:
        old = keys[keys.index("from") + 1]
        rest = known.keys - new.keys - lexicon.IMPLIED - lexicon.PLACING - lexicon.CHOOSING
        return (
            old in known.keys
            and keys[-1] not in known.keys
            and not rest
            and set(keys[: keys.index("from")]) - lexicon.IMPLIED <= known.keys
        )
    verbs = lexicon.PLACING | lexicon.CHOOSING
    added, dropped = (
        [word for word in one.beyond(other) if word.key not in verbs] for one, other in ((new, known), (known, new))
    )
    if len(added) != 1 or len(dropped) != 1 or added[0].family != dropped[0].family or new.added or known.past:
        return False
    if _names_subject(new, added[0]) or _names_subject(known, dropped[0]):
        return False
    return bool(added[0].family or known.keys & (verbs | lexicon.ATTRIBUTES))


def _substituted(new: Claim, known: Claim, added: list[Token], dropped: list[Token]) -> Relation:
    """Each has something in the place of the other's: is that another subject, or another value for the same?"""
    if _names_subject(new, added[0]) or _names_subject(known, dropped[0]):
        # "Bob is the lead": there the subject is the value.
        rivals = len(added) <= 2 and _holds_office(new, added[-1]) and _holds_office(known, dropped[-1])
        return Relation.UNSURE if rivals else Relation.DISTINCT
    if any(_names_subject(new, word) for word in added) or any(_names_subject(known, word) for word in dropped):
        return Relation.DISTINCT
    ours, theirs = ([word for word in words if word.family] for words in (added, dropped))
    if ours and [word.family for word in ours] == [word.family for word in theirs]:
        if len(ours) < len(added) and len(theirs) < len(dropped):
            return Relation.DISTINCT  # other values under other conditions
        return _other_value(new, ours[0]) if len(added) == len(dropped) == 1 else Relation.UNSURE
    if ours or theirs or not _is_one_phrase(new, added) or not _is_one_phrase(known, dropped):
        return Relation.DISTINCT
    return min(_other_name(new, added), _other_name(known, dropped), key=_CAUTION.index)


_CAUTION = [Relation.DISTINCT, Relation.UNSURE, Relation.CONTRADICTION]


def _names_subject(claim: Claim, word: Token) -> bool:
    """Whether this word says which thing is meant, and not what is so of it."""
    before, after = claim.before(word), claim.after(word)
    if word.key in lexicon.QUALIFIERS:
        return True
    if not before:
        return word.family not in ("weekday", "frequency", "switch") or (word.family != "switch" and not claim.chinese)
    if word.family in ("number", "version") and (
        before[-1] in {*lexicon.NUMBERED, "#"} or set(after[:1]) & lexicon.NUMBERING
    ):
        return True
    ahead_of_verb = IS.key in after and IS.key not in before
    labelled = word.family in ("number", "version") and len(before) == 1 and len(after) > 1 and before[0] not in _VERBS
    return ahead_of_verb or labelled


_VERBS = lexicon.PLACING | lexicon.CHOOSING | {"keep", "retri"}


def _holds_office(claim: Claim, word: Token) -> bool:
    after = claim.after(word)
    return after[:1] == [IS.key] and after[-1] in lexicon.ATTRIBUTES


def _is_one_phrase(claim: Claim, words: list[Token]) -> bool:
    return len(words) <= 3 and len(claim.before(words[-1])) - len(claim.before(words[0])) == len(words) - 1


def _other_value(claim: Claim, value: Token) -> Relation:
    """Numbers, dates and opposites replace each other, unless the verb takes any number of them."""
    before = set(claim.before(value))
    if before & lexicon.LISTING:
        return Relation.DISTINCT
    if value.family in ("path", "address") and not before & {IS.key, "在", *lexicon.PLACING, *lexicon.ATTRIBUTES}:
        return Relation.UNSURE if before & lexicon.CHOOSING else Relation.DISTINCT
    return Relation.CONTRADICTION


def _other_name(claim: Claim, name: list[Token]) -> Relation:
    """Names replace each other only in a slot that holds one."""
    before, after = claim.before(name[0]), claim.after(name[-1])
    verb = next((key for key in reversed(before) if key != IS.key and key not in lexicon.LINKS), "")
    if not after and (verb in lexicon.PLACING or (before[-1] in (IS.key, "to") and verb in lexicon.ATTRIBUTES)):
        return Relation.CONTRADICTION
    chosen = verb in lexicon.CHOOSING or before[-1] == "with" or (before[-1] == IS.key and _is_name(name[0]))
    return Relation.UNSURE if chosen else Relation.DISTINCT


def _is_name(word: Token) -> bool:
    return word.written.isascii() and not (word.written.isalpha() and word.written.islower())
