"""A few genes, and cases for whichever part of the split a test needs."""

from itertools import count, islice

from graphmem import Gene
from graphmem.genes.case_format import Case
from graphmem.routing.tuning.cases import case_node, part_of

GENES = [
    Gene(
        name="Release", signals=["publish a new version"], strategy="Tag it, then upload.", constraints=["skipping CI"]
    ),
    Gene(name="Backup", signals=["copy the database"], strategy="Dump it, and test the dump."),
    Gene(name="Migrate", signals=["alter the schema", "terraform"], strategy="Write the way back first."),
]
RITUAL = "perform the friday pumpkin ritual"


def cases(task, part, n, *expected, wrong=()):
    """Variants of a task that all fall in this part."""
    variants = (f"{task} {number}" for number in count(1))
    fitting = (each for each in variants if part_of(case_node(each, [], [], "shared", ())) == part)
    return [Case(task=each, expected=expected, wrong=wrong) for each in islice(fitting, n)]


def passing():
    """Enough for a run, with nothing to learn."""
    shares = {"held_in": 14, "held_out": 3, "sealed": 3}
    return [case for part, n in shares.items() for case in cases("copy the database", part, n, "Backup")]


def routed(agent, task):
    return [gene.name for gene in agent.route(task).genes]
