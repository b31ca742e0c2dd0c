"""Provides the `graphmem` command line."""

import gc

gc.set_threshold(50_000)  # a start makes a million objects and frees none: by default, collecting takes a second of it

from graphmem.cli.commands import main  # noqa: E402

__all__ = ["main"]
