"""Tells which guides the brain holds, as the crystals, genes and pages that `adopt` made of them."""

import json
from collections.abc import Mapping

from graphmem.core.context import Context
from graphmem.files.model import RECEIPT, ReceiptProps
from graphmem.model.nodes import Node, digest
from graphmem.model.scopes import SYSTEM
from graphmem.store.port import Filter, Store
from graphmem.text.markdown.slim_file import folder_id_in

ADOPTION = "adoption"


def receipt_nodes(store: Store) -> list[Node[ReceiptProps]]:
    """Return the record of each adoption that stands."""
    return store.find(Filter(kinds=[RECEIPT], scopes=[SYSTEM], props={"of": ADOPTION}))


def is_adopted_guide(ctx: Context, text: str) -> bool:
    """Tell whether an adoption has given the brain this very guide."""
    folder_id = folder_id_in(text)
    return bool(folder_id) and digest(text) in _adopted_digests(ctx).get(folder_id, ())


def edited_guides(ctx: Context, guides: Mapping[str, str]) -> list[str]:
    """Return the paths of those guides that the brain holds only as they were before an edit."""
    held = _adopted_digests(ctx) if guides else {}
    known = ((path, text, held.get(folder_id_in(text))) for path, text in guides.items())
    return [path for path, text, digests in known if digests is not None and digest(text) not in digests]


def _adopted_digests(ctx: Context) -> dict[str | None, set[str]]:
    """Return the digests of the guides that the caller may see, by the id of their folder."""
    held: dict[str | None, set[str]] = {}
    for receipt in (json.loads(node.props["receipt"]) for node in receipt_nodes(ctx.store)):
        if receipt.get("folder_id") and ctx.caller.may_use(receipt["scope"]):
            held.setdefault(receipt["folder_id"], set()).update(receipt["guides"])
    return held
