"""The long runs of docs/durability.md. Each has a new brain, and for Neo4j a private server is started.

python -m benchmarks.faults sqlite --kills 100
"""

import json
import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import click

from benchmarks.faults import outages
from benchmarks.faults.contention import contend
from benchmarks.faults.kills import kill
from benchmarks.faults.machine import agree
from benchmarks.faults.relay import Relay
from benchmarks.faults.services import Forker, Site, forking
from graphmem import Brain
from graphmem.settings import Settings
from graphmem.store.local_neo4j import RunningNeo4j, local_neo4j
from graphmem.store.neo4j import Server

_STEPS = 50


@dataclass(frozen=True)
class Bench:
    folder: Path
    forker: Forker
    neo4j: RunningNeo4j | None

    def site(self, *, private: bool = False) -> Site:
        """An empty brain. A `private` one takes the running server for its own."""
        if not self.neo4j:
            return Site(self.forker, {"home": tempfile.mkdtemp(dir=self.folder)})
        with closing(Server(self.neo4j.url, self.neo4j.user, self.neo4j.password)) as server:
            server.run("MATCH (n:Graphmem) CALL (n) { DETACH DELETE n } IN TRANSACTIONS")
        if private:
            return Site(self.forker, {"home": str(self.folder), "neo4j": "local"})
        login = {"neo4j": self.neo4j.url, "neo4j_password": self.neo4j.password}
        return Site(self.forker, {"home": tempfile.mkdtemp(dir=self.folder), **login})

    def lose_neo4j(self, times: int, seed: int) -> dict[str, object]:
        data = self.folder / "neo4j"
        with Relay(self.neo4j.url) as relay:
            cut = outages.disrupt(self.site().served_with(neo4j=relay.url), outages.relayed(relay) * times, seed)
        real = outages.disrupt(
            self.site(), [outages.frozen(data), outages.killed(data, self.neo4j.revive)] * times, seed
        )
        private = outages.disrupt(self.site(private=True), [outages.killed(data, None)] * times, seed)
        return {"through a relay": cut, "a server of the user's": real, "a private server": private}

    def fill_disk(self, times: int, seed: int) -> dict[str, object]:
        fault = outages.full_disk(self.folder, readable=None if self.neo4j else True)
        return outages.disrupt(self.site(private=True), [fault] * times, seed)

    def compare(self, sequences: int, seed: int) -> dict[str, object]:
        openers = [Bench(self.folder, self.forker, None).scratch_brain, *([self.scratch_brain] if self.neo4j else [])]
        tally, outcomes = agree(openers, sequences, _STEPS, seed), Counter()
        for (operation, outcome), count in tally.items():
            outcomes[operation if outcome == "ok" else outcome] += count
        return {"stores": len(openers), "operations": tally.total(), **dict(sorted(outcomes.items()))}

    @contextmanager
    def scratch_brain(self) -> Iterator[Brain]:
        with (site := self.site()).open() as brain:
            yield brain
        shutil.rmtree(site.settings["home"])


@click.command(help=__doc__)
@click.argument("store", type=click.Choice(["sqlite", "neo4j"]))
@click.option("--kills", default=0, help="Times to kill the service.")
@click.option("--kills-with-model", default=0, help="The same, while it makes vectors.")
@click.option("--edits", default=0, help="For each of sixteen agents that contend.")
@click.option("--sequences", default=0, help="Of operations, held against the model. With neo4j, on both stores.")
@click.option("--outages", default=0, help="Times that Neo4j goes away, in each of six ways.")
@click.option("--full-disks", default=0, help="Times to fill the disk of --folder, which must be under 2 GB.")
@click.option("--folder", type=click.Path(exists=True, file_okay=False), help="Where the brains go for the while.")
@click.option("--seed", default=0)
def main(store: str, folder: str | None, seed: int, **counts: int) -> None:
    if counts["outages"] and store != "neo4j":
        raise click.UsageError("--outages is for neo4j.")
    settings = Settings.load()
    with ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=folder))).resolve()
        server = local_neo4j(root / "neo4j", settings.cache, repository=settings.maven_repository)
        bench = Bench(root, stack.enter_context(forking()), stack.enter_context(server) if store == "neo4j" else None)
        runs: dict[str, Callable[[int, int], object]] = {
            "full_disks": bench.fill_disk,
            "outages": bench.lose_neo4j,
            "kills": lambda times, seed: kill(bench.site(), times, seed),
            "kills_with_model": lambda times, seed: kill(bench.site(), times, seed, settings.model),
            "edits": lambda edits, seed: contend(bench.site(), edits, seed),
            "sequences": bench.compare,
        }
        for name in filter(counts.get, runs):
            began, figures = time.monotonic(), runs[name](counts[name], seed)
            report = {"store": store, name: counts[name], "seconds": round(time.monotonic() - began), "found": figures}
            print(json.dumps(report, indent=2, ensure_ascii=False), flush=True)


if __name__ == "__main__":
    main()
