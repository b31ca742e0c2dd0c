"""What waits for the owner: agents' changes to what steers others, and statements that conflict."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from graphmem.core.context import Context
from graphmem.core.draft import Draft
from graphmem.core.operation import operation
from graphmem.errors import Conflict, NotFound
from graphmem.genes import tuning_edits
from graphmem.genes.formats import write_genes
from graphmem.genes.model import GENE, ROUTE
from graphmem.genes.operations import gene_of
from graphmem.genes.routes import route_of
from graphmem.genes.routing_table import write_routes
from graphmem.model.arguments import Name
from graphmem.model.links import Link, LinkType
from graphmem.model.nodes import PROPOSAL, Address, Node, Status, digest
from graphmem.model.scopes import reach
from graphmem.pages.model import DOCUMENTS
from graphmem.review.model import Proposal, Proposals, Settled, Verdict
from graphmem.skills.model import SKILL
from graphmem.skills.operations import files_of
from graphmem.statements import rules
from graphmem.statements.filing import CONFIRMED, supersede
from graphmem.statements.model import RULE
from graphmem.store.port import Filter, Store
from graphmem.text.form_values import distinct


@operation("GET /v1/proposals", "writer")
def list_proposals(ctx: Context) -> Proposals:
    """The proposals that wait, oldest first: for an owner, those of every project; for others, their own."""
    waiting, view = _waiting(ctx, None), ctx.draft(ctx.store.head())
    subjects = _subjects(ctx, waiting)
    view.load(_places(waiting))
    return Proposals(proposals=[_shown(view, each, subjects) for each in waiting if not _is_moot(each, subjects)])


@operation("POST /v1/proposals/settle", "owner")
def settle_proposals(
    ctx: Context,
    ids: Annotated[list[Name], Field(min_length=1, max_length=1000)],
    verdict: Annotated[Verdict, Field(description="Of a conflict, `accept` keeps the new and `reject` the old.")],
) -> Settled:
    """Accept or reject proposals, all in one Change. `keep_both` is for conflicts, and rejects any other proposal."""

    def plan(draft: Draft) -> Settled:
        waiting = _waiting(ctx, ids)
        if unknown := set(ids) - {proposal.id for proposal in waiting}:
            raise NotFound(f"No proposal waits under the id {min(unknown)}. `graphmem review` lists them.")
        subjects, settled = _subjects(ctx, waiting), Settled()
        draft.load(_places(waiting))
        for proposal in waiting:
            subjects |= draft.saved
            if verdict == "accept" and _is_stale(draft, proposal, subjects):
                settled.stale.append(proposal.id)
                continue
            if "new" in proposal.props:
                _settle_statement(ctx, draft, proposal, subjects, verdict)
            elif proposal.props["type"] == "tuning":
                tuning_edits.settle_run(draft, proposal.props["run"], accept=verdict == "accept")
            elif verdict == "accept":
                _apply(draft, proposal, subjects)
            draft.amend(proposal, Status.SETTLED, props={"verdict": verdict})
            both = verdict == "keep_both" and proposal.props["type"] == "conflict"
            (settled.kept_both if both else settled.accepted if verdict == "accept" else settled.rejected).append(
                proposal.id
            )
        return settled

    return ctx.commit(plan)


def _waiting(ctx: Context, ids: list[str] | None) -> list[Node]:
    found = ctx.store.find(Filter(kinds=[PROPOSAL], statuses=[Status.ACTIVE], ids=ids), order="created_at")
    caller = ctx.caller
    return [
        each
        for each in found
        if caller.may_use(each.scope) and (caller.has_role("owner") or each.author == caller.name)
    ]


def _subjects(ctx: Context, proposals: list[Node]) -> dict[str, Node]:
    about = ctx.store.links([proposal.id for proposal in proposals], "out", [LinkType.ABOUT])
    found = ctx.store.find(Filter(ids=[link.target for link in about]))
    return {node.id: node for node in found if ctx.caller.may_use(node.scope)}


def _places(proposals: list[Node]) -> list[Address]:
    """Where they would put a node: what is there now is fetched for all of them at once."""
    return [Node.from_flat(json.loads(each.text)).address for each in proposals if each.props["type"] == "change"]


def _is_stale(draft: Draft, proposal: Node, subjects: Mapping[str, Node]) -> bool:
    if "new" in proposal.props:
        ids = [proposal.props["new"], *proposal.props["against"]]
        return digest(*(subjects[each].text if each in subjects else "" for each in ids)) != str(proposal.props["said"])
    if proposal.props["type"] == "link":
        link = Link(**json.loads(proposal.text))
        return not {link.source, link.target} <= subjects.keys()
    if proposal.props["type"] == "tuning":
        return not tuning_edits.is_waiting(draft, proposal.props["run"])
    if proposal.props["type"] == "warning":
        return not ((gene := subjects.get(proposal.props["gene"])) and gene.active)
    node = Node.from_flat(json.loads(proposal.text))
    current = _current(draft, node, subjects)
    return (current.version if current else 0) != node.version - 1


def _current(draft: Draft, proposed: Node, subjects: Mapping[str, Node]) -> Node | None:
    """A page and a crystal cannot share a slug."""
    kinds = DOCUMENTS if proposed.kind in DOCUMENTS else [proposed.kind]
    in_its_place = (draft.current((proposed.scope, kind, proposed.key)) for kind in kinds)
    return subjects.get(proposed.id) or next(filter(None, in_its_place), None)


def _apply(draft: Draft, proposal: Node, subjects: Mapping[str, Node]) -> None:
    if proposal.props["type"] == "link":
        link = Link(**json.loads(proposal.text))
        after = None if proposal.props["remove"] else link
        draft.relink(subjects[link.source], subjects[link.target], draft.link_at(link), after)
    elif proposal.props["type"] == "warning":
        gene = _warned(subjects[proposal.props["gene"]], proposal)
        draft.save(gene, author=gene.author)
    else:
        node = Node.from_flat(json.loads(proposal.text))
        draft.save(node, was=_current(draft, node, subjects), author=node.author)


def _warned(gene: Node, proposal: Node) -> Node:
    """A warning is added to the gene as it is by then, so that several can wait at once."""
    return replace(gene, props={**gene.props, "constraints": distinct([*gene.props["constraints"], proposal.text])})


def _is_moot(proposal: Node, subjects: Mapping[str, Node]) -> bool:
    """Its statement has been forgotten or superseded meanwhile."""
    new = subjects.get(proposal.props.get("new", ""))
    return "new" in proposal.props and not (new and new.status in (Status.ACTIVE, Status.PROPOSED) and not new.expired)


def _settle_statement(
    ctx: Context, draft: Draft, proposal: Node, subjects: Mapping[str, Node], verdict: Verdict
) -> None:
    if _is_moot(proposal, subjects):
        return
    new = subjects[proposal.props["new"]]
    if verdict == "reject" or (verdict, proposal.props["type"]) == ("keep_both", "rule"):
        draft.amend(new, Status.DELETED)
        return
    replaced = [subjects[old] for old in proposal.props["replaces"] if verdict == "accept" and old in subjects]
    if new.kind == RULE:
        present = [draft.saved.get(rule.id, rule) for rule in rules.stored_rules(ctx, reach(new.scope))]
        in_force = [rule for rule in present if rule.active and not rule.expired]
        if (going := rules.to_make_room(in_force, new, [old.id for old in replaced])) is not None:
            raise Conflict(f"Nothing was settled. {rules.full_advice(going)}")
    new = draft.amend(new, Status.ACTIVE, props=CONFIRMED | ({"replaces": []} if verdict == "keep_both" else {})).node
    for old in (each for each in replaced if each.active):
        supersede(draft, new, old)


def _shown(draft: Draft, proposal: Node, subjects: Mapping[str, Node]) -> Proposal:
    standing: list[Node | None] = []
    if "new" in proposal.props:
        standing = [subjects.get(old) for old in proposal.props["against"]]
        after = _as_text(draft.store, subjects[proposal.props["new"]])
    elif proposal.props["type"] == "link":
        after = json.loads(proposal.text)["props"]["context"]
    elif proposal.props["type"] == "tuning":
        after = proposal.text
    elif proposal.props["type"] == "warning":
        gene = subjects.get(proposal.props["gene"])
        standing, after = [gene], _as_text(draft.store, gene and _warned(gene, proposal))
    else:
        node = Node.from_flat(json.loads(proposal.text))
        standing, after = [_current(draft, node, subjects)], _as_text(draft.store, node)
    before = "\n".join(_as_text(draft.store, each) for each in standing)
    shown = {"summary": proposal.name, "before": before, "after": after, "stale": _is_stale(draft, proposal, subjects)}
    return Proposal.model_validate({**proposal.flat(), **shown, "subjects": [each.flat() for each in standing if each]})


def _as_text(store: Store, node: Node | None) -> str:
    if not node or node.status == Status.DELETED:
        return ""
    if node.kind == GENE:
        return write_genes([gene_of(node)])
    if node.kind == ROUTE:
        return write_routes([route_of(node)])
    if node.kind == SKILL:
        return "\n".join([node.text, *(f"--- {file.path}\n{file.content}" for file in files_of(store, node))])
    beside = {
        name: node.props[name] for name in ("added_tags", "pinned", "expires_at", "dropped") if node.props.get(name)
    }
    return "\n".join([node.text, *(f"({name.replace('_', ' ')}: {value})" for name, value in beside.items())])
