"""How often `query` finds the right pages, beside `search`, which uses words alone.

python -m benchmarks.search DATA [HOMES]    HOMES keeps the brains, and so their vectors, for the next run
"""

import json
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import mean

from benchmarks.sets import corpus, held_out, labelled
from graphmem import Brain
from graphmem.progress import silent
from graphmem.workspace.batches import await_vectors
from graphmem.workspace.importing import MOST_FILES, File

Find = Callable[[str], list[str]]


def report(name: str, brain: Brain, recall: Callable[[Find], list[float]]) -> None:
    shares = [
        recall(lambda text, way=way: [hit.slug for hit in way(text, 5).results]) for way in (brain.search, brain.query)
    ]
    print(f"| {name} | {len(shares[0])} | {mean(shares[0]):.3f} | {mean(shares[1]):.3f} |", flush=True)


def vault(data: Path, homes: Path) -> None:
    questions = [(ends, text) for ends, text in labelled("vault_questions.tsv") if ends]

    def recall(find: Find) -> list[float]:
        return [any(end in slug.rpartition("/")[2] for slug in find(text) for end in ends) for ends, text in questions]

    with Brain(homes / "vault") as brain:
        brain.import_folder(data / "vault")
        brain.warm_up()
        await_vectors(brain.stats, silent)
        report("vault", brain, recall)


def multi_hop(data: Path, homes: Path, name: str) -> None:
    passages = corpus(data, name)
    files = [
        File(path=f"p{n}.md", text=f"---\ntitle: {json.dumps(row['title'])}\n---\n{row['text']}")
        for n, row in enumerate(passages)
    ]

    def recall(find: Find) -> list[float]:
        found = [
            ({passages[int(slug[1:])]["id"] for slug in find(row["text"])}, row["relevant"])
            for row in held_out(data, name)
        ]
        return [mean(each in ids for each in relevant) for ids, relevant in found]

    with Brain(homes / f"{name}-words", model="none") as brain:
        for start in range(0, len(files), MOST_FILES):
            brain.import_files(files[start : start + MOST_FILES], name)
        report(f"{name}, with no model", brain, recall)


def main(data: Path, homes: Path) -> None:
    print("| set | questions | `search`, recall at 5 | `query`, recall at 5 |\n|---|---|---|---|")
    vault(data, homes)
    for name in ("2wiki", "hotpotqa"):
        multi_hop(data, homes, name)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(sys.argv[2] if sys.argv[2:] else scratch))
