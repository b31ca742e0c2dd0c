"""How often the right pages and turns are found, beside the baselines and the peers."""

from collections.abc import Mapping
from pathlib import Path

from benchmarks import baselines, product
from benchmarks.figures import Results, Target, compared, shown, signed, table
from benchmarks.peers.asking import peer
from benchmarks.plots import Bar, bars
from benchmarks.samples import sample
from benchmarks.tasks import System, Task, whole
from benchmarks.vectors import kept_vectors

# The title, the measure and the target.
SETS = {
    "locomo": ("LoCoMo", "evidence recall at 10", 0.78),
    "2wiki": ("2Wiki", "recall at 5", 0.95),
    "hotpotqa": ("HotpotQA", "recall at 5", 0.94),
    "cmrc2018": ("CMRC 2018", "recall at 1", 0.97),
}
_SAMPLED = ("locomo", "hotpotqa")
_PEERS = ("mem0", "mem0 with entities", "basic-memory")


_ON_WHOLE: dict[str, System] = {
    "graphmem": product.graphmem,
    "graphmem, graph off": product.with_no_graph,
    "graphmem, no model": product.with_no_model,
    "BM25": baselines.bm25,
    "vectors alone": baselines.vectors,
}


def _on_sample(task: Task) -> dict[str, System]:
    """Linking entities costs mem0 twenty times as much on a page, and more with each page."""
    entities = {"mem0 with entities": peer("mem0", home="mem0-entities", entities=True)}
    return {
        "graphmem": product.graphmem,
        "mem0": peer("mem0"),
        **(entities if task.form == "turns" else {}),
        "basic-memory": peer("basic-memory"),
        "vectors alone": baselines.vectors,
    }


@kept_vectors()
def measure(data: Path, homes: Path) -> Results:
    def comparison(task: Task, systems: Mapping[str, System]) -> Results:
        scores = {name: task.recalls(system(task, homes)) for name, system in systems.items()}
        return {"documents": len(task.documents), "questions": len(task.questions), "systems": compared(scores)}

    tasks = {name: whole(data, name) for name in SETS}
    return {
        "whole": {name: comparison(task, _ON_WHOLE) for name, task in tasks.items()},
        "samples": {name: comparison(sample(tasks[name]), _on_sample(tasks[name])) for name in _SAMPLED},
    }


def targets(results: Results) -> list[Target]:
    ours = {name: each["systems"]["graphmem"]["share"] for name, each in results["whole"].items()}
    locomo, *others = (Target.at_least(*SETS[name], figure) for name, figure in ours.items())
    rivals = results["samples"]["locomo"]["systems"]
    leads = [Target.above("LoCoMo, sample", f"lead over {name}", rivals[name]["lead"]) for name in _PEERS]
    return [locomo, *leads, *others]


def tables(results: Results) -> dict[str, str]:
    return {"search": _table(results["whole"]), "samples": _table(results["samples"], leads=True)}


def plot(results: Results, path: Path) -> None:
    panels = {
        f"{SETS[name][0]}{', sample' * (size == 'samples')}: {SETS[name][1]}": [
            Bar(label, **system["share"]) for label, system in results[size][name]["systems"].items()
        ]
        for size in ("whole", "samples")
        for name in results[size]
    }
    bars(path, panels, most=1)


def _table(sets: Results, *, leads: bool = False) -> str:
    names = list(dict.fromkeys(name for each in sets.values() for name in each["systems"]))
    columns = [each["systems"] for each in sets.values()]
    rows = [["questions; documents", *(f"{each['questions']:,}; {each['documents']:,}" for each in sets.values())]]
    rows += [[name, *(shown(each[name]["share"]) if name in each else "" for each in columns)] for name in names]
    rows += [
        [f"lead over {name}", *(signed(each[name]["lead"]) if name in each else "" for each in columns)]
        for name in names
        if leads and name in _PEERS
    ]
    return table(["", *(f"{SETS[name][0]}, {SETS[name][1]}" for name in sets)], rows)
