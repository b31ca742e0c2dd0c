"""`graphmem serve` in a process of its own, beside the released commit's: its start, its memory, and many agents."""

import json
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from uuid import uuid4

import psutil

from benchmarks.speed.calls import Run
from benchmarks.speed.homes import THIS_COMMIT, running
from benchmarks.speed.timing import Figure, Timing, amount
from benchmarks.speed.workload import Workload

_STARTS, _AGENTS, _ROUNDS = 3, 16, 2
_OF_TEN_CALLS = ["recall", "query", "recall", "route", "recall", "put_page", "recall", "query", "recall", "route"]
_MOST_MEGABYTES = 500
_QUESTION = "Which river runs through the capital of Portugal?"
_GRAPHMEM = [sys.executable, "-P", "-m", "graphmem"]


class Agent:
    """Calls the HTTP API. It suits both commits, and takes less of the machine than `Client` does."""

    def __init__(self, port: int, token: str) -> None:
        self._port = port
        self._headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}

    def send(self, method: str, path: str, **body: object) -> Any:
        with closing(HTTPConnection("127.0.0.1", self._port)) as server:
            server.request(method, path, json.dumps(body).encode(), self._headers)
            reply = server.getresponse()
            if reply.status >= 300:
                raise SystemExit(f"{method} {path} failed: {reply.read().decode()}")
            return json.loads(reply.read())

    def call(self, operation: str, text: str, session_id: str | None = None) -> Any:
        if operation == "put_page":
            return self.send("PUT", f"/v1/pages/new/{uuid4().hex[:8]}", content=text)
        bodies = {"recall": {"message": text, "session_id": session_id}, "query": {"query": text}}
        return self.send("POST", f"/v1/{operation}", **bodies.get(operation, {"task": text}))


@dataclass(frozen=True)
class Service:
    home: Path
    port: int
    owner: Agent
    seconds: float  # from the start of its process until it had answered a recall
    process: psutil.Process

    @property
    def megabytes(self) -> float:
        return float(sum(each.memory_info().rss for each in (self.process, *self.process.children())) / 1e6)

    def new_token(self, name: str, **more: object) -> str:
        return str(self.owner.send("POST", "/v1/agents", name=name, **more)["token"])

    def meet_chinese(self) -> None:
        """Make it load its dictionaries, which it does once, at its first Chinese."""
        for text in ("里斯本是葡萄牙的首都。", "里斯本是葡萄牙最大的城市。"):
            self.owner.call("put_page", text)
        self.owner.call("query", "What is the capital of Portugal?")

    def await_rest(self) -> None:
        """Wait until it has finished what it does after it is ready, such as the day's compaction."""
        while self.process.cpu_percent(2) > 5:
            pass


def starts(run: Run) -> Iterator[Figure]:
    """Start each commit's service in turn, and then run a command that finds none."""
    commits = {THIS_COMMIT: run.homes.embedded(), run.homes.release: run.homes.released()}
    ready, sizes, commands = ({checkout: list[float]() for checkout in commits} for _ in range(3))
    for _ in range(_STARTS):
        for checkout, original in commits.items():
            with run.homes.scratch(original) as home:
                with serving(home, checkout) as service:
                    service.await_rest()
                    ready[checkout].append(service.seconds)
                    sizes[checkout].append(service.megabytes)
                start, command = time.perf_counter(), [*_GRAPHMEM, "recall", _QUESTION, "--home", str(home)]
                subprocess.run(command, env=running(checkout), check=True, capture_output=True)
                commands[checkout].append(time.perf_counter() - start)

    ours, theirs = map(statistics.median, ready.values())
    beside, ratio = f"the release: {theirs:.1f} s", ours / theirs
    yield Figure("the service is ready", ours, "s", None, beside, ratio, "≤ 0.6 ×", ratio <= 0.6)
    ours, theirs = map(statistics.median, commands.values())
    beside, ratio = f"the release: {theirs:.1f} s", ours / theirs
    yield Figure("`graphmem recall` with no service", ours, "s", None, beside, ratio, "< 1 ×", ratio < 1)
    ours, theirs = map(statistics.median, sizes.values())
    beside, target = f"the release: {theirs:.0f} MB", f"≤ {_MOST_MEGABYTES} MB"
    yield Figure("the service at rest", ours, "MB", None, beside, ours / theirs, target, ours <= _MOST_MEGABYTES)


class _Crowd:
    """Holds the agents of one service, and how long their calls have taken."""

    def __init__(self, service: Service, workload: Workload) -> None:
        self._agents = [Agent(service.port, service.new_token(f"agent-{number}")) for number in range(_AGENTS)]
        self._workload = workload
        service.meet_chinese()
        service.await_rest()
        self.calls, self.seconds = list[float](), 0.0
        self.play(2)
        self.calls, self.seconds = [], 0.0

    def play(self, calls: int) -> None:
        """Let each agent make so many calls in a session. Each starts at another of the ten."""
        plans = [[_OF_TEN_CALLS[(first + call) % 10] for call in range(calls)] for first in range(_AGENTS)]
        scripts = [[(operation, *self._workload.take(operation, 1)) for operation in plan] for plan in plans]
        start = time.perf_counter()
        with ThreadPoolExecutor(_AGENTS) as pool:
            list(pool.map(self._follow, self._agents, scripts))
        self.seconds += time.perf_counter() - start

    def _follow(self, agent: Agent, script: list[tuple[str, str]]) -> None:
        session_id = uuid4().hex
        for operation, text in script:
            start = time.perf_counter()
            agent.call(operation, text, session_id)
            self.calls.append(time.perf_counter() - start)


def crowd(run: Run) -> Iterator[Figure]:
    """Give both commits the same calls, in turn. A call that fails ends the run."""
    homes = run.homes
    with (
        homes.scratch(homes.embedded()) as home,
        homes.scratch(homes.released()) as old_home,
        serving(home) as service,
        serving(old_home, homes.release) as released,
    ):
        crowds = _Crowd(service, run.workload()), _Crowd(released, run.workload())
        for each in crowds * _ROUNDS:
            each.play(10)
        size, old_size = service.megabytes, released.megabytes
    ours, theirs = (len(each.calls) / each.seconds for each in crowds)
    beside, ratio = f"the release: {amount(theirs)} calls/s", ours / theirs
    yield Figure(f"{_AGENTS} agents over HTTP", ours, "calls/s", None, beside, ratio, "≥ 2 ×", ratio >= 2)
    call, old = (Timing.of(each.calls) for each in crowds)
    beside = f"the release: {amount(old.median)} ms, p95 {amount(old.p95)} ms"
    yield Figure("a call of theirs", call.median, "ms", call.p95, beside)
    yield Figure("the service after them", size, "MB", None, f"the release: {old_size:.0f} MB")


def tenfold(run: Run) -> Iterator[Figure]:
    with run.homes.scratch(run.homes.tenfold()) as home, serving(home) as service:
        service.await_rest()
        yield Figure("ready at 100,000 pages", service.seconds, "s")
        yield Figure("at rest at 100,000 pages", service.megabytes, "MB")


@contextmanager
def serving(home: Path, checkout: Path = THIS_COMMIT) -> Iterator[Service]:
    """Run a checkout's service on a home, with its defaults, from its first recall on."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [*_GRAPHMEM, "serve", "--port", str(port), "--home", str(home)]
    with (home / "output").open("ab") as output:
        start = time.perf_counter()
        with psutil.Popen(command, env=running(checkout), stdout=output, stderr=output) as process:
            try:
                while not _is_ready(port):
                    if process.poll() is not None:
                        raise SystemExit(f"The service stopped:\n{(home / 'output').read_text('utf-8')}")
                    time.sleep(0.05)
                owner = Agent(port, json.loads((home / "server.json").read_bytes())["token"])
                owner.call("recall", _QUESTION)
                yield Service(home, port, owner, time.perf_counter() - start, process)
            finally:
                with suppress(psutil.NoSuchProcess):
                    process.terminate()


def _is_ready(port: int) -> bool:
    with suppress(ConnectionError), closing(HTTPConnection("127.0.0.1", port)) as server:
        server.request("GET", "/healthz")
        return server.getresponse().status == 200
    return False
