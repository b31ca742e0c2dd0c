"""What routing keeps between calls."""

import pytest

from graphmem import Brain
from graphmem.routing.routing_index import RoutingIndex

GENE = "## Gene: {}\n**SIGNALS**: the disk is full\n**STRATEGY**: Find the largest folders first.\n"


@pytest.fixture
def brain(apart, tmp_path):
    with Brain(tmp_path / "home", model="none") as brain:
        yield brain


def test_a_write_between_the_steps_of_a_route_leaves_nothing_stale(brain):
    brain.put_genes(GENE.format("FreeDiskSpace"))
    ctx = brain._own_call("route")
    before = RoutingIndex.of(ctx, ["shared"])
    brain.forget(brain.route("the disk is full").genes[0].id)
    before.scorers(ctx)
    assert brain.route("the disk is full").genes == []
