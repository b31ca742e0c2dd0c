"""Finds an agent's own experience, and says in which project it holds."""

from collections.abc import Collection, Sequence

from graphmem.core.context import Context
from graphmem.experience.model import EPISODE, ProjectProps, TraceProps
from graphmem.model.nodes import Kind, Node, Props, Status
from graphmem.model.scopes import SHARED
from graphmem.sessions.log import kept_since
from graphmem.store.port import Filter

VALUABLE = 0.25
"""The least value of a trace that went well."""


def own(ctx: Context, *kinds: Kind[Props], ids: Collection[str] | None = None) -> list[Node[Props]]:
    """Find the caller's own active nodes of these kinds, oldest first."""
    which = Filter(kinds=kinds, scopes=[ctx.caller.own_scope], statuses=[Status.ACTIVE], ids=ids)
    return ctx.find(which, order="created_at") if ids is None or ids else []


def home_of(node: Node[ProjectProps]) -> str:
    """Return the scope in which a piece of experience holds: its one project, or else `shared`.

    What commands did in one project says nothing of the next, until a second project has shown the same.
    """
    projects = node.props.get("projects", [])
    return projects[0] if len(projects) == 1 else SHARED


def holds_here(ctx: Context, node: Node[ProjectProps]) -> bool:
    """Say whether a piece of experience holds in the project in play."""
    return home_of(node) in (SHARED, ctx.caller.project)


def standing(ctx: Context, traces: Sequence[Node[TraceProps]]) -> list[Node[TraceProps]]:
    """Return the traces less those that are past `session_days`, or whose episode was forgotten or undone."""
    episodes = own(ctx, EPISODE, ids={each.props["episode"] for each in traces if "episode" in each.props})
    held, cutoff = {None, *(each.id for each in episodes)}, kept_since(ctx)
    return [each for each in traces if each.props.get("episode") in held and not (cutoff and each.created_at < cutoff)]
