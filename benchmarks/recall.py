"""What packets hold, with the vault, the skills and the starter genes in one brain; and our own labelled lists."""

from collections.abc import Iterable
from pathlib import Path

from benchmarks.figures import Results, Target, share, shown, table
from benchmarks.sets import held_out, labelled
from benchmarks.vectors import kept_vectors
from graphmem import Brain
from graphmem.demo import load_demo
from graphmem.files.workspace.batches import await_vectors
from graphmem.model.progress import silent

_COMMANDS = "everyday commands (CLINC150) whose packet holds no page"

Outcomes = dict[str, list[bool]]


@kept_vectors()
def measure(data: Path, homes: Path) -> Results:
    with Brain(homes / "graphmem" / "vault") as brain:
        for folder in ("vault", "skills"):
            brain.import_folder(data / folder)
        brain.add_starter_genes()
        brain.warm_up()
        await_vectors(brain.stats, silent)
        commands = [not _held(brain, row["text"], "page") for row in held_out(data, "clinc150")]
        outcomes = {_COMMANDS: commands} | _vault(brain) | _skills(brain)
    with Brain(homes / "graphmem" / "demo") as brain:
        brain.warm_up()
        load_demo(brain, silent)
        outcomes |= _demo(brain)
    return {name: {"cases": len(each), "share": share(each)} for name, each in outcomes.items()}


def targets(results: Results) -> list[Target]:
    return [Target.at_least("everyday commands", "packets that hold no page", 0.9, results[_COMMANDS]["share"])]


def tables(results: Results) -> dict[str, str]:
    rows = [[name, f"{each['cases']:,}", shown(each["share"])] for name, each in results.items()]
    return {"recall": table(["", "Cases", "Share"], rows)}


def _vault(brain: Brain) -> Outcomes:
    questions = [(ends, text) for ends, text in labelled("vault_questions.tsv") if ends]
    ways = {
        "in their packet": lambda text: _held(brain, text, "page"),
        "in the first five of `query`": lambda text: [hit.slug for hit in brain.query(text, 5).results],
        "in the first five of `search`": lambda text: [hit.slug for hit in brain.search(text, 5).results],
    }
    return {
        f"questions with a right page {where}": [_holds(find(text), ends) for ends, text in questions]
        for where, find in ways.items()
    }


def _skills(brain: Brain) -> Outcomes:
    given = [(right, _held(brain, text, "skill")) for right, text in labelled("skill_tasks.tsv")]
    return {
        "tasks with a right skill in their packet": [bool({*held} & {*right}) for right, held in given if right],
        "other tasks, with no skill in it": [not held for right, held in given if not right],
    }


def _demo(brain: Brain) -> Outcomes:
    given = [(right, brain.route(text).genes) for right, text in labelled("demo_tasks.tsv")]
    return {
        "the demo's tasks with a right gene first": [
            bool(genes) and genes[0].name in right for right, genes in given if right
        ],
        "other tasks, with no gene": [not genes for right, genes in given if not right],
    }


def _held(brain: Brain, text: str, kind: str) -> list[str]:
    return [item.title if kind == "skill" else item.source for item in brain.recall(text).items if item.kind == kind]


def _holds(slugs: Iterable[str], ends: list[str]) -> bool:
    return any(end in slug.rpartition("/")[2] for slug in slugs for end in ends)
