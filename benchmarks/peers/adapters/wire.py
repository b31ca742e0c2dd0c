"""The peer's end of the line. These scripts run in a peer's environment and home, and import nothing of graphmem."""

import json
import os
import sys
import time
from collections.abc import Callable
from contextlib import closing
from typing import Any

MODEL, DIMENSIONS = "graphmem-default", 384

Document = dict[str, Any]
Hits = list[tuple[str, float]]


def serve(adapter: Callable[..., Any]) -> None:
    """An adapter has `add(documents)`, `search(text, limit, group)` and `close()`."""
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # what the peer prints goes to the log
    with closing(adapter(**json.loads(sys.argv[1]))) as peer:
        print("{}", file=replies, flush=True)
        for method, arguments in map(json.loads, sys.stdin):
            started = time.perf_counter()
            result = getattr(peer, method)(**arguments)
            print(json.dumps({"result": result, "seconds": time.perf_counter() - started}), file=replies, flush=True)
