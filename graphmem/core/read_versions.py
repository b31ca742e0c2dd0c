"""Tracks what each session has seen of a text, so that no write replaces text that its writer has not seen.

A session is a `Brain`, a `Client`, an MCP connection or a console tab. Callers that name none share their agent's
record, and so are judged with care: there, a read vouches for one write, and only once no older read is outstanding.
"""

import json
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime

from graphmem.core.draft import Draft
from graphmem.core.history import versions
from graphmem.core.kinds import Kinds
from graphmem.errors import StaleVersion
from graphmem.model.links import LinkType
from graphmem.model.nodes import Node, Status, digest
from graphmem.model.scopes import Caller
from graphmem.store.port import StateEntry, Store

CHANNEL = "~"
"""Begins the id of a terminal or an HTTP connection, which several sessions may share."""

Replacement = tuple[Node | None, Node]
"""What is stored, if anything, and what a caller wants in its place."""

_SEEN = "seen"  # the namespace of the `_Seen` records
_LOADED = "read"  # the namespace of the times at which an agent last read a document
_MAX_CHANNELS = 32
_LOCKS: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)  # by agent, so that no read goes uncounted


def last_loaded(store: Store, caller: Caller, document_id: str) -> datetime | None:
    """Return when any session of this agent last read a document."""
    return next((each.at for each in store.get_state(_LOADED, key=f"{caller.id} {document_id}")), None)


@dataclass(frozen=True)
class _Seen:
    """Records what one session, or all the unnamed sessions of an agent, have seen of one node.

    Texts are fingerprints.
    """

    text: str = ""  # the latest that was seen
    last_seen: dict[str, str] = field(default_factory=dict)  # by session or channel
    stale_readers: int = 0  # of earlier texts, who have not written since
    readers: int = 0  # of this text, likewise
    writer: str = ""  # of this text
    was_read: bool = False
    was_refused: bool = False
    awaits_reread: bool = False
    refused: str = ""  # a write that is refused again if it comes unchanged

    def at(self, text: str) -> "_Seen":
        """Return the record for when this is the stored text. If it is another text, all readers so far are stale."""
        return self if text == self.text else _Seen(text, self.last_seen, self.stale_readers + self.readers)

    def is_outdated(self, session: str) -> bool:
        return bool(self.stale_readers) or self.last_seen.get(session, self.text) != self.text

    def vouches_for(self, session: str) -> bool:
        """Say whether the record shows that this session has seen the current text."""
        return not self.is_outdated(session) and (self.writer == session or bool(self.readers))

    def after_read(self, session: str) -> "_Seen":
        """Count a read. One that follows a refusal is taken for the refused caller's, who is counted already."""
        readers, writer = self.readers + (not self.awaits_reread), "" if self.writer == session else self.writer
        read = replace(self, readers=readers, writer=writer, was_read=True, awaits_reread=False, refused="")
        return read._shown_to(session)

    def after_refusal(self, session: str, refused: str) -> "_Seen":
        """Count a refusal, which brings one stale reader up to date.

        If this text has been read, the refused caller may be that reader.
        """
        readers = self.readers if self.was_read and self.readers else self.readers + 1
        renewed = replace(self, readers=readers, stale_readers=max(self.stale_readers - 1, 0), writer="")
        return replace(renewed, was_refused=True, awaits_reread=True, refused=refused)._shown_to(session)

    def after_write(self, session: str, text: str) -> "_Seen":
        """Count a write.

        After both a read and a refusal, a reader may have gone uncounted, so the write vouches for nothing.
        """
        others = self.readers if self.writer == session else max(self.readers - 1, 0)
        writer = "" if self.was_read and self.was_refused else session
        return replace(replace(self, readers=others).at(text), writer=writer, refused="")._shown_to(session)

    def _shown_to(self, session: str) -> "_Seen":
        others = [each for each in self.last_seen.items() if each[0] != session]
        return replace(self, last_seen=dict([*others[-_MAX_CHANNELS:], (session, self.text)]))


class ReadVersions:
    """Notes and checks the reads and writes of one call, as part of its session.

    The brain's own calls have no `session`. `request` identifies a call that is sent again under its idempotency key.
    """

    def __init__(
        self, store: Store, kinds: Kinds, caller: Caller, session: str | None, request: str | None = None
    ) -> None:
        self._store, self._caller, self._session, self._request = store, caller, session or "", request
        self._kinds, self._is_named = kinds, not self._session.startswith(CHANNEL)
        self._accepted: dict[str, Node] = {}
        self._refused: list[tuple[Node, Node]] = []

    def note_read(self, *nodes: Node) -> None:
        """Note that the caller is being given these texts, whole."""
        texts, caller = [node for node in nodes if self._is_guarded(node)], self._caller
        loadable = {target for _, target in self._kinds.link_ends[LinkType.LOADS]}
        loads = [
            StateEntry(_LOADED, f"{caller.id} {node.id}", caller.own_scope, node.id, {})
            for node in texts
            if node.kind in loadable
        ]
        with self._lock():
            self._keep([(node, self._after_reading(node)) for node in texts], *loads)

    def note_shown(self, nodes: Iterable[Node]) -> None:
        """Note texts that come unasked, in a brief or a packet. Hooks fetch those, so only a named session counts."""
        if self._is_named:
            self.note_read(*nodes)

    def check(
        self,
        replacements: Sequence[Replacement],
        *,
        expected: int | None = None,
        overwrite: bool = False,
        proposed: bool = False,
        show: Callable[[list[Node]], str] = lambda nodes: nodes[0].text,
    ) -> None:
        """Raise StaleVersion if the caller would replace text that it has not seen. Call it within a plan.

        `expected` is the version that the caller says it has seen; 0, that there is none. `show` renders stored nodes.
        """
        stored = [(old, new) for old, new in replacements if old]
        if expected and not stored:
            raise StaleVersion(f"Version {expected} was expected, but nothing has that name. Pass 0 to create it.")
        self._refused = [pair for pair in stored if not self._allows(*pair, expected, overwrite, proposed)]
        if self._refused:
            raise _refusal([old for old, _ in self._refused], show, self._kinds)
        self._accepted |= {old.id: old for old, _ in stored if not proposed}

    @contextmanager
    def committing(self) -> Iterator[None]:
        """Surround one commit, which may hold another. If it is refused, that has shown the caller the current text."""
        outer, self._accepted, self._refused = self._accepted, {}, []
        try:
            yield
        except StaleVersion:
            with self._lock():
                self._keep([(old, self._after_refusal(old, new)) for old, new in self._refused])
            raise
        finally:
            self._accepted = outer

    def note_written(self, draft: Draft, *, bulk: bool) -> None:
        """Note the texts that the caller knows once this draft is committed: its own, and those it knew and edited."""
        if not self._session or (bulk and not self._is_named):
            return
        written = [node for node in {**self._accepted, **draft.saved}.values() if self._is_guarded(node)]
        with self._lock():
            after = [
                (new, self._after_writing(self._accepted.get(new.id) or draft.stored(new.address), new))
                for new in written
            ]
            self._keep([(node, seen) for node, seen in after if seen])

    def _allows(self, old: Node, new: Node, expected: int | None, overwrite: bool, proposed: bool) -> bool:
        if self._fingerprint(old) == self._fingerprint(new):
            return True
        if expected is not None:
            return self._reads_the_same(old, expected) or (expected == 0 and old.status == Status.DELETED)
        if overwrite or not self._session:
            return True
        seen = self._seen(old)
        if seen.refused and seen.refused in (self._fingerprint(new), self._request):
            return False
        if proposed or old.status == Status.DELETED:  # no live text is lost, but an older one should not come back
            return not seen.stale_readers
        return seen.vouches_for(self._session)

    def _reads_the_same(self, node: Node, version: int) -> bool:
        """Say whether that version had the node's current text.

        A change to its other props is no reason to refuse a write.
        """
        earlier = None if version == node.version else versions(self._store, node.id).get(version)
        return version == node.version or bool(earlier and self._fingerprint(earlier.node) == self._fingerprint(node))

    def _after_reading(self, node: Node) -> _Seen:
        return (_Seen(self._fingerprint(node)) if self._is_named else self._seen(node)).after_read(self._session)

    def _after_refusal(self, old: Node, new: Node) -> _Seen:
        """Return the record after a refusal.

        A write that was made from an older text stays refused, however often it comes.
        """
        seen = self._seen(old)
        if seen.refused and seen.refused in (self._fingerprint(new), self._request):
            return seen
        is_stale = seen.is_outdated(self._session) and not seen.readers
        refused = self._fingerprint(new) if is_stale else self._request or ""
        return (_Seen(seen.text) if self._is_named else seen).after_refusal(self._session, refused)

    def _after_writing(self, old: Node | None, new: Node) -> _Seen | None:
        text, is_accepted = self._fingerprint(new), new.id in self._accepted
        if not is_accepted and (self._fingerprint(old) == text if old else new.version > 1):  # tagged, say, or moved
            return None
        seen = self._seen(old) if old and not (is_accepted and self._is_named) else _Seen()
        is_known = not old or is_accepted or self._kinds[new.kind].is_shown_to_writer
        if not (is_known or seen.vouches_for(self._session)):
            return None
        return (_Seen() if self._is_named else seen).after_write(self._session, text)

    def _seen(self, node: Node) -> _Seen:
        found = self._store.get_state(_SEEN, key=self._key(node))
        return (_Seen(**found[0].data) if found else _Seen()).at(self._fingerprint(node))

    def _keep(self, seen: Sequence[tuple[Node, _Seen]], *more: StateEntry) -> None:
        if seen and self._session:
            scope = self._caller.own_scope
            self._store.put_state(
                *(StateEntry(_SEEN, self._key(node), scope, node.id, asdict(its)) for node, its in seen), *more
            )

    def _key(self, node: Node) -> str:
        return digest(self._caller.id, self._session if self._is_named else "", node.id)

    def _lock(self) -> AbstractContextManager[object]:
        return nullcontext() if self._is_named else _LOCKS[self._caller.id]

    def _is_guarded(self, node: Node) -> bool:
        return self._kinds[node.kind].authored is not None

    def _fingerprint(self, node: Node) -> str:
        """Hash all that an author wrote in a node, and whether it is deleted."""
        lists = [node.listed(name) for name in self._kinds[node.kind].authored or ()]
        return digest(node.text, json.dumps([node.status == Status.DELETED, lists]))


def _refusal(unseen: list[Node], show: Callable[[list[Node]], str], kinds: Kinds) -> StaleVersion:
    first, names = unseen[0], ", ".join(node.key if kinds[node.kind].is_document else node.name for node in unseen[:10])
    again = f"with expect_version={first.version}" if kinds[first.kind].is_document else "again"
    return StaleVersion(
        f"This would replace text that you have not seen: {names}, at version {first.version}, by {first.author}."
        f" Make your change to the text in `current`, and send it {again}.",
        current={"version": first.version, "author": first.author, "status": first.status, "content": show(unseen)},
    )
