"""Recurring tool errors: whether the earlier repair is in the packet, and whether other errors get none.

python -m benchmarks.repairs [LIST ...]
"""

import random
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks import sets
from benchmarks.vectors import kept_vectors
from graphmem import Brain

LISTS = ("tool_errors.txt", "tool_errors_held_out.txt")
ROUNDS = 4
SORTS = RECURRING, UNRELATED, NEAR = (
    "Recurrences that get the repair",
    "Unrelated errors that get none",
    "Near misses too",
)
FOLDERS = ("/home/ana/src", "/Users/li/work", "/srv/apps", "/tmp/build", "/opt/项目")
WORDS = ("billing", "search", "cart", "ledger", "export", "gateway", "mailer", "reports", "checkout", "indexer")
LEADS = ("{}", "This just happened, can you fix it?\n{}", "又报错了：\n{}", "I get this when I run it: {}")


@dataclass
class Kind:
    command: str
    wordings: list[str] = field(default_factory=list)
    repair: list[str] = field(default_factory=list)
    near_misses: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Failure:
    kind: int | None  # None for a near miss
    command: str
    output: str
    repair: list[str]


def kinds_in(name: str) -> list[Kind]:
    kinds: list[Kind] = []
    for line in (sets.LISTS / name).read_text("utf-8").splitlines():
        sign, text = line[:1], line[2:].replace("\\n", "\n").replace("\\t", "\t")
        if sign == "$":
            kinds.append(Kind(text))
        elif sign == "+":
            kinds[-1].repair = [kinds[-1].command if step == "again" else step for step in text.split(" | ")]
        elif sign in ("!", "-"):
            (kinds[-1].wordings if sign == "!" else kinds[-1].near_misses).append(text)
    return kinds


def failures(kinds: list[Kind], chance: random.Random) -> Iterator[Failure]:
    """Each kind once a round, in its next wording. Then the near misses, which nobody mends."""
    for turn in range(ROUNDS):
        for number, kind in chance.sample(list(enumerate(kinds)), len(kinds)):
            command, output, *repair = varied(
                [kind.command, kind.wordings[turn % len(kind.wordings)], *kind.repair], chance
            )
            yield Failure(number, command, output, repair)
    for kind in kinds:
        for wording in kind.near_misses:
            command, output = varied([kind.command, wording], chance)
            yield Failure(None, command, output, [])


def varied(texts: list[str], chance: random.Random) -> list[str]:
    values = {
        "dir": f"{chance.choice(FOLDERS)}/{chance.choice(WORDS)}",
        "file": chance.choice(WORDS),
        "name": chance.choice(WORDS),
        "id": chance.randbytes(chance.choice((4, 6, 16))).hex(),
        "n": chance.randrange(2, 990),
        "port": chance.randrange(3000, 9000),
        "ip": f"10.0.{chance.randrange(256)}.{chance.randrange(256)}",
        "time": f"2026-03-{chance.randrange(10, 29)}T{chance.randrange(10, 24)}:{chance.randrange(10, 60)}:07Z",
    }
    return [text.format_map(values) for text in texts]


def tool(command: str, output: str | None = None) -> dict[str, object]:
    outcome = "Succeeded." if output is None else f"Failed: {output}"
    return {"role": "tool", "speaker": "Bash", "content": f"{command}\n{outcome}", "failed": output is not None}


def run(brain: Brain, name: str) -> dict[str, dict[str, list[bool]]]:
    """For each way of asking and each sort of error, whether it was right."""
    agent, chance = brain.acting(token=brain.add_agent(Path(name).stem).token), random.Random(7)
    right: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    mended: dict[str, Failure] = {}
    for number, failure in enumerate(failures(kinds_in(name), chance)):
        session, earlier = str(number), [each for each in mended.values() if each.kind == failure.kind]
        agent.append_messages(session, [tool(failure.command, failure.output)])
        packets = {
            "the failure hook": agent.warn(failure.command, error=failure.output).rendered,
            "`recall`, after the failed call": agent.recall("Please sort that out", session_id=session).rendered,
            "`recall`, with the error pasted": agent.recall(chance.choice(LEADS).format(failure.output)).rendered,
        }
        found = agent.session_search(failure.output, 50).results
        nearest = next((mended[hit.session_id] for hit in found if hit.session_id in mended), None)
        same = next((each for each in mended.values() if each.output == failure.output), None)
        for way, offered in {"baseline: exact match": same, "baseline: nearest by `session_search`": nearest}.items():
            packets[way] = f"`{offered.repair[0]}`" if offered else ""
        sort = RECURRING if earlier else NEAR if failure.kind is None else UNRELATED
        for way, packet in packets.items():
            has_it = any(each.repair[0].removeprefix("Edited ") in packet for each in earlier)
            right[way][sort].append(has_it if earlier else not packet)
        if failure.repair:
            agent.append_messages(session, [tool(command) for command in failure.repair])
            mended[session] = failure
    return right


def main(lists: list[str]) -> None:
    print(f"| List | Asked by | {' | '.join(SORTS)} |\n|---|---|---|---|---|")
    with kept_vectors(), tempfile.TemporaryDirectory() as home, Brain(home) as brain:
        for name in lists:
            for way, right in run(brain, name).items():
                cells = (f"{sum(right[sort])} of {len(right[sort])}" for sort in SORTS)
                print(f"| {name} | {way} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main(sys.argv[1:] or list(LISTS))
