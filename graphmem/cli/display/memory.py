"""Show statements, rules, proposals, changes and agents in a terminal."""

import difflib

from graphmem.agents.replies import Agent, Agents, NewAgent, Standing
from graphmem.cli.display.parts import excerpt, moment, outcome, show, show_gate, show_list
from graphmem.cli.terminal import say, table
from graphmem.experience.replies import TurnEnded
from graphmem.model.scopes import OWNER
from graphmem.review.model import Changes, Forgotten, GateLog, Proposal, Proposals, Purged, Settled, Undone
from graphmem.sessions.replies import Appended
from graphmem.statements.replies import HOT_BYTES, Mirrored, Remembered, Rules


@show.register
def _(reply: Remembered) -> None:
    where = f" in {reply.layer}, as {reply.slug or reply.id}, for {reply.seen_by}" if reply.id else ""
    say(outcome(reply.status), where)
    if reply.why != reply.gate.reason:
        say(reply.why, indent=2)
    show_gate(reply.gate)
    show_list("Supersedes", reply.superseded)
    show_list("Near", [f"{each.id} ({excerpt(each.text, 60)})" for each in reply.near])
    show_list("May contradict (see `graphmem review`)", reply.conflicts)


@show.register
def _(reply: TurnEnded) -> None:
    say("Logged" + ", and the handoff is up to date" * bool(reply.handoff) + ".")
    for each in reply.remembered:
        show(each)
    show_list("Not sure of (see `graphmem log --refused`)", reply.unsure)


@show.register
def _(reply: Mirrored) -> None:
    for each in filter(None, (reply.remembered, *reply.forgotten)):
        show(each)


@show.register
def _(reply: Purged) -> None:
    say(outcome("purged"))
    lists = {
        "Erased with it:": [f"{each.kind} {each.id} ({each.scope})" for each in reply.along],
        "These may speak of it too. `graphmem purge ID` takes one:": [
            f"{each.kind} {each.id} ({each.scope})" for each in reply.related
        ],
        "Its text may remain in:": reply.out_of_reach,
    }
    for heading, lines in lists.items():
        if lines:
            say(heading)
        for line in lines:
            say(f"- {line}", indent=2)


@show.register
def _(reply: GateLog) -> None:
    rows = [
        [each.id, moment(each.at), each.agent, each.status, excerpt(each.text or each.slug or "", 50), each.gate.reason]
        for each in reply.entries
    ]
    table(["id", "when", "agent", "status", "what", "why"], rows, "The gate has decided nothing yet.")


@show.register
def _(reply: Forgotten) -> None:
    if reply.status == "proposed":
        say(outcome("proposed"), f' a change to the {reply.kind} "{reply.name}". It waits for `graphmem review`.')
    elif reply.is_forgotten:
        say(("Forgot" if reply.status == "updated" else "Already forgotten:", "green"), f' "{reply.name}"')
        say((f"To bring it back: graphmem unforget {reply.id}", "dim"))
    else:
        say(("Brought back" if reply.status == "updated" else "Not forgotten:", "green"), f' "{reply.name}"')


@show.register
def _(reply: Appended) -> None:
    say(f"{reply.added} added.")


@show.register
def _(reply: Changes) -> None:
    rows = [
        [change.seq, moment(change.at), change.agent, did, item.slug or item.name, item.id]
        for change in reply.changes
        for item in change.items
        for did in [f"{item.action} {item.kind}{' (undone)' * (item.since == 'undone')}"]
    ]
    table(["change", "when", "agent", "did", "what", "id"], rows, "Nothing has changed since.")
    say((f"Go on with --since {reply.cursor}.", "dim"))


@show.register
def _(reply: Undone) -> None:
    say(f"{len(reply.undone)} undone.")
    show_list("As they were", reply.undone)
    show_list("Proposed to the owner", reply.proposed)
    show_list("Changed since, and so left", reply.kept)


@show.register
def _(reply: Agent) -> None:
    say(outcome("revoked" if reply.revoked else "added"), f" {reply.name}, {_describe_role(reply)}")
    if isinstance(reply, NewAgent):
        say("Its token, shown only now: ", (reply.token, "bold"))


@show.register
def _(reply: Agents) -> None:
    rows = [
        [each.name, "revoked" if each.revoked else _describe_role(each), each.user, " ".join(each.scopes)]
        for each in reply.agents
    ]
    table(["name", "role", "works for", "scopes"], rows, "No agents.")


def _describe_role(agent: Agent) -> str:
    person = "you" if agent.user == OWNER else agent.user
    return agent.role + f", speaks for {person}" * (agent.speaks_for_user and agent.role == "writer")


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
    settled = {"accepted": reply.accepted, "rejected": reply.rejected, "kept both": reply.kept_both}
    counts = [f"{len(ids)} {name}" for name, ids in settled.items() if ids]
    say(", ".join(counts) or "Nothing was settled", ".")
    show_list("Out of date, so reject these", reply.stale)
    show_list("One side of these conflicts has gone, so look at `graphmem review` again", reply.withdrawn)
    show_list("These pages still say the old thing, so edit them", reply.to_edit)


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
def _(me: Standing) -> None:
    say((me.name, "bold"), f" ({me.role})", (f"  {', '.join(me.scopes)}", "dim"))
