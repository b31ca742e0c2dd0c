"""Builds the FastAPI application from its routes and middleware."""

from importlib.metadata import version

from fastapi import FastAPI
from starlette.routing import Route

from graphmem.brain import Brain
from graphmem_api.callers import Callers
from graphmem_api.console.routes import console_router
from graphmem_api.description import add_description
from graphmem_api.guard import Guard
from graphmem_api.joining import joining_router
from graphmem_api.mcp.over_http import McpOverHttp
from graphmem_api.metrics import Metrics
from graphmem_api.observing import ObserveRequests
from graphmem_api.probes import probes_router
from graphmem_api.problems import handle_errors
from graphmem_api.rates import RateLimiter
from graphmem_api.routes import operation_routes


def create_app(brain: Brain, home_token: str | None = None, rates: RateLimiter | None = None) -> FastAPI:
    """Build the application for a brain. Several workers share one limit by being handed the same `rates`."""
    settings, metrics = brain.settings, Metrics()
    callers = Callers(brain, home_token, rates or RateLimiter(settings.calls_per_minute))
    app = FastAPI(
        title="graphmem",
        version=version("graphmem"),
        summary="The brain that a team of agents shares.",
        openapi_url=None,  # and with it go the pages that load scripts from other hosts
        redirect_slashes=False,
        telemetry={"auto_configure": False, "exclude": lambda scope: True},  # paths and errors hold what people wrote
    )
    app.add_middleware(Guard, settings=settings)
    app.add_middleware(ObserveRequests, metrics=metrics)
    handle_errors(app)
    mcp = McpOverHttp(callers, settings.mcp_tools)
    app.router.routes += [*operation_routes(callers), *(Route(path, mcp) for path in ("/mcp", "/mcp/"))]
    add_description(app)
    app.include_router(probes_router(callers, metrics))
    app.include_router(joining_router(brain))
    app.include_router(console_router(brain))
    return app
