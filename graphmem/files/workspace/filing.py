"""Match each part of an imported file to its node in the brain, and save it according to which side has changed."""

import posixpath
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any, cast

from graphmem.core.context import Context
from graphmem.core.draft import Draft, Saved
from graphmem.errors import GraphmemError
from graphmem.files.provenance import DEFINED, FROM_FILES, digest_of, items_for, items_of, part_of, source_of
from graphmem.files.workspace import marks
from graphmem.files.workspace.model import File, Held, Imported, ImportReport, Part
from graphmem.files.workspace.withholding import Redaction, withhold
from graphmem.genes.formats import write_genes
from graphmem.genes.model import GENE, ROUTE
from graphmem.genes.operations import gene_of
from graphmem.genes.routes import route_of
from graphmem.genes.routing_table import write_routes
from graphmem.model.nodes import Address, Node, Status, digest, is_kind
from graphmem.model.scopes import Caller
from graphmem.pages.documents import OF_THE_FILE, provenance, rewritten
from graphmem.pages.model import DOCUMENTS, PAGE, ImportedProps
from graphmem.skills.model import FILE
from graphmem.store.port import Filter
from graphmem.text.host_files import is_loaded_by_hosts

_MOST_FORMER_NAMES = 20

FileNode = Node[ImportedProps]
"""A node of any kind that a file can give."""


@dataclass(frozen=True)
class ParsedFile:
    """A file that has been parsed, with the nodes that it describes."""

    file: File
    scope: str
    nodes: list[FileNode]
    private: str = ""  # the passages that were cut from it
    uncut: dict[Address, str] = field(default_factory=dict)  # if any were: the digests of what it says with them

    @property
    def parts(self) -> list[Part]:
        return self.file.was.parts if self.file.was else []

    @property
    def agreed(self) -> dict[str, str]:
        """Map the id of each part to the digest of what it said when the file and the brain last agreed."""
        return {part.id: part.digest for part in self.parts}

    def is_only_cut(self, node: FileNode) -> bool:
        """Say whether the file has this part as the brain was once given it, private passages and all."""
        return not self.moved_from and bool(self.uncut) and self.uncut.get(node.address) in self.agreed.values()

    @property
    def moved_from(self) -> str | None:
        return self.file.was.path if self.file.was and self.file.was.path != self.file.path else None


def may_change(caller: Caller, node: FileNode, origin: str) -> bool:
    """Say whether an import may change a node. A folder may give an agent private notes, and keep them up to date."""
    return not is_attachment(node) and (caller.may_use(node.scope) or node.props.get("origin") == origin)


def is_attachment(node: FileNode) -> bool:
    return node.kind == FILE and "skill" in node.props


class Candidates:
    """The stored nodes that a batch of files may correspond to, fetched at once."""

    def __init__(self, draft: Draft, origin: str, parsed_files: list[ParsedFile]) -> None:
        self._origin = origin
        self._namesakes: defaultdict[tuple[str, str], list[FileNode]] = defaultdict(list)
        nodes = [(node, self.own_slug(node, each.file)) for each in parsed_files for node in each.nodes]
        keys = [key for node, own in nodes for key in (node.key, own)]
        for node in draft.find(Filter(kinds=FROM_FILES, keys=keys)):
            self._namesakes[_family(node), node.key].append(node)
        draft.know_absent(address for node, own in nodes for address in (node.address, (node.scope, node.kind, own)))
        ids = [node_id for each in parsed_files for node_id in each.agreed]
        held = draft.find(Filter(kinds=FROM_FILES, ids=ids)) if ids else []
        self._held = {node.id: node for node in held if may_change(draft.caller, node, origin)}

    def add(self, saved: FileNode) -> None:
        self._namesakes[_family(saved), saved.key].insert(0, saved)

    def held_by(self, parsed: ParsedFile) -> list[FileNode]:
        """Return the nodes that the file held when it and the brain last agreed."""
        return [self._held[node_id] for node_id in parsed.agreed if node_id in self._held]

    def counterpart(self, node: FileNode, file: File, held: list[FileNode]) -> FileNode | None:
        """Find the stored node of which this parsed node is a version, if there is one."""
        family, here = _family(node), self.at(node, node.key)
        namesakes = [*self._namesakes[family, node.key], *self._namesakes[family, self.own_slug(node, file)]]
        same_file = next((old for old in namesakes if source_of(old) == (self._origin, file.path)), None)
        if node.kind in DEFINED:  # they go by their names
            return here or same_file or next((old for old in held if old.address[1:] == node.address[1:]), None)
        known = next((old for old in held if _family(old) == family), same_file)
        return known or (here if here and _is_same_file(here, node, file) else None)

    def at(self, node: FileNode, key: str) -> FileNode | None:
        """Find the node that has this key in the same scope as `node`."""
        return next((old for old in self._namesakes[_family(node), key] if old.scope == node.scope), None)

    def own_slug(self, node: FileNode, file: File) -> str:
        """Return a slug with a suffix, for a file whose own slug another page has.

        That happens to `My Note.md` beside `my-note.md`, and to a second folder's README.
        """
        return f"{node.key}-{digest(self._origin, file.path)[:6]}"


def _is_same_file(page: FileNode, node: FileNode, file: File) -> bool:
    """Say whether the page that has a new file's slug came from that same file."""
    if "generated" in page.props and "generated" in node.props:  # such as an export's tool memory
        return True
    if "origin" in page.props:  # the folder itself may have moved
        return (page.props["path"], page.props.get("digest")) == (file.path, digest_of(node))
    return page.text == node.text


def _family(node: FileNode) -> str:
    return PAGE if node.kind in DOCUMENTS else node.kind


class FileRefused(Exception):
    """Raised when a part of a file is refused, so that the draft which holds its other parts is discarded."""

    def __init__(self, parsed: ParsedFile, cause: str) -> None:
        self.parsed, self.cause = parsed, cause


class PartState(Enum):
    """How a part of a file has changed since the file and the brain last agreed."""

    NEW = auto()
    AS_AGREED = auto()  # the file says nothing new, so the brain's later edits stay
    EDITED = auto()  # or given another scope, or back after its page was deleted
    BOTH_EDITED = auto()


@dataclass(frozen=True)
class _Match:
    """A part of an imported file, together with its stored node, if it has one."""

    parsed: ParsedFile
    node: FileNode
    before: FileNode | None
    held: list[FileNode]

    @property
    def agreed(self) -> str | None:
        """Return the digest of what it said when the file and the brain last agreed.

        For a caller that keeps no ledger, that is what this file, or a copy of it elsewhere, last gave.
        """
        if not (before := self.before):
            return None
        last_given = before.props.get("digest") if before.props.get("path") == self.parsed.file.path else None
        return self.parsed.agreed.get(before.id, last_given)

    @property
    def state(self) -> PartState:
        if not (before := self.before):
            return PartState.NEW
        said, in_brain, same_scope = digest_of(self.node), digest_of(before), before.scope == self.node.scope
        if same_scope and self.parsed.is_only_cut(self.node) and (before.kind in DOCUMENTS or not before.active):
            return PartState.AS_AGREED
        if before.status == Status.DELETED:
            return PartState.AS_AGREED if same_scope and self.parsed.agreed.get(before.id) == said else PartState.EDITED
        if same_scope and said in (self.agreed, in_brain):
            return PartState.AS_AGREED
        return PartState.EDITED if in_brain in (self.agreed, said) else PartState.BOTH_EDITED

    @property
    def stays(self) -> bool:
        return self.state is PartState.AS_AGREED


class Filing:
    """Saves one batch of files, all of one scope, into a draft."""

    def __init__(self, ctx: Context, draft: Draft, origin: str, parsed_files: list[ParsedFile]) -> None:
        self._ctx, self._draft, self._origin, self._parsed_files = ctx, draft, origin, parsed_files
        self._candidates = Candidates(draft, origin, parsed_files)
        self._report = ImportReport()
        self._filed: set[tuple[str, str]] = set()

    def save(self) -> ImportReport:
        """Save every file and report on it. Moved files go first, since others may link to their new names."""
        for parsed in sorted(self._parsed_files, key=lambda each: not each.moved_from):
            path, held = parsed.file.path, self._candidates.held_by(parsed)
            try:
                parts = [part for node in parsed.nodes if (part := self._file(node, parsed, held))]
            except GraphmemError as error:
                raise FileRefused(parsed, error.detail) from error
            self._report.holds[path] = Held(path=path, scope=parsed.scope, parts=parts)
            if parsed.private:
                self._keep_private(parsed, held, {part.id for part in parts})
        return self._report

    def _keep_private(self, parsed: ParsedFile, held: list[FileNode], given: set[str]) -> None:
        """Take the file's private passages out of all that it gave before."""
        redaction = Redaction(self._ctx, self._draft, parsed.private, parsed.file.text)
        for node in self._draft.find(Filter(ids=given)):
            redaction.apply(node)
        now_private = [node for node in held if node.id not in given and node.address in parsed.uncut]
        self._report.withdrawn += items_for(parsed.file.path, withhold(self._ctx, self._draft, now_private))

    def _file(self, node: FileNode, parsed: ParsedFile, held: list[FileNode]) -> Part | None:
        if is_attachment(node):
            self._draft.save(node)
            return None
        before, said = self._candidates.counterpart(node, parsed.file, held), digest_of(node)
        if not before and parsed.is_only_cut(node):  # it was purged, and the file has not changed
            return next(part for part in parsed.parts if part.digest == parsed.uncut[node.address])
        match = _Match(parsed, node, before, held)
        if before and match.stays:
            is_repeat = (before.id, said) in self._filed  # another file of the batch says the same
            saved = self._draft.save(before if is_repeat else self._next(match), was=before, author=before.author)
        else:
            saved = self._draft.save(self._next(match), was=before)
        self._candidates.add(saved.node)
        self._filed.add((saved.node.id, said))

        part = part_of(saved.node, said)
        items = items_of(Held(path=parsed.file.path, scope=parsed.scope, parts=[part]))
        self._report.items += [self._reported(item, match, saved) for item in items]
        return part

    def _reported(self, item: Imported, match: _Match, saved: Saved) -> Imported:
        node, before, moved_from = match.node, match.before, match.parsed.moved_from
        item.status = "unchanged" if match.stays and not moved_from else saved.outcome
        if before and match.state is PartState.BOTH_EDITED:
            replaced = f"an edit by {before.author}" if match.agreed else "one of the same name"
            item.note = f"It replaces {replaced}, which stays in history."
            item.displaced = _as_text(before) if self._ctx.caller.may_use(before.scope) else ""
        elif before and moved_from and node.kind not in (GENE, ROUTE):
            item.note = f"It was {moved_from}, and keeps its history."
        elif not before and saved.node.key != node.key:
            item.note = f"The slug {node.key} was taken."
        return item

    def _next(self, match: _Match) -> FileNode:
        """Build the node as it is to be stored."""
        node, before, source = match.node, match.before, self._source(match)
        if node.kind == FILE and "origin" in source:
            node = replace(node, key=digest(source["origin"], source["path"]), name=source["path"])
        if node.kind in DOCUMENTS:
            node = self._page(match)
        elif before and match.stays:
            node = replace(before, key=node.key, name=node.name if node.kind == FILE else before.name)
        else:
            node = _with_props(node, {**provenance(before), **node.props})
        return _with_props(node, source, without=OF_THE_FILE)

    def _page(self, match: _Match) -> FileNode:
        """Build a document's next version, under a free slug."""
        node, before, parsed, stays = match.node, match.before, match.parsed, match.stays
        if before and stays and not parsed.moved_from:
            return before
        key = before.key if before and not parsed.moved_from else node.key
        if (taken := self._candidates.at(node, key)) and not (before and taken.id == before.id):
            key = self._candidates.own_slug(node, parsed.file)
        if not (before and is_kind(before, *DOCUMENTS)):
            return replace(node, key=key)
        named_by_file = parsed.moved_from or before.props.get("origin") == self._origin
        name = posixpath.basename(posixpath.splitext(parsed.file.path)[0]) if named_by_file else before.name
        page = replace(before, key=key, scope=node.scope, name=name)
        page = rewritten(self._ctx, page, before.text if stays else node.text)
        former = _former_names(before, key) if before.scope == node.scope else []  # a name may be private too
        page = replace(page, status=before.status if stays else Status.ACTIVE)
        return _with_props(page, {"former_names": former} if former else {}, without=["former_names"])

    def _source(self, match: _Match) -> dict[str, Any]:
        """Return the props that say which file a node came from.

        An edit to an exported copy does not change them, unless the copy was moved to where hosts load it.
        """
        node, before, parsed, file = match.node, match.before, match.parsed, match.parsed.file
        earlier = {name: value for name, value in provenance(before).items() if name in OF_THE_FILE}
        is_copy = before and before.id in parsed.agreed and earlier.get("origin") != self._origin
        if is_copy and not (parsed.moved_from and is_loaded_by_hosts(file.path)):
            return {} if parsed.moved_from and "origin" not in earlier else earlier
        if marks.is_definitions(file.text):
            return earlier
        for whole in (old for old in match.held if old.kind == FILE and old.props["origin"] != self._origin):
            return {"origin": whole.props["origin"], "path": whole.props["path"]}
        source = {"origin": self._origin, "path": file.path, "digest": digest_of(node)}
        if node.kind not in (GENE, ROUTE):
            source |= {"encoding": file.encoding, "newline": file.newline}
            source |= {"quirks": file.quirks} if file.quirks else {}
        return source


def _with_props(node: FileNode, added: Mapping[str, object], without: Collection[str] = ()) -> FileNode:
    """Drop some props from a node and add others, both by names that are known only at run time."""
    kept = {name: value for name, value in node.props.items() if name not in without}
    return replace(node, props=cast(ImportedProps, {**kept, **added}))


def _former_names(before: FileNode, key: str) -> list[str]:
    """List the names that a page has had, so that links to a renamed page still lead to it."""
    lost = [before.key, posixpath.basename(before.key)] if before.key != key else []
    return list(dict.fromkeys([*lost, *before.props.get("former_names", ())]))[:_MOST_FORMER_NAMES]


def _as_text(node: FileNode) -> str:
    if is_kind(node, GENE):
        return write_genes([gene_of(node)])
    return write_routes([route_of(node)]) if is_kind(node, ROUTE) else node.text
