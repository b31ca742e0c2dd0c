"""Small files that several processes share. Each is private to the user, and whole or absent."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

from graphmem.local.atomic_write import PRIVATE, writing_whole


def file_name(text: str) -> str:
    """A short one that stands for any text."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:24]


def write_private(path: Path, data: bytes) -> None:
    make_private_folder(path.parent)
    with writing_whole(path, durable=False) as file:
        file.write(data)


def make_private_folder(folder: Path) -> None:
    if not folder.is_dir():
        make_private_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)


def private(path: str, flags: int) -> int:
    """An `opener` for `open`."""
    return os.open(path, flags, PRIVATE)


def write_record(path: Path, record: dict[str, Any]) -> None:
    write_private(path, json.dumps(record, indent=2, default=os.fspath).encode())


def read_record(path: Path) -> dict[str, Any]:
    """Empty if there is none to read."""
    try:
        record = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return record if isinstance(record, dict) else {}
