"""Choose a path for each of the brain's files, so that no two clash and each is read back in its own scope."""

import os
import posixpath
import re
import unicodedata
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from itertools import count

from graphmem.errors import GraphmemError
from graphmem.files.workspace.disk import STATE, Disk
from graphmem.files.workspace.folder import SCOPE_FILE, scope_in
from graphmem.files.workspace.ledger import Ledger
from graphmem.files.workspace.model import MARKDOWN, Entry
from graphmem.files.workspace.views import folder_of
from graphmem.model.scopes import SHARED, is_agents_own, parse_scope
from graphmem.skills.skill_format import SKILL_FILE
from graphmem.text.host_files import is_loaded_by_hosts
from graphmem.text.markdown.front_matter import is_private_note

# Full-width twins read the same, and give the same slug.
_NOT_ON_WINDOWS = {ord(sign): chr(ord(sign) + 0xFEE0) for sign in '\\:*?"<>|'} | dict.fromkeys(range(32), " ")
_NOT_IN_LINKS = {ord(sign): chr(ord(sign) + 0xFEE0) for sign in "#^[]"}
_DEVICE = re.compile(r"^(con|prn|aux|nul|com[\d¹²³]|lpt[\d¹²³])(?= *(?:\.|$))", re.I)
_LONGEST_NAME = 230  # bytes, with room for a suffix


def portable(path: str) -> str:
    """Rewrite a path so that Windows and macOS can hold it."""
    names = (_DEVICE.sub(r"\1_", name.translate(_NOT_ON_WINDOWS)) for name in path.split("/"))
    return "/".join(re.sub(r"[. ]$", "_", name) for name in names)


def caseless(path: str) -> str:
    """Return a path in the form in which a file system that ignores case compares it."""
    return unicodedata.normalize("NFC", path).lower()


def within(path: str) -> str:
    """Rewrite a path so that it stays inside the folder, and so that an import reads it."""
    names = []
    for name in (each for each in path.split("/") if each.strip(".")):
        stem, ending = posixpath.splitext(re.sub(r"^\.|^(?=node_modules$)", "_", name))
        if len(name.encode()) > 255:
            stem = stem.encode()[:_LONGEST_NAME].decode(errors="ignore")
        names.append(stem + ending[:20])
    return "/".join(names) or "untitled.md"


def in_full(scope: str | None, own_scope: str) -> str:
    """Return the brain's full name for a scope as a scope file gives it."""
    try:
        return own_scope if (scope or "").strip().lower() in ("private", "agent") else parse_scope(scope or SHARED)
    except GraphmemError:
        return str(scope)


class Layout:
    """Chooses paths for new files. Files that the folder already has stay where they are."""

    def __init__(self, disk: Disk, ledger: Ledger, own_scope: str, kept: Iterable[str]) -> None:
        self._disk, self._default, self._own_scope = disk, ledger.scope, own_scope
        self._strict = ledger.portable or os.name == "nt"
        self._ignores_case = self._strict or disk.exists(STATE.upper())
        self._taken: dict[str, str] = {}  # files and folders, as they are spelt
        self._exact: set[str] = set()
        self._skills: set[str] = set()
        self._scopes: dict[str, str] = {}
        self.claimed: dict[str, str] = {}  # the folders that need a scope file
        for path in kept:
            self._take(path)

    def place(self, entries: Iterable[Entry], origin: str) -> dict[str, str]:
        """Return a path for each entry, by its id.

        If several want one path, this folder's own file gets it, then any imported one, then the oldest.
        """

        def rank(entry: Entry) -> tuple[object, ...]:
            age = entry.created_at or datetime.min.replace(tzinfo=UTC)
            first = entry.origin != origin, not entry.generated, entry.role != "imported"
            return *first, entry.path.count("/"), entry.scope != SHARED, age, entry.path

        ranked = sorted(entries, key=rank)
        at_root = [each for each in ranked if each.role == "imported" and "/" not in each.path]
        if at_root and not any(self._fits(each, "") for each in at_root) and self._is_unused(""):
            self.claimed[""] = at_root[0].scope
        return {entry.id: self._take(next(self._choices(entry))) for entry in ranked}

    def _choices(self, entry: Entry) -> Iterator[str]:
        """Yield free paths at which an entry would be read back in its own scope, the best first."""
        wanted = self._wanted(entry)
        may_claim = entry.role != "written" or entry.scope == SHARED
        for attempt in count(1):
            aside = "" if attempt == 1 else _numbered(portable(within(folder_of(entry.scope))), attempt - 1)
            path = self._free(posixpath.join(aside, wanted), as_given=entry.role == "imported")
            folder = posixpath.dirname(path)
            if any(above in self._skills or self._is_file(above) for above in _folders(path)):
                continue
            if not self._fits(entry, folder):
                claim = aside if aside and self._is_unused(aside) else folder
                if not (claim and (may_claim or aside) and self._is_unused(claim)):
                    continue
                self.claimed[claim] = entry.scope
            yield path

    def _wanted(self, entry: Entry) -> str:
        path = entry.path
        if not path.lower().endswith(MARKDOWN) and not (entry.parts[1:] and path.lower().endswith(".json")):
            path += ".md"
        if entry.role == "written" and posixpath.basename(path) != SKILL_FILE:
            path = path.translate(_NOT_IN_LINKS)
            if is_loaded_by_hosts(path) or posixpath.basename(path) == SKILL_FILE.lower():
                path = f"{path.removesuffix('.md')}_.md"  # a page is no instruction
        return within(portable(path) if self._strict or entry.role != "imported" else path)

    def _free(self, path: str, *, as_given: bool) -> str:
        """Return the path, with a number if it is taken. A skill gets the number on its folder."""
        exactly = as_given and not self._ignores_case
        is_skill = posixpath.basename(path) == SKILL_FILE
        stem, ending = (posixpath.dirname(path), f"/{SKILL_FILE}") if is_skill else posixpath.splitext(path)
        folder, name = posixpath.split(stem)
        for above in [] if exactly else _folders(stem):
            folder = self._taken.get(caseless(above), above) + folder[len(above) :]
        for number in count(1):
            place = posixpath.join(folder, _numbered(name, number))
            unit = place if is_skill else place + ending
            if unit not in self._exact and (exactly or caseless(unit) not in self._taken):
                break
        return place + ending

    def _take(self, path: str) -> str:
        for each in (*_folders(path), path):
            self._taken.setdefault(caseless(each), each)
            self._exact.add(each)
        if posixpath.basename(path) == SKILL_FILE:
            self._skills.add(posixpath.dirname(path))
        return path

    def _is_file(self, folder: str) -> bool:
        return folder.lower().endswith(MARKDOWN) and (self._disk.root / folder).is_file()

    def _is_unused(self, folder: str) -> bool:
        """Say whether a folder can get a scope file without changing who sees what is there already."""
        place = self._disk.root / folder
        is_empty = not place.is_dir() or all(child.name.startswith(".") for child in place.iterdir())
        is_planned = caseless(folder) in self._taken if folder else bool(self._taken)
        return is_empty and not is_planned and not self._disk.exists(posixpath.join(folder, SCOPE_FILE))

    def _fits(self, entry: Entry, folder: str) -> bool:
        scope = self._scope_at(folder)
        if is_agents_own(entry.scope) and not is_agents_own(scope):
            return is_private_note(entry.text)
        return scope == entry.scope

    def _scope_at(self, folder: str) -> str:
        if folder in self.claimed:
            return self.claimed[folder]
        if folder and not self._disk.exists(f"{folder}/{SCOPE_FILE}"):
            return self._scope_at(posixpath.dirname(folder))
        if folder not in self._scopes:
            self._scopes[folder] = in_full(scope_in(self._disk.root / folder) or self._default, self._own_scope)
        return self._scopes[folder]


def _folders(path: str) -> list[str]:
    """List the folders above a path, outermost first."""
    return [path[: slash.start()] for slash in re.finditer("/", path)]


def _numbered(name: str, number: int) -> str:
    return name if number == 1 else f"{name} ({number})"
