"""The store as one call sees it. On a server, each thing that is asked apart costs a round trip."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, cast

from graphmem.store.port import Batch, Found, Head, Search, Slot, StateEntry, Store


def at_one_head(store: Store) -> Store:
    """Reads the head once. From its first step towards a write, it is the plain store."""
    return cast(Store, _AtOneHead(store))


@contextmanager
def jotting_together(store: Store, expected: Collection[Slot]) -> Iterator[Store]:
    """The `expected` jottings come along with the first search, and all that is jotted is written at the end."""
    notebook = _Notebook(store, expected)
    yield cast(Store, notebook)
    if notebook.jotted:
        store.put_state(*notebook.jotted.values())


class _View:
    def __init__(self, store: Store) -> None:
        self._store = store

    def __getattr__(self, name: str) -> Any:
        return getattr(self._store, name)


class _AtOneHead(_View):
    _head: Head | None = None
    _writing = False

    def head(self, *, settled: bool = False) -> Head:
        self._writing |= settled
        if self._writing:
            return self._store.head(settled=settled)
        self._head = self._head or self._store.head()
        return self._head

    def write(self, work: Callable[[Head], Batch]) -> None:
        self._writing = True
        self._store.write(work)


class _Notebook(_View):
    def __init__(self, store: Store, expected: Collection[Slot]) -> None:
        super().__init__(store)
        self._expected = expected
        self._read: dict[Slot, StateEntry | None] = {}
        self.jotted: dict[Slot, StateEntry] = {}

    def search(self, search: Search) -> dict[str, Found]:
        slots, self._expected = self._expected, ()
        found, jottings = self._store.gather(search, slots)
        self._read |= dict.fromkeys(slots) | {each.slot: each for each in jottings}
        return found

    def put_state(self, *jottings: StateEntry) -> None:
        self.jotted |= {each.slot: each for each in jottings}

    def get_state(
        self, book: str, *, key: str | None = None, scopes: Sequence[str] | None = None, limit: int = 1
    ) -> list[StateEntry]:
        known = self._read | self.jotted
        if key is None or (book, key) not in known:
            return self._store.get_state(book, key=key, scopes=scopes, limit=limit)
        return [each for each in [known[book, key]] if each and (scopes is None or each.scope in scopes)]
