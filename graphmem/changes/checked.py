"""Keeps a node that was damaged by hand, as in Neo4j Browser, from reaching any operation.

Such a node is read as its history last recorded it, or else left out. `graphmem doctor` names it and can mend it.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, cast

from graphmem.changes.directory import LISTED
from graphmem.changes.history import last_recorded
from graphmem.graph.links import Link, LinkType, Subgraph
from graphmem.graph.nodes import DOCUMENTS, Kind, Node
from graphmem.graph.scopes import is_scope
from graphmem.store.port import Entry, Filter, Found, Jotting, Search, Slot, Store
from graphmem.text.form_values import LIST_LENGTH, NAME_LENGTH, PHRASE_LENGTH, TEXT_LENGTH

_DOCUMENT = {"type": str, "summary": str, "tokens": int, "aliases": list, "tags": list, "references": list}
_GENE = dict.fromkeys(("signals", "constraints", "requires", "conflicts_with", "routes"), list)
REQUIRED: dict[str, Mapping[str, type]] = {
    **dict.fromkeys(DOCUMENTS, _DOCUMENT),
    Kind.GENE: _GENE,
    Kind.ROUTE: {"signals": list, "loads": list},
    Kind.SKILL: {"type": str, "description": str, "summary": str, "tokens": int}
    | dict.fromkeys(("tags", "triggers", "warnings", "signals", "files", "file_keys"), list),
    Kind.CHUNK: {"page": str},
    Kind.GUIDELINE: {"page": str, "slug": str},
    Kind.AGENT: {"role": str, "grants": list, "token_hash": str},
    Kind.PROPOSAL: {"type": str},
    Kind.HANDOFF: dict.fromkeys(("next", "decisions", "files", "latest", "done"), list),
    Kind.MESSAGE: {"role": str, "session": str, "place": int},
    Kind.TRACE: {"type": str, "session": str, "place": int},
    Kind.EPISODE: {"task": str, "outcome": str, "request": str, "idle": bool, "private": bool},
    Kind.STRATEGY: {"signals": list, "constraints": list},
    Kind.CASE: {"expected": list, "wrong": list, "scopes": list, "source": str},
    Kind.EDIT: {"gene": str, "run": str, "step": int, "cases": list},
    Kind.EXAMPLE: {"gene": str, "case_key": str},
}
"""The props that operations rely on, by kind. A list holds text."""

_OPTIONAL: dict[str, type] = {
    **dict.fromkeys(("source", "source_id", "mark", "origin", "path", "expires_at"), str),
    **dict.fromkeys(("stale", "pinned"), bool),
    **dict.fromkeys(("loads", "signals", "constraints", "requires", "conflicts_with", "routes"), list),
    **dict.fromkeys(("aliases", "tags", "added_tags", "authors", "former_names", "keywords"), list),
}
_CHECKED = REQUIRED | {kind: {**_OPTIONAL, **REQUIRED.get(kind, {})} for kind in (*LISTED, Kind.RULE, Kind.CHUNK)}

_ENDS: dict[str, tuple[Collection[str], Collection[str]]] = {
    LinkType.TRIGGERS: ([Kind.SIGNAL], [Kind.GENE, Kind.ROUTE, Kind.SKILL]),
    LinkType.AVOIDS: ([Kind.GENE], [Kind.CONSTRAINT]),
    LinkType.REQUIRES: ([Kind.GENE], [Kind.GENE]),
    LinkType.CONFLICTS_WITH: ([Kind.GENE], [Kind.GENE]),
    LinkType.DISPATCHES: ([Kind.GENE], [Kind.ROUTE]),
    LinkType.LOADS: ([Kind.GENE, Kind.ROUTE], [*DOCUMENTS, Kind.SKILL]),
    LinkType.LINKS_TO: (DOCUMENTS, DOCUMENTS),
    LinkType.MENTIONS: (DOCUMENTS, DOCUMENTS),
    LinkType.HAS_CHUNK: (DOCUMENTS, [Kind.CHUNK, Kind.GUIDELINE]),
}


def wrong_props(node: Node) -> dict[str, type]:
    """Return the props that a node lacks, or holds with another type, each with the type that it should have."""
    types = _CHECKED.get(node.kind, {})
    wrong = {name: wanted for name, wanted in REQUIRED.get(node.kind, {}).items() if name not in node.props}
    for name, value in node.props.items():
        if (wanted := types.get(name)) and not (
            isinstance(value, wanted) and not (isinstance(value, list) and value and not isinstance(value[0], str))
        ):
            wrong[name] = wanted
    return wrong


def is_sound(node: Node) -> bool:
    """Say whether operations can rely on a node. A store gives version 0 to one whose own fields are damaged."""
    if node.version < 1 or not is_scope(node.scope) or wrong_props(node):
        return False
    return node.kind not in (Kind.GENE, Kind.ROUTE) or _fits_its_form(node)


def _fits_its_form(node: Node) -> bool:
    """Check the limits of the Gene and Route models, which are too slow to run at every read."""
    if node.kind == Kind.GENE and not (node.text.strip() and any(map(str.strip, node.props["signals"]))):
        return False
    for name in (*_GENE, "loads"):
        items, longest = node.props.get(name, ()), PHRASE_LENGTH if name in ("signals", "constraints") else NAME_LENGTH
        if len(items) > LIST_LENGTH or max(map(len, items), default=0) > longest:
            return False
    return 0 < len(node.name.strip()) <= NAME_LENGTH and len(node.text) <= TEXT_LENGTH


def checked(store: Store) -> Store:
    """Wrap a store so that it gives only sound nodes, and its walks only links that make sense."""
    return cast(Store, _Checked(store))


class _Checked:
    def __init__(self, store: Store) -> None:
        self._store = store

    def __getattr__(self, name: str) -> Any:
        return getattr(self._store, name)

    def find(self, which: Filter, **options: Any) -> list[Node]:
        return self._nodes(self._store.find(which, **options))

    def holding(self, kind: str, groups: Sequence[Sequence[str]]) -> list[Node]:
        return self._nodes(self._store.holding(kind, groups))

    def entries(self, which: Filter) -> list[Entry]:
        return self._holders(self._store.entries(which))

    def links(self, ids: Collection[str], direction: Literal["out", "in"], types: Sequence[str]) -> list[Link]:
        return [link for link in self._store.links(ids, direction, types) if link.source and link.target]

    def search(self, search: Search) -> dict[str, Found]:
        return self._found(self._store.search(search))

    def gather(self, search: Search, slots: Collection[Slot]) -> tuple[dict[str, Found], list[Jotting]]:
        found, jottings = self._store.gather(search, slots)
        return self._found(found), jottings

    def walk(self, *arguments: Any, **options: Any) -> Subgraph:
        return self._subgraph(self._store.walk(*arguments, **options))

    def walk_routes(self, *arguments: Any, **options: Any) -> Subgraph:
        return self._subgraph(self._store.walk_routes(*arguments, **options))

    def _found(self, by_kind: dict[str, Found]) -> dict[str, Found]:
        return {kind: replace(found, hits=self._holders(found.hits)) for kind, found in by_kind.items()}

    def _subgraph(self, graph: Subgraph) -> Subgraph:
        nodes = {node.id: node for node in self._nodes(list(graph.nodes.values()))}
        gone = {None, *(graph.nodes.keys() - nodes.keys())}
        whole = (link for link in graph.links if link.source not in gone and link.target not in gone)
        links = [link for link in whole if _makes_sense(link, nodes)]
        return replace(graph, nodes=nodes, links=links)

    def _nodes(self, nodes: list[Node]) -> list[Node]:
        stand_ins = self._stand_ins(nodes)
        return [each for node in nodes if (each := stand_ins.get(node.id, node))] if stand_ins else nodes

    def _holders(self, holders: list[Any]) -> list[Any]:
        stand_ins = self._stand_ins(each.node for each in holders)
        kept = ((each, stand_ins.get(each.node.id, each.node)) for each in holders)
        return [replace(each, node=node) for each, node in kept if node] if stand_ins else holders

    def _stand_ins(self, nodes: Iterable[Node]) -> dict[str, Node | None]:
        """Map the id of each damaged node to its last recorded version, unless the query may not have wanted that."""
        damaged = [node for node in nodes if not is_sound(node)]
        if not damaged:
            return {}
        recorded = last_recorded(self._store.links([node.id for node in damaged], "in", [LinkType.TOUCHED]))
        return {
            node.id: old if (old := recorded.get(node.id)) and _is_filed_as(node, old) else None for node in damaged
        }


def _makes_sense(link: Link, nodes: Mapping[str, Node]) -> bool:
    """Say whether a link joins the kinds that its type is for. An end that the walk did not bring is not judged."""
    ends = zip((nodes.get(link.source), nodes.get(link.target)), _ENDS.get(link.type, ()), strict=False)
    return all(not node or node.kind in kinds for node, kinds in ends)


def _is_filed_as(damaged: Node, recorded: Node) -> bool:
    return all(getattr(damaged, name) in ("", getattr(recorded, name)) for name in ("kind", "scope", "status"))
