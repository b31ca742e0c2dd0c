"""Writes, lists and deletes routes, each of which names the documents to load for one kind of task."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from graphmem.core.context import Context
from graphmem.core.operation import operation
from graphmem.genes import definitions
from graphmem.genes.model import ROUTE, Defined, Route, RouteProps, Routes, RoutesDefined, StoredRoute
from graphmem.genes.routing_table import read_routes, write_routes
from graphmem.model.arguments import FULL_PAGE, Limit, Name, Offset, Overwrite, Scope, page_of
from graphmem.model.names import node_key
from graphmem.model.nodes import Node
from graphmem.model.scopes import SHARED


@operation("POST /v1/routes", "writer")
def put_routes(
    ctx: Context,
    routes: Annotated[
        Annotated[list[Route], Field(min_length=1, max_length=1000)] | Annotated[str, Field(max_length=1_000_000)],
        Field(description="A list, or a routing table in Markdown."),
    ],
    *,
    scope: Scope = None,
    overwrite: Overwrite = False,
) -> RoutesDefined:
    """Add or replace routes by name. Outside its private scope, an agent's change is a proposal for the owner."""
    within = ctx.caller.scope(scope or SHARED)
    nodes = [route_node(route, within) for route in definitions.parsed(routes, read_routes, "routing table")]
    return ctx.commit(
        lambda draft: RoutesDefined(
            routes=definitions.replace_seen(ctx, draft, nodes, _as_markdown, overwrite=overwrite)
        )
    )


@operation("GET /v1/routes")
def list_routes(ctx: Context, *, limit: Limit = FULL_PAGE, offset: Offset = 0) -> Routes:
    """The routes in force, as JSON and as a Markdown routing table."""
    nodes = page_of(every := definitions.visible(ctx, ROUTE), limit, offset)
    ctx.seen.note_read(*nodes)
    routes = [
        StoredRoute(**dict(route_of(node)), scope=node.scope, version=node.version, author=node.author)
        for node in nodes
    ]
    return Routes(routes=routes, markdown=write_routes(routes), total=len(every))


@operation("DELETE /v1/routes/{name}", "writer")
def delete_route(ctx: Context, name: Name) -> Defined:
    """Take a route out of the table. Its history stays."""
    return definitions.delete(ctx, ROUTE, name)


def route_node(route: Route, scope: str) -> Node[RouteProps]:
    """Make the node that stores a route. A route with no signals is triggered by its name."""
    props = RouteProps(signals=route.signals or [route.name], loads=route.loads)
    return Node(kind=ROUTE, scope=scope, key=node_key(route.name), name=route.name, text=route.note, props=props)


def route_of(node: Node) -> Route:
    """Read a route from its node."""
    signals = [] if node.listed("signals") == [node.name] else node.listed("signals")
    return Route(name=node.name, signals=signals, loads=node.listed("loads"), note=node.text)


def _as_markdown(nodes: Sequence[Node]) -> str:
    return write_routes(list(map(route_of, nodes)))
