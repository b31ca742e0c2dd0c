"""Writes the service's log to standard error, as one line of JSON for each event.

An error's message, a log call's arguments and a library's wording may all quote a memory. So a line is made only of
text from our source, numbers, and the types and places of errors.
"""

import errno
import json
import logging
import os
import queue
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any

from graphmem.errors import GraphmemError
from graphmem_api.request_state import current

_OURS = ("graphmem", "graphmem_api")
_WORDED_SAFELY = (*_OURS, "uvicorn")
_MAX_QUEUED_LINES = 10_000
_MAX_FRAMES = 20
_MAX_CAUSES = 5
_STANDARD_ERROR = 2

log = logging.getLogger(__name__)


class JsonLines(logging.Formatter):
    """Formats a log record as one line of JSON."""

    def format(self, record: logging.LogRecord) -> str:
        error = record.exc_info[1] if record.exc_info else sys.exception()
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": _message(record),
            "pid": record.process,
            "request_id": current().id or None,
            **getattr(record, "fields", {}),
            **(_described(error) if error else {}),
        }
        return json.dumps({name: value for name, value in line.items() if value is not None}, ensure_ascii=False)


class _NonBlockingHandler(logging.Handler):
    """Writes lines from a queue, so that if nobody reads the log, lines are lost and calls go on.

    Each line is one write, so the lines of several workers do not mix.
    """

    def __init__(self) -> None:
        super().__init__()
        self._waiting: queue.Queue[bytes] = queue.Queue(_MAX_QUEUED_LINES)
        self._writer = threading.Thread(target=self._write, name="graphmem-log", daemon=True)
        self._writer.start()

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(queue.Full):
            self._waiting.put_nowait(f"{self.format(record)}\n".encode(errors="replace"))

    def close(self) -> None:
        with suppress(queue.Full):
            self._waiting.put_nowait(b"")
        self._writer.join(2)
        super().close()

    def _write(self) -> None:
        while line := self._waiting.get():
            with suppress(OSError):
                os.write(_STANDARD_ERROR, line)


@contextmanager
def structured_logs(level: str | None) -> Iterator[None]:
    """Send all that this process would print to the log: its logging, its warnings and uncaught errors."""
    handler, root = _NonBlockingHandler(), logging.getLogger()
    handler.setFormatter(JsonLines())
    handler.setLevel(threshold := (level or ("warning" if os.isatty(_STANDARD_ERROR) else "info")).upper())
    for name in _OURS:
        logging.getLogger(name).setLevel(threshold)
    before = root.handlers, threading.excepthook
    root.handlers = [handler]
    threading.excepthook = lambda death: log.error("A thread has died.", exc_info=death.exc_value)
    logging.captureWarnings(True)
    try:
        yield
    finally:
        logging.captureWarnings(False)
        root.handlers, threading.excepthook = before
        for name in _OURS:
            logging.getLogger(name).setLevel(logging.NOTSET)
        handler.close()


def _message(record: logging.LogRecord) -> str:
    """Return a record's message, with every argument that is not a number left out."""
    if record.name.partition(".")[0] not in _WORDED_SAFELY or not isinstance(record.msg, str):
        return f"Said at {record.filename}:{record.lineno}, in words that are not logged."
    numbers = tuple(each if isinstance(each, int | float) else "…" for each in record.args or ())
    with suppress(TypeError, ValueError):
        return (record.msg % numbers if numbers else record.msg).strip()
    return record.msg


def _described(error: BaseException) -> dict[str, Any]:
    """Return the log's fields for an error.

    A refusal gets only its code, a failure also gets its causes, and an unforeseen error also gets its traceback.
    """
    causes = list(_causes(error))
    if isinstance(error, GraphmemError):
        return {"code": error.code, "causes": list(map(_kind, causes[1:])) or None if error.status >= 500 else None}
    frames = [
        f"{frame.f_globals.get('__name__')}:{line} {frame.f_code.co_name}"
        for frame, line in traceback.walk_tb(_inside(error).__traceback__)
    ]
    return {"code": "error", "causes": list(map(_kind, causes)), "frames": frames[-_MAX_FRAMES:]}


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    """Yield an error and the chain of errors that led to it."""
    for _ in range(_MAX_CAUSES):
        if error:
            yield (error := _inside(error))
            error = error.__cause__ or error.__context__


def _inside(error: BaseException) -> BaseException:
    """Return the first error inside an exception group, or the error itself."""
    return _inside(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def _kind(error: BaseException) -> str:
    """Name an error's class, with the fixed code that the system, SQLite or Neo4j has for it."""
    package = type(error).__module__.partition(".")[0]
    names = {"sqlite3": "sqlite_errorname", "neo4j": "code"}
    name = errno.errorcode.get(error.errno or 0) if isinstance(error, OSError) else None
    return " ".join(filter(None, (type(error).__name__, name or getattr(error, names.get(package, ""), None))))
