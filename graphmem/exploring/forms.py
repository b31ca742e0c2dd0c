"""A node as the one text that a person reads and edits, and that text as the node again."""

from dataclasses import replace

from graphmem.call import Call
from graphmem.errors import Conflict, InvalidInput
from graphmem.graph.nodes import DOCUMENTS, STEERING, Kind, Node
from graphmem.memory import rules
from graphmem.memory.documents import provenance, rewritten
from graphmem.memory.genes import gene_node, gene_of
from graphmem.memory.routes import route_node, route_of
from graphmem.memory.skills import files_of, skill_nodes
from graphmem.memory.statements import CONFIRMED, statement_node
from graphmem.text.gene_form import read_genes, write_genes
from graphmem.text.routing_table import read_routes, write_routes

EDITABLE = frozenset({*DOCUMENTS, *STEERING})


def written(node: Node) -> str:
    if node.kind == Kind.GENE:
        return write_genes([gene_of(node)])
    if node.kind == Kind.ROUTE:
        return write_routes([route_of(node)])
    return node.text


def reworded(call: Call, node: Node, content: str) -> Node:
    match node.kind:
        case Kind.GENE:
            return _in_place_of(node, [gene_node(gene, node.scope) for gene in read_genes(content)])
        case Kind.ROUTE:
            return _in_place_of(node, [route_node(route, node.scope) for route in read_routes(content)])
        case Kind.SKILL:
            return _in_place_of(node, skill_nodes(content, files_of(call.store, node), node.scope, node.name)[:1])
        case Kind.IDENTITY | Kind.PROFILE:
            return _in_place_of(node, [rules.portrait(Kind(node.kind), node.scope, content)])
        case Kind.RULE:
            return _rule(call, node, content.strip())
    return rewritten(call, node, content)


def _in_place_of(node: Node, read: list[Node]) -> Node:
    """Others refer to it by name, so a new name would leave them pointing at nothing."""
    if [each.key for each in read] != [node.key]:
        raise InvalidInput(f"The text must hold one {node.kind}, still called {node.name}, in the form that it had.")
    return replace(read[0], props={**provenance(node), **read[0].props})


def _rule(call: Call, rule: Node, text: str) -> Node:
    name, confirmed = statement_node(call, Kind.RULE, text, rule.scope).name, CONFIRMED if "heard" in rule.props else {}
    new = replace(rule, name=name, text=text, props={**rule.props, **confirmed})
    present = rules.callers_rules(call, [*call.caller.scopes, rule.scope])
    if (going := rules.to_make_room(present, new, ())) is not None:
        raise Conflict(rules.full_advice(going))
    return new
