"""Serves `/openapi.json`. It takes seconds to work out, so that waits until someone asks."""

import inspect
import json
import threading
from collections.abc import Callable
from functools import cache
from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, FastAPI, Header, Query, Response
from fastapi.openapi.utils import get_openapi
from fastapi.security import HTTPBearer
from pydantic import create_model

from graphmem.core.operation import Operation
from graphmem.features import OPERATIONS
from graphmem_api.callers import MAX_KEY_LENGTH
from graphmem_api.problems import DOCUMENTED, ProblemDetails
from graphmem_api.routes import InPlay

NEEDS_A_TOKEN = Depends(HTTPBearer(auto_error=False, description="From `graphmem agent add NAME`."))
_KEY = Header(max_length=MAX_KEY_LENGTH, description="A write sent again under the same key happens once.")
_SESSION = Header(description="Any id of your own. A write may replace only text that its session has seen.")


def add_description(app: FastAPI) -> None:
    once, written = threading.Lock(), cache(lambda: json.dumps(describe(app), ensure_ascii=False))

    @app.get("/openapi.json", include_in_schema=False)
    def openapi() -> Response:
        with once:
            return Response(written(), media_type="application/json")


def describe(app: FastAPI) -> dict[str, Any]:
    """Build the OpenAPI description. Each operation is tagged with the package that defines it."""
    operations = APIRouter(dependencies=[NEEDS_A_TOKEN], responses=DOCUMENTED)
    for operation in OPERATIONS.values():
        operations.add_api_route(
            operation.path,
            _stub_endpoint(operation),
            methods=[operation.method],
            name=operation.name,
            operation_id=operation.name,
            description=f"{operation.description}\n\nRole: {operation.role}.",
            tags=[operation.run.__module__.removeprefix("graphmem.").partition(".")[0]],
            response_model=operation.reply,
        )
    routes = [*operations.routes, *app.routes]
    description = get_openapi(title=app.title, version=app.version, summary=app.summary, routes=routes)
    description["components"]["schemas"]["ProblemDetails"] = ProblemDetails.model_json_schema()
    return description


def _stub_endpoint(operation: Operation[..., Any]) -> Callable[..., None]:
    """Make an empty function whose signature tells FastAPI where each of an operation's arguments goes."""
    fields = {name: field for name, field in operation.fields.items() if name not in operation.in_path}
    given = create_model(f"{operation.input.__name__}Input", __base__=InPlay, **fields)
    empty = inspect.Parameter.empty
    takes: dict[str, tuple[Any, Any]] = dict.fromkeys(operation.in_path, (str, empty))
    takes["idempotency_key"] = Annotated[str | None, _KEY], None
    takes["graphmem_session"] = Annotated[str | None, _SESSION], None
    if operation.has_body:
        is_needed = any(field.is_required() for field in given.model_fields.values())
        takes["given"] = Annotated[given, Body()], empty if is_needed else given()
        takes["in_play"] = Annotated[InPlay, Query()], empty
    else:
        takes["given"] = Annotated[given, Query()], empty

    def endpoint() -> None: ...

    keyword = inspect.Parameter.KEYWORD_ONLY
    endpoint.__dict__["__signature__"] = inspect.Signature(
        [inspect.Parameter(name, keyword, annotation=hint, default=default) for name, (hint, default) in takes.items()]
    )
    return endpoint
