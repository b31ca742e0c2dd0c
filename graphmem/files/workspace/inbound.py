"""Bring a folder's changes into the brain: the files that are new, edited, moved or gone."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from pydantic import ValidationError
from rapidfuzz import fuzz

from graphmem.files.provenance import items_of
from graphmem.files.workspace import marks
from graphmem.files.workspace.batches import send_notes
from graphmem.files.workspace.folder import LISTED, Note, Skipped, file_of, scope_for, without_git_ignored
from graphmem.files.workspace.importing import delete_imported, import_files
from graphmem.files.workspace.layout import in_full
from graphmem.files.workspace.ledger import Ledger, Record, sums
from graphmem.files.workspace.model import MOST_FILES, Deleted, File, Held, ImportReport, Passed
from graphmem.files.workspace.privacy import screen
from graphmem.files.workspace.workspace import Workspace
from graphmem.gate.secrets import mask_secrets
from graphmem.model.nodes import digest
from graphmem.model.scopes import is_private
from graphmem.text.host_files import is_personal

A_COPY = "It is a copy of the brain's definitions, and may be out of date. Merge what you need, then delete it."

_LEAST_SIMILARITY = 85  # percent, for a file to count as moved
_LEAST_SIMILARITY_IF_SAME_NAME = 50
_FEWEST_CHARACTERS = 100
_COMPARED_CHARACTERS = 5000
_MOST_PAIRS = 50_000


@dataclass
class Inbound:
    """One run that compares the files that were read with the ledger, and sends the difference."""

    workspace: Workspace
    ledger: Ledger
    read: Sequence[Note | Skipped]
    scope: str | None = None  # for all files that name none; else each keeps its own, and a new one gets the ledger's
    whole: bool = True  # `read` is all of the folder, so what it lacks has gone
    lost: Mapping[str, set[str]] = field(default_factory=dict)  # by path, the parts to bring back into the brain
    allow_deletes: bool = False

    def __post_init__(self) -> None:
        records = self.ledger.records
        self.copies = [note.path for note in self.read if isinstance(note, Note) and self._is_stray_copy(note)]
        self.read = [
            Skipped(each.path, A_COPY, failed=False) if each.path in self.copies else each for each in self.read
        ]
        self.left_out: dict[str, list[Passed]] = {}  # by note, what is private in it
        self.notes = {
            note.path: self._screened(note)
            for note in (*self.read, *self._newly_listed())
            if isinstance(note, Note)
            # One of our own documents that has lost its mark, or is half saved, is still no page.
            if note.path not in records or not records[note.path].generated or marks.is_definitions(note.text)
        }
        self.withheld = [note for note in self.notes.values() if note.withhold]
        self.changed = [
            note
            for note in self.notes.values()
            if not note.withhold and (note.path in self.lost or not self._is_as_recorded(note))
        ]
        self._intact = {path for path, record in records.items() if not record.generated and not record.is_blank}
        self.emptied = {note.path for note in self.changed if note.path in self._intact and not note.text.strip()}
        self.held_back: set[str] = set()  # the files that have gone or were emptied, if that looks like a mishap
        self._cut: list[Record] = []  # what files that are still there no longer hold
        self._arrived: set[str] = set()  # the parts that files did not hold before

    def missing(self) -> list[Record]:
        """List the records whose files have gone. A file that is ignored or unreadable is still there."""
        skipped = {each.path for each in self.read if isinstance(each, Skipped)}
        folders = tuple(f"{path}/" if path != "." else "" for path in skipped)
        return [
            record
            for path, record in self.ledger.records.items()
            if self.whole and not record.generated
            if path not in self.notes and path not in skipped and not path.startswith(folders)
        ]

    def send(self, *, dry_run: bool = False) -> ImportReport:
        """Take in what is new, edited or moved, and note it in the ledger."""
        origin, was = self.workspace.origin, self._earlier_records()
        self._guard({record.path for path, record in was.items() if path != record.path})

        def send(files: list[File]) -> ImportReport:
            for file in (each for each in files if each.path in was):
                file.was = was[file.path].forgetting(self.lost.get(file.path, ())).held
            return self.workspace.brain.perform(import_files, {"files": files, "origin": origin, "dry_run": dry_run})

        notes = [*self.withheld, *self.changed]
        scoped = [replace(note, scope=self._scope_of(note, was.get(note.path))) for note in notes]
        skipped = [each for each in self.read if isinstance(each, Skipped)]
        report = send_notes(send, [*skipped, *scoped], None, self.workspace.progress)
        report.ignored[:0] = [each for passed in self.left_out.values() for each in passed]
        for path in sorted(self.notes.keys() - {note.path for note in notes}):
            report.items += items_of(record := self.ledger.records[path])
            record.left_out = record.left_out if path in self.held_back else bool(self.left_out.get(path))
        failed = {each.path for each in report.failed}
        for note in (each for each in self.withheld if each.path in was and each.path not in failed):
            if withheld := self.ledger.records.pop(was[note.path].path, None):
                self.ledger.remember_gone(withheld)
        for note in self.changed:
            if held := report.holds.get(note.path) or report.holds.get(mask_secrets(note.path)):
                self._record(note, held, was.get(note.path))
        return report

    def delete(self) -> Deleted:
        """Delete from the brain what no file holds any more. A file that is back by now was only being saved."""
        gone = [each for each in self.missing() if not (self.held_back or self.workspace.disk.exists(each.path))]
        self.ledger.lost_here.note({each.path for each in gone} | self.emptied - self.held_back, self._intact)
        if self.allow_deletes:
            self.ledger.lost_here.lost_at = {}
        for record in gone:
            self.ledger.remember_gone(self.ledger.records.pop(record.path))
        unheld, deleted = list(self._unheld([*self._cut, *gone])), Deleted()
        for start in range(0, len(unheld), MOST_FILES):
            arguments = {"origin": self.workspace.origin, "gone": unheld[start : start + MOST_FILES]}
            reply = self.workspace.brain.perform(delete_imported, arguments)
            deleted.deleted += reply.deleted
            deleted.stayed += reply.stayed
        return deleted

    def _guard(self, moved: set[str]) -> None:
        """Hold back the files that have gone or were emptied, if with those of the last day they are most of all."""
        going = ({record.path for record in self.missing()} - moved) & self._intact | self.emptied
        if not self.allow_deletes and self.ledger.lost_here.holds(going, self._intact):
            self.held_back = going
            self.changed = [note for note in self.changed if note.path not in going]

    def _newly_listed(self) -> Iterator[Note]:
        """Yield a withheld note for each of the user's files that an ignore file has come to list."""
        listed = {each.path for each in self.read if isinstance(each, Skipped) and each.cause == LISTED}
        for path, record in self.ledger.records.items() if listed else ():
            if not (record.placed or listed.isdisjoint(map(str, (path, *PurePosixPath(path).parents)))):
                yield Note(path, "", "utf-8", "\n", None, False, withhold=True)

    def _screened(self, note: Note) -> Note:
        """Decide what of a note is shared, and keep what is not for the report."""
        record, left_out = self.ledger.records.get(note.path), list[Passed]()
        if note.withhold:
            return note
        if is_private(in_full(self._scope_of(note, record), self.workspace.own_scope)):
            return note
        if not (record and record.placed):  # git may well ignore an export, and that is no secret
            note, left_out = without_git_ignored(note)
        if not note.withhold and record and record.is_clear(note.contents()) and not is_personal(note.path):
            note = replace(note, withhold=False)
        elif not note.withhold:
            with suppress(ValidationError):  # sending it will report that
                screened = screen(file_of(note, None))
                note = replace(note, withhold=None if screened.left_out and screened.public else not screened.public)
                left_out += screened.left_out
        self.left_out[note.path] = left_out
        return note

    def _is_stray_copy(self, note: Note) -> bool:
        """Say whether a note is a copy of the definitions, such as a cloud drive's `genes 1.md`.

        It cannot be taken in, because nothing says when it and the brain last agreed.
        """
        if not marks.is_definitions(note.text) or note.path in self.ledger.records:
            return False
        name, scope = posixpath.basename(note.path), in_full(self._scope_of(note, None), self.workspace.own_scope)
        known = {(posixpath.basename(each.path), each.scope) for each in self.ledger.records.values() if each.generated}
        return name not in marks.DEFINING_FILES or (name, scope) in known

    def _is_as_recorded(self, note: Note) -> bool:
        record = self.ledger.records.get(note.path)
        if not record or record.scope != in_full(self._scope_of(note, record), self.workspace.own_scope):
            return False
        left_out, contents = {each.path for each in self.left_out.get(note.path, ())}, note.contents()
        if left_out and (not record.left_out or left_out & (record.files.keys() - contents.keys())):
            return False  # the brain still has what is private
        unread = record.files.keys() - contents.keys()  # an import passes over some of the files that a skill may have
        return record.files == sums(contents | self.workspace.disk.contents(unread))

    def _scope_of(self, note: Note, record: Record | None) -> str | None:
        """Return a note's scope. It keeps the `--scope` that it was imported with, if none is given now."""
        return scope_for(note, self.scope or (record.scope if record and not record.scoped else self.ledger.scope))

    def _earlier_records(self) -> dict[str, Record]:
        """Map each path to its earlier record, following the files that moved or came back."""
        records, missing = self.ledger.records, self.missing()
        present = {record.entry for record in records.values()}
        gone = {
            path: each for path, each in self.ledger.gone.items() if path not in records and each.entry not in present
        }
        arrived = (note for note in (*self.changed, *self.withheld) if note.path not in records)
        new = [note for note in arrived if not marks.is_definitions(note.text)]

        def texts() -> dict[str, str]:
            wanted = {record.entry for record in missing}
            return {entry.id: entry.text for entry in self.workspace.entries() if entry.id in wanted} if wanted else {}

        moved_away = [each for each in gone.values() if self.whole and each.path not in self.notes]
        return gone | records | find_moves([*missing, *moved_away], new, texts)

    def _record(self, note: Note, held: Held, before: Record | None) -> None:
        """Note in the ledger what a file now holds, and remember the parts that it has lost."""
        record = Record.of(held.model_copy(update={"path": note.path}))
        record.files, record.generated = sums(note.contents()), marks.is_definitions(note.text)
        record.placed = bool(before and before.placed and before.path == note.path)
        record.left_out = bool(self.left_out.get(note.path))
        record.scoped = bool(scope_for(note, None))
        if record.generated:
            record.entry = before.entry if before and before.generated else ""
        self._arrived |= {part.id for part in record.parts} - {part.id for part in (before.parts if before else ())}
        if before:
            self.ledger.gone.pop(before.path, None)
            if self.ledger.records.pop(before.path, None):
                ids = {part.id for part in record.parts}
                self._cut.append(before.model_copy(update={"parts": [p for p in before.parts if p.id not in ids]}))
        self.ledger.records[note.path] = record

    def _unheld(self, losses: Sequence[Record]) -> Iterator[Held]:
        """Yield the lost parts that are to be deleted.

        A gene that another file holds stays. One that was removed from the full definitions goes regardless.
        """
        elsewhere = {part.id for each in self.ledger.records.values() if not each.generated for part in each.parts}
        elsewhere |= self._arrived
        for lost in losses:
            staying = self._arrived if lost.generated else elsewhere
            if parts := [part for part in lost.parts if part.id not in staying]:
                yield Held(path=lost.path, scope=lost.scope, parts=parts)


def find_moves(
    missing: Sequence[Record], new: Sequence[Note], texts: Callable[[], Mapping[str, str]]
) -> dict[str, Record]:
    """Map each new path to the missing file that was moved there. `texts` gives the brain's texts, by id."""
    if not missing:
        return {}
    by_digest = defaultdict(list)
    for record in missing:
        for said in (record.files.get(record.path), *(part.digest for part in record.parts)):
            by_digest[said].append(record)
    same = [
        (100.0, record, note)
        for note in new
        for said in (sums(note.contents())[note.path], digest(note.text))
        for record in by_digest[said][:100]
    ]
    moves = _best_matches(same)
    moved = {record.path for record in moves.values()}
    missing, new = [each for each in missing if each.path not in moved], [n for n in new if n.path not in moves]
    if missing and new:
        old, every_pair = texts(), len(missing) * len(new) <= _MOST_PAIRS
        pairs = ((record, note) for record in missing for note in new if every_pair or _same_name(record, note))
        moves |= _best_matches(
            [(_similarity(record, old.get(record.entry, ""), note), record, note) for record, note in pairs]
        )
    return moves


def _best_matches(pairs: list[tuple[float, Record, Note]]) -> dict[str, Record]:
    """Pair each note with at most one record, the highest scores first."""
    moves: dict[str, Record] = {}
    used = set()
    for score, record, note in sorted(pairs, key=lambda pair: (-pair[0], not _same_name(*pair[1:]))):
        if score and note.path not in moves and record.path not in used:
            moves[note.path] = record
            used.add(record.path)
    return moves


def _same_name(record: Record, note: Note) -> bool:
    return posixpath.basename(record.path).lower() == posixpath.basename(note.path).lower()


def _similarity(record: Record, old: str, note: Note) -> float:
    """Score, from 0 to 100, how likely a note is a missing file that was both moved and edited.

    Notes from one template are alike too, but are told apart by the dates in their names.
    """
    same_name = _same_name(record, note)
    in_one_series = len({re.sub(r"\d+", "", posixpath.basename(each.path)) for each in (record, note)}) == 1
    if not old or (not same_name and (in_one_series or len(old) < _FEWEST_CHARACTERS)):
        return 0
    least = _LEAST_SIMILARITY_IF_SAME_NAME if same_name else _LEAST_SIMILARITY
    words = (re.findall(r"[a-z0-9]+|\w", text[:_COMPARED_CHARACTERS].lower()) for text in (old, note.text))
    return fuzz.ratio(*words, score_cutoff=least)
