"""The embedded store."""

from graphmem.store.sqlite.store import SqliteStore

__all__ = ["SqliteStore"]
