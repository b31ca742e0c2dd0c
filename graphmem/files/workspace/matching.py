"""Which of the brain's nodes each part of a file is."""

from collections import defaultdict
from dataclasses import dataclass, field

from graphmem.core.draft import Draft
from graphmem.files.workspace.files import DEFINED, File, Part, digest_of, source_of
from graphmem.model.nodes import Address, Node, digest
from graphmem.model.scopes import Caller
from graphmem.pages.model import DOCUMENTS, PAGE
from graphmem.skills.model import FILE
from graphmem.store.port import Filter

FROM_FILES = (*DOCUMENTS, *DEFINED, FILE)


@dataclass(frozen=True)
class Reading:
    """A file, and the nodes that it describes."""

    file: File
    scope: str
    nodes: list[Node]
    private: str = ""  # the passages that were cut from it
    uncut: dict[Address, str] = field(default_factory=dict)  # if any were: the digests of what it says with them

    @property
    def parts(self) -> list[Part]:
        return self.file.was.parts if self.file.was else []

    @property
    def agreed(self) -> dict[str, str]:
        """By id, the digest of what each part said when file and brain last agreed."""
        return {part.id: part.digest for part in self.parts}

    def is_only_cut(self, node: Node) -> bool:
        """Say whether the file has this part as the brain was once given it, private passages and all."""
        return not self.moved_from and bool(self.uncut) and self.uncut.get(node.address) in self.agreed.values()

    @property
    def moved_from(self) -> str | None:
        return self.file.was.path if self.file.was and self.file.was.path != self.file.path else None


def may_change(caller: Caller, node: Node, origin: str) -> bool:
    """A folder may give an agent private notes, and then keep them up to date."""
    return not is_attachment(node) and (caller.may_use(node.scope) or node.props.get("origin") == origin)


def is_attachment(node: Node) -> bool:
    return node.kind == FILE and "skill" in node.props


class Candidates:
    """All that a batch of files may be, fetched at once."""

    def __init__(self, draft: Draft, origin: str, readings: list[Reading]) -> None:
        self._origin = origin
        self._namesakes: defaultdict[tuple[str, str], list[Node]] = defaultdict(list)
        nodes = [(node, self.own_slug(node, each.file)) for each in readings for node in each.nodes]
        keys = [key for node, own in nodes for key in (node.key, own)]
        for node in draft.find(Filter(kinds=FROM_FILES, keys=keys)):
            self._namesakes[_family(node), node.key].append(node)
        draft.know_absent(address for node, own in nodes for address in (node.address, (node.scope, node.kind, own)))
        ids = [node_id for each in readings for node_id in each.agreed]
        held = draft.find(Filter(kinds=FROM_FILES, ids=ids)) if ids else []
        self._held = {node.id: node for node in held if may_change(draft.caller, node, origin)}

    def add(self, saved: Node) -> None:
        self._namesakes[_family(saved), saved.key].insert(0, saved)

    def held_by(self, reading: Reading) -> list[Node]:
        """What the file held when it and the brain last agreed."""
        return [self._held[node_id] for node_id in reading.agreed if node_id in self._held]

    def counterpart(self, node: Node, file: File, held: list[Node]) -> Node | None:
        family, here = _family(node), self.at(node, node.key)
        namesakes = [*self._namesakes[family, node.key], *self._namesakes[family, self.own_slug(node, file)]]
        same_file = next((old for old in namesakes if source_of(old) == (self._origin, file.path)), None)
        if node.kind in DEFINED:  # they go by their names
            return here or same_file or next((old for old in held if old.address[1:] == node.address[1:]), None)
        known = next((old for old in held if _family(old) == family), same_file)
        return known or (here if here and _is_twin(here, node, file) else None)

    def at(self, node: Node, key: str) -> Node | None:
        return next((old for old in self._namesakes[_family(node), key] if old.scope == node.scope), None)

    def own_slug(self, node: Node, file: File) -> str:
        """For a file whose slug another page has: `My Note.md` beside `my-note.md`, or a second folder's README."""
        return f"{node.key}-{digest(self._origin, file.path)[:6]}"


def _is_twin(page: Node, node: Node, file: File) -> bool:
    """Whether the page at a new file's slug is that file all the same."""
    if "generated" in page.props and "generated" in node.props:  # such as an export's tool memory
        return True
    if "origin" in page.props:  # the folder itself may have moved
        return (page.props["path"], page.props.get("digest")) == (file.path, digest_of(node))
    return page.text == node.text


def _family(node: Node) -> str:
    return PAGE if node.kind in DOCUMENTS else node.kind
