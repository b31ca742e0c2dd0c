"""Report how much the brain holds, what the brief spends its tokens on, and which genes are used."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, Literal

from pydantic import Field

from graphmem.agents.accounts import as_caller
from graphmem.agents.model import AGENT
from graphmem.core.context import Context
from graphmem.core.operation import operation
from graphmem.explore.model import BriefUsage, GeneUsage, Stats, Usage
from graphmem.genes import definitions
from graphmem.genes.model import GENE
from graphmem.model.arguments import FULL_PAGE, Limit, Offset, Time, page_of
from graphmem.model.names import node_key
from graphmem.model.nodes import CHANGE, Node, Status
from graphmem.model.scopes import Caller
from graphmem.recall import session_state
from graphmem.recall.brief import build_brief
from graphmem.routing.model import CASE, CaseProps
from graphmem.store.port import Filter
from graphmem.text.tokens import count_tokens


@operation("GET /v1/usage")
def usage(ctx: Context, *, limit: Limit = FULL_PAGE, offset: Offset = 0) -> Usage:
    """Your brief against its budget, and genes by use and success: your own use, or for an owner all agents' sum."""
    counted = _counted_agents(ctx)
    uses = sum((Counter(session_state.read(replace(ctx, caller=each), "uses")) for each in counted), Counter[str]())
    scopes = [*ctx.caller.scopes, *(each.own_scope for each in counted)]
    cases = ctx.find_everywhere(Filter(kinds=[CASE], scopes=scopes, statuses=[Status.ACTIVE]), whole=False)
    right, wrong = _count_cases(ctx, cases, "expected"), _count_cases(ctx, cases, "wrong")
    genes = [
        GeneUsage(
            id=gene.id, name=gene.name, scope=gene.scope, uses=uses[gene.id], right=right[gene.id], wrong=wrong[gene.id]
        )
        for gene in definitions.visible(ctx, GENE)
    ]
    genes.sort(key=lambda gene: (-gene.uses, -gene.right))
    return Usage(brief=_brief_usage(ctx), genes=page_of(genes, limit, offset), total=len(genes))


def _counted_agents(ctx: Context) -> list[Caller]:
    """List the agents whose use is counted: all of them for an owner, or else only the caller."""
    everyone = ctx.caller.has_role("owner")
    return list(map(as_caller, ctx.find_everywhere(Filter(kinds=[AGENT])))) if everyone else [ctx.caller]


def _count_cases(ctx: Context, cases: Sequence[Node[CaseProps]], said: Literal["expected", "wrong"]) -> Counter[str]:
    """Count, by gene id, the cases that name a gene as `expected` or as `wrong`.

    Each name is resolved in its case's scopes, so a case about a private gene never counts for its namesake.
    """
    names = ctx.names()
    meant = (names.resolve(node_key(name), [GENE], case.props["scopes"]) for case in cases for name in case.props[said])
    return Counter(genes[0].id for genes in meant if genes)


def _brief_usage(ctx: Context) -> BriefUsage:
    """Build the brief, and count the tokens under each of its headings."""
    current = build_brief(ctx)
    _, *parts = current.rendered.rpartition("\n")[0].split("\n## ")
    sections = {part.partition("\n")[0]: count_tokens(f"## {part}\n") for part in parts}
    return BriefUsage(**dict(current), budget_tokens=ctx.settings.brief_tokens, sections=sections)


@operation("GET /v1/stats")
def stats(
    ctx: Context, *, since: Annotated[Time, Field(description="Count as pending only later writes.")] = None
) -> Stats:
    """Counts of what you can see, and what the brain runs on."""
    scopes, head = ctx.caller.scopes, ctx.store.head()
    active = partial(ctx.count, Filter(statuses=[Status.ACTIVE]))
    first = ctx.find_everywhere(Filter(kinds=[CHANGE], updated_after=since), order="seq", limit=1) if since else []
    pending = Filter(awaiting_vector=True, seq_after=(first[0].seq - 1 if first else head.seq) if since else None)
    return Stats(
        nodes=dict(sorted(ctx.memo.get(head.seq, ("stats", scopes), active).items())),  # it reads every node
        pending_embeddings=sum(ctx.count(pending).values()),
        store=ctx.store.name,
        model=head.model or None,
        notice=ctx.index.notice,
        format=head.format,
        demo=head.demo,
    )
