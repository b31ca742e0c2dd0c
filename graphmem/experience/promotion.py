"""Promotes an agent's strategy to long-term memory, and from there to a gene. The owner confirms each step."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count

from graphmem.agents.accounts import as_caller
from graphmem.agents.model import AGENT
from graphmem.core.context import Context
from graphmem.core.draft import Draft
from graphmem.core.operation import operation
from graphmem.errors import InvalidInput
from graphmem.experience.commits import commit_as
from graphmem.experience.episodes import ended_at
from graphmem.experience.gene_drafts import as_gene
from graphmem.experience.lessons import says_what_to_do, warnings_in, without_output
from graphmem.experience.model import WORLD_MODEL, EpisodeProps
from graphmem.experience.replies import Strategies, Strategy, WorldModel
from graphmem.experience.strategies import (
    RECENT_DAYS,
    RECENT_USES_FOR_GENE,
    SESSIONS_FOR_GENE,
    TASKS_FOR_PROMOTION,
    TrackRecord,
    baseline_episodes,
    restates,
    track_records,
)
from graphmem.gate.consent import propose_node
from graphmem.genes.lint import lint
from graphmem.genes.model import GENE, Gene
from graphmem.genes.operations import gene_node
from graphmem.model.arguments import FULL_PAGE, Limit, Offset, page_of
from graphmem.model.names import node_key, parse_slug
from graphmem.model.nodes import PROPOSAL, Kind, Node, ProposalProps, Status, digest, is_kind
from graphmem.model.scopes import SHARED, reach
from graphmem.pages.documents import document_node
from graphmem.pages.model import DOCUMENTS, PAGE
from graphmem.pages.notes import refuse_knowledge
from graphmem.sessions.own_experience import home_of, own
from graphmem.statements.filing import short_key
from graphmem.store.port import Filter
from graphmem.text.markdown.front_matter import split_front_matter

_TASKS_SHOWN = 5
_WORKED_IN = "\n\nIt worked in: "


@operation("GET /v1/strategies")
def list_strategies(ctx: Context, *, limit: Limit = FULL_PAGE, offset: Offset = 0) -> Strategies:
    """Your own strategies, the furthest first: how each has fared, and what it lacks for its next stage."""
    records = track_records(ctx)
    ranked = sorted(records, key=lambda record: (-len(record.promoted), record.failed - record.worked))
    models = [
        WorldModel(
            id=each.id, name=each.name, text=each.props.get("summary", each.text), strategies=each.props["members"]
        )
        for each in own(ctx, WORLD_MODEL)
    ]
    strategies = progress(ctx, page_of(ranked, limit, offset), records)
    return Strategies(strategies=strategies, world_models=models, total=len(ranked))


def promote(ctx: Context) -> list[str]:
    """Propose the next stage for every agent's strategies that are ready for it. Return the new proposals' ids."""
    ready = {
        each.strategy.scope
        for each in track_records(ctx, everyone=True)
        if each.proven and each.next_stage not in each.proposals
    }
    names = {scope.partition(":")[2] for scope in ready} | {proposal.author for proposal in _open_proposals(ctx)}
    agents = ctx.find_everywhere(Filter(kinds=[AGENT], keys=names, statuses=[Status.ACTIVE])) if names else []
    return [proposal for agent in agents for proposal in promote_own(replace(ctx, caller=as_caller(agent)))]


def promote_own(ctx: Context) -> list[str]:
    """Propose the next stage for the caller's ready strategies, and withdraw it for those no longer proven."""

    def plan(draft: Draft) -> list[str]:
        records = track_records(ctx)
        sound = {proposal.id for record in records if record.proven for proposal in record.proposals.values()}
        for proposal in _open_proposals(ctx):
            if proposal.author == ctx.caller.name and proposal.id not in sound:
                draft.amend(proposal, Status.DELETED, props={"withdrawn": True})
        ready = (record for record in records if "gene" not in record.promoted and not _lacks(ctx, record, records))
        return [_propose(ctx, draft, record).id for record in ready]

    return commit_as(ctx, "promote", plan)


def progress(ctx: Context, shown: Sequence[TrackRecord], records: Sequence[TrackRecord]) -> list[Strategy]:
    """Describe how the `shown` strategies have fared and what each lacks. `records` are all of the caller's."""
    baseline = baseline_episodes(ctx) if shown else []
    return [_progress(ctx, record, records, record.gain(baseline)) for record in shown]


def _progress(ctx: Context, record: TrackRecord, records: Sequence[TrackRecord], gain: float | None) -> Strategy:
    page, gene = record.promoted.get("long_term"), record.promoted.get("gene")
    return Strategy(
        id=record.strategy.id,
        text=record.strategy.text,
        stage=record.stage,
        worked=record.worked,
        failed=record.failed,
        gain=gain,
        lacks=[] if gene else _lacks(ctx, record, records),
        proposal=next((proposal.id for proposal in record.proposals.values() if proposal.active), None),
        page=page.key if page else None,
        gene=gene.name if gene else None,
        skill=record.skill.name if record.skill and record.skill.active else None,
    )


def _lacks(ctx: Context, record: TrackRecord, records: Sequence[TrackRecord]) -> list[str]:
    """List what keeps a strategy from its next stage. Counts come first, since judging its text needs the model."""
    if asked := record.proposals.get(record.next_stage):
        return ["the owner's confirmation" if asked.active else "the owner's consent, which was refused or withdrawn"]
    return list(_lacking_evidence(record)) or list(_lacking_in_wording(ctx, record, records))


def _lacking_evidence(record: TrackRecord) -> Iterator[str]:
    if record.mostly_fails:
        yield "more successes than failures"
    if record.promotable_successes < TASKS_FOR_PROMOTION and not record.user_asked:
        task = "task" if record.promotable_successes == record.worked else "public task"
        yield f"success in {_more(TASKS_FOR_PROMOTION - record.promotable_successes, task)}"
    if record.promoted and record.sessions < SESSIONS_FOR_GENE:
        yield f"use in {_more(SESSIONS_FOR_GENE - record.sessions, 'session')}"
    if record.promoted and record.recent_uses < RECENT_USES_FOR_GENE:
        yield f"use in {_more(RECENT_USES_FOR_GENE - record.recent_uses, 'task')} within {RECENT_DAYS} days"


def _lacking_in_wording(ctx: Context, record: TrackRecord, records: Sequence[TrackRecord]) -> Iterator[str]:
    text = record.strategy.text
    if known := next((name for name, said in _known_to_owner(ctx, record, records) if restates(ctx, text, said)), None):
        yield f"anything that {known} does not say"
    if not record.promoted:
        return
    try:
        refuse_knowledge(ctx, text)
    except InvalidInput:
        yield "a gene's shape: it is what a knowledge note says"
    if not says_what_to_do(ctx, text):
        yield "a gene's shape: it tells what is or was, and not what to do"
    elif not (gene := _as_gene(record)):
        yield "a gene's shape: nothing says when it applies"
    elif any(each.code == "too_long" for each in lint(ctx.names(), [gene_node(gene, SHARED)], [])):
        yield "a gene's shape: it is too long"


def _known_to_owner(ctx: Context, record: TrackRecord, records: Sequence[TrackRecord]) -> Iterator[tuple[str, str]]:
    """Yield the name and text of what the owner has or was offered, so that they are not asked again in other words."""
    scopes, stage = reach(home_of(record.strategy)), record.next_stage
    for gene in ctx.find(Filter(kinds=[GENE], scopes=scopes, statuses=[Status.ACTIVE])):
        yield f"the gene {gene.name}", gene.text
    pages = Filter(kinds=[PAGE], scopes=scopes, statuses=[Status.ACTIVE], props={"type": "strategy"})
    for page in ctx.find(pages, whole=False) if stage == "long_term" else ():
        yield f"the page {page.key}", split_front_matter(page.text)[1].partition(_WORKED_IN)[0].strip()
    for other in records:
        if other is not record and stage in other.proposals:
            yield f"the strategy {other.strategy.id}", other.strategy.text


def _propose(ctx: Context, draft: Draft, record: TrackRecord) -> Node:
    """Draft the proposal of a strategy's page or gene. Even an agent with an owner's token only proposes."""
    stage, strategy = record.next_stage, record.strategy
    scope = record.promoted["long_term"].scope if record.promoted else home_of(strategy)
    if (page := record.promoted.get("long_term")) and (gene := _as_gene(record)):
        name = _free_name(ctx, draft, scope, gene.name, [GENE])
        made = gene_node(gene.model_copy(update={"name": name}), scope)
        node: Node = replace(made, props={**made.props, "promoted_from": [page.key]})
        summary = f"promote a strategy to the gene {name}"
    else:
        slug = _free_name(ctx, draft, scope, parse_slug(f"strategies/{short_key(strategy.text)}"), DOCUMENTS)
        tasks = "; ".join(each.name for each in _shown_successes(record))  # so that similar tasks find it
        content = f"---\ntype: strategy\n---\n\n{strategy.text}{_WORKED_IN + tasks if tasks else ''}\n"
        node = document_node(ctx.read(content), content, slug=slug, scope=scope, title=strategy.name, kept={})
        summary = "keep a strategy in long-term memory"
    proposal = propose_node(ctx.caller, replace(node, author=ctx.caller.name), None)
    props: ProposalProps = {**proposal.props, "step": stage, "makes": node.id, "evidence": _evidence(record)}
    proposal = replace(proposal, key=digest(strategy.id, stage), name=summary, props=props)
    record.proposals[stage] = draft.propose(proposal, strategy).node
    return record.proposals[stage]


def _as_gene(record: TrackRecord) -> Gene | None:
    text, tasks = record.strategy.text, [each.name for each in _public_successes(record)]
    warnings = record.strategy.props.get("constraints") or warnings_in(text)
    return as_gene(text, list(map(without_output, warnings)), tasks)


def _evidence(record: TrackRecord) -> list[str]:
    """Write the lines that tell the owner why a strategy is proposed."""
    counts = f"Tasks in which it worked: {record.worked}; failed: {record.failed}."
    spread = f"Sessions: {record.sessions}. Uses in the last {RECENT_DAYS} days: {record.recent_uses}."
    tasks = [f"{ended_at(each).astimezone():%Y-%m-%d} {each.name}" for each in _shown_successes(record)]
    asked = ["Its agent says that the user asked to keep it."] if record.user_asked else []
    return [*asked, f"{counts} {spread}", *tasks]


def _public_successes(record: TrackRecord) -> list[Node[EpisodeProps]]:
    """List the successes that their agent named in a handoff. No other task's words leave its scope."""
    return [each for each in record.successes if not each.props["private"]]


def _shown_successes(record: TrackRecord) -> list[Node[EpisodeProps]]:
    return _public_successes(record)[-_TASKS_SHOWN:]


def _free_name(ctx: Context, draft: Draft, scope: str, stem: str, kinds: Sequence[Kind]) -> str:
    """Choose a name that nothing in the scope has had or is proposed under.

    Of two proposals with one name, the second to be accepted would be out of date.
    """
    waiting = [*_open_proposals(ctx), *draft.saved.values()]
    wanted = {proposal.props.get("subject") for proposal in waiting if is_kind(proposal, PROPOSAL)}

    def is_free(name: str) -> bool:
        key = node_key(name) if GENE in kinds else name
        return digest(scope, key) not in wanted and not any(draft.current((scope, kind, key)) for kind in kinds)

    return next(filter(is_free, (stem if n == 1 else f"{stem}-{n}" for n in count(1))))


def _open_proposals(ctx: Context) -> list[Node[ProposalProps]]:
    """Find every agent's promotions that wait for the owner."""
    found = ctx.find_everywhere(Filter(kinds=[PROPOSAL], statuses=[Status.ACTIVE]), whole=False)
    return [proposal for proposal in found if "step" in proposal.props]


def _more(number: int, noun: str) -> str:
    return f"{number} more {noun}{'s' * (number > 1)}"
