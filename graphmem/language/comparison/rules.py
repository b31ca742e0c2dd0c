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
    if new == known:
        return Relation.REPEAT
    if not new.keys & known.keys or max(len(new.words), len(known.words)) > _LONGEST_CLAIM:
        return Relation.DISTINCT
    if {new.person, known.person} == {"we", "you"} or new.past != known.past:
        return Relation.DISTINCT
    relation = _by_difference(new, known)
    if relation is not Relation.REPEAT and new.past and new.denied == known.denied:
        return Relation.DISTINCT  # two events
    if relation is Relation.CONTRADICTION and (new.keys | known.keys) & lexicon.HEDGES:
        return Relation.UNSURE
    return Relation.UNSURE if relation is Relation.DISTINCT and _may_be_news_of(new, known) else relation


def _may_be_news_of(new: Claim, known: Claim) -> bool:
    """Say whether it tells of a change to the known subject or from a known word: "the office is now in Munich"."""
    ours, theirs = ([word.key for word in claim.content] for claim in (new, known))
    if not new.changed or new.adds or not theirs or 2 * len(new.keys & known.keys) < len(known.keys):
        return False
    left = ours[ours.index("from") + 1 :][:1] if "from" in ours else []
    other_thing = _names_subject(new, new.beyond(known)) and _names_subject(known, known.beyond(new))
    return bool(known.keys.intersection(left)) or (ours[0] == theirs[0] and not other_thing)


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
    if new.changed and (_moved_away(new, known) or _moved_to(new, known)):
        return Relation.CONTRADICTION
    return _substituted(new, known, added, dropped) if added and dropped else Relation.DISTINCT


def _same_words(new: Claim, known: Claim) -> Relation:
    if new.keys - known.keys and known.keys - new.keys:
        return Relation.DISTINCT  # "port 3" and "version 3"
    pivots, alike = find_pivots(new, known), built_alike(new, known)
    if new.denied != known.denied:
        plain = not pivots and len(new.denials + known.denials) == 1
        return Relation.CONTRADICTION if plain and alike else Relation.UNSURE
    if pivots:
        return Relation.CONTRADICTION if pivots & lexicon.RANKING and not new.denied else Relation.UNSURE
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


def _moved_to(new: Claim, known: Claim) -> bool:
    """Say whether the news gives the known subject another value: "billing moved to 9443"."""
    ours = [word for word in new.beyond(known) if word.key not in _SETTING]
    theirs = [word for word in known.beyond(new) if word.key not in _SETTING]
    if len(ours) != 1 or len(theirs) != 1 or ours[0].family != theirs[0].family:
        return False
    one_slot = bool(ours[0].family or known.keys & (_SETTING | lexicon.ATTRIBUTES)) and not known.keys & lexicon.LISTING
    return one_slot and not _names_subject(new, ours) and not _names_subject(known, theirs)


def _substituted(new: Claim, known: Claim, added: list[Token], dropped: list[Token]) -> Relation:
    """Decide whether the words in which two claims differ name another subject, or another value for the same."""
    if _names_subject(new, added) or _names_subject(known, dropped):
        rivals = len(added) <= 2 and _holds_office(new, added[-1]) and _holds_office(known, dropped[-1])
        return Relation.UNSURE if rivals else Relation.DISTINCT
    ours, theirs = ([word for word in words if word.family] for words in (added, dropped))
    if not ours and not theirs:
        return _milder(_other_name(new, added), _other_name(known, dropped))
    if [word.family for word in ours] != [word.family for word in theirs]:
        return Relation.DISTINCT
    if len(ours) < len(added) and len(theirs) < len(dropped):
        return Relation.DISTINCT  # other values under other conditions
    relation = _milder(_other_value(new, ours[0]), _other_value(known, theirs[0]))
    alone = len(added) == len(dropped) == 1 and not find_pivots(new, known)
    return relation if alone else _milder(relation, Relation.UNSURE)


def _milder(*relations: Relation) -> Relation:
    return min(relations, key=[Relation.DISTINCT, Relation.UNSURE, Relation.CONTRADICTION].index)


def _names_subject(claim: Claim, words: list[Token]) -> bool:
    """Say whether one of these words names the thing that is meant, and not what is so of it."""
    return any(word.key in lexicon.QUALIFIERS or _is_label(claim, word) or _leads(claim, word) for word in words)


def _is_label(claim: Claim, word: Token) -> bool:
    """Say whether a number is a label, as in "ticket 41", "2 号机器" or "Widget 7 weighs 3 kg"."""
    if word.family not in ("number", "version"):
        return False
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


def _holds_office(claim: Claim, name: Token) -> bool:
    """Say whether a name holds an office, as in "Bob is the lead", where the subject is the value."""
    after = claim.after(name)
    return after[:1] == [IS.key] and after[-1] in lexicon.ATTRIBUTES


def _other_value(claim: Claim, value: Token) -> Relation:
    """Decide what another number, date or opposite means: it contradicts, unless the verb takes any number."""
    before = claim.before(value)
    if lexicon.LISTING.intersection(before):
        return Relation.DISTINCT
    if value.family in ("path", "address"):
        # A place replaces another only as where something is: "add it to a/b" leaves room for "add it to a/c".
        slot = [key for key in before if key not in ("in", "at", "on")][-1:]
        if not {IS.key, "在", *lexicon.PLACING, *lexicon.ATTRIBUTES}.intersection(slot):
            return Relation.UNSURE if lexicon.CHOOSING.intersection(before) else Relation.DISTINCT
    return Relation.CONTRADICTION


def _other_name(claim: Claim, name: list[Token]) -> Relation:
    """Decide what another name means: it contradicts only in a slot that holds a single name."""
    before, after = claim.before(name[0]), claim.after(name[-1])
    if len(name) > 3 or len(before) + len(name) + len(after) != len(claim.words):
        return Relation.DISTINCT  # not one phrase
    slot = next((key for key in reversed(before) if key not in lexicon.TIES), "")
    if not after and (slot in lexicon.PLACING or (slot in lexicon.ATTRIBUTES and before[-1] == "to")):
        return Relation.CONTRADICTION
    if not after and before[-1] == IS.key and (slot in lexicon.ATTRIBUTES or lexicon.SOLE.intersection(before)):
        # After "is", a plain word may only describe: the default branch is main, and it is protected. 是 takes a noun.
        return Relation.CONTRADICTION if claim.chinese or all(map(_is_name, name)) else Relation.UNSURE
    chosen = slot in lexicon.CHOOSING or before[-1] == "with" or (before[-1] == IS.key and _is_name(name[0]))
    return Relation.UNSURE if chosen else Relation.DISTINCT


def _is_name(word: Token) -> bool:
    return word.written.isascii() and not (word.written.isalpha() and word.written.islower())
