"""The one deletion that cannot be undone."""

import json
import secrets
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import timedelta

from pydantic import BaseModel, Field

from graphmem.call import Call
from graphmem.changes.draft import Draft
from graphmem.changes.history import strike, versions
from graphmem.errors import NotFound
from graphmem.graph.links import LinkType
from graphmem.graph.nodes import EXPERIENCE, Kind, Node, Status, digest
from graphmem.graph.scopes import SYSTEM, parse_scope
from graphmem.memory import gate_log, handoffs
from graphmem.memory.arguments import Id, Scope, Slug
from graphmem.memory.documents import at_slug, missing
from graphmem.memory.forgetting import MEMORIES
from graphmem.memory.ledger import copies_of
from graphmem.memory.quotations import Wording, answers_to, is_statement, words_of
from graphmem.memory.record_lines import strike_from_records
from graphmem.memory.sessions import keep_out
from graphmem.memory.tool_listing import unlist_in_history
from graphmem.memory.tool_memory import sync_tools
from graphmem.operation import operation
from graphmem.store.port import Batch, Filter, Jotting
from graphmem.text.words import query_terms, term_commonness

_SPENT, _MOST_SPENT = "purged repairs", 1000
_TAKEN_ALONG = "purged along"
_OF_A_PURGE = {"of": "purge"}
_PURGEABLE = (*MEMORIES, Kind.MESSAGE, Kind.PROPOSAL, Kind.CASE)
_STATEMENTS = (Kind.PAGE, Kind.RULE, *EXPERIENCE)
_ELSEWHERE = ("backups and exports", "what agents have already read")
_RARE_TERMS, _MOST_NAMED = 2, 20


class Related(BaseModel):
    id: str
    kind: str
    scope: str


class Purged(BaseModel):
    id: str
    scope: str
    along: list[Related] = Field(default=[], description="The turns and statements that were erased with it.")
    related: list[Related] = Field(default=[], description="These may speak of it too, and stay. Purge each by its id.")
    out_of_reach: list[str] = Field(description="Where its text may remain, for you to see to.")


class _LeftToDo(BaseModel):
    """What lies outside a purge's transaction. It is committed with the purge, as a receipt, and holds no text."""

    subjects: set[str] = set()
    skill_scopes: set[str] = set()
    spent: list[Jotting] = []
    gate_entries: list[str] = []
    sources: list[str] = []  # the ids from which a purge of an older copy of the brain starts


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

    return _finished(call, call.commit(lambda draft: _purge(call, draft, [locate()])))


@operation("POST /v1/memories/{id}/purge", "owner")
def purge(call: Call, id: Id) -> Purged:
    """Erase any memory, proposal, case, logged turn or entry of the gate's log for good, in whatever scope.

    A statement takes along the turns that said it, and a turn the statements that were heard in it.
    """

    def plan(draft: Draft) -> Purged:
        for node in call.store.find(Filter(ids=[id], kinds=_PURGEABLE)):
            return _purge(call, draft, [node, *_heard_in(call, node)])
        if entry := gate_log.entry(call, id):
            draft.log.put.append(_receipt(_LeftToDo(gate_entries=[id], sources=[id])))
            return Purged(id=id, scope=entry.scope, out_of_reach=[])
        for taken in call.store.jottings(_TAKEN_ALONG, key=id):  # whoever purges a list of ids need not know which
            return Purged(id=id, scope=taken.scope, out_of_reach=[])
        raise NotFound("No memory has that id. To purge a page by its slug, use `purge_page`.")

    return _finished(call, call.commit(plan))


def purge_again(call: Call, ids: Collection[str]) -> None:
    """Repeat purges in an older copy of the brain. `ids` are the nodes and the gate's entries that they started at."""

    def plan(draft: Draft) -> _LeftToDo:
        if nodes := call.store.find(Filter(ids=ids, kinds=_PURGEABLE)):
            _purge(call, draft, nodes)
        draft.log.put.append(_receipt(left := _LeftToDo(gate_entries=list(ids))))
        return left

    call.commit(plan, bulk=True)
    finish_purges(call)


def spent_turns(call: Call) -> set[str]:
    """The ids of the caller's turns whose repair was purged. They stay in the log, and must not teach it again."""
    noted = call.store.jottings(_SPENT, scopes=[call.caller.own_scope], limit=_MOST_SPENT)
    return {turn for each in noted for turn in each.data["turns"]}


def finish_purges(call: Call) -> list[str]:
    """Do what purges have left to do, also one that a crash cut short. Names the places where text may remain."""
    if not (receipts := call.store.find(Filter(kinds=[Kind.RECEIPT], scopes=[SYSTEM], props=_OF_A_PURGE))):
        return []
    left_to_do = [_LeftToDo.model_validate_json(receipt.text) for receipt in receipts]
    for left in left_to_do:
        for jotting in left.spent:
            call.store.jot(jotting)
        for entry in left.gate_entries:
            gate_log.blank(call, entry)
        sync_tools(call, left.skill_scopes)
        call.store.erase(about=left.subjects)
    call.index.forget()
    sources = {each for left in left_to_do for each in left.sources}
    out_of_reach = [*call.store.scrub(), *call.hooks.after_purge(call, sources)]
    call.store.write(lambda head: Batch(delete=[receipt.id for receipt in receipts]))
    return out_of_reach


def _finished(call: Call, reply: Purged) -> Purged:
    reply.out_of_reach += finish_purges(call)
    return reply


def _purge(call: Call, draft: Draft, nodes: Sequence[Node]) -> Purged:
    """Draft the purge of these nodes and of all that copied them. The first is the one that was asked for."""
    wordings = [wording for node in nodes if (wording := _wording(call, node))]
    said = [turn for wording in wordings for turn in wording.turns(call.store)]
    sources = list({node.id: node for node in (*nodes, *said)}.values())
    turns = [node for node in sources if node.kind == Kind.MESSAGE]
    answers = [each for each in answers_to(call.store, turns) if each.id not in {turn.id for turn in turns}]

    gone = _with_what_quotes(call, [*sources, *(each for wording in wordings for each in _copies(call, wording))])
    been = [version for each in gone.values() for version in each]
    going = [current for current, *_ in gone.values()]
    for each in (*going, *copies_of(draft, sources)):
        draft.purge(each)
    keep_out(draft, [each for each in going if each.kind == Kind.MESSAGE])
    skills = [each for each in been if each.kind == Kind.SKILL]
    unlist_in_history(draft, *skills)
    strike_from_records(call, draft, *going)
    if wordings or turns:
        handoffs.strike_lines(draft, handoffs.all_notes(draft), handoffs.quoting(wordings, [*turns, *answers]))
    _strike_from_strategies(draft, wordings)

    repairs = [each for each in going if each.kind == Kind.TRACE and each.props["type"] == "repair"]
    node, *along = sources
    left = _LeftToDo(
        subjects={*draft.purged, *(digest(each.scope, each.key) for each in been)},
        skill_scopes={skill.scope for skill in skills},
        spent=[
            *(_spent(call, each) for each in repairs),
            *(Jotting(_TAKEN_ALONG, n.id, n.scope, "", {}) for n in along),
        ],
        gate_entries=_gate_entries(call, wordings, turns),
        sources=[each.id for each in sources],
    )
    draft.log.put.append(_receipt(left))
    kept = (*_promoted(call, going), *answers, *_speaking_of(call, wordings, turns))
    related = (each for each in kept if each.id not in draft.purged)
    return Purged(
        id=node.id,
        scope=node.scope,
        along=_named(along),
        related=_named(related)[:_MOST_NAMED],
        out_of_reach=[*_origins(call, node), *_ELSEWHERE],
    )


def _heard_in(call: Call, turn: Node) -> list[Node]:
    """Find the statements that were heard in a turn, and that no other agent has said as well."""
    heard = call.store.find(Filter(kinds=MEMORIES, props={"turn": turn.id})) if turn.kind == Kind.MESSAGE else []
    return [each for each in heard if len(each.authors) == 1]


def _wording(call: Call, node: Node) -> Wording | None:
    """An episode is quoted by its task. A longer text, such as a page, is not looked for."""
    if node.kind == Kind.EPISODE:
        return Wording(replace(node, text=node.name))
    been = [node, *(version.node for version in versions(call.store, node.id).values())]
    return Wording(*been) if any(map(is_statement, been)) else None


def _copies(call: Call, wording: Wording) -> list[Node]:
    """Find what graphmem itself wrote with these words in it."""
    found = wording.holders(call.store, Kind.TRACE, Kind.EPISODE, Kind.LESSON)
    proposals = call.store.find(Filter(kinds=[Kind.PROPOSAL]), whole=False)
    return [
        *(each for each in found if each.kind != Kind.LESSON or each.props.get("failed_task")),
        *(each for each in proposals if any(map(wording.is_in, each.props.get("evidence", ())))),
    ]


def _strike_from_strategies(draft: Draft, wordings: Sequence[Wording]) -> None:
    """A strategy is found by the words of the tasks that it served."""

    def edit(node: Node) -> Node:
        signals = [each for each in node.props.get("signals", ()) if not any(w.is_in(each) for w in wordings)]
        return replace(node, props={**node.props, "signals": signals}) if "signals" in node.props else node

    episodes = [node.id for node in draft.purged.values() if node.kind == Kind.EPISODE]
    if episodes and wordings:
        ids = {link.target for link in draft.store.links(episodes, "out", [LinkType.USED])}
        ids |= {link.source for link in draft.store.links(episodes, "in", [LinkType.LEARNED_FROM])}
        strike(draft, draft.latest(ids), edit)


def _gate_entries(call: Call, wordings: Sequence[Wording], turns: Sequence[Node]) -> list[str]:
    """Find the refused or merged texts that quote one of the statements, or that were part of one of the turns."""
    said = [words_of(turn.text) for turn in turns]

    def quotes(text: str) -> bool:
        words = words_of(text)
        return any(words in each for each in said) or any(wording.is_in(text) for wording in wordings)

    return gate_log.holding(call, quotes) if wordings or turns else []


def _speaking_of(call: Call, wordings: Sequence[Wording], turns: Sequence[Node]) -> list[Node]:
    """Find what holds the rarest words of a statement, and the statements that were written from a turn's words."""
    texts = [text for wording in wordings for text in wording.texts]
    groups = [terms for text in texts if (terms := sorted(query_terms(text), key=term_commonness)[:_RARE_TERMS])]
    kinds = (Kind.CHUNK, Kind.MESSAGE, Kind.RULE, Kind.GENE, Kind.SKILL, *EXPERIENCE) if groups else ()
    found = [node for kind in kinds for node in call.store.holding(kind, groups) if node.status != Status.GENERATED]
    for turn in turns:
        soon = Filter(kinds=_STATEMENTS, updated_after=turn.created_at, updated_before=turn.created_at + timedelta(1))
        written = filter(is_statement, call.store.find(soon, whole=False))
        found += [node for node in written if Wording(node).is_in(turn.text)]
    return [replace(node, id=node.props["page"], kind=Kind.PAGE) if node.kind == Kind.CHUNK else node for node in found]


def _promoted(call: Call, going: Sequence[Node]) -> list[Node]:
    """Find the pages and genes that the owner accepted, of strategies that are going."""
    ids = [each.props["makes"] for each in going if "makes" in each.props]
    return call.store.find(Filter(ids=ids), whole=False) if ids else []


def _origins(call: Call, node: Node) -> list[str]:
    crystals = call.names().crystals_of(node.key) if node.kind == Kind.SOURCE else []
    source = ["the file that it was imported from"] if "origin" in node.props else []
    return source + [f"its crystal {each.key}" for each in crystals if call.caller.may_use(each.scope)]


def _named(nodes: Iterable[Node]) -> list[Related]:
    return list({node.id: Related(id=node.id, kind=node.kind, scope=node.scope) for node in nodes}.values())


def _receipt(left: _LeftToDo) -> Node:
    key, text = f"purge {secrets.token_hex(8)}", left.model_dump_json()
    return Node(kind=Kind.RECEIPT, scope=SYSTEM, key=key, name=Kind.RECEIPT, text=text, props=_OF_A_PURGE)


def _spent(call: Call, repair: Node) -> Jotting:
    turns = [link.target for link in call.store.links([repair.id], "out", [LinkType.ABOUT])]
    return Jotting(_SPENT, repair.id, repair.scope, "", {"turns": turns})


def _with_what_quotes(call: Call, nodes: Sequence[Node]) -> dict[str, list[Node]]:
    """The nodes, what quotes them, and what quotes that: by id, each as it is and as it has been."""
    gone: dict[str, list[Node]] = {}
    waiting = list(nodes)
    while waiting:
        each = waiting.pop()
        if each not in nodes and each.kind in (Kind.PROPOSAL, Kind.FILE):  # nothing is made of these
            gone.setdefault(each.id, [each])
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
