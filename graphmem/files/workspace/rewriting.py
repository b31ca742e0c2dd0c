"""A person's file of genes or routes, with what has changed in the brain and nothing else."""

import json
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from graphmem.core.context import Context
from graphmem.errors import GraphmemError
from graphmem.files.workspace.files import digest_of
from graphmem.files.workspace.importing import split_steering
from graphmem.genes.formats import is_gene_file, is_json, read_genes, without_genes, write_genes
from graphmem.genes.model import GENE, ROUTE
from graphmem.genes.operations import gene_of
from graphmem.genes.routes import route_of
from graphmem.genes.routing_table import has_routing_table, read_routes, write_routes
from graphmem.model.names import node_key
from graphmem.model.nodes import Node, Status
from graphmem.pages.model import DOCUMENTS
from graphmem.store.port import Filter
from graphmem.text.outline import hide_code

_Definitions = dict[tuple[str, str], Node]


def brought_up_to_date(ctx: Context, original: Node, given: Sequence[Node]) -> str:
    """`given` is what now has this file as its source. A gene that another file has taken over stays as it was."""
    read, prose = split_steering(ctx, original.text, original.scope)
    which = Filter(kinds=[GENE, ROUTE], scopes=[original.scope], keys=[node.key for node in read])
    alive = {node.address for node in ctx.store.find(which) if node.status == Status.ACTIVE}
    wanted = _by_name([*(node for node in read if node.address in alive), *given])
    page = next((node.text for node in given if node.kind in DOCUMENTS), None)
    if page == prose and _says(read) == _says([*wanted.values()]):
        return original.text
    if page == prose and not is_json(original.text):
        spliced = _with_routes(_with_genes(original.text, _by_name(read), wanted), _by_name(read), wanted)
        if _says(_read_back(ctx, spliced, original.scope)) == _says([*wanted.values()]):
            return spliced
    return _anew(page or "", [*wanted.values()], as_json=is_json(original.text))


def _by_name(nodes: Sequence[Node]) -> _Definitions:
    return {(node.kind, node.key): node for node in nodes if node.kind not in DOCUMENTS}


def _says(nodes: Sequence[Node]) -> set[str]:
    return set(map(digest_of, nodes))


def _read_back(ctx: Context, text: str, scope: str) -> list[Node]:
    try:
        return split_steering(ctx, text, scope)[0]
    except GraphmemError:
        return []


def _with_genes(text: str, old: _Definitions, new: _Definitions) -> str:
    sections = []
    for section in _gene_sections(text):
        name = (GENE, node_key(read_genes(section)[0].name)) if is_gene_file(section) else None
        if name and name in old and (name not in new or digest_of(new[name]) != digest_of(old[name])):
            pieces = [write_genes([gene_of(new[name])]) if name in new else "", without_genes(section)]
            section = "\n".join(filter(None, pieces)) + "\n" * (section.endswith("\n\n") and any(pieces))
        sections.append(section)
    added = [gene_of(node) for name, node in new.items() if node.kind == GENE and name not in old]
    return "".join(sections) + (f"\n{write_genes(added)}" if added else "")


def _gene_sections(text: str) -> Iterator[str]:
    """Cut above each gene's heading."""
    lines, visible = _lines(text), hide_code(text).split("\n")
    starts = [n for n, line in enumerate(visible) if "#" in line[:4] and is_gene_file(f"{line}\nSIGNALS: x")]
    return ("".join(lines[start:end]) for start, end in pairwise([0, *starts, len(lines)]))


def _with_routes(text: str, old: _Definitions, new: _Definitions) -> str:
    blocks, added = [], [name for name in new if name[0] == ROUTE and name not in old]
    for _, pairs in groupby(zip(_lines(text), hide_code(text).split("\n"), strict=True), lambda pair: "|" in pair[1]):
        block = "".join(line for line, _ in pairs)
        if has_routing_table(block):
            listed = [(ROUTE, node_key(route.name)) for route in read_routes(block)]
            now = [new[name] for name in (*listed, *added) if name in new]
            if _says(now) != _says([old[name] for name in listed if name in old]):
                block, added = write_routes(list(map(route_of, now))), []
        blocks.append(block)
    return "".join(blocks)


def _lines(text: str) -> list[str]:
    *ended, last = text.split("\n")
    return [*(f"{line}\n" for line in ended), last]


def _anew(page: str, nodes: Sequence[Node], *, as_json: bool) -> str:
    genes = [gene_of(node) for node in nodes if node.kind == GENE]
    routes = [route_of(node) for node in nodes if node.kind == ROUTE]
    if as_json:
        try:
            rest = dict(json.loads(page or "{}"))
        except (ValueError, TypeError):
            rest = {"notes": page}
        listed = [gene.model_dump(exclude_defaults=True) for gene in genes]
        return json.dumps({**rest, "genes": listed}, ensure_ascii=False, indent=2) + "\n"
    return "\n".join(filter(None, [page, write_routes(routes) if routes else "", write_genes(genes)]))
