"""The kinds' models describe what is really stored. A node that did not fit its model would be hidden as damaged."""

import pytest

from graphmem import Brain
from graphmem.backups import disk
from graphmem.core.checked_store import is_sound
from graphmem.demo import load_demo
from graphmem.features import KINDS
from graphmem.model.nodes import Node
from graphmem.model.progress import silent
from graphmem.store.port import FORMAT, Entry
from tests.backups.formats import BACKUP, FORMAT_1


def fixed_props(node):
    """Leave out compaction's cursors, which are named after its steps at run time."""
    has_cursors = node.address == ("system", "receipt", "compaction")
    return [name for name, value in node.props.items() if not (has_cursors and isinstance(value, int))]


def check_against_models(records):
    nodes = [each.node if isinstance(each, Entry) else each for each in records if isinstance(each, Node | Entry)]
    models = {kind: kind.model.__annotations__ for kind in KINDS.all}
    assert len({node.kind for node in nodes}) > 15
    assert [node for node in nodes if not is_sound(KINDS, node)] == []
    assert {(node.kind, prop) for node in nodes for prop in fixed_props(node) if prop not in models[node.kind]} == set()


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_the_nodes_of_each_format_fit_their_models(number):
    with disk.reading(FORMAT_1.with_name(f"format-{number}") / BACKUP.name) as reader:
        check_against_models(reader.records())


def test_the_nodes_of_the_demo_fit_their_models():
    with Brain() as brain:
        load_demo(brain, silent)
        with brain._store.dump() as (_, records):
            check_against_models(records)
