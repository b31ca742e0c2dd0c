"""Issues and checks tokens that stand for an agent for a while.

The store holds their hashes, so every process knows them.
"""

import hashlib
import secrets
from datetime import datetime

from graphmem.agents.model import AGENT, AgentProps
from graphmem.model.nodes import Node, Status, now, stamp
from graphmem.model.scopes import SYSTEM
from graphmem.store.port import Filter, StateEntry, Store

CODE, SIGN_IN = "gmc", "gms"
"""The kinds of temporary token, which are also their prefixes. A code is traded, once, for a sign-in."""

_NAMESPACE = "passes"


def new_secret(prefix: str) -> str:
    return f"{prefix}_{secrets.token_urlsafe(32)}"


def hashed(token: str) -> str:
    """Hash a token for storage. A token is 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def issue(store: Store, kind: str, agent: Node, until: datetime) -> str:
    """Return a new token of this kind that stands for the agent until then."""
    secret = new_secret(kind)
    _put_state(store, secret, {"agent": agent.id, "version": agent.version, "until": stamp(until)})
    return secret


def holder(store: Store, kind: str, secret: str) -> Node[AgentProps] | None:
    """Return the agent that a token stands for, while it lasts.

    Any change to the agent ends it: a new token, a new role, or a revocation.
    """
    for kept in store.get_state(_NAMESPACE, key=hashed(secret)) if secret.startswith(f"{kind}_") else ():
        if kept.data["until"] > stamp(now()):
            agents = store.find(Filter(ids=[kept.data["agent"]], kinds=[AGENT], statuses=[Status.ACTIVE]))
            return next((agent for agent in agents if agent.version == kept.data.get("version")), None)
    return None


def end(store: Store, secret: str) -> None:
    _put_state(store, secret, {"until": ""})


def has_ended(entry: StateEntry) -> bool:
    """Say whether this is the record of a token that was spent or signed out."""
    return entry.namespace == _NAMESPACE and not entry.data["until"]


def _put_state(store: Store, secret: str, data: dict[str, object]) -> None:
    store.put_state(StateEntry(_NAMESPACE, hashed(secret), SYSTEM, "", data))
