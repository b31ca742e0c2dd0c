"""Declares the kinds and operations by which a person reviews, undoes, forgets and purges."""

from graphmem.core.kinds import Feature, KindSpec, Specs
from graphmem.model.nodes import CHANGE, PROPOSAL
from graphmem.review import changes, forgetting, gate_log, proposals, purging


class Review(Feature):
    """The feature that keeps the feed of Changes, the proposals and the gate's log."""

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
