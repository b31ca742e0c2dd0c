"""A brain that a server holds, with the same methods as `Brain`."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

import httpx

from graphmem.call import Reply
from graphmem.errors import GraphmemError, InvalidInput, Unavailable
from graphmem.operation import Operation
from graphmem.surface import Context, Operations


class Client(Operations):
    def __init__(self, url: str, token: str, *, timeout: float = 300) -> None:
        self._context = Context(token=token)
        self._http = httpx.Client(base_url=url, timeout=httpx.Timeout(timeout, connect=5), trust_env=False)

    def perform(self, operation: Operation[..., Reply], arguments: Mapping[str, Any]) -> Reply:
        context = self._context
        fields = operation.parse(arguments).model_dump(
            mode="json", by_alias=True, exclude_unset=True, exclude_none=True
        )
        fields |= {name: value for name in ("project", "machine") if (value := getattr(context, name))}
        path = operation.path.format_map({name: _segment(fields.pop(name)) for name in operation.in_path})
        headers = {"Authorization": f"Bearer {quote(context.token or '')}"}
        headers |= {"Graphmem-As": quote(context.agent)} if context.agent else {}
        headers |= {"Idempotency-Key": quote(context.idempotency_key)} if context.idempotency_key else {}
        body, query = (fields, None) if operation.has_body else (None, fields)
        try:
            response = self._http.request(operation.method, path, json=body, params=query, headers=headers)
        except httpx.TransportError as error:
            raise Unavailable(f"The server at {self._http.base_url} does not answer: {error}.") from error
        if response.is_success:
            return operation.reply.model_validate_json(response.content)
        if "problem+json" in response.headers.get("content-type", ""):
            raise GraphmemError.from_problem(response.json())
        raise Unavailable(f"{self._http.base_url} answered {response.status_code}, and is no graphmem server.")

    def close(self) -> None:
        self._http.close()


def _segment(text: str) -> str:
    """Dots are escaped too, or a slug of `..` would climb to another route."""
    if not text:
        raise InvalidInput("The name is empty.")
    return quote(text, safe="").replace(".", "%2E")
