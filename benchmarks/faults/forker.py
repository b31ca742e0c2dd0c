"""The parent of the services. It does their imports once, so that a hundred restarts are cheap.

Each line of its input asks for a service or for the exit status of one. At the end of it, those that live are killed.
"""

import gc
import json
import os
import random
import signal
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable
from typing import NoReturn

import graphmem_api.server  # noqa: F401

from graphmem import Brain
from graphmem.cli import main as graphmem
from graphmem.model.nodes import CHANGE
from graphmem.store.neo4j import Neo4jStore
from graphmem.store.port import Batch, Head, Store
from graphmem.store.sqlite import SqliteStore

Aim = Callable[[Batch], object]


def main() -> None:
    with tempfile.TemporaryDirectory() as home, Brain(home, model="none", neo4j="") as brain:
        brain.warm_up()
        brain.put_page("warm", "Loads the word lists. 载入词表。")
    gc.freeze()
    living: set[int] = set()
    for asked in map(json.loads, sys.stdin):
        if "wait" in asked:
            living.remove(asked["wait"])
            answer = os.waitstatus_to_exitcode(os.waitpid(asked["wait"], 0)[1])
        else:
            living.add(answer := os.fork() or serve(**asked))
        print(answer, flush=True)
    for pid in living:
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)


def serve(variables: dict[str, str], log: str) -> NoReturn:
    try:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        for stream in (1, 2):
            os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), stream)
        os.environ.update(variables)
        aims: list[Aim] = []
        signal.signal(signal.SIGUSR1, lambda *_: aims.append(lambda batch: batch.link or batch.index))
        signal.signal(signal.SIGUSR2, lambda *_: aims.append(is_of_compaction))
        for store in (SqliteStore, Neo4jStore):
            store.write = fatal(aims, store.write)
        graphmem(["serve", "--port", "0"])
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(1)


def is_of_compaction(batch: Batch) -> bool:
    return any((node.kind, node.name) == (CHANGE, "compact") for node in batch.put)


def fatal(aims: list[Aim], write: Callable[..., None]) -> Callable[..., None]:
    """SIGKILL comes while the store applies a batch that is aimed at: a kill from outside seldom hits that moment."""
    took = [0.0]

    def timed(store: Store, work: Callable[[Head], Batch]) -> None:
        began = 0.0

        def planned(head: Head) -> Batch:
            nonlocal began
            batch = work(head)
            began = time.monotonic()
            if any(aim(batch) for aim in aims):
                delay = random.uniform(0, random.choice(took[-10:]))
                threading.Timer(delay, os.kill, [os.getpid(), signal.SIGKILL]).start()
            return batch

        write(store, planned)
        took.append(time.monotonic() - began)

    return timed


if __name__ == "__main__":
    main()
