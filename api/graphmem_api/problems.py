"""Answers every failure with RFC 9457 problem details."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, Field
from starlette.exceptions import HTTPException

from graphmem.errors import GraphmemError, InvalidInput, TooLarge
from graphmem.gate.validation import invalid
from graphmem_api.request_state import current

MEDIA_TYPE = "application/problem+json"
_MEANINGS = {
    401: "The token is missing, unknown or revoked.",
    403: "The role or the scopes of this token do not allow it.",
    404: "Nothing of that name is visible. `near` lists close names.",
    409: "It does not fit what is stored now. For a stale version, `current` holds the page.",
    413: "The input is past a limit.",
    422: "The input cannot be used. If the write gate refused it, `gate` says why.",
    429: "This agent calls too often. `Retry-After` gives the seconds to wait.",
    503: "The store cannot be reached.",
}


class ProblemDetails(BaseModel):
    """RFC 9457 problem details. Some carry more fields."""

    model_config = ConfigDict(extra="allow")

    type: str
    title: str
    status: int
    code: str = Field(description="Stable, for programs.")
    detail: str = Field(description="What went wrong, and what to do.")
    request_id: str = Field(default="", description="As in `X-Request-Id` and the log. None while the service starts.")


DOCUMENTED: dict[int | str, dict[str, Any]] = {
    status: {
        "description": meaning,
        "content": {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/ProblemDetails"}}},
    }
    for status, meaning in _MEANINGS.items()
}


def respond(problem: Mapping[str, Any], headers: Mapping[str, str] | None = None) -> JSONResponse:
    """Answer with a problem, and add the request's id to it."""
    return JSONResponse({**problem, "request_id": current().id}, problem["status"], headers, MEDIA_TYPE)


def refuse(error: GraphmemError) -> JSONResponse:
    """Answer with one of our errors, and note it for the log."""
    current().failed(error)
    headers = {"WWW-Authenticate": "Bearer"} if error.status == 401 else {}
    if wait := error.extra.get("retry_after"):
        headers["Retry-After"] = str(wait)
    return respond(error.problem(), headers)


def not_json() -> InvalidInput:
    return InvalidInput("The body must be a JSON object in UTF-8, sent with `Content-Type: application/json`.")


def handle_errors(app: FastAPI) -> None:
    """Register the handlers that turn our errors, FastAPI's and Starlette's into problem details."""

    @app.exception_handler(GraphmemError)
    async def ours(request: Request, error: GraphmemError) -> JSONResponse:
        return refuse(error)

    @app.exception_handler(RequestValidationError)
    async def malformed(request: Request, error: RequestValidationError) -> JSONResponse:
        if isinstance(error.body, bytes) or error.errors()[0]["type"] == "json_invalid":
            return refuse(not_json())
        return refuse(invalid([{**each, "loc": each["loc"][1:] or each["loc"]} for each in error.errors()]))

    @app.exception_handler(HTTPException)
    async def unrouted(request: Request, error: HTTPException) -> JSONResponse:
        if error.status_code == 400:  # FastAPI's word for whatever went wrong while it read the body
            return refuse(error.__cause__ if isinstance(error.__cause__, TooLarge) else not_json())
        phrase = HTTPStatus(error.status_code).phrase
        problem = {"type": "about:blank", "title": phrase, "status": error.status_code}
        detail = "No operation has this method and path. /openapi.json lists them."
        return respond({**problem, "code": phrase.lower().replace(" ", "_"), "detail": detail}, error.headers)
