"""What holds of a store after any whole write, and so would not after half of one."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeVar

from graphmem import Brain
from graphmem.agents.model import AGENT
from graphmem.core.context import Context
from graphmem.core.derivation import derive
from graphmem.core.operation import operation
from graphmem.features import KINDS
from graphmem.genes.model import CONSTRAINT, GENE, SIGNAL
from graphmem.model.links import LinkType
from graphmem.model.nodes import CHANGE, PROPOSAL, Node
from graphmem.model.wire import Input
from graphmem.pages.model import CHUNK, DOCUMENTS, TAG
from graphmem.review import gate_log
from graphmem.search.index import vector_of
from graphmem.sessions.model import MESSAGE, SESSION
from graphmem.statements.model import RULE
from graphmem.store.port import Batch, Filter, Head, Store

T = TypeVar("T")

_WITH_HISTORY = {*DOCUMENTS, *KINDS.steering, AGENT, PROPOSAL}
_HOLDS = [LinkType.HAS_CHUNK, LinkType.TAGGED, LinkType.AVOIDS, LinkType.HAS]


def at_rest(brain: Brain, look: Callable[[Context, Head], T]) -> T:
    """Look behind the API, under the write lock: a service may be at its chores."""
    seen: list[T] = []

    @operation("GET /inspection", "owner")
    def inspect(ctx: Context) -> Input:
        ctx.index.embedder  # noqa: B018  Loading a model takes the lock.
        ctx.store.write(lambda head: seen.append(look(ctx, head)) or Batch())
        return Input()

    brain.perform(inspect, {})
    return seen[-1]


def audit(ctx: Context, head: Head, since: int | None = None) -> list[str]:
    """All that is wrong. With `since`, history and turns are read only from that Change on."""
    store = ctx.store
    turns = store.find(Filter(kinds=[MESSAGE], seq_after=since))
    chunks = store.find(Filter(kinds=[CHUNK]))
    parts = store.find(Filter(kinds=[TAG, CONSTRAINT]))
    return [
        *_gaps(store, head, since or 0),
        *_histories(store, since or 0),
        *_twins(store),
        *_derived(ctx, head),
        *_strays(store, [*turns, *chunks, *parts]),
        *_sessions(store, since),
        *_index(ctx, [*turns, *chunks, *store.find(Filter(kinds=[GENE, SIGNAL, RULE]))]),
        *(_purged_in_the_log(store) if since is None else ()),
    ]


def snapshots(store: Store, since: int) -> list[Node]:
    """Each node as each Change left it."""
    changes = store.find(Filter(kinds=[CHANGE], seq_after=since), whole=False)
    touches = store.links([change.id for change in changes], "out", [LinkType.TOUCHED])
    return [Node.from_flat(json.loads(touch.props["after"])) for touch in touches if "after" in touch.props]


def _named(node: Node) -> str:
    return f"the {node.kind} {node.name!r} in {node.scope}"


def _gaps(store: Store, head: Head, since: int) -> Iterator[str]:
    changes = store.find(Filter(kinds=[CHANGE], seq_after=since), whole=False)
    have, due = Counter(change.seq for change in changes), Counter(range(since + 1, head.seq + 1))
    yield from (f"Change {seq} is missing." for seq in due - have)
    yield from (f"Change {seq} is one too many." for seq in have - due)
    made = {link.target for link in store.links([change.id for change in changes], "in", [LinkType.MADE])}
    yield from (f"Change {change.seq} has no maker." for change in changes if change.id not in made)


def _histories(store: Store, since: int) -> Iterator[str]:
    past = defaultdict(list)
    for node in sorted(snapshots(store, since), key=lambda node: node.seq):
        past[node.id].append(node)
    for node in store.find(Filter(kinds=_WITH_HISTORY)):
        if node.seq > since or node.id in past:
            numbers = [each.version for each in past[node.id]]
            first = numbers[0] if since and numbers else 1
            if numbers != [*range(first, node.version + 1)]:
                yield f"The history of {_named(node)} has the versions {numbers}, and it is at {node.version}."
            elif not past[node.id][-1].says_the_same(node):
                yield f"The history of {_named(node)} ends otherwise than it reads."


def _twins(store: Store) -> Iterator[str]:
    nodes = store.find(Filter(kinds={*_WITH_HISTORY, TAG, SIGNAL, SESSION}), whole=False)
    places = Counter((node.scope, "document" if node.kind in DOCUMENTS else node.kind, node.key) for node in nodes)
    yield from (f"There are twins at {place}." for place, count in places.items() if count > 1)


def _derived(ctx: Context, head: Head) -> Iterator[str]:
    """Deriving everything afresh must find nothing to do."""
    draft = ctx.draft(head, settled=True)
    draft.saved = {
        node.id: replace(node, version=node.version + 1) for node in ctx.store.find(Filter(kinds=KINDS.named))
    }
    names = {node.id: _named(node) for node in draft.saved.values()}
    amends = derive(draft)
    yield from (f"A part is missing: {_named(part)}." for part in amends.put)
    for links, fault in ((amends.link, "is missing"), (amends.unlink, "has no ground")):
        yield from (f"A {link.type} link of {names.get(link.source, link.source)} {fault}." for link in links)


def _strays(store: Store, parts: list[Node]) -> Iterator[str]:
    held = {link.target for link in store.links([part.id for part in parts], "in", _HOLDS)}
    yield from (f"Nothing holds {_named(part)}." for part in parts if part.id not in held)


def _sessions(store: Store, since: int | None) -> Iterator[str]:
    sessions = store.find(Filter(kinds=[SESSION], seq_after=since))
    held = Counter(link.source for link in store.links([each.id for each in sessions], "out", [LinkType.HAS]))
    for session in sessions:
        if held[session.id] != session.props["turns"]:
            yield f"There are {held[session.id]} turns in {_named(session)}, which counts {session.props['turns']}."


def _index(ctx: Context, nodes: list[Node]) -> Iterator[str]:
    stored = {entry.node.id: entry for entry in ctx.store.entries(Filter(ids=[node.id for node in nodes]))}
    due, embedder = ctx.index.entries(nodes, embed=False), ctx.index.embedder
    words = [sorted(set(entry.terms), key=len)[-3:] for entry in due if entry.node.kind == CHUNK and entry.terms]
    found = {node.id for node in ctx.store.holding(CHUNK, words)} if words else set()
    for entry in due:
        node, have = entry.node, stored.pop(entry.node.id, None)
        if not have or [*have.terms] != [*entry.terms]:
            yield f"The index does not have the words of {_named(node)}."
        elif node.kind == CHUNK and entry.terms and node.id not in found:
            yield f"Its words do not find {_named(node)}."
        elif embedder and (have.vector is None or have.vector @ vector_of(embedder, node) < 0.999):
            yield f"The index does not have the vector of {_named(node)}."
    yield from (f"The index still has {_named(entry.node)}." for entry in stored.values())


def _purged_in_the_log(store: Store) -> Iterator[str]:
    slugs = {page.key for page in store.find(Filter(kinds=DOCUMENTS), whole=False)}
    for logged in (jotting.data for jotting in store.get_state(gate_log.NAMESPACE, limit=1_000_000)):
        if (logged["operation"], logged["status"]) == ("put_page", "created") and logged["slug"] not in slugs:
            yield f"The gate's log still tells of {logged['slug']}."
