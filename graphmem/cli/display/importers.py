"""What an importer brought, and what it could not."""

from collections import Counter, defaultdict

from graphmem.cli.display.parts import show
from graphmem.cli.terminal import remark, say, table
from graphmem.graph.scopes import audience
from graphmem.importers.findings import Intake, Omission

_MOST_LINES = 20
_STANDINGS = {
    "created": "new",
    "updated": "changed",
    "unchanged": "here already",
    "forgotten": "left forgotten",
    "withdrawn": "forgotten as in the source",
}


@show.register
def _(reply: Intake) -> None:
    counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for item in reply.items:
        counts[item.scope, item.kind][_STANDINGS[item.status]] += item.count
    rows = [
        [_plural(kind), ", ".join(f"{n:,} {status}" for status, n in standings.items()), audience(scope)]
        for (scope, kind), standings in sorted(counts.items())
    ]
    table(["what", "how many", "who will see them"], rows, "Nothing to import.")
    if reply.new_agent:
        say(f"{reply.agent} is a new agent. Commands see its private memory with `--as {reply.agent}`.")
    for item in (each for each in reply.items if each.note):
        say(f"{item.where} is {item.name}. {item.note}")
    if reply.masked:
        masked = [
            Omission(where=where, cause="Secrets are masked in our copy.", count=count)
            for where, count in reply.masked.items()
        ]
        say((_by_cause(masked)[0], "yellow"))
    if reply.left_out:
        say(("Not carried over:", "yellow"))
    for line in _by_cause(reply.left_out):
        say(line, indent=2)
    for failure in reply.failed[:_MOST_LINES]:
        remark(f"Not imported: {failure.where}: {failure.cause}", "red")
    if len(reply.failed) > _MOST_LINES:
        remark(f"And {len(reply.failed) - _MOST_LINES:,} more; --json lists them.", "red")


def _plural(kind: str) -> str:
    return f"{kind[:-1]}ies" if kind.endswith("y") else f"{kind}s"


def _by_cause(omissions: list[Omission]) -> list[str]:
    groups: dict[str, list[Omission]] = defaultdict(list)
    for omission in omissions:
        groups[omission.cause].append(omission)
    return [f"{cause} {_places(group)}" for cause, group in groups.items()]


def _places(group: list[Omission]) -> str:
    count = sum(each.count for each in group)
    where = group[0].where if len(group) == 1 else f"{len(group):,} places, which --json lists"
    return f"In {where}." if count == len(group) else f"{count:,} in {where}."
