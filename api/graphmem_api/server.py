"""Runs the application on a port, with uvicorn."""

import gc
import logging
import secrets
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress

import uvicorn
from fastapi import FastAPI

from graphmem.brain import Brain
from graphmem.errors import Unavailable
from graphmem.home import Home
from graphmem.running_server import RunningServer
from graphmem.settings import Settings
from graphmem_api.app import create_app
from graphmem_api.chores import doing_chores
from graphmem_api.logs import structured_logs
from graphmem_api.probes import starting
from graphmem_api.rates import RateLimiter
from graphmem_api.workers import Lifeline, other_workers

__all__ = ["listen", "run", "starting"]

_BACKLOG = 2048
_SECONDS_TO_FINISH = 60
_IDLE_SECONDS = 125  # longer than clients and proxies keep a connection, or it may close just as they send on it

log = logging.getLogger(__name__)


def listen(host: str, port: int) -> socket.socket:
    """Bind the port now, so that a port in use shows before the slow start.

    It refuses calls until `starting` or `run`.
    """
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    try:
        if sys.platform != "win32":  # where this would let two servers share the port
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise Unavailable(f"Cannot listen on {host}:{port}: {error.strerror}. Choose another with --port.") from error
    return listener


def run(brain: Brain, listener: socket.socket, announce: Callable[[str], None]) -> None:
    """Serve until Ctrl-C or SIGTERM, let the calls in flight finish, and return, so that the caller closes the brain.

    This process is the first worker. It alone does the chores and is recorded in the home.
    """
    settings, server = brain.settings, _record_of(listener)
    rates = RateLimiter(settings.calls_per_minute, shared=settings.workers > 1)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # uvicorn raises it again once it has shut down
    listener.listen(_BACKLOG)
    with (
        structured_logs(settings.log_level),
        Home(settings).serving(server),
        doing_chores(brain),
        other_workers(settings.workers - 1, _work, settings, listener, server.token, rates) as workers,
        suppress(KeyboardInterrupt),
    ):
        app = create_app(brain, server.token, rates)
        announce(server.url)
        _Server(app, settings, workers.tend).run([listener])


def _work(lifeline: Lifeline, settings: Settings, listener: socket.socket, home_token: str, rates: RateLimiter) -> None:
    """Run one more worker, in its own process."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with structured_logs(settings.log_level), suppress(KeyboardInterrupt):
        try:
            with Brain(settings) as brain:
                brain.warm_up()
                _Server(create_app(brain, home_token, rates), settings, lifeline.tend).run([listener])
        except Exception:
            log.exception("A worker has failed.")


def _record_of(listener: socket.socket) -> RunningServer:
    """Describe this server for the home's record, with a new token."""
    bound, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(bound, bound)
    url = f"http://{f'[{host}]' if ':' in host else host}:{port}"
    return RunningServer(url, secrets.token_urlsafe(32), everywhere=host != bound)


class _Server(uvicorn.Server):
    """Runs uvicorn, and calls `tend` ten times a second.

    `tend` is told whether this worker is about to stop, and returns whether it should.
    """

    def __init__(self, app: FastAPI, settings: Settings, tend: Callable[[bool], bool]) -> None:
        config = uvicorn.Config(
            app,
            workers=settings.workers,
            backlog=_BACKLOG,
            timeout_graceful_shutdown=_SECONDS_TO_FINISH,
            timeout_keep_alive=_IDLE_SECONDS,
            log_config=None,
            access_log=False,  # paths and queries hold what people wrote
            server_header=False,
            ws="none",
        )
        super().__init__(config)
        self._tend = tend

    async def main_loop(self) -> None:
        gc.freeze()  # what start-up made stays, so no collection need go through it
        log.info("ready")
        await super().main_loop()
        log.info("stopping, with %d calls in flight", len(self.server_state.tasks))

    async def on_tick(self, counter: int) -> bool:
        return self._tend(await super().on_tick(counter))
