"""Declares the operations of recall, the brief, search and warnings."""

from graphmem.core.kinds import Feature
from graphmem.recall import brief, packet, page_search, session_start, warnings


class Recall(Feature):
    recall = packet.recall
    start_session = session_start.start_session
    warn = warnings.warn
    list_warnings = warnings.list_warnings
    query = page_search.query
    search = page_search.search
    brief = brief.brief
