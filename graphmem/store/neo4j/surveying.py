"""Reads the whole graph as it is, with the nodes that were made or damaged by hand."""

import secrets
from collections.abc import Collection
from dataclasses import replace

from graphmem.model.nodes import Kind
from graphmem.store.neo4j import rows
from graphmem.store.neo4j.queries import query
from graphmem.store.neo4j.server import Server
from graphmem.store.port import Survey

_WHOLE_TEXT = 2**31 - 1


def survey(server: Server, kinds: Collection[Kind], by_label: Collection[Kind]) -> Survey:
    """Read every node and link. A node without our label is ours if it has history, or if the whole server is."""
    nodes, foreign, labelled = {}, [], {rows.label_of(kind): kind for kind in kinds}
    found = server.run(query("survey_nodes"), labels=list(map(rows.label_of, by_label)), clip=_WHOLE_TEXT)
    for handle, labels, has_history, fields in found:
        node, is_labelled = rows.to_node(fields), "Graphmem" in labels
        kind = node.kind if node.kind in kinds else next(filter(None, map(labelled.get, labels)), Kind(""))
        if not (is_labelled and node.id and kind == node.kind):
            node = replace(node, id=node.id if is_labelled and node.id else secrets.token_hex(8), kind=kind, version=0)
        if is_labelled or has_history or server.is_private:
            nodes[handle] = node
        else:
            foreign.append(node)
    links = [
        rows.to_link({**link, "source": nodes[source].id, "target": nodes[target].id})
        for source, target, link in server.run(query("survey_links"), handles=list(nodes))
        if target in nodes
    ]
    return Survey(list(nodes.values()), links, {node.id: handle for handle, node in nodes.items()}, foreign)
