"""Genes, routes, rules, skills, proposals and agents."""

import difflib

from graphmem.cli.display.parts import excerpt, moment, outcome, show, show_list
from graphmem.cli.terminal import remark, say, table, verbatim
from graphmem.memory.agents import Agent, Agents, NewAgent
from graphmem.memory.genes import Findings, Genes, GenesDefined
from graphmem.memory.proposals import Proposal, Proposals, Settled
from graphmem.memory.routes import Routes, RoutesDefined
from graphmem.memory.rules import HOT_BYTES, Rules
from graphmem.memory.skills import Skill, Skills
from graphmem.memory.steering import Defined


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
