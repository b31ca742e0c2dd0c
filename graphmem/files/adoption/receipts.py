"""What each adoption relies on. Two clones share their memories, so those go only when the last of them is undone."""

from collections.abc import Collection
from dataclasses import replace

from pydantic import AliasChoices, BaseModel, Field

from graphmem.core.draft import Draft
from graphmem.files.adoption.copies import Copies
from graphmem.files.model import RECEIPT
from graphmem.files.workspace.files import digest_of
from graphmem.model.nodes import Node, Status, digest
from graphmem.model.scopes import SYSTEM
from graphmem.recall.adopted_guides import ADOPTION, receipt_nodes
from graphmem.statements.model import IDENTITY
from graphmem.store.port import Filter, Store

Write = tuple[int, str]
"""The number of a Change, and the id of a memory that it wrote."""


class Clone(BaseModel):
    """What one clone of a folder last gave. `local` came from files that git ignores, which no other clone has."""

    version: str = ""
    local_version: str = ""
    local: set[str] = set()


class Receipt(BaseModel):
    """`made` has a digest for each memory that the files gave, by its id. A version digests the tracked files."""

    key: str = Field(default="", exclude=True)
    writes: set[Write] = set()
    made: dict[str, str] = Field(default={}, validation_alias=AliasChoices("made", "stated"))
    folder_id: str | None = None
    scope: str | None = None
    versions: list[str] = []
    clones: dict[str, Clone] = {}
    guides: set[str] = set()
    copies: Copies | None = None


class Receipts:
    """Of the adoptions that stand, the oldest first."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._nodes = {node.key: node for node in sorted(receipt_nodes(store), key=lambda node: node.seq)}
        self._receipts = {
            key: Receipt.model_validate_json(node.props["receipt"]).model_copy(update={"key": key})
            for key, node in self._nodes.items()
        }

    def of(self, adoption: str | None) -> Receipt | None:
        return self._receipts.get(key_of(adoption)) if adoption else None

    def latest(self, folder_id: str | None, scopes: Collection[str | None]) -> Receipt | None:
        """Find the last adoption of this folder, in any of its clones."""
        found = (
            each for each in reversed(self._receipts.values()) if each.folder_id == folder_id and each.scope in scopes
        )
        return next(filter(self.written, found), None) if folder_id else None

    def without_guides(self) -> list[Receipt]:
        """Find the last adoption of each folder whose moved text is in no tracked file, the newest first."""
        newest_first = list(reversed(self._receipts.values()))
        return [
            each
            for number, each in enumerate(newest_first)
            if not each.folder_id and not any(each.writes <= later.writes for later in newest_first[:number])
        ]

    def written(self, receipt: Receipt) -> list[Node]:
        ids = {each for _, each in receipt.writes}
        return self._store.find(Filter(ids=ids, statuses=[Status.ACTIVE]))

    def scope_of(self, receipt: Receipt) -> str | None:
        return receipt.scope or next((each.scope for each in self.written(receipt) if each.kind != IDENTITY), None)

    def of_others(self, receipt: Receipt, origin: str, own_scope: str) -> dict[str, str]:
        """Find what it made from the ignored files of other clones, and the identities of other agents."""
        ids = {each for name, clone in receipt.clones.items() if name != origin for each in clone.local}
        ids |= {node.id for node in self.written(receipt) if node.kind == IDENTITY and node.scope != own_scope}
        return {each: receipt.made.get(each, "") for each in ids}

    def replaceable(self, receipt: Receipt, besides: Collection[str]) -> list[Node]:
        """Find what it wrote that nobody has changed since, and that no other folder relies on."""
        others = {each.folder_id: each for each in self._receipts.values() if each.folder_id != receipt.folder_id}
        theirs = {*besides, *(each for other in others.values() if other.folder_id for each in other.made)}

        def is_untouched(node: Node) -> bool:
            if node.id in receipt.made or receipt.folder_id:
                return digest_of(node) == receipt.made.get(node.id)
            return (node.seq, node.id) in receipt.writes

        return [node for node in self.written(receipt) if is_untouched(node) and node.id not in theirs]

    def forgotten(self, receipt: Receipt) -> dict[str, str]:
        """Find what it made that someone has deleted since. It does not come back while the files say the same."""
        found = self._store.find(Filter(ids=list(receipt.made), statuses=[Status.ACTIVE]), whole=False)
        active = {node.id for node in found}
        return {each: held for each, held in receipt.made.items() if each not in active} if active else {}

    def give(self, draft: Draft, receipt: Receipt) -> None:
        """It relies on what it wrote, on its folder's earlier adoptions, and on what others wrote of all it uses."""
        ids = {*draft.saved, *receipt.made}
        shared = {write for each in self._receipts.values() for write in each.writes if write[1] in ids}
        receipt.writes = {(draft.seq, each) for each in draft.saved} | shared | receipt.writes
        blank = Node(kind=RECEIPT, scope=SYSTEM, key=receipt.key, name=RECEIPT, version=0)
        node = self._nodes.get(blank.key, blank)
        props = {"of": ADOPTION, "receipt": receipt.model_dump_json()}
        draft.log.put.append(replace(node, version=node.version + 1, seq=draft.seq, props=props))

    def take_back(self, draft: Draft, adoption: str) -> set[Write]:
        """Drop a receipt, and return the writes that no other adoption relies on."""
        draft.log.delete.append(self._nodes[key_of(adoption)].id)
        own = self._receipts.pop(key_of(adoption))
        return own.writes.difference(*(each.writes for each in self._receipts.values()))


def key_of(adoption: str) -> str:
    return digest(ADOPTION, adoption)
