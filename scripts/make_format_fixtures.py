"""Makes tests/backups/format-N: a small store and its backup, with every kind of node, for later releases to open.

Run it once for each new format, from the checkout: `python -m scripts.make_format_fixtures`. The old folders stay.
"""

import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from graphmem import Brain, backup
from graphmem.agents import accounts
from graphmem.features import KINDS
from graphmem.files.workspace.batches import await_vectors
from graphmem.model.progress import silent
from graphmem.store.port import FORMAT, Filter
from tests.tuning.teaching import GENES, RITUAL, cases, passing

TOKEN = "the token of ana"
FILES = {
    "billing.md": "---\ntags: [money]\n---\n# Billing\n\nBilling listens on 8443, and writes to the [[账本]].\n",
    "账本.md": "# 账本\n\n账本里的金额一律用整数的分来记。\n",
    "releases.md": "# Releases\n\nWe used to ship on Fridays.\n\n- Always tag a release before you upload it.\n",
    "skills/tidy/SKILL.md": "---\nname: tidy\ndescription: Sort a folder by month.\n---\nRun `sort.sh`.\n",
    "skills/tidy/sort.sh": "ls | sort\n",
}
LESSONS = {
    "Add an index to the orders table": "Back up the database before running a migration.",
    "Split the name column": "Stop the queue workers while a migration runs.",
}


def add_knowledge(brain: Brain, notes: Path) -> None:
    for name, text in FILES.items():
        (notes / name).parent.mkdir(parents=True, exist_ok=True)
        (notes / name).write_text(text, "utf-8")
    brain.import_folder(notes)
    brain.put_page("on-call", "Tom is on call for [[billing]].")
    brain.put_page("on-call", "Mei is on call for [[billing]].")
    brain.add_link("on-call", "账本", link_type="watches")
    brain.put_page("oops", "This one is purged for good.")
    brain.purge_page("oops")


def add_steering(brain: Brain) -> None:
    brain.put_genes(GENES)
    brain.crystallize("releases")
    brain.put_page("style", "---\ntype: crystal\nguidelines: true\n---\n# Style\n\n- Keep functions short.\n")
    brain.put_routes([{"name": "Invoices", "signals": ["send an invoice"], "loads": ["billing"]}])
    brain.remember("Never push to main without a review.", pinned=True)
    brain.set_profile("The team wants short answers.")
    brain.put_cases([*passing(), *cases(RITUAL, "held_in", 3, "Release")])
    brain.tune(apply=True)


def add_an_agents_work(brain: Brain) -> None:
    accounts.enrol(brain._own_call("add_agent"), "ana", token_hash=accounts.hashed(TOKEN))
    ana = brain.acting(token=TOKEN, project="shop")
    ana.set_identity("I am Ana's assistant.")
    ana.put_page("diary", "The launch is planned for March.", scope="private")
    ana.get_page("billing")
    for task, lesson in LESSONS.items():
        ana.end_turn(task, task, "Done.", calls=["make migrate"])
        ana.complete_task(task, "success", lessons=[lesson], session_id=task)
    ana.complete_task("Upgrade the mail library", "failure", summary="The build broke.")
    ana.update_handoff(goal="Ship the invoices", next=["Write the tests"])
    ana.put_genes("## Gene: Rest\n**SIGNALS**: too many failures\n**STRATEGY**: Stop, and ask for help.")


def main() -> None:
    folder = Path(__file__).parents[1] / "tests" / "backups" / f"format-{FORMAT}"
    if folder.exists():
        sys.exit(f"{folder} exists. It stands for what users have on their disks, so it is never made again.")
    with TemporaryDirectory(dir="/tmp" if sys.platform != "win32" else None) as scratch:  # a path that names nobody
        home = Path(scratch) / "home"
        with Brain(home) as brain:
            add_knowledge(brain, Path(scratch) / "notes")
            add_steering(brain)
            add_an_agents_work(brain)
            brain.compact()
            await_vectors(brain.stats, silent)
            if lacking := set(KINDS.all) - set(brain._store.count(Filter())):
                sys.exit(f"The brain has no {', '.join(sorted(lacking))}. Add what makes one.")
        folder.mkdir()
        backup(folder / "backup.jsonl.gz", home)
        for name in ("graph.db", "jottings.db"):
            with closing(sqlite3.connect(home / name)) as db:
                db.execute("VACUUM")
            (folder / name).write_bytes((home / name).read_bytes())


if __name__ == "__main__":
    main()
