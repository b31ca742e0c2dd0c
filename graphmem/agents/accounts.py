"""Adds, lists and revokes agents, finds the one that a token belongs to, and tells a caller who it is."""

from collections.abc import Collection
from dataclasses import replace
from typing import Annotated, Unpack

from pydantic import Field

from graphmem.agents.model import AGENT, AgentProps
from graphmem.agents.replies import Agent, Agents, NewAgent, Standing
from graphmem.agents.temporary_tokens import SIGN_IN, hashed, holder, new_secret
from graphmem.core.context import Context
from graphmem.core.draft import Draft
from graphmem.core.operation import operation
from graphmem.errors import Conflict, InvalidInput, NotFound, Unauthorized
from graphmem.model.arguments import FULL_PAGE, Limit, Offset, page_of
from graphmem.model.nodes import CommonProps, Node, Status
from graphmem.model.scopes import EVERYWHERE, OWNER, SHARED, SYSTEM, Caller, Role, is_private
from graphmem.sessions.model import HANDOFF
from graphmem.statements.model import RULE
from graphmem.store.port import Filter, Store
from graphmem.text.words import fold

AgentName = Annotated[str, Field(max_length=64, pattern=r"^\w[\w.-]*$", description="Letters, digits and `._-`.")]
User = Annotated[
    str | None,
    Field(max_length=64, pattern=r"^\w[\w.-]*$", description="The person that it works for. By default, the owner."),
]
Grant = Annotated[str, Field(max_length=250, pattern=r"^(project|machine):\S+$")]


class _Access(CommonProps, total=False):
    """The props that say how a new agent gets in, and whose word it carries."""

    token_hash: str
    code_hash: str
    speaks_for_user: bool
    user: str


@operation("POST /v1/agents", "owner")
def add_agent(
    ctx: Context,
    name: AgentName,
    role: Role = "writer",
    *,
    scopes: Annotated[
        list[Grant] | None,
        Field(description="Such as `project:billing`. By default all, or those that it had when revoked."),
    ] = None,
    speaks_for_user: Annotated[
        bool, Field(description="Its turns come from you, so a rule that you state to it needs no review.")
    ] = False,
    user: User = None,
) -> NewAgent:
    """Give an agent a name and a token. One that was revoked gets a new token, and has its private memory again."""
    token = new_secret("gm")
    grants = None if scopes is None else list(map(fold, scopes))
    agent = enrol(ctx, name, role, grants, user, token_hash=hashed(token), speaks_for_user=speaks_for_user)
    return NewAgent(**dict(agent), token=token)


def enrol(
    ctx: Context,
    name: str,
    role: Role = "writer",
    grants: list[str] | None = None,
    works_for: str | None = None,
    **access: Unpack[_Access],
) -> Agent:
    """Add an agent.

    It may take the name of one that has no token, because it was revoked or an import made it. It then has that one's
    person and scopes, unless others are given.
    """
    node = _agent_node(fold(name), role, EVERYWHERE, **access)

    def plan(draft: Draft) -> Agent:
        if (before := draft.stored(node.address)) and (before.props["token_hash"] or before.key == OWNER):
            raise Conflict(
                f"There is an agent called {node.name}. Choose another name, or end its token with"
                f" `graphmem agent revoke {node.name}`, which keeps its memory."
            )
        person = fold(works_for) if works_for else as_caller(before).user if before else OWNER
        scopes = (before or node).props["grants"] if grants is None else grants
        return shown(draft.save(replace(node, props={**node.props, "user": person, "grants": scopes})).node)

    return ctx.apart().commit(plan)  # a kept reply would vouch for a secret that was never stored


@operation("GET /v1/agents", "owner")
def list_agents(ctx: Context, *, limit: Limit = FULL_PAGE, offset: Offset = 0) -> Agents:
    """Every agent, without tokens."""
    agents = ctx.find_everywhere(Filter(kinds=[AGENT]))
    return Agents(agents=list(map(shown, page_of(agents, limit, offset))), total=len(agents))


@operation("DELETE /v1/agents/{name}", "owner")
def revoke_agent(ctx: Context, name: AgentName) -> Agent:
    """End an agent's token at once. What it wrote stays."""
    if fold(name) == OWNER:
        raise InvalidInput("The built-in owner has no token to revoke.")

    def plan(draft: Draft) -> Agent:
        if not (agent := draft.stored((SYSTEM, AGENT, fold(name)))):
            raise NotFound(f"There is no agent called {name}. `graphmem agent list` shows them.")
        return shown(draft.amend(agent, Status.DELETED, props={"token_hash": ""}).node)

    return ctx.commit(plan)


def first_owner() -> Node[AgentProps]:
    """Make the node of the built-in owner."""
    return replace(_agent_node(OWNER, "owner", EVERYWHERE), id=OWNER)


def as_caller(agent: Node[AgentProps]) -> Caller:
    role = agent.props["role"]
    speaks = role == "owner" or bool(agent.props.get("speaks_for_user"))
    user = agent.props.get("user", OWNER)
    return Caller(agent.id, agent.key, role, tuple(agent.props["grants"]), speaks_for_user=speaks, user=user)


def agents_in(store: Store, user_scope: str) -> list[Caller]:
    """List the agents that work for the person who has this scope, or did until they were revoked."""
    return [each for each in map(as_caller, store.find(Filter(kinds=[AGENT]))) if each.user_scope == user_scope]


def by_name(store: Store, name: str) -> Caller:
    """Return the caller with this name, or raise Unauthorized."""
    if name == OWNER:
        return as_caller(first_owner())
    for agent in store.find(Filter(kinds=[AGENT], keys=[fold(name)], statuses=[Status.ACTIVE])):
        return as_caller(agent)
    raise Unauthorized(f"There is no agent called {name}, or it was revoked. Add it with `graphmem agent add`.")


def by_token(store: Store, token: str) -> Caller:
    """Return the caller whose own token or sign-in this is, or raise Unauthorized."""
    if signed_in := holder(store, SIGN_IN, token):
        return replace(as_caller(signed_in), signed_in=True)
    for agent in store.find(Filter(kinds=[AGENT], props={"token_hash": hashed(token)}, statuses=[Status.ACTIVE])):
        return as_caller(agent)
    raise Unauthorized("This token is unknown or revoked. The owner makes one with `graphmem agent add NAME`.")


def has_owner(store: Store, names: Collection[str]) -> bool:
    """Say whether any of these agents is an owner."""
    return bool(store.count(Filter(kinds=[AGENT], keys=names, props={"role": "owner"})))


def _agent_node(name: str, role: Role, grants: Collection[str], **access: Unpack[_Access]) -> Node[AgentProps]:
    props: AgentProps = {"role": role, "grants": list(grants), "token_hash": "", **access}
    return Node(kind=AGENT, scope=SYSTEM, key=name, name=name, props=props)


def shown(agent: Node[AgentProps]) -> Agent:
    """Turn a stored agent into its reply."""
    told = {"scopes": agent.props["grants"], "revoked": not agent.active, "has_token": bool(agent.props["token_hash"])}
    caller = as_caller(agent)
    return Agent.model_validate(
        {**agent.flat(), **told, "speaks_for_user": caller.speaks_for_user, "user": caller.user}
    )


@operation("GET /v1/whoami")
def whoami(ctx: Context) -> Standing:
    """Your name, role and person, and the projects and machines that you can bring into play."""
    caller = ctx.caller
    unlisted = ctx.find_everywhere(Filter(kinds=[RULE, HANDOFF], statuses=[Status.ACTIVE]), whole=False)
    held = ctx.names().scopes() | {node.scope for node in unlisted}
    scopes = sorted(scope for scope in held if scope != SHARED and not is_private(scope) and caller.may_use(scope))
    return Standing(name=caller.name, role=caller.role, user=caller.user, scopes=scopes)
