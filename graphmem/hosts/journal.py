"""Record what has happened in a session's open turn. Each hook is a process of its own, and several may run at once."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

from graphmem.hosts.masking import fingerprint, masked, read_lines, recognise, rewrite_lines, without_copies
from graphmem.local.records import make_private_folder, private
from graphmem.text import tool_log


class Journal:
    """Keeps a turn's events in a `.turn` file, one to a line, until the turn is closed."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def add(self, **event: object) -> None:
        """Append an event, with its secrets masked."""
        make_private_folder(self._path.parent)
        with open(self._path, "ab", buffering=0, opener=private) as file:
            file.write(json.dumps(masked(event, self.known_secrets(event))).encode() + b"\n")

    def add_secrets(self, secrets: Collection[str]) -> None:
        """Mask these secrets in the events so far, and keep their fingerprints for the rest of the turn."""
        rewrite_lines(self._path, lambda events: without_copies(events, secrets))
        self.add(fingerprints=fingerprint(secrets))

    def known_secrets(self, value: Any) -> set[str]:
        """Return the secrets in a JSON value that were found earlier in this turn."""
        return {secret for fingerprints in self.all("fingerprints") for secret in recognise(value, fingerprints)}

    def all(self, field: str) -> list[Any]:
        """Return a field's value in each event that has one."""
        return [event[field] for event in read_lines(self._path) if event.get(field) is not None]

    def unlogged_calls(self) -> list[str]:
        """Return the calls that have worked since calls were last logged."""
        events = read_lines(self._path)
        since = max((place for place, event in enumerate(events) if event.get("logged")), default=0)
        return [call for event in events[since:] for call in event.get("did", ())]

    def unmended(self) -> list[str]:
        """Return the commands that have failed, and that no similar command has followed."""
        failed: list[str] = []
        for event in read_lines(self._path):
            failed = [each for each in failed if not tool_log.resembles(event.get("mended", ""), each)]
            failed += filter(None, [event.get("failed")])
        return failed

    @property
    def is_open(self) -> bool:
        return self._path.exists()

    def close(self) -> None:
        """Delete the turn's file, and the fingerprints of its secrets with it."""
        self._path.unlink(missing_ok=True)
