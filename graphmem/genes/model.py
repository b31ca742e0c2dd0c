"""How genes and routes are stored."""

from typing import NotRequired

from graphmem.model.nodes import Kind
from graphmem.pages.model import ImportedProps


class GeneProps(ImportedProps):
    """The props of a gene. Its strategy is the node's text, and each list is as in `Gene`."""

    signals: list[str]
    constraints: list[str]
    requires: list[str]
    conflicts_with: list[str]
    routes: list[str]
    loads: NotRequired[list[str]]  # left out when empty, so that a gene from before this field compares as unchanged


class RouteProps(ImportedProps):
    """The props of a route. Its note is the node's text."""

    signals: list[str]  # its own name, if its author gave none
    loads: list[str]


GENE = Kind("gene", GeneProps)
ROUTE = Kind("route", RouteProps)
SIGNAL = Kind("signal")
CONSTRAINT = Kind("constraint")
