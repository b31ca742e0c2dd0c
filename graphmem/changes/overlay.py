"""The store as it will be once a draft is committed."""

from collections.abc import Collection, Iterable

from graphmem.changes.directory import Names
from graphmem.graph.nodes import Node
from graphmem.store.port import Filter, Store

Address = tuple[str, str, str]


class Overlay:
    """What is saved or purged, laid over what is stored."""

    def __init__(self, store: Store, names: Names) -> None:
        self.store, self.names_before, self.names = store, names, Names(names)
        self.saved: dict[str, Node] = {}
        self.purged: dict[str, Node] = {}
        self._stored: dict[Address, Node | None] = {}
        self._drafted: dict[Address, Node] = {}

    def assume(self, names: Names) -> None:
        """Start from these names, in place of the ones that this process remembers."""
        self.names_before, self.names = names, Names(names)

    def load(self, addresses: Iterable[Address]) -> None:
        """Fetch many nodes in one round trip, ahead of asking for them one by one."""
        if missing := {address for address in addresses if address not in self._stored}:
            scopes, kinds, keys = (set(column) for column in zip(*missing, strict=True))
            self.find(Filter(scopes=scopes, kinds=kinds, keys=keys))
            self.know_absent(missing)

    def know_absent(self, addresses: Iterable[Address]) -> None:
        """For addresses that an earlier `find` covered: what it did not bring is not there."""
        for address in addresses:
            self._stored.setdefault(address, None)

    def find(self, which: Filter) -> list[Node]:
        found = self.store.find(which)
        self._stored.update({node.address: node for node in found})
        return found

    def stored(self, address: Address) -> Node | None:
        self.load([address])
        return self._stored[address]

    def current(self, address: Address) -> Node | None:
        """With what this draft has done so far."""
        node = self._drafted.get(address) or self.stored(address)
        latest = node and node.id not in self.purged and self.saved.get(node.id, node)
        return latest if latest and latest.address == address else None

    def latest(self, ids: Collection[str]) -> list[Node]:
        """By id, with what this draft has done so far."""
        unsaved = [each for each in ids if each not in self.saved]
        stored = self.find(Filter(ids=unsaved)) if unsaved else []
        found = [*stored, *(self.saved[each] for each in ids if each in self.saved)]
        return [node for node in found if node.id not in self.purged]
