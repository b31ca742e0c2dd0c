"""Shows what an agent would be given for a task, and leaves no trace of having asked."""

from dataclasses import asdict, replace
from typing import Annotated, Any, cast

from pydantic import Field

from graphmem.agents import accounts
from graphmem.agents.accounts import AgentName
from graphmem.core.context import Context
from graphmem.core.operation import operation
from graphmem.errors import Forbidden, NotFound, Unauthorized
from graphmem.explore.model import Trial
from graphmem.model.arguments import Question
from graphmem.model.scopes import Caller
from graphmem.recall.brief import Budget, build_brief
from graphmem.recall.packet import recall
from graphmem.routing.route import route
from graphmem.store.port import StateEntry, Store


class _StandIn(Caller):
    """Acts as another agent, with its name and grants but without its private scope."""

    @property
    def own_scope(self) -> str:
        return "agent:"


class _Unrecorded:
    """Wraps a store so that session state and counts of use are not saved."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def __getattr__(self, name: str) -> Any:
        return getattr(self._store, name)

    def put_state(self, *entries: StateEntry) -> None:
        pass


@operation("POST /v1/try")
def try_task(
    ctx: Context,
    task: Question,
    *,
    agent: Annotated[AgentName | None, Field(description="By default, you. Only an owner names another.")] = None,
    budget_tokens: Budget = None,
) -> Trial:
    """The routing and the packet that an agent would get for a task. It counts as no use, and touches no session."""
    caller = _caller_named(ctx, agent) if agent else ctx.caller
    trial = replace(ctx, caller=caller, store=cast(Store, _Unrecorded(ctx.store)))
    budget = ctx.settings.recall_tokens if budget_tokens is None else budget_tokens
    return Trial(
        agent=caller.name,
        with_private=caller is ctx.caller,
        routing=route.run(trial, task),
        packet=recall.run(trial, task, budget_tokens=budget),
        budget_tokens=budget,
        brief_tokens=build_brief(trial).tokens,
    )


def _caller_named(ctx: Context, name: str) -> Caller:
    """Return the caller to try the task as. Only an owner may name another agent."""
    asking = ctx.caller
    if name.lower() == asking.name:
        return asking
    if not asking.has_role("owner"):
        raise Forbidden("Only an owner tries a task as another agent. Leave out `agent`.")
    try:
        agent = accounts.by_name(ctx.store, name)
    except Unauthorized as error:
        raise NotFound(error.detail) from None
    project, machine = (scope and agent.scope(scope) for scope in (asking.project, asking.machine))
    user = agent.user if agent.user == asking.user else ""  # what is personal to another stays hidden
    return _StandIn(**{**asdict(agent), "project": project, "machine": machine, "user": user})
