"""A peer as one of the systems compared."""

import json
from dataclasses import asdict
from pathlib import Path

from benchmarks.endpoint import serving
from benchmarks.peers.environments import PEERS
from benchmarks.peers.process import running
from benchmarks.tasks import Found, System, Task
from graphmem.model.nodes import digest


def peer(name: str, *, home: str = "", **options: object) -> System:
    """Its answers stay in its home, since no change of ours can move them. Give a `home` if `options` change that."""

    def answer(task: Task, homes: Path) -> list[Found]:
        folder = homes / (home or name) / task.name
        kept = folder / f"answers-{_fingerprint(name, options, task)}.json"
        if not kept.exists():
            kept.write_text(json.dumps([asdict(found) for found in _ask(name, folder, task, options)]), "utf-8")
        return [Found(**each) for each in json.loads(kept.read_bytes())]

    return answer


def _fingerprint(name: str, options: dict[str, object], task: Task) -> str:
    given = [(each.title, each.text, each.signals) for each in task.documents], [each.text for each in task.questions]
    return digest(PEERS[name].version, json.dumps([options, task.limit, given]))[:16]


def _ask(name: str, home: Path, task: Task, options: dict[str, object]) -> list[Found]:
    with serving() as url, running(name, home, url, **options) as asked:
        asked.add(task.documents)
        if asked.held != len(task.documents):
            raise RuntimeError(f"{home} holds other documents too. Delete it, and run again.")
        answers = [asked.search(each.text, task.limit, each.group) for each in task.questions]
    return [Found(each.ids, max(each.scores, default=0)) for each in answers]
