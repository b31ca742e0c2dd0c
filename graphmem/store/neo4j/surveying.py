"""Reads the graph as it is, with what was made or damaged by hand."""

import re
import secrets
from collections.abc import Collection
from dataclasses import replace

from graphmem.model.nodes import TIMES, Kind
from graphmem.store.neo4j import rows
from graphmem.store.neo4j.queries import query, schema
from graphmem.store.neo4j.server import Server
from graphmem.store.port import Head, Survey

_STATE_PROPERTIES = ["id", "name", "book", "entry", "scope", "about", "data", "at"]


def survey(server: Server, kinds: Collection[Kind], by_label: Collection[Kind]) -> Survey:
    """Read every node and link. A node without our label is ours if it has history, or if the whole server is."""
    nodes, foreign, labelled = {}, [], {rows.label_of(kind): kind for kind in kinds}
    found = server.run(query("survey_nodes"), labels=list(map(rows.label_of, by_label)), clip=rows.NO_LIMIT)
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


def made_by_hand(server: Server) -> list[str]:
    """Name the things in the database, such as `labels` or `indexes`, that a dump would leave out or alter."""
    of_head = ["id", "name", *rows.from_head(Head())]
    (found,) = server.run(query("made_by_hand"), of_head=of_head, of_state=_STATE_PROPERTIES, times=list(TIMES))
    ours = re.findall(r"(?:INDEX|CONSTRAINT) (\w+)", "\n".join([*schema(), query("create_vector_index")]))
    in_schema = {
        things: any(name not in ours for (name,) in server.run(query(section)))
        for things, section in (("indexes", "index_names"), ("constraints", "constraint_names"))
    }
    return [things for things, is_there in (found.data() | in_schema).items() if is_there]
