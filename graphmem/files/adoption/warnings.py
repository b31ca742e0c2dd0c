"""The "don't" lines of a passage as warnings that can follow `AVOID:`."""

import re
from collections.abc import Iterator, Sequence

from graphmem.files.adoption import wording
from graphmem.gate.secrets import MASK
from graphmem.language.crystal import cues
from graphmem.language.prohibitions import QUALIFIES, as_warning, is_only_a_warning
from graphmem.text.passages import Passage, bare_title
from graphmem.text.tokens import count_tokens
from graphmem.text.words import query_terms

_LONGEST = 50  # tokens
_SAME = 0.75  # of their words
_LABEL = re.compile(r"\*\*([^*]+?)[.:：]?\*\*")
_NO = re.compile(r"^No (?!.*\b(?:is|are|need\w*|required|longer|matter|one)\b)")


def sentences_of(passage: Passage) -> list[str]:
    """With what forbids made plain: `No force pushes`, or an item under `Never:`."""
    said = wording.sentences(passage.plain)
    above = (passage.lead or passage.trail[-1]).plain if passage.lead or passage.trail else ""
    if not said or passage.form != "item":
        return said
    first = _NO.sub("Avoid ", said[0])
    if wording.is_ban(above) and not cues.NEGATION.search(first[:12]):
        verb = "never " if cues.INSTRUCTION.match(first) else "never use " if "use" in above.lower() else "avoid "
        first = ("不要" if wording.is_chinese(first) else verb) + first
    return [first, *said[1:]]


def warnings_in(passage: Passage, topic: str) -> Iterator[str]:
    """`topic` serves where a warning says too little, and its passage has no label."""
    said = sentences_of(passage) if passage.form in ("text", "item") and not passage.is_label else []
    if label := _LABEL.match(passage.words):
        topic = topic if is_only_a_warning(label[1]) else label[1]
    elif passage.lead and passage.lead.is_label and not wording.is_ban(passage.lead.plain):
        topic = passage.lead.plain.rstrip(":：")
    for number, sentence in enumerate(said):
        exceptions = list(filter(QUALIFIES.search, said[number + 1 : number + 2]))
        if count_tokens(sentence) <= 2 * _LONGEST and (warning := as_warning(sentence, topic, exceptions, terse=True)):
            warning = _with_its_condition(warning, passage)
            if count_tokens(warning) <= _LONGEST and MASK not in warning:
                yield warning


def is_known(warning: str, known: Sequence[str]) -> bool:
    """In nearly the same words, and with the same numbers and conditions."""
    ours, limits = _gist(warning), set(cues.LIMIT.findall(warning))
    return any(
        len(ours & _gist(other)) >= _SAME * len(ours | _gist(other)) and limits == set(cues.LIMIT.findall(other))
        for other in known
    )


def _with_its_condition(warning: str, passage: Passage) -> str:
    """Such as the `In production:` above its list."""
    above = (each.plain.rstrip(":：") for each in (*passage.trail[-1:], *passage.leads) if each.is_label)
    conditions = [each for each in above if wording.is_condition(each) and each not in warning]
    if not conditions:
        return warning
    return (
        f"{warning}（{'；'.join(conditions)}）"
        if wording.is_chinese(warning)
        else f"{warning} ({'; '.join(conditions)})"
    )


def _gist(warning: str) -> set[str]:
    return set(query_terms(bare_title(warning)))
