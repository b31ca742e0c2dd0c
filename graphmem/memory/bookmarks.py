"""The version of a page that each agent last read, so that nobody overwrites what they have not seen."""

from graphmem.call import Call
from graphmem.changes.history import versions
from graphmem.errors import StaleVersion
from graphmem.graph.nodes import Node, Status
from graphmem.store.port import Jotting

_BOOK = "read"


def last_read(call: Call, page_id: str) -> int | None:
    found = call.store.jottings(_BOOK, key=f"{call.caller.id} {page_id}")
    return found[0].data["version"] if found else None


def mark_read(call: Call, page_id: str, version: int) -> None:
    call.store.jot(Jotting(_BOOK, f"{call.caller.id} {page_id}", call.caller.own_scope, page_id, {"version": version}))


def check_seen(call: Call, page: Node | None, expected: int | None) -> None:
    """`expected` None stands for what the caller last read, if anything; 0, for no page at all."""
    if page is None:
        if expected:
            raise StaleVersion(f"Version {expected} was expected, but there is no such page. Pass 0 to create it.")
        return
    expected = last_read(call, page.id) if expected is None else expected
    if expected is None or _has_seen(call, page, expected) or (expected == 0 and page.status == Status.DELETED):
        return
    current = {"version": page.version, "author": page.author, "status": page.status, "content": page.text}
    raise StaleVersion(
        f"The page is at version {page.version}, not {expected}. Make your change to the text in `current`, and send"
        f" it with expect_version={page.version}.",
        current=current,
    )


def _has_seen(call: Call, page: Node, version: int) -> bool:
    """A tag added since is no reason to refuse a write."""
    if version == page.version:
        return True
    seen = versions(call.store, page.id).get(version)
    return seen is not None and (seen.node.text, seen.node.status) == (page.text, page.status)
