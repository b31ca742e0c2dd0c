"""What has happened in a session's open turn. Each hook is a process of its own, and several may run at once."""

import json
from pathlib import Path
from typing import Any

from graphmem.hosts.masking import masked
from graphmem.local.records import make_private_folder, private
from graphmem.text import tool_log


class Journal:
    def __init__(self, path: Path) -> None:
        self._path = path

    def add(self, **event: object) -> None:
        make_private_folder(self._path.parent)
        with open(self._path, "ab", buffering=0, opener=private) as file:
            file.write(json.dumps(masked(event)).encode() + b"\n")

    def all(self, field: str) -> list[Any]:
        """Its value in each event that has one."""
        return [event[field] for event in self._events() if event.get(field) is not None]

    def unlogged_calls(self) -> list[str]:
        """Those that have worked since the last were logged."""
        events = self._events()
        since = max((place for place, event in enumerate(events) if event.get("logged")), default=0)
        return [call for event in events[since:] for call in event.get("did", ())]

    def unmended(self) -> list[str]:
        """The commands that have failed, and that nothing like them has followed."""
        failed: list[str] = []
        for event in self._events():
            failed = [each for each in failed if not tool_log.resembles(event.get("mended", ""), each)]
            failed += filter(None, [event.get("failed")])
        return failed

    @property
    def is_open(self) -> bool:
        return self._path.exists()

    def close(self) -> None:
        self._path.unlink(missing_ok=True)

    def _events(self) -> list[dict[str, Any]]:
        try:
            return [json.loads(line) for line in self._path.read_bytes().splitlines() if line.endswith(b"}")]
        except (OSError, ValueError):
            return []
