"""Stores cases: tasks with the genes that should come for them. They test a brain, and tuning learns from them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated

from pydantic import Field

from graphmem.core.context import Context
from graphmem.core.draft import Draft
from graphmem.core.name_index import Listing, Names
from graphmem.core.one_node import find_one
from graphmem.core.operation import operation
from graphmem.errors import Forbidden, InvalidInput, NotFound
from graphmem.gate.secrets import mask_secrets
from graphmem.genes import definitions
from graphmem.genes.case_format import TASK_LENGTH, Case, is_met, read_cases, write_cases
from graphmem.genes.model import GENE
from graphmem.genes.tuning_edits import STANDING, case_key, case_text, copies_of, is_of_namesake, lives
from graphmem.model.arguments import FULL_PAGE, Limit, Offset, Scope, page_of
from graphmem.model.names import node_key
from graphmem.model.nodes import Node, Status, is_kind
from graphmem.model.scopes import SHARED, is_private, narrowest, narrowness, reach
from graphmem.routing.model import CASE, EXAMPLE, CaseProps
from graphmem.routing.replies import Cases, CaseSaved, CasesSaved, Evaluation, Failure, Part, Source, StoredCase
from graphmem.routing.route import genes_for
from graphmem.store.port import Filter

_WEIGHT_BY_SOURCE: dict[str, float] = {"stated": 1, "missing": 1, "loaded": 0.5, "outcome": 0.25}
_HELD_IN_PERCENT = 80
_HELD_OUT_PERCENT = 10  # the rest are sealed

_Given = Annotated[
    Annotated[list[Case], Field(min_length=1, max_length=1000)] | Annotated[str, Field(max_length=1_000_000)],
    Field(description="A list, or a text with `the task -> GeneName` on each line."),
]


@operation("POST /v1/cases", "writer", gated=True)
def put_cases(
    ctx: Context,
    cases: _Given,
    *,
    scope: Scope = None,
    missing: Annotated[bool, Field(description="These tasks wait for a gene. Tuning leaves them out.")] = False,
) -> CasesSaved:
    """Add cases, or replace those with the same task. The owner's are shared, and an agent's are its own."""
    scopes = ctx.caller.scopes
    named = partial(genes_named, ctx.names(), scopes=scopes)
    nodes = [
        stated(ctx, case.task, named(case.expected), named(case.wrong), scope, scopes)
        for case in definitions.parsed(cases, read_cases, "case")
    ]
    if missing:
        nodes = [replace(node, props={**node.props, "source": "missing"}) for node in nodes]
    return ctx.commit(lambda draft: CasesSaved(cases=save_cases(draft, nodes)))


@operation("GET /v1/cases")
def list_cases(ctx: Context, *, limit: Limit = FULL_PAGE, offset: Offset = 0) -> Cases:
    """The cases that you can see, oldest first."""
    cases = list(map(_stored_case, page_of(every := _visible(ctx), limit, offset)))
    return Cases(cases=cases, text=write_cases(case for case in cases if case.source == "stated"), total=len(every))


@operation("POST /v1/cases/delete", "writer", gated=True)
def delete_case(
    ctx: Context, case: Annotated[str, Field(max_length=TASK_LENGTH, description="Its id, or its task.")]
) -> CaseSaved:
    """Delete a case, and the example signals that were made from it."""

    def plan(draft: Draft) -> CaseSaved:
        active, key = Filter(kinds=[CASE], statuses=[Status.ACTIVE]), case_key(case_text(case))
        if not (node := find_one(ctx, replace(active, ids=[case])) or find_one(ctx, replace(active, keys=[key]))):
            raise NotFound("No case has that id or that task. `graphmem case list` shows them.")
        _check_own(ctx, node.scope)
        return save_cases(draft, [replace(node, status=Status.DELETED)])[0]

    return ctx.commit(plan)


@operation("POST /v1/eval")
def evaluate(ctx: Context, cases: _Given | None = None) -> Evaluation:
    """Route these cases, or else the stated ones that you can see, and say which fail. Nothing is stored."""
    asked, skipped = [], []
    if cases is None:
        stored = [node for node in _visible(ctx) if node.props["source"] == "stated"]
        names, genes = ctx.names(), definitions.visible(ctx, GENE)
        for node in stored:
            case, scopes = _case_of(node), [*filter(ctx.caller.may_use, node.props["scopes"])]
            gone = not all(names.resolve(name, [GENE], scopes) for name in case.expected)
            if gone or any(is_of_namesake(node, gene) for gene in genes):
                skipped.append(case)
            else:
                asked.append((case, scopes))
    else:
        asked = [(case, [*ctx.caller.scopes]) for case in definitions.parsed(cases, read_cases, "case")]
    got = [(case, genes_for(ctx, case.task, scopes)) for case, scopes in asked]
    failed = [
        Failure(case=case, got=genes)
        for case, genes in got
        if not is_met(*([*map(node_key, names)] for names in (genes, case.expected, case.wrong)))
    ]
    return Evaluation(passed=len(got) - len(failed), failed=failed, skipped=skipped)


def stated(
    ctx: Context,
    task: str,
    expected: Sequence[Listing],
    wrong: Sequence[Listing],
    scope: str | None,
    in_play: Sequence[str],
) -> Node[CaseProps]:
    """Make a case that the caller states. Its scope is never wider than that of a gene that it names."""
    caller = ctx.caller
    asked = caller.scope(scope) if scope else SHARED if caller.has_role("owner") else caller.own_scope
    _check_own(ctx, asked)
    return case_node(task, expected, wrong, narrowest(asked, *(gene.scope for gene in (*expected, *wrong))), in_play)


def case_node(
    task: str,
    expected: Sequence[Listing],
    wrong: Sequence[Listing],
    scope: str,
    in_play: Sequence[str],
    source: Source = "stated",
) -> Node[CaseProps]:
    """Make the node of a case. It is routed in its own scope, `shared`, and those in play that are not private."""
    if both := set(expected).intersection(wrong):
        raise InvalidInput(f"{both.pop().title} is both expected and wrong. Take out one of the two.")
    text = case_text(task)
    scopes = {*reach(scope), *(each for each in in_play if not is_private(each))}
    props: CaseProps = {
        "expected": [gene.title for gene in expected],
        "wrong": [gene.title for gene in wrong],
        "source": source,
        "scopes": sorted(scopes, key=lambda each: (-narrowness(each), each)),
    }
    return Node(kind=CASE, scope=scope, key=case_key(text), name=text[:100], text=text, props=props)


def save_cases(draft: Draft, nodes: Sequence[Node[CaseProps]]) -> list[CaseSaved]:
    """Save cases, and delete the examples that they no longer speak for. Weaker evidence never replaces stronger."""
    draft.load(node.address for node in nodes)
    saved = []
    for node in _with_lives(draft, nodes):
        before = draft.current(node.address)
        if before and weight_of(before) > weight_of(node):
            saved.append(CaseSaved(id=before.id, scope=node.scope, status="unchanged"))
            continue
        result = draft.save(node)
        saved.append(CaseSaved(id=result.node.id, scope=node.scope, status=result.outcome))
        wanted = {*map(node_key, node.props["expected"])} if node.active else set()
        examples = [each for each in copies_of(draft, [before] if before else []) if is_kind(each, EXAMPLE)]
        for example in examples:
            gene = draft.names.get(example.props["gene"])
            if example.status in STANDING and not (gene and gene.key in wanted):
                draft.amend(example, Status.DELETED)
    return saved


def _with_lives(draft: Draft, cases: Sequence[Node[CaseProps]]) -> list[Node[CaseProps]]:
    """Record in each case when its genes were created, so that it never passes to a later gene of the same name."""
    named = [_gene_ids(draft.names, case) for case in cases]
    ids = {gene for own in named for gene in own}
    genes = {gene.id: gene for gene in draft.find(Filter(ids=ids))} if ids else {}
    return [
        replace(case, props={**case.props, **lives(genes[each] for each in own if each in genes)})
        for case, own in zip(cases, named, strict=True)
    ]


def _gene_ids(names: Names, case: Node[CaseProps]) -> list[str]:
    """Return the ids of the genes that a case names."""
    said = (*case.props["expected"], *case.props["wrong"])
    return [gene.id for name in said for gene in names.resolve(name, [GENE], case.props["scopes"])[:1]]


def genes_named(names: Names, wanted: Sequence[str], scopes: Sequence[str]) -> list[Listing]:
    """Look up genes by name, each once. Raise NotFound, with near names, if one is unknown."""
    return list(dict.fromkeys(_gene_named(names, name, scopes) for name in wanted))


def _gene_named(names: Names, name: str, scopes: Sequence[str]) -> Listing:
    for gene in names.resolve(name, [GENE], scopes):
        return gene
    near = [listing.title for listing in names.near(name, [GENE], scopes)]
    advice = f"Did you mean: {', '.join(near)}?" if near else "`list_genes` shows those there are."
    raise NotFound(f"There is no gene {mask_secrets(name)!r}. {advice}", near=near)


def _case_of(node: Node[CaseProps]) -> Case:
    return Case(task=node.text, expected=node.props["expected"], wrong=node.props["wrong"])


def part_of(case: Node) -> Part:
    """Say which part of the split a case is in. Only its task decides, so it stays there for good, in every scope."""
    lot = int(case.key, 16) % 100
    if lot < _HELD_IN_PERCENT:
        return "held_in"
    return "held_out" if lot < _HELD_IN_PERCENT + _HELD_OUT_PERCENT else "sealed"


def weight_of(case: Node[CaseProps]) -> float:
    """Say how much a case counts, by the source of its evidence."""
    return _WEIGHT_BY_SOURCE[case.props["source"]]


def _stored_case(node: Node[CaseProps]) -> StoredCase:
    known = {"id": node.id, "scope": node.scope, "author": node.author, "source": node.props["source"]}
    return StoredCase.model_validate({**dict(_case_of(node)), **known, "part": part_of(node)})


def _visible(ctx: Context) -> list[Node[CaseProps]]:
    return ctx.find(Filter(kinds=[CASE], statuses=[Status.ACTIVE]), order="created_at")


def _check_own(ctx: Context, scope: str) -> None:
    """Raise Forbidden unless the scope is the caller's own, or the caller is an owner."""
    if scope != ctx.caller.own_scope and not ctx.caller.has_role("owner"):
        raise Forbidden("Only an owner changes the cases that others share. Leave `scope` out, and it is your own.")
