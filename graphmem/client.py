"""A brain that a service holds, with the same methods as `Brain`."""

import secrets
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote, urlsplit

import anyio
import httpx

from graphmem.core.operation import Operation
from graphmem.errors import GraphmemError, InvalidInput, Unavailable
from graphmem.gate.validation import parse
from graphmem.home import Home
from graphmem.model.wire import FORWARDING, Reply, new_session_id
from graphmem.operations import CallOptions, Calls, Operations
from graphmem.settings import LOOPBACK, Settings

_PASSING = (429, 502, 503, 504)
_FIRST_PAUSE, _LONGEST_PAUSE, _LONGEST_ASKED_PAUSE = 0.25, 4.0, 60


class Client(Operations):
    """With no `url`, the service that is running on this home, as its owner. Threads may share one.

    A call that gets no answer within `timeout` seconds is sent again, `retries` times. A write happens once.
    """

    def __init__(self, url: str | None = None, token: str | None = None, *, timeout: float = 120, retries: int = 2):
        self._context, options = _reach(url, token, timeout)
        self._http, self._pauses = httpx.Client(**options), _pauses(retries)

    def perform(self, operation: Operation[..., Reply], arguments: Mapping[str, Any]) -> Reply:
        request = self._http.build_request(**_request(self._context, operation, arguments))
        for pause in self._pauses:
            if _is_final(outcome := self._send(request)):
                return _reply(operation, outcome)
            time.sleep(max(pause, _asked_pause(outcome)))
        return _reply(operation, self._send(request))

    def warm_up(self) -> None:
        """The service is warm already, so this only raises if it cannot be used."""
        self.list_rules()

    def close(self) -> None:
        self._http.close()

    def _hosts_folder(self) -> Path:
        return Home(Settings.load()).hosts_folder

    def _send(self, request: httpx.Request) -> httpx.Response | Unavailable:
        try:
            return self._http.send(request)
        except httpx.RequestError as error:
            return _unanswered(request, error)


class AsyncClient(Calls):
    """As `Client`, with every operation awaited. It has none of the methods that read or write a folder."""

    def __init__(self, url: str | None = None, token: str | None = None, *, timeout: float = 120, retries: int = 2):
        self._context, options = _reach(url, token, timeout)
        self._http, self._pauses = httpx.AsyncClient(**options), _pauses(retries)

    async def perform(self, operation: Operation[..., Reply], arguments: Mapping[str, Any]) -> Reply:
        request = self._http.build_request(**_request(self._context, operation, arguments))
        for pause in self._pauses:
            if _is_final(outcome := await self._send(request)):
                return _reply(operation, outcome)
            await anyio.sleep(max(pause, _asked_pause(outcome)))
        return _reply(operation, await self._send(request))

    async def aclose(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.aclose()

    async def _send(self, request: httpx.Request) -> httpx.Response | Unavailable:
        try:
            return await self._http.send(request)
        except httpx.RequestError as error:
            return _unanswered(request, error)


def _reach(url: str | None, token: str | None, timeout: float) -> tuple[CallOptions, dict[str, Any]]:
    if url is None:
        if not (server := Home(Settings.load()).server()):
            raise Unavailable("No service is running on this home. Run `graphmem start`, or give a URL and a token.")
        url, token = server.url, token or server.token
    if not url.startswith(("http://", "https://")):
        raise InvalidInput("A service's URL looks like http://127.0.0.1:7411.")
    waits = httpx.Timeout(timeout, connect=min(timeout, 5))
    is_far = urlsplit(url).hostname not in LOOPBACK  # a proxy in the environment is not meant for this machine
    return CallOptions(token=token, session=new_session_id()), {"base_url": url, "timeout": waits, "trust_env": is_far}


def _pauses(retries: int) -> list[float]:
    return [min(_FIRST_PAUSE * 2**attempt, _LONGEST_PAUSE) for attempt in range(retries)]


def _asked_pause(outcome: httpx.Response | Unavailable) -> int:
    asked = outcome.headers.get("retry-after", "") if isinstance(outcome, httpx.Response) else ""
    return min(int(asked), _LONGEST_ASKED_PAUSE) if asked.isdecimal() else 0


def _request(context: CallOptions, operation: Operation[..., Any], arguments: Mapping[str, Any]) -> dict[str, Any]:
    given = parse(operation.input, arguments, FORWARDING)
    fields = given.model_dump(mode="json", by_alias=True, exclude_unset=True, exclude_none=True)
    fields |= {name: value for name in ("project", "machine") if (value := getattr(context, name))}
    path = operation.path.format_map({name: _segment(fields.pop(name)) for name in operation.in_path})
    key = context.idempotency_key or (secrets.token_hex(16) if operation.writes else None)
    headers = {"Authorization": f"Bearer {quote(context.token)}"} if context.token else {}
    optional = {"Graphmem-As": context.agent, "Graphmem-Session": context.session, "Idempotency-Key": key}
    headers |= {name: quote(value) for name, value in optional.items() if value}
    carrying = "json" if operation.has_body else "params"
    return {"method": operation.method, "url": path, "headers": headers, carrying: fields}


def _segment(text: str) -> str:
    """Dots are escaped too, or a slug of `..` would climb to another route."""
    if not text:
        raise InvalidInput("The name is empty.")
    return quote(text, safe="").replace(".", "%2E")


def _unanswered(request: httpx.Request, error: httpx.RequestError) -> Unavailable:
    return Unavailable(f"The service at {request.url.netloc.decode()} does not answer: {str(error) or 'it timed out'}.")


def _is_final(outcome: httpx.Response | Unavailable) -> bool:
    return isinstance(outcome, httpx.Response) and outcome.status_code not in _PASSING


def _reply(operation: Operation[..., Reply], outcome: httpx.Response | Unavailable) -> Reply:
    if isinstance(outcome, Unavailable):
        raise outcome
    form = outcome.headers.get("content-type", "")
    if "problem+json" in form:
        raise GraphmemError.from_problem(outcome.json())
    if outcome.is_success and "json" in form:
        return operation.reply.model_validate_json(outcome.content)
    raise Unavailable(f"{outcome.url.netloc.decode()} answered {outcome.status_code}, and not as graphmem does.")
