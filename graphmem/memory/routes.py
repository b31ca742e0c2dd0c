"""The routing table: for each kind of task, the documents to load."""

from typing import Annotated

from pydantic import BaseModel, Field

from graphmem.call import Call
from graphmem.graph.names import node_key
from graphmem.graph.nodes import Kind, Node
from graphmem.graph.scopes import SHARED
from graphmem.memory import steering
from graphmem.memory.arguments import Name, Overwrite, Scope
from graphmem.memory.steering import Defined
from graphmem.operation import operation
from graphmem.text.routing_table import Route, read_routes, write_routes


class StoredRoute(Route):
    scope: str
    version: int
    author: str


class Routes(BaseModel):
    routes: list[StoredRoute]
    markdown: str = Field(description="The same routes as a routing table.")


class RoutesDefined(BaseModel):
    routes: list[Defined]


@operation("POST /v1/routes", "writer")
def put_routes(
    call: Call,
    routes: Annotated[
        Annotated[list[Route], Field(min_length=1, max_length=1000)] | Annotated[str, Field(max_length=1_000_000)],
        Field(description="A list, or a routing table in Markdown."),
    ],
    *,
    scope: Scope = None,
    overwrite: Overwrite = False,
) -> RoutesDefined:
    """Add or replace routes by name. Outside its private scope, an agent's change is a proposal for the owner."""
    within = call.caller.scope(scope or SHARED)
    nodes = [route_node(route, within) for route in steering.definitions(routes, read_routes, "routing table")]
    return call.commit(
        lambda draft: RoutesDefined(routes=steering.replace_seen(call, draft, nodes, _as_markdown, overwrite=overwrite))
    )


@operation("GET /v1/routes")
def list_routes(call: Call) -> Routes:
    """The routes in force, as JSON and as a Markdown routing table."""
    nodes = steering.visible(call, Kind.ROUTE)
    call.seen.note_read(*nodes)
    routes = [
        StoredRoute(**dict(route_of(node)), scope=node.scope, version=node.version, author=node.author)
        for node in nodes
    ]
    return Routes(routes=routes, markdown=write_routes(routes))


@operation("DELETE /v1/routes/{name}", "writer")
def delete_route(call: Call, name: Name) -> Defined:
    """Take a route out of the table. Its history stays."""
    return steering.retire(call, Kind.ROUTE, name)


def route_node(route: Route, scope: str) -> Node:
    props = {"signals": route.signals or [route.name], "loads": route.loads}
    return Node(kind=Kind.ROUTE, scope=scope, key=node_key(route.name), name=route.name, text=route.note, props=props)


def route_of(node: Node) -> Route:
    signals = [] if node.props["signals"] == [node.name] else node.props["signals"]
    return Route(name=node.name, signals=signals, loads=node.props["loads"], note=node.text)


def _as_markdown(nodes: list[Node]) -> str:
    return write_routes(list(map(route_of, nodes)))
