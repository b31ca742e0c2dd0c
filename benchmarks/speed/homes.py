"""The brains that are measured. Each is made once, and every measurement gets a copy."""

import json
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks import documents
from benchmarks.documents import Document
from benchmarks.product import as_gene
from benchmarks.speed.tenfold import multiply
from benchmarks.vectors import kept_vectors
from graphmem import Brain, migrate
from graphmem.files.workspace.batches import await_vectors
from graphmem.model.names import node_key
from graphmem.model.progress import silent

PAGES, GENES, SKILLS = 10_000, 200, 200


@dataclass(frozen=True)
class Homes:
    data: Path
    folder: Path

    def embedded(self) -> Path:
        return self._once("embedded", self._fill)

    def neo4j(self) -> Path:
        def move(home: Path) -> None:
            shutil.copytree(self.embedded(), home)
            migrate("local", home)

        return self._once("neo4j", move)

    def tenfold(self) -> Path:
        return self._once("tenfold", lambda home: multiply(self.embedded(), home, 10))

    @contextmanager
    def scratch(self, copy_of: Path | None = None) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self.folder) as folder:
            home = Path(folder, "home")
            yield shutil.copytree(copy_of, home) if copy_of else home

    def _once(self, name: str, make: Callable[[Path], None]) -> Path:
        if not (self.folder / name).exists():
            print(f"Making {self.folder / name}", file=sys.stderr)
            with self.scratch() as home:
                make(home)
                home.rename(self.folder / name)
        return self.folder / name

    def _fill(self, home: Path) -> None:
        pages = [page for name in ("hotpotqa", "2wiki") for page in documents.pages(self.data, name)[: PAGES // 2]]
        both = (each for name in ("clinc150", "metatool") for each in documents.intents(self.data, name))
        intents = list({node_key(each.id): each for each in both}.values())
        with kept_vectors(), Brain(home) as brain, self.scratch() as folder:
            brain.import_folder(as_files(pages, folder))
            brain.import_folder(self.data / "skills")
            brain.put_genes(list(map(as_gene, intents[:GENES])))
            for each in intents[GENES:][: SKILLS - len(brain.list_skills().skills)]:
                name = f"tool-{node_key(each.id)}"
                brain.put_skill(f"---\nname: {name}\ndescription: {json.dumps(each.text[:500])}\n---\n{each.text}")
            brain.warm_up()
            await_vectors(brain.stats, silent)


def as_files(pages: list[Document], folder: Path) -> Path:
    folder.mkdir()
    for number, page in enumerate(pages):
        (folder / f"p{number}.md").write_text(f"---\ntitle: {json.dumps(page.title)}\n---\n{page.text}", "utf-8")
    return folder
