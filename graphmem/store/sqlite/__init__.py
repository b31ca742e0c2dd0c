"""Implements the embedded store, on SQLite."""

from graphmem.store.sqlite.store import SqliteStore

__all__ = ["SqliteStore"]
