"""Cases: tasks with the genes that should come for them. They test a brain, and tuning learns from them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated

from pydantic import Field

from graphmem.core.context import Context
from graphmem.core.draft import Draft
from graphmem.core.name_index import Listing, Names
from graphmem.core.operation import operation
from graphmem.errors import Forbidden, InvalidInput, NotFound
from graphmem.gate.secrets import mask_secrets
from graphmem.genes import definitions
from graphmem.genes.case_format import TASK_LENGTH, Case, is_met, read_cases, write_cases
from graphmem.genes.model import GENE
from graphmem.genes.tuning_edits import STANDING, case_key, case_text, copies_of, is_of_namesake, lives
from graphmem.model.arguments import Scope
from graphmem.model.names import node_key
from graphmem.model.nodes import Node, Status
from graphmem.model.scopes import SHARED, is_private, narrowest, narrowness, reach
from graphmem.routing.model import CASE
from graphmem.routing.replies import Cases, CaseSaved, CasesSaved, Evaluation, Failure, Part, Source, StoredCase
from graphmem.routing.route import genes_for
from graphmem.store.port import Filter

WEIGHTS: dict[Source, float] = {"stated": 1, "loaded": 0.5, "outcome": 0.25}
_HELD_IN, _HELD_OUT = 80, 10  # of a hundred

Given = Annotated[
    Annotated[list[Case], Field(min_length=1, max_length=1000)] | Annotated[str, Field(max_length=1_000_000)],
    Field(description="A list, or a text with `the task -> GeneName` on each line."),
]


@operation("POST /v1/cases", "writer", gated=True)
def put_cases(ctx: Context, cases: Given, *, scope: Scope = None) -> CasesSaved:
    """Add cases, or replace those with the same task. The owner's are shared, and an agent's are its own."""
    scopes = ctx.caller.scopes
    named = partial(genes_named, ctx.names(), scopes=scopes)
    nodes = [
        stated(ctx, case.task, named(case.expected), named(case.wrong), scope, scopes)
        for case in definitions.parsed(cases, read_cases, "case")
    ]
    return ctx.commit(lambda draft: CasesSaved(cases=save_cases(draft, nodes)))


@operation("GET /v1/cases")
def list_cases(ctx: Context) -> Cases:
    """The cases that you can see, oldest first."""
    cases = [StoredCase.model_validate({**_fields(node), "part": part_of(node)}) for node in _visible(ctx)]
    return Cases(cases=cases, text=write_cases(case for case in cases if case.source == "stated"))


@operation("POST /v1/cases/delete", "writer", gated=True)
def delete_case(
    ctx: Context, case: Annotated[str, Field(max_length=TASK_LENGTH, description="Its id, or its task.")]
) -> CaseSaved:
    """Delete a case, and the example signals that were made from it."""

    def plan(draft: Draft) -> CaseSaved:
        key = case_key(case_text(case))
        found = [node for node in _visible(ctx) if case == node.id or key == node.key]
        if not found:
            raise NotFound("No case has that id or that task. `graphmem case list` shows them.")
        node = max(found, key=lambda node: narrowness(node.scope))
        _check_own(ctx, node.scope)
        return save_cases(draft, [replace(node, status=Status.DELETED)])[0]

    return ctx.commit(plan)


@operation("POST /v1/eval")
def evaluate(ctx: Context, cases: Given | None = None) -> Evaluation:
    """Route these cases, or else the stated ones that you can see, and say which fail. Nothing is stored."""
    asked, skipped = [], []
    if cases is None:
        stored = [node for node in _visible(ctx) if node.props["source"] == "stated"]
        names, genes = ctx.names(), definitions.visible(ctx, GENE)
        for node in stored:
            case, scopes = case_of(node), [*filter(ctx.caller.may_use, node.props["scopes"])]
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
) -> Node:
    """A case is never wider than a gene that it names."""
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
) -> Node:
    if both := set(expected).intersection(wrong):
        raise InvalidInput(f"{both.pop().title} is both expected and wrong. Take out one of the two.")
    text = case_text(task)
    scopes = {*reach(scope), *(each for each in in_play if not is_private(each))}
    props = {
        "expected": [gene.title for gene in expected],
        "wrong": [gene.title for gene in wrong],
        "source": source,
        "scopes": sorted(scopes, key=lambda each: (-narrowness(each), each)),
    }
    return Node(kind=CASE, scope=scope, key=case_key(text), name=text[:100], text=text, props=props)


def save_cases(draft: Draft, nodes: Sequence[Node]) -> list[CaseSaved]:
    """Weaker evidence never replaces stronger, and an example goes when its case no longer speaks for it."""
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
        for example in copies_of(draft, [before] if before else []):
            gene = draft.names.get(example.props["gene"])
            if example.status in STANDING and not (gene and gene.key in wanted):
                draft.amend(example, Status.DELETED)
    return saved


def _with_lives(draft: Draft, cases: Sequence[Node]) -> list[Node]:
    named = [_genes_of(draft.names, case, case.props["scopes"]) for case in cases]
    ids = {gene for own in named for gene in own}
    genes = {gene.id: gene for gene in draft.find(Filter(ids=ids))} if ids else {}
    return [
        replace(case, props={**case.props, **lives(genes[each] for each in own if each in genes)})
        for case, own in zip(cases, named, strict=True)
    ]


def _genes_of(names: Names, case: Node, scopes: Sequence[str]) -> list[str]:
    said = (*case.props["expected"], *case.props["wrong"])
    return [gene.id for name in said for gene in names.resolve(name, [GENE], scopes)[:1]]


def genes_named(names: Names, wanted: Sequence[str], scopes: Sequence[str]) -> list[Listing]:
    return list(dict.fromkeys(_gene_named(names, name, scopes) for name in wanted))


def _gene_named(names: Names, name: str, scopes: Sequence[str]) -> Listing:
    for gene in names.resolve(name, [GENE], scopes):
        return gene
    near = [listing.title for listing in names.near(name, [GENE], scopes)]
    advice = f"Did you mean: {', '.join(near)}?" if near else "`list_genes` shows those there are."
    raise NotFound(f"There is no gene {mask_secrets(name)!r}. {advice}", near=near)


def case_of(node: Node) -> Case:
    return Case(task=node.text, expected=node.props["expected"], wrong=node.props["wrong"])


def part_of(case: Node) -> Part:
    """By the task alone: it stays in its part for good, in every scope, whatever other cases come and go."""
    lot = int(case.key, 16) % 100
    return "held_in" if lot < _HELD_IN else "held_out" if lot < _HELD_IN + _HELD_OUT else "sealed"


def weight_of(case: Node) -> float:
    return WEIGHTS[case.props["source"]]


def _fields(node: Node) -> dict[str, object]:
    known = {"id": node.id, "scope": node.scope, "author": node.author, "source": node.props["source"]}
    return {**dict(case_of(node)), **known}


def _visible(ctx: Context) -> list[Node]:
    return ctx.store.find(Filter(kinds=[CASE], scopes=ctx.caller.scopes, statuses=[Status.ACTIVE]), order="created_at")


def _check_own(ctx: Context, scope: str) -> None:
    if scope != ctx.caller.own_scope and not ctx.caller.has_role("owner"):
        raise Forbidden("Only an owner changes the cases that others share. Leave `scope` out, and it is your own.")
