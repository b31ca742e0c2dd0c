"""What packets hold, with the vault, the skills and the starter genes in one brain; and what `session_search` finds.

python -m benchmarks.recall DATA [HOMES]    HOMES keeps the brains, and so their vectors, for the next run
"""

import sys
import tempfile
from itertools import groupby
from pathlib import Path
from statistics import mean

from benchmarks.sets import corpus, held_out, labelled
from graphmem import Brain
from graphmem.progress import silent
from graphmem.workspace.batches import await_vectors


def packets(data: Path, homes: Path) -> None:
    with Brain(homes / "vault") as brain:
        for folder in ("vault", "skills"):
            brain.import_folder(data / folder)
        brain.add_starter_genes()
        brain.warm_up()
        await_vectors(brain.stats, silent)

        def held(text: str, kind: str) -> list[str]:
            return [
                item.title if kind == "skill" else item.source for item in brain.recall(text).items if item.kind == kind
            ]

        skills, pages = labelled("skill_tasks.tsv"), labelled("vault_questions.tsv")
        commands = [row["text"] for row in held_out(data, "clinc150")[::4]]
        for name, shares in {
            "tasks that get a right skill": [
                bool({*held(text, "skill")} & {*right}) for right, text in skills if right
            ],
            "other tasks that get no skill": [not held(text, "skill") for right, text in skills if not right],
            "questions that get a right page": [
                any(end in slug for slug in held(text, "page") for end in right) for right, text in pages if right
            ],
            "everyday commands (CLINC150) that get no page": [not held(text, "page") for text in commands],
        }.items():
            print(f"| {name} | {len(shares)} | {mean(shares):.2f} |", flush=True)


def sessions(data: Path, homes: Path) -> None:
    questions = held_out(data, "locomo")
    with Brain(homes / "locomo") as brain:
        brain.warm_up()
        known = {agent.name for agent in brain.list_agents().agents}
        for (group, session), turns in groupby(corpus(data, "locomo"), lambda row: (row["group"], row["session"])):
            if group not in known:
                known.add(brain.add_agent(group).name)
            fields = [
                {"id": row["id"], "speaker": row["speaker"], "content": row["text"], "at": row["at"]} for row in turns
            ]
            brain.acting(group).append_messages(str(session), [{"role": "user", **each} for each in fields])
        for group in known:
            await_vectors(brain.acting(group).stats, silent)
        found = [
            {hit.message_id for hit in brain.acting(row["group"]).session_search(row["text"], 10).results}
            for row in questions
        ]
    shares = [mean(each in ids for each in row["relevant"]) for ids, row in zip(found, questions, strict=True)]
    print(f"| LoCoMo: evidence in the first ten of `session_search` | {len(shares)} | {mean(shares):.3f} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print("| | cases | share |\n|---|---|---|")
        for measure in (packets, sessions):
            measure(Path(sys.argv[1]), Path(sys.argv[2] if sys.argv[2:] else scratch))
