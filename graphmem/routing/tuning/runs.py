"""Runs `tune`, lists the edits that it made, and rolls them back.

These operations are the owner's, and read the cases and edits of every scope. What is private is never shown.
"""

import secrets
import threading
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from graphmem.agents.accounts import as_caller
from graphmem.agents.model import AGENT
from graphmem.core.context import Context
from graphmem.core.draft import Draft
from graphmem.core.operation import operation
from graphmem.errors import NotFound
from graphmem.genes.model import GENE
from graphmem.genes.tuning_edits import LEARNED, STANDING, settle_run
from graphmem.model.arguments import Id, Limit, Offset, page_of
from graphmem.model.links import LinkType
from graphmem.model.nodes import PROPOSAL, Node, ProposalProps, Status, digest
from graphmem.model.scopes import SHARED, SYSTEM, is_private
from graphmem.routing.gene_index import signal_key
from graphmem.routing.model import CASE, EDIT, EXAMPLE, RUN, CaseProps, EditProps, RunProps
from graphmem.routing.replies import Entry, Ledger, Part, RolledBack, Scores, Standing, Tuned
from graphmem.routing.tuning.bench import Bench, Trial, mean_credit
from graphmem.routing.tuning.cases import part_of, weight_of
from graphmem.routing.tuning.harness import Harness, RunState, revised_run, save_run
from graphmem.store.port import Filter

_SHOWN_STATUS: dict[str, str] = {
    Status.PROPOSED: "proposed",
    Status.ACTIVE: "applied",
    Status.SETTLED: "rejected",
    Status.DELETED: "rolled_back",
}
_MIN_CASES = 20  # by weight
_UNDER_WAY = Filter(kinds=[RUN], statuses=[Status.ACTIVE])
_one_at_a_time = threading.Lock()


@operation("GET /v1/tuning/edits", "owner")
def list_edits(
    ctx: Context,
    *,
    run: Annotated[Id | None, Field(description="Only this run's.")] = None,
    limit: Limit = 50,
    offset: Offset = 0,
) -> Ledger:
    """The ledger: the latest edits that `tune` made, oldest first, each with its evidence."""
    newest_first = _edits_of(ctx, run)[::-1]
    return Ledger(edits=_entries(ctx, page_of(newest_first, limit, offset)[::-1]), total=len(newest_first))


@operation("POST /v1/tuning/rollback", "owner")
def roll_back(ctx: Context, id: Annotated[Id, Field(description="Of an edit, or of a run.")]) -> RolledBack:
    """Take back one edit of `tune`, or a whole run. The other edits stay."""

    def plan(draft: Draft) -> RolledBack:
        found = [node for prop in ("edit", "run") for node in draft.find(Filter(kinds=LEARNED, props={prop: id}))]
        if not found:
            raise NotFound("No edit or run has that id. `graphmem ledger` lists them.")
        standing = [node for node in found if node.status in STANDING]
        for node in standing:
            draft.amend(node, Status.DELETED)
        _withdraw_proposals(draft, id)
        return RolledBack(edits=sum(node.kind == EDIT for node in standing))

    return ctx.commit(plan)


def _withdraw_proposals(draft: Draft, run: str | None = None) -> list[str]:
    """Reject the waiting proposal of one run, or of every run, and return the keys of those runs."""
    props = {"type": "tuning", **({"run": run} if run else {})}
    waiting = draft.find(Filter(kinds=[PROPOSAL], statuses=[Status.ACTIVE], props=props))
    for proposal in waiting:
        draft.amend(proposal, Status.SETTLED, props={"verdict": "reject"})
    return [proposal.props["run"] for proposal in waiting]


def _edits_of(ctx: Context, run: str | None) -> list[Node[EditProps]]:
    """Find the edits of one run, or of all, oldest first."""
    return ctx.find_everywhere(Filter(kinds=[EDIT], props={"run": run} if run else None), order="created_at")


def _entries(ctx: Context, edits: Sequence[Node[EditProps]]) -> list[Entry]:
    """Describe edits for the ledger, without the genes, signals and tasks that are private or closed to the caller."""

    def open_to_all(which: Filter) -> list[Node]:
        found = ctx.find_everywhere(which)
        return [node for node in found if not is_private(node.scope) and ctx.caller.may_use(node.scope)]

    named = [each for edit in edits for each in (edit.props["gene"], *edit.props["cases"])]
    known = {node.id: node for node in open_to_all(Filter(ids=named)) if node.active or node.kind == GENE}
    weighed = [edit.props for edit in edits if "signal" in edit.props]
    written = [link.source for link in ctx.store.links([each["gene"] for each in weighed], "in", [LinkType.TRIGGERS])]
    signals = {signal_key(node): node.name for node in open_to_all(Filter(ids=written))}
    signals |= {
        node.key: node.name
        for node in open_to_all(Filter(kinds=[EXAMPLE], statuses=STANDING, keys=[each["signal"] for each in weighed]))
    }
    undecided = _undecided_runs(ctx)

    def entry(edit: Node[EditProps]) -> Entry:
        props = edit.props
        lapsed = edit.status == Status.PROPOSED and props["run"] not in undecided
        held_in, held_out = (
            (round(old, 4), round(new, 4)) for old, new in zip(props["before"], props["after"], strict=True)
        )
        shown = {
            "id": edit.key,
            "at": edit.created_at,
            "status": _SHOWN_STATUS[Status.SETTLED if lapsed else edit.status],
            "scope": edit.scope.replace("agent:", "private to ") if is_private(edit.scope) else edit.scope,
            "gene": known[props["gene"]].name if props["gene"] in known else None,
            "action": edit.name,
            "signal": signals.get(props.get("signal", "")),
            "by": props.get("weight", props.get("raised")),
            "cases": len(props["cases"]),
            "evidence": [known[case].text for case in props["cases"] if case in known],
        }
        return Entry.model_validate({**props, **shown, "held_in": held_in, "held_out": held_out})

    return list(map(entry, edits))


def _undecided_runs(ctx: Context) -> set[str]:
    """Return the keys of the runs that are under way, or whose proposal waits.

    The edits of any other run have lapsed, since a proposal may be erased or undone without ever being answered.
    """
    under_way = ctx.find_everywhere(_UNDER_WAY)
    waiting = ctx.find_everywhere(Filter(kinds=[PROPOSAL], statuses=[Status.ACTIVE], props={"type": "tuning"}))
    return {run.key for run in under_way} | {proposal.props["run"] for proposal in waiting}


@operation("POST /v1/tune", "owner")
def tune(
    ctx: Context,
    *,
    apply: Annotated[bool, Field(description="Put the edits in force, rather than propose them.")] = False,
    steps: Annotated[int, Field(ge=1, le=100_000, description="The most edits to try.")] = 3000,
) -> Tuned:
    """Improve routing from the cases, one small tested edit at a time. It never changes a gene's text."""
    request = digest(ctx.caller.id, ctx.retry.key, ctx.retry.request) if ctx.retry else secrets.token_hex(8)
    ctx = ctx.apart()  # it commits many times, and a repeated request finds its run
    with _one_at_a_time:
        for done in ctx.find_everywhere(Filter(kinds=[RUN], statuses=[Status.SETTLED], props={"request": request})):
            return _report(ctx, done)
        cases = _all_cases(ctx)
        if notice := _too_few(cases):
            return Tuned(status="too_few", notice=notice)
        run, report = _improve(ctx, _open_run(ctx), cases, steps)
        return _report(ctx, _close(ctx, run, report, request, apply=apply))


def _all_cases(ctx: Context) -> list[Node[CaseProps]]:
    """Find the cases of every scope, except those that wait for a gene and the private ones of revoked agents."""
    revoked = ctx.find_everywhere(Filter(kinds=[AGENT], statuses=[Status.DELETED]))
    closed = {as_caller(agent).own_scope for agent in revoked}
    cases = ctx.find_everywhere(Filter(kinds=[CASE], statuses=[Status.ACTIVE]))
    return [case for case in cases if case.scope not in closed and case.props["source"] != "missing"]


def _too_few(cases: Sequence[Node[CaseProps]]) -> str | None:
    """Return a notice if there are too few cases to tune by, and else None."""
    advice = "Add some with `graphmem feedback` or `graphmem case put`."
    if (have := int(sum(map(weight_of, cases)))) < _MIN_CASES:
        return f"Too few cases to tell a gain from luck: {have} of the {_MIN_CASES} needed. {advice}"
    if len({part_of(case) for case in cases}) < 3:
        return f"Too few cases: held-in, held-out and sealed each need one, and one has none yet. {advice}"
    return None


def _open_run(ctx: Context) -> Node[RunProps]:
    """Return the run that was cut off, or else start a new one."""

    def plan(draft: Draft) -> RunState:
        if not draft.find(_UNDER_WAY):
            key = secrets.token_hex(6)
            run = Node(kind=RUN, scope=SYSTEM, key=key, name=key, author=ctx.caller.name, seq=draft.seq)
            draft.log.put.append(run)
        return RunState()

    ctx.commit(plan)
    return ctx.find_everywhere(_UNDER_WAY)[0]


def _improve(
    ctx: Context, run: Node[RunProps], cases: Sequence[Node[CaseProps]], max_steps: int
) -> tuple[Node[RunProps], Tuned]:
    """Run the harness, and score each part of the cases before and after. Return the run's node and its report."""
    in_force = ctx.find_everywhere(Filter(kinds=LEARNED, statuses=[Status.ACTIVE]))
    of_this_run = Filter(kinds=LEARNED, statuses=[Status.PROPOSED], props={"run": run.key})
    harness = Harness(ctx, run, [case for case in cases if part_of(case) != "sealed"], in_force)
    parts: dict[Part, Sequence[Trial]] = {"held_in": harness.held_in, "held_out": harness.held_out}
    before = {part: _standing(trials) for part, trials in parts.items()}
    if resumed := harness.state.steps > 0:
        harness.bench.learn([*in_force, *ctx.find_everywhere(of_this_run)])
    finished = harness.improve(max_steps)

    sealed = Bench(ctx, [case for case in cases if part_of(case) == "sealed"], in_force)
    parts["sealed"], before["sealed"] = sealed.trials, _standing(sealed.trials)
    sealed.learn([*in_force, *ctx.find_everywhere(of_this_run)])
    scores = {part: Scores(cases=len(each), before=before[part], after=_standing(each)) for part, each in parts.items()}
    notice = None if finished else "It stopped at its cap of steps. Another run may find more."
    return harness.run, Tuned(
        status="unchanged", notice=notice, run=run.key, resumed=resumed, steps=harness.state.steps, scores=scores
    )


def _standing(trials: Sequence[Trial]) -> Standing:
    return Standing(score=round(mean_credit(trials), 4), passed=sum(trial.result.met for trial in trials))


def _close(ctx: Context, run: Node[RunProps], report: Tuned, request: str, *, apply: bool) -> Node[RunProps]:
    """End a run in one Change, which applies or proposes its edits.

    It also withdraws an earlier run's proposal, since this run started from the same place.
    """
    edits = [edit for edit in _edits_of(ctx, run.key) if edit.status == Status.PROPOSED]

    def plan(draft: Draft) -> Tuned:
        for earlier in _withdraw_proposals(draft):
            settle_run(draft, earlier, accept=False)
        ended = report
        if edits and apply:
            settle_run(draft, run.key, accept=True)
            ended = report.model_copy(update={"status": "applied"})
        elif edits:
            ended = report.model_copy(update={"status": "proposed", "proposal": _propose(ctx, draft, report, edits)})
        closed = revised_run(run, {"tried": [], "request": request, "ended": ended.status})
        save_run(draft, run, replace(closed, status=Status.SETTLED, text=ended.model_dump_json()))
        return ended

    return replace(run, text=ctx.commit(plan).model_dump_json())


def _propose(ctx: Context, draft: Draft, report: Tuned, edits: Sequence[Node[EditProps]]) -> str:
    """Propose a run's edits, and return the proposal's id. All can read it, so it quotes only what is shared."""
    shown = _entries(replace(ctx, caller=replace(ctx.caller, grants=())), edits)
    text = "\n".join(line for each in shown for line in (each.summary, *(f"    {task}" for task in each.evidence)))
    evidence = [
        f"{part.replace('_', '-')}: {each.before.passed} → {each.after.passed} of {each.cases} cases pass"
        for part, each in report.scores.items()
    ]
    name, run = f"tune routing with {len(edits)} edit{'s' * (len(edits) != 1)}", edits[0].props["run"]
    props: ProposalProps = {"type": "tuning", "run": run, "evidence": evidence}
    quoted = draft.find(Filter(ids=[case for edit in edits if edit.scope == SHARED for case in edit.props["cases"]]))
    proposal = Node(kind=PROPOSAL, scope=SHARED, key=digest(run), name=name, text=text, props=props)
    return draft.propose(proposal, *quoted).node.id  # so that purging a case takes the proposal too


def _report(ctx: Context, run: Node[RunProps]) -> Tuned:
    """Read the report of a run that has ended, with its edits as they now stand."""
    return Tuned.model_validate_json(run.text).model_copy(update={"edits": _entries(ctx, _edits_of(ctx, run.key))})
