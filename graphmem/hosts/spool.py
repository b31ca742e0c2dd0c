"""Queue captured requests on disk, masked, and send them to the service in order, so that each is kept once."""

import os
import time
from collections.abc import Collection
from pathlib import Path
from typing import Any

from graphmem.errors import Forbidden, GraphmemError, Unauthorized, Unavailable
from graphmem.hosts import service
from graphmem.hosts.masking import masked, rewrite_record, without_copies
from graphmem.local.connection import Connection
from graphmem.local.records import read_record, write_record

_MOST_TRIES = 5


class Spool:
    """Holds one agent's queue, as a file for each request."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.folder, self.refused = connection.folder / "spool", connection.folder / "refused"

    def add(self, path: str, body: dict[str, Any]) -> None:
        """Queue a POST, with its secrets masked."""
        last = int(waiting[-1].stem.partition("-")[0]) if (waiting := self.waiting()) else 0
        place = max(time.time_ns(), last + 1)  # some clocks tick slowly, and any may be set back
        write_record(self.folder / f"{place:020}-{os.urandom(4).hex()}.json", {"path": path, "body": masked(body)})

    def mask_copies(self, path_prefix: str, secrets: Collection[str]) -> None:
        """Mask these secrets in the requests that already wait, if their path has this prefix."""

        def change(entry: dict[str, Any]) -> Any:
            return without_copies(entry, secrets) if entry.get("path", "").startswith(path_prefix) else entry

        for file in self.waiting():
            rewrite_record(file, change)

    def waiting(self) -> list[Path]:
        """List the queued files, oldest first."""
        return sorted(self.folder.glob("[0-9]*-*.json"))

    def send(self, seconds: float, notices: list[str] | None = None) -> None:
        """Send the queue, and raise the error that stops it. What its replies tell the user is added to `notices`.

        What the service will never take is set aside, so that the rest can go.
        """
        deadline = time.monotonic() + seconds
        for file in self.waiting():
            entry = read_record(file)
            try:
                left, key = deadline - time.monotonic(), {"Idempotency-Key": file.stem}
                reply = service.ask(self._connection, entry["path"], entry["body"], left, key)
                if notices is not None and isinstance(reply, dict) and reply.get("notice"):
                    notices.append(str(reply["notice"]))
            except (Unavailable, Unauthorized):
                raise
            except Forbidden:
                pass  # an agent that may only read
            except (GraphmemError, KeyError) as error:
                self._failed(file, entry, error)
            file.unlink(missing_ok=True)

    def _failed(self, file: Path, entry: dict[str, Any], error: Exception) -> None:
        """Set a refused request aside.

        A fault of the service's own may pass, so that first stops the queue for a few tries.
        """
        if not file.exists():  # another process has just sent it
            return
        if type(error) is GraphmemError and (tries := entry.get("tries", 0) + 1) < _MOST_TRIES:
            write_record(file, {**entry, "tries": tries})
            raise error
        write_record(self.refused / file.name, masked({**entry, "tries": 0, "cause": str(error)}))
