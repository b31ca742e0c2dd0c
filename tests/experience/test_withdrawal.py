"""Taking back a repair."""

import pytest

from tests.experience.test_repairs import MENDED, NO_YAML
from tests.experience.turns import tool, user


@pytest.mark.parametrize("mend", [MENDED[1:], [tool("uv run python run.py")]], ids=["steps", "stand-in"])
@pytest.mark.parametrize("by", ["forget", "feedback"])
def test_a_withdrawn_repair_goes_at_once_and_takes_its_strategy(embedded, by, mend):
    for task in ("Run the report", "Export last month's orders"):
        embedded.append_messages(task, [user(task), MENDED[0], *mend])
        done = embedded.complete_task(task, "success", session_id=task)
    (strategy,) = done.strategies
    packet = embedded.recall(NO_YAML)
    (repair,) = (item for item in packet.items if item.section == "repair")
    if by == "forget":
        embedded.forget(repair.id)
    else:
        embedded.feedback(packet_id=packet.id, verdict="wrong")
    assert (embedded.recall(NO_YAML).items, embedded.warn("python run.py").warnings) == ([], [])

    embedded.restore_memory(strategy.id)
    embedded.compact()
    assert [each.id for each in embedded.list_strategies().strategies] == [strategy.id]
