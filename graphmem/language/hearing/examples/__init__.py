"""Loads the model-labelled clauses that the listener learns from.

The files have the form of the judge's examples. To teach the listener, add lines and run `scripts/fit_gate.py`.
"""

from collections.abc import Iterator

from graphmem.language.judgment.classifier import Training
from graphmem.language.judgment.examples import Example, read_examples

FACTS = ("fact", "team", "project", "personal", "taste")
"""A `project` fact holds only where it was said. The kinds take in changes and retractions too."""
RULES = ("rule", "manner")
"""A `manner` is a rule on how to deal with the user."""
LASTING = (*FACTS, *RULES, "correction")
ABOUT_MEMORY = ("save", "unsave", "secret", "once")
"""These say what to do with other words: remember them, do not, tell nobody, or take them as a game or for now."""
PASSING = ("request", "question", "detail", "remark")
"""A `detail` is the background of the task in hand, such as a fault or how some code works."""
KINDS = (*LASTING, *ABOUT_MEMORY, *PASSING)

# The judge's examples of these kinds teach the listener too.
_FROM_THE_JUDGE = {
    "fact": "fact",
    "decision": "fact",
    "request": "request",
    "question": "question",
    "trouble": "detail",
    "output": "detail",
    "progress": "remark",
    "pleasantry": "remark",
    "remark": "remark",
}


def training() -> Training:
    borrowed = [each._replace(kind=kind) for each in read_examples() if (kind := _FROM_THE_JUDGE.get(each.kind))]
    own = list(read_examples(__name__))
    return Training(KINDS, [*own, *borrowed, *_run_together(own)])


def _run_together(examples: list[Example]) -> Iterator[Example]:
    """Join clauses of task talk in pairs, as people do. Otherwise length alone would be a sign of lasting."""
    for language, comma in (("en", ", "), ("zh", "，")):
        talk = [each for each in examples if each.language == language and each.kind in PASSING[:3]]
        for first, second in zip(talk, sorted(talk, key=lambda each: each.text[::-1]), strict=True):
            yield second._replace(text=first.text.rstrip(".?？") + comma + second.text)
