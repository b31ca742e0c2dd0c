"""Sixteen agents edit the same few pages through two services, while another follows the change feed."""

import secrets
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import cycle
from operator import methodcaller
from random import Random
from threading import Barrier, Event
from typing import TypeVar

from benchmarks.faults import Broken, demand_none
from benchmarks.faults.audit import at_rest, audit
from benchmarks.faults.services import PATIENCE_SECONDS, Site
from graphmem import Brain, Client, StaleVersion
from graphmem.model.nodes import CHANGE
from graphmem.review.model import Change
from graphmem.store.port import Filter

T = TypeVar("T")

AGENTS = 16
SLUGS = ("plan", "risks", "值班表")
_FACT = "The billing service listens on port 8443."


class Contender:
    """Each of its calls goes to either service."""

    def __init__(self, name: str, clients: list[Client], dice: Random) -> None:
        self.name, self.clients, self.dice = name, clients, dice
        self.tally: Counter[str] = Counter()
        self.lines: list[tuple[str, str]] = []
        self.slowest = 0.0

    def run(self, edits: int, together: Barrier) -> None:
        together.wait()
        for slug in SLUGS:
            self.create(slug)
        self.tally[f"fact {self.call(lambda brain: brain.remember(_FACT, reasons=['stable_fact'])).status}"] += 1
        for number in range(edits):
            self.edit(self.dice.choice(SLUGS), f"Item {number} comes from {self.name}.")
        self.call(lambda brain: brain.add_tag(SLUGS[0], "seen"))
        self.call(lambda brain: brain.add_tag(SLUGS[0], self.name))

    def create(self, slug: str) -> None:
        try:
            self.call(lambda brain: brain.put_page(slug, f"Opened by {self.name}. #team\n", expect_version=0))
        except StaleVersion:
            return
        self.tally[f"created {slug}"] += 1

    def edit(self, slug: str, line: str) -> None:
        """Half of the writes name the version that was read, and half leave that to the service."""
        send = self.send_twice if self.dice.random() < 0.25 else self.call
        while True:
            page = self.call(lambda brain: brain.get_page(slug))
            content, expected = f"{page.content}{line}\n", self.dice.choice([page.version, None])
            try:
                send(methodcaller("put_page", slug, content, expect_version=expected))
            except StaleVersion:
                self.tally["refused as stale"] += 1
            else:
                self.lines.append((slug, line))
                return

    def call(self, request: Callable[[Client], T]) -> T:
        began = time.monotonic()
        try:
            return request(self.dice.choice(self.clients))
        finally:
            self.slowest = max(self.slowest, time.monotonic() - began)

    def send_twice(self, request: Callable[[Client], T]) -> T:
        """To both services at once under one key, as after a time-out. Both must tell the same."""
        key = secrets.token_hex(8)
        with ThreadPoolExecutor(2) as pool:
            first, second = [pool.submit(request, client.acting(idempotency_key=key)) for client in self.clients]
        told = {type(sent.exception()) if sent.exception() else sent.result().version for sent in (first, second)}
        if len(told) > 1:
            raise Broken(f"One write under one key had two outcomes: {told}.")
        self.tally["sent twice at once"] += 1
        return first.result()


def contend(site: Site, edits: int, seed: int) -> dict[str, object]:
    """The services start at the same moment, on an empty store."""
    with ExitStack() as stack:
        services = [site.serve(), site.serve()]
        for service in services:
            stack.callback(service.bury)
        clients = [service.client for service in services]
        brain = stack.enter_context(site.open())

        def through_both(name: str) -> list[Client]:
            token = brain.add_agent(name).token
            return [client.acting(token=token, session=name) for client in clients]

        names = [f"agent-{number}" for number in range(AGENTS)]
        agents = [Contender(name, through_both(name), Random(f"{seed} {name}")) for name in names]
        followed = _run(agents, edits, through_both("follower"))

        written = at_rest(brain, lambda call, head: call.store.find(Filter(kinds=[CHANGE]), order="seq"))
        due = [change.seq for change in written if change.author in names]
        seen = [change for change in followed if change.agent in names]
        tally = sum((agent.tally for agent in agents), Counter())
        demand_none([*_lost_updates(brain, agents), *_twins(brain, tally), *_gaps(seen, due), *at_rest(brain, audit)])
        return {
            "edits": sum(len(agent.lines) for agent in agents),
            **{name: tally[name] for name in ("refused as stale", "sent twice at once")},
            "Changes followed": len(seen),
            "slowest call, seconds": round(max(agent.slowest for agent in agents), 1),
        }


def _run(agents: list[Contender], edits: int, follower: list[Client]) -> list[Change]:
    together, done = Barrier(len(agents), timeout=PATIENCE_SECONDS), Event()
    with ThreadPoolExecutor(len(agents) + 1) as pool:
        following = pool.submit(lambda: list(_follow(follower, done)))
        try:
            list(pool.map(lambda agent: agent.run(edits, together), agents))
        finally:
            done.set()
    return following.result()


def _follow(clients: list[Client], done: Event) -> Iterator[Change]:
    cursor = 0
    for client in cycle(clients):
        was_done, reply = done.wait(0.05), client.changes(cursor)
        yield from reply.changes
        if was_done and not reply.changes:
            return
        cursor = reply.cursor


def _lost_updates(brain: Brain, agents: list[Contender]) -> Iterator[str]:
    there = Counter((slug, line) for slug in SLUGS for line in brain.get_page(slug).content.splitlines()[1:])
    due = Counter(line for agent in agents for line in agent.lines)
    yield from (f"Lost: {line}" for line in due - there)
    yield from (f"Written twice, or though refused: {line}" for line in there - due)
    if (tags := sorted(brain.get_tags(SLUGS[0]).tags)) != sorted(["team", "seen", *(each.name for each in agents)]):
        yield f"The tags are {tags}."


def _twins(brain: Brain, tally: Counter[str]) -> Iterator[str]:
    for made in ("fact created", *(f"created {slug}" for slug in SLUGS)):
        if tally[made] != 1:
            yield f"{tally[made]} agents were told: {made}."
    if (facts := brain.list_pages(type="fact").total) != 1:
        yield f"One fact became {facts} pages."


def _gaps(seen: list[Change], due: list[int]) -> Iterator[str]:
    if (numbers := [change.seq for change in seen]) != due:
        yield f"The feed skipped {sorted(set(due) - set(numbers))}, or is out of order."
