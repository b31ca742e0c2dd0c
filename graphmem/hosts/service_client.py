"""Talk to the service for a host, from one working folder.

Nothing here raises or waits long when the service is away.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote

from graphmem.errors import GraphmemError, InvalidInput, TooLarge
from graphmem.hosts import service
from graphmem.hosts.outage import Outage
from graphmem.hosts.spool import Spool
from graphmem.local.connection import Connection
from graphmem.local.pausing import is_paused
from graphmem.local.project import project_of
from graphmem.local.records import read_record, write_record

LONGEST_TURN = 200_000


class ServiceClient:
    """Asks the service and spools what is to be kept. `notices` gathers what the user should be told."""

    def __init__(self, connection: Connection, cwd: Path) -> None:
        self.connection, self.cwd = connection, cwd
        self.notices: list[str] = []
        self.outage = Outage(connection)
        self.spool = Spool(connection)

    @cached_property
    def in_play(self) -> dict[str, str]:
        """Return the machine, and the project if there is one, that each request names."""
        project = project_of(self.cwd)
        return {"machine": self.connection.machine} | ({"project": project} if project else {})

    @property
    def paused(self) -> bool:
        return is_paused(self.connection.hosts_folder, self.cwd)

    def ask(self, path: str, body: dict[str, Any] | None, seconds: float | None = None) -> dict[str, Any]:
        """Make a POST, or with no body a GET. Return the reply, which is empty if there is no answer."""
        if self.outage.is_backing_off:
            return {}
        began, seconds = time.monotonic(), self.connection.seconds if seconds is None else seconds
        try:
            reply = service.ask(self.connection, path, None if body is None else body | self.in_play, seconds)
        except (InvalidInput, TooLarge):
            return {}
        except GraphmemError as error:
            self.notices += filter(None, [self.outage.note(error, time.monotonic() - began)])
            return {}
        self.outage.end()
        return reply if isinstance(reply, dict) else {}

    def warnings(self) -> list[dict[str, Any]]:
        """Return the agent's warnings, from disk if the service is away."""
        return renew_warnings(self.connection, lambda path: self.ask(path, None))

    def capture(self, path: str, /, **body: object) -> None:
        """Put a request in the spool, unless capture is paused. All that is said and kept goes this way."""
        if not self.paused:
            self.spool.add(path, {**body, **self.in_play})

    def log(self, session_id: str, *messages: dict[str, object]) -> None:
        """Capture messages for a session's log."""
        self.capture(session_path(session_id, "messages"), messages=messages)

    def send(self, seconds: float = float("inf")) -> None:
        """Send what waits in the spool.

        A write that outlasts the wait is no outage: the service finishes it, and hears of it again later.
        """
        if not self.outage.is_backing_off:
            with suppress(GraphmemError):
                self.spool.send(min(seconds, self.connection.seconds / 2), self.notices)


def renew_warnings(connection: Connection, get: Callable[[str], dict[str, Any]]) -> list[dict[str, Any]]:
    """Renew the copy of `list_warnings` on disk if the service has a newer one, and return its sources."""
    known = read_record(connection.warnings_path)
    with suppress(OSError):  # a full disk must not let a call through
        reply = get(f"/v1/warnings?version={known.get('version', '')}")
        if reply.get("sources") is not None:
            write_record(connection.warnings_path, known := reply)
    return list(known.get("sources", ()))


def session_path(session_id: str, part: str) -> str:
    return f"/v1/sessions/{quote(session_id, safe='', errors='replace').replace('.', '%2E')}/{part}"


def message(role: str, content: str, **more: object) -> dict[str, object]:
    return {"role": role, "content": ends(content, LONGEST_TURN), "at": now(), **more}


def ends(text: str, most: int) -> str:
    """Shorten a long text to its start and its end, where it says what matters."""
    return text if len(text) <= most else f"{text[: most // 2]}\n…\n{text[3 - most // 2 :]}"


def now() -> str:
    return datetime.now(UTC).isoformat()
