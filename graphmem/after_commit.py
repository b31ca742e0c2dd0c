"""What must follow a write, whichever operation makes it. Each belongs to a layer above the write's own."""

import json
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from graphmem.backups.leftovers import purge_leftovers
from graphmem.backups.rebuilding import ask_for_rebuild
from graphmem.core.context import Context, Hooks
from graphmem.core.draft import Draft
from graphmem.core.operation import Operation
from graphmem.experience.model import TRACE
from graphmem.experience.promotion import promote
from graphmem.experience.revision import follow_session, follow_verdict
from graphmem.features import Features
from graphmem.genes.model import GENE, ROUTE
from graphmem.home import Home
from graphmem.local.connection import forget_briefs
from graphmem.model.nodes import Node
from graphmem.model.wire import Reply
from graphmem.recall.warnings import WARNING_KINDS, copy_to_hosts
from graphmem.review.forgetting import follow_sources
from graphmem.sessions.model import HANDOFF, MESSAGE
from graphmem.sessions.privacy import note_private_write
from graphmem.sessions.quotations import Wording, is_statement
from graphmem.skills.tool_memory import following_skills
from graphmem.statements.model import IDENTITY, PROFILE, RULE

_IN_A_BRIEF = (GENE, ROUTE, RULE, IDENTITY, PROFILE, HANDOFF)


class Sequels(Hooks):
    """Makes the copies of a memory follow it: those in the brain, and those in the files of its home."""

    def before_commit(self, ctx: Context, draft: Draft) -> Callable[[], None] | None:
        asked = set(draft.saved)
        lost = follow_sources(ctx, draft)
        lost += [node for node in draft.saved.values() if node.id not in asked]
        return partial(_tell_hosts, ctx, draft, lost)

    def after_purge(self, ctx: Context, ids: Collection[str]) -> list[str]:
        home = Home(ctx.settings)
        forget_briefs(home.hosts_folder)
        copy_to_hosts(ctx, home.hosts_folder)
        return [*ask_for_rebuild(home), *(purge_leftovers(ctx, home, ids) if ids else ())]


def _tell_hosts(ctx: Context, draft: Draft, lost: list[Node]) -> None:
    """Bring what the hosts on this machine keep on disk into line with a commit."""
    hosts = Home(ctx.settings).hosts_folder
    if any(node.kind in WARNING_KINDS for node in (*draft.saved.values(), *draft.purged.values())):
        copy_to_hosts(ctx, hosts)
    if any(node.kind in _IN_A_BRIEF or is_statement(node) for node in lost):  # an older handoff may quote it
        forget_briefs(hosts)
    _erase_from_hosts(hosts, list(draft.purged.values()))


def _erase_from_hosts(hosts_folder: Path, purged: list[Node]) -> None:
    """Delete the hosts' files that quote what was purged: open turns, and turns that wait or were refused."""
    wordings = [Wording(node) for node in purged if node.kind == MESSAGE or is_statement(node)]
    for folder in ("sessions", "spool", "refused") if wordings else ():
        for file in hosts_folder.glob(f"agents/*/{folder}/*"):
            with suppress(OSError, ValueError):  # a hook has just sent it, or is writing it
                written = re.sub(r'"(?:[^"\\]|\\.)*+"', lambda each: json.loads(each[0]), file.read_text("utf-8"))
                if any(wording.is_in(written) for wording in wordings):
                    file.unlink()


def write_with_sequels(ctx: Context, operation: Operation[..., Reply], given: dict[str, Any]) -> Reply:
    if given.get("private") or given.get("scope") in ("private", ctx.caller.own_scope):
        note_private_write(ctx)
    with following_skills(ctx):
        reply = operation.run(ctx, **given)
    if operation in (Features.append_messages, Features.end_turn) and not given.get("dry_run"):
        follow_session(ctx, given["session_id"])
    forgets_trace = operation is Features.forget and getattr(reply, "kind", None) == TRACE
    if forgets_trace or (operation is Features.feedback and given.get("packet_id")):
        follow_verdict(ctx, given.get("packet_id"))
    if operation is Features.settle_proposals or getattr(reply, "layer", None) == "strategy":
        promote(ctx)  # the user's word may have opened a strategy's next step
    return reply
