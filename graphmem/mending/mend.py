"""The operation behind `graphmem doctor --mend`."""

from pydantic import BaseModel, Field

from graphmem.call import Call
from graphmem.changes.draft import Draft
from graphmem.memory.arguments import DryRun
from graphmem.mending.review import HandEdit, Review
from graphmem.operation import operation
from graphmem.store.port import Batch, Head


class HandEdits(BaseModel):
    edits: list[HandEdit]
    seq: int | None = Field(default=None, description="The Change that mended them, which `undo` takes.")


@operation("POST /v1/mend", "owner")
def mend_graph(call: Call, *, dry_run: DryRun = False) -> HandEdits:
    """Find what was made or edited by hand in the database, in every scope, and take it in as one Change."""
    reviews: list[Review] = []
    claimed: set[str] = set()

    def look(draft: Draft) -> HandEdits:
        reviews[:] = [Review(call, claimed)]
        return HandEdits(edits=reviews[0].findings())

    def mend(draft: Draft) -> HandEdits:
        found = look(draft)
        reviews[0].draft_into(draft)
        return HandEdits(edits=found.edits, seq=None if draft.empty else draft.seq)

    def claim(head: Head) -> Batch:
        claims = Review(call).claims()  # anew, under the write lock
        claimed.update(node.id for node in claims.values())
        return Batch(claim=claims)

    found = call.step("look", HandEdits).commit(look)  # it drafts nothing, and runs again if a write lands meanwhile
    if dry_run:
        return found
    if reviews[0].claims():
        call.store.write(claim)
    return call.commit(mend)
