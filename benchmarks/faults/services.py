"""Real `graphmem serve` processes on one brain."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import psutil

from benchmarks.faults import Broken
from graphmem import Brain, Client

PATIENCE_SECONDS = 600


class Forker:
    def __init__(self, process: "subprocess.Popen[str]", logs: Path) -> None:
        self._process, self._logs, self._started = process, logs, 0

    def start(self, settings: Mapping[str, str]) -> "Service":
        self._started += 1
        (log := self._logs / f"{self._started}.log").touch()
        variables = {f"GRAPHMEM_{name.upper()}": value for name, value in settings.items()}
        return Service(self, self.ask(variables=variables, log=str(log)), log)

    def ask(self, **asked: object) -> int:
        print(json.dumps(asked), file=self._process.stdin, flush=True)
        return int(self._process.stdout.readline())


@contextmanager
def forking() -> Iterator[Forker]:
    """The services see none of the caller's settings, and do not outlive it."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("GRAPHMEM_")}
    kept |= {name: os.environ[name] for name in ("GRAPHMEM_CACHE", "GRAPHMEM_MAVEN_REPOSITORY") if name in os.environ}
    kept["PYTHONPATH"] = os.pathsep.join(filter(None, (str(Path(__file__).parents[2]), kept.get("PYTHONPATH"))))
    command, pipe = [sys.executable, "-m", f"{__package__}.forker"], subprocess.PIPE
    with (
        TemporaryDirectory() as logs,
        subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, cwd=logs, env=kept) as process,
    ):
        yield Forker(process, Path(logs))


class Service:
    def __init__(self, forker: Forker, pid: int, log: Path) -> None:
        self._forker, self._log, self.process = forker, log, psutil.Process(pid)

    @property
    def output(self) -> str:
        return self._log.read_text("utf-8", errors="replace")

    @cached_property
    def url(self) -> str:
        """Waits for it to start."""
        wait_until(lambda: self._announced() or self.process.status() == psutil.STATUS_ZOMBIE, "the service's start")
        if not (found := self._announced()):
            raise Broken(f"The service did not start:\n{self.output}")
        return found[1]

    @cached_property
    def client(self) -> Client:
        """It sends nothing twice, so that every failure shows."""
        return Client(self.url, timeout=PATIENCE_SECONDS, retries=0)

    def health(self) -> int:
        return httpx.get(f"{self.url}/healthz", timeout=PATIENCE_SECONDS, trust_env=False, verify=False).status_code

    def kill_amid_a_write(self, *, of_compaction: bool) -> None:
        self.process.send_signal(signal.SIGUSR2 if of_compaction else signal.SIGUSR1)

    def kill(self) -> None:
        self.process.kill()

    def bury(self) -> None:
        self.kill()
        if (status := self._forker.ask(wait=self.process.pid)) != -signal.SIGKILL:
            raise Broken(f"The service ended by itself, with {status}:\n{self.output}")
        if "client" in vars(self):
            self.client.close()

    def _announced(self) -> re.Match[str] | None:
        return re.search(r"is serving at (http://\S+)\s", self.output)


@dataclass(frozen=True)
class Site:
    """One brain. Its services may reach it with other settings than we do, as through a relay."""

    forker: Forker
    settings: Mapping[str, str]
    for_services: Mapping[str, str] | None = None

    def served_with(self, **settings: str) -> "Site":
        return replace(self, for_services=settings)

    def serve(self) -> Service:
        return self.forker.start({"model": "none", **self.settings, **(self.for_services or {})})

    def open(self, model: str = "none") -> Brain:
        return Brain(**self.settings, model=model)


def wait_until(holds: Callable[[], object], what: str, every: float = 0.05) -> float:
    """The seconds that it took."""
    began = time.monotonic()
    while not holds():
        if time.monotonic() > began + PATIENCE_SECONDS:
            raise Broken(f"Waited {PATIENCE_SECONDS} s for {what}.")
        time.sleep(every)
    return time.monotonic() - began
