"""Record what removing our entries cannot restore: that a file or folder was absent, or had an empty `"hooks": {}`."""

import hashlib
import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

NAME = ".graphmem-receipt.json"


@dataclass
class Receipt:
    """Remembers how a host's files were before connecting.

    It lies in the host's folder while the host is connected, and its paths are relative to that folder.
    """

    home: Path
    files: dict[str, dict[str, Any]] = field(default_factory=dict)
    folders: list[str] = field(default_factory=list)

    @classmethod
    def parse(cls, home: Path, data: bytes | None) -> "Receipt":
        """Read a receipt, or start an empty one.

        Without a receipt our entries are still found and removed, so a damaged one is no reason to stop.
        """
        try:
            return cls(home, **json.loads(data or b"{}"))
        except (ValueError, TypeError):
            return cls(home)

    def dump(self) -> bytes:
        return json.dumps({"files": self.files, "folders": self.folders}, indent=2).encode() + b"\n"

    def record(self, path: Path, original: bytes | None, stripped: bytes) -> None:
        """Note how `original` differs from `stripped`, which is what removing our entries will leave."""
        entry: dict[str, Any] = {"stripped": _digest(stripped), "absent": original is None}
        if original is not None:
            head = _shared(original, stripped)
            tail = _shared(original[head:][::-1], stripped[head:][::-1])
            entry |= {"head": head, "tail": tail, "middle": original[head : len(original) - tail].decode("latin-1")}
        self.files[self._key(path)] = entry
        made = {self._key(folder) for folder in path.parents if not folder.exists()}
        self.folders = sorted({*self.folders, *made})

    def restore(self, path: Path, stripped: bytes) -> bytes | None:
        """Return the file as it was before, unless it has been edited since."""
        entry = self.files.get(self._key(path), {})
        if entry.get("stripped") != _digest(stripped):
            return stripped or None
        if entry["absent"]:
            return None
        middle: bytes = entry["middle"].encode("latin-1")
        return stripped[: entry["head"]] + middle + stripped[len(stripped) - entry["tail"] :]

    def made(self) -> list[Path]:
        """List the folders that connecting made, innermost first."""
        return sorted((Path(os.path.normpath(self.home / folder)) for folder in self.folders), reverse=True)

    def _key(self, path: Path) -> str:
        return Path(os.path.relpath(path, self.home)).as_posix()


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _shared(one: bytes, other: bytes) -> int:
    differences = (at for at, (left, right) in enumerate(zip(one, other, strict=False)) if left != right)
    return next(differences, min(len(one), len(other)))
