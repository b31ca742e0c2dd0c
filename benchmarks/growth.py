"""Whether CPU time and memory grow with the input and no faster: each parser and operation, on each shape of text.

python -m benchmarks.growth [--size 10000] [--shape NAME]... [NAME]...

It exits with 1 if ten times the input costs over 25 times as much. Linear is 10, and quadratic 100.
"""

import argparse
import gc
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial

from fuzz.readers import READERS
from fuzz.shapes import SHAPES, shaped
from graphmem import Brain, GraphmemError

TOO_FAST = 25
FLOOR = {"seconds": 0.003, "bytes": 20_000}  # less than this is noise
WEIGHED = 2  # tracing memory is slow, so it is done for the slowest shapes, and the bombs
BOMBS = ("YAML alias bomb", "YAML merge bomb")
OPERATIONS: dict[str, Callable[[Brain, str], object]] = {
    "put_page": lambda brain, text: brain.put_page("a", text, reasons=["stable_fact"]),
    "import_files": lambda brain, text: brain.import_files([{"path": "a.md", "text": text}], "notes"),
    "put_skill": lambda brain, text: brain.put_skill(f"---\nname: a\ndescription: b\n---\n{text}"),
    "crystallize": lambda brain, text: brain.crystallize("a", content=text),
    "adopt_files": lambda brain, text: brain.adopt_files([{"path": "AGENTS.md", "text": text}], "a", dry_run=True),
    "end_turn": lambda brain, text: brain.end_turn("s", text, text),
    "recall": lambda brain, text: brain.recall(text[:100_000]),
}
FOR_OPERATIONS = ("prose", "Chinese", "one word", "brackets", "wikilinks", "tags", "list", "genes", "YAML alias bomb")

Work = Callable[[], object]


@dataclass(frozen=True)
class Cost:
    shape: str
    unit: str
    usual: float
    tenfold: float

    @property
    def growth(self) -> float:
        return self.tenfold / max(self.usual, FLOOR[self.unit])


@contextmanager
def prepared(name: str, text: str) -> Iterator[Work]:
    """An operation gets a new brain, on SQLite and with no model."""
    if name in READERS:
        yield partial(READERS[name], text)
        return
    with tempfile.TemporaryDirectory() as home, Brain(home, model="none", recall_seconds=600) as brain:
        brain.put_page("billing", "Billing sends the invoices each night.")
        yield partial(OPERATIONS[name], brain, text)


def seconds(name: str, text: str) -> float:
    with prepared(name, text) as work:
        start = time.process_time()
        with suppress(GraphmemError):
            work()
        return time.process_time() - start


def peak_bytes(name: str, text: str) -> float:
    """Of what Python allocates."""
    with prepared(name, text) as work:
        tracemalloc.start()
        with suppress(GraphmemError):
            work()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak


def measure(name: str, shapes: list[str], size: int) -> tuple[list[Cost], list[Cost]]:
    def cost(shape: str, unit: str, of: Callable[[str, str], float]) -> Cost:
        return Cost(shape, unit, of(name, shaped(shape, size)), of(name, shaped(shape, 10 * size)))

    seconds(name, shaped("prose", 1000) + shaped("Chinese", 100))  # loads what it needs
    gc.freeze()
    times = sorted((cost(shape, "seconds", seconds) for shape in shapes), key=lambda each: -each.tenfold)
    weighed = [each.shape for at, each in enumerate(times) if at < WEIGHED or each.shape in BOMBS]
    return times, [cost(shape, "bytes", peak_bytes) for shape in weighed]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[*READERS, *OPERATIONS])
    parser.add_argument("--size", type=int, default=10_000, help="the usual size, in characters")
    parser.add_argument("--shape", action="append", choices=list(SHAPES))
    asked, faults = parser.parse_args(), []
    print("| | Slowest shape | CPU ms, usual | tenfold | Steepest growth | Peak MB, tenfold | Its growth |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for name in asked.names:
        times, peaks = measure(name, asked.shape or list(SHAPES if name in READERS else FOR_OPERATIONS), asked.size)
        slowest, peak = times[0], max(peaks, key=lambda each: each.tenfold)
        cells = [name, slowest.shape, f"{slowest.usual * 1000:.0f}", f"{slowest.tenfold * 1000:.0f}"]
        cells += [f"{max(each.growth for each in times):.0f}", f"{peak.tenfold / 1e6:.1f}", f"{peak.growth:.0f}"]
        print(f"| {' | '.join(cells)} |", flush=True)
        faults += [f"{name}: {each}" for each in times + peaks if each.growth > TOO_FAST]
    print(*faults, sep="\n")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
