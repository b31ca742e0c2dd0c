"""Declares the kinds of node and the operations that sessions add to the brain."""

from graphmem.core.kinds import Feature, KindSpec, Specs
from graphmem.sessions import handoffs, log, search
from graphmem.sessions.model import HANDOFF, MESSAGE, SESSION


class Sessions(Feature):
    _kinds: Specs = (
        KindSpec(kind=SESSION),
        KindSpec(kind=MESSAGE, searchable="in bulk"),
        KindSpec(kind=HANDOFF, is_memory=True, authored=["next"], is_shown_to_writer=True),
    )

    get_handoff = handoffs.get_handoff
    update_handoff = handoffs.update_handoff
    session_search = search.session_search
    append_messages = log.append_messages
