"""Keeps a node that was damaged by hand, as in Neo4j Browser, from reaching any operation.

Such a node is read as its history last recorded it, or else left out. `graphmem doctor` names it and can mend it.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, Literal, cast, get_args, get_origin, get_type_hints

from graphmem.core.history import last_recorded
from graphmem.core.kinds import Kinds
from graphmem.model.links import Link, LinkType, Subgraph
from graphmem.model.nodes import CommonProps, Kind, Node
from graphmem.model.scopes import is_scope
from graphmem.store.port import Entry, Filter, Found, Search, Slot, StateEntry, Store
from graphmem.store.views import StoreView


@cache
def prop_types(model: type[CommonProps]) -> dict[str, tuple[type, type | None]]:
    """Map each prop of a model that is a scalar or a list to its type, and to the type of a list's items."""
    hints = get_type_hints(model)
    found = {name: (get_origin(hint) or hint, next(iter(get_args(hint)), None)) for name, hint in hints.items()}
    return {name: types for name, types in found.items() if types[0] in (str, int, float, bool, list)}


def wrong_props(kinds: Kinds, node: Node) -> dict[str, type]:
    """Return the props that a node lacks, or holds with another type, each with the type that it should have."""
    model: Any = kinds[node.kind].kind.model  # mypy does not know a TypedDict class's own attributes
    types, wrong = prop_types(model), {}
    for name in model.__required_keys__.difference(node.props):
        wrong[name] = types.get(name, (str,))[0]
    for name, value in node.props.items():
        wanted = types.get(name)
        # Every node that is read comes through here, and most props are scalars of just the right type, or empty.
        if wanted and (type(value) is not wanted[0] or (wanted[1] and value)) and not _has_type(value, *wanted):
            wrong[name] = wanted[0]
    return wrong


def _has_type(value: object, wanted: type, item: type | None = None) -> bool:
    if isinstance(value, list):
        return wanted is list and (not value or not isinstance(item, type) or _has_type(value[0], item))
    return isinstance(value, (int, float) if wanted is float else wanted)


def is_sound(kinds: Kinds, node: Node) -> bool:
    """Say whether operations can rely on a node. A store gives version 0 to one whose own fields are damaged."""
    is_whole = node.version > 0 and is_scope(node.scope) and not wrong_props(kinds, node)
    return is_whole and kinds[node.kind].is_valid(node)


def checked(store: Store, kinds: Kinds) -> Store:
    """Wrap a store so that it gives only sound nodes, and its walks only links that make sense."""
    return cast(Store, _CheckedStore(store, kinds))


class _CheckedStore(StoreView):
    def __init__(self, store: Store, kinds: Kinds) -> None:
        super().__init__(store)
        self._kinds = kinds

    def find(self, which: Filter, **options: Any) -> list[Node]:
        return self._nodes(self._store.find(which, **options))

    def holding(self, kind: Kind, groups: Sequence[Sequence[str]]) -> list[Node]:
        return self._nodes(self._store.holding(kind, groups))

    def entries(self, which: Filter) -> list[Entry]:
        return self._wrapped_nodes(self._store.entries(which))

    def links(self, ids: Collection[str], direction: Literal["out", "in"], types: Sequence[str]) -> list[Link]:
        return [link for link in self._store.links(ids, direction, types) if link.source and link.target]

    def search(self, search: Search) -> dict[str, Found]:
        return self._found(self._store.search(search))

    def gather(self, search: Search, slots: Collection[Slot]) -> tuple[dict[str, Found], list[StateEntry]]:
        found, entries = self._store.gather(search, slots)
        return self._found(found), entries

    def walk(self, *arguments: Any, **options: Any) -> Subgraph:
        return self._subgraph(self._store.walk(*arguments, **options))

    def walk_routes(self, *arguments: Any, **options: Any) -> Subgraph:
        return self._subgraph(self._store.walk_routes(*arguments, **options))

    def _found(self, by_kind: dict[str, Found]) -> dict[str, Found]:
        return {kind: replace(found, hits=self._wrapped_nodes(found.hits)) for kind, found in by_kind.items()}

    def _subgraph(self, graph: Subgraph) -> Subgraph:
        nodes = {node.id: node for node in self._nodes(list(graph.nodes.values()))}
        gone = {None, *(graph.nodes.keys() - nodes.keys())}
        whole = (link for link in graph.links if link.source not in gone and link.target not in gone)
        links = [link for link in whole if _joins_right_kinds(self._kinds, link, nodes)]
        return replace(graph, nodes=nodes, links=links)

    def _nodes(self, nodes: list[Node]) -> list[Node]:
        """Replace each damaged node by its last recorded version, or leave it out."""
        replacements = self._replacements(nodes)
        return [each for node in nodes if (each := replacements.get(node.id, node))] if replacements else nodes

    def _wrapped_nodes(self, wrappers: list[Any]) -> list[Any]:
        """Do as `_nodes` does, for entries or hits that each hold a node."""
        replacements = self._replacements(each.node for each in wrappers)
        kept = ((each, replacements.get(each.node.id, each.node)) for each in wrappers)
        return [replace(each, node=node) for each, node in kept if node] if replacements else wrappers

    def _replacements(self, nodes: Iterable[Node]) -> dict[str, Node | None]:
        """Map the id of each damaged node to its last recorded version, unless the query may not have wanted that."""
        damaged = [node for node in nodes if not is_sound(self._kinds, node)]
        if not damaged:
            return {}
        recorded = last_recorded(self._store.links([node.id for node in damaged], "in", [LinkType.TOUCHED]))
        return {
            node.id: old if (old := recorded.get(node.id)) and _matches_same_filters(node, old) else None
            for node in damaged
        }


def _joins_right_kinds(kinds: Kinds, link: Link, nodes: Mapping[str, Node]) -> bool:
    """Say whether a link joins the kinds that its type is for. An end that the walk did not bring is not judged."""
    source, target, pairs = nodes.get(link.source), nodes.get(link.target), kinds.link_ends.get(link.type)
    if not pairs or (source and target and (source.kind, target.kind) in pairs):
        return True
    return any((not source or source.kind == one) and (not target or target.kind == other) for one, other in pairs)


def _matches_same_filters(damaged: Node, recorded: Node) -> bool:
    """Say whether a recorded version has the kind, scope and status by which the damaged node was found."""
    return all(getattr(damaged, name) in ("", getattr(recorded, name)) for name in ("kind", "scope", "status"))
