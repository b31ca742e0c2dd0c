"""Sources as their programs write them, and short forms of what comes out."""

import json
import sqlite3
from collections import Counter

from graphmem.files.importers.findings import Document
from graphmem.files.importers.model import Failure, Omission
from graphmem.files.importers.sources import SOURCES

REPOSITORY = {".git/config": '[remote "origin"]\n\turl = git@example.com:acme/shop.git\n'}
PROJECT = "example.com/acme/shop"
HERMES_TABLES = {
    "sessions": "id TEXT PRIMARY KEY, source",
    "messages": "id INTEGER PRIMARY KEY, session_id, role, content, timestamp, active DEFAULT 1, compacted DEFAULT 0",
}


def row(role, content, minute=0, **more):
    """Of a Claude Code transcript."""
    stamp = {"sessionId": "s1", "uuid": f"{role}{minute}", "timestamp": f"2026-03-02T09:{minute:02}:00.000Z"}
    return {"type": role, "message": {"role": role, "content": content}, **stamp, **more}


def lines(*rows):
    return "".join(f"{each if isinstance(each, str) else json.dumps(each)}\n" for each in rows)


def database(path, tables, **rows):
    """Left open, with its rows still in the write-ahead log, as a running program has it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    connection = sqlite3.connect(path, isolation_level=None)
    connection.execute("PRAGMA journal_mode = WAL")
    for table, columns in tables.items():
        connection.execute(f"CREATE TABLE {table} ({columns})")
        for each in rows.get(table, ()):
            marks = ", ".join("?" * len(each))
            connection.execute(f"INSERT INTO {table} ({', '.join(each)}) VALUES ({marks})", list(each.values()))
    return connection


class Read:
    def __init__(self, source, path):
        found = list(SOURCES[source].read(path))
        self.failed = [each for each in found if isinstance(each, Failure)]
        self.left_out = " ".join(each.cause for each in found if type(each) is Omission)
        self.files = {each.file.path: each.file for each in found if isinstance(each, Document)}
        self.scopes = {path: file.scope for path, file in self.files.items()}
        self.turns, self.statements, self.genes = (
            [each for each in found if getattr(each, "kind", None) == kind] for kind in ("turn", "statement", "gene")
        )
        self.said = [(turn.role, turn.text) for turn in self.turns]


def tally(report):
    counts = Counter()
    for item in report.items:
        counts[item.kind, item.status] += item.count
    return dict(counts)
