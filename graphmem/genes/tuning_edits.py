"""Tuning's edits and their example signals wait as `proposed`, hold as `active`, and are `deleted` by a rollback."""

from collections.abc import Iterable

from graphmem.core.draft import Draft
from graphmem.gate.secrets import mask_secrets
from graphmem.genes.case_format import TASK_LENGTH, task_line
from graphmem.model.nodes import Node, Status, digest, stamp
from graphmem.routing.model import CASE, EDIT, EXAMPLE, RUN
from graphmem.sessions.model import MESSAGE
from graphmem.store.port import Filter
from graphmem.text.words import fold

LEARNED = (EDIT, EXAMPLE)
STANDING = (Status.PROPOSED, Status.ACTIVE)


def settle_run(draft: Draft, run: str, *, accept: bool) -> None:
    for node in draft.find(Filter(kinds=LEARNED, statuses=[Status.PROPOSED], props={"run": run})):
        draft.amend(node, Status.ACTIVE if accept else Status.SETTLED)


def reopen_run(draft: Draft, run: str) -> None:
    """As it was before the owner's answer."""
    for node in draft.find(Filter(kinds=LEARNED, statuses=[Status.ACTIVE, Status.SETTLED], props={"run": run})):
        draft.amend(node, Status.PROPOSED)


def applied_runs(draft: Draft) -> dict[int, str]:
    """Those that put their own edits in force, by the number of the Change that did."""
    return {run.seq: run.key for run in draft.find(Filter(kinds=[RUN], props={"ended": "applied"}))}


def is_waiting(draft: Draft, run: str) -> bool:
    return bool(draft.store.count(Filter(kinds=[EDIT], statuses=[Status.PROPOSED], props={"run": run})))


def lives(genes: Iterable[Node]) -> dict[str, list[str]]:
    """The prop by which a case, an edit or an example knows its genes from later ones of the same name."""
    return {"lives": sorted(map(_life, genes))}


def is_of_namesake(node: Node, gene: Node) -> bool:
    """Whether it was about a gene that was deleted, and whose name and id this one has taken."""
    return any(life.startswith(gene.id) and life != _life(gene) for life in node.props.get("lives", ()))


def _life(gene: Node) -> str:
    return f"{gene.id} {stamp(gene.created_at)}"


def case_text(task: str) -> str:
    return mask_secrets(str(task_line(task)))[:TASK_LENGTH]


def case_key(text: str) -> str:
    return digest(fold(text).rstrip(".!?。 "))


def copies_of(draft: Draft, sources: Iterable[Node]) -> list[Node]:
    """The agent's cases in the words of these turns, and the examples that were made from those or from these cases."""
    copies = []
    for source in sources:
        if source.kind == MESSAGE:
            cases = draft.find(Filter(kinds=[CASE], scopes=[source.scope], keys=[case_key(case_text(source.text))]))
            copies += [*cases, *copies_of(draft, cases)]
        elif source.kind == CASE:
            copies += draft.find(Filter(kinds=[EXAMPLE], scopes=[source.scope], props={"case_key": source.key}))
    return copies
