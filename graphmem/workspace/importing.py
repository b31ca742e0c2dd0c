"""Files into the graph: genes, routing tables, skills, crystals and pages. Nothing is merged or refused."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, model_validator

from graphmem.call import Call
from graphmem.changes.draft import Draft, Outcome
from graphmem.errors import GraphmemError
from graphmem.gate.secrets import find_secrets, mask_secrets
from graphmem.graph.names import LONGEST_SLUG, path_key
from graphmem.graph.nodes import DOCUMENTS, Kind, Node, Status, digest
from graphmem.graph.scopes import SHARED, parse_scope
from graphmem.memory.arguments import DryRun, Name, Scope
from graphmem.memory.documents import document_node
from graphmem.memory.genes import gene_node
from graphmem.memory.routes import route_node
from graphmem.memory.skills import LARGEST_SKILL, Files, SkillFile, skill_nodes
from graphmem.operation import operation
from graphmem.store.port import Filter
from graphmem.text.gene_form import is_gene_file, read_genes, without_genes
from graphmem.text.routing_table import has_routing_table, read_routes, without_routes
from graphmem.text.skill_form import SKILL_FILE

MOST_FILES = 200
_FROM_FILES = (*DOCUMENTS, Kind.GENE, Kind.ROUTE, Kind.SKILL)


class File(BaseModel):
    path: str = Field(min_length=1, max_length=4096, description="Within its folder, with forward slashes.")
    text: str = Field(max_length=5 * 1024 * 1024)
    scope: Scope = None
    encoding: Name = "utf-8"
    newline: Literal["lf", "crlf", "cr"] = "lf"
    attachments: Annotated[Files, Field(description=f"If it is a {SKILL_FILE}: the skill's other files.")] = []

    @property
    def size(self) -> int:
        return len(self.text) + sum(len(each.content) for each in self.attachments)

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        if self.size > LARGEST_SKILL:
            raise ValueError("a skill holds at most 10 MB with its files")
        return self


class Imported(BaseModel):
    path: str
    kind: str
    name: str = Field(description="A page's slug; a gene's or a route's name.")
    scope: str
    status: Outcome
    note: str | None = None


class Passed(BaseModel):
    path: str
    cause: str


class ImportReport(BaseModel):
    items: list[Imported] = []
    failed: list[Passed] = Field(default=[], description="Files that could not be read. The others went in.")
    ignored: list[Passed] = []
    left_behind: list[Imported] = Field(default=[], description="Still in the brain, though no file gives it now.")
    masked: dict[str, int] = Field(default={}, description="How many secrets were masked in our copy of each file.")


@operation("POST /v1/import", "owner", gated=True)
def import_files(
    call: Call,
    files: Annotated[list[File], Field(max_length=MOST_FILES)],
    origin: Annotated[Name, Field(description="Tells this folder from others that have the same paths in them.")],
    *,
    dry_run: DryRun = False,
) -> ImportReport:
    """Import a batch of files. They are found by their words at once, and their vectors are filled in behind."""
    report, nodes = ImportReport(), []
    for file in files:
        path, text = mask_secrets(file.path), _masked(file.path, file.text, report)
        attachments = [_masked_attachment(posixpath.dirname(path), each, report) for each in file.attachments]
        try:
            masked = file.model_copy(update={"path": path, "text": text, "attachments": attachments})
            nodes += list(_read(call, masked, origin))
        except GraphmemError as error:
            report.failed.append(Passed(path=path, cause=error.detail))

    def commit(group: list[Node]) -> ImportReport:
        return replace(call, retry=None).commit(lambda draft: _save(draft, group), dry_run=dry_run, bulk=True)

    for scope in dict.fromkeys(node.scope for node in nodes):  # a Change has one scope
        report.items += commit([node for node in nodes if node.scope == scope]).items
    return report


@operation("GET /v1/import/{origin}", "owner")
def list_imported(call: Call, origin: Name) -> ImportReport:
    """What is in the brain from the folder that `import_files` knows by this origin."""
    which = Filter(kinds=_FROM_FILES, statuses=[Status.ACTIVE], props={"origin": origin})
    found = [node for node in call.store.find(which, whole=False) if call.caller.may_use(node.scope)]
    return ImportReport(items=[_item(node, "unchanged") for node in found])


def _item(node: Node, status: Outcome, note: str | None = None) -> Imported:
    name = node.key if node.kind in DOCUMENTS else node.name
    return Imported(path=node.props["path"], kind=node.kind, name=name, scope=node.scope, status=status, note=note)


def _masked(path: str, text: str, report: ImportReport) -> str:
    if not (found := find_secrets(text)):
        return text
    report.masked[mask_secrets(path)] = len(found)
    return mask_secrets(text)


def _masked_attachment(folder: str, file: SkillFile, report: ImportReport) -> SkillFile:
    """A script with Windows line ends comes as base64, and may hold a key all the same."""
    data = file.as_bytes()
    text = data.decode(errors="replace") if b"\0" not in data else ""
    masked = _masked(posixpath.join(folder, file.path), text, report)
    return file if masked == text else file.model_copy(update={"content": masked, "encoding": "text"})


def _read(call: Call, file: File, origin: str) -> Iterator[Node]:
    asked = file.scope or SHARED
    scope = parse_scope(asked) if asked.startswith("agent:") else call.caller.scope(asked)
    rest, steering = file.text, list[Node]()
    folder, name = posixpath.split(file.path)
    if name == SKILL_FILE:
        skill, *attached = skill_nodes(rest, file.attachments, scope, posixpath.basename(folder))
        rest, steering = "", [skill]
        yield from attached
    if is_gene_file(rest):
        steering += [gene_node(gene, scope) for gene in read_genes(rest)]
        rest = without_genes(rest)
    if has_routing_table(rest):
        steering += [route_node(route, scope) for route in read_routes(rest)]
        rest = without_routes(rest)
    source = {"origin": origin, "path": file.path}
    for node in steering:
        yield replace(node, props={**node.props, **source, "digest": digest(node.name, node.text, repr(node.props))})

    document = call.read(rest)
    if not steering or any(line.strip(" -") and not line.startswith("#") for line in document.body.splitlines()):
        name = posixpath.splitext(file.path)[0]
        kept = {**source, "digest": digest(rest), "encoding": file.encoding, "newline": file.newline}
        slug = path_key(name)[: LONGEST_SLUG - 7].strip("/-.") or "untitled"
        yield document_node(document, rest, slug=slug, scope=scope, title=posixpath.basename(name), kept=kept)


def _save(draft: Draft, nodes: list[Node]) -> ImportReport:
    attached = [node for node in nodes if node.kind == Kind.FILE]
    draft.load(node.address for node in attached)
    for node in attached:
        draft.save(node)

    nodes, known = [node for node in nodes if node.kind != Kind.FILE], defaultdict(list)
    keys = [key for node in nodes for key in (node.key, _own_slug(node))]
    for node in draft.find(Filter(kinds=_FROM_FILES, keys=keys)):
        known[_family(node), node.key].append(node)
    draft.know_absent(address for node in nodes for address in (node.address, (node.scope, node.kind, _own_slug(node))))

    items = []
    for node in nodes:
        namesakes = [*known[_family(node), node.key], *known[_family(node), _own_slug(node)]]
        node, before, note = _place(node, namesakes)
        if before and before.props.get("digest") == node.props["digest"] and _stays(before, node):
            status: Outcome = "unchanged"
            node = replace(before, props=node.props)
        else:
            status = draft.save(node, was=before).outcome
            known[_family(node), node.key].insert(0, draft.current(node.address) or node)
        items.append(_item(node, status, note))
    return ImportReport(items=items)


def _place(node: Node, namesakes: list[Node]) -> tuple[Node, Node | None, str | None]:
    """Where a node goes, what it replaces, and what the owner should know of that."""
    same_file = next((old for old in namesakes if _file(old) == _file(node)), None)
    here = {old.key: old for old in reversed(namesakes) if old.scope == node.scope}
    if node.kind not in DOCUMENTS:
        before = here.get(node.key) or same_file
        elsewhere = (
            before and before.active and before is not same_file and before.props.get("digest") != node.props["digest"]
        )
        return node, before, "It replaces one of the same name, which stays in history." if elsewhere else None

    taken = here.get(node.key)
    same_text = taken and (taken.props.get("path"), taken.props.get("digest")) == (
        node.props["path"],
        node.props["digest"],
    )
    before = same_file or (taken if same_text else None)
    if (taken and taken is not before) or (before and before.key != node.key):
        node = replace(node, key=_own_slug(node))
    if not before:
        return node, None, f"The slug {taken.key} was taken." if taken else None
    added = before.props.get("added_tags")
    if added:
        tags = list(dict.fromkeys([*node.props["tags"], *added]))
        node = replace(node, props={**node.props, "tags": tags, "added_tags": added})
    both_changed = before.props["digest"] not in (digest(before.text), node.props["digest"])
    return node, before, f"It replaces an edit by {before.author}, which stays in history." if both_changed else None


def _stays(before: Node, node: Node) -> bool:
    """An unchanged file leaves later edits alone, but follows its folder's scope, and comes back if it was deleted."""
    return before.scope == node.scope and before.status != Status.DELETED


def _file(node: Node) -> tuple[object, object]:
    return node.props.get("origin"), node.props.get("path")


def _family(node: Node) -> str:
    return Kind.PAGE if node.kind in DOCUMENTS else node.kind


def _own_slug(node: Node) -> str:
    """For a file whose slug another page has: `My Note.md` beside `my-note.md`, or a second folder's README."""
    return f"{node.key}-{digest(node.props['origin'], node.props['path'])[:6]}"
