"""The graph as files. The caller decides where they go, and writes them."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Annotated

from pydantic import BaseModel, Field

from graphmem.core.context import Context
from graphmem.core.name_index import Names
from graphmem.core.operation import operation
from graphmem.files.workspace import marks
from graphmem.files.workspace.files import MOST_FILES, Entry, Part, slug_for, source_of
from graphmem.files.workspace.matching import FROM_FILES
from graphmem.files.workspace.rewriting import brought_up_to_date
from graphmem.files.workspace.views import ARCHIVE, links_of, views
from graphmem.genes.model import GENE, ROUTE
from graphmem.model.nodes import Node, Status, digest, stamp
from graphmem.pages.model import DOCUMENTS, SOURCE
from graphmem.skills.model import FILE, SKILL
from graphmem.skills.operations import files_of
from graphmem.skills.skill_format import SKILL_FILE
from graphmem.statements.model import IDENTITY, PROFILE, RULE
from graphmem.store.port import Filter

_SHELVED = (*FROM_FILES, RULE, PROFILE, IDENTITY)
_REPLY_CHARACTERS = 4_000_000


class Entries(BaseModel):
    files: list[Entry]
    next: str | None = Field(description="Pass it as `after` for more. The last reply holds the views.")
    seq: int = Field(description="Of the last Change to anything that has a file.")
    reader: str = Field(description="Tells this caller of this brain from any other.")
    own_scope: str


@operation("GET /v1/export")
def export_files(
    ctx: Context,
    *,
    after: Annotated[str, Field(max_length=200, description="The `next` of the reply before.")] = "",
    limit: Annotated[int, Field(ge=0, le=MOST_FILES)] = MOST_FILES,
) -> Entries:
    """All that you may see as Markdown files, a batch at a time: every project's, and your own private ones."""
    head, caller = ctx.store.head(settled=True), ctx.caller
    (agent,) = ctx.store.find(Filter(ids=[caller.id]))
    reader = digest(agent.id, stamp(agent.created_at))  # every brain's first owner has the same id
    latest = ctx.store.find(Filter(kinds=_SHELVED), order="seq", descending=True, limit=1, whole=False)
    seq = max([head.last_purge, *(node.seq for node in latest)])
    reply = Entries(files=[], next=after, seq=seq, reader=reader, own_scope=caller.own_scope)
    if not limit:
        return reply
    shelf = ctx.memo.get(head.seq, ("export", caller.id), lambda: _shelf(ctx))
    waiting = sorted((group for group in _by_file(shelf) if group[0].id > after), key=lambda group: group[0].id)
    names, size = ctx.names(), 0
    for group in _whole(ctx, waiting[:limit]):
        entries = list(_entries(ctx, names, group))
        reply.files += entries
        size += sum(len(each.text) + sum(len(file.content) for file in each.attachments) for each in entries)
        if size > _REPLY_CHARACTERS:
            reply.next = group[0].id
            return reply
    reply.next = waiting[limit - 1][0].id if waiting[limit:] else None
    reply.files += [] if reply.next else views(ctx, shelf)
    return reply


def _whole(ctx: Context, groups: Sequence[list[Node]]) -> Iterator[list[Node]]:
    """With all their text. What has left the caller's sight meanwhile is left out."""
    found = ctx.store.find(Filter(ids=[node.id for group in groups for node in group]))
    whole = {node.id: node for node in found if ctx.caller.may_use(node.scope)}
    return ([whole[node.id] for node in group] for group in groups if all(node.id in whole for node in group))


def _shelf(ctx: Context) -> list[Node]:
    which = Filter(kinds=_SHELVED, statuses=[Status.ACTIVE])
    found = ctx.store.find(which, order="created_at", whole=False)
    return [node for node in found if ctx.caller.may_use(node.scope) and "skill" not in node.props]


def _by_file(shelf: Sequence[Node]) -> Iterator[list[Node]]:
    """A file of genes or routes comes first, and then what it gave."""
    originals = {(node.scope, source_of(node)): node for node in shelf if node.kind == FILE}
    given = defaultdict(list)
    for node in (each for each in shelf if each.kind in (*DOCUMENTS, GENE, ROUTE, SKILL)):
        if (node.scope, source_of(node)) in originals:
            given[node.scope, source_of(node)].append(node)
        elif node.kind not in (GENE, ROUTE):
            yield [node]
    yield from ([originals[source], *nodes] for source, nodes in given.items())


def _entries(ctx: Context, names: Names, nodes: list[Node]) -> Iterator[Entry]:
    first, *given = nodes
    if first.kind == SKILL:
        entry = _entry(names, first, f"skills/{first.key}/{SKILL_FILE}", first.text, [first])
        entry.attachments = files_of(ctx.store, first)
        if entry.path == SKILL_FILE:  # at the root, it would take the whole workspace for its files
            entry.path = f"skills/{first.key}/{SKILL_FILE}"
        yield entry
    elif first.kind != FILE:
        yield _document(names, first)
    else:
        quoting = [node for node in given if node.kind in DOCUMENTS and marks.reads_as_more_than_a_page(node.text)]
        yield from (_document(names, node) for node in quoting)
        given = [node for node in given if node not in quoting]
        yield _entry(names, first, first.name, marks.escaped(brought_up_to_date(ctx, first, given)), [first, *given])


def _document(names: Names, node: Node) -> Entry:
    """A file that was imported keeps its bytes, so the archive's own list carries its mark."""
    entry = _entry(names, node, f"{node.key}.md", marks.escaped(node.text), [node])
    if not node.key.startswith(slug_for(posixpath.splitext(entry.path)[0])) and "former_names" not in node.props:
        entry.role = "written"  # in another brain, whose export gave its slug
    if entry.role == "written" and "mark" in node.props:
        entry.text = marks.with_notice(entry.text, node.props["mark"])
        entry.links = links_of(names, node, entry.text)
        if node.kind == SOURCE and not entry.origin:
            entry.path = f"{ARCHIVE}/{entry.path.removeprefix(f'{ARCHIVE}/')}"
    entry.text = marks.as_only_a_page(entry.text)
    return entry


def _entry(names: Names, node: Node, path: str, text: str, parts: list[Node]) -> Entry:
    props = node.props
    return Entry(
        id=node.id,
        role="imported" if "origin" in props else "written",
        path=props.get("path", path),
        scope=node.scope,
        text=text,
        encoding=props.get("encoding", "utf-8"),
        newline=props.get("newline", "lf"),
        quirks=props.get("quirks", ""),
        parts=list(map(Part.of, parts)),
        links={name: target for part in parts for name, target in links_of(names, part).items()},
        origin=props.get("origin"),
        created_at=node.created_at,
    )
