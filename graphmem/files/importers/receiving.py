"""The brain's side of an import: findings are masked, made into nodes, and committed scope by scope."""

import posixpath
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Annotated

from pydantic import Field

from graphmem.agents import accounts
from graphmem.agents.model import AGENT
from graphmem.core.context import Context
from graphmem.core.operation import operation
from graphmem.errors import GraphmemError
from graphmem.files.importers.findings import Document, Failure, Finding, Intake, Omission, SharedGene, Statement, Turn
from graphmem.files.importers.inventory import Inventory, reconcile
from graphmem.files.importers.receipts import Parcel, file_parcels
from graphmem.files.importers.turns import file_turns, prepare_turns
from graphmem.files.workspace.privacy import screen
from graphmem.gate.secrets import find_secrets, mask_secrets
from graphmem.genes.operations import gene_node
from graphmem.model.arguments import DryRun
from graphmem.model.names import LONGEST_SLUG, path_key
from graphmem.model.nodes import digest
from graphmem.model.scopes import SHARED, Caller, is_private, parse_scope, scope_of
from graphmem.pages.documents import document_node
from graphmem.skills.model import SkillFile
from graphmem.skills.operations import skill_nodes
from graphmem.skills.skill_format import SKILL_FILE
from graphmem.statements.filing import short_key, statement_node
from graphmem.statements.remember import KINDS
from graphmem.store.port import Filter
from graphmem.text.frames import without_frames
from graphmem.text.words import fold

MOST_FINDINGS = 1000

Mask = Callable[..., str]


@operation("POST /v1/findings", "owner", gated=True)
def import_findings(
    ctx: Context,
    findings: Annotated[list[Annotated[Finding, Field(discriminator="kind")]], Field(max_length=MOST_FINDINGS)],
    agent: Annotated[accounts.AgentName, Field(description="Whose the private things are. It is added if need be.")],
    *,
    inventories: Annotated[
        list[Inventory] | None, Field(description="What each file holds. What has left one is forgotten.")
    ] = None,
    dry_run: DryRun = False,
) -> Intake:
    """Import a batch of what another program remembered. What was imported once is never added again."""
    ctx, report = replace(ctx, retry=None), Intake(agent=fold(agent))
    own_scope = scope_of("agent", agent)
    parcels: dict[str, list[Parcel]] = defaultdict(list)
    turns = []
    for finding in findings:
        finding = finding.model_copy(update={"where": mask_secrets(finding.where)})
        mask = partial(_masked, report, finding.where)
        try:
            if isinstance(finding, Turn):
                turns.append(finding.model_copy(update={"text": mask(without_frames(finding.text)).strip()}))
            else:
                parcel = _parcel(ctx, finding, own_scope, mask, report)
                parcels[parcel.node.scope].append(parcel)
        except GraphmemError as error:
            report.failed.append(Failure(where=finding.where, cause=error.detail))

    own = replace(ctx, caller=_agent(ctx, report, dry_run)) if turns or inventories or own_scope in parcels else ctx
    for scope, group in parcels.items():  # a Change has one scope
        writer = own if scope == own_scope else ctx
        report.take(writer.commit(partial(file_parcels, writer, parcels=group), dry_run=dry_run, bulk=True))
    if turns:
        sessions = prepare_turns(own, turns, report)
        report.take(own.commit(partial(file_turns, sessions=sessions), dry_run=dry_run, bulk=True))
    if inventories:
        report.take(own.commit(partial(reconcile, inventories=inventories), dry_run=dry_run, bulk=True))
    return report


def _agent(ctx: Context, report: Intake, dry_run: bool) -> Caller:
    """What is private is written as its agent, which can then undo it. One that was revoked stays so."""
    for node in ctx.store.find(Filter(kinds=[AGENT], keys=[report.agent])):
        return accounts.as_caller(node)
    report.new_agent = True
    if dry_run:
        return Caller("", report.agent, "writer", ())
    return accounts.by_name(ctx.store, accounts.enrol(ctx, report.agent).name)


def _masked(report: Intake, where: str, text: str, under: str = "") -> str:
    if not (found := find_secrets(text, under=under)):
        return text
    report.masked[where] = report.masked.get(where, 0) + len(found)
    return mask_secrets(text, under=under)


def _parcel(
    ctx: Context, finding: Document | SharedGene | Statement, own_scope: str, mask: Mask, report: Intake
) -> Parcel:
    match finding:
        case Document():
            return _document(ctx, finding, own_scope, mask, report)
        case SharedGene():
            fields = {
                name: mask(value) if isinstance(value, str) else list(map(mask, value)) for name, value in finding.gene
            }
            node = gene_node(finding.gene.model_copy(update=fields), SHARED)
            return Parcel(finding.where, digest(finding.origin, node.key), node)
        case Statement():
            text = mask(finding.text)
            node = statement_node(ctx, KINDS[finding.layer], text, own_scope)
            folder = posixpath.dirname(node.key)
            node = replace(node, key=posixpath.join(folder, short_key(text)))
            bare = finding.bare and digest(own_scope, mask_secrets(finding.bare))
            return Parcel(finding.where, finding.identity(own_scope), node, at=finding.at, bare=bare)


def _document(ctx: Context, document: Document, own_scope: str, mask: Mask, report: Intake) -> Parcel:
    file, asked = document.file, document.file.scope or SHARED
    scope = parse_scope(asked) if asked.startswith("agent:") else ctx.caller.scope(asked)
    scope = own_scope if scope == ctx.caller.own_scope and ":" not in asked else scope
    hidden = document.dropped
    if not is_private(scope):
        screened = screen(file)
        if screened.public:
            file, hidden = screened.public, "\n".join(filter(None, [hidden, screened.private]))
            report.left_out += [Omission(where=document.where, cause=each.cause) for each in screened.left_out]
        else:
            scope = own_scope
    path, text, identity = mask_secrets(file.path), mask(file.text, file.path), document.identity(own_scope)
    folder, name = posixpath.split(path)
    if name == SKILL_FILE:
        files = [_masked_file(each, mask) for each in file.attachments]
        skill, *parts = skill_nodes(text, files, scope, posixpath.basename(folder))
        return Parcel(document.where, identity, skill, parts, hidden=hidden)
    stem = posixpath.splitext(path)[0]
    slug = path_key(stem)[: LONGEST_SLUG - 7].strip("/-.") or "untitled"
    kept = {"path": path, "digest": digest(text), "encoding": file.encoding, "newline": file.newline}
    page = document_node(ctx.read(text), text, slug=slug, scope=scope, title=posixpath.basename(stem), kept=kept)
    return Parcel(document.where, identity, page, hidden=hidden)


def _masked_file(file: SkillFile, mask: Mask) -> SkillFile:
    data = file.as_bytes()
    text = data.decode(errors="replace") if b"\0" not in data else ""
    masked, file = mask(text, file.path), file.model_copy(update={"path": mask_secrets(file.path)})
    return file if masked == text else file.model_copy(update={"content": masked, "encoding": "text"})
