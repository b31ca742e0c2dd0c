"""Masking what a host's hooks put on disk, where it may lie for as long as the service is away."""

import json
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from graphmem.local.records import read_record, write_private, write_record

_ADDRESSES = frozenset({"path", "id", "session_id", "project", "machine", "at", "role"})  # the kit's own, and not said


def masked(value: Any) -> Any:
    """Return a JSON value with the secrets in its texts masked, and whatever else could be some vendor's key."""
    if isinstance(value, dict):
        return {key: item if key in _ADDRESSES else masked(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [masked(item) for item in value]
    return _masked_text(value) if isinstance(value, str) and len(value) > 5 else value


def mask_leftovers(agent_folder: Path) -> None:
    """Mask what an earlier kit left in an agent's folder, since it may have found fewer secrets or sought none."""
    for pattern in ("spool/*.json", "refused/*.json", "briefs/*.json", "sessions/*.start"):
        for file in agent_folder.glob(pattern):
            if (clean := masked(record := read_record(file))) != record and file.exists():
                write_record(file, clean)
    for file in agent_folder.glob("sessions/*.turn"):
        with suppress(FileNotFoundError, ValueError):
            events = [json.loads(line) for line in file.read_bytes().splitlines() if line.endswith(b"}")]
            if (clean := masked(events)) != events:
                write_private(file, "".join(f"{json.dumps(event)}\n" for event in clean).encode())


@lru_cache(maxsize=8)  # a prompt goes to both the spool and the open turn
def _masked_text(text: str) -> str:
    from graphmem.text.secrets import mask, token_like  # a hook that writes no text does not pay for this import

    return mask(text, token_like)
