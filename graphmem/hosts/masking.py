"""Mask the secrets in what a host's hooks put on disk, where it may lie for as long as the service is away.

The detectors are imported only where they are used, so that a hook that writes no text does not pay for them.
"""

import hashlib
import json
import os
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, TypedDict

from graphmem.local.records import read_record, write_private, write_record

# The kit writes these fields itself, so they hold nothing that anyone said.
_OWN_FIELDS = frozenset({"path", "id", "session_id", "project", "machine", "at", "role", "fingerprints"})
_SHORTEST_SCREENED = 6  # characters: a shorter text has no room for a label and a value
_LONGEST_FINGERPRINTED = 200  # characters: a longer secret is a key, which its shape gives away each time


class Fingerprints(TypedDict):
    """Lets a later hook recognise some secrets, with no copy of them on disk."""

    key: str  # random, so that a digest cannot be looked up or compared with another turn's
    digests: list[str]
    shapes: list[str]  # for each length, a regular expression that any text of that length matches


def masked(value: Any, known: Collection[str] = ()) -> Any:
    """Return a JSON value with its secrets masked, and also copies of the `known` ones and whatever could be a key."""
    return without_copies(_map_texts(value, lambda text: _take_out(text)[0]), known)


def without_copies(value: Any, secrets: Collection[str]) -> Any:
    """Return a JSON value with each copy of these secrets masked, and nothing else."""
    if not secrets:
        return value
    from graphmem.text.secrets import mask_copies

    return _map_texts(value, lambda text: mask_copies(text, secrets))


def secrets_in(value: Any) -> set[str]:
    """Return the secrets that the detectors find in a JSON value."""
    return {secret for text in _texts(value) for secret in _take_out(text)[1]}


def fingerprint(secrets: Collection[str]) -> Fingerprints:
    """Return the fingerprints of some secrets, under a new key."""
    key, short = os.urandom(16).hex(), [each for each in secrets if len(each) <= _LONGEST_FINGERPRINTED]
    shapes = {f"{'[!-~]' if re.fullmatch('[!-~]+', each) else '.'}{{{len(each)}}}" for each in short}
    return {"key": key, "digests": [_digest(each, key) for each in short], "shapes": sorted(shapes)}


def recognise(value: Any, fingerprints: Fingerprints) -> set[str]:
    """Return the secrets in a JSON value that have these fingerprints."""
    text, digests = "\n".join(_texts(value)), set(fingerprints["digests"])
    pieces = (piece for shape in fingerprints["shapes"] for piece in re.findall(f"(?=({shape})(?![A-Za-z0-9]))", text))
    return {piece for piece in set(pieces) if _digest(piece, fingerprints["key"]) in digests}


def mask_leftovers(agent_folder: Path) -> None:
    """Mask what an earlier kit left in an agent's folder, since it may have found fewer secrets or sought none."""
    for pattern in ("spool/*.json", "refused/*.json", "briefs/*.json", "sessions/*.start"):
        for file in agent_folder.glob(pattern):
            rewrite_record(file, _masked_as_one)
    for file in agent_folder.glob("sessions/*.turn"):
        rewrite_lines(file, _masked_as_one)


def rewrite_record(file: Path, change: Callable[[Any], Any]) -> None:
    """Apply a change to a file of JSON. A file that the change leaves as it is, or that is gone, is not written."""
    if (changed := change(record := read_record(file))) != record and file.exists():
        write_record(file, changed)


def rewrite_lines(file: Path, change: Callable[[Any], Any]) -> None:
    """Apply a change to the list of events in a file of JSON lines, and write the file only if they differ."""
    if (changed := change(events := read_lines(file))) != events:
        write_private(file, "".join(f"{json.dumps(event)}\n" for event in changed).encode())


def read_lines(file: Path) -> list[dict[str, Any]]:
    """Read a file of JSON lines, less a line that is still being written. A missing or damaged file has none."""
    with suppress(OSError, ValueError):
        return [json.loads(line) for line in file.read_bytes().splitlines() if line.endswith(b"}")]
    return []


def _masked_as_one(value: Any) -> Any:
    return masked(value, secrets_in(value))


def _map_texts(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: item if key in _OWN_FIELDS else _map_texts(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_map_texts(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        value = [item for key, item in value.items() if key not in _OWN_FIELDS]
    if isinstance(value, list | tuple):
        yield from (text for item in value for text in _texts(item))
    elif isinstance(value, str):
        yield value


@lru_cache(maxsize=64)  # each text is searched and then masked, and a prompt goes to both the spool and the open turn
def _take_out(text: str) -> tuple[str, set[str]]:
    if len(text) < _SHORTEST_SCREENED:
        return text, set()
    from graphmem.text.secrets import take_out, token_like

    return take_out(text, token_like)


def _digest(secret: str, key: str) -> str:
    return hashlib.blake2b(secret.encode(errors="replace"), key=key.encode(), digest_size=4).hexdigest()
