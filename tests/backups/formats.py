"""The brain that scripts/make_format_fixtures.py made, and ways to look at brains and backups."""

import gzip
import hashlib
import json
import shutil
from pathlib import Path

from graphmem.backups.file import encode
from graphmem.home import Home
from graphmem.model.progress import silent
from graphmem.settings import Settings

FORMAT_1 = Path(__file__).with_name("format-1")
BACKUP = FORMAT_1 / "backup.jsonl.gz"
TOKEN = "the token of ana"


def copy_store(home, fixture=FORMAT_1):
    shutil.copytree(fixture, home, ignore=shutil.ignore_patterns(BACKUP.name))
    (home / "store.json").write_text('{"store": "sqlite"}')
    return home


def lines_of(backup=BACKUP):
    return gzip.decompress(backup.read_bytes()).splitlines(keepends=True)


def records_of(backup=BACKUP):
    return sorted(lines_of(backup)[1:-1])


def held_by(home=None):
    with Home(Settings.load(home=home)).open_store(silent) as opened, opened.store.dump() as (_, records):
        return sorted(map(encode, records))


def signed(lines):
    """With the checksum made right again, by the recipe in docs/backups.md."""
    trailer = json.loads(lines[-1])
    trailer["end"]["sha256"] = hashlib.sha256(b"".join(lines[:-1])).hexdigest()
    return gzip.compress(b"".join(lines[:-1]) + json.dumps(trailer).encode() + b"\n", 1)
