"""Passes: secrets that stand for an agent for a while. The store holds their hashes, so every process knows them."""

import hashlib
import secrets
from datetime import datetime

from graphmem.agents.model import AGENT
from graphmem.model.nodes import Node, Status, now, stamp
from graphmem.model.scopes import SYSTEM
from graphmem.store.port import Filter, StateEntry, Store

CODE, SIGN_IN = "gmc", "gms"
"""The kinds of pass, which are also how their secrets begin: a code is traded, once, for a sign-in."""


def new_secret(prefix: str) -> str:
    return f"{prefix}_{secrets.token_urlsafe(32)}"


def hashed(token: str) -> str:
    """A token is 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def issue(store: Store, kind: str, agent: Node, until: datetime) -> str:
    secret = new_secret(kind)
    _keep(store, secret, {"agent": agent.id, "version": agent.version, "until": stamp(until)})
    return secret


def holder(store: Store, kind: str, secret: str) -> Node | None:
    """Its agent, while the pass lasts. Any change to the agent ends it: a new token, a new role, a revocation."""
    for kept in store.get_state("passes", key=hashed(secret)) if secret.startswith(f"{kind}_") else ():
        if kept.data["until"] > stamp(now()):
            agents = store.find(Filter(ids=[kept.data["agent"]], kinds=[AGENT], statuses=[Status.ACTIVE]))
            return next((agent for agent in agents if agent.version == kept.data.get("version")), None)
    return None


def end(store: Store, secret: str) -> None:
    _keep(store, secret, {"until": ""})


def has_ended(jotting: StateEntry) -> bool:
    """Tell whether this is the record of a pass that was spent or signed out."""
    return jotting.namespace == "passes" and not jotting.data["until"]


def _keep(store: Store, secret: str, data: dict[str, object]) -> None:
    store.put_state(StateEntry("passes", hashed(secret), SYSTEM, "", data))
