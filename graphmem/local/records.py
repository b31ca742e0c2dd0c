"""Read and write small files that several processes share. Each is private to the user, and whole or absent."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

from graphmem.local.atomic_write import PRIVATE, writing_whole


def file_name(text: str) -> str:
    """Return a short hash of any text, which is safe as a file's name."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:24]


def write_private(path: Path, data: bytes) -> None:
    """Write a file atomically, so that only the user can read it."""
    make_private_folder(path.parent)
    with writing_whole(path, durable=False) as file:
        file.write(data)


def make_private_folder(folder: Path) -> None:
    if not folder.is_dir():
        make_private_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)


def private(path: str, flags: int) -> int:
    """Open a file that only the user can read, as an `opener` for `open`."""
    return os.open(path, flags, PRIVATE)


def write_record(path: Path, record: dict[str, Any]) -> None:
    """Write a JSON object to a private file."""
    write_private(path, json.dumps(record, indent=2, default=os.fspath).encode())


def read_record(path: Path) -> dict[str, Any]:
    """Read a JSON object from a file. It is empty if there is none to read."""
    try:
        record = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return record if isinstance(record, dict) else {}
