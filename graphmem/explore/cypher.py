"""Write the Cypher that shows how `route` and `query` came to their answers."""

import re
import unicodedata

from graphmem.local.shipped import shipped
from graphmem.recall.replies import Results
from graphmem.routing.replies import Routing
from graphmem.routing.walk import CARRIED

_ESCAPES = {"\\": "\\\\", "'": "\\'", "\n": "\\n", "\r": "\\r", "\t": "\\t"}
_INVISIBLE_CATEGORIES = ("Cc", "Cf", "Zl", "Zp")
_OPENING_LENGTH = 40  # characters, which tell a page's chunks apart


def literal(text: str) -> str:
    """Quote text as a Cypher string, on one line and with no character that a terminal would act on."""
    return f"'{''.join(map(_escaped, text))}'"


def _escaped(char: str) -> str:
    if char in _ESCAPES:
        return _ESCAPES[char]
    is_invisible = unicodedata.category(char) in _INVISIBLE_CATEGORIES and char <= "\uffff"
    return f"\\u{ord(char):04x}" if is_invisible else char


def routing_cypher(routing: Routing) -> str:
    """Write the query that computes an explained routing from its lit signals: the scores, paths and warnings."""
    if not routing.walk or not routing.walk.fits:
        return _nothing("applies to this task")
    fits = (
        f"\n  {{name: {literal(fit.name)}, score: {fit.score}, id: {literal(fit.id)},"
        f" signal: {literal(fit.signal) if fit.signal else 'null'}}}"
        for fit in routing.walk.fits
    )
    slots = {
        "limit": str(routing.walk.limit),
        "scopes": f"[{', '.join(map(literal, routing.walk.scopes))}]",
        "fits": ",".join(fits),
        "carried": f"{{{', '.join(f'{link_type}: {share}' for link_type, share in CARRIED.items())}}}",
    }
    template = (shipped("cypher") / "browser" / "route.cypher").read_text("utf-8").strip()
    return re.sub(r"\{\{(\w+)\}\}", lambda slot: slots[slot[1]], template)


def results_cypher(found: Results) -> str:
    """Write the query that draws each page found, its matching chunk, and the links among the pages."""
    if not found.results:
        return _nothing("fits this query")
    hits = ",\n".join(
        f"  {{id: {literal(hit.id)}, opening: {literal(hit.chunk_text[:_OPENING_LENGTH])}}}" for hit in found.results
    )
    return (
        f"WITH [\n{hits}\n] AS hits\n"
        "UNWIND hits AS hit\n"
        "MATCH (page:Graphmem {id: hit.id})\n"
        "OPTIONAL MATCH passage = (page)-[:HAS_CHUNK]->(chunk:Chunk) WHERE chunk.text STARTS WITH hit.opening\n"
        "OPTIONAL MATCH link = (page)-->(other) WHERE other.id IN [each IN hits | each.id]\n"
        "RETURN page, passage, link"
    )


def _nothing(does: str) -> str:
    return f"RETURN 'Nothing {does}.' AS answer"
