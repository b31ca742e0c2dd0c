"""Defines the operation behind `graphmem doctor --mend`."""

from graphmem.core.context import Context
from graphmem.core.draft import Draft
from graphmem.core.operation import operation
from graphmem.lint.hand_edits import Audit
from graphmem.lint.model import HandEdits
from graphmem.model.arguments import DryRun
from graphmem.store.port import Batch, Head


@operation("POST /v1/mend", "owner")
def mend_graph(ctx: Context, *, dry_run: DryRun = False) -> HandEdits:
    """Find what was made or edited by hand in the database, in every scope, and take it in as one Change."""
    claimed: set[str] = set()
    needs_claims = False

    def look(draft: Draft) -> HandEdits:
        """Report, and draft nothing. As a commit, it runs again if a write lands while it reads."""
        nonlocal needs_claims
        audit = Audit(ctx)
        needs_claims = bool(audit.claims())
        return HandEdits(edits=audit.findings())

    def claim(head: Head) -> Batch:
        """Give nodes back their label, id and version, under the write lock, so that a commit can write them."""
        claims = Audit(ctx).claims()
        claimed.update(node.id for node in claims.values())
        return Batch(claim=claims)

    def mend(draft: Draft) -> HandEdits:
        audit = Audit(ctx, claimed)
        audit.draft_into(draft)
        return HandEdits(edits=audit.findings(), seq=None if draft.empty else draft.seq)

    found = ctx.step("look", HandEdits).commit(look)
    if dry_run:
        return found
    if needs_claims:
        ctx.store.write(claim)
    return ctx.commit(mend)
