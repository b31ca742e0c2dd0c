"""Whether Neo4j finds what SQLite finds."""

from dataclasses import replace
from pathlib import Path
from statistics import mean

from benchmarks import product
from benchmarks.figures import Results, Target, lead, signed, table
from benchmarks.samples import sample
from benchmarks.tasks import Task, whole
from benchmarks.vectors import kept_vectors
from graphmem import Brain

_WITHIN = 0.01


def tasks(data: Path) -> dict[str, Task]:
    """One of each form, so that one brain can hold them all."""
    clinc = whole(data, "clinc150")
    return {
        "HotpotQA, sample": sample(whole(data, "hotpotqa")),
        "LoCoMo, sample": sample(whole(data, "locomo")),
        "CLINC150, every fifth task": replace(clinc, questions=clinc.questions[::5]),
    }


@kept_vectors()
def measure(data: Path, homes: Path) -> Results:
    results = {}
    with Brain(homes / "graphmem" / "neo4j", neo4j="local") as brain:
        for name, task in tasks(data).items():
            product.fill(brain, task)
            embedded, served = product.graphmem(task, homes), product.ask(brain, task)
            results[name] = {
                "questions": len(task.questions),
                "sqlite": mean(task.recalls(embedded)),
                "neo4j": mean(task.recalls(served)),
                "change": lead(task.recalls(served), task.recalls(embedded)),
                "alike": mean(one == other for one, other in zip(embedded, served, strict=True)),
            }
    return results


def targets(results: Results) -> list[Target]:
    widest = max((each["change"] for each in results.values()), key=lambda change: abs(change["value"]))
    agree = abs(widest["value"]) <= _WITHIN
    return [Target("the two stores", "the widest difference", f"within {_WITHIN}", signed(widest), agree)]


def tables(results: Results) -> dict[str, str]:
    rows = [
        [name, each["questions"], *(f"{each[key]:.3f}" for key in ("sqlite", "neo4j", "alike")), signed(each["change"])]
        for name, each in results.items()
    ]
    return {"stores": table(["", "Questions", "SQLite", "Neo4j", "The very same results", "Difference"], rows)}
