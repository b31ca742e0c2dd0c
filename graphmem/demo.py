"""Builds the demo: a small team's brain, and a morning's work by its agents."""

from graphmem.brain import Brain
from graphmem.files.workspace.batches import await_vectors
from graphmem.local.shipped import shipped
from graphmem.model.progress import Progress
from graphmem.statements.replies import Remembered

_PROPOSED_GENE = """
## Gene: QuarantineFlakyTests
**SIGNALS**: a test fails now and then, flaky test in CI, 测试时好时坏, 偶发的测试失败
**STRATEGY**: Rerun it alone twenty times to get a failure rate. Quarantine it with a ticket, then fix the cause.
**CONSTRAINTS**: AVOID: adding a retry to make it pass
"""
_STRATEGY = "When an invoice total looks wrong, replay its ledger entries before you read any code."
_TASKS_THAT_IT_SOLVED = (
    "Explain the gap on invoice 4471",
    "Find the bakery's missing refund",
    "Check March's VAT total",
)
_ASKED = {
    "claude": ("issue a refund for order 8812", "retry a failed payment", "deploy to production", "给客户退款"),
    "hermes": ("the disk is full", "线上出故障了", "delete old build artifacts", "ship the weekly release"),
    "codex": ("write a database migration", "fix a rounding error in tax", "调整搜索排序", "cut a release"),
}


def load_demo(brain: Brain, progress: Progress) -> None:
    """Fill a brain with the demo, unless it has it already. So what people then change in it stays."""
    if "codex" in {agent.name for agent in brain.list_agents().agents}:
        return
    brain.add_starter_genes()
    brain.import_folder(shipped("examples") / "demo", progress=progress)
    for name in _ASKED:
        brain.add_agent(name)
    brain.set_profile("Lanternfish is Ana (billing), Mei (search) and Tom (infrastructure). They want short answers.")
    brain.remember("Never run a migration against production without Tom's review.", pinned=True)
    await_vectors(brain.stats, progress)
    _leave_work_to_review(brain)
    _write_down_the_morning(brain)
    _introduce_a_colleague(brain)
    for name, messages in _ASKED.items():
        for message in messages:
            brain.acting(name).recall(message)


def _leave_work_to_review(brain: Brain) -> None:
    """Leave one proposal of each type: a conflict, a gene, a warning, a promotion and a run of tuning."""
    claude, codex = brain.acting("claude", project="billing"), brain.acting("codex")
    _state(brain, "The payment provider times out after 30 seconds.")
    _state(codex, "The payment provider times out after 60 seconds.")
    codex.put_genes(_PROPOSED_GENE)
    lesson = "Never backfill the invoices table in one transaction."
    codex.complete_task("Write a database migration for invoice numbers", "failure", lessons=[lesson])
    for task in _TASKS_THAT_IT_SOLVED:
        claude.complete_task(task, "success", strategies=[_STRATEGY])
    brain.put_cases((shipped("examples") / "demo_cases.txt").read_text("utf-8"))
    brain.tune()


def _write_down_the_morning(brain: Brain) -> None:
    claude, hermes = brain.acting("claude"), brain.acting("hermes")
    claude.remember("The staging database is refreshed from production every Sunday night.")
    hermes.remember("搜索服务的同义词表每周三由林梅审核。")
    first = _state(hermes, "The status page is served on port 8080.")
    _state(hermes, "The status page is served on port 8090.", replaces=first.id)
    hermes.remember("Running the tests now...")
    claude.remember("好的，收到")
    page = claude.get_page("services/billing")
    retries = "owns it.\n\nA failed charge is retried three times within a day, always under the same key."
    claude.put_page(page.slug, page.content.replace("owns it.", retries), reasons=["stable_fact"])
    claude.acting(project="billing").update_handoff(
        goal="Retry failed charges safely", done=["Derive keys from the invoice"], next=["Backfill old keys"]
    )


def _introduce_a_colleague(brain: Brain) -> None:
    """Make two subjects that have no file, with an alias, a change of owner and a typed link."""
    claude, hermes = brain.acting("claude"), brain.acting("hermes")
    before = _state(claude, "Checkout is owned by Tom Okafor.", "project/Checkout")
    _state(claude, "Checkout is owned by Priya.", "person/Priya", replaces=before.id)
    _state(hermes, "Priya works from Leeds.")
    hermes.set_aliases("Checkout", ["结算页"])
    hermes.add_link("Priya", "people/ana-duarte", "reports_to")


def _state(who: Brain, fact: str, *about: str, replaces: str | None = None) -> Remembered:
    replaced = [replaces] if replaces else []
    return who.remember(
        fact, layer="knowledge", scope="shared", reasons=["stable_fact"], about=list(about), replaces=replaced
    )
