"""docs/benchmarks.md: its tables and plots are written from the results, between marks. The prose is by hand."""

import json
import os
import platform
import re
from collections.abc import Mapping
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from types import ModuleType

import psutil

from benchmarks.figures import Results, Target, table

PARTS = ("search", "routing", "languages", "recall", "stores", "models", "reranking")
"""Each has `measure(data, homes)` and `tables(results)`, and may have `targets(results)` and `plot(results, path)`."""

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
RESULTS = Path(__file__).with_name("results")


def part(name: str) -> ModuleType:
    return import_module(f"benchmarks.{name}")


def keep(name: str, results: Results) -> None:
    RESULTS.mkdir(exist_ok=True)
    (RESULTS / f"{name}.json").write_text(json.dumps(results, indent=1, ensure_ascii=False) + "\n", "utf-8")


def kept() -> dict[str, Results]:
    """Of each part that has been measured."""
    return {name: json.loads(path.read_bytes()) for name in PARTS if (path := RESULTS / f"{name}.json").exists()}


def write(*, here: bool) -> None:
    """`here` says that something was measured on this machine."""
    measured = kept()
    for name, results in measured.items():
        if plot := getattr(part(name), "plot", None):
            plot(results, PAGE.with_suffix("") / f"{name}.svg")
    places = tables(measured) | ({"machine": _machine()} if here else {})
    PAGE.write_text(filled(PAGE.read_text("utf-8"), places), "utf-8")


def tables(measured: Mapping[str, Results]) -> dict[str, str]:
    places: dict[str, str] = {}
    targets: list[Target] = []
    for name, results in measured.items():
        places |= part(name).tables(results)
        targets += part(name).targets(results) if hasattr(part(name), "targets") else []
    rows = [[*target[:-1], "yes" if target.met else "**no**"] for target in targets]
    return places | {"targets": table(["Work", "Measure", "Target", "graphmem", "Met"], rows)}


def filled(page: str, places: Mapping[str, str]) -> str:
    for name, text in places.items():
        if not (marked := re.search(f"(?s)<!-- {name} -->\n(.*?)<!-- /{name} -->", page)):
            raise ValueError(f"The page has no place for `{name}`: add <!-- {name} --> and <!-- /{name} -->.")
        page = f"{page[: marked.start(1)]}{text}\n{page[marked.end(1) :]}"
    return page


def _machine() -> str:
    processor = platform.processor() or platform.machine()
    with suppress(OSError, IndexError):
        processor = re.findall(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text("utf-8"))[0]
    memory, system = psutil.virtual_memory().total / 2**30, platform.system()
    hardware = f"{os.cpu_count()} cores ({processor}) with {memory:.0f} GB"
    return f"Measured on {hardware}, {system} and Python {platform.python_version()}."
