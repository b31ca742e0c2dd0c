"""Lists and settles what waits for the owner: agents' changes to what steers others, and statements that conflict."""

import json
from collections.abc import Mapping
from typing import Annotated

from pydantic import Field

from graphmem.core.context import Context
from graphmem.core.draft import Draft
from graphmem.core.history import versions
from graphmem.core.operation import operation
from graphmem.errors import NotFound
from graphmem.genes import tuning_edits
from graphmem.genes.formats import write_genes
from graphmem.genes.links import with_lists
from graphmem.genes.model import GENE, ROUTE
from graphmem.genes.operations import gene_of
from graphmem.genes.routes import route_of
from graphmem.genes.routing_table import write_routes
from graphmem.model.arguments import FULL_PAGE, Limit, Name, Offset, page_of
from graphmem.model.links import Link, LinkType
from graphmem.model.nodes import PROPOSAL, Address, Node, ProposalProps, Status, is_kind
from graphmem.pages.model import DOCUMENTS
from graphmem.review.changes import says_the_same
from graphmem.review.conflicts import Dispute, Known
from graphmem.review.model import Proposal, Proposals, Settled, Verdict
from graphmem.skills.model import SKILL
from graphmem.skills.operations import files_of
from graphmem.statements.model import IDENTITY, PROFILE, RULE
from graphmem.store.port import Filter, Store
from graphmem.text.form_values import distinct

_PROPS_SHOWN = ("added_tags", "pinned", "expires_at", "dropped")  # below a text, since they are proposed too
# Rejecting a conflict means "keep the known". Once that has gone, the question is another, and so is its id.
_ENDED = "-ended"


@operation("GET /v1/proposals", "writer")
def list_proposals(ctx: Context, *, limit: Limit = FULL_PAGE, offset: Offset = 0) -> Proposals:
    """The proposals that wait, oldest first: for an owner, those of every project; for others, their own."""
    waiting, view = _waiting(ctx, None), ctx.draft(ctx.store.head())
    subjects = _subjects(ctx, waiting)
    shown = page_of(live := [each for each in waiting if not _is_moot(each, subjects)], limit, offset)
    view.load(_addresses(shown))
    return Proposals(proposals=[_described(view, each, subjects) for each in shown], total=len(live))


@operation("POST /v1/proposals/settle", "owner")
def settle_proposals(
    ctx: Context,
    ids: Annotated[list[Name], Field(min_length=1, max_length=1000)],
    verdict: Annotated[Verdict, Field(description="Of a conflict, `accept` keeps the new and `reject` the old.")],
) -> Settled:
    """Accept or reject proposals, all in one Change. `keep_both` is for conflicts, and rejects any other proposal."""

    def plan(draft: Draft) -> Settled:
        given = {each.removesuffix(_ENDED): each for each in ids}
        waiting = _waiting(ctx, list(given))
        if unknown := given.keys() - {proposal.id for proposal in waiting}:
            raise NotFound(f"No proposal waits under the id {min(unknown)}. `graphmem review` lists them.")
        subjects, settled = _subjects(ctx, waiting), Settled()
        draft.load(_addresses(waiting))
        # Of two versions of one node, the newer goes first, and so leaves the older out of date.
        edits = [each for each in reversed(waiting) if each.props["type"] == "change"]
        for proposal in (*edits, *(each for each in waiting if each.props["type"] != "change")):
            subjects |= draft.saved
            named = given[proposal.id]
            if _is_moot(proposal, subjects) or (verdict == "reject" and named != _listed_id(proposal, subjects)):
                settled.withdrawn.append(named)
                continue
            if verdict == "accept" and _is_stale(draft, proposal, subjects):
                settled.stale.append(named)
                continue
            answer: Verdict = "reject" if verdict == "keep_both" and proposal.props["type"] != "conflict" else verdict
            if "new" in proposal.props:
                settled.to_edit += Dispute.of(proposal, subjects).settle(ctx, draft, answer)
            elif proposal.props["type"] == "tuning":
                tuning_edits.settle_run(draft, proposal.props["run"], accept=verdict == "accept")
            elif verdict == "accept":
                _apply(draft, proposal, subjects)
            draft.amend(proposal, Status.SETTLED, props={"verdict": verdict})
            lists = {"accept": settled.accepted, "reject": settled.rejected, "keep_both": settled.kept_both}
            lists[answer].append(named)
        return settled

    return ctx.commit(plan)


def _waiting(ctx: Context, ids: list[str] | None) -> list[Node[ProposalProps]]:
    """Find the waiting proposals, or those with these ids: for an owner all in its scopes, and for others their own."""
    found = ctx.find_everywhere(Filter(kinds=[PROPOSAL], statuses=[Status.ACTIVE], ids=ids), order="created_at")
    caller = ctx.caller
    return [
        each
        for each in found
        if caller.may_use(each.scope) and (caller.has_role("owner") or each.author == caller.name)
    ]


def _subjects(ctx: Context, proposals: list[Node[ProposalProps]]) -> dict[str, Node]:
    """Find the nodes that these proposals are about and that the caller may see, by id."""
    about = ctx.store.links([proposal.id for proposal in proposals], "out", [LinkType.ABOUT])
    found = ctx.find_everywhere(Filter(ids=[link.target for link in about]))
    return {node.id: node for node in found if ctx.caller.may_use(node.scope)}


def _addresses(proposals: list[Node[ProposalProps]]) -> list[Address]:
    """List the addresses at which proposals would save a node, so that what is there can be fetched in one trip."""
    return [_proposed_node(each).address for each in proposals if each.props["type"] == "change"]


def _proposed_node(proposal: Node[ProposalProps]) -> Node:
    """Read the node that a proposal of the type `change` would save."""
    return Node.from_flat(json.loads(proposal.text))


def _is_stale(draft: Draft, proposal: Node[ProposalProps], subjects: Mapping[str, Node]) -> bool:
    """Say whether what a proposal would change has changed since it was made."""
    if "new" in proposal.props:
        return Dispute.of(proposal, subjects).is_stale
    if proposal.props["type"] == "link":
        link = Link(**json.loads(proposal.text))
        return not {link.source, link.target} <= subjects.keys()
    if proposal.props["type"] == "tuning":
        return not tuning_edits.is_waiting(draft, proposal.props["run"])
    if proposal.props["type"] == "warning":
        return not ((gene := subjects.get(proposal.props["gene"])) and gene.active)
    node = _proposed_node(proposal)
    current = _current(draft, node, subjects)
    if (current.version if current else 0) == node.version - 1:
        return False
    if not current or node.version == 1:
        return not current or current.status != Status.DELETED
    base = versions(draft.store, current.id).get(node.version - 1)  # an undo gives the old text a new version
    return not (base and says_the_same(base.node, current))


def _current(draft: Draft, proposed: Node, subjects: Mapping[str, Node]) -> Node | None:
    """Find the node that a proposed one would replace.

    That may be of another kind, since documents share their slugs.
    """
    kinds = DOCUMENTS if proposed.kind in DOCUMENTS else [proposed.kind]
    in_its_place = (draft.current((proposed.scope, kind, proposed.key)) for kind in kinds)
    return subjects.get(proposed.id) or next(filter(None, in_its_place), None)


def _apply(draft: Draft, proposal: Node[ProposalProps], subjects: Mapping[str, Node]) -> None:
    """Carry out an accepted proposal for a link, a warning or a node."""
    if proposal.props["type"] == "link":
        link = Link(**json.loads(proposal.text))
        after = None if proposal.props["remove"] else link
        draft.relink(subjects[link.source], subjects[link.target], draft.link_at(link), after)
    elif proposal.props["type"] == "warning":
        gene = _with_warning(subjects[proposal.props["gene"]], proposal)
        draft.save(gene, author=gene.author)
    else:
        node = _proposed_node(proposal)
        draft.save(node, was=_current(draft, node, subjects), author=node.author)


def _with_warning(gene: Node, proposal: Node[ProposalProps]) -> Node:
    """Add a proposed warning to the gene as it is now, so that several warnings can wait at once."""
    return with_lists(gene, {"constraints": distinct([*gene.listed("constraints"), proposal.text])})


def _is_moot(proposal: Node[ProposalProps], subjects: Mapping[str, Node]) -> bool:
    """Say whether a proposal about a statement has nothing left to decide. An undo may give it something again."""
    return "new" in proposal.props and not Dispute.of(proposal, subjects).is_open


def _listed_id(proposal: Node[ProposalProps], subjects: Mapping[str, Node]) -> str:
    return proposal.id + _ENDED * ("new" in proposal.props and Dispute.of(proposal, subjects).has_ended)


def _described(draft: Draft, proposal: Node[ProposalProps], subjects: Mapping[str, Node]) -> Proposal:
    """Describe a proposal for the owner, with the text that stands now and the text that is proposed."""
    standing: list[Node | None] = []
    shown: dict[str, object] = {"summary": proposal.name, "stale": _is_stale(draft, proposal, subjects)}
    if "new" in proposal.props:
        dispute = Dispute.of(proposal, subjects)
        standing, after = [each.node for each in dispute.known], _as_text(draft.store, dispute.new)
        shown["before"] = "\n".join(each.line or _as_text(draft.store, each.node) for each in dispute.known)
        shown["evidence"] = [*proposal.listed("evidence"), *map(_what_becomes_of, dispute.pages)]
        if dispute.has_ended:
            shown |= {
                "id": proposal.id + _ENDED,
                "type": "rule",
                "summary": "keep a statement whose conflict has ended",
            }
    elif proposal.props["type"] == "link":
        after = json.loads(proposal.text)["props"]["context"]
    elif proposal.props["type"] == "tuning":
        after = proposal.text
    elif proposal.props["type"] == "warning":
        gene = subjects.get(proposal.props["gene"])
        standing, after = [gene], _as_text(draft.store, gene and _with_warning(gene, proposal))
    else:
        node = _proposed_node(proposal)
        standing, after = [_current(draft, node, subjects)], _as_text(draft.store, node)
    shown.setdefault("before", "\n".join(_as_text(draft.store, each) for each in standing))
    shown |= {"after": after, "subjects": [each.flat() for each in standing if each and each.status != Status.DELETED]}
    return Proposal.model_validate({**proposal.flat(), **shown})


def _what_becomes_of(page: Known) -> str:
    if page.mended(page.line):
        return f"If you keep the new, it takes the place of this sentence in the page {page.node.key}."
    return f"If you keep the new, you must still edit the page {page.node.key} yourself."


def _as_text(store: Store, node: Node | None) -> str:
    """Write a node as the owner reads it in a proposal. A missing or deleted one is empty."""
    if not node or node.status == Status.DELETED:
        return ""
    if node.kind == GENE:
        return write_genes([gene_of(node)])
    if is_kind(node, ROUTE):
        return write_routes([route_of(node)])
    if is_kind(node, SKILL):
        return "\n".join([node.text, *(f"--- {file.path}\n{file.content}" for file in files_of(store, node))])
    # Of any other kind, every prop is shown, so that the owner never accepts what they have not seen.
    shown = _PROPS_SHOWN if node.kind in (*DOCUMENTS, RULE, IDENTITY, PROFILE) else node.props
    beside = {name: value for name in shown if (value := node.props.get(name))}
    return "\n".join([node.text, *(f"({name.replace('_', ' ')}: {value})" for name, value in beside.items())])
