"""Tells the owner when another agent, or another project, sees what a command did not find.

The owner's own calls never reach an agent's private memory. At the terminal they may look with `--as`, so this looks
in the same way, and prints only the option to add.
"""

import shlex
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from pydantic import BaseModel

from graphmem.cli.session import Session
from graphmem.cli.terminal import remark
from graphmem.errors import GraphmemError, NotFound
from graphmem.features import OPERATIONS
from graphmem.model.scopes import OWNER
from graphmem.model.wire import every, new_session_id
from graphmem.operations import Operations

_MOST_TRIED = 10  # of agents, and of projects

# By operation: the fields of its reply that hold what it found.
_FINDINGS = {
    "find_nodes": ["nodes"],
    "list_episodes": ["episodes"],
    "list_genes": ["genes"],
    "list_notes": ["notes"],
    "list_pages": ["pages"],
    "list_routes": ["routes"],
    "list_rules": ["rules"],
    "list_skills": ["skills"],
    "list_strategies": ["strategies"],
    "query": ["results"],
    "recall": ["items"],
    "route": ["genes", "documents", "skills"],
    "search": ["results"],
    "session_search": ["results"],
}
_HANDLES = ("id", "slug", "node", "name", "about")  # the arguments by which an operation names one thing


def hint_if_empty(
    session: Session, brain: Operations, name: str, arguments: Mapping[str, Any], reply: BaseModel
) -> None:
    """Say where else to look, if an operation has found nothing."""
    if name in _FINDINGS and not _found(name, reply):
        hint(session, brain, "Something fits", lambda view: _found(name, _repeat(view, name, arguments)))


@contextmanager
def hinting(session: Session, brain: Operations, arguments: Mapping[str, Any]) -> Iterator[None]:
    """If the block does not find what its arguments name, add to its error where that is."""
    try:
        yield
    except NotFound as error:
        for handle in [arguments[key] for key in _HANDLES if key in arguments][:1]:

            def has_it(view: Operations, handle: str = handle) -> object:
                return view.get_node(handle)

            if not _holds(has_it, brain) and (options := _options(session, brain, has_it)):
                error.detail = f"That is not in your scopes. To reach it, add {options}."
        raise


def hint(session: Session, brain: Operations, what: str, finds: Callable[[Operations], object]) -> None:
    """Name the options with which `finds` finds something, if there are any."""
    if options := _options(session, brain, finds):
        remark(f"{what} outside your scopes. To see it, add {options}.")


def _options(session: Session, brain: Operations, finds: Callable[[Operations], object]) -> str:
    """Try each agent, project and machine, and join the options that stand for those where `finds` holds."""
    if session.agent or session.settings.token or session.as_json:
        return ""
    brain = brain.acting(session=new_session_id())  # what is read here must not count as seen by a later write
    agents = [
        each.name
        for each in every(brain.list_agents, lambda page: page.agents)
        if each.name != OWNER and not each.revoked
    ]
    views = {("--as", name): brain.acting(name) for name in agents[:_MOST_TRIED]}
    for family, _, name in (scope.partition(":") for scope in brain.whoami().scopes[-_MOST_TRIED:]):
        views[f"--{family}", name] = brain.acting(**{family: name})
    with session.progress.waiting("Looking in other scopes"):
        return " or ".join(f"`{shlex.join(option)}`" for option, view in views.items() if _holds(finds, view))


def _holds(finds: Callable[[Operations], object], view: Operations) -> bool:
    with suppress(GraphmemError):
        return bool(finds(view))
    return False


def _repeat(view: Operations, name: str, arguments: Mapping[str, Any]) -> BaseModel:
    """Make the same call in another view. A recall would be recorded as that agent's, so it is only tried."""
    return view.try_task(arguments["message"]).packet if name == "recall" else view.perform(OPERATIONS[name], arguments)


def _found(name: str, reply: BaseModel) -> bool:
    return any(getattr(reply, field) for field in _FINDINGS[name])
