"""Telling a file that moved from one that went and one that came."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from rapidfuzz import fuzz

from graphmem.files.workspace.folder import Note
from graphmem.files.workspace.ledger import Record, sums
from graphmem.model.nodes import digest

_ALIKE, _ALIKE_IF_SAME_NAME = 85, 50
_FEWEST_CHARACTERS = 100
_COMPARED_CHARACTERS = 5000
_MOST_PAIRS = 50_000


def find_moves(
    missing: Sequence[Record], new: Sequence[Note], texts: Callable[[], Mapping[str, str]]
) -> dict[str, Record]:
    """For new paths, the files that they were. `texts` gives the brain's text of each, by its id."""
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
    moves = _matched(same)
    moved = {record.path for record in moves.values()}
    missing, new = [each for each in missing if each.path not in moved], [n for n in new if n.path not in moves]
    if missing and new:
        old, every_pair = texts(), len(missing) * len(new) <= _MOST_PAIRS
        pairs = ((record, note) for record in missing for note in new if every_pair or _same_name(record, note))
        moves |= _matched(
            [(_likeness(record, old.get(record.entry, ""), note), record, note) for record, note in pairs]
        )
    return moves


def _matched(pairs: list[tuple[float, Record, Note]]) -> dict[str, Record]:
    moves: dict[str, Record] = {}
    used = set()
    for score, record, note in sorted(pairs, key=lambda pair: (-pair[0], not _same_name(*pair[1:]))):
        if score and note.path not in moves and record.path not in used:
            moves[note.path] = record
            used.add(record.path)
    return moves


def _same_name(record: Record, note: Note) -> bool:
    return posixpath.basename(record.path).lower() == posixpath.basename(note.path).lower()


def _likeness(record: Record, old: str, note: Note) -> float:
    """Of a file that was edited as well. Notes from one template are alike too, but are told apart by their dates."""
    same_name = _same_name(record, note)
    in_one_series = re.sub(r"\d+", "", posixpath.basename(record.path)) == re.sub(
        r"\d+", "", posixpath.basename(note.path)
    )
    if not old or (not same_name and (in_one_series or len(old) < _FEWEST_CHARACTERS)):
        return 0
    least = _ALIKE_IF_SAME_NAME if same_name else _ALIKE
    words = (re.findall(r"[a-z0-9]+|\w", text[:_COMPARED_CHARACTERS].lower()) for text in (old, note.text))
    return fuzz.ratio(*words, score_cutoff=least)
