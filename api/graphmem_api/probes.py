"""Answers the probes of orchestrators and monitors: whether the service lives, whether it is ready, and its metrics."""

import json
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Literal

from anyio import to_thread
from fastapi import APIRouter, Request, Response
from pydantic import BaseModel

from graphmem.brain import Brain
from graphmem.errors import Unavailable
from graphmem_api import metrics, problems
from graphmem_api.callers import Callers, bearer, is_same
from graphmem_api.description import NEEDS_A_TOKEN
from graphmem_api.problems import DOCUMENTED


class Health(BaseModel):
    status: Literal["ok"] = "ok"


def probes_router(callers: Callers, measured: metrics.Metrics) -> APIRouter:
    """Make the routes /livez, /healthz and /metrics."""
    routes, brain = APIRouter(tags=["operating"]), callers.brain
    secret = brain.settings.metrics_token

    @routes.get("/livez", operation_id="livez")
    async def livez() -> Health:
        """200 while the process answers, whatever the state of its store. It needs no token."""
        return Health()

    @routes.get("/healthz", operation_id="healthz", responses={503: DOCUMENTED[503]})
    def healthz() -> Health:
        """200 when the service is ready and its store answers. It needs no token."""
        brain.ping()
        return Health()

    @routes.get(
        "/metrics",
        name="metrics",
        operation_id="metrics",
        dependencies=[NEEDS_A_TOKEN],
        response_class=Response,
        responses={200: {"content": {"text/plain": {}}}, **DOCUMENTED},
    )
    async def report(request: Request) -> Response:
        """For Prometheus. It takes GRAPHMEM_METRICS_TOKEN or an owner's: one agent is not told how busy others are."""
        if not (secret and is_same(bearer(request), secret.get_secret_value())):
            await callers.admit(request, "owner")
        text = await to_thread.run_sync(lambda: measured.report(store_up=_answers(brain)))
        return Response(text, media_type=metrics.MEDIA_TYPE)

    return routes


def _answers(brain: Brain) -> bool:
    with suppress(Unavailable):
        brain.ping()
        return True
    return False


@contextmanager
def starting(listener: socket.socket) -> Iterator[None]:
    """Answer on the port as alive but not ready, while the block lasts.

    A first start downloads the model, and nothing should restart the service meanwhile.
    """
    server = ThreadingHTTPServer(("", 0), _Starting, bind_and_activate=False)
    server.socket.close()
    server.socket = listener
    listener.listen()
    threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
    try:
        yield
    finally:
        server.shutdown()


class _Starting(BaseHTTPRequestHandler):
    """Answers /livez with 200, and every other request with 503."""

    timeout = 5

    def handle(self) -> None:
        with suppress(OSError):
            super().handle()

    def do_GET(self) -> None:
        lives = self.path == "/livez"
        reply = Health().model_dump() if lives else Unavailable("The service is starting. Try again soon.").problem()
        self.send_response_only(200 if lives else 503)
        self.send_header("Content-Type", "application/json" if lives else problems.MEDIA_TYPE)
        self.send_header("Content-Length", str(len(body := json.dumps(reply).encode())))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_PUT = do_DELETE = do_GET

    def log_message(self, *said: object) -> None:
        """Log nothing, since the line would hold the request's path."""
