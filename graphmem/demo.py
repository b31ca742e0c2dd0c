"""The demo: a small team's brain, and a morning's work by its agents."""

from graphmem.brain import Brain
from graphmem.progress import Progress
from graphmem.shipped import shipped
from graphmem.workspace.batches import await_vectors

_PROPOSED_GENE = """
## Gene: QuarantineFlakyTests
**SIGNALS**: a test fails now and then, flaky test in CI, 测试时好时坏, 偶发的测试失败
**STRATEGY**: Rerun it alone twenty times to get a failure rate. Quarantine it with a ticket, then fix the cause.
**CONSTRAINTS**: AVOID: adding a retry to make it pass
"""


def load_demo(brain: Brain, progress: Progress) -> None:
    """Once: what people then change in it stays."""
    if "codex" in {agent.name for agent in brain.list_agents().agents}:
        return
    brain.add_starter_genes()
    brain.import_folder(shipped("examples") / "demo", progress=progress)
    for name in ("claude", "hermes", "codex"):
        brain.add_agent(name)
    brain.acting("claude").remember("The staging database is refreshed from production every Sunday night.")
    brain.acting("hermes").remember("搜索服务的同义词表每周三由林梅审核。")
    brain.set_profile("Lanternfish is Ana (billing), Mei (search) and Tom (infrastructure). They want short answers.")
    brain.remember("Never run a migration against production without Tom's review.", pinned=True)
    brain.acting("claude", project="billing").update_handoff(
        goal="Retry failed charges safely", done=["Derive keys from the invoice"], next=["Backfill old keys"]
    )
    brain.acting("codex").put_genes(_PROPOSED_GENE)
    await_vectors(brain.stats, progress)
