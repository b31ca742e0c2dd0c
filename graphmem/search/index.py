"""Indexes nodes for search: by their words at once, and by their meaning as soon as the model gets to them."""

import logging
import threading
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout

from graphmem.errors import GraphmemError, ModelUnavailable
from graphmem.model.nodes import Node, Searchable, Status
from graphmem.model.progress import Progress
from graphmem.search.embedding import Embedder, load_embedder
from graphmem.search.heap import give_back_memory
from graphmem.search.traffic import Traffic
from graphmem.store.port import Batch, Entry, Filter, Head, Store, Vector
from graphmem.text.words import terms, with_identifiers_apart

NO_MODEL = "none"
_MODEL_CHANGED = (
    "Another process has moved this brain to another embedding model, so only words and the graph are used."
    " Give both the same GRAPHMEM_MODEL, and restart this one."
)
_NODES_PER_BATCH = 16
_BATCHES_PER_LOOKUP = 8  # finding the newest nodes that await a vector reads all that do
_POLL_SECONDS = 30
_SKILL_CHARACTERS = 50_000

log = logging.getLogger(__name__)


def passages(node: Node) -> list[str]:
    """List the texts that a node is found by.

    Its vector is the mean of theirs, so it means what it and its signals mean together.
    """
    # A turn with no speaker is named by its role, which says nothing. Without it, a prompt's vector is its recall's.
    name = "" if node.name == node.props.get("role") else node.name
    return [passage(name, str(node.props.get("description", node.text))), *node.listed("signals")]


def passage(name: str, text: str) -> str:
    """Put a name before its text, unless that starts with it."""
    return text if text.startswith(name) else f"{name}\n{text}".strip()


class Index:
    """Loads the model when it is first needed. From then on a thread fills in the vectors that writes left out.

    It begins with the newest, so that a small import need not wait for a large one. Processes take turns by the
    file `fill_lock`, or each would embed the same nodes.
    """

    def __init__(
        self,
        store: Store,
        model: str,
        cache: Path,
        progress: Progress,
        fill_lock: Path,
        searchable: Callable[[str], Searchable],
    ) -> None:
        self._searchable, self.traffic = searchable, Traffic()
        self.store, self._fill_lock = store, FileLock(fill_lock, timeout=1)
        self.notice = "No embedding model is set, so only words and the graph are used." if model == NO_MODEL else None
        self._load = partial(load_embedder, model, cache, progress)
        self._embedder: Embedder | None = None
        self._loading = threading.Lock()
        self._wanted, self._closing = threading.Event(), threading.Event()
        self._filler = threading.Thread(target=self._keep_filling, name="graphmem-vectors", daemon=True)

    @property
    def embedder(self) -> Embedder | None:
        """Return the embedding model. If none can be had, return None, and `notice` says why."""
        with self._loading:
            if not self._embedder and not self.notice:
                self._start()
        return self._embedder

    def entries(self, nodes: Sequence[Node], *, embed: bool) -> list[Entry]:
        """Make the index entry of each of these nodes that can be searched for.

        It has a vector too, unless there are many.
        """
        nodes = [node for node in nodes if self._searchable(node.kind) != "no" and node.status != Status.DELETED]
        in_bulk = sum(self._searchable(node.kind) == "in bulk" for node in nodes)
        embedder = self.embedder if embed and nodes and in_bulk <= _NODES_PER_BATCH else None
        return [Entry(node, terms_of(node), vector_of(embedder, node) if embedder else None) for node in nodes]

    def vectors_fit(self, head: Head) -> bool:
        """Say whether the store's vectors are this model's. If another process has changed that, `notice` says so."""
        if not self._embedder:
            return False
        fits = head.model == self._embedder.id
        # A call that loads the model has read its head before that.
        self.notice = None if fits or self.store.head().model == self._embedder.id else _MODEL_CHANGED
        return fits

    def fill_behind(self) -> None:
        """Wake the thread that fills in missing vectors."""
        self._wanted.set()

    def forget(self) -> None:
        """Drop the vectors that the model has cached, as after a purge."""
        if self._embedder:
            self._embedder.forget()

    def close(self) -> None:
        self._closing.set()
        self._wanted.set()
        if self._filler.is_alive():
            self._filler.join()

    def _start(self) -> None:
        try:
            embedder = self._load()
        except ModelUnavailable as error:
            self.notice = f"{error.detail} Only words and the graph are used."
            log.warning(self.notice)
            return
        self.store.reset_vectors(embedder.id, embedder.dimensions)
        self._embedder = embedder
        self._filler.start()

    def _keep_filling(self) -> None:
        has_filled = False
        while not self._closing.is_set():
            self._wanted.clear()
            try:
                with self._fill_lock:
                    if self._fill_some():
                        has_filled = True
                        continue
            except Timeout:
                continue
            except (GraphmemError, OSError) as error:
                log.warning("Vectors wait: %s", error)
            if has_filled:
                has_filled = False
                give_back_memory()
            if not self._closing.is_set():
                self._wanted.wait(_POLL_SECONDS)  # other processes leave work too

    def _fill_some(self) -> bool:
        if not self.vectors_fit(self.store.head()):
            return False
        waiting = self.store.find(
            Filter(awaiting_vector=True), order="seq", descending=True, limit=_BATCHES_PER_LOOKUP * _NODES_PER_BATCH
        )
        for start in range(0, len(waiting), _NODES_PER_BATCH):
            self.traffic.give_way()
            if self._closing.is_set() or not self.vectors_fit(self.store.head()):
                return False
            self._fill(waiting[start : start + _NODES_PER_BATCH])
        return bool(waiting)

    def _fill(self, nodes: Sequence[Node]) -> None:
        entries = self.entries(nodes, embed=True)
        self.store.write(lambda head: Batch(index=entries if self.vectors_fit(head) else []))


def terms_of(node: Node) -> list[str]:
    """List a node's terms. A skill's body is too slow to embed, but its words count."""
    body = node.text[:_SKILL_CHARACTERS] if node.props.get("type") == "skill" else ""
    return terms(with_identifiers_apart("\n".join([*passages(node), *node.listed("keywords"), body])))


def vector_of(embedder: Embedder, node: Node) -> Vector:
    return embedder.mean(passages(node))
