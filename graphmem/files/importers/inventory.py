"""Forgetting what a source has forgotten: each import says what its files hold, and the brain compares."""

from pydantic import Field

from graphmem.core.draft import Draft
from graphmem.files.importers.findings import Brought, Intake, Omission, Where
from graphmem.files.importers.receipts import WITHDRAWN, put_receipt
from graphmem.files.model import RECEIPT
from graphmem.model.nodes import Status, digest
from graphmem.model.scopes import SYSTEM
from graphmem.model.wire import Input
from graphmem.pages.model import PAGE
from graphmem.store.port import Filter

_FEW = 5
_MISHAP = "It holds no memory at all, which looks like a mishap. What it gave before stays."


class Inventory(Input):
    """The identities of the memories in one file, which are digests."""

    where: Where
    origin: str = Field(max_length=100)
    held: list[str]
    dropped: list[str] = Field(description="Those that it marks as no longer in force.")


def reconcile(draft: Draft, inventories: list[Inventory]) -> Intake:
    """Forget the caller's own memories that its files held at an earlier import, and that none holds any more."""
    own_scope, report = draft.caller.own_scope, Intake(agent=draft.caller.name)
    stored = draft.find(Filter(kinds=[RECEIPT], scopes=[SYSTEM], props={"inventory_of": own_scope}))
    held: dict[str, list[str]] = {receipt.key: receipt.props["held"].split() for receipt in stored}
    gone: dict[str, str] = {}  # by identity, the file that had it
    for each in inventories:
        before = held.get(key := digest(own_scope, each.origin), [])
        if len(before) > _FEW and not (each.held or each.dropped):
            report.left_out.append(Omission(where=each.where, cause=_MISHAP))
            continue
        gone |= dict.fromkeys([*before, *each.dropped], each.where)
        if before != each.held:
            held[key] = each.held
            put_receipt(draft, key, {"inventory_of": own_scope, "held": " ".join(each.held)})

    keys = list(gone.keys() - {identity for identities in held.values() for identity in identities})
    receipts = draft.find(Filter(kinds=[RECEIPT], scopes=[SYSTEM], keys=keys)) if keys else []
    places = {receipt.props["node"]: gone[receipt.key] for receipt in receipts}
    for node in draft.find(Filter(ids=list(places), scopes=[own_scope], statuses=[Status.ACTIVE])) if places else ():
        draft.amend(node, Status.DELETED, props={WITHDRAWN: node.version + 1}, consented=True)
        kind = "note" if node.kind == PAGE and "path" not in node.props else node.kind
        report.items.append(
            Brought(where=places[node.id], kind=kind, name=node.key, scope=own_scope, status="withdrawn")
        )
    return report
