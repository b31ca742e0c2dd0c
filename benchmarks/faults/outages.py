"""The store fails under a running service, and comes back."""

import errno
import os
import re
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks.faults import Broken, demand_none
from benchmarks.faults.relay import Relay
from benchmarks.faults.services import Service, Site, wait_until
from benchmarks.faults.trial import Trial
from graphmem import Unavailable
from graphmem.store.local_neo4j.users import find_server, is_alive

_LARGEST_DISK = 2 << 30


@dataclass(frozen=True)
class Fault:
    """While it `lasts`, each write must get a 503 that `says` this. Reads and `/healthz` go on only if `readable`."""

    name: str
    lasts: Callable[[Service], AbstractContextManager[object]]
    says: str
    readable: bool | None = False  # None: either


def disrupt(site: Site, faults: Sequence[Fault], seed: int) -> dict[str, object]:
    """One service process goes through them all. The times are the worst of each fault, in seconds."""
    worst: dict[str, dict[str, float]] = {fault.name: {} for fault in faults}
    with Trial(site, seed) as trial:
        trial.service.client.acting(token=trial.writers[0].token).put_page("kept", "Read while the store fails.")
        for fault in faults:
            for name, seconds in _suffer(trial, fault).items():
                worst[fault.name][name] = max(round(seconds, 2), worst[fault.name].get(name, 0))
            trial.check()
        return {"faults": len(faults), **worst, **trial.finish()}


def _suffer(trial: Trial, fault: Fault) -> dict[str, float]:
    with trial.writing() as refusals, fault.lasts(trial.service):
        began, refused = time.monotonic(), refusals()
        demand_none([f"Unclear: {each.detail}" for each in refused if not re.search(fault.says, each.detail)])
        asked, read = time.monotonic(), _can_read(trial)
        answered = time.monotonic()
        if fault.readable is not None and (read, trial.service.health() == 200) != (fault.readable,) * 2:
            raise Broken(f"While {fault.name}, reads and /healthz should {'' if fault.readable else 'not '}work.")
    return {
        "until every agent had its 503": max(each.at for each in refused) - began,
        "a further call": answered - asked,
        "until ready again": trial.await_health(),
    }


def _can_read(trial: Trial) -> bool:
    agent = trial.service.client.acting(token=trial.writers[0].token)
    try:
        return bool(agent.get_page("kept") and agent.search("fails").results and agent.recall("When does it fail?"))
    except Unavailable:
        return False


def relayed(relay: Relay) -> list[Fault]:
    return [
        Fault(state, lambda _, state=state: relay.being(state), "^Neo4j at .* cannot be reached")
        for state in ("cut", "cut at commit", "hung")
    ]


def frozen(folder: Path) -> Fault:
    @contextmanager
    def lasts(_: Service) -> Iterator[None]:
        (java := find_server(folder)).suspend()
        try:
            yield
        finally:
            java.resume()

    return Fault("frozen by SIGSTOP", lasts, "^Neo4j at .* cannot be reached")


def killed(folder: Path, start: Callable[[], object] | None) -> Fault:
    """With no `start`, that is left to the service."""

    @contextmanager
    def lasts(_: Service) -> Iterator[None]:
        (java := find_server(folder)).kill()
        wait_until(lambda: not is_alive(java), "Neo4j's end")
        yield
        if start:
            start()

    return Fault("killed" if start else "private, and killed", lasts, "^Neo4j at .* cannot be reached")


def full_disk(folder: Path, *, readable: bool | None) -> Fault:
    """Fills the file system that holds this folder, which must be a small one."""
    if shutil.disk_usage(folder).total > _LARGEST_DISK:
        raise ValueError(f"{folder} is on a disk of over 2 GB. Mount a small one, such as a tmpfs.")

    @contextmanager
    def lasts(_: Service) -> Iterator[None]:
        try:
            _fill(folder / "ballast")
            yield
        finally:
            (folder / "ballast").unlink()

    return Fault("full disk", lasts, "disk", readable)


def _fill(path: Path) -> None:
    with path.open("wb", buffering=0) as ballast:
        try:
            while True:
                ballast.write(os.urandom(1 << 16))
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise


def no_file_can_grow() -> Fault:
    """As near to a full disk as one gets without root: the kernel refuses the service's writes to any file."""

    @contextmanager
    def lasts(service: Service) -> Iterator[None]:
        soft, hard = service.process.rlimit(psutil.RLIMIT_FSIZE)
        service.process.rlimit(psutil.RLIMIT_FSIZE, (0, hard))
        try:
            yield
        finally:
            service.process.rlimit(psutil.RLIMIT_FSIZE, (soft, hard))

    return Fault("no file can grow", lasts, "disk is full", readable=True)
