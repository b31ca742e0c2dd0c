"""The operation behind `graphmem doctor --mend`."""

from graphmem.core.context import Context
from graphmem.core.draft import Draft
from graphmem.core.operation import operation
from graphmem.lint.hand_edits import Review
from graphmem.lint.model import HandEdits
from graphmem.model.arguments import DryRun
from graphmem.store.port import Batch, Head


@operation("POST /v1/mend", "owner")
def mend_graph(ctx: Context, *, dry_run: DryRun = False) -> HandEdits:
    """Find what was made or edited by hand in the database, in every scope, and take it in as one Change."""
    reviews: list[Review] = []
    claimed: set[str] = set()

    def look(draft: Draft) -> HandEdits:
        reviews[:] = [Review(ctx, claimed)]
        return HandEdits(edits=reviews[0].findings())

    def mend(draft: Draft) -> HandEdits:
        found = look(draft)
        reviews[0].draft_into(draft)
        return HandEdits(edits=found.edits, seq=None if draft.empty else draft.seq)

    def claim(head: Head) -> Batch:
        claims = Review(ctx).claims()  # anew, under the write lock
        claimed.update(node.id for node in claims.values())
        return Batch(claim=claims)

    found = ctx.step("look", HandEdits).commit(look)  # it drafts nothing, and runs again if a write lands meanwhile
    if dry_run:
        return found
    if reviews[0].claims():
        ctx.store.write(claim)
    return ctx.commit(mend)
