"""The kinds and operations of this package, as the brain takes them in."""

from graphmem.core.kinds import Feature, KindSpec, Specs
from graphmem.model.nodes import CHANGE, PROPOSAL
from graphmem.review import changes, forgetting, gate_log, proposals, purging


class Review(Feature):
    _kinds: Specs = (
        KindSpec(kind=CHANGE),
        KindSpec(kind=PROPOSAL),
    )

    forget = forgetting.forget
    restore_memory = forgetting.restore_memory
    purge = purging.purge
    undo = changes.undo
    purge_page = purging.purge_page
    list_proposals = proposals.list_proposals
    settle_proposals = proposals.settle_proposals
    changes = changes.changes
    gate_log = gate_log.gate_log
