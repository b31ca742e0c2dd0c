"""Work out the path and the bytes of each file that the brain would write, with links that Obsidian follows."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from urllib.parse import quote

from graphmem.files.provenance import slug_for
from graphmem.files.workspace import marks
from graphmem.files.workspace.layout import Layout, caseless, portable, within
from graphmem.files.workspace.ledger import Ledger, Record
from graphmem.files.workspace.model import NEWLINES, Entry
from graphmem.files.workspace.views import HOME
from graphmem.files.workspace.workspace import Workspace
from graphmem.model.nodes import digest
from graphmem.model.scopes import SHARED, is_private
from graphmem.skills.model import SKILL
from graphmem.text.decoding import encode
from graphmem.text.host_files import is_loaded_by_hosts
from graphmem.text.markdown.document import read_document
from graphmem.text.markdown.front_matter import split_front_matter
from graphmem.text.markdown.outline import hide_code
from graphmem.text.markdown.references import LINK, link_target

_ALIAS_FOLDER = f"{HOME}/names"


@dataclass(frozen=True)
class TargetFile:
    """One of the brain's files, with its path in the folder and its record in the ledger."""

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
        """Say whether the file, as the user last saved it, already says what the brain says."""
        said = {(part.id, part.digest) for part in self.entry.parts}
        return bool(self.record and not self.record.written and said == {(p.id, p.digest) for p in self.record.parts})

    def _beside(self, path: str) -> str:
        return posixpath.join(posixpath.dirname(self.path), path)


class Rendering:
    """The files that the folder should have (`wanted`), and those that should go (`leaving`)."""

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

        placed = [TargetFile(entries[each], path, settled.get(each)) for each, path in self.paths.items()]
        self._vault = Vault(self.paths.values())
        self._homes = self.paths | {part.id: each.path for each in placed for part in each.entry.parts}
        self.wanted = list(map(self._linked, placed))
        alias_notes = {each.entry.id: each for each in self._alias_notes()}
        self.wanted += alias_notes.values()
        alias_paths = {each.path for each in alias_notes.values()}
        self.leaving = [
            record for path, record in leaving.items() if path not in alias_paths and not is_loaded_by_hosts(path)
        ]

    def _settled(self, entries: Mapping[str, Entry]) -> dict[str, Record]:
        """Return the record of each entry that already has its place, by the entry's id.

        One whose scope has changed needs another place. Two records may hold one skill.
        """
        generated_at = {(entry.path, entry.scope): entry.id for entry in entries.values() if entry.generated}
        settled: dict[str, Record] = {}
        for record in self._records.values():
            entry = entries.get(record.entry or generated_at.get((record.path, record.scope), ""))
            if entry and entry.scope == record.scope and (entry.id not in settled or entry.path == record.path):
                settled[entry.id] = record
        return settled

    def _linked(self, wanted: TargetFile) -> TargetFile:
        """Rewrite a file's links as paths. Imported files keep their bytes, and definitions their names."""
        entry = wanted.entry
        if entry.role not in ("written", "view") or wanted.in_users_words or entry.attachments:
            return wanted
        targets = {name: self._homes.get(target) for name, target in entry.links.items()}
        text = self._vault.relinked(entry.text, wanted.path, targets)
        for page in (part for part in entry.parts if part.kind != SKILL):
            text = marks.as_only_a_page(text)  # a link's bar can make a table of it
            if slug_for(posixpath.splitext(wanted.path)[0]) != page.name:
                text = marks.with_slug(text, page.name)
        return TargetFile(entry.model_copy(update={"text": text}), wanted.path, wanted.record)

    def _alias_notes(self) -> Iterator[TargetFile]:
        """Yield an alias note for each link that cannot be rewritten, which shows the page that is meant."""
        for wanted in sorted(self.wanted, key=lambda each: each.path, reverse=True):
            entry = wanted.entry
            unresolved = {name for name in entry.links if not self._vault.opens(name, wanted.path)}
            if unresolved and entry.role in ("written", "view"):
                unresolved &= {each.target for each in read_document(entry.text).references}
            for name in sorted(unresolved):
                path, home = f"{_ALIAS_FOLDER}/{name}.md", self._homes.get(entry.links[name])
                if home and path == within(portable(path)):
                    link = home.removesuffix(".md")
                    text = f"{marks.VIEW}\nAnother name for [[{link}]].\n\n![[{link}]]\n"
                    post = Entry(id=digest(caseless(path)), role="view", path=path, scope=SHARED, text=text)
                    yield TargetFile(post, path, self._records.get(path))


class Vault:
    """Resolves links as Obsidian does: by file names alone, where the brain also knows titles and aliases."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._by_name = defaultdict(list)
        for path in paths:
            self._by_name[posixpath.basename(caseless(path))].append(path)

    def opens(self, name: str, source: str) -> str | None:
        """Return the file that `[[name]]` leads to from the file `source`."""
        wanted, here = caseless(f"{name}.md"), caseless(posixpath.dirname(source))
        if wanted.startswith(("./", "../")):
            wanted = "/" + posixpath.normpath(posixpath.join(here, wanted))
        fits = [path for path in self._by_name[posixpath.basename(wanted)] if _ends_with(caseless(path), wanted)]

        def distance(path: str) -> tuple[bool, bool, int, str]:
            return caseless(path) != wanted, not caseless(path).startswith(f"{here}/"), len(path), path

        return min(fits, key=distance, default=None)

    def relinked(self, text: str, source: str, targets: Mapping[str, str | None]) -> str:
        """Rewrite as a path each link that would lead to the wrong file, and keep how it reads.

        A target of None is not in this folder.
        """
        body = split_front_matter(text)[1]
        pieces, done = [text[: len(text) - len(body)]], 0
        for link in LINK.finditer(hide_code(body)):
            name = link_target(link)
            if name in targets and (targets[name] is None or self.opens(name, source) != targets[name]):
                in_table = body[body.rfind("\n", 0, link.start()) + 1 :].startswith("|")
                written = LINK.match(body, link.start()) or link
                pieces += [body[done : link.start()], _rewritten_link(written, name, targets[name], in_table=in_table)]
                done = written.end()
        return "".join(pieces) + body[done:]


def _ends_with(path: str, wanted: str) -> bool:
    return f"/{path}" == wanted if wanted.startswith("/") else f"/{path}".endswith(f"/{wanted}")


def _rewritten_link(link: re.Match[str], name: str, path: str | None, *, in_table: bool) -> str:
    embed = "!" * link[0].startswith("!")
    if not link["wiki"]:
        _, sign, fragment = link["destination"].partition("#")
        return f"{embed}[{link['label']}]({quote(path)}{sign}{fragment.rstrip('>')})" if path else link[0]
    target, _, label = link["wiki"].partition("|")
    if path is None:
        return label if name.startswith("@") else link[0]
    _, sign, fragment = target.removesuffix("\\").strip()[len(name) :].partition("#")
    bar = r"\|" if in_table else "|"
    stem, shown = path.removesuffix(".md"), label or name
    return f"{embed}[[{stem}{sign}{fragment}{f'{bar}{shown}' if shown != stem else ''}]]"
