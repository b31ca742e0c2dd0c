"""What holds for knowledge notes by every door: they stay short, keep their type, and never become genes."""

from collections.abc import Collection, Iterable

from rapidfuzz import fuzz

from graphmem.core.draft import Draft
from graphmem.errors import InvalidInput
from graphmem.model.nodes import Node, Status
from graphmem.model.scopes import reach
from graphmem.pages.model import PAGE, SOURCE
from graphmem.pages.note_format import filing, note_fault
from graphmem.store.port import Filter, Store
from graphmem.text.front_matter import split_front_matter
from graphmem.text.words import UNIT, fold

_SAME = 85  # per cent


def notes_in(store: Store, scopes: Collection[str]) -> list[Node]:
    kinds, props = [PAGE, SOURCE], {"memory_class": "knowledge"}
    return store.find(Filter(kinds=kinds, scopes=scopes, statuses=[Status.ACTIVE], props=props))


def check_note(draft: Draft, node: Node, before: Node | None) -> None:
    """A file that is too long when it first comes is an ordinary page: an import loses nothing."""
    filed = filing(node.key)
    is_held = "origin" not in node.props or (before and "note_type" in before.props)
    if filed and is_held and (fault := note_fault(node.text, filed.type)):
        raise InvalidInput(fault)


def check_gene(draft: Draft, gene: Node, before: Node | None) -> None:
    """Refuse a gene whose strategy is a knowledge note."""
    if (key := ("notes", gene.scope)) not in draft.lookups:
        draft.lookups[key] = notes_in(draft.store, reach(gene.scope))
    check_not_knowledge(gene.text, draft.lookups[key])


def check_not_knowledge(strategy: str, notes: Iterable[Node]) -> None:
    said = _words(strategy)
    for note in notes:
        if fuzz.ratio(said, _words(split_front_matter(note.text)[1]), score_cutoff=_SAME):
            raise InvalidInput(
                f"That is the knowledge note {note.key}, and knowledge never enters the gene pool. Have a route load"
                " the note, or delete it if it is really a strategy."
            )


def _words(text: str) -> list[str]:
    return UNIT.findall(fold(text))
