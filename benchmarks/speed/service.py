"""`graphmem serve` in a process of its own: its start, its memory, and many agents at once."""

import os
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil

from benchmarks.speed.calls import Run
from benchmarks.speed.timing import Figure, Timing, amount
from benchmarks.speed.workload import Workload
from graphmem import Client, GraphmemError
from graphmem.home import Home
from graphmem.settings import DEFAULT_MODEL, Settings

_STARTS, _AGENTS = 3, 16
_OF_TEN_CALLS = ["recall"] * 5 + ["query"] * 2 + ["route"] * 2 + ["put_page"]
_MOST_MEGABYTES = 600
_THE_LIBRARY = f"""
from sentence_transformers import SentenceTransformer
SentenceTransformer({DEFAULT_MODEL!r}, device="cpu")
print(flush=True)
"""


@dataclass(frozen=True)
class Service:
    url: str
    owner: Client
    seconds: float  # from the start of its process until it had answered a recall
    process: psutil.Process

    @property
    def megabytes(self) -> float:
        return float(self.process.memory_info().rss / 1e6)


def at_rest(run: Run) -> Iterator[Figure]:
    ours, theirs, sizes = [], [], []
    for _ in range(_STARTS):
        theirs.append(_loading_the_library())
        with _serving(run, run.homes.embedded()) as service:
            ours.append(service.seconds)
            sizes.append(service.megabytes)
    ready, library, size = map(statistics.median, (ours, theirs, sizes))
    beside, ratio = f"sentence-transformers loads the model: {library:.1f} s", ready / library
    yield Figure("the service is ready", ready, "s", None, beside, ratio, "≤ 0.5 ×", ratio <= 0.5)
    yield Figure("the service at rest", size, "MB", target=f"< {_MOST_MEGABYTES} MB", met=size < _MOST_MEGABYTES)
    with _serving(run, run.homes.tenfold()) as large:
        yield Figure("ready at 100,000 pages", large.seconds, "s")
        beside, ratio = f"at 10,000: {size:.0f} MB", large.megabytes / size
        yield Figure("at rest at 100,000 pages", large.megabytes, "MB", None, beside, ratio, "≤ 10 ×", ratio <= 10)


def crowd(run: Run) -> Iterator[Figure]:
    workload, each = run.workload(), 10 * max(run.calls // 50, 1)
    with _serving(run, run.homes.embedded()) as service:
        tokens = [service.owner.add_agent(f"agent-{number}").token for number in range(_AGENTS)]
        agents = [Client(service.url, token, retries=0) for token in tokens]
        _at_once(workload, agents[:1], 10)
        alone, one, failed_alone = _at_once(workload, agents[:1], each * _AGENTS // 2)
        together, many, failed = _at_once(workload, agents, each)
        size = service.megabytes
        for agent in agents:
            agent.close()
    ratio, beside = together / alone, f"one agent: {amount(alone)} calls/s"
    yield Figure(f"{_AGENTS} agents over HTTP", together, "calls/s", None, beside, ratio, "≥ 1 ×", ratio >= 1)
    yield Figure("a call of theirs", many.median, "ms", many.p95, f"one agent: {amount(one.median)} ms")
    errors = failed + failed_alone
    yield Figure(f"of their {each * _AGENTS} calls, fail", errors, "calls", target="0", met=not errors)
    yield Figure("the service after them", size, "MB")


def _at_once(workload: Workload, agents: list[Client], calls: int) -> tuple[float, Timing, int]:
    """Calls a second, how long they took, and how many failed. Each agent starts at another of the ten."""
    seconds, failures = list[float](), list[GraphmemError]()
    plans = [[_OF_TEN_CALLS[(first + call) % 10] for call in range(calls)] for first in range(len(agents))]
    scripts = [[(operation, *workload.take(operation, 1)) for operation in plan] for plan in plans]

    def play(agent: Client, script: list[tuple[str, str]]) -> None:
        works = {operation: workload.work(agent, operation) for operation in _OF_TEN_CALLS}
        for operation, text in script:
            start = time.perf_counter()
            try:
                works[operation](text)
            except GraphmemError as error:
                failures.append(error)
            seconds.append(time.perf_counter() - start)

    start = time.perf_counter()
    with ThreadPoolExecutor(len(agents)) as pool:
        list(pool.map(play, agents, scripts))
    return len(seconds) / (time.perf_counter() - start), Timing.of(seconds), len(failures)


@contextmanager
def _serving(run: Run, home: Path) -> Iterator[Service]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    with run.homes.scratch(home) as copy, (copy / "output").open("wb") as output, httpx.Client() as probe:
        command = [sys.executable, "-m", "graphmem", "serve", "--port", str(port)]
        start = time.perf_counter()
        with psutil.Popen(
            command, env=os.environ | {"GRAPHMEM_HOME": str(copy)}, stdout=output, stderr=output
        ) as process:
            try:
                while not _is_ready(probe, url):
                    if process.poll() is not None:
                        raise SystemExit(f"The service stopped:\n{(copy / 'output').read_text('utf-8')}")
                    time.sleep(0.1)
                recorded = Home(Settings.load(home=copy)).server()
                with Client(url, recorded and recorded.token) as owner:
                    owner.recall("Which river runs through the capital of Portugal?")
                    yield Service(url, owner, time.perf_counter() - start, process)
            finally:
                with suppress(psutil.NoSuchProcess):
                    process.terminate()


def _is_ready(probe: httpx.Client, url: str) -> bool:
    with suppress(httpx.TransportError):
        return probe.get(f"{url}/healthz").is_success
    return False


def _loading_the_library() -> float:
    """From the model's files on disk, with no network."""
    start, variables = time.perf_counter(), os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_PROGRESS_BARS": "1"}
    with subprocess.Popen([sys.executable, "-c", _THE_LIBRARY], env=variables, stdout=subprocess.PIPE) as process:
        if not (process.stdout and process.stdout.readline()):
            raise SystemExit("sentence-transformers could not load the model.")
        process.kill()
        return time.perf_counter() - start
