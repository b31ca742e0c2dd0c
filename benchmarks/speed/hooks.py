"""Many agents that take turns through the real hooks, which run on the same machine as the service."""

import json
import subprocess
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.speed.calls import Run
from benchmarks.speed.service import Service, serving
from benchmarks.speed.timing import Figure, Timing, amount
from benchmarks.speed.workload import Workload
from graphmem.hosts import connecting

_AGENTS, _TURNS = 64, 3
_SECONDS_PER_TURN = 10


class _Turn(NamedTuple):
    prompt: str
    seconds: float  # that the prompt's hook took
    has_packet: bool


def turns(run: Run) -> Iterator[Figure]:
    with run.homes.scratch(run.homes.embedded()) as home, serving(home) as service:
        service.meet_chinese()
        service.await_rest()
        yield from through([service], run.workload())


def through(services: Sequence[Service], workload: Workload, where: str = "") -> Iterator[Figure]:
    """Share the agents out among these services, and count the packets that they miss."""
    folder, owner = services[0].home.parent, services[0].owner
    hooks = [_connect(services[number % len(services)], f"agent-{number}") for number in range(_AGENTS)]
    for hook in hooks:
        _fire(hook, folder, "SessionStart")
    start = time.monotonic()

    def work(number: int, prompts: list[str]) -> list[_Turn]:
        """Take turns on time. The agents' turns are spread evenly, and a reply takes half of one."""
        fire, taken = partial(_fire, hooks[number], folder), []
        for turn, prompt in enumerate(prompts):
            due = start + (turn + number / _AGENTS) * _SECONDS_PER_TURN
            time.sleep(max(due - time.monotonic(), 0))
            began = time.perf_counter()
            said = fire("UserPromptSubmit", prompt=prompt)
            taken.append(_Turn(prompt, time.perf_counter() - began, "<graphmem-recall" in said))
            time.sleep(max(due + _SECONDS_PER_TURN / 2 - time.monotonic(), 0))
            fire("Stop", last_assistant_message=f"I looked it up, and wrote the answer down. {prompt}")
        return taken

    with ThreadPoolExecutor(_AGENTS) as pool:
        prompts = [workload.take("query", _TURNS) for _ in hooks]
        taken = [turn for each in pool.map(work, range(_AGENTS), prompts) for turn in each]
    # A prompt for which memory holds nothing has no packet to miss.
    missed = sum(bool(owner.call("recall", each.prompt)["items"]) for each in taken if not each.has_packet)
    what = f"{_AGENTS} agents{where} take a turn every {_SECONDS_PER_TURN} s, and miss"
    yield Figure(what, missed, "packets", None, f"of {len(taken)} turns", target="0", met=not missed)
    hook, worst = Timing.of(each.seconds for each in taken), max(each.seconds for each in taken)
    yield Figure("a prompt's hook among them", hook.median, "ms", hook.p95, f"the worst: {amount(1000 * worst)} ms")


def _connect(service: Service, name: str) -> str:
    """Connect a Claude Code in a scratch home, and return the command that its hooks run."""
    request = connecting.Request(host="claude-code", home=service.home.parent / name, name=name)
    connection = connecting.draft_connection(service.home / "hosts", request)
    token = partial(service.new_token, name, speaks_for_user=True)
    connecting.connect(connection, connecting.wiring_plan(connection), token)
    settings = json.loads((connection.host_home / "settings.json").read_bytes())
    return str(settings["hooks"]["Stop"][0]["hooks"][0]["command"])


def _fire(hook: str, folder: Path, event: str, **fields: str) -> str:
    sent = json.dumps({"hook_event_name": event, "session_id": "session", "cwd": str(folder), **fields})
    return subprocess.run(hook, shell=True, input=sent, capture_output=True, text=True, cwd=folder, env={}).stdout
