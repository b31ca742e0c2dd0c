"""The one deletion that cannot be undone."""

import json
from collections.abc import Callable

from pydantic import BaseModel, Field

from graphmem.call import Call
from graphmem.changes.draft import Draft
from graphmem.changes.history import versions
from graphmem.errors import NotFound
from graphmem.graph.links import LinkType
from graphmem.graph.nodes import Kind, Node, digest
from graphmem.graph.scopes import SYSTEM, parse_scope
from graphmem.memory import gate_log
from graphmem.memory.arguments import Id, Scope, Slug
from graphmem.memory.documents import at_slug, missing
from graphmem.memory.forgetting import MEMORIES
from graphmem.memory.ledger import copies_of
from graphmem.memory.record_lines import strike_from_records
from graphmem.memory.sessions import keep_out
from graphmem.memory.tool_listing import unlist_in_history
from graphmem.memory.tool_memory import sync_tools
from graphmem.operation import operation
from graphmem.store.port import Batch, Filter, Jotting

_SPENT, _MOST_SPENT = "purged repairs", 1000
_OF_A_PURGE = {"of": "purge"}


class Purged(BaseModel):
    id: str
    scope: str
    out_of_reach: list[str] = Field(description="Where its text may remain, for you to see to.")


class _LeftToDo(BaseModel):
    """What lies outside a purge's transaction. It is committed with the purge, as a receipt, and holds no text."""

    subjects: set[str]
    skill_scopes: set[str]
    spent: list[Jotting]


@operation("POST /v1/purge/{slug}", "owner", gated=True)  # unscreened: the slug itself may be what has to go
def purge_page(call: Call, slug: Slug, *, scope: Scope = None) -> Purged:
    """Erase a page for good, with its history, chunks, vectors, proposals and log entries.

    Naming `scope` in full reaches even an agent's private page.
    """
    within = scope and (parse_scope(scope) if ":" in scope else call.caller.scope(scope))

    def locate() -> Node:
        if page := at_slug(call, slug, within):
            return page
        raise missing(call, slug)

    return _purge(call, locate)


@operation("POST /v1/memories/{id}/purge", "owner")
def purge(call: Call, id: Id) -> Purged:
    """Erase any memory, proposal, case, logged turn or entry of the gate's log for good, in whatever scope."""
    if entry := gate_log.entry(call, id):
        gate_log.blank(call, entry)
        return Purged(id=id, scope=entry.scope, out_of_reach=call.store.scrub())

    def locate() -> Node:
        for node in call.store.find(Filter(ids=[id], kinds=[*MEMORIES, Kind.MESSAGE, Kind.PROPOSAL, Kind.CASE])):
            return node
        raise NotFound("No memory has that id. To purge a page by its slug, use `purge_page`.")

    return _purge(call, locate)


def spent_turns(call: Call) -> set[str]:
    """The ids of the caller's turns whose repair was purged. They stay in the log, and must not teach it again."""
    noted = call.store.jottings(_SPENT, scopes=[call.caller.own_scope], limit=_MOST_SPENT)
    return {turn for each in noted for turn in each.data["turns"]}


def finish_purges(call: Call) -> list[str]:
    """Do what purges have left to do, also one that a crash cut short. Names the places where text may remain."""
    if not (receipts := call.store.find(Filter(kinds=[Kind.RECEIPT], scopes=[SYSTEM], props=_OF_A_PURGE))):
        return []
    for left in (_LeftToDo.model_validate_json(receipt.text) for receipt in receipts):
        for jotting in left.spent:
            call.store.jot(jotting)
        sync_tools(call, left.skill_scopes)
        call.store.erase(about=left.subjects)
    call.index.forget()
    out_of_reach = call.store.scrub()
    call.store.write(lambda head: Batch(delete=[receipt.id for receipt in receipts]))
    return out_of_reach


def _purge(call: Call, locate: Callable[[], Node]) -> Purged:
    def plan(draft: Draft) -> Purged:
        node = locate()
        gone = _with_what_quotes(call, node)
        been = [version for each in gone.values() for version in each]
        crystals = call.names().crystals_of(node.key) if node.kind == Kind.SOURCE else []
        going = [current for current, *_ in gone.values()]
        for each in (*going, *copies_of(draft, [node])):
            draft.purge(each)
        strike_from_records(call, draft, *going)
        if node.kind == Kind.MESSAGE:
            keep_out(draft, node)
        skills = [each for each in been if each.kind == Kind.SKILL]
        unlist_in_history(draft, *skills)
        left = _LeftToDo(
            subjects={*draft.purged, *(digest(each.scope, each.key) for each in been)},
            skill_scopes={skill.scope for skill in skills},
            spent=[_spent(call, each) for each in going if each.kind == Kind.TRACE and each.props["type"] == "repair"],
        )
        draft.log.put.append(_receipt(node, left))
        elsewhere = [
            "backups and exports",
            "any store that `migrate` left",
            "what agents have already read",
            "other memories and sessions that quote it",
        ]
        source = ["the file that it was imported from"] if "origin" in node.props else []
        source += [f"its crystal {each.key}" for each in crystals if call.caller.may_use(each.scope)]
        return Purged(id=node.id, scope=node.scope, out_of_reach=source + elsewhere)

    reply = call.commit(plan)
    reply.out_of_reach += finish_purges(call)
    return reply


def _receipt(node: Node, left: _LeftToDo) -> Node:
    key, text = f"purge {node.id}", left.model_dump_json()
    return Node(kind=Kind.RECEIPT, scope=SYSTEM, key=key, name=Kind.RECEIPT, text=text, props=_OF_A_PURGE)


def _spent(call: Call, repair: Node) -> Jotting:
    turns = [link.target for link in call.store.links([repair.id], "out", [LinkType.ABOUT])]
    return Jotting(_SPENT, repair.id, repair.scope, "", {"turns": turns})


def _with_what_quotes(call: Call, node: Node) -> dict[str, list[Node]]:
    """The node, what quotes it, and what quotes that: by id, each as it is and as it has been."""
    gone: dict[str, list[Node]] = {}
    waiting = [node]
    while waiting:
        each = waiting.pop()
        if each is not node and each.kind in (Kind.PROPOSAL, Kind.FILE):  # nothing is made of these
            gone[each.id] = [each]
        elif each.id not in gone:
            gone[each.id] = [each, *(version.node for version in versions(call.store, each.id).values())]
            waiting += (found for found in _quoting(call, each, gone[each.id]) if found.id not in gone)
    return gone


def _quoting(call: Call, node: Node, been: list[Node]) -> list[Node]:
    """The proposals about a node, under any address that it has had, a skill's files, and its own file's copy."""
    filters = [Filter(ids=[link.source for link in call.store.links([node.id], "in", [LinkType.ABOUT])])]
    for scope, key in {(each.scope, each.key) for each in been}:
        filters.append(Filter(kinds=[Kind.PROPOSAL], props={"subject": digest(scope, key)}))
        filters += [Filter(kinds=[Kind.FILE], scopes=[scope], props={"skill": key})] * (node.kind == Kind.SKILL)
    for origin, path in {(each.props["origin"], each.props["path"]) for each in been if "origin" in each.props}:
        filters.append(Filter(kinds=[Kind.FILE], keys=[digest(origin, path)]))
    if node.kind == Kind.PROPOSAL and node.props["type"] == "change":
        filters.append(Filter(kinds=[Kind.FILE], scopes=[node.scope], keys=_files_only_proposed(call, node)))
    return [found for which in filters for found in call.store.find(which, whole=False)]


def _files_only_proposed(call: Call, proposal: Node) -> set[str]:
    proposed = Node.from_flat(json.loads(proposal.text))
    accepted = {
        key for each in versions(call.store, proposed.id).values() for key in each.node.props.get("file_keys", ())
    }
    return set(proposed.props.get("file_keys", ())) - accepted
