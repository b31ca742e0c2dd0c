"""Recalls beside a large write and a queue of writers, and two services on one Neo4j."""

import os
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import cycle
from unittest.mock import patch
from uuid import uuid4

import psutil

from benchmarks.speed import hooks
from benchmarks.speed.calls import Run
from benchmarks.speed.service import Agent, Service, serving
from benchmarks.speed.timing import Figure, Timing, amount
from benchmarks.speed.workload import Workload
from graphmem.home import Home
from graphmem.settings import Settings
from graphmem.store.local_neo4j import local_neo4j
from graphmem.store.local_neo4j.users import find_server

_TAGS, _WRITERS = 25_000, 48
_AGENTS = 16
_PAUSE_SECONDS = 0.1  # between recalls, so that the writes get on


def beside_writers(run: Run) -> Iterator[Figure]:
    """Recall without end while one page of many tags is written, and many writers arrive behind it."""
    workload, tags = run.workload(), " ".join(f"#topic{number}" for number in range(_TAGS))
    with run.homes.scratch(run.homes.embedded()) as home, serving(home) as service:
        reader, writer = (Agent(service.port, service.new_token(name)) for name in ("reader", "writer"))
        service.meet_chinese()
        service.await_rest()

        def recall() -> float:
            (text,), start = workload.take("recall", 1), time.perf_counter()
            reader.call("recall", text, uuid4().hex)
            return time.perf_counter() - start

        idle = [recall() for _ in range(5 + run.calls // 2)][5:]
        texts = [f"# Topics\n\nThese are the topics of the archive.\n\n{tags}", *workload.take("put_page", _WRITERS)]
        with ThreadPoolExecutor(len(texts)) as pool:
            start, writes, busy = time.perf_counter(), [], []
            for text in texts:
                writes.append(pool.submit(writer.call, "put_page", text))
                time.sleep(0.02)
            while not all(each.done() for each in writes):
                busy.append(recall())
                time.sleep(_PAUSE_SECONDS)
            seconds = time.perf_counter() - start
        for each in writes:
            each.result()
    usual, worst = Timing.of(idle), 1000 * max(busy)
    beside, ratio = f"idle: {amount(usual.median)} ms, at worst {amount(1000 * max(idle))} ms", worst / usual.median
    what = f"the worst recall beside a page of {_TAGS:,} tags and {_WRITERS} writers"
    yield Figure(what, worst, "ms", None, beside, ratio, "≤ 5 ×", ratio <= 5)
    loaded = Timing.of(busy)
    beside = f"{len(busy)} recalls, in the {seconds:.0f} s that the writes took"
    yield Figure("a recall meanwhile", loaded.median, "ms", loaded.p95, beside, loaded.median / usual.median)


def two_services(run: Run) -> Iterator[Figure]:
    """Let agents take turns without pause, through one service and through both. Then let the hooks' agents work."""
    workload, turns = run.workload(), max(run.calls // 25, 2)
    with ExitStack() as stack:
        settings = Settings.load(home=stack.enter_context(run.homes.scratch(run.homes.neo4j())))
        folder = Home(settings).neo4j_folder
        neo4j = stack.enter_context(local_neo4j(folder, settings.cache, repository=settings.maven_repository))
        with patch.dict(os.environ, GRAPHMEM_NEO4J=neo4j.url, GRAPHMEM_NEO4J_PASSWORD=neo4j.password):
            services = []
            for _ in range(2):
                (home := stack.enter_context(run.homes.scratch())).mkdir()
                services.append(stack.enter_context(serving(home)))
        tokens = [services[0].new_token(f"busy-{number}") for number in range(_AGENTS)]
        _take_turns(services, tokens, workload, 2)  # for Java's compiler
        one, _ = _take_turns(services[:1], tokens, workload, turns)
        parts = {"services": [each.process for each in services], "Neo4j": [find_server(folder)]}
        before = {name: _cpu_seconds(processes) for name, processes in parts.items()}
        two, recalls = _take_turns(services, tokens, workload, turns)
        spent = {name: 1000 * (_cpu_seconds(parts[name]) - before[name]) / len(recalls) for name in parts}
        yield from hooks.through(services, workload, " of two services on one Neo4j")
        faults = _faults(services, tokens[0])
    what = f"{_AGENTS} agents that never pause, on both services"
    yield Figure(what, two, "turns/s", None, f"one service: {amount(one)} turns/s", two / one)
    yield Figure("a recall of theirs", Timing.of(recalls).median, "ms", Timing.of(recalls).p95)
    yield Figure("a turn's CPU time in the services", spent["services"], "ms", None, f"Neo4j: {spent['Neo4j']:.0f} ms")
    yield Figure("lost counts, and own writes unseen", faults, "faults", target="0", met=not faults)


def _take_turns(
    services: Sequence[Service], tokens: list[str], workload: Workload, turns: int
) -> tuple[float, list[float]]:
    """Return the turns a second, and how long each recall took. A turn is a recall, and then `end_turn`."""
    recalls: list[float] = []

    def play(number: int, texts: list[str]) -> None:
        session, agents = uuid4().hex, [Agent(each.port, tokens[number]) for each in services]
        for turn, text in enumerate(texts, number):
            start = time.perf_counter()
            agents[turn % len(agents)].call("recall", text, session)
            recalls.append(time.perf_counter() - start)
            said = {"request": text, "reply": "I have looked it up."}
            agents[(turn + 1) % len(agents)].send("POST", f"/v1/sessions/{session}/turns", **said)

    scripts, start = [workload.take("recall", turns) for _ in tokens], time.perf_counter()
    with ThreadPoolExecutor(len(tokens)) as pool:
        list(pool.map(play, range(len(tokens)), scripts))
    return len(recalls) / (time.perf_counter() - start), recalls


def _faults(services: Sequence[Service], token: str) -> int:
    """Count what goes missing when one agent uses both services at once: uses of a gene, and its own last write."""
    agents, task = [Agent(each.port, token) for each in services], "rotate the lighthouse lamp"
    gene = {"name": "Lighthouse", "signals": [task], "strategy": "Cut the power first."}
    services[0].owner.send("POST", "/v1/genes", genes=[gene])
    with ThreadPoolExecutor(8) as pool:
        packets = list(pool.map(lambda agent, _: agent.call("recall", task), cycle(agents), range(24)))
    used = sum("routing and skills" not in packet["left_out"] for packet in packets)
    unseen = 0
    for number, (writer, reader) in enumerate([agents, agents[::-1]] * 2):
        text = f"The lighthouse keeper orders lamps in boxes of {number + 2}."
        version = writer.send("PUT", "/v1/pages/lamps", content=text, overwrite=True)["version"]
        unseen += reader.send("GET", "/v1/pages/lamps")["version"] != version
    counts = [agent.send("GET", "/v1/usage")["genes"] for agent in agents][-1]  # each has written what it held back
    return unseen + abs(used - next(int(each["uses"]) for each in counts if each["name"] == gene["name"]))


def _cpu_seconds(processes: Sequence[psutil.Process | None]) -> float:
    return float(sum(sum(each.cpu_times()[:2]) for top in processes if top for each in (top, *top.children())))
