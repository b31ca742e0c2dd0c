"""All that routing can choose from where some scopes are in play. It is read once, and kept until any of it changes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from graphmem.call import Call
from graphmem.changes.directory import LISTED
from graphmem.changes.memo import Memo
from graphmem.graph.links import LinkType, Subgraph
from graphmem.graph.nodes import Kind, Status
from graphmem.graph.scopes import SHARED
from graphmem.memory.ledger import LEARNED
from graphmem.memory.steering import in_force
from graphmem.recall.choosing import Ties
from graphmem.recall.roster import Lead, Roster
from graphmem.recall.signals import Scorer
from graphmem.recall.tunings import add_up
from graphmem.search.embedding import Embedder
from graphmem.store.port import Filter, Step, Store

_TRIGGERED = (Kind.GENE, Kind.ROUTE, Kind.SKILL)
_WRITTEN = (Kind.SIGNAL, *_TRIGGERED)
_LINKS = (LinkType.TRIGGERS, LinkType.REQUIRES, LinkType.CONFLICTS_WITH, LinkType.DISPATCHES)


@dataclass(frozen=True)
class Repertoire:
    """`graph` has the links among genes and routes. Those from signals are in the rosters."""

    scopes: tuple[str, ...]
    graph: Subgraph
    ties: Ties
    rosters: Mapping[Kind, Roster]
    _memo: Memo = field(default_factory=Memo, init=False, compare=False)  # what is made from this one goes with it

    @classmethod
    def of(cls, call: Call, scopes: Sequence[str]) -> "Repertoire":
        embedder, head, view = call.index.embedder, call.store.head(), tuple(scopes)
        embedder = embedder if call.index.vectors_fit(head) else None
        key = "repertoire", view, bool(embedder)
        return call.memo.of(head, _WRITTEN, key, lambda: cls._read(call.store, view, embedder))

    @classmethod
    def _read(cls, store: Store, scopes: tuple[str, ...], embedder: Embedder | None) -> "Repertoire":
        found = store.entries(Filter(kinds=_WRITTEN, scopes=scopes, statuses=[Status.ACTIVE]))
        entries, nodes = {each.node.id: each for each in found}, {each.node.id: each.node for each in found}
        triggered = [node for node in nodes.values() if node.kind != Kind.SIGNAL]
        stored = store.links([node.id for node in triggered], "in", _LINKS) if triggered else []
        visible = (link for link in stored if link.scope in scopes and link.source in nodes)
        leads, links = defaultdict(list), []
        for link in sorted(visible, key=lambda link: (nodes[link.source].key, nodes[link.target].key)):
            if link.type == LinkType.TRIGGERS:
                leads[link.target].append(Lead(entries[link.source], link))
            else:
                links.append(link)
        chosen = [entries[node.id] for node in in_force(triggered)]
        by_kind = {kind: [each for each in chosen if each.node.kind == kind] for kind in _TRIGGERED}
        rosters = {kind: Roster(kind, own, leads, embedder) for kind, own in by_kind.items()}
        graph = Subgraph(nodes, links, {})
        return cls(scopes, graph, Ties(graph), rosters)

    def scorers(self, call: Call) -> list[Scorer]:
        """For the kinds that there are any of, with the edits in force."""

        def taught() -> list[Scorer]:
            learned = call.store.find(Filter(kinds=LEARNED, scopes=self.scopes, statuses=[Status.ACTIVE]))
            return [Scorer(roster, add_up(learned, roster)) for roster in self.rosters.values() if roster.nodes]

        return self._memo.of(call.store.head(), LEARNED, "scorers", taught)

    def documents(self, call: Call) -> Subgraph:
        """What the routes load. It is kept apart, since every page that is written may change it."""

        def walk() -> Subgraph:
            routes = [node.id for node in self.graph.nodes.values() if node.kind == Kind.ROUTE]
            return call.store.walk(routes, [Step([LinkType.LOADS])], self.scopes)

        return self._memo.of(call.store.head(), LISTED, "loads", walk)


def steering_scopes(call: Call, scopes: Sequence[str]) -> list[str]:
    """Without those that hold nothing to route by, so that most agents share one repertoire."""
    kinds = (*_TRIGGERED, *LEARNED)

    def holding() -> set[str]:
        return {node.scope for node in call.store.find(Filter(kinds=kinds, statuses=[Status.ACTIVE]), whole=False)}

    held = call.memo.of(call.store.head(), kinds, "scopes that steer", holding)
    return [scope for scope in scopes if scope == SHARED or scope in held]
