"""Each request gets an id, a line in the log and a place in the metrics, however it ends."""

import logging
import re
import secrets
import time

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from graphmem.errors import GraphmemError
from graphmem_api.exchange import Exchange, in_hand
from graphmem_api.metrics import Metrics
from graphmem_api.problems import respond

_HEADER = "X-Request-Id"
_PROXYS_ID = re.compile(r"[0-9A-Fa-f-]{16,64}")  # nothing else of a caller's may reach the log
_ASKED_BY_MACHINES = ("healthz", "livez", "metrics")
_HUNG_UP = 499  # as nginx has it

log = logging.getLogger(__name__)


class Observed:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        given = Headers(scope=scope).get(_HEADER, "")
        exchange, start = Exchange(given if _PROXYS_ID.fullmatch(given) else secrets.token_hex(8)), time.perf_counter()
        held = in_hand.set(exchange)
        try:
            with self._metrics.in_flight.track_inprogress():
                await self._answer(exchange, scope, receive, send)
        finally:
            operation = exchange.operation or getattr(scope.get("route"), "name", "unknown")
            self._record(exchange, operation, time.perf_counter() - start)
            in_hand.reset(held)

    async def _answer(self, exchange: Exchange, scope: Scope, receive: Receive, send: Send) -> None:
        has_begun = False

        async def marked(message: Message) -> None:
            nonlocal has_begun
            if message["type"] == "http.response.start":
                has_begun, exchange.status = True, exchange.status or message["status"]
                MutableHeaders(scope=message)[_HEADER] = exchange.id
            await send(message)

        try:
            await self._app(scope, receive, marked)
        except Exception as error:
            if isinstance(error, ClientDisconnect):
                exchange.status = _HUNG_UP
            else:
                exchange.failed(error)
            if not has_begun:
                told = GraphmemError("graphmem failed on this request. The service's log has it under `request_id`.")
                await respond(told.problem())(scope, receive, marked)

    def _record(self, exchange: Exchange, operation: str, seconds: float) -> None:
        status = exchange.status or _HUNG_UP
        self._metrics.observe(operation, status, seconds)
        is_routine = operation in _ASKED_BY_MACHINES and status == 200
        level = logging.ERROR if status >= 500 else logging.DEBUG if is_routine else logging.INFO
        fields = {"operation": operation, "agent": exchange.agent, "status": status, "ms": round(seconds * 1000, 1)}
        log.log(level, "request", extra={"fields": fields}, exc_info=exchange.error)
