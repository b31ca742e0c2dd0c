"""Render the brain's memories as files. The caller decides where they go, and writes them."""

import json
import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import Annotated

from pydantic import Field

from graphmem.core.context import Context
from graphmem.core.name_index import Names
from graphmem.core.operation import operation
from graphmem.errors import GraphmemError
from graphmem.files.provenance import FROM_FILES, digest_of, part_of, slug_for, source_of
from graphmem.files.workspace import marks
from graphmem.files.workspace.filing import FileNode
from graphmem.files.workspace.importing import split_steering
from graphmem.files.workspace.model import MOST_FILES, Entries, Entry
from graphmem.files.workspace.views import ARCHIVE, links_of, views
from graphmem.genes.formats import is_gene_file, is_json, read_genes, without_genes, write_genes
from graphmem.genes.model import GENE, ROUTE, Gene, Route
from graphmem.genes.operations import gene_of
from graphmem.genes.routes import route_of
from graphmem.genes.routing_table import has_routing_table, read_routes, write_routes
from graphmem.model.names import node_key
from graphmem.model.nodes import Node, Status, digest, is_kind, stamp
from graphmem.pages.model import DOCUMENTS, SOURCE, DocumentProps, ImportedProps
from graphmem.skills.model import FILE, SKILL
from graphmem.skills.operations import files_of
from graphmem.skills.skill_format import SKILL_FILE
from graphmem.statements.model import IDENTITY, PROFILE, RULE
from graphmem.store.port import Filter
from graphmem.text.markdown.outline import hide_code

_EXPORTED_KINDS = (*FROM_FILES, RULE, PROFILE, IDENTITY)
_REPLY_CHARACTERS = 4_000_000

_Definitions = dict[tuple[str, str], FileNode]


@operation("GET /v1/export")
def export_files(
    ctx: Context,
    *,
    after: Annotated[str, Field(max_length=200, description="The `next` of the reply before.")] = "",
    limit: Annotated[int, Field(ge=0, le=MOST_FILES)] = MOST_FILES,
) -> Entries:
    """All that you may see as Markdown files, a batch at a time: every project's, and your own private ones."""
    head, caller = ctx.store.head(settled=True), ctx.caller
    (agent,) = ctx.find_everywhere(Filter(ids=[caller.id]))
    reader = digest(agent.id, stamp(agent.created_at))  # every brain's first owner has the same id
    latest = ctx.find_everywhere(Filter(kinds=_EXPORTED_KINDS), order="seq", descending=True, limit=1, whole=False)
    seq = max([head.last_purge, *(node.seq for node in latest)])
    reply = Entries(
        files=[], next=after, seq=seq, reader=reader, own_scope=caller.own_scope, user_scope=caller.user_scope
    )
    if not limit:
        return reply
    exportable = ctx.memo.get(head.seq, ("export", caller.id), lambda: _exportable(ctx))
    waiting = sorted((group for group in _by_file(exportable) if group[0].id > after), key=lambda group: group[0].id)
    names, size = ctx.names(), 0
    for group in _whole(ctx, waiting[:limit]):
        entries = list(_entries(ctx, names, group))
        reply.files += entries
        size += sum(len(each.text) + sum(len(file.content) for file in each.attachments) for each in entries)
        if size > _REPLY_CHARACTERS:
            reply.next = group[0].id
            return reply
    reply.next = waiting[limit - 1][0].id if waiting[limit:] else None
    reply.files += [] if reply.next else views(ctx, exportable)
    return reply


def _whole(ctx: Context, groups: Sequence[list[FileNode]]) -> Iterator[list[FileNode]]:
    """Load each group's nodes with their full text. Skip a group that the caller can no longer see."""
    found = ctx.find_everywhere(Filter(kinds=FROM_FILES, ids=[node.id for group in groups for node in group]))
    whole = {node.id: node for node in found if ctx.caller.may_use(node.scope)}
    return ([whole[node.id] for node in group] for group in groups if all(node.id in whole for node in group))


def _exportable(ctx: Context) -> list[Node]:
    """List every active node that the caller may export, from all projects, without its full text."""
    which = Filter(kinds=_EXPORTED_KINDS, statuses=[Status.ACTIVE])
    found = ctx.find_everywhere(which, order="created_at", whole=False)
    return [node for node in found if ctx.caller.may_use(node.scope) and "skill" not in node.props]


def _by_file(exportable: Sequence[Node]) -> Iterator[list[FileNode]]:
    """Group the nodes by file. For a file of genes or routes, its stored copy comes first, and then what it gave."""
    originals = {(node.scope, source_of(node)): node for node in exportable if is_kind(node, FILE)}
    given = defaultdict(list)
    for node in (each for each in exportable if is_kind(each, *FROM_FILES) and each.kind != FILE):
        if (node.scope, source_of(node)) in originals:
            given[node.scope, source_of(node)].append(node)
        elif node.kind not in (GENE, ROUTE):
            yield [node]
    yield from ([originals[source], *nodes] for source, nodes in given.items())


def _entries(ctx: Context, names: Names, nodes: list[FileNode]) -> Iterator[Entry]:
    """Render one file's nodes. A page in it that quotes genes or routes gets a file of its own."""
    first, *given = nodes
    if is_kind(first, SKILL):
        entry = _entry(names, first, f"skills/{first.key}/{SKILL_FILE}", first.text, [first])
        entry.attachments = files_of(ctx.store, first)
        if entry.path == SKILL_FILE:  # at the root, it would take the whole workspace for its files
            entry.path = f"skills/{first.key}/{SKILL_FILE}"
        yield entry
    elif is_kind(first, *DOCUMENTS):
        yield _document(names, first)
    else:
        quoting = [node for node in given if is_kind(node, *DOCUMENTS) and marks.reads_as_more_than_a_page(node.text)]
        yield from (_document(names, node) for node in quoting)
        given = [node for node in given if node not in quoting]
        yield _entry(names, first, first.name, marks.escaped(brought_up_to_date(ctx, first, given)), [first, *given])


def _document(names: Names, node: Node[DocumentProps]) -> Entry:
    """Render a page, a crystal or a source.

    A file that was imported keeps its bytes, so only the archive's list carries its mark.
    """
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


def _entry(names: Names, node: FileNode, path: str, text: str, parts: list[FileNode]) -> Entry:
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
        parts=list(map(part_of, parts)),
        links={name: target for part in parts for name, target in links_of(names, part).items()},
        origin=props.get("origin"),
        created_at=node.created_at,
    )


def brought_up_to_date(ctx: Context, original: FileNode, given: Sequence[FileNode]) -> str:
    """Return a user's file of genes or routes with the brain's changes, and the rest as it was written.

    `given` is what now has this file as its source. A gene that another file has taken over stays as it was.
    """
    read, prose = split_steering(ctx, original.text, original.scope)
    which = Filter[ImportedProps](kinds=[GENE, ROUTE], scopes=[original.scope], keys=[node.key for node in read])
    alive = {node.address for node in ctx.find(which) if node.status == Status.ACTIVE}
    wanted = _by_name([*(node for node in read if node.address in alive), *given])
    page = next((node.text for node in given if node.kind in DOCUMENTS), None)
    if page == prose and _says(read) == _says([*wanted.values()]):
        return original.text
    if page == prose and not is_json(original.text):
        spliced = _with_routes(_with_genes(original.text, _by_name(read), wanted), _by_name(read), wanted)
        if _says(_read_back(ctx, spliced, original.scope)) == _says([*wanted.values()]):
            return spliced
    return _written_afresh(page or "", [*wanted.values()], as_json=is_json(original.text))


def _by_name(nodes: Sequence[FileNode]) -> _Definitions:
    return {(node.kind, node.key): node for node in nodes if node.kind not in DOCUMENTS}


def _says(nodes: Sequence[FileNode]) -> set[str]:
    return set(map(digest_of, nodes))


def _read_back(ctx: Context, text: str, scope: str) -> list[FileNode]:
    try:
        return split_steering(ctx, text, scope)[0]
    except GraphmemError:
        return []


def _with_genes(text: str, old: _Definitions, new: _Definitions) -> str:
    """Rewrite only the sections whose gene has changed or gone, and append the new genes."""
    sections = []
    for section in _gene_sections(text):
        name = (GENE, node_key(read_genes(section)[0].name)) if is_gene_file(section) else None
        if name and name in old and (name not in new or digest_of(new[name]) != digest_of(old[name])):
            pieces = [write_genes(_genes([new[name]])) if name in new else "", without_genes(section)]
            section = "\n".join(filter(None, pieces)) + "\n" * (section.endswith("\n\n") and any(pieces))
        sections.append(section)
    added = _genes(node for name, node in new.items() if name not in old)
    return "".join(sections) + (f"\n{write_genes(added)}" if added else "")


def _gene_sections(text: str) -> Iterator[str]:
    """Split a text above each gene's heading."""
    lines, visible = _lines_with_last(text), hide_code(text).split("\n")
    starts = [n for n, line in enumerate(visible) if "#" in line[:4] and is_gene_file(f"{line}\nSIGNALS: x")]
    return ("".join(lines[start:end]) for start, end in pairwise([0, *starts, len(lines)]))


def _with_routes(text: str, old: _Definitions, new: _Definitions) -> str:
    """Rewrite only the tables whose routes have changed."""
    blocks, added = [], [name for name in new if name[0] == ROUTE and name not in old]
    for _, pairs in groupby(
        zip(_lines_with_last(text), hide_code(text).split("\n"), strict=True), lambda pair: "|" in pair[1]
    ):
        block = "".join(line for line, _ in pairs)
        if has_routing_table(block):
            listed = [(ROUTE, node_key(route.name)) for route in read_routes(block)]
            now = [new[name] for name in (*listed, *added) if name in new]
            if _says(now) != _says([old[name] for name in listed if name in old]):
                block, added = write_routes(_routes(now)), []
        blocks.append(block)
    return "".join(blocks)


def _lines_with_last(text: str) -> list[str]:
    *ended, last = text.split("\n")
    return [*(f"{line}\n" for line in ended), last]


def _genes(nodes: Iterable[Node]) -> list[Gene]:
    return [gene_of(node) for node in nodes if is_kind(node, GENE)]


def _routes(nodes: Iterable[Node]) -> list[Route]:
    return [route_of(node) for node in nodes if is_kind(node, ROUTE)]


def _written_afresh(page: str, nodes: Sequence[FileNode], *, as_json: bool) -> str:
    """Write the whole file afresh, for when the changes cannot be spliced into it."""
    genes, routes = _genes(nodes), _routes(nodes)
    if as_json:
        try:
            rest = dict(json.loads(page or "{}"))
        except (ValueError, TypeError):
            rest = {"notes": page}
        listed = [gene.model_dump(exclude_defaults=True) for gene in genes]
        return json.dumps({**rest, "genes": listed}, ensure_ascii=False, indent=2) + "\n"
    return "\n".join(filter(None, [page, write_routes(routes) if routes else "", write_genes(genes)]))
