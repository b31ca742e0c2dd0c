"""Finds secrets that are already stored, because an earlier version missed them. No finding quotes one."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from graphmem.core.context import Context
from graphmem.core.history import link_edits, versions
from graphmem.errors import Unavailable
from graphmem.gate.decision import texts
from graphmem.gate.secrets import find_secrets
from graphmem.lint.model import Problem
from graphmem.model.nodes import CHANGE, Node
from graphmem.model.scopes import SYSTEM, is_private
from graphmem.pages.model import DOCUMENTS
from graphmem.review import gate_log
from graphmem.routing.model import CASE
from graphmem.sessions.model import MESSAGE
from graphmem.skills.model import FILE
from graphmem.store.port import PREVIEW, Filter, StateEntry

_NAMESPACE = "secrets scan"

_TEXT_PROPS = ("goal", "decisions", "done", "next", "files", "latest", "signals", "constraints", "tags", "aliases")


def stored_secrets(ctx: Context) -> Iterator[Problem]:
    """Yield a finding for each node that holds a secret, or once did. An owner is told of every scope."""
    caller = ctx.caller
    for node, found in _scan(ctx):
        if caller.has_role("owner") or node.scope in caller.scopes:
            is_open = not is_private(node.scope) or node.scope == caller.own_scope
            # A statement's slug is made of its words, and may spell the secret.
            is_named = is_open and node.kind in DOCUMENTS and node.props.get("type") != "fact"
            name = f" {node.key}" if is_named and not find_secrets(node.key) else ""
            yield _problem(node.id, f"The {node.kind}{name} in {node.scope} holds {found}")
    if caller.has_role("owner"):
        for entry in gate_log.holding(ctx, lambda text: bool(find_secrets(text))):
            yield _problem(entry, "An entry of the gate's log holds a secret")


def _problem(subject: str, what: str) -> Problem:
    advice = f"Change that secret. Then copy what else you need, and erase this with `graphmem erase {subject}`."
    return Problem(code="secret", subject=subject, message=f"{what}. {advice}")


def _scan(ctx: Context) -> list[tuple[Node, str]]:
    """Return the nodes with a secret, and what each holds. What the last scan found clean is not read again."""
    store, seq = ctx.store, ctx.store.head(settled=True).seq
    last: Mapping[str, Any] = next((each.data for each in store.get_state(_NAMESPACE)), {"seq": 0, "ids": []})
    linked = dict(_in_links(ctx.find_everywhere(Filter(kinds=[CHANGE], seq_after=last["seq"]))))
    linked |= last.get("linked", {})
    nodes = ctx.find_everywhere(
        Filter(kinds=(*ctx.kinds.memories, MESSAGE, CASE, FILE), seq_after=last["seq"]), whole=False
    )
    nodes += ctx.find_everywhere(Filter(ids=[*last["ids"], *linked]), whole=False)
    found = [
        (node, held)
        for node in {n.id: n for n in nodes}.values()
        if (held := _secret_in(ctx, node) or linked.get(node.id))
    ]
    if seq != last["seq"]:
        ids = {node.id for node, _ in found}
        noted = {"seq": seq, "ids": sorted(ids), "linked": {id: linked[id] for id in ids & linked.keys()}}
        with suppress(Unavailable):  # a brain on a full disk can still be checked
            store.put_state(StateEntry(_NAMESPACE, "last", SYSTEM, "", noted))
    return found


def _secret_in(ctx: Context, node: Node) -> str:
    """Say which secret a node holds and where, or nothing."""
    node = ctx.find_everywhere(Filter(ids=[node.id]))[0] if len(node.text) >= PREVIEW else node
    earlier = [each.node for each in versions(ctx.store, node.id).values()] if node.version > 1 else []
    for each in (node, *(old for old in earlier if (old.key, old.text) != (node.key, node.text))):
        when = "" if each is node else f" of version {each.version}"
        for secret in find_secrets(each.text, each.key if each.kind in DOCUMENTS else ""):
            return f"{secret.kind}, on line {secret.line}{when}"
        names = [each.key if each.kind in DOCUMENTS else "", each.name, *map(each.props.get, _TEXT_PROPS)]
        for secret in (secret for text in texts(names) for secret in find_secrets(text)):
            return f"{secret.kind}, in the name or a field{when}"
    return ""


def _in_links(changes: Sequence[Node]) -> Iterator[tuple[str, str]]:
    """Yield the id of each node that was given a link with a secret in its context, and what that is."""
    for link in (link for change in changes for _, link in link_edits(change) if link):
        for secret in (secret for text in texts(dict(link.props)) for secret in find_secrets(text)):
            yield link.source, f"{secret.kind}, in the context of a link"
