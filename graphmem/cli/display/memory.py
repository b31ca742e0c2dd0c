"""What was kept, refused and undone."""

from graphmem.cli.display.parts import excerpt, moment, outcome, show, show_gate, show_list, show_notice
from graphmem.cli.terminal import say, table
from graphmem.experience.replies import TurnEnded
from graphmem.explore.model import Stats
from graphmem.review.model import Changes, Forgotten, GateLog, Purged, Undone
from graphmem.sessions.replies import Appended
from graphmem.statements.replies import Mirrored, Remembered


@show.register
def _(reply: Remembered) -> None:
    where = f" in {reply.layer}, as {reply.slug or reply.id}, for {reply.seen_by}" if reply.id else ""
    say(outcome(reply.status), where)
    if reply.why != reply.gate.reason:
        say(reply.why, indent=2)
    show_gate(reply.gate)
    show_list("Supersedes", reply.superseded)
    show_list("May contradict (see `graphmem review`)", reply.conflicts)


@show.register
def _(reply: TurnEnded) -> None:
    say("Logged" + ", and the handoff is up to date" * bool(reply.handoff) + ".")
    for each in reply.remembered:
        show(each)


@show.register
def _(reply: Mirrored) -> None:
    for each in filter(None, (reply.remembered, *reply.forgotten)):
        show(each)


@show.register
def _(reply: Purged) -> None:
    say(outcome("purged"))
    lists = {
        "Erased with it:": [f"{each.kind} {each.id} ({each.scope})" for each in reply.along],
        "These may speak of it too. `graphmem erase ID` takes one:": [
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
def _(reply: Stats) -> None:
    show_notice(reply.notice)
    table(["kind", "count"], [[kind, count] for kind, count in reply.nodes.items()], "The brain is empty.")
    say((f"{reply.store}, format {reply.format}; {reply.pending_embeddings} awaiting a vector", "dim"))


@show.register
def _(reply: Forgotten) -> None:
    say(outcome(reply.status), f" the {reply.kind} {reply.name}")


@show.register
def _(reply: Appended) -> None:
    say(f"{reply.added} added.")


@show.register
def _(reply: Changes) -> None:
    rows = [
        [change.seq, moment(change.at), change.agent, f"{item.action} {item.kind}", item.slug or item.name, item.id]
        for change in reply.changes
        for item in change.items
    ]
    table(["change", "when", "agent", "did", "what", "id"], rows, "Nothing has changed since.")
    say((f"Go on with --since {reply.cursor}.", "dim"))


@show.register
def _(reply: Undone) -> None:
    say(f"{len(reply.undone)} undone.")
    show_list("As they were", reply.undone)
    show_list("Proposed to the owner", reply.proposed)
    show_list("Changed since, and so left", reply.kept)
