"""Checks, at every save, that knowledge notes stay short, keep their type, and never become genes."""

from collections.abc import Iterable
from dataclasses import replace

from rapidfuzz import fuzz

from graphmem.core.draft import Draft
from graphmem.errors import InvalidInput
from graphmem.model.nodes import Node, Status
from graphmem.model.scopes import reach
from graphmem.pages.model import PAGE, SOURCE
from graphmem.pages.note_format import note_fault, parse_note_slug
from graphmem.store.port import Filter
from graphmem.text.front_matter import split_front_matter
from graphmem.text.words import UNIT, fold

NOTES = Filter(kinds=[PAGE, SOURCE], statuses=[Status.ACTIVE], props={"memory_class": "knowledge"})
"""Selects the knowledge notes."""

_SAME_TEXT_PERCENT = 85


def check_note(draft: Draft, node: Node, before: Node | None) -> None:
    """Refuse a page that is filed as a note and cannot be one.

    A file that is too long when it is first imported becomes an ordinary page instead, so that an import loses nothing.
    """
    filed = parse_note_slug(node.key)
    must_be_a_note = "origin" not in node.props or (before and "note_type" in before.props)
    if filed and must_be_a_note and (fault := note_fault(node.text, filed.type)):
        raise InvalidInput(fault)


def check_gene(draft: Draft, gene: Node, before: Node | None) -> None:
    """Refuse a gene whose strategy is a knowledge note."""
    if (key := ("notes", gene.scope)) not in draft.lookups:
        draft.lookups[key] = draft.store.find(replace(NOTES, scopes=reach(gene.scope)))
    check_not_knowledge(gene.text, draft.lookups[key])


def check_not_knowledge(strategy: str, notes: Iterable[Node]) -> None:
    """Raise InvalidInput if a strategy has nearly the same words as one of these notes."""
    said = _words(strategy)
    for note in notes:
        if fuzz.ratio(said, _words(split_front_matter(note.text)[1]), score_cutoff=_SAME_TEXT_PERCENT):
            raise InvalidInput(
                f"That is the knowledge note {note.key}, and knowledge never enters the gene pool. Have a route load"
                " the note, or delete it if it is really a strategy."
            )


def _words(text: str) -> list[str]:
    return UNIT.findall(fold(text))
