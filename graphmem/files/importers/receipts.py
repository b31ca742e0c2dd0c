"""Filing what was found, once. A receipt holds digests alone, so it outlasts even a purge of what it stands for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from graphmem.core.context import Context
from graphmem.core.draft import Draft
from graphmem.errors import GraphmemError
from graphmem.experience.model import EXPERIENCE
from graphmem.files.importers.findings import Brought, Failure, Intake, Omission, Standing
from graphmem.files.model import RECEIPT
from graphmem.files.workspace.withholding import Redaction
from graphmem.genes.model import GENE
from graphmem.model.nodes import Address, Node, Status, digest
from graphmem.model.scopes import SYSTEM, is_private
from graphmem.pages.model import DOCUMENTS, PAGE
from graphmem.skills.model import SKILL
from graphmem.statements.filing import short_key
from graphmem.statements.model import RULE
from graphmem.store.port import Filter

WITHDRAWN = "withdrawn_in"  # the version of a node that was deleted only because its source had dropped it
_ENDED = (Status.DELETED, Status.SUPERSEDED)


@dataclass(frozen=True)
class Parcel:
    """A node, with a skill's files as its `parts`. `identity` stays the same when its source is edited.

    `bare` is the identity that it has without its heading. `hidden` is text to take out of its earlier versions.
    """

    where: str
    identity: str
    node: Node
    parts: Sequence[Node] = ()
    at: datetime | None = None
    bare: str = ""
    hidden: str = ""

    @property
    def receipt(self) -> Address:
        return SYSTEM, RECEIPT, self.identity

    @property
    def wordings(self) -> list[Address]:
        """Return the receipts of the same entry with no heading, and under the last heading that it had."""
        keys = [self.bare, digest("headed", self.bare or self.identity)] if self.is_statement else []
        return [(SYSTEM, RECEIPT, key) for key in keys if key]

    @property
    def contents(self) -> str:
        return digest(self.node.scope, _said(self.node))

    @property
    def is_statement(self) -> bool:
        return self.node.kind in EXPERIENCE or ("path" not in self.node.props and self.node.kind == PAGE)

    def brought(self, status: Standing, node: Node, note: str | None = None) -> Brought:
        kind = "note" if self.is_statement and node.kind == PAGE else node.kind
        name = node.key if node.kind in DOCUMENTS else node.name
        return Brought(where=self.where, kind=kind, name=name, scope=node.scope, status=status, note=note)


def file_parcels(ctx: Context, draft: Draft, parcels: Sequence[Parcel]) -> Intake:
    parcels = list({parcel.identity: parcel for parcel in parcels}.values())
    receipts = [address for parcel in parcels for address in (parcel.receipt, *parcel.wordings)]
    draft.load([*receipts, *(address for parcel in parcels for address in _addresses(parcel))])
    ids = [receipt.props["node"] for address in receipts if (receipt := draft.stored(address))]
    earlier = {node.id: node for node in draft.find(Filter(ids=ids))} if ids else {}
    told = _told_already(draft, [parcel for parcel in parcels if parcel.is_statement])

    report = Intake(agent=draft.caller.name)
    for parcel in parcels:
        kin = [earlier.get(each.props["node"]) for each in map(draft.stored, parcel.wordings) if each]
        try:
            if receipt := draft.stored(parcel.receipt):
                filed = _again(draft, parcel, receipt, earlier.get(receipt.props["node"]))
            elif any(map(_is_forgotten, kin)):
                filed = parcel.brought("forgotten", parcel.node)
            else:
                filed = _new(draft, parcel, told.get(parcel.node.text) if parcel.is_statement else None)
            if parcel.hidden:
                _redact(ctx, draft, parcel)
        except GraphmemError as error:
            report.failed.append(Failure(where=parcel.where, cause=error.detail))
            continue
        if isinstance(filed, Brought):
            report.items.append(filed)
        else:
            report.left_out.append(filed)
    return report


def _told_already(draft: Draft, statements: Sequence[Parcel]) -> dict[str, Node]:
    """By their text: those that the agent or its hook has remembered, in whatever layer and scope that chose."""
    stems = [short_key(parcel.node.text) for parcel in statements]
    keys = [key for stem in stems for key in (stem, f"facts/{stem}")]
    found = draft.find(Filter(kinds=[PAGE, RULE, *EXPERIENCE], keys=keys)) if keys else []
    return {node.text: node for node in found if node.scope == draft.caller.own_scope or not is_private(node.scope)}


def _new(draft: Draft, parcel: Parcel, told: Node | None) -> Brought | Omission:
    """The brain may know it by another way, such as a hook or a copy of the same folder."""
    for known in filter(None, [told, *map(draft.current, _addresses(parcel))]):
        if _said(known) == _said(parcel.node):
            _give_receipt(draft, parcel, known)
            return parcel.brought("forgotten" if known.status in _ENDED else "unchanged", known)
    return _save(draft, parcel, None)


def _again(draft: Draft, parcel: Parcel, receipt: Node, before: Node | None) -> Brought | Omission:
    if not before or _is_forgotten(before):
        return parcel.brought("forgotten", parcel.node)
    if receipt.props["contents"] == parcel.contents and before.status not in _ENDED:
        return parcel.brought("unchanged", before)
    return _save(draft, parcel, before, edited=receipt.props["contents"] != digest(before.scope, _said(before)))


def _redact(ctx: Context, draft: Draft, parcel: Parcel) -> None:
    """Take the hidden text out of all that this file gave before, also when it was imported from another folder."""
    redaction = Redaction(ctx, draft, parcel.hidden, parcel.node.text)
    for node in filter(None, map(draft.stored, _addresses(parcel))):
        if node.props.get("path") == parcel.node.props.get("path"):
            redaction.apply(node)


def _is_forgotten(node: Node | None) -> bool:
    """Say whether a node was ended or purged here. One that its source withdrew may come back from there."""
    return not node or (node.status in _ENDED and node.props.get(WITHDRAWN) != node.version)


def _save(draft: Draft, parcel: Parcel, before: Node | None, *, edited: bool = False) -> Brought | Omission:
    node, note = parcel.node, None
    if before and before.scope == node.scope and node.kind in DOCUMENTS:
        node = replace(node, key=before.key)
    elif _is_taken(draft, node, before):
        if node.kind in (GENE, SKILL):
            cause = f"Another {node.kind} is, or was, called {node.name}. Rename one, or purge that one."
            return Omission(where=parcel.where, cause=cause)
        node, note = replace(node, key=_own_key(parcel)), None if parcel.is_statement else "Its slug was taken."
    if before and (added := before.props.get("added_tags")):
        tags = list(dict.fromkeys([*node.props["tags"], *added]))
        node = replace(node, props={**node.props, "tags": tags, "added_tags": added})
    if before and edited:
        note = f"It replaces an edit by {before.author}, which stays in history."

    node = draft.save(node, was=before, consented=True).node
    for part in parcel.parts:
        draft.save(part)
    if parcel.at:
        draft.saved[node.id] = replace(node, valid_from=min(parcel.at, node.valid_from))
    _give_receipt(draft, parcel, node)
    return parcel.brought("updated" if before else "created", node, note)


def _is_taken(draft: Draft, node: Node, before: Node | None) -> bool:
    kinds = DOCUMENTS if node.kind in DOCUMENTS else [node.kind]
    holders = filter(None, (draft.current((node.scope, kind, node.key)) for kind in kinds))
    return any(not before or holder.id != before.id for holder in holders)


def _addresses(parcel: Parcel) -> list[Address]:
    """Where it would be, if it were here."""
    node = parcel.node
    kinds = DOCUMENTS if node.kind in DOCUMENTS else [node.kind]
    return [(node.scope, kind, key) for kind in kinds for key in (node.key, _own_key(parcel))]


def _own_key(parcel: Parcel) -> str:
    return f"{parcel.node.key}-{parcel.identity[:6]}"


def _said(node: Node) -> str:
    return digest(node.text, *(repr(node.props.get(name) or []) for name in ("signals", "constraints", "file_keys")))


def _give_receipt(draft: Draft, parcel: Parcel, node: Node) -> None:
    put_receipt(draft, parcel.identity, {"node": node.id, "contents": parcel.contents})
    if parcel.bare and (key := digest("headed", parcel.bare)) not in (each.key for each in draft.log.put):
        put_receipt(draft, key, {"node": node.id})


def put_receipt(draft: Draft, key: str, props: dict[str, str]) -> None:
    blank = Node(kind=RECEIPT, scope=SYSTEM, key=key, name=RECEIPT, version=0)
    receipt = draft.stored(blank.address) or blank
    draft.log.put.append(replace(receipt, version=receipt.version + 1, seq=draft.seq, props=props))
