"""Keeps tuning's cases, edits and example signals in step with proposals, undo, forgetting and purges.

An edit and its examples are `proposed` while they wait, `active` once in force, and `deleted` after a rollback.
"""

from collections.abc import Iterable

from graphmem.core.draft import Draft
from graphmem.gate.secrets import mask_secrets
from graphmem.genes.case_format import TASK_LENGTH, task_line
from graphmem.model.nodes import Kind, Node, Status, digest, stamp
from graphmem.routing.model import CASE, EDIT, EXAMPLE, RUN, AboutGenesProps, LearnedProps
from graphmem.sessions.model import MESSAGE
from graphmem.store.port import Filter
from graphmem.text.words import fold

LEARNED: tuple[Kind[LearnedProps], ...] = (EDIT, EXAMPLE)
STANDING = (Status.PROPOSED, Status.ACTIVE)


def settle_run(draft: Draft, run: str, *, accept: bool) -> None:
    """Put the waiting edits and examples of a run in force, or reject them."""
    for node in draft.find(Filter(kinds=LEARNED, statuses=[Status.PROPOSED], props={"run": run})):
        draft.amend(node, Status.ACTIVE if accept else Status.SETTLED)


def reopen_run(draft: Draft, run: str) -> None:
    """Make a run's edits and examples wait again, as they did before the owner's answer."""
    for node in draft.find(Filter(kinds=LEARNED, statuses=[Status.ACTIVE, Status.SETTLED], props={"run": run})):
        draft.amend(node, Status.PROPOSED)


def applied_runs(draft: Draft) -> dict[int, str]:
    """Find the runs that put their own edits in force. Map the number of the Change that did so to the run's key."""
    return {run.seq: run.key for run in draft.find(Filter(kinds=[RUN], props={"ended": "applied"}))}


def is_waiting(draft: Draft, run: str) -> bool:
    """Say whether a run has edits that wait for the owner."""
    return bool(draft.store.count(Filter(kinds=[EDIT], statuses=[Status.PROPOSED], props={"run": run})))


def lives(genes: Iterable[Node]) -> AboutGenesProps:
    """Make the prop by which a case, an edit or an example tells its genes from later ones of the same name."""
    return {"lives": sorted(map(_life, genes))}


def is_of_namesake(node: Node[AboutGenesProps], gene: Node) -> bool:
    """Say whether a node was about an earlier gene, which was deleted, and whose name and id this gene has taken."""
    return any(life.startswith(gene.id) and life != _life(gene) for life in node.props.get("lives", ()))


def _life(gene: Node) -> str:
    """Identify a gene by its id and the time of its creation."""
    return f"{gene.id} {stamp(gene.created_at)}"


def case_text(task: str) -> str:
    """Turn a task into the text that a case stores: one line, shortened, with secrets masked."""
    return mask_secrets(str(task_line(task)))[:TASK_LENGTH]


def case_key(text: str) -> str:
    """Make a case's key, which ignores letter case and closing punctuation."""
    return digest(fold(text).rstrip(".!?。 "))


def copies_of(draft: Draft, sources: Iterable[Node]) -> list[Node]:
    """Find the cases in the words of these turns, and the examples that were made from those or from these cases."""
    copies: list[Node] = []
    for source in sources:
        if source.kind == MESSAGE:
            cases = draft.find(Filter(kinds=[CASE], scopes=[source.scope], keys=[case_key(case_text(source.text))]))
            copies += [*cases, *copies_of(draft, cases)]
        elif source.kind == CASE:
            copies += draft.find(Filter(kinds=[EXAMPLE], scopes=[source.scope], props={"case_key": source.key}))
    return copies
