"""Show genes, routes, skills, proposals and tuning in a terminal."""

import difflib
from collections import Counter

from graphmem.agents.replies import Agent, Agents, NewAgent
from graphmem.cli.display.parts import excerpt, moment, outcome, show, show_list, show_notice
from graphmem.cli.terminal import remark, say, table, verbatim
from graphmem.experience.replies import Noted, SentPacket
from graphmem.genes.case_format import wanted
from graphmem.genes.model import Defined, Findings, Genes, GenesDefined, Routes, RoutesDefined
from graphmem.review.model import Proposal, Proposals, Settled
from graphmem.routing.replies import Cases, CaseSaved, CasesSaved, Evaluation, Ledger, RolledBack, Tuned
from graphmem.skills.model import Skill, Skills
from graphmem.statements.replies import HOT_BYTES, Rules


@show.register
def _(reply: Genes | Routes) -> None:
    if reply.genes if isinstance(reply, Genes) else reply.routes:
        verbatim(reply.markdown)
    else:
        remark("None yet. `graphmem import` reads them from Markdown; `graphmem gene starters` adds ten genes.", "dim")


@show.register
def _(reply: Defined) -> None:
    say(outcome(reply.status), f" {reply.name}", (f"  proposal {reply.proposal}" if reply.proposal else "", "dim"))


@show.register
def _(reply: GenesDefined | RoutesDefined) -> None:
    defined = reply.genes if isinstance(reply, GenesDefined) else reply.routes
    for each in defined:
        show(each)
    if not defined:
        say(("You have them all already.", "dim"))
    if isinstance(reply, GenesDefined) and reply.findings:
        show(Findings(findings=reply.findings))


@show.register
def _(reply: Findings) -> None:
    table(["gene", "warning"], [[each.gene, each.message] for each in reply.findings], "Nothing to mend.")


@show.register
def _(reply: Agent) -> None:
    say(outcome("revoked" if reply.revoked else "added"), f" {reply.name}, {_standing(reply)}")
    if isinstance(reply, NewAgent):
        say("Its token, shown only now: ", (reply.token, "bold"))


@show.register
def _(reply: Agents) -> None:
    rows = [[each.name, "revoked" if each.revoked else _standing(each), " ".join(each.scopes)] for each in reply.agents]
    table(["name", "role", "scopes"], rows, "No agents.")


def _standing(agent: Agent) -> str:
    return agent.role + ", speaks for you" * (agent.speaks_for_user and agent.role == "writer")


@show.register
def _(reply: Proposal) -> None:
    about = f"  {reply.id}, by {reply.author}, {moment(reply.created_at)}, {reply.scope}"
    say((reply.summary, "bold"), (about, "dim"), ("  out of date" * reply.stale, "red"))
    for line in reply.evidence:
        say((line, "dim"), indent=2)
    for line in list(difflib.unified_diff(reply.before.splitlines(), reply.after.splitlines(), lineterm=""))[3:]:
        say((line, {"+": "green", "-": "red"}.get(line[:1], "dim")), indent=2)


@show.register
def _(reply: Proposals) -> None:
    for proposal in reply.proposals:
        show(proposal)
    if not reply.proposals:
        say(("Nothing waits for review.", "dim"))


@show.register
def _(reply: Settled) -> None:
    counts = [f"{len(ids)} {name.replace('_', ' ')}" for name, ids in reply if ids and name != "stale"]
    say(", ".join(counts) or "Nothing was settled", ".")
    show_list("Out of date, so reject these", reply.stale)


@show.register
def _(reply: Rules) -> None:
    rows = [
        [
            rule.id,
            "pinned" if rule.pinned else "hot",
            rule.status,
            moment(rule.expires_at) if rule.expires_at else "",
            rule.text,
        ]
        for rule in reply.rules
    ]
    table(["id", "kind", "status", "until", "rule"], rows, "No rules. `graphmem remember TEXT --layer rule` adds one.")
    say((f"Hot rules take {reply.hot_bytes} of {HOT_BYTES} bytes.", "dim"))


@show.register
def _(reply: Skills) -> None:
    rows = [[skill.name, skill.tokens, excerpt(skill.description, 100)] for skill in reply.skills]
    table(["name", "tokens", "description"], rows, "No skills. `graphmem import FOLDER` reads them.")


@show.register
def _(reply: Skill) -> None:
    remark(f"{reply.name}: version {reply.version} by {reply.author}; {len(reply.files)} more files", "dim")
    verbatim(reply.content)


_MOST_EDITS = 15


@show.register
def _(reply: Noted) -> None:
    say(("Noted", "green"), f" as the case {reply.case.id} in {reply.case.scope}." if reply.case else ".")
    show_notice(reply.notice)


@show.register
def _(reply: SentPacket) -> None:
    say((reply.id, "bold"), (f"  for {reply.agent}, {moment(reply.at)}", "dim"))
    say(excerpt(reply.task, 200) if reply.task else ("Its message is not in your session log.", "dim"))
    rows = [[item.id, item.kind, excerpt(item.name, 60), item.verdict or ""] for item in reply.items]
    table(["id", "kind", "name", "verdict"], rows, "It held nothing that you can see.")


@show.register
def _(reply: CasesSaved) -> None:
    for status, count in Counter(case.status for case in reply.cases).items():
        say(outcome(status), f" {count} case{'s' * (count != 1)}.")


@show.register
def _(reply: CaseSaved) -> None:
    say(outcome("deleted"), f" the case {reply.id} in {reply.scope}.")


@show.register
def _(reply: Cases) -> None:
    rows = [[each.id, excerpt(each.task, 70), wanted(each), each.source, each.scope] for each in reply.cases]
    table(["id", "task", "expects", "source", "scope"], rows, "No cases yet. `graphmem case put` adds some.")


@show.register
def _(reply: Evaluation) -> None:
    for failure in reply.failed:
        say(("FAIL ", "red"), excerpt(failure.case.task, 100))
        say((f"expected {wanted(failure.case)}; got {', '.join(failure.got) or 'nothing'}", "dim"), indent=5)
    for case in reply.skipped:
        say(("SKIP ", "yellow"), excerpt(case.task, 100), (f"  a gene is gone: {wanted(case)}", "dim"))
    say((f"{reply.passed} passed, {len(reply.failed)} failed.", "red" if reply.failed else "green"))


@show.register
def _(reply: Tuned) -> None:
    if reply.status == "too_few":
        say(reply.notice or "")
        return
    for edit in reply.edits[:_MOST_EDITS]:
        say(edit.summary)
    if len(reply.edits) > _MOST_EDITS:
        say((f"and {len(reply.edits) - _MOST_EDITS} more", "dim"))
    rows = [
        [
            part.replace("_", "-"),
            each.cases,
            f"{each.before.passed} → {each.after.passed}",
            f"{each.before.score:.3f} → {each.after.score:.3f}",
        ]
        for part, each in reply.scores.items()
    ]
    table(["", "cases", "pass", "score"], rows, "")
    show_notice(reply.notice)
    tried = f"{reply.steps} tried" + ", in a run that was resumed" * reply.resumed
    if reply.status == "unchanged":
        say(f"No edit helps ({tried}). A gene learns from two or more cases that expect it.")
        return
    undo = f"graphmem review accept {reply.proposal}" if reply.proposal else f"graphmem rollback {reply.run}"
    say(outcome(reply.status), f" {len(reply.edits)} edit{'s' * (len(reply.edits) != 1)} ({tried}).")
    say((f"Evidence: graphmem ledger --run {reply.run}", "dim"))
    say((f"{'To apply' if reply.proposal else 'To take back'}: {undo}", "dim"))


@show.register
def _(reply: Ledger) -> None:
    for edit in reply.edits:
        say((edit.summary, "bold"), (f"  {edit.status.replace('_', ' ')}, {moment(edit.at)}", "dim"))
        scores = "held-in {:.3f} → {:.3f}, held-out {:.3f} → {:.3f}".format(*edit.held_in, *edit.held_out)
        say((f"{edit.id}: {scores}", "dim"), indent=2)
        for task in edit.evidence:
            say(excerpt(task, 100), indent=4)
    if not reply.edits:
        say(("No edits yet. `graphmem tune` makes them.", "dim"))


@show.register
def _(reply: RolledBack) -> None:
    say(("Rolled back", "green"), f" {reply.edits} edit{'s' * (reply.edits != 1)}.")
