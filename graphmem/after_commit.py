"""Lists what follows a write, whichever operation made it: see `FOLLOW_UPS`.

Each follow-up belongs to a layer above the write's own, so an operation could not call it.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any, Literal, NamedTuple

from graphmem.backups.leftovers import purge_leftovers
from graphmem.backups.rebuilding import ask_for_rebuild
from graphmem.core.context import Context, Hooks
from graphmem.core.draft import Draft
from graphmem.errors import GraphmemError
from graphmem.experience.model import STRATEGY, TRACE
from graphmem.experience.promotion import promote
from graphmem.experience.revision import follow_session, follow_verdict
from graphmem.features import KINDS
from graphmem.genes.model import GENE, ROUTE
from graphmem.home import Home
from graphmem.local.connection import forget_briefs
from graphmem.model.nodes import PROPOSAL, Node, Status, is_kind
from graphmem.recall.session_state import PACKETS
from graphmem.recall.warnings import WARNING_KINDS, copy_to_hosts
from graphmem.review.forgetting import follow_sources
from graphmem.sessions.model import HANDOFF, MESSAGE, SESSION
from graphmem.sessions.quotations import Wording, is_statement
from graphmem.skills.model import SKILL
from graphmem.skills.tool_memory import sync_tools
from graphmem.statements.model import IDENTITY, PROFILE, RULE
from graphmem.store.port import StateEntry
from graphmem.store.views import watching_state
from graphmem.subjects.upkeep import follow_statements

_IN_A_BRIEF = (GENE, ROUTE, RULE, IDENTITY, PROFILE, HANDOFF)

Touch = Literal["saved", "logged", "withdrawn", "purged", "noted"]
"""How a write touched something.

A node is `saved` with history or `logged` without. It is `withdrawn` if some reader has lost it, or if it is a copy
that followed such a node. A state entry is `noted`, and its namespace stands for its kind.
"""


class FollowUp(NamedTuple):
    """If something of these `kinds` was `touched` in one of these ways, `run` gets all such things."""

    after: Literal["commit", "operation"]
    touched: Collection[Touch]
    kinds: Collection[str]
    run: Callable[[Context, list[Any]], object]


def _renew_hosts_warnings(ctx: Context, nodes: list[Node]) -> None:
    copy_to_hosts(ctx, Home(ctx.settings).hosts_folder)


def _drop_hosts_briefs(ctx: Context, nodes: list[Node]) -> None:
    if any(node.kind in _IN_A_BRIEF or is_statement(node) for node in nodes):  # an older handoff may quote a statement
        forget_briefs(Home(ctx.settings).hosts_folder)


def _erase_hosts_turns(ctx: Context, purged: list[Node]) -> None:
    """Delete the hosts' files that quote what was purged: open turns, and turns that wait or were refused."""
    wordings = [Wording(node) for node in purged if node.kind == MESSAGE or is_statement(node)]
    for folder in ("sessions", "spool", "refused") if wordings else ():
        for file in Home(ctx.settings).hosts_folder.glob(f"agents/*/{folder}/*"):
            with suppress(OSError, ValueError):  # a hook has just sent it, or is writing it
                written = re.sub(r'"(?:[^"\\]|\\.)*+"', lambda each: json.loads(each[0]), file.read_text("utf-8"))
                if any(wording.is_in(written) for wording in wordings):
                    file.unlink()


def _sync_tool_memory(ctx: Context, skills: list[Node]) -> None:
    with suppress(GraphmemError):  # the write stands, and compaction catches up
        sync_tools(ctx, None if ctx.caller.has_role("owner") else [ctx.caller.own_scope])


def _learn_from_new_turns(ctx: Context, nodes: list[Node]) -> None:
    """Follow each session that has gained turns. An imported transcript teaches nothing."""
    new = {node.id: node for node in nodes if node.kind == MESSAGE and node.version == 1}
    if not any("imported" in turn.props for turn in new.values()):
        for session in nodes:
            if is_kind(session, SESSION) and session.props["last"] in new:
                follow_session(ctx, session)


def _learn_from_forgotten_traces(ctx: Context, traces: list[Node]) -> None:
    if any(trace.status == Status.DELETED for trace in traces):
        follow_verdict(ctx)


def _learn_from_verdicts(ctx: Context, packets: list[StateEntry]) -> None:
    for packet in packets:
        if packet.data["helpful"] or packet.data["wrong"]:
            follow_verdict(ctx, packet.key)


def _propose_promotions(ctx: Context, nodes: list[Node]) -> None:
    """Promote strategies after the user's word, which may have opened the next step for one or replaced one."""
    if any(node.status in (Status.SETTLED, Status.SUPERSEDED) or node.props.get("user_asked") for node in nodes):
        promote(ctx)


FOLLOW_UPS = (
    # These keep the files of this machine's hosts right, so they follow every commit, the brain's own too.
    FollowUp("commit", ["saved", "purged"], WARNING_KINDS, _renew_hosts_warnings),
    FollowUp("commit", ["withdrawn"], KINDS.all, _drop_hosts_briefs),
    FollowUp("commit", ["purged"], KINDS.all, _erase_hosts_turns),
    # These write Changes of their own, so they wait until a caller's operation has ended. None sets off another.
    FollowUp("operation", ["saved"], [SKILL], _sync_tool_memory),
    FollowUp("operation", ["logged"], [SESSION, MESSAGE], _learn_from_new_turns),
    FollowUp("operation", ["saved"], [TRACE], _learn_from_forgotten_traces),
    FollowUp("operation", ["noted"], [PACKETS], _learn_from_verdicts),
    FollowUp("operation", ["saved"], [PROPOSAL, STRATEGY], _propose_promotions),
)

Touched = Mapping[Touch, Sequence[Node | StateEntry]]


class AfterCommit(Hooks):
    """Makes the copies of a memory follow it, and runs the follow-ups of each commit. `report` hears of each."""

    def __init__(self, report: Callable[[Touched], None] = lambda touched: None) -> None:
        self._report = report

    def before_commit(self, ctx: Context, draft: Draft) -> Callable[[], None]:
        asked = set(draft.saved)
        follow_statements(ctx, draft)
        lost = follow_sources(ctx, draft)
        saved = list(draft.saved.values())
        touched: Touched = {
            "saved": saved,
            "logged": draft.log.put,
            "withdrawn": [*lost, *(node for node in saved if node.id not in asked)],
            "purged": list(draft.purged.values()),
        }
        return partial(self._committed, ctx, touched)

    def after_purge(self, ctx: Context, ids: Collection[str]) -> list[str]:
        home = Home(ctx.settings)
        forget_briefs(home.hosts_folder)
        copy_to_hosts(ctx, home.hosts_folder)
        return [*ask_for_rebuild(home), *(purge_leftovers(ctx, home, ids) if ids else ())]

    def _committed(self, ctx: Context, touched: Touched) -> None:
        self._report(touched)
        _follow_up("commit", ctx, touched)


@contextmanager
def following_up(ctx: Context) -> Iterator[Context]:
    """Yield a context for an operation, and afterwards run the follow-ups of all that it wrote."""
    so_far: defaultdict[Touch, list[Node | StateEntry]] = defaultdict(list)

    def report(touched: Touched) -> None:
        for touch, things in touched.items():
            so_far[touch] += things

    yield replace(ctx, hooks=AfterCommit(report), store=watching_state(ctx.store, so_far["noted"].extend))
    _follow_up("operation", ctx, so_far)


def _follow_up(after: str, ctx: Context, touched: Touched) -> None:
    for follow_up in (each for each in FOLLOW_UPS if each.after == after):
        things = (thing for touch in follow_up.touched for thing in touched[touch])
        if matching := [thing for thing in things if _kind_of(thing) in follow_up.kinds]:
            follow_up.run(ctx, matching)


def _kind_of(thing: Node | StateEntry) -> str:
    return thing.kind if isinstance(thing, Node) else thing.namespace
