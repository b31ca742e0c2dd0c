"""From an agent's own strategy to long-term memory, and from there to the gene pool. The owner confirms each step."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from typing import Literal

from pydantic import BaseModel, Field

from graphmem.agents.accounts import as_caller
from graphmem.agents.model import AGENT
from graphmem.core.context import Context
from graphmem.core.draft import Draft
from graphmem.core.operation import operation
from graphmem.errors import InvalidInput
from graphmem.experience.episodes import ended_at
from graphmem.experience.gene_drafts import as_gene
from graphmem.experience.lessons import says_what_to_do, warnings_in, without_output
from graphmem.experience.model import WORLD_MODEL
from graphmem.experience.strategies import (
    FIRING_DAYS,
    FIRINGS,
    SESSIONS,
    TASKS,
    Record,
    Step,
    history,
    records,
    restates,
)
from graphmem.gate.consent import propose_node
from graphmem.genes.lint import lint
from graphmem.genes.model import GENE, Gene
from graphmem.genes.operations import gene_node
from graphmem.model.names import node_key, parse_slug
from graphmem.model.nodes import PROPOSAL, Kind, Node, Status, digest
from graphmem.model.scopes import SHARED, reach
from graphmem.pages.documents import document_node
from graphmem.pages.model import DOCUMENTS, PAGE
from graphmem.pages.notes import refuse_knowledge
from graphmem.sessions import own_experience
from graphmem.sessions.own_experience import home_of
from graphmem.statements.filing import short_key
from graphmem.store.port import Filter
from graphmem.text.front_matter import split_front_matter

_STEPS: tuple[Step, ...] = ("long_term", "gene")
_TASKS_SHOWN = 5
_WORKED_IN = "\n\nIt worked in: "


class Strategy(BaseModel):
    id: str
    text: str
    stage: Literal["experience", "long_term", "gene"]
    worked: int = Field(description="In how many different tasks.")
    failed: int
    gain: float | None = Field(description="Its tasks' mean reward, less that of like tasks without it.")
    lacks: list[str] = Field(description="What stands between it and the next stage.")
    proposal: str | None = Field(description="Its id, while the owner is asked.")
    page: str | None = Field(description="Its slug in long-term memory.")
    gene: str | None
    skill: str | None = Field(description="Its agent's own, once it keeps working.")


class WorldModel(BaseModel):
    id: str
    name: str = Field(description="Its domain: a project, a program or a topic.")
    text: str
    strategies: list[str] = Field(description="Their ids.")


class Strategies(BaseModel):
    strategies: list[Strategy]
    world_models: list[WorldModel]


class _Proposed(BaseModel):
    ids: list[str]


@operation("GET /v1/strategies")
def list_strategies(ctx: Context) -> Strategies:
    """Your own strategies, the furthest first: how each has fared, and what it lacks for its next stage."""
    own = records(ctx)
    ranked = sorted(own, key=lambda record: (-len(record.became), record.failed - record.worked))
    models = [
        WorldModel(
            id=each.id, name=each.name, text=each.props.get("summary", each.text), strategies=each.props["members"]
        )
        for each in own_experience.own(ctx, WORLD_MODEL)
    ]
    return Strategies(strategies=progress(ctx, ranked, own), world_models=models)


def promote(ctx: Context) -> list[str]:
    """Propose the next step of each agent's strategies that are ready for it. Returns the new proposals' ids."""
    ready = {
        each.strategy.scope
        for each in records(ctx, everyone=True)
        if each.proven and _next_step(each) not in each.asked
    }
    names = {scope.partition(":")[2] for scope in ready} | {proposal.author for proposal in _waiting(ctx)}
    agents = ctx.store.find(Filter(kinds=[AGENT], keys=names, statuses=[Status.ACTIVE])) if names else []
    return [proposal for agent in agents for proposal in promote_own(replace(ctx, caller=as_caller(agent)))]


def promote_own(ctx: Context) -> list[str]:
    """The caller's alone. A proposal whose grounds have gone since is taken back."""

    def plan(draft: Draft) -> _Proposed:
        own = records(ctx)
        sound = {proposal.id for record in own if record.proven for proposal in record.asked.values()}
        for proposal in _waiting(ctx):
            if proposal.author == ctx.caller.name and proposal.id not in sound:
                draft.amend(proposal, Status.DELETED, props={"withdrawn": True})
        ready = (record for record in own if "gene" not in record.became and not _lacks(ctx, record, own))
        return _Proposed(ids=[_propose(ctx, draft, record).id for record in ready])

    return replace(ctx, operation="promote", retry=None).commit(plan).ids


def progress(ctx: Context, shown: Sequence[Record], own: Sequence[Record]) -> list[Strategy]:
    episodes = history(ctx) if shown else []
    return [_progress(ctx, record, own, record.gain(episodes)) for record in shown]


def _progress(ctx: Context, record: Record, own: Sequence[Record], gain: float | None) -> Strategy:
    page, gene = map(record.became.get, _STEPS)
    return Strategy(
        id=record.strategy.id,
        text=record.strategy.text,
        stage=record.stage,
        worked=record.worked,
        failed=record.failed,
        gain=gain,
        lacks=[] if gene else _lacks(ctx, record, own),
        proposal=next((proposal.id for proposal in record.asked.values() if proposal.active), None),
        page=page and page.key,
        gene=gene and gene.name,
        skill=record.skill.name if record.skill and record.skill.active else None,
    )


def _next_step(record: Record) -> Step:
    return "gene" if record.became else "long_term"


def _lacks(ctx: Context, record: Record, own: Sequence[Record]) -> list[str]:
    """The counts come first, since reading its words takes the model."""
    if asked := record.asked.get(_next_step(record)):
        return ["the owner's confirmation" if asked.active else "the owner's consent, which was refused or withdrawn"]
    return list(_lacking_evidence(record)) or list(_lacking_in_words(ctx, record, own))


def _lacking_evidence(record: Record) -> Iterator[str]:
    if record.mostly_fails:
        yield "more successes than failures"
    if record.vouched < TASKS and not record.user_asked:
        task = "task" if record.vouched == record.worked else "public task"
        yield f"success in {_more(TASKS - record.vouched, task)}"
    if record.became and record.sessions < SESSIONS:
        yield f"use in {_more(SESSIONS - record.sessions, 'session')}"
    if record.became and record.fired < FIRINGS:
        yield f"use in {_more(FIRINGS - record.fired, 'task')} within {FIRING_DAYS} days"


def _lacking_in_words(ctx: Context, record: Record, own: Sequence[Record]) -> Iterator[str]:
    text = record.strategy.text
    if known := next((name for name, said in _said_already(ctx, record, own) if restates(ctx, text, said)), None):
        yield f"anything that {known} does not say"
    if not record.became:
        return
    try:
        refuse_knowledge(ctx, text)
    except InvalidInput:
        yield "a gene's shape: it is what a knowledge note says"
    if not says_what_to_do(ctx, text):
        yield "a gene's shape: it tells what is or was, and not what to do"
    elif not (gene := _gene(record)):
        yield "a gene's shape: nothing says when it applies"
    elif any(each.code == "too_long" for each in lint(ctx.names(), [gene_node(gene, SHARED)], [])):
        yield "a gene's shape: it is too long"


def _said_already(ctx: Context, record: Record, own: Sequence[Record]) -> Iterator[tuple[str, str]]:
    """What the owner has or was offered, so that they are not asked again in other words."""
    shared, step = Filter(scopes=reach(home_of(record.strategy)), statuses=[Status.ACTIVE]), _next_step(record)
    for gene in ctx.store.find(replace(shared, kinds=[GENE])):
        yield f"the gene {gene.name}", gene.text
    for page in ctx.store.find(replace(shared, kinds=[PAGE], props={"type": "strategy"}), whole=False):
        if step == "long_term":
            yield f"the page {page.key}", split_front_matter(page.text)[1].partition(_WORKED_IN)[0].strip()
    for other in own:
        if other is not record and step in other.asked:
            yield f"the strategy {other.strategy.id}", other.strategy.text


def _propose(ctx: Context, draft: Draft, record: Record) -> Node:
    """Always a proposal, even from an agent with an owner's token."""
    step, strategy = _next_step(record), record.strategy
    scope = record.became["long_term"].scope if record.became else home_of(strategy)
    if (page := record.became.get("long_term")) and (gene := _gene(record)):
        name = _free(ctx, draft, scope, gene.name, [GENE])
        node = gene_node(gene.model_copy(update={"name": name}), scope)
        node = replace(node, props={**node.props, "promoted_from": [page.key]})
        summary = f"promote a strategy to the gene {name}"
    else:
        slug = _free(ctx, draft, scope, parse_slug(f"strategies/{short_key(strategy.text)}"), DOCUMENTS)
        tasks = "; ".join(each.name for each in _public(record)[-_TASKS_SHOWN:])  # so that like tasks find it
        content = f"---\ntype: strategy\n---\n\n{strategy.text}{_WORKED_IN + tasks if tasks else ''}\n"
        node = document_node(ctx.read(content), content, slug=slug, scope=scope, title=strategy.name, kept={})
        summary = "keep a strategy in long-term memory"
    proposal = propose_node(ctx.caller, replace(node, author=ctx.caller.name), None)
    props = {**proposal.props, "step": step, "makes": node.id, "evidence": _evidence(record)}
    proposal = replace(proposal, key=digest(strategy.id, step), name=summary, props=props)
    record.asked[step] = draft.propose(proposal, strategy).node
    return record.asked[step]


def _gene(record: Record) -> Gene | None:
    text, tasks = record.strategy.text, [each.name for each in _public(record)]
    warnings = record.strategy.props.get("constraints") or warnings_in(text)
    return as_gene(text, list(map(without_output, warnings)), tasks)


def _evidence(record: Record) -> list[str]:
    counts = f"Tasks in which it worked: {record.worked}; failed: {record.failed}."
    spread = f"Sessions: {record.sessions}. Uses in the last {FIRING_DAYS} days: {record.fired}."
    tasks = [f"{ended_at(each).astimezone():%Y-%m-%d} {each.name}" for each in _public(record)[-_TASKS_SHOWN:]]
    asked = ["Its agent says that the user asked to keep it."] if record.user_asked else []
    return [*asked, f"{counts} {spread}", *tasks]


def _public(record: Record) -> list[Node]:
    """The successes that their agent named in a handoff. No other task's words leave its scope."""
    return [each for each in record.successes if not each.props["private"]]


def _free(ctx: Context, draft: Draft, scope: str, stem: str, kinds: Sequence[Kind]) -> str:
    """A name that nothing there has had or is about to have: the second to be accepted would be out of date."""
    waiting = [*_waiting(ctx), *draft.saved.values()]
    wanted = {proposal.props.get("subject") for proposal in waiting}

    def is_free(name: str) -> bool:
        key = node_key(name) if GENE in kinds else name
        return digest(scope, key) not in wanted and not any(draft.current((scope, kind, key)) for kind in kinds)

    return next(filter(is_free, (stem if n == 1 else f"{stem}-{n}" for n in count(1))))


def _waiting(ctx: Context) -> list[Node]:
    found = ctx.store.find(Filter(kinds=[PROPOSAL], statuses=[Status.ACTIVE]), whole=False)
    return [proposal for proposal in found if "step" in proposal.props]


def _more(number: int, noun: str) -> str:
    return f"{number} more {noun}{'s' * (number > 1)}"
