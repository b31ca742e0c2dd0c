"""GraphML, for Gephi, yEd, Cytoscape and networkx."""

import re

from pydantic import BaseModel

from graphmem.exploring.neighbourhoods import Neighbourhood

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def as_graphml(graph: Neighbourhood) -> str:
    import networkx  # it takes a while to import

    drawn: networkx.MultiDiGraph[str] = networkx.MultiDiGraph()
    for node in graph.nodes:
        fields = _fields(node, "id")
        drawn.add_node(node.id, **fields, label=fields["name"])
    for n, link in enumerate(graph.links):
        drawn.add_edge(link.source, link.target, f"e{n}", **_fields(link, "source", "target"))
    return "\n".join(['<?xml version="1.0" encoding="UTF-8"?>', *networkx.generate_graphml(drawn), ""])


def _fields(model: BaseModel, *leaving_out: str) -> dict[str, object]:
    fields = model.model_dump(exclude=set(leaving_out), exclude_none=True)
    return {name: _NOT_XML.sub("\ufffd", value) if isinstance(value, str) else value for name, value in fields.items()}
