"""How genes and routes are stored."""

from typing import NotRequired

from graphmem.model.nodes import CommonProps, Kind


class GeneProps(CommonProps):
    signals: list[str]
    constraints: list[str]
    requires: list[str]
    conflicts_with: list[str]
    routes: list[str]
    loads: NotRequired[list[str]]
    promoted_from: NotRequired[list[str]]
    origin: NotRequired[str]
    path: NotRequired[str]


class RouteProps(CommonProps):
    signals: list[str]
    loads: list[str]
    origin: NotRequired[str]
    path: NotRequired[str]


GENE = Kind("gene", GeneProps)
ROUTE = Kind("route", RouteProps)
SIGNAL = Kind("signal")
CONSTRAINT = Kind("constraint")
