"""Six agents write without pause while something is done to their service, and then the store is checked."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from random import Random
from threading import Event

from benchmarks.faults import demand_none
from benchmarks.faults.audit import at_rest, audit
from benchmarks.faults.ledger import Ledger, Write, facts_in
from benchmarks.faults.services import Service, Site, wait_until
from benchmarks.faults.writers import streams
from graphmem import Client, Unavailable
from graphmem.core.context import Context
from graphmem.model.nodes import CHANGE
from graphmem.store.port import Filter, Head


@dataclass(frozen=True)
class Refusal:
    detail: str
    at: float


@dataclass
class Writer:
    """A write that got no answer is the first that it sends next, under the same key."""

    token: str
    writes: Iterator[Write]
    unanswered: Write | None = None

    def send(self, client: Client) -> Write:
        write = self.unanswered = self.unanswered or next(self.writes)
        write.send(client.acting(token=self.token, idempotency_key=write.key))
        self.unanswered = None
        return write


class Trial:
    def __init__(self, site: Site, seed: int) -> None:
        self.site, self.dice, self.ledger, self._checked = site, Random(seed), Ledger(), 0
        self.interrupted: Counter[str] = Counter()
        with site.open() as brain:
            self.writers = [
                Writer(brain.add_agent(agent, "owner").token, writes) for agent, writes in streams(seed).items()
            ]
        self.service: Service = site.serve()

    def __enter__(self) -> "Trial":
        return self

    def __exit__(self, *error: object) -> None:
        self.service.bury()

    def restart(self) -> None:
        self.service.bury()
        self.service = self.site.serve()
        self.await_health()

    def await_health(self) -> float:
        return wait_until(lambda: self.service.health() == 200, "the service to be ready", every=0.2)

    @contextmanager
    def writing(self) -> Iterator[Callable[[], list[Refusal]]]:
        """Enters once some writes are acknowledged. Gives a function that waits until every agent has been refused."""
        client, ending = self.service.client, Event()
        enough = self.ledger.acknowledged + self.dice.randint(4, 16)
        with ThreadPoolExecutor(len(self.writers)) as pool:
            try:
                agents = [pool.submit(self._write_until_refused, each, client, ending) for each in self.writers]
                wait_until(lambda: self.ledger.acknowledged >= enough or any(a.done() for a in agents), "writes", 0.01)
                demand_none([f"With no fault: {agent.result().detail}" for agent in agents if agent.done()])
                yield lambda: [agent.result() for agent in agents]
            finally:
                ending.set()

    def check(self) -> None:
        with self.site.open() as brain:
            demand_none(at_rest(brain, self._problems))

    def finish(self, model: str = "none") -> dict[str, object]:
        """Every agent must be able to write again. Then the whole store is checked, from its first Change."""
        for writer in self.writers:
            self.ledger.acknowledge(writer.send(self.service.client))
        if model != "none":
            with self.site.open() as brain:
                wait_until(lambda: not at_rest(brain, _awaiting_vectors), "the vectors", every=1)
        with self.site.open(model) as brain:
            demand_none(at_rest(brain, lambda call, head: self._problems(call, head, everything=True)))
            changes = at_rest(brain, lambda call, head: call.store.find(Filter(kinds=[CHANGE]), whole=False))
        return {
            "acknowledged writes": self.ledger.acknowledged,
            "Changes": dict(Counter(change.name for change in changes).most_common()),
            "unanswered": dict(sorted(self.interrupted.items())),
            "of those, landed whole": self.ledger.landed_unanswered,
            "of those, left nothing": self.ledger.vanished_unanswered,
        }

    def _problems(self, ctx: Context, head: Head, *, everything: bool = False) -> list[str]:
        since, self._checked = None if everything else self._checked, head.seq
        unanswered = [writer.unanswered for writer in self.writers if writer.unanswered]
        self.interrupted.update(write.name for write in unanswered)
        facts = facts_in(ctx.store, since or 0)
        return self.ledger.check(facts, unanswered, everything=everything) + audit(ctx, head, since)

    def _write_until_refused(self, writer: Writer, client: Client, ending: Event) -> Refusal | None:
        while not ending.is_set():
            try:
                self.ledger.acknowledge(writer.send(client))
            except Unavailable as error:
                return Refusal(error.detail, time.monotonic())
        return None


def _awaiting_vectors(ctx: Context, head: Head) -> bool:
    return bool(ctx.store.count(Filter(awaiting_vector=True)))
