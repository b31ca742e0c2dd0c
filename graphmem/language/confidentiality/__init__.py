"""Recognises a request for confidence, such as "don't tell the team", "Managers only" or "这事就咱俩知道".

A logistic regression judges each cue word in its context, and one cue that asks is enough. It needs no embedding model.
`scripts/fit_confidentiality.py` fits its weights on the model-labelled examples beside this file.
"""

import json
from functools import cache
from pathlib import Path
from typing import Literal

from graphmem.language.confidentiality.features import class_of, cues_in, tokens_of
from graphmem.text.markdown.front_matter import is_private_note
from graphmem.text.sentences import split_sentences

WEIGHTS = Path(__file__).with_name("weights.json")

Reach = Literal["itself", "above", "below", "all below", "beside"]


def is_confidential(text: str) -> bool:
    """Say whether a text asks that it be kept from others."""
    weights = _weights()
    scores = (sum(weights.get(name, 0) for name in cue) for cue in cues_in(text))
    return any(score > weights["threshold"] for score in scores) or is_private_note(text)


def reach_of(request: str) -> Reach:
    """Say which text a request is about. A bare one, such as "Do not share", is about what is beside it."""
    asking = {token for each in filter(is_confidential, split_sentences(request)) for token in tokens_of(each)}
    classes = set(map(class_of, asking))
    if "below" in classes:
        return "all below" if "all" in classes and "section" not in asking else "below"
    if "above" in classes:
        return "above"
    if {"word", "number", "address"}.intersection(map(class_of, tokens_of(request))):
        return "itself"
    return "above" if "that" in classes else "beside"


@cache
def _weights() -> dict[str, int]:
    weights: dict[str, int] = json.loads(WEIGHTS.read_text("utf-8"))
    return weights
