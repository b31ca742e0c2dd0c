"""The folder that the brain would like to see: each file's path and bytes."""

import posixpath
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from graphmem.files.workspace import marks
from graphmem.files.workspace.files import NEWLINES, Entry, slug_for
from graphmem.files.workspace.layout import Layout, portable, within
from graphmem.files.workspace.ledger import Ledger, Record
from graphmem.files.workspace.obsidian import Vault, caseless
from graphmem.files.workspace.views import HOME
from graphmem.files.workspace.workspace import Workspace
from graphmem.model.nodes import digest
from graphmem.model.scopes import SHARED, is_private
from graphmem.skills.model import SKILL
from graphmem.text.decoding import encode
from graphmem.text.host_files import is_loaded_by_hosts
from graphmem.text.markdown import read_document

_SIGNPOSTS = f"{HOME}/names"


@dataclass(frozen=True)
class Wanted:
    entry: Entry
    path: str
    record: Record | None

    def contents(self) -> dict[str, bytes]:
        entry = self.entry
        data = encode(entry.text, entry.encoding, NEWLINES[entry.newline], entry.quirks)
        return {self.path: data, **{self._beside(each.path): each.as_bytes() for each in entry.attachments}}

    def executables(self) -> set[str]:
        return {self._beside(each.path) for each in self.entry.attachments if each.executable}

    @property
    def in_users_words(self) -> bool:
        """The file says what the brain says, as the user last saved it."""
        said = {(part.id, part.digest) for part in self.entry.parts}
        return bool(self.record and not self.record.written and said == {(p.id, p.digest) for p in self.record.parts})

    def _beside(self, path: str) -> str:
        return posixpath.join(posixpath.dirname(self.path), path)


class Rendering:
    def __init__(self, workspace: Workspace, ledger: Ledger) -> None:
        entries = {entry.id: entry for entry in workspace.entries()}
        self._records = ledger.records
        settled = self._settled(entries)
        leaving = {
            path: record
            for path, record in self._records.items()
            if record.entry and record.entry not in settled and workspace.lists(record)
        }
        layout = Layout(workspace.disk, ledger, workspace.own_scope, sorted(self._records.keys() - leaving.keys()))
        new = (each for each in entries.values() if each.id not in settled)
        self.paths = layout.place(
            (each for each in new if ledger.private or not is_private(each.scope)), workspace.origin
        )
        self.paths |= {entry_id: record.path for entry_id, record in settled.items()}
        self.scope_files = layout.claimed

        placed = [Wanted(entries[each], path, settled.get(each)) for each, path in self.paths.items()]
        self._vault = Vault(self.paths.values())
        self._homes = self.paths | {part.id: each.path for each in placed for part in each.entry.parts}
        self.wanted = list(map(self._linked, placed))
        signposts = {each.entry.id: each for each in self._signposts()}
        self.wanted += signposts.values()
        standing = {each.path for each in signposts.values()}
        self.leaving = [
            record for path, record in leaving.items() if path not in standing and not is_loaded_by_hosts(path)
        ]

    def _settled(self, entries: Mapping[str, Entry]) -> dict[str, Record]:
        """The files that have their place. One whose scope has changed needs another. Two may hold one skill."""
        generated_at = {(entry.path, entry.scope): entry.id for entry in entries.values() if entry.generated}
        settled: dict[str, Record] = {}
        for record in self._records.values():
            entry = entries.get(record.entry or generated_at.get((record.path, record.scope), ""))
            if entry and entry.scope == record.scope and (entry.id not in settled or entry.path == record.path):
                settled[entry.id] = record
        return settled

    def _linked(self, wanted: Wanted) -> Wanted:
        """What was imported keeps its bytes, and definitions their names. All else is made to link by path."""
        entry = wanted.entry
        if entry.role not in ("written", "view") or wanted.in_users_words or entry.attachments:
            return wanted
        targets = {name: self._homes.get(target) for name, target in entry.links.items()}
        text = self._vault.relinked(entry.text, wanted.path, targets)
        for page in (part for part in entry.parts if part.kind != SKILL):
            text = marks.as_only_a_page(text)  # a link's bar can make a table of it
            if slug_for(posixpath.splitext(wanted.path)[0]) != page.name:
                text = marks.with_slug(text, page.name)
        return Wanted(entry.model_copy(update={"text": text}), wanted.path, wanted.record)

    def _signposts(self) -> Iterator[Wanted]:
        """For a link that cannot be respelt: a note of that name, which shows the page that is meant."""
        for wanted in sorted(self.wanted, key=lambda each: each.path, reverse=True):
            entry = wanted.entry
            astray = {name for name in entry.links if not self._vault.opens(name, wanted.path)}
            if astray and entry.role in ("written", "view"):
                astray &= {each.target for each in read_document(entry.text).references}
            for name in sorted(astray):
                path, home = f"{_SIGNPOSTS}/{name}.md", self._homes.get(entry.links[name])
                if home and path == within(portable(path)):
                    link = home.removesuffix(".md")
                    text = f"{marks.VIEW}\nAnother name for [[{link}]].\n\n![[{link}]]\n"
                    post = Entry(id=digest(caseless(path)), role="view", path=path, scope=SHARED, text=text)
                    yield Wanted(post, path, self._records.get(path))
