"""Authenticates a request by its token, before any of its body is read."""

import secrets
from collections.abc import MutableMapping
from urllib.parse import unquote

from anyio import CapacityLimiter, to_thread
from cachetools import TTLCache
from starlette.requests import Request

from graphmem.brain import Brain
from graphmem.core.read_versions import CHANNEL
from graphmem.errors import Forbidden, TooLarge, Unauthorized
from graphmem.model.nodes import digest
from graphmem.model.scopes import Caller, Role
from graphmem.model.wire import new_session_id
from graphmem_api.rates import RateLimiter
from graphmem_api.request_state import current

MAX_KEY_LENGTH = 200
_LOOKUPS_AT_ONCE = 8  # in threads of their own, so that wrong tokens take none from the agents at work
_MAX_CACHED_CALLERS = 1024
_CACHE_SECONDS = 5


class Callers:
    """Turns each request into the brain as its caller sees it.

    `home_token` is the token that the command line reads from the home. It alone may say which agent it acts as.
    """

    def __init__(self, brain: Brain, home_token: str | None, rates: RateLimiter) -> None:
        self.brain, self._home_token, self._rates = brain, home_token, rates
        self._known: MutableMapping[tuple[str, str | None], Caller] = TTLCache(_MAX_CACHED_CALLERS, _CACHE_SECONDS)
        self._lookups = CapacityLimiter(_LOOKUPS_AT_ONCE)

    async def admit(self, request: Request, role: Role = "reader", *, performs: bool = False) -> Brain:
        """Check a request's token, rate and role, and return the brain acting as that caller.

        A route that only `performs` an operation may rely on a recent check of the token, since the brain checks it
        again.
        """
        token, agent = bearer(request), unquote(request.headers.get("graphmem-as", "")) or None
        if not token:
            raise Unauthorized(
                "Send `Authorization: Bearer TOKEN`. The owner makes one with `graphmem agent add NAME`."
            )
        key = request.headers.get("idempotency-key")
        own_token = None if is_same(token, self._home_token) else token
        brain = self.brain.acting(agent, token=own_token, idempotency_key=key, session=_session(request))
        caller = self._known.get((token, agent)) if performs else None
        if not caller or not caller.has_role(role):
            caller = self._known[token, agent] = await to_thread.run_sync(brain.check_caller, limiter=self._lookups)
        current().agent = caller.name
        self._rates.spend(caller.name)
        if not caller.has_role(role):
            raise Forbidden(f"This needs the role {role}, and {caller.name} is a {caller.role}.")
        if key and len(key) > MAX_KEY_LENGTH:
            raise TooLarge(f"An Idempotency-Key has at most {MAX_KEY_LENGTH} characters.")
        return brain


def _session(request: Request) -> str:
    """Return the session that a request names, or else its connection. A proxy's connections carry many callers."""
    headers = request.headers
    if named := headers.get("graphmem-session") or headers.get("mcp-session-id"):
        return digest(named) if len(named) > MAX_KEY_LENGTH else unquote(named, errors="ignore") or named
    is_direct = request.client and not any(name in headers for name in ("forwarded", "x-forwarded-for", "via"))
    return f"{CHANNEL}{request.client if is_direct else new_session_id()}"


def bearer(request: Request) -> str:
    """Return the request's bearer token, or an empty string."""
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def is_same(token: str, secret: str | None) -> bool:
    """Compare a token with a secret in constant time."""
    return secret is not None and secrets.compare_digest(token.encode(), secret.encode())
