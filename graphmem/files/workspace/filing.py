"""What becomes of each part of a file when the file, the brain or both have changed."""

import posixpath
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any

from graphmem.core.context import Context
from graphmem.core.draft import Draft, Saved
from graphmem.errors import GraphmemError
from graphmem.files.workspace import marks
from graphmem.files.workspace.files import Held, Imported, ImportReport, Part, digest_of, items_of, withdrawn_items
from graphmem.files.workspace.matching import Candidates, Reading, is_attachment
from graphmem.files.workspace.withholding import Redaction, withhold
from graphmem.genes.formats import write_genes
from graphmem.genes.model import GENE, ROUTE
from graphmem.genes.operations import gene_of
from graphmem.genes.routes import route_of
from graphmem.genes.routing_table import write_routes
from graphmem.model.nodes import Node, Status, digest
from graphmem.pages.documents import OF_THE_FILE, provenance, rewritten
from graphmem.pages.model import DOCUMENTS
from graphmem.skills.model import FILE
from graphmem.store.port import Filter
from graphmem.text.host_files import is_loaded_by_hosts

_MOST_FORMER_NAMES = 20


class Unfit(Exception):
    """A part of this file was refused, so the draft that holds its other parts is of no use."""

    def __init__(self, reading: Reading, cause: str) -> None:
        self.reading, self.cause = reading, cause


class Standing(Enum):
    NEW = auto()
    AS_AGREED = auto()  # the file says nothing new, so the brain's later edits stay
    EDITED = auto()  # or given another scope, or back after its page was deleted
    BOTH_EDITED = auto()


@dataclass(frozen=True)
class _Arrival:
    """A part of a file, and the node that it is in the brain."""

    reading: Reading
    node: Node
    before: Node | None
    held: list[Node]

    @property
    def agreed(self) -> str | None:
        """What it last said. For a caller that keeps no record, what this file or its twin elsewhere last gave."""
        if not (before := self.before):
            return None
        last_given = before.props.get("digest") if before.props.get("path") == self.reading.file.path else None
        return self.reading.agreed.get(before.id, last_given)

    @property
    def standing(self) -> Standing:
        if not (before := self.before):
            return Standing.NEW
        said, in_brain, same_scope = digest_of(self.node), digest_of(before), before.scope == self.node.scope
        if same_scope and self.reading.is_only_cut(self.node) and (before.kind in DOCUMENTS or not before.active):
            return Standing.AS_AGREED
        if before.status == Status.DELETED:
            return Standing.AS_AGREED if same_scope and self.reading.agreed.get(before.id) == said else Standing.EDITED
        if same_scope and said in (self.agreed, in_brain):
            return Standing.AS_AGREED
        return Standing.EDITED if in_brain in (self.agreed, said) else Standing.BOTH_EDITED

    @property
    def stays(self) -> bool:
        return self.standing is Standing.AS_AGREED


class Filing:
    """One batch of files, of one scope."""

    def __init__(self, ctx: Context, draft: Draft, origin: str, readings: list[Reading]) -> None:
        self._ctx, self._draft, self._origin, self._readings = ctx, draft, origin, readings
        self._candidates = Candidates(draft, origin, readings)
        self._report = ImportReport()
        self._filed: set[tuple[str, str]] = set()

    def save(self) -> ImportReport:
        """Moves go first, since the other files may link to them by their new names."""
        for reading in sorted(self._readings, key=lambda each: not each.moved_from):
            path, held = reading.file.path, self._candidates.held_by(reading)
            try:
                parts = [part for node in reading.nodes if (part := self._file(node, reading, held))]
            except GraphmemError as error:
                raise Unfit(reading, error.detail) from error
            self._report.holds[path] = Held(path=path, scope=reading.scope, parts=parts)
            if reading.private:
                self._keep_private(reading, held, {part.id for part in parts})
        return self._report

    def _keep_private(self, reading: Reading, held: list[Node], given: set[str]) -> None:
        """Take the file's private passages out of all that it gave before."""
        redaction = Redaction(self._ctx, self._draft, reading.private, reading.file.text)
        for node in self._draft.find(Filter(ids=given)):
            redaction.apply(node)
        now_private = [node for node in held if node.id not in given and node.address in reading.uncut]
        self._report.withdrawn += withdrawn_items(reading.file.path, withhold(self._ctx, self._draft, now_private))

    def _file(self, node: Node, reading: Reading, held: list[Node]) -> Part | None:
        if is_attachment(node):
            self._draft.save(node)
            return None
        before, said = self._candidates.counterpart(node, reading.file, held), digest_of(node)
        if not before and reading.is_only_cut(node):  # it was purged, and the file has not changed
            return next(part for part in reading.parts if part.digest == reading.uncut[node.address])
        arrival = _Arrival(reading, node, before, held)
        if before and arrival.stays:
            is_repeat = (before.id, said) in self._filed  # another file of the batch says the same
            saved = self._draft.save(before if is_repeat else self._next(arrival), was=before, author=before.author)
        else:
            saved = self._draft.save(self._next(arrival), was=before)
        self._candidates.add(saved.node)
        self._filed.add((saved.node.id, said))

        part = Part.of(saved.node, said)
        items = items_of(Held(path=reading.file.path, scope=reading.scope, parts=[part]))
        self._report.items += [self._told(item, arrival, saved) for item in items]
        return part

    def _told(self, item: Imported, arrival: _Arrival, saved: Saved) -> Imported:
        node, before, moved_from = arrival.node, arrival.before, arrival.reading.moved_from
        item.status = "unchanged" if arrival.stays and not moved_from else saved.outcome
        if before and arrival.standing is Standing.BOTH_EDITED:
            replaced = f"an edit by {before.author}" if arrival.agreed else "one of the same name"
            item.note = f"It replaces {replaced}, which stays in history."
            item.displaced = _as_text(before) if self._ctx.caller.may_use(before.scope) else ""
        elif before and moved_from and node.kind not in (GENE, ROUTE):
            item.note = f"It was {moved_from}, and keeps its history."
        elif not before and saved.node.key != node.key:
            item.note = f"The slug {node.key} was taken."
        return item

    def _next(self, arrival: _Arrival) -> Node:
        """The node as it is to be stored."""
        node, before, source = arrival.node, arrival.before, self._source(arrival)
        if node.kind == FILE and "origin" in source:
            node = replace(node, key=digest(source["origin"], source["path"]), name=source["path"])
        if node.kind in DOCUMENTS:
            node = self._page(arrival)
        elif before and arrival.stays:
            node = replace(before, key=node.key, name=node.name if node.kind == FILE else before.name)
        else:
            node = replace(node, props={**provenance(before), **node.props})
        own = {name: value for name, value in node.props.items() if name not in OF_THE_FILE}
        return replace(node, props=own | source)

    def _page(self, arrival: _Arrival) -> Node:
        node, before, reading, stays = arrival.node, arrival.before, arrival.reading, arrival.stays
        if before and stays and not reading.moved_from:
            return before
        key = before.key if before and not reading.moved_from else node.key
        if (taken := self._candidates.at(node, key)) and not (before and taken.id == before.id):
            key = self._candidates.own_slug(node, reading.file)
        if not before:
            return replace(node, key=key)
        named_by_file = reading.moved_from or before.props.get("origin") == self._origin
        name = posixpath.basename(posixpath.splitext(reading.file.path)[0]) if named_by_file else before.name
        page = replace(before, key=key, scope=node.scope, name=name)
        page = rewritten(self._ctx, page, before.text if stays else node.text)
        former = _former_names(before, key) if before.scope == node.scope else []  # a name may be private too
        props = {name: value for name, value in page.props.items() if name != "former_names"}
        props |= {"former_names": former} if former else {}
        return replace(page, props=props, status=before.status if stays else Status.ACTIVE)

    def _source(self, arrival: _Arrival) -> dict[str, Any]:
        """Where it came from. An edit to an exported copy does not change that, but giving it to the hosts does."""
        node, before, reading, file = arrival.node, arrival.before, arrival.reading, arrival.reading.file
        earlier = {name: value for name, value in provenance(before).items() if name in OF_THE_FILE}
        is_copy = before and before.id in reading.agreed and earlier.get("origin") != self._origin
        if is_copy and not (reading.moved_from and is_loaded_by_hosts(file.path)):
            return {} if reading.moved_from and "origin" not in earlier else earlier
        if marks.is_definitions(file.text):
            return earlier
        for whole in (old for old in arrival.held if old.kind == FILE and old.props["origin"] != self._origin):
            return {"origin": whole.props["origin"], "path": whole.props["path"]}
        source = {"origin": self._origin, "path": file.path, "digest": digest_of(node)}
        if node.kind not in (GENE, ROUTE):
            source |= {"encoding": file.encoding, "newline": file.newline}
            source |= {"quirks": file.quirks} if file.quirks else {}
        return source


def _former_names(before: Node, key: str) -> list[str]:
    """So that links to a renamed page still lead to it."""
    lost = [before.key, posixpath.basename(before.key)] if before.key != key else []
    return list(dict.fromkeys([*lost, *before.props.get("former_names", ())]))[:_MOST_FORMER_NAMES]


def _as_text(node: Node) -> str:
    if node.kind == GENE:
        return write_genes([gene_of(node)])
    return write_routes([route_of(node)]) if node.kind == ROUTE else node.text
