"""Finds the page that a name in `about` means, the names in a statement's text, and the statements that hold a name."""

import calendar
import re
from collections.abc import Iterator, Sequence

from graphmem.core.context import Context
from graphmem.core.name_index import Listing, Names
from graphmem.language.content_words import content_words
from graphmem.model.names import name_key
from graphmem.model.nodes import Node, Status
from graphmem.pages.model import CHUNK, DOCUMENTS
from graphmem.search.seeds import find_seeds
from graphmem.sessions.quotations import words_of
from graphmem.subjects.model import TYPES, UNTYPED, subject_type
from graphmem.text.mentions import phrase
from graphmem.text.words import STOP_WORDS, commonness

SAID = (Status.ACTIVE, Status.SUPERSEDED)
"""The statuses of the statements that count for a subject: what holds, and what once did."""

_CAPITALISED = re.compile(r"(?<![\w./`-])[A-ZÀ-Þ][a-zß-ÿ]\w*+(?: [A-ZÀ-Þ][a-zß-ÿ]\w*+)*+(?![/`-]|\.\w)", re.ASCII)
_CHINESE = re.compile("[\u4e00-\u9fff]{2,3}")
_OF_THE_CALENDAR = frozenset(each.lower() for each in (*calendar.day_name, *calendar.month_name))
_LISTED = 3.0  # on the Zipf scale: the least that the dictionary lists
_MOST_SEARCHED = 100


def parse_about(entry: str) -> tuple[str, str]:
    """Split an entry of `about`, such as `person/Ana`, into a type and a name."""
    folder, _, name = entry.partition("/")
    typed = name.strip() and TYPES.get(folder.strip().lower())
    return (typed, " ".join(name.split())) if typed else (UNTYPED, " ".join(entry.split()))


def bearers(names: Names, name: str, scopes: Sequence[str]) -> list[Listing]:
    """List the pages that have a name, statements aside. The narrowest scope comes first, and in it the subjects."""
    found = [each for each in names.called(name) if each.kind in DOCUMENTS and each.scope in scopes]
    return sorted(
        (each for each in found if each.type != "fact"),
        key=lambda each: (scopes.index(each.scope), not subject_type(each.key, each.type), each.key),
    )


def meant_by(names: Names, entry: str, scopes: Sequence[str]) -> Listing | None:
    """Find the page that an entry of `about` means: by its slug, or else by its name."""
    by_slug = names.resolve(entry, DOCUMENTS, scopes) if "/" in entry else []
    return next(iter(by_slug or bearers(names, parse_about(entry)[1], scopes)), None)


def possible_names(text: str) -> Iterator[str]:
    """Guess at the names in a text: words with capitals, and Chinese characters that belong to no known word."""
    for run in _CAPITALISED.findall(text):
        words = [word for word in run.split() if word.lower() not in STOP_WORDS]
        if words and _OF_THE_CALENDAR.isdisjoint(word.lower().removesuffix("s") for word in words):
            yield " ".join(words)
    for word in content_words(text):
        if _CHINESE.fullmatch(word) and commonness(word) < _LISTED and phrase(word):
            yield word


def is_written_as_a_name(name: str, text: str) -> bool:
    """Say whether a possible name has a capital in a text that the start of a sentence does not explain."""
    return bool(_CHINESE.fullmatch(name) or re.search(rf"(?<=[\w,]) ?{re.escape(name)}", text))


def is_about(statement: Node, name: str) -> bool:
    """Say whether a caller gave a name in a statement's `about`."""
    return name_key(name) in (name_key(parse_about(entry)[1]) for entry in statement.listed("about"))


def holds(statement: Node, name: str) -> bool:
    """Say whether a statement has a name, in its text or in its `about`."""
    return is_about(statement, name) or words_of(name) in words_of(statement.text)


def search_for(ctx: Context, name: str, scopes: Sequence[str], statuses: Sequence[str]) -> set[str]:
    """Find the ids of pages that may hold a name. A statement is short, so it ranks high among them."""
    seeds = find_seeds(ctx.index, name, [CHUNK], scopes, limit=_MOST_SEARCHED, statuses=statuses, meaning=False)
    return {seed.node.props["page"] for seed in seeds[CHUNK]}
