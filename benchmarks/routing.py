"""How often `route` puts the right gene first, beside the same brain with no model.

python -m benchmarks.routing DATA
"""

import sys
import tempfile
from pathlib import Path
from statistics import mean

from benchmarks.sets import Row, corpus, held_out, labelled
from graphmem import Brain, Gene
from graphmem.demo import load_demo
from graphmem.progress import silent
from graphmem.search.embedding import DEFAULT_MODEL


def measure(brain: Brain, tasks: list[Row]) -> str:
    def first(task: Row, **how: float) -> str | None:
        return next((gene.name for gene in brain.route(task["text"], **how).genes), None)

    fitting = [(task, first(task)) for task in tasks if task["relevant"]]
    right = mean(found in task["relevant"] for task, found in fitting)
    top = mean((found or first(task, threshold=0)) in task["relevant"] for task, found in fitting)
    nothing = [first(task) is None for task in tasks if not task["relevant"]]
    return f"{len(tasks)} | {top:.3f} | {right:.3f} | {f'{mean(nothing):.3f}' if nothing else ''}"


def main(data: Path) -> None:
    print(
        "| set | with | tasks | first, with no threshold | right | unrelated tasks that get nothing |\n"
        + "|---" * 6
        + "|"
    )
    for name in ("demo", "clinc150", "metatool"):
        for label, model in (("the model", DEFAULT_MODEL), ("words alone", "none")):
            with tempfile.TemporaryDirectory() as home, Brain(home, model=model) as brain:
                if name == "demo":
                    brain.warm_up()
                    load_demo(brain, silent)
                else:
                    rows = corpus(data, name)
                    brain.put_genes(
                        [
                            Gene(name=row["id"], signals=row.get("signals", [row["text"][:500]]), strategy=row["text"])
                            for row in rows
                        ]
                    )
                own = [{"text": text, "relevant": right} for right, text in labelled("demo_tasks.tsv")]
                tasks = own if name == "demo" else held_out(data, name)
                print(f"| {name} | {label} | {measure(brain, tasks)} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
