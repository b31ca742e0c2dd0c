"""The Cypher that draws how `route` and `query` came to their answers."""

from collections.abc import Sequence
from itertools import pairwise

from graphmem.browser.literals import literal
from graphmem.graph.links import LinkType
from graphmem.graph.nodes import Kind
from graphmem.recall.knowledge import Results
from graphmem.recall.routing import PathStep, RoutedDocument, RoutedGene, RoutedSkill, Routing

_OPENING = 40  # characters, which tell a page's chunks apart


def routing_cypher(routing: Routing) -> str:
    """The path to each gene, document and skill, and each gene's warnings."""
    routed: list[RoutedGene | RoutedDocument | RoutedSkill] = [*routing.genes, *routing.documents, *routing.skills]
    patterns = [_pattern(each.path, each.id) for each in routed]
    patterns += [
        f"{_node(gene.path[-1], gene.id)}-[:AVOIDS]->(:Constraint)" for gene in routing.genes if gene.constraints
    ]
    return "\nUNION\n".join(f"MATCH path = {each} RETURN path" for each in patterns) or _nothing("applies to this task")


def results_cypher(found: Results) -> str:
    """Each page, the chunk of it that fitted, and the links among the pages."""
    if not found.results:
        return _nothing("fits this query")
    hits = ",\n".join(
        f"  {{id: {literal(hit.id)}, opening: {literal(hit.chunk_text[:_OPENING])}}}" for hit in found.results
    )
    return (
        f"WITH [\n{hits}\n] AS hits\n"
        "UNWIND hits AS hit\n"
        "MATCH (page:Graphmem {id: hit.id})\n"
        "OPTIONAL MATCH passage = (page)-[:HAS_CHUNK]->(chunk:Chunk) WHERE chunk.text STARTS WITH hit.opening\n"
        "OPTIONAL MATCH link = (page)-->(other) WHERE other.id IN [each IN hits | each.id]\n"
        "RETURN page, passage, link"
    )


def _pattern(path: Sequence[PathStep], end_id: str) -> str:
    nodes = [*map(_node, path[:-1]), _node(path[-1], end_id)]
    # An example acts as a signal, and is stored as being about its gene.
    links = [LinkType.ABOUT if before.kind == Kind.EXAMPLE else LinkType(step.via) for before, step in pairwise(path)]
    return nodes[0] + "".join(f"-[:{link}]->{node}" for link, node in zip(links, nodes[1:], strict=True))


def _node(step: PathStep, node_id: str | None = None) -> str:
    label, name = Kind(step.kind).title().replace("_", ""), f"name: {literal(step.name)}"
    return f"(:Graphmem:{label} {{{name}, id: {literal(node_id)}}})" if node_id else f"(:{label} {{{name}}})"


def _nothing(does: str) -> str:
    return f"RETURN 'Nothing {does}.' AS answer"
