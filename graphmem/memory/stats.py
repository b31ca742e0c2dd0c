"""How much the brain holds."""

from functools import partial

from pydantic import BaseModel, Field

from graphmem.call import Call
from graphmem.graph.nodes import Status
from graphmem.operation import operation
from graphmem.store.port import Filter


class Stats(BaseModel):
    nodes: dict[str, int] = Field(description="Active nodes that you can see, by kind.")
    pending_embeddings: int = Field(description="Nodes that are found by their words, and not yet by meaning.")
    store: str
    model: str | None = Field(description="What made the vectors.")
    notice: str | None = Field(description="Why there is no search by meaning, if there is none.")
    format: int
    demo: bool


@operation("GET /v1/stats")
def stats(call: Call) -> Stats:
    """Counts of what you can see, and what the brain runs on."""
    scopes, head = call.caller.scopes, call.store.head()
    active = partial(call.store.count, Filter(scopes=scopes, statuses=[Status.ACTIVE]))
    return Stats(
        nodes=dict(sorted(call.memo.get(head.seq, ("stats", scopes), active).items())),  # it reads every node
        pending_embeddings=sum(call.store.count(Filter(scopes=scopes, awaiting_vector=True)).values()),
        store=call.store.name,
        model=head.model or None,
        notice=call.index.notice,
        format=head.format,
        demo=head.demo,
    )
