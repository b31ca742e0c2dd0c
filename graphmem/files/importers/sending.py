"""From a reader to the brain, in batches. The brain never opens a caller's files."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TypeVar

from graphmem.core.operation import Performer
from graphmem.files.importers.findings import (
    Brought,
    Document,
    Failure,
    Finding,
    Holdings,
    Intake,
    Omission,
    Statement,
    Turn,
)
from graphmem.files.importers.inventory import Inventory
from graphmem.files.importers.reading import Reading
from graphmem.files.importers.receiving import MOST_FINDINGS, import_findings
from graphmem.files.workspace.files import MOST_FILES
from graphmem.gate.secrets import mask_secrets
from graphmem.model.nodes import digest
from graphmem.model.progress import Progress
from graphmem.model.scopes import scope_of
from graphmem.sessions.log import gist
from graphmem.text.frames import without_frames

_BATCH_CHARACTERS = 1_000_000

Counted = TypeVar("Counted", Brought, Omission, Failure)


def send(brain: Performer, reading: Reading, agent: str, dry_run: bool, progress: Progress) -> Intake:
    def receive(batch: list[Finding], **more: object) -> Intake:
        findings = [finding.model_dump() for finding in batch]
        return brain.perform(import_findings, {"findings": findings, "agent": agent, "dry_run": dry_run, **more})

    report, done = receive([]), 0  # a caller who may not import hears so before anything is read
    inventories: list[Inventory] = []
    for batch in _batches(_once(_findings(reading, report, inventories))):
        progress("Importing", done, None)
        report.take(receive(batch))
        report.left_out = _summed(report.left_out)
        done += len(batch)
    if inventories:  # last, and all at once, since an entry may have moved to another file
        report.take(receive([], inventories=[each.model_dump() for each in inventories]))
    progress("Importing", done, done)
    turns = [item for item in report.items if item.kind == "turn"]
    report.items = [item for item in report.items if item.kind != "turn"] + _summed(turns)
    report.left_out, report.failed = _summed(report.left_out), _summed(report.failed)
    return report


def _findings(reading: Reading, report: Intake, inventories: list[Inventory]) -> Iterator[Finding]:
    """Yield the findings, and put all else that a reader says in the report or among the inventories."""
    own_scope = scope_of("agent", report.agent)
    for each in reading:
        if isinstance(each, Failure):
            report.failed.append(each)
        elif isinstance(each, Omission):
            report.left_out.append(each)
        elif isinstance(each, Holdings):
            held, dropped = ([found.identity(own_scope) for found in part] for part in (each.held, each.gone))
            inventories.append(
                Inventory(where=mask_secrets(each.where), origin=each.origin, held=held, dropped=dropped)
            )
        elif isinstance(each, Finding):
            yield each


def _once(findings: Iterable[Finding]) -> Iterator[Finding]:
    """What a source holds twice is sent once, or a dry run would count it twice. A session may repeat itself."""
    said: Counter[str] = Counter()
    sent: set[str] = set()
    for finding in findings:
        match finding:
            case Turn():
                text = without_frames(finding.text).strip()
                said[words := digest(finding.where, finding.session, gist(finding.role, text))] += 1
                finding.nth = said[words]
                key = digest(finding.session, finding.role, text, str(finding.nth))
            case Statement():
                key = digest(finding.text)
            case Document():
                key = digest(finding.origin, finding.file.path)
            case _:
                key = digest(finding.origin, finding.gene.name)
        if key not in sent:
            sent.add(key)
            yield finding


def _batches(findings: Iterable[Finding]) -> Iterator[list[Finding]]:
    batch: list[Finding] = []
    size = 0
    for finding in findings:
        most = MOST_FINDINGS if isinstance(finding, Turn) else MOST_FILES
        if batch and (len(batch) >= most or size + finding.size > _BATCH_CHARACTERS):
            yield batch
            batch, size = [], 0
        batch.append(finding)
        size += finding.size
    if batch:
        yield batch


def _summed(entries: list[Counted]) -> list[Counted]:
    first: dict[tuple[object, ...], Counted] = {}
    for entry in entries:
        kept = first.setdefault(tuple(value for name, value in entry if name != "count"), entry)
        kept.count += entry.count if kept is not entry else 0
    return list(first.values())
