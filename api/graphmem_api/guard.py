"""Refuses requests before any route sees them: those from other web pages, and those whose body is too large."""

from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from graphmem.errors import Forbidden, GraphmemError, TooLarge
from graphmem.settings import LOOPBACK, Settings
from graphmem_api.problems import refuse
from graphmem_api.request_state import current

MAX_REQUEST_BYTES = 16 * 1024 * 1024  # a 5 MB page of Chinese, with every character escaped
_MAX_BYTES_WITHOUT_TOKEN = 16 * 1024


class Guard:
    """Checks the Host and Origin headers and the body's size, as ASGI middleware."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._is_local = app, settings.host in LOOPBACK
        self._named = settings.allowed_hosts.lower().replace(",", " ").split()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
        elif error := self._refusal(Headers(scope=scope)):
            await refuse(error)(scope, receive, send)
        else:
            await self._app(scope, _limited(receive), send)

    def _refusal(self, headers: Headers) -> GraphmemError | None:
        host = headers.get("host", "")
        if not self._answers_to(_hostname(host)):
            return Forbidden("This service does not answer to that Host. Name it in GRAPHMEM_ALLOWED_HOSTS.")
        if "origin" in headers and headers["origin"].partition("://")[2] != host:
            return Forbidden("Web pages of other origins may not call this service.")
        length = headers.get("content-length", "")
        return _too_large() if length.isdecimal() and int(length) > MAX_REQUEST_BYTES else None

    def _answers_to(self, name: str) -> bool:
        """Say whether a request may name this host.

        Beyond loopback, the service cannot know all its names unless it is told them, and probes call it by its
        address.
        """
        if name in LOOPBACK or name in self._named:
            return True
        return not self._is_local and (not self._named or _is_address(name))


def _hostname(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


def _is_address(name: str) -> bool:
    try:
        return bool(ip_address(name))
    except ValueError:
        return False


def _limited(receive: Receive) -> Receive:
    """Wrap `receive` so that it raises TooLarge as soon as the body passes its limit."""
    received, state = 0, current()

    async def counting() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        if not state.agent and received > _MAX_BYTES_WITHOUT_TOKEN:
            raise TooLarge("A request that needs no token holds at most 16 KB.")
        if received > MAX_REQUEST_BYTES:
            raise _too_large()
        return message

    return counting


def _too_large() -> TooLarge:
    return TooLarge("A request holds at most 16 MB, and a page 5 MB. Send it in parts.")
