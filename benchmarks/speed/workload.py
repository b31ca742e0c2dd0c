"""What is asked and written. No brain is ever given the same text twice."""

from collections.abc import Iterator
from itertools import chain, count, islice
from pathlib import Path
from random import Random

from benchmarks import documents
from benchmarks.sets import held_out, tuning_half
from benchmarks.speed.timing import Work
from graphmem.operations import Operations

_TURNS = 10  # of a session
_PARAGRAPH = range(200, 1000)  # characters


class Workload:
    def __init__(self, data: Path) -> None:
        def asked(*names: str) -> Iterator[str]:
            texts = {row["text"] for name in names for half in (held_out, tuning_half) for row in half(data, name)}
            return iter(Random(0).sample(sorted(texts), len(texts)))

        questions, tasks = asked("hotpotqa", "2wiki"), asked("clinc150", "metatool")
        unheld = reversed(documents.pages(data, "2wiki"))
        self._texts = {
            "query": questions,
            "route": tasks,
            "recall": chain.from_iterable(zip(questions, tasks, strict=False)),
            "put_page": (page.text for page in unheld if len(page.text) in _PARAGRAPH),
        }
        self._slugs = count()

    def take(self, operation: str, number: int) -> list[str]:
        texts = list(islice(self._texts[operation], number))
        if len(texts) < number:
            raise SystemExit(f"The data sets have too few texts for so many calls of {operation}. Lower --calls.")
        return texts

    def work(self, brain: Operations, operation: str) -> Work:
        """With every default. A recall has a session, as it has when a host calls."""
        turns = count()
        works: dict[str, Work] = {
            "query": brain.query,
            "route": brain.route,
            "recall": lambda text: brain.recall(text, session_id=f"session-{next(turns) // _TURNS}"),
            "put_page": lambda text: brain.put_page(f"new/{next(self._slugs)}", text),
        }
        return works[operation]
