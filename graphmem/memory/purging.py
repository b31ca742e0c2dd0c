"""The one deletion that cannot be undone."""

from pydantic import BaseModel, Field

from graphmem.call import Call
from graphmem.changes.draft import Draft
from graphmem.graph.links import LinkType
from graphmem.graph.names import parse_slug
from graphmem.graph.nodes import Kind, digest
from graphmem.graph.scopes import parse_scope
from graphmem.memory.arguments import Scope, Slug
from graphmem.memory.documents import at_slug, missing
from graphmem.operation import operation
from graphmem.store.port import Filter


class Purged(BaseModel):
    id: str
    scope: str
    out_of_reach: list[str] = Field(description="Where its text may remain, for you to see to.")


@operation("POST /v1/purge/{slug}", "owner", gated=True)  # unscreened: the slug itself may be what has to go
def purge_page(call: Call, slug: Slug, *, scope: Scope = None) -> Purged:
    """Erase a page for good, with its history, chunks, vectors, proposals and log entries.

    Naming `scope` in full reaches even an agent's private page.
    """
    within = scope and (parse_scope(scope) if ":" in scope else call.caller.scope(scope))

    def plan(draft: Draft) -> Purged:
        if not (page := at_slug(call, slug, within)):
            raise missing(call, slug)
        about = [link.source for link in call.store.links([page.id], "in", [LinkType.ABOUT])]
        earlier = Filter(kinds=[Kind.PROPOSAL], props={"subject": digest(page.scope, page.key)})
        for node in (page, *call.store.find(Filter(ids=about)), *call.store.find(earlier)):
            draft.purge(node)
        elsewhere = ["backups and exports", "what agents have already read", "other pages that quote it"]
        source = ["the file that it was imported from"] if "path" in page.props else []
        return Purged(id=page.id, scope=page.scope, out_of_reach=source + elsewhere)

    reply = call.commit(plan)
    call.store.erase(about=[reply.id, digest(reply.scope, parse_slug(slug))])
    call.index.forget()
    reply.out_of_reach += call.store.scrub()
    return reply
