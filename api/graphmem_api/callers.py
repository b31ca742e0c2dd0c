"""From a request's token to the brain as that caller sees it, before any of its body is read."""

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
from graphmem_api.exchange import current
from graphmem_api.rates import Rates

LONGEST_KEY = 200
_LOOKUPS_AT_ONCE = 8  # in threads of their own, so that wrong tokens take none from the agents at work
_MOST_KNOWN, _KNOWN_SECONDS = 1024, 5


class Callers:
    """`home_token` is what the command line reads from the home. It alone may say which agent it acts as."""

    def __init__(self, brain: Brain, home_token: str | None, rates: Rates) -> None:
        self.brain, self._home_token, self._rates = brain, home_token, rates
        self._known: MutableMapping[tuple[str, str | None], Caller] = TTLCache(_MOST_KNOWN, _KNOWN_SECONDS)
        self._lookups = CapacityLimiter(_LOOKUPS_AT_ONCE)

    async def admit(self, request: Request, role: Role = "reader", *, performs: bool = False) -> Brain:
        """A route that only `performs` an operation may go by a recent look at the token: the brain looks again."""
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
        if key and len(key) > LONGEST_KEY:
            raise TooLarge(f"An Idempotency-Key has at most {LONGEST_KEY} characters.")
        return brain


def _session(request: Request) -> str:
    """Return the session that a request names, or else its connection. A proxy's connections carry many callers."""
    headers = request.headers
    if named := headers.get("graphmem-session") or headers.get("mcp-session-id"):
        return digest(named) if len(named) > LONGEST_KEY else unquote(named, errors="ignore") or named
    is_direct = request.client and not any(name in headers for name in ("forwarded", "x-forwarded-for", "via"))
    return f"{CHANNEL}{request.client if is_direct else new_session_id()}"


def bearer(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def is_same(token: str, secret: str | None) -> bool:
    return secret is not None and secrets.compare_digest(token.encode(), secret.encode())
